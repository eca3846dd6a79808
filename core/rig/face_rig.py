"""A face: its neutral, its shapes and the controls that drive them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..errors import FacewrightError
from ..geometry.mesh import Mesh
from ..geometry.surface_points import SurfacePoints
from .rules import Ramp, ShapeRule, shape_weights


@dataclass(frozen=True)
class Control:
    """A slider with its limits. Every control rests at zero."""

    name: str
    minimum: float = 0.0
    maximum: float = 1.0


@dataclass(frozen=True, eq=False)
class FaceRig:
    """Positions are `neutral + shape_weights(rules, controls) @ deltas`, in any axes."""

    neutral: Mesh
    shape_names: tuple[str, ...]
    deltas: Floats  # (S, V, 3), float32 meters
    controls: tuple[Control, ...]
    rules: tuple[ShapeRule, ...]  # one per shape
    name: str = "the rig"  # for messages

    def __post_init__(self) -> None:
        if not self.controls or not self.shape_names:
            raise FacewrightError(
                f"'{self.name}' has no shapes to solve. Give it shape keys first."
            )
        expected = (len(self.shape_names), len(self.neutral.positions), 3)
        if self.deltas.shape != expected or len(self.rules) != len(self.shape_names):
            raise FacewrightError(f"The shapes of '{self.name}' do not match its neutral mesh.")
        repeated = [name for name, count in Counter(self.control_names).items() if count > 1]
        if repeated:
            raise FacewrightError(
                f"'{self.name}' has two controls named '{repeated[0]}'. Rename one."
            )

    @classmethod
    def linear(
        cls, neutral: Mesh, shape_names: Sequence[str], deltas: Floats, name: str = "the rig"
    ) -> "FaceRig":
        """Return the rig in which each shape has its own slider from 0 to 1."""
        controls = tuple(Control(shape) for shape in shape_names)
        rules = tuple(ShapeRule((Ramp(index),)) for index in range(len(controls)))
        return cls(
            neutral, tuple(shape_names), np.asarray(deltas, np.float32), controls, rules, name
        )

    @property
    def control_names(self) -> tuple[str, ...]:
        return tuple(control.name for control in self.controls)

    @property
    def limits(self) -> tuple[Floats, Floats]:
        """The controls' minima and maxima, each (C,)."""
        pairs = np.array([(control.minimum, control.maximum) for control in self.controls], float)
        return pairs[:, 0], pairs[:, 1]

    def pose(self, controls: Floats) -> Floats:
        """Return vertex positions (..., V, 3) for control values (..., C)."""
        weights = shape_weights(self.rules, controls).astype(self.deltas.dtype)
        return self.neutral.positions + np.tensordot(weights, self.deltas, axes=1)

    def pose_points(self, points: SurfacePoints, controls: Floats) -> Floats:
        """Return the positions (..., N, 3) of surface points for control values (..., C)."""
        motion = np.tensordot(
            shape_weights(self.rules, controls), points.sample(self.deltas), axes=1
        )
        return points.sample(self.neutral.positions) + motion
