"""Turn the displacement of one surface point into control values, while pins hold others."""

import math
from dataclasses import dataclass
from itertools import starmap

import numpy as np

from ...arrays import Bools, Floats
from ...errors import FacewrightError
from ...geometry.surface_points import SurfacePoints
from ...rig.face_rig import FaceRig
from .mirror import Mirror, find_mirror
from .problem import Problem
from .settings import DragSettings

# Lengths are in millimeters of the face scaled to an adult's.
_CENTER_LINE = 1.5
_FARTHEST = 1e4  # a target beyond this is pulled in, to keep rounding errors small


@dataclass(frozen=True, eq=False)
class DragStep:
    """A pose, with the misses of the grabbed point and of the worst pin, in meters."""

    controls: Floats  # (C,)
    miss: float
    pin_miss: float


class Drag:
    """One drag. A step's result depends on its displacement alone; earlier steps only speed it up.

    `free` (C,) marks the controls that may change. Natural mode needs the `covariance` (C, C) of
    `pose_covariance`. With symmetry, a `mirror` from `find_mirror` saves finding it again.
    """

    def __init__(
        self,
        rig: FaceRig,
        start: Floats,
        grabbed: SurfacePoints,
        pins: SurfacePoints | None = None,
        settings: DragSettings | None = None,
        *,
        free: Bools | None = None,
        covariance: Floats | None = None,
        mirror: Mirror | None = None,
    ) -> None:
        settings = settings or DragSettings()
        count, vertices = len(rig.controls), len(rig.neutral.positions)
        self._start = _checked(start, (count,), "The starting pose")
        pins = grabbed[:0] if pins is None or not len(pins) else pins
        if len(grabbed) != 1:
            raise FacewrightError(f"A drag grabs one point, not {len(grabbed)}.")
        for points in (grabbed, pins):
            if ((points.triangles < 0) | (points.triangles >= vertices)).any():
                raise FacewrightError(
                    f"A point is not on '{rig.name}', which has {vertices} vertices. Pick it again."
                )
        free = np.ones(count, bool) if free is None else free
        free = _checked(free, (count,), "The free controls") > 0
        if not settings.natural:
            covariance = None
        elif covariance is None:
            raise FacewrightError(
                f"Natural mode learns from takes, and '{rig.name}' has none. "
                "Solve or import a take first, or switch Natural off."
            )
        else:
            covariance = _checked(covariance, (count, count), "The covariance")
        mirror = (mirror or find_mirror(rig)) if settings.symmetry else None
        self._problem = Problem(
            rig, self._start, grabbed, pins, settings.exact, free, covariance, mirror
        )
        self._sideways = None
        if mirror and mirror.across is not None:
            across = grabbed.sample(mirror.across[:, None]).item()
            if abs(across) < _CENTER_LINE * self._problem.millimeter:
                self._sideways = mirror.normal

    def step(self, displacement: Floats, axes: Floats | None = None) -> DragStep:
        """Return the pose that moves the point by `displacement` (3,) from where it was at first.

        Only the parts along `axes` (k, 3) count; the two axes of the screen leave depth free.
        """
        unit = self._problem.millimeter
        wanted = _checked(displacement, (3,), "The displacement") / unit
        asked = held = _EVERY_AXIS if axes is None else _projector(axes)
        if self._sideways is not None:  # a point on the center line stays on it
            lateral = asked @ self._sideways
            if (share := lateral @ lateral) > 0.01:
                held = asked - np.outer(lateral, lateral) / share
        target = held @ wanted
        distance = _length(target)
        if distance < 1e-9:
            return DragStep(self._start.copy(), unit * _length(asked @ wanted), 0.0)
        if distance > _FARTHEST:
            target *= _FARTHEST / distance
        controls, motion = self._problem.solve(target, held)
        pin_miss = max(starmap(math.hypot, motion[3:].reshape(-1, 3).tolist()), default=0.0)
        miss = _length(asked @ (wanted - motion[:3]))
        return DragStep(controls, unit * miss, unit * pin_miss)


_EVERY_AXIS = np.eye(3)


def _length(vector: Floats) -> float:
    return math.hypot(*vector.tolist())  # once Blender has emptied the caches, numpy starts slowly


def _projector(axes: Floats) -> Floats:
    """Return the projection (3, 3) onto the span of the axes, which need not be orthonormal."""
    axes = np.atleast_2d(axes)
    _, sizes, rows = np.linalg.svd(_checked(axes, (len(axes), 3), "The axes"), full_matrices=False)
    rows = rows[sizes > 1e-6 * sizes.max(initial=0)]
    projector: Floats = rows.T @ rows
    return projector


def _checked(values: Floats | Bools, shape: tuple[int, ...], subject: str) -> Floats:
    array = np.array(values, np.float64)
    if array.shape != shape or not np.isfinite(array).all():
        size = " by ".join(map(str, shape))
        raise FacewrightError(f"{subject} of a drag must be {size} finite numbers.")
    return array
