"""The lips' outlines in upright cuts through the mouth, to measure any pose on them.

Lengths are millimeters in the face's frame, as in `Survey`.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..geometry.surface_points import SurfacePoints
from ..rig.finishing.lips import find_seam
from ..rig.finishing.survey import Survey, spread
from ..rig.rules import ShapeRule, shape_weights

MIDDLE = 2  # of the cuts
_CUTS = (-0.62, -0.33, 0.0, 0.33, 0.62)  # of the way to each corner
_POINTS = 14  # on each lip in each cut
_REACH, _HEIGHT = 7.0, 3.5  # of an outline, from where the lips meet
_BLUNTNESS = 3.0  # points this far apart in depth count as this much farther apart in height
_TEETH_BEHIND_LIP = np.array([-1.5, -6.0])  # up and forward, for a head without teeth
_BLOCK = 2048  # poses


class Measures(NamedTuple):
    gaps: Floats  # (..., cuts): the room between the lips, negative where they overlap
    overbite: Floats  # (...): how much farther back the lower lip is than at rest
    to_teeth: Floats  # (..., 2): up and forward from the upper teeth's edge to the lower lip


@dataclass(frozen=True, eq=False)
class Lips:
    """Heights and depths of points on both lips, and last of the upper teeth's edge."""

    rest: Floats  # (2, cuts * 2 lips * points + 1)
    deltas: Floats  # (S, rest.size), of the shapes that move them
    plain: Ints  # the control of each of the first shapes, which simply follow one
    rules: tuple[ShapeRule, ...]  # of the others

    def measure(self, controls: Floats) -> Measures:
        """Measure poses (..., C)."""
        poses = controls.reshape(-1, controls.shape[-1])
        blocks = [
            self._measure(poses[at : at + _BLOCK]) for at in range(0, len(poses) or 1, _BLOCK)
        ]
        joined = (np.concatenate(each, dtype=float) for each in zip(*blocks, strict=True))
        return Measures(*(each.reshape(controls.shape[:-1] + each.shape[1:]) for each in joined))

    def gap(self, controls: Floats) -> Floats:
        """Return the room (...) between the middles of the lips."""
        return self.measure(controls).gaps[..., MIDDLE]

    def _measure(self, poses: Floats) -> Measures:
        # Poses come last, so that every step runs along them.
        weights = np.hstack([poses[:, self.plain], shape_weights(self.rules, poses)], dtype="f4")
        motion = (self.deltas.T @ weights.T).reshape(*self.rest.shape, len(poses))
        points = self.rest[..., None] + motion
        outlines = points[:, :-1].reshape(2, len(_CUTS), 2, _POINTS, len(poses))
        heights, depths = outlines[0], outlines[1] / np.float32(np.sqrt(_BLUNTNESS))
        gaps = np.full((len(_CUTS), len(poses)), np.inf, np.float32)
        for point in range(_POINTS):
            room = np.square(depths[:, 0, point, None] - depths[:, 1]) - heights[:, 1]
            np.minimum(gaps, heights[:, 0, point] + room.min(axis=1), out=gaps)
        forward = motion[1, :-1].reshape(outlines.shape[1:])[MIDDLE, :, 0]
        spokes = outlines[:, MIDDLE, 1] - points[:, -1:]
        nearest = np.square(spokes).sum(axis=0).argmin(axis=0)
        to_teeth = spokes[:, nearest, np.arange(len(poses))]
        return Measures(gaps.T, forward[0] - forward[1], to_teeth.T)


