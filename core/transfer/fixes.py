"""Sculpted fixes, spread over a transferred rig or performance through the pose space.

Each sculpted area of the face has its own pose space (core/deform/pose_correctives.py), whose
inputs are how the unfixed transfer moves that area. A shape or a frame takes a fix's correction by
the weight that it has there. Shapes add up linearly and poses do not, so what the sliders then
miss of a sculpt becomes an in-between or a combination at that pose.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..arrays import Floats, Ints
from ..deform.pose_correctives import PoseSpace, fit_pose_space, same_pose
from ..rig.face_rig import FaceRig
from ..rig.rules import Ramp, ShapeRule, shape_weights

_REACH = 0.5  # a motion as far from a fix's as that is from rest takes none of it
_CELLS = 40  # across what the rig moves; sculpts in neighboring cells are one area
_SAMPLES = 200  # vertices
_WHOLE_FACE = 0.05  # the say of the rest of the face, which decides where an area stays still
_SAME_POSE = 0.03
_RELEVANT = 0.15  # of the strongest slider's effect on the area
_MOST_SLIDERS = 4
_HELD = 0.1  # of a fix's largest offset; past this, a new transfer must meet the sculpt itself
_NEGLIGIBLE = 1e-3  # of the area's largest offset


@dataclass(frozen=True, eq=False)
class Fix:
    """In one pose, how the target's vertices should move from the neutral."""

    name: str
    controls: Mapping[str, float]  # those that are not at rest
    vertices: Ints  # (N,)
    motion: Floats  # (N, 3), as sculpted
    offsets: Floats  # (N, 3): how far that was from the unfixed transfer


class _Area(NamedTuple):
    vertices: Ints  # (N,)
    watched: Ints  # (K,): the vertices whose motion is the input
    gains: Floats  # (K,)
    fixes: list[Fix]
    corrections: Floats  # (E, N, 3)
    space: PoseSpace

    def inputs(self, motion: Floats) -> Floats:
        return _inputs(motion, self.watched, self.gains)


def make_fix(name: str, unfixed: FaceRig, shown: FaceRig, pose: Floats, sculpted: Floats) -> Fix:
    """Return the fix in which a pose (C,) of the `shown` rig was moved by `sculpted` (V, 3).

    It takes in what earlier fixes did in the same areas, and leaves the other areas to them.
    """
    motion = _motion(shown, pose) + sculpted
    offsets = motion - _motion(unfixed, pose)
    sizes = np.linalg.norm(sculpted, axis=1)
    touched = sizes > _NEGLIGIBLE * sizes.max()
    changed = np.flatnonzero(
        touched | (np.linalg.norm(offsets, axis=1) > _NEGLIGIBLE * sizes.max())
    )
    labels = _clusters(unfixed, changed)
    vertices = changed[np.isin(labels, labels[touched[changed]])]
    controls = {c: float(at) for c, at in zip(unfixed.control_names, pose, strict=True) if at}
    return Fix(name, controls, vertices, motion[vertices], offsets[vertices])


def fixed_rig(rig: FaceRig, fixes: Sequence[Fix], locked: Collection[str] = ()) -> FaceRig:
    """Return the rig that meets every fix. Shapes named in `locked` stay as they are.

    The rig's shapes keep their order, and any correctives follow them.
    """
    deltas = rig.deltas.copy()
    correctives: dict[ShapeRule, tuple[str, Floats]] = {}
    shapes, strokes, gains = _strokes(rig, locked)
    moved = _motion(rig, strokes) if fixes else strokes
    for area in _areas(rig, fixes):
        changes = np.zeros((len(deltas), len(area.vertices), 3))
        if len(shapes):
            weights = area.space.weights(area.inputs(moved), _REACH) / gains[:, None]
            changes[shapes] = np.tensordot(weights, area.corrections, axes=1)
        deltas[:, area.vertices] += changes.astype(deltas.dtype)

        poses = np.array([_pose(rig, fix) for fix in area.fixes])
        misses = area.corrections - np.tensordot(shape_weights(rig.rules, poses), changes, axes=1)
        rules = [_rule(rig, area, pose) for pose in poses]
        solved = np.tensordot(np.linalg.pinv(shape_weights(rules, poses), 1e-3), misses, axes=1)
        for fix, rule, delta in zip(area.fixes, rules, solved, strict=True):
            if np.abs(delta).max() > _NEGLIGIBLE * np.abs(area.corrections).max():
                entry = correctives.setdefault(rule, (fix.name, np.zeros_like(deltas[0])))
                entry[1][area.vertices] += delta

    names = list(rig.shape_names)
    for name, _ in correctives.values():
        numbered = (name if n == 1 else f"{name} ({n})" for n in range(1, len(names) + 99))
        taken = {*names, *rig.control_names, *locked}
        names.append(next(each for each in numbered if each not in taken))
    return replace(
        rig,
        shape_names=tuple(names),
        deltas=np.concatenate([deltas, *(delta[None] for _, delta in correctives.values())]),
        rules=(*rig.rules, *correctives),
    )


class FrameFixer:
    """Applies a rig's fixes to the frames of a performance that was transferred like it."""

    def __init__(self, unfixed: FaceRig, fixes: Sequence[Fix]) -> None:
        self._areas = list(_areas(unfixed, fixes))

    def __call__(self, motion: Floats) -> Floats:
        """Return the frames' offsets (F, V, 3) from the neutral, with the fixes."""
        fixed = motion.copy()
        for area in self._areas:
            weights = area.space.weights(area.inputs(motion), _REACH)
            fixed[:, area.vertices] += np.tensordot(weights, area.corrections, axes=1)
        return fixed


