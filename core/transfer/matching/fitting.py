"""Warping the source's skin onto the target's, feature on feature."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from ...arrays import Bools, Floats
from ...deform.registration.warp import Pulls
from ...geometry.rigid import Similarity, fit_similarity
from ...geometry.surface_points import SurfacePoints
from ...geometry.vectors import dot, farthest_first, length, unit
from ...progress import Progress, Steps
from .openings import SEARCHES, Opening, find_openings
from .shell import FACE_CENTER, Shell
from .source_face import SourceFace
from .space_warp import SpaceWarp

_SAMPLES = 3500
_PARTING = 9.0  # of lips and lids, along the warp's fourth coordinate
_MARGIN_WEIGHT = 6.0
_LANDMARK_WEIGHT = 30.0
_OVERRULED = 14.0  # within this distance, a user's landmark has the say over a margin


class _Stage(NamedTuple):
    centers: int
    tolerance: float  # a pair that is farther apart counts for little
    turning: float  # the distance that is as bad as normals that differ by a radian
    weight: float


_ROUGH = (
    [_Stage(30, 14, 25, 0.002)] * 3
    + [_Stage(70, 9, 18, 0.006)] * 3
    + [_Stage(130, 6, 12, 0.02)] * 3
)
_FINE = (
    [_Stage(110, 8, 14, 0.01)] * 2
    + [_Stage(190, 5, 9, 0.04)] * 2
    + [_Stage(350, 3, 5, 0.2), _Stage(350, 2, 2, 0.6)]
)


@dataclass(frozen=True, eq=False)
class Fit:
    """The source as warped onto the target, and what was found on the way."""

    positions: Floats  # of all the source's vertices
    middles: dict[str, Floats]  # of the mouth and the eyes on the target, open or not
    target_openings: dict[str, Opening]
    source_sides: Floats  # (V,) as Opening.sides, for the openings that both have
    target_sides: Floats
    likeness: float  # how well the two faces' relief agrees, up to 1
    landmark_misses: Floats


def straightening(
    face: SourceFace, target: Shell, marks: SurfacePoints, goals: Floats
) -> tuple[Similarity, float, dict[str, Floats]]:
    """Return what turns a roughly placed face to the front, its likeness and its middles."""
    samples = _uncovered(face.shell, face.openings)[: _SAMPLES // 2]
    rest = samples.sample(face.shell.positions)
    fitting = _rough_fit(face.shell, samples, target, marks, goals)
    middle = np.argsort(length(rest - FACE_CENTER))[: max(len(rest) // 2, 3)]
    correction = fit_similarity(fitting.warp.points[middle], rest[middle])
    middles = {name: correction.apply(at) for name, at in _middles(face, fitting.warp).items()}
    return correction, fitting.likeness(), middles


def fit_steps(face: SourceFace, target: Shell, marks: SurfacePoints, goals: Floats) -> Steps[Fit]:
    """Fit roughly, find the target's lips and lids from that, and fit again with them held."""
    yield Progress(0.0, "Fitting the face")
    source, ours = face.shell, face.openings
    samples = _uncovered(source, ours)[:_SAMPLES]
    rough = _rough_fit(source, samples, target, marks, goals).warp
    middles = _middles(face, rough)
    yield Progress(0.3, "Finding lips and lids")
    theirs = find_openings(target, middles)
    middles |= {name: each.middle(target.positions) for name, each in theirs.items()}

    flat, target_flat = np.zeros(len(source.positions)), np.zeros(len(target.positions))
    marked = marks.sample(source.positions)
    shared = [name for name in ours if name in theirs]
    sides = sum((ours[name].sides(source, SEARCHES[name].influence) for name in shared), flat)
    target_sides = sum(
        (theirs[name].sides(target, SEARCHES[name].influence) for name in shared), target_flat
    )
    parted = np.column_stack([source.positions, _PARTING * sides])
    held = [(marks.sample(parted), goals, np.full(len(goals), _LANDMARK_WEIGHT))]
    for name in shared:
        outline = ours[name].spaced(source.positions, parted).reshape(-1, 4)
        found = theirs[name].outline(target.positions).reshape(-1, 3)
        nearest = length(outline[:, None, :3] - marked).min(axis=1, initial=np.inf)
        held.append((outline, found, _MARGIN_WEIGHT * np.clip(nearest / _OVERRULED, 0.05, 1) ** 2))
    places, ends, weights = (np.concatenate(each) for each in zip(*held, strict=True))
    fine = _Fitting(
        source,
        samples,
        sides,
        target,
        _uncovered(target, theirs),
        target_sides,
        (places, ends, weights),
        _FINE,
    )
    fine.start_from(rough.points[: len(samples)])
    for number, stage in enumerate(_FINE):
        yield Progress(0.5 + 0.4 * number / len(_FINE), "Fitting the face")
        fine.step(stage)
    misses = length(fine.warp.points[len(samples) :][: len(goals)] - goals)
    return Fit(
        fine.warp.apply(parted), middles, theirs, sides, target_sides, fine.likeness(), misses
    )


