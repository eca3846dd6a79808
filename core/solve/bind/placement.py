"""Moving each marker to the place that its neighbors, its motion and its name agree on."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Bools, Floats, Ints
from ...geometry.rigid import Similarity, fit_similarity, squared_lengths
from ...rig.skin import Skin
from .clues import Clues
from .motion import StrokeFit, motion_costs
from .warp import WarpBelief, mirror_pairs

_FOLD_COST = 5.0  # only motion that fits nowhere else puts a marker out of sight
_CANDIDATES = 240  # the nearest samples of skin: those within about 13 mm


@dataclass(frozen=True, eq=False)
class Performance:
    """Stabilized key frames (F, M, 3) and the neutral (M, 3), in the actor's millimeters."""

    frames: Floats
    measured: Bools
    neutral: Floats

    def __getitem__(self, markers: Bools) -> "Performance":
        return Performance(
            self.frames[:, markers], self.measured[:, markers], self.neutral[markers]
        )


class Placement:
    """The samples of skin that the face's markers are on, and the actor's fit to the face."""

    def __init__(
        self, skin: Skin, chart: Floats, clues: Clues, neutral: Floats, start: Similarity
    ) -> None:
        self._skin, self._chart, self._clues = skin, chart, clues
        self.to_face = start
        markers = start.apply(neutral)
        self.samples: Ints = skin.nearest(np.where(clues.known[:, None], clues.places, markers))
        self._belief = WarpBelief(
            skin.positions[self.samples], skin.normals[self.samples], mirror_pairs(markers)
        )

    def fit(self, neutral: Floats) -> StrokeFit:
        return StrokeFit(self._skin.strokes[self.samples], self.to_face.apply(neutral))

    def improve(self, performance: Performance, breadth: int) -> None:
        """Weigh the `breadth` likeliest places around each marker, and move it to the best."""
        skin, clues = self._skin, self._clues
        markers = self.to_face.apply(performance.neutral)
        offsets = self.to_face.turn(performance.frames - performance.neutral)
        explanation, offsets = self.fit(performance.neutral).explain_around_gaps(
            offsets, performance.measured
        )
        means, precisions = self._belief.expectations(markers, skin.normals[self.samples])
        centers = np.where(clues.placed[:, None], clues.places, means)
        candidates = skin.tree.query(centers, min(_CANDIDATES, len(skin.positions)))[1]
        places = skin.positions[candidates]

        arms = places - means[:, None]
        costs = np.einsum("mnd,mnd->mn", arms @ precisions, arms) / 2

        # Names can be wrong, so their pull fades with distance.
        costs += 3 * np.log1p(np.square(clues.hints.misfit(self._chart[candidates]) / 2))
        told = squared_lengths(places - clues.places[:, None]) / (2 * clues.leeway[:, None] ** 2)
        costs[clues.known] += told[clues.known]

        # Motion is the dear part, so it is weighed only where the rest leaves a chance.
        kept = np.arange(len(costs))[:, None], np.argsort(costs, axis=1)[:, :breadth]
        candidates, places, costs = candidates[kept], places[kept], costs[kept]
        strokes = skin.strokes[candidates]
        costs += motion_costs(offsets, markers, skin.strokes[self.samples], explanation, strokes)
        costs += _FOLD_COST * ~skin.exposed[candidates]
        chances = np.exp(costs.min(axis=1, keepdims=True) - costs)
        chances /= chances.sum(axis=1, keepdims=True)
        self._belief.learn(means, precisions, places, chances)
        self.samples = _representative(candidates, chances, places, strokes)
        self.to_face = fit_similarity(performance.neutral, skin.positions[self.samples])


def _representative(candidates: Ints, chances: Floats, places: Floats, strokes: Floats) -> Ints:
    """Return each marker's likely candidate that is most like the average, in place and motion."""
    likeliest = np.argpartition(-chances, min(30, chances.shape[1] - 1), axis=1)[:, :30]
    each = np.arange(len(candidates))[:, None]
    chances = chances[each, likeliest]
    motions = strokes[each, likeliest].reshape(*likeliest.shape, -1)
    traits = np.concatenate([places[each, likeliest], motions], axis=2)
    average = np.einsum("mn,mnd->md", chances / chances.sum(axis=1, keepdims=True), traits)
    unlike = np.square(traits - average[:, None]).sum(axis=2)
    # Between two peaks, as on the two lips, the average is a place that neither supports.
    unlike[chances < 0.1 * chances.max(axis=1, keepdims=True)] = np.inf
    return candidates[each[:, 0], likeliest[each[:, 0], unlike.argmin(axis=1)]]