def find_lips(survey: Survey) -> Lips:
    """Return the outlines, or raise `FacewrightError` if the mouth is not cut open."""
    seam, rig = find_seam(survey), survey.rig
    meetings = _between(seam.edges.reshape(-1, 2), seam.shares.ravel())
    across = meetings.sample(survey.rest)[::2, 0]
    triangles = survey.mesh.triangles
    near = (np.abs(survey.rest) < [60, 25, 45]).all(axis=1)[triangles].any(axis=1)
    on_skin = survey.on_skin[triangles[:, 0]]

    parts = []
    for cut in _CUTS:
        station = np.abs(across - np.interp(cut, [-1, 0, 1], [across[0], 0, across[-1]])).argmin()
        pair = meetings[2 * station : 2 * station + 2]
        parts += _outlines(survey, triangles[near & on_skin], pair)
    edge = _teeth_edge(survey, triangles[near & ~on_skin], parts[2 * MIDDLE][:1])
    parts.append(edge or parts[2 * MIDDLE][:1])
    points = SurfacePoints(
        np.concatenate([part.triangles for part in parts]),
        np.concatenate([part.weights for part in parts]),
    )
    turn = survey.to_face.scale * survey.to_face.rotation[1:]
    rest = survey.to_face.apply(points.sample(rig.neutral.positions))[:, 1:].T
    deltas = (points.sample(rig.deltas) @ turn.T).transpose(0, 2, 1)
    if edge is None:
        rest[:, -1] += _TEETH_BEHIND_LIP
        deltas[..., -1] = 0
    moving = np.flatnonzero(np.abs(deltas).max(axis=(1, 2)) > 0.005)
    plain = [shape for shape in moving if rig.rules[shape].is_plain]
    others = [shape for shape in moving if not rig.rules[shape].is_plain]
    return Lips(
        rest.astype(np.float32),
        deltas[plain + others].reshape(len(moving), -1).astype(np.float32),
        np.array([rig.rules[shape].ramps[0].control for shape in plain], int),
        tuple(rig.rules[shape] for shape in others),
    )


def _between(edges: Ints, shares: Floats) -> SurfacePoints:
    weights = np.column_stack([1 - shares, shares, np.zeros_like(shares)])
    return SurfacePoints(edges[:, [0, 1, 1]], weights)


def _cut(rest: Floats, triangles: Ints, x: float) -> SurfacePoints:
    """Return points close together along the line where an upright plane cuts the triangles."""
    sides = rest[triangles, 0] - x
    crossed = (sides.min(axis=1) <= 0) & (sides.max(axis=1) > 0)
    here, there = sides[crossed], np.roll(sides[crossed], -1, axis=1)
    rows, edges = np.nonzero((here > 0) != (there > 0))
    shares = (here[rows, edges] / (here - there)[rows, edges])[:, None]
    ends = (1 - shares) * np.eye(3)[edges] + shares * np.eye(3)[(edges + 1) % 3]
    steps = np.linspace(0, 1, 12)[:, None]
    weights = (1 - steps) * ends[::2, None] + steps * ends[1::2, None]
    return SurfacePoints(np.repeat(triangles[crossed], len(steps), axis=0), weights.reshape(-1, 3))


def _outlines(survey: Survey, triangles: Ints, pair: SurfacePoints) -> list[SurfacePoints]:
    """Return points on the upper and on the lower lip. Each lip's first is where they meet."""
    meeting, parting = pair.sample(survey.rest), pair.sample(survey.opening)[:, 1]
    cut = _cut(survey.rest, triangles, float(meeting[0, 0]))
    places = cut.sample(survey.rest)
    is_lower = cut.sample(survey.opening)[:, 1] < parting.mean()
    outlines = []
    for lip in (0, 1):
        own = (is_lower == lip) & (np.abs(places - meeting[lip])[:, 1:] < [_HEIGHT, _REACH]).all(1)
        chosen = np.resize(spread(places, np.flatnonzero(own), _POINTS - 1), _POINTS - 1)
        outlines.append(
            SurfacePoints(
                np.vstack([pair.triangles[lip], cut.triangles[chosen]]),
                np.vstack([pair.weights[lip], cut.weights[chosen]]),
            )
        )
    return outlines


def _teeth_edge(survey: Survey, triangles: Ints, lip: SurfacePoints) -> SurfacePoints | None:
    """Return the lowest point, just behind the upper lip, that stays when the jaw opens."""
    cut = _cut(survey.rest, triangles, 3.0)  # clear of the gap between the front teeth
    _, up, forward = (cut.sample(survey.rest) - lip.sample(survey.rest)).T
    still = np.linalg.norm(cut.sample(survey.opening), axis=1) < 1
    found = np.flatnonzero(still & (np.abs(up) < 7) & (forward < 0) & (forward > -14))
    return cut[found[[(up - 0.3 * forward)[found].argmin()]]] if len(found) else None
