"""Moving each marker to the place that its neighbors, its motion and its name agree on."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Bools, Floats, Ints
from ...geometry.rigid import Similarity, fit_similarity, squared_lengths
from ...rig.skin import Skin
from .clues import Clues
from .motion import StrokeFit, motion_costs
from .warp import WarpBelief, mirror_pairs

_CANDIDATES = 200  # the nearest samples of skin: those within about 13 mm


@dataclass(frozen=True, eq=False)
class Performance:
    """Stabilized key frames (F, M, 3) and the neutral (M, 3), in the actor's millimetres."""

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

    def improve(self, performance: Performance) -> None:
        """Weigh the places around each marker once, and move it to the best."""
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
        costs += motion_costs(
            offsets, markers, skin.strokes[self.samples], explanation, skin.strokes[candidates]
        )
        # Names can be wrong, so their pull fades with distance.
        costs += 3 * np.log1p(np.square(clues.hints.misfit(self._chart[candidates]) / 2))
        told = squared_lengths(places - clues.places[:, None]) / (2 * clues.leeway[:, None] ** 2)
        costs[clues.known] += told[clues.known]

        chances = np.exp(costs.min(axis=1, keepdims=True) - costs)
        chances /= chances.sum(axis=1, keepdims=True)
        self._belief.learn(means, precisions, places, chances)
        self.samples = candidates[np.arange(len(candidates)), costs.argmin(axis=1)]
        self.to_face = fit_similarity(performance.neutral, skin.positions[self.samples])
