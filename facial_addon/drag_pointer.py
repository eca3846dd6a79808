"""Turn mouse motion into a translation in the world, with precision and axis constraints."""

from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats

PRECISION = 0.1
_EDGE_ON = 0.26  # the sine of 15 degrees; nearer the line of sight, a constraint would race away


class View:
    """A 3D view's projection, from its matrix (4, 4) and its size in pixels."""

    def __init__(self, matrix: Floats, size: tuple[int, int]) -> None:
        self._matrix, self._inverse = matrix, np.linalg.inv(matrix)
        self._half = np.array(size) / 2

    def project(self, points: Floats) -> Floats:
        """Return pixels and depth (..., 3) for world points, or NaN for those behind the viewer."""
        clip = points @ self._matrix[:, :3].T + self._matrix[:, 3]
        flat: Floats = clip[..., :3] / np.where(clip[..., 3:] > 0, clip[..., 3:], np.nan)
        flat[..., :2] = (flat[..., :2] + 1) * self._half
        return flat

    def unproject(self, pixel: Floats, depth: float) -> Floats:
        point: Floats = self._inverse @ np.array([*(pixel / self._half - 1), depth, 1])
        return point[:3] / float(point[3])

    def ray(self, pixel: Floats) -> tuple[Floats, Floats]:
        """Return a point on the near clipping plane, and the unit direction through the pixel."""
        near = self.unproject(pixel, -1)
        along = self.unproject(pixel, 0.5) - near
        return near, along / np.linalg.norm(along)


class Constraint(NamedTuple):
    """Motion along an axis of the world or of the head, or in the plane across that axis."""

    axis: int
    plane: bool
    local: bool

    def __str__(self) -> str:
        space = "head" if self.local else "global"
        return f"{'locking' if self.plane else 'along'} {space} {'XYZ'[self.axis]}"


class Pointer:
    """Follows the mouse from where the grabbed point is, so that nothing jumps."""

    def __init__(self, view: View, origin: Floats, mouse: Floats, head_axes: Floats) -> None:
        self.origin = origin
        self.constraint: Constraint | None = None
        self._view, self._mouse = view, mouse
        self._head_axes = head_axes / np.linalg.norm(head_axes, axis=0)
        start = view.project(origin)
        self._start, self._pixel, self._depth = start[:2], start[:2], float(start[2])

    def move(self, mouse: Floats, precise: bool) -> None:
        self._pixel = self._pixel + (mouse - self._mouse) * (PRECISION if precise else 1)
        self._mouse = mouse

    def constrain(self, axis: int, plane: bool) -> None:
        """Go from the world's axis to the head's and then to none, as the same key is repeated."""
        steps = [Constraint(axis, plane, False), Constraint(axis, plane, True), None]
        self.constraint = steps[
            steps.index(self.constraint) + 1 if self.constraint in steps[:2] else 0
        ]

    def axis(self, index: int) -> Floats:
        axes = self._head_axes if self.constraint and self.constraint.local else np.eye(3)
        return axes[:, index]

    def sight(self) -> Floats:
        """Return the line of sight, along which the point can move and stay under the cursor."""
        return self._view.ray(self._pixel)[1]

    def translation(self) -> Floats:
        ends = [self._view.unproject(pixel, self._depth) for pixel in (self._start, self._pixel)]
        flat: Floats = ends[1] - ends[0]
        if self.constraint is None:
            return flat
        axis, sight = self.axis(self.constraint.axis), self.sight()
        facing = float(self._view.ray(self._start)[1] @ axis)
        if self.constraint.plane:
            steep = min(abs(facing), abs(float(sight @ axis))) > _EDGE_ON
            slide = sight / (sight @ axis) if steep else axis
            return flat - slide * float(flat @ axis)
        if 1 - facing**2 < _EDGE_ON**2:  # seen end on, the mouse pushes it away by going up
            rise = self._view.unproject(np.array([self._start[0], self._pixel[1]]), self._depth)
            sign = np.sign((self._pixel[1] - self._start[1]) * facing)
            return axis * float(sign * np.linalg.norm(rise - ends[0]))
        across = axis - sight * (sight @ axis)
        return axis * float(flat @ across / max(across @ across, _EDGE_ON**2))
