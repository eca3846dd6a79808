"""A patch of skin to wrinkle."""

import bpy
import numpy as np

from facewright.core.geometry.mesh import Mesh

SQUEEZE = np.array([0.85, 1, 1])


def dome(count, uv=lambda uv: uv, scale=1, ripple=0.0):
    xy = np.indices((count, count)).reshape(2, -1).T / (count - 1)
    first = np.arange(count**2).reshape(count, count)[:-1, :-1].reshape(-1, 1)
    corners = (first + np.array([0, count, count + 1, 1])).ravel()
    x, y = xy.T - 0.5
    z = -0.3 * (x * x + y * y) + ripple * np.sin(25 * x + 18 * y)
    positions = 0.1 * np.column_stack([x, y, z]) * scale
    return Mesh(positions, np.full(len(first), 4), corners, uv(xy[corners]))


def linked(name, data):
    added = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(added)
    return added
