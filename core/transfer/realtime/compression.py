"""Compress a rig to a few shapes and a linear map. The panel and the command share this."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...arrays import Floats
from ...errors import FacewrightError
from ...progress import Progress, Steps, finish, portion
from ...rig.compressed_rig import ShapeMap
from ...rig.curves import ControlCurves
from ...rig.face_rig import FaceRig
from ...rig.name_matching import match_names
from ...rig.rules import shape_weights
from . import prior, subspace
from .settings import MAX_SHAPES, CompressSettings
from .subspace import Factors

_MAX_WEIGHT = 10.0  # where Blender's sliders stop
_FITTED_POSES, _CHECKED_POSES = 1500, 300
_SLIDERS, _COMBINATIONS, _EXPRESSIONS, _TYPICAL, _PERFORMED = 1.0, 0.02, 1.0, 0.5, 4.0
_CAPTURED, _MOSTLY_NAMED = 10.0, 0.7
_BLINK = 1e4  # times another slider's importance
_SMALL_SLIDER = 1e3  # the most that a slider gains for moving little, such as a pupil's
_PRIOR_BESIDE_TAKES = 0.4
_NEGLIGIBLE = 1e-4  # of the largest motion: a term of the map or a delta that does less is dropped
_NOTICEABLE = 0.001  # meters


class Errors(NamedTuple):
    """Distances from the original rig in meters, over the vertices that it moves."""

    mean: float
    worst: float


@dataclass(frozen=True, eq=False)
class Compression:
    """One level of detail of a rig."""

    rig: FaceRig  # the original
    map: ShapeMap
    deltas: Floats  # (N, V, 3)
    poses: Floats  # (P, C): those that the errors were measured on, single sliders last
    errors: Errors  # over the performances, or else over typical poses
    slider_error: float  # the worst vertex with any one slider on
    warnings: tuple[str, ...] = ()

    @property
    def is_unchanged(self) -> bool:
        return self.deltas is self.rig.deltas

    def pose(self, controls: Floats) -> Floats:
        """Return vertex positions (..., V, 3) for the original control values (..., C)."""
        weights = self.map.weights(self.rig, controls).astype(np.float32)
        return self.rig.neutral.positions + np.tensordot(weights, self.deltas, axes=1)

    def summary(self) -> str:
        if self.is_unchanged:
            return f"{len(self.deltas)} shapes, unchanged"
        return (
            f"{len(self.deltas)} shapes: {1000 * self.errors.mean:.3f} mm mean, "
            f"{1000 * self.errors.worst:.2f} mm at worst, "
            f"{1000 * self.slider_error:.2f} mm for a slider alone"
        )


def compress_rig(
    rig: FaceRig,
    settings: CompressSettings = CompressSettings(),
    performances: Sequence[ControlCurves] = (),
    typical: ControlCurves | None = None,
) -> Compression:
    """Return the rig with fewer shapes. `typical` is any face's acting, matched by name."""
    return finish(compress_steps(rig, [settings], performances, typical))[0]


def compress_steps(
    rig: FaceRig,
    levels: Sequence[CompressSettings],
    performances: Sequence[ControlCurves] = (),
    typical: ControlCurves | None = None,
) -> Steps[list[Compression]]:
    """Do `compress_rig` for several levels of detail, which share most of the work."""
    if len(rig.deltas) > MAX_SHAPES:
        raise FacewrightError(
            f"'{rig.name}' has {len(rig.deltas):,} shapes, and at most {MAX_SHAPES:,} can be "
            "compressed. Compress its parts one at a time."
        )
    yield Progress(0.0, "Posing the rig")
    problem = _Problem(rig, performances, typical)
    gram, results = None, []
    for number, level in enumerate(levels):
        if not level.max_error and level.shapes >= len(rig.deltas):
            results.append(problem.unchanged())
            continue
        if gram is None:
            gram = yield from portion(subspace.gram_steps(rig.deltas), 0.0, 0.2)
            if not 0 < gram.trace() < np.inf:
                raise FacewrightError(
                    f"The shapes of '{rig.name}' move nothing, or hold values that are not "
                    "numbers. Sculpt or repair them first."
                )
        steps = _within_budget if level.max_error else _with_count
        span = 0.2 + 0.8 * np.array([number, number + 1]) / len(levels)
        results.append((yield from portion(steps(problem, gram, level), *span)))
    return results


