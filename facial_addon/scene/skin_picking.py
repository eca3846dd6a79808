"""Turn a click on the posed face into a point on its neutral."""

from typing import Any

import numpy as np
from bpy.types import Object
from mathutils import Matrix, Vector
from mathutils.bvhtree import BVHTree
from mathutils.geometry import barycentric_transform

from .controls import face_channels
from .face_parts import control_keys, face_parts, rig_to_world
from .head_motion import skeleton_motion
from .rig_reader import read_rough_rig


def pick_neutral_point(face: Object, origin: Vector, direction: Vector) -> Vector | None:
    """Return the world position, with all sliders at rest, of the skin that a world ray hits."""
    rig, keys = read_rough_rig(face), control_keys(face_parts(face))
    values = {name: block.value for name, block in keys.items()}
    values |= {each.name: each.to_control(each.address.get()) for each in face_channels(face)}
    posed = rig.pose(np.array([values[name] for name in rig.control_names]))
    to_world = rig_to_world(face)
    to_rig = Matrix(np.linalg.inv(skeleton_motion(face) @ to_world).tolist())
    build: Any = BVHTree.FromPolygons  # its type stub has no return value
    tree = build(posed.tolist(), rig.neutral.triangles.tolist(), all_triangles=True)
    hit, _, triangle, _ = tree.ray_cast(to_rig @ origin, to_rig.to_3x3() @ direction)
    if hit is None:
        return None
    corners = rig.neutral.triangles[triangle]
    at_rest = barycentric_transform(hit, *posed[corners], *rig.neutral.positions[corners])
    return Matrix(to_world.tolist()) @ at_rest
