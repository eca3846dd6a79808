"""A performance as a face tracker records it: shape weights, and head and eye angles."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..geometry.rigid import rotation_matrices
from .curves import ControlCurves
from .name_matching import recognize

# For each eye and angle: the shapes that turn it the positive and the negative way.
GAZE_SHAPES = (
    (("eyeLookOutLeft", "eyeLookInLeft"), ("eyeLookDownLeft", "eyeLookUpLeft")),
    (("eyeLookInRight", "eyeLookOutRight"), ("eyeLookDownRight", "eyeLookUpRight")),
)
# Radians at a weight of one, in the same order, fitted to iPhone recordings that hold both.
_GAZE_REACH = np.array([[0.61, 0.61], [0.61, 0.44]])


@dataclass(frozen=True, eq=False)
class Capture:
    """Angles are radians in the face's own frame, where X is its left, Y up and Z forward.

    Positive yaw turns to the face's left, pitch looks down, and roll raises its left side.
    """

    curves: ControlCurves
    head: Floats | None = None  # (F, 3): yaw, pitch, roll
    eyes: Floats | None = None  # (F, 2, 2): the left and the right eye's yaw and pitch
    name: str = "the capture"  # for messages
    warnings: tuple[str, ...] = ()


def gaze_curves(eyes: Floats) -> tuple[tuple[str, ...], Floats]:
    """Return ARKit's eight look shapes and their weights (F, 8) for eye angles (F, 2, 2)."""
    weights = np.maximum(eyes[..., None] * [1, -1], 0) / _GAZE_REACH
    return tuple(np.ravel(GAZE_SHAPES).tolist()), weights.reshape(len(eyes), 8)


def eye_angles(curves: ControlCurves) -> Floats:
    """Return the eye angles (F, 2, 2) that the curves' look shapes stand for."""
    shapes = recognize(curves.names).shapes
    weights = np.zeros((len(curves.times), 8))
    for column, name in enumerate(np.ravel(GAZE_SHAPES)):
        if name in shapes:
            weights[:, column] = curves.values[:, shapes[name]].mean(axis=1)
    angles: Floats = (weights.reshape(-1, 2, 2, 2) * _GAZE_REACH) @ np.array([1, -1])
    return angles


def head_rotations(angles: Floats) -> Floats:
    """Return rotations (F, 3, 3) in the face's frame for yaw, pitch and roll (F, 3)."""
    yaw, pitch, roll = (
        rotation_matrices(angle[:, None] * axis)
        for angle, axis in zip(angles.T, np.eye(3)[[1, 0, 2]], strict=True)
    )
    return yaw @ pitch @ roll


def head_angles(rotations: Floats) -> Floats:
    """Undo `head_rotations`."""
    yaw = np.arctan2(rotations[:, 0, 2], rotations[:, 2, 2])
    pitch = -np.arcsin(np.clip(rotations[:, 1, 2], -1, 1))
    roll = np.arctan2(rotations[:, 1, 0], rotations[:, 1, 1])
    return np.unwrap(np.column_stack([yaw, pitch, roll]), axis=0)