def _rough_fit(
    source: Shell, samples: SurfacePoints, target: Shell, marks: SurfacePoints, goals: Floats
) -> "_Fitting":
    marked = np.pad(marks.sample(source.positions), ((0, 0), (0, 1)))
    pins = marked, goals, np.full(len(goals), _LANDMARK_WEIGHT)
    flat, target_flat = np.zeros(len(source.positions)), np.zeros(len(target.positions))
    fitting = _Fitting(source, samples, flat, target, target.outside, target_flat, pins, _ROUGH)
    for stage in _ROUGH:
        fitting.step(stage)
    return fitting


class _Fitting:
    """Iterated closest points, from both sides, in position, normal and side."""

    def __init__(
        self,
        source: Shell,
        samples: SurfacePoints,
        sides: Floats,
        target: Shell,
        target_samples: SurfacePoints,
        target_sides: Floats,
        pins: tuple[Floats, Floats, Floats],
        stages: list[_Stage],
    ) -> None:
        self._rest = samples.sample(np.column_stack([source.positions, _PARTING * sides]))
        self._normals = unit(samples.sample(source.normals))
        self._goals = target_samples.sample(
            np.column_stack([target.positions, _PARTING * target_sides])
        )
        self._goal_normals = unit(target_samples.sample(target.normals))
        self._pins = pins
        points = np.concatenate([self._rest, pins[0]])
        # Spread out as if the face were larger than the rest of the head; pins come early.
        crowded = (
            self._rest / (1 + np.square(length(self._rest[:, :3] - [0, 35, 0]) / 130))[:, None]
        )
        centers = self._rest[
            farthest_first(np.column_stack([crowded, 0.25 * self._rest]), stages[-1].centers)
        ]
        centers = np.concatenate([centers[:20], pins[0], centers[20:]])
        self._extra = len(pins[0])
        self.warp = SpaceWarp(centers[: stages[-1].centers + self._extra], points)
        if len(pins[0]):
            self.warp.fit(self._pinned(), stages[0].centers + self._extra)

    def start_from(self, positions: Floats) -> None:
        """Begin near an earlier fit of the same samples, as far as the pins allow."""
        pulls, count = self._pinned(), len(positions)
        pulls.add(np.arange(count), positions, np.full(count, 0.001), self._normals, 1.0)
        self.warp.fit(pulls, _FINE[0].centers + self._extra)

    def step(self, stage: _Stage) -> None:
        moved = self.warp.points[: len(self._rest)]
        ours = np.column_stack([moved, self._rest[:, 3], stage.turning * self._normals])
        theirs = np.column_stack([self._goals, stage.turning * self._goal_normals])
        ahead, back = (
            cKDTree(among, balanced_tree=False).query(
                asked[: len(ours)],
                eps=0.3,
                distance_upper_bound=4 * stage.tolerance + 0.5 * stage.turning,
            )[1]
            for asked, among in ((ours, theirs), (theirs, ours))
        )
        own = np.r_[np.arange(len(ahead)), back]
        other = np.r_[ahead, np.arange(len(back))]
        paired = (own < len(ours)) & (other < len(theirs))
        own, other = own[paired], other[paired]
        goals, normals = self._goals[other, :3], self._goal_normals[other]
        offsets = goals - moved[own]
        weights = stage.weight * dot(normals, self._normals[own]).clip(0) ** 2
        weights /= (1 + dot(offsets, offsets) / stage.tolerance**2) ** 2
        pulls = self._pinned()
        pulls.add(own, goals, weights, normals, 0.25 * min(stage.turning / 14, 1) ** 2)
        self.warp.fit(pulls, stage.centers + self._extra)

    def likeness(self) -> float:
        """Return the correlation of the faces' normals, less their broad trend."""
        x, y, z = self._rest[:, :3].T
        face: Bools = (np.abs(x) < 50) & (y > -35) & (y < 90) & (z > -45)
        if face.sum() < 30:
            return 0.0
        distances, nearest = cKDTree(self._goals[:, :3]).query(self.warp.points[: len(x)][face])
        trend = np.column_stack([np.ones(len(x)), x, y])[face]
        ours, theirs = (
            normals - trend @ np.linalg.lstsq(trend, normals, rcond=None)[0]
            for normals in (self._normals[face], self._goal_normals[nearest])
        )
        agreement = dot(ours, theirs)[distances < 5].sum()
        return float(agreement / max(np.linalg.norm(ours) * np.linalg.norm(theirs), 1e-9))

    def _pinned(self) -> Pulls:
        _, goals, weights = self._pins
        pulls = Pulls.none(len(self._rest) + len(goals))
        pulls.add(len(self._rest) + np.arange(len(goals)), goals, weights, 0 * goals, 1.0)
        return pulls


def _middles(face: SourceFace, warp: SpaceWarp) -> dict[str, Floats]:
    moved = warp.apply(np.pad(list(face.middles.values()), ((0, 0), (0, 1))))
    return dict(zip(face.middles, moved, strict=True))


def _uncovered(shell: Shell, openings: dict[str, Opening]) -> SurfacePoints:
    """Return the outer samples, less those in sockets and in the mouth."""
    places = shell.outside.sample(shell.positions)
    hidden = np.zeros(len(places), bool)
    for opening in openings.values():
        hidden |= opening.hides(shell.positions, places)
    return shell.outside[~hidden]
