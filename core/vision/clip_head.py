"""Telling the head's motion from the face's, in landmarks from one camera."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..geometry.rigid import fit_rigid_frames, move_frames, nearest_rotations
from ..signals import smoothstep
from .clip_landmarks import KEPT, MIRRORED, NAMES, rows
from .clip_signals import Timeline

FLIP = np.array([1, -1, -1], np.float32)  # from a picture's axes to Y up and Z toward the camera
_STEADY = rows("Temple", "NoseBridge", "NoseSide", "NoseTip", "EyeInner", "EyeOuter", "CheekOuter")
_EYE_SPAN = 90.0  # millimeters between the eyes' outer corners
_BELIEVABLE_DRIFT = 4.0  # millimeters that a radian of head turn moves a landmark by mistake
_MEMORY = 0.7  # seconds for which an expression is held, and so is no fresh evidence
_LEAST_SCATTER = 0.3  # millimeters


@dataclass(frozen=True, eq=False)
class Head:
    """Each frame's pose: `rotation @ point * size + place` is where the picture shows a point."""

    rotations: Floats  # (F, 3, 3), from the face's frame to the camera's, Y up
    sizes: Floats  # (F,) pixels a millimeter
    places: Floats  # (F, 3) pixels

    @property
    def turns(self) -> Floats:
        """Where the camera is (F, 2) as the face sees it: the sines to its left and above it."""
        return self.rotations[:, 2, :2]


def find_head(samples: Floats) -> tuple[Head, Floats]:
    """Return the head's pose, and the mesh model's landmarks (F, K, 3) in the face's frame."""
    points = samples[:, : len(KEPT)] * FLIP
    steady = points[:, _STEADY]
    spreads = np.linalg.norm(steady - steady.mean(axis=1, keepdims=True), axis=(1, 2))
    points = points / spreads[:, None, None]
    usual, weights = _upright(points[len(points) // 2]), np.ones(steady.shape[:2])
    for _ in range(3):
        sizes = spreads / np.linalg.norm(usual[_STEADY] - usual[_STEADY].mean(axis=0))
        scaled = points * (spreads / sizes)[:, None, None].astype(np.float32)
        rotations, shifts = fit_rigid_frames(scaled[:, _STEADY], usual[_STEADY], weights)
        shapes = move_frames(scaled, rotations, shifts)
        usual = _upright(np.median(shapes, axis=0))
    rotations = rotations.transpose(0, 2, 1)
    return Head(rotations, sizes, -sizes[:, None] * (rotations @ shifts[..., None])[..., 0]), shapes


def _upright(shape: Floats) -> Floats:
    """Return one face in millimeters, facing +Z, about the point between its eyes."""
    left, right = shape[rows("EyeOuter")]
    across = (shape - shape[MIRRORED])[["Left" in name for name in NAMES]].sum(axis=0)
    across /= np.linalg.norm(across)
    up = shape[rows("Forehead")[0]] - shape[rows("ChinUpper")[0]]
    up -= across * (up @ across)
    up /= np.linalg.norm(up)
    axes = np.array([across, up, np.cross(across, up)])
    upright: Floats = (shape - (left + right) / 2) @ axes.T * _EYE_SPAN
    return upright / np.linalg.norm(left - right)


def without_turns(shapes: Floats, head: Head, rate: float) -> Floats:
    """Return the landmarks (F, K, 2) less what follows the head's angle, as if seen head on.

    The model's face is not rigid: it bends as the head turns. Each coordinate is regressed on the
    angle, and believed only as far as its own motion leaves the evidence clear, so that speech
    which happens to go with a nod is kept.
    """
    x, y = head.turns.T
    terms = np.column_stack([x, y, 2 * x * x, 2 * y * y, 2 * x * y])
    # Measured from the view nearest to head on that the clip has much of.
    frontal = np.hypot(x, y) <= np.quantile(np.hypot(x, y), 0.3)
    flat = shapes[..., :2].reshape(len(shapes), -1).astype(float)
    centered, motion = terms - terms.mean(axis=0), flat - flat.mean(axis=0)
    strengths, axes = np.linalg.eigh(centered.T @ centered / max(_MEMORY * rate, 1))
    evidence = axes.T @ centered.T @ motion / max(_MEMORY * rate, 1)
    slopes = np.zeros_like(evidence)
    for _ in range(4):
        scatter = np.mean((motion - centered @ slopes) ** 2, axis=0) + _LEAST_SCATTER**2
        slopes = axes @ (evidence / (strengths[:, None] + scatter / _BELIEVABLE_DRIFT**2))
    flat -= (terms - terms[frontal].mean(axis=0)) @ slopes
    return flat.reshape(len(shapes), -1, 2)


def evened(motion: Floats, head: Head) -> Floats:
    """Return motion (F, K, 2) whose two sides are made alike as the head turns one out of sight."""
    lopsided = (motion - motion[:, MIRRORED] * [-1, 1]) / 2
    doubt = 0.25 + 0.75 * smoothstep(0.1, 0.45, np.abs(head.turns[:, 0]))
    even: Floats = motion - doubt[:, None, None] * lopsided
    return even


def head_motion(head: Head, timeline: Timeline, size: tuple[int, int]) -> tuple[Floats, Floats]:
    """Return steady rotations (F, 3, 3), and the eyes' places (F, 3) in millimeters.

    The lens is not known; its focal length is taken to be the picture's longer side.
    """
    rotations = timeline.blurred(timeline.steadied(head.rotations, 0.01), 0.04)
    sizes = timeline.blurred(head.sizes, 0.25)
    across = (head.places[:, :2] - np.array(size) / [2, -2]) / sizes[:, None]
    across = timeline.blurred(timeline.steadied(across, 0.5), 0.04)
    return nearest_rotations(rotations), np.column_stack([across, -max(size) / sizes])
