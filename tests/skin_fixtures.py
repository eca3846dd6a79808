"""A simulated rig that is small enough to decompose in a moment."""

import numpy as np

from facewright.core.geometry.mesh import Mesh
from facewright.core.rig.face_rig import FaceRig


def bumpy_rig(side=12):
    x, z = np.indices((side, side)).reshape(2, -1) / (side - 1) * 0.16 - 0.08
    corner = np.arange(side * side).reshape(side, side)[:-1, :-1].ravel()
    quads = (corner[:, None] + [0, side, side + 1, 1]).ravel()
    mesh = Mesh(np.column_stack([x, 5 * (x * x + z * z), z]), np.full(len(corner), 4), quads)
    spots = ((-0.04, 0.03), (0.04, 0.03), (0, -0.04))
    bumps = [np.maximum(1 - ((x - a) ** 2 + (z - b) ** 2) / 0.05**2, 0) ** 2 for a, b in spots]
    return FaceRig.linear(
        mesh, ("a", "b", "c"), 0.01 * np.array(bumps)[..., None] * np.eye(3)[:, None]
    )
