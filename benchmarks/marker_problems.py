"""Simulated marker takes on the ICT head for the solver benchmarks, in millimeters."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats, Ints
from ..core.geometry.vectors import farthest_first
from ..core.rig.face_rig import FaceRig
from ..core.rig.rules import Ramp, ShapeRule, shape_weights
from .reference_data import ICT_FRONT_VERTICES, ict_rig, range_of_motion

_NOISE = 0.2
_RIDGE = 1e-3  # of the mean squared effect of a control


@dataclass(frozen=True, eq=False)
class MarkerProblem:
    """The arguments of a `ControlFit`. Every control runs from 0 to 1."""

    basis: Floats
    rules: tuple[ShapeRule, ...]
    ridge: Floats
    targets: Floats

    @property
    def bounds(self) -> tuple[Floats, Floats]:
        return np.zeros_like(self.ridge), np.ones_like(self.ridge)

    def objective(self, controls: Floats) -> Floats:
        """Return the objective (F,) of the first frames, by the rig's own rules."""
        controls = controls.astype(np.float64)
        residual = shape_weights(self.rules, controls) @ self.basis - self.targets[: len(controls)]
        return (np.square(residual).sum(axis=1) + np.square(controls) @ self.ridge) / 2


def linear_problem(markers: int = 150) -> MarkerProblem:
    """Return ICT's 53 ARKit shapes, driven by a real range-of-motion take."""
    rig = ict_rig(arkit_only=True)
    shapes = 1000 * rig.deltas[:, spread_vertices(rig, markers)].astype(np.float64)
    return _problem(shapes, rig.rules, range_of_motion(rig))


def nonlinear_problem(
    controls: int = 150,
    in_betweens: int = 30,
    minimums: int = 20,
    products: int = 400,
    markers: int = 150,
) -> MarkerProblem:
    """Return a simulated production rig made from ICT's shapes, driven by the same take.

    The largest shapes are cut into regional controls, each of which follows its shape's curve with
    its own gain and delay. A corrective is a smooth distortion of its controls' shapes, where they
    overlap; the more controls overlap, the likelier they are to have one.
    """
    random = np.random.default_rng(0)
    rig = ict_rig(arkit_only=True)
    vertices = spread_vertices(rig, markers)
    points = 1000 * rig.neutral.positions[vertices]
    shapes = list(1000 * rig.deltas[:, vertices].astype(np.float64))
    curves = list(range_of_motion(rig).T)

    def wave() -> Floats:
        return np.sin(points @ random.normal(0, 1 / 25, (3, 3)) + random.uniform(0, 7, 3))

    while len(shapes) < controls:
        largest = int(np.argmax([np.square(shape).sum() for shape in shapes]))
        motion = np.square(shapes[largest]).sum(axis=1)
        side = (points - np.average(points, 0, motion)) @ random.normal(size=3)
        mask = (1 + np.tanh(2 * side / np.sqrt(np.average(side**2, 0, motion))))[:, None] / 2
        part = mask * (shapes[largest] + 0.2 * np.sqrt(motion)[:, None] * wave())
        shapes[largest] = shapes[largest] - part
        shapes.append(part)
        delayed = np.roll(curves[largest], random.integers(-4, 5))
        curves.append(np.clip(delayed * random.uniform(0.7, 1.3), 0, 1))

    reach = np.linalg.norm(shapes, axis=2)
    rules = [ShapeRule((Ramp(control),)) for control in range(controls)]
    for control in random.choice(controls, in_betweens, replace=False).tolist():
        rules.append(ShapeRule((Ramp(control, (0.0, 0.5, 1.0), (0.0, 1.0, 0.0)),)))
        shapes.append(0.15 * reach[control, :, None] * wave())
    combined: set[tuple[int, ...]] = set()
    while len(combined) < minimums + products:
        members = [int(random.integers(controls))]
        for _ in range(random.choice([1, 2, 3], p=[0.7, 0.25, 0.05])):
            overlap = np.minimum(reach, reach[members].min(axis=0)).sum(axis=1) ** 2
            overlap[members] = 0
            members.append(int(random.choice(controls, p=overlap / overlap.sum())))
        if (key := tuple(sorted(members))) not in combined:
            ramps = tuple(Ramp(control) for control in key)
            rules.append(ShapeRule(ramps, "minimum" if len(combined) < minimums else "product"))
            shapes.append(0.5 * reach[members].min(axis=0)[:, None] * wave())
            combined.add(key)
    return _problem(np.array(shapes), tuple(rules), np.array(curves).T)


def _problem(shapes: Floats, rules: tuple[ShapeRule, ...], curves: Floats) -> MarkerProblem:
    basis = shapes.reshape(len(shapes), -1)
    controls = curves.shape[1]
    ridge = np.full(controls, _RIDGE * np.square(basis[:controls]).sum() / controls)
    targets = shape_weights(rules, curves) @ basis
    targets += np.random.default_rng(1).normal(0, _NOISE, targets.shape)
    return MarkerProblem(basis, rules, ridge, targets.astype(np.float32))


def spread_vertices(rig: FaceRig, count: int) -> Ints:
    """Return vertices spread evenly over the front of the face, from the nose tip on."""
    positions = rig.neutral.positions[:ICT_FRONT_VERTICES]
    return farthest_first(positions, count, int(positions[:, 2].argmax()))