class _Problem:
    """The poses that a compression is fitted to, and those that it is measured on."""

    def __init__(
        self, rig: FaceRig, performances: Sequence[ControlCurves], typical: ControlCurves | None
    ) -> None:
        self.rig, self.sliders = rig, prior.slider_poses(rig)
        none = np.empty((0, len(rig.controls)))
        performed = np.concatenate([none, *(_on_controls(rig, each) for each in performances)])
        usual = _on_controls(rig, typical) if typical else none
        usual = usual[usual.any(axis=1)]
        shut = (self.sliders != 0) & (self.sliders == prior.strokes(rig))
        self.blinking = shut[:, prior.blink_controls(rig)].any(axis=1)
        trust = _PRIOR_BESIDE_TAKES if len(performed) else 1.0
        groups = [  # poses, their share of the fit, and how much their worst error matters
            (self.sliders, _SLIDERS, 1.0),
            (prior.combination_poses(rig), trust * _COMBINATIONS, trust / 4),
            (prior.expression_poses(rig, _FITTED_POSES, 0), trust * _EXPRESSIONS, trust / 2),
            (_varied(usual, _CHECKED_POSES), trust * _TYPICAL, trust),
            (_varied(performed, _FITTED_POSES), _PERFORMED, 1.0),
        ]
        if typical:  # on a rig with many more controls, capture drives only those that it names
            named = match_names(typical.names, rig.control_names).weights.any(axis=0)
            if 0 < named.mean() < _MOSTLY_NAMED:
                poses = prior.expression_poses(rig, _FITTED_POSES // 2, 2, named)
                groups.append((poses, trust * _CAPTURED, 3 * trust))
        groups = [group for group in groups if len(group[0])]
        self.weights = shape_weights(rig.rules, np.concatenate([group[0] for group in groups]))
        self.importance = np.concatenate([np.full(len(p), s / len(p)) for p, s, _ in groups])
        self.strict = np.concatenate([np.full(len(p), s, np.float32) for p, _, s in groups])
        self.performed = shape_weights(rig.rules, _varied(performed, 4 * _FITTED_POSES))
        checked = performed if len(performed) else prior.expression_poses(rig, _CHECKED_POSES, 1)
        self.checked = _varied(checked, _CHECKED_POSES)

    def unchanged(self) -> Compression:
        rig, poses = self.rig, np.concatenate([self.checked, self.sliders])
        identity = ShapeMap(rig.shape_names, np.eye(len(rig.deltas)))
        return Compression(rig, identity, rig.deltas, poses, Errors(0.0, 0.0), 0.0)

    def fit_steps(self, gram: Floats, count: int) -> Steps[Factors]:
        importance, strict = self.importance.copy(), self.strict.copy()
        alone = slice(len(self.sliders))
        sizes = np.einsum("ps,ps->p", self.weights[alone] @ gram, self.weights[alone])
        sizes = np.maximum(sizes, 1e-12 * gram.trace())
        # Sliders can all be kept only if each can have a shape. Otherwise the acting comes first.
        has_room = count >= len(self.rig.controls)
        if has_room:
            importance[alone] *= np.clip(np.median(sizes) / sizes, 1, _SMALL_SLIDER)
        strict[alone] = 3.0 if has_room else 0.5
        importance[alone][self.blinking] *= _BLINK
        return subspace.reweighted_steps(
            self.rig.deltas, gram, self.weights, importance, strict, count
        )

    def finished(self, factors: Factors, gram: Floats, negligible: float = np.inf) -> Compression:
        """Make the shapes and a sparse map, and measure what they play."""
        rig = self.rig
        matrix, mix = subspace.localized(factors, gram)
        deltas = np.tensordot(mix.astype(np.float32), rig.deltas, axes=1)
        travel = np.abs(deltas).max(axis=(1, 2))
        reach = _weight_reach(rig)
        effects = np.abs(matrix) * reach[:, None] * travel
        negligible = min(_NEGLIGIBLE * effects.max(), negligible)
        matrix = np.where(effects > negligible, matrix, 0.0)
        # Engines keep only the vertices that a shape moves.
        for delta, peak in zip(deltas, np.abs(self.weights @ matrix).max(axis=0), strict=True):
            delta[np.einsum("vk,vk->v", delta, delta) * peak**2 < negligible**2] = 0
        # No setting of the sliders may take a weight past what Blender can hold.
        scales = np.maximum(reach @ np.abs(matrix) / (0.999 * _MAX_WEIGHT), 1.0)
        deltas *= scales.astype(np.float32)[:, None, None]
        factors = Factors(np.round(matrix / scales, 6) + 0.0, mix * scales[:, None])

        poses = np.concatenate([self.checked, self.sliders])
        weights = shape_weights(rig.rules, poses)
        if len(self.performed) > len(self.checked):  # the frames likeliest to hold the worst vertex
            rest = factors.lost(self.performed)
            order = np.argsort(np.einsum("ps,ps->p", rest @ gram, rest))
            weights = np.concatenate([weights, self.performed[order[-_CHECKED_POSES // 3 :]]])
        lost = np.hstack([weights, -weights @ factors.matrix]).astype(np.float32)
        sums, peaks, moving = np.zeros(len(lost)), np.zeros(len(lost)), 0
        for vertices, block in subspace.moving_blocks(rig.deltas):
            errors = subspace.distances(lost, np.concatenate([block, deltas[:, vertices]]))
            sums, peaks = sums + errors.sum(axis=1), np.maximum(peaks, errors.max(axis=1))
            moving += len(vertices)
        alone = np.arange(len(self.checked), len(poses))
        mean = sums[: len(self.checked)].mean() / moving
        return Compression(
            rig,
            ShapeMap(_names(rig, len(deltas)), factors.matrix),
            deltas,
            poses,
            Errors(float(mean), float(np.delete(peaks, alone).max())),
            float(peaks[alone].max()),
            self._warnings(peaks[alone], len(deltas)),
        )

    def _warnings(self, errors: Floats, count: int) -> tuple[str, ...]:
        if errors.max() <= _NOTICEABLE:
            return ()
        name = self.rig.control_names[int(np.abs(self.sliders[errors.argmax()]).argmax())]
        return (
            f"With {count} shapes, the slider '{name}' alone is {1000 * errors.max():.1f} mm from "
            "the original. Use more shapes if that shows.",
        )


def _with_count(problem: _Problem, gram: Floats, level: CompressSettings) -> Steps[Compression]:
    factors = yield from portion(problem.fit_steps(gram, level.shapes), 0.0, 0.8)
    yield Progress(0.8, "Measuring the error")
    return problem.finished(factors.first(level.shapes), gram)


def _within_budget(problem: _Problem, gram: Floats, level: CompressSettings) -> Steps[Compression]:
    """Search on a sample of the vertices, then add shapes until all of them are within it."""
    rig, budget = problem.rig, level.max_error / 1000
    weights = shape_weights(rig.rules, np.concatenate([problem.checked, problem.sliders]))

    def fewest(factors: Factors, near: int) -> int:
        vertices = subspace.watched_vertices(rig.deltas, factors.first(near).lost(weights))
        deltas = np.take(rig.deltas, vertices, axis=1)

        def is_enough(count: int) -> bool:
            lost = factors.first(count).lost(weights)
            return bool(subspace.distances(lost, deltas).max() <= budget)

        return 1 + bisect_left(range(1, len(factors.mix)), True, key=is_enough)

    factors = subspace.principal_factors(gram, problem.weights, problem.importance)
    count = fewest(factors, len(factors.mix) // 4)
    factors = yield from portion(problem.fit_steps(gram, count), 0.1, 0.7)
    count, step = fewest(factors, count), 1
    while count < len(rig.deltas):
        yield Progress(0.8, f"Measuring the error of {count} shapes")
        result = problem.finished(factors.first(count), gram, budget / 200)
        if max(result.errors.worst, result.slider_error) <= budget:
            return result
        if count >= len(factors.mix):
            break
        count, step = count + step, 2 * step
    return problem.unchanged()


def _on_controls(rig: FaceRig, curves: ControlCurves) -> Floats:
    values = np.nan_to_num(curves.values)
    if curves.names != rig.control_names:
        values = values @ match_names(curves.names, rig.control_names).weights
    return np.clip(values, *rig.limits)


def _varied(poses: Floats, count: int) -> Floats:
    """Return at most about this many poses: spread evenly in time, with each control's extremes."""
    if len(poses) <= count:
        return poses
    even = np.linspace(0, len(poses) - 1, count).astype(int)
    return poses[np.union1d(even, np.abs(poses).argmax(axis=0))]


def _weight_reach(rig: FaceRig) -> Floats:
    """Return a bound (S,) on the size of each shape's weight."""
    ends = np.abs(rig.limits).max(axis=0)
    bounds = []
    for rule in rig.rules:
        sizes = [np.abs(r.values).max() if r.knots else ends[r.control] for r in rule.ramps]
        bounds.append(np.prod(sizes) if rule.combine == "product" else max(sizes))
    return np.array(bounds)


def _names(rig: FaceRig, count: int) -> tuple[str, ...]:
    stem = "compressed_"
    while any(name.startswith(stem) for name in rig.control_names):
        stem = f"_{stem}"
    return tuple(f"{stem}{number:03}" for number in range(count))
