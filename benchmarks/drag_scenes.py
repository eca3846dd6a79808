"""Heads to drag in benchmarks: ICT's, and versions of it with hundreds of simulated shapes."""

import numpy as np
from bpy.types import Object

from ..core.geometry.surface_points import SurfacePoints
from ..core.rig.face_rig import FaceRig
from ..core.rig.handles import key_handles
from ..facial_addon.scene.files import new_scene
from ..facial_addon.scene.pins import new_pin, put_pins
from ..facial_addon.scene.rig_builder import build_face
from .reference_data import ict_rig

PINS = 10
_REACH = 0.02  # meters


def ict_with_shapes(count: int) -> FaceRig:
    """Return the ICT head with local pieces of its shapes added, up to this many in all."""
    rig, random = ict_rig(), np.random.default_rng(0)
    own, positions = len(rig.deltas), rig.neutral.positions
    deltas = np.empty((count, *positions.shape), np.float32)
    deltas[:own] = rig.deltas
    for row in range(own, count):
        whole = rig.deltas[row % own]
        travel = np.linalg.norm(whole.astype(float), axis=1)
        center = positions[random.choice(len(travel), p=travel / travel.sum())]
        nearness = np.maximum(1 - np.square((positions - center) / (2 * _REACH)).sum(axis=1), 0)
        deltas[row] = whole * nearness[:, None] ** 2
    names = [*rig.shape_names, *(f"piece {row}" for row in range(own, count))]
    return FaceRig.linear(rig.neutral, names, deltas, f"ICT head with {count} shapes")


def pinned_face(rig: FaceRig) -> tuple[Object, int]:
    """Start a scene with the rig and ten pins on it. Return the face, and a lip corner to drag."""
    new_scene()
    face, handles = build_face(rig, "Face"), key_handles(ict_rig())
    corner = handles.pop(next(name for name in handles if "corner" in name.lower()))
    positions = rig.neutral.positions
    by_distance = sorted(
        handles.items(), key=lambda each: -np.linalg.norm(positions[each[1]] - positions[corner])
    )
    points = {name: SurfacePoints.at_vertices(np.array([v])) for name, v in by_distance[:PINS]}
    put_pins(face, [new_pin(face, point, name) for name, point in points.items()])
    return face, corner