def _areas(rig: FaceRig, fixes: Sequence[Fix]) -> Iterator[_Area]:
    fixes = [fix for fix in fixes if len(fix.vertices) and _pose(rig, fix).any()]
    if not fixes:
        return
    motions = _motion(rig, np.array([_pose(rig, fix) for fix in fixes]))
    corrections = np.zeros(motions.shape)
    for correction, motion, fix in zip(corrections, motions, fixes, strict=True):
        sizes = np.linalg.norm(fix.offsets, axis=1, keepdims=True)
        held = np.minimum(sizes / max(_HELD * sizes.max(), 1e-12), 1)
        drift = fix.motion - fix.offsets - motion[fix.vertices]
        correction[fix.vertices] = fix.offsets + held * drift
    moving = _moving(rig)
    touched = np.unique(np.concatenate([fix.vertices for fix in fixes]))
    labels = _clusters(rig, touched)
    for label in np.unique(labels):
        vertices = touched[labels == label]
        near, far = (each[:: len(each) // _SAMPLES + 1] for each in (vertices, moving))
        watched = np.concatenate([near, far])
        says = np.array([1, _WHOLE_FACE]) / np.sqrt([len(near), max(len(far), 1)])
        gains = np.repeat(says, [len(near), len(far)])
        own = [n for n, fix in enumerate(fixes) if np.isin(fix.vertices, vertices).any()]
        gains /= max(np.linalg.norm(_inputs(motions[own], watched, gains), axis=1).max(), 1e-12)
        inputs = _inputs(motions, watched, gains)
        kept: list[int] = []
        for number in reversed(own):  # of two fixes in one pose, the later was sculpted on top
            if same_pose(inputs[kept], inputs[number], _SAME_POSE) is None:
                kept.append(number)
        if kept:
            chosen, ones = [fixes[n] for n in kept], np.ones(inputs.shape[1])
            space = fit_pose_space([f.name for f in chosen], inputs[kept], ones, ones.astype(int))
            yield _Area(vertices, watched, gains, chosen, corrections[kept][:, vertices], space)


def _moving(rig: FaceRig) -> Ints:
    return np.flatnonzero(rig.deltas.any(axis=0).any(axis=1))


def _clusters(rig: FaceRig, vertices: Ints) -> Ints:
    """Number each vertex's area: by nearness and not by edges, so that lashes go with their lid."""
    points = rig.neutral.positions[vertices]
    extent = np.ptp(rig.neutral.positions[np.union1d(_moving(rig), vertices)], axis=0).max()
    cell = max(extent / _CELLS, 1e-12)
    cells = ((points - points.min(axis=0)) / cell).astype(int)
    grid = np.zeros(cells.max(axis=0) + 1, bool)
    grid[tuple(cells.T)] = True
    grown = ndimage.binary_dilation(grid)
    labels: Ints = ndimage.label(grown, np.ones((3, 3, 3)))[0][tuple(cells.T)]
    return labels


def _inputs(motion: Floats, watched: Ints, gains: Floats) -> Floats:
    inputs: Floats = (motion[:, watched] * gains[:, None]).reshape(len(motion), -1)
    return inputs


def _pose(rig: FaceRig, fix: Fix) -> Floats:
    return np.array([fix.controls.get(name, 0.0) for name in rig.control_names])


def _motion(rig: FaceRig, poses: Floats) -> Floats:
    weights = shape_weights(rig.rules, poses).astype(rig.deltas.dtype)
    return np.tensordot(weights, rig.deltas, axes=1)


def _strokes(rig: FaceRig, locked: Collection[str]) -> tuple[Ints, Floats, Floats]:
    """Return the shapes (K,) that a slider shows at its end, those poses (K, C), and weights."""
    found: dict[tuple[int, float], tuple[int, float]] = {}
    for shape, rule in enumerate(rig.rules):
        if len(rule.ramps) > 1 or rig.shape_names[shape] in locked:
            continue
        ramp = rule.ramps[0]
        control = rig.controls[ramp.control]
        for end in (min(control.maximum, 1.0), max(control.minimum, -1.0)):
            weight = float(ramp.evaluate(np.full(len(rig.controls), end)))
            if end and abs(weight) > 0.5:
                found.setdefault((ramp.control, end), (shape, weight))
                break
    poses = np.zeros((len(found), len(rig.controls)))
    for pose, (number, end) in zip(poses, found, strict=True):
        pose[number] = end
    shapes = np.array([shape for shape, _ in found.values()], int)
    return shapes, poses, np.array([weight for _, weight in found.values()])


def _rule(rig: FaceRig, area: _Area, pose: Floats) -> ShapeRule:
    """Return a rule that is 1 in this pose, on the sliders that move the area most."""
    active = np.flatnonzero(pose)
    effects = np.linalg.norm(area.inputs(_motion(rig, np.diag(pose)[active])), axis=1)
    strongest = np.argsort(-effects)[:_MOST_SLIDERS]
    chosen = np.sort(active[strongest[effects[strongest] >= _RELEVANT * effects.max()]])
    ramps = []
    for number in chosen.tolist():
        at, control = float(pose[number]), rig.controls[number]
        end = control.maximum if at > 0 else control.minimum
        points = {0.0: 0.0, at: 1.0}
        if len(chosen) == 1 and abs(end) > 1.02 * abs(at):  # an in-between leaves the end alone
            points[end] = 0.0
        knots = tuple(sorted(points))
        ramps.append(Ramp(number, knots, tuple(points[knot] for knot in knots)))
    return ShapeRule(tuple(ramps))
