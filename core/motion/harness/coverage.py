"""Figures of a trial on a grid of how far a transition goes and how long it has."""

from itertools import pairwise

import numpy as np

from ...arrays import Floats
from .trial import Trial, known_mean

_ROWS, _MOST_COLUMNS = 8, 10


class Coverage:
    """Rows are distances between the two poses, farthest first. Columns are durations."""

    def __init__(self, trial: Trial) -> None:
        poses, rate = trial.recordings.poses, trial.recordings.rate
        moves = [
            poses[each.target.recording][each.target.frame]
            - poses[each.start.recording][each.start.frame]
            for each in trial.scenarios
        ]
        distances = np.linalg.norm(moves, axis=1)
        steps = np.array([each.steps for each in trial.scenarios])
        farthest, lengths = float(distances.max()) or 1.0, int(np.ptp(steps)) + 1
        self.columns = min(lengths, _MOST_COLUMNS)
        self.span = (float(steps.min() - 0.5) / rate, float(steps.max() + 0.5) / rate)
        edges = np.linspace(0, farthest, _ROWS + 1)
        self.names = [f"{low:.3g} to {high:.3g}" for low, high in pairwise(edges)][::-1]
        self._row = _ROWS - 1 - np.minimum((_ROWS * distances / farthest).astype(int), _ROWS - 1)
        self._column = (steps - steps.min()) * self.columns // lengths

    def means(self, figures: Floats) -> list[list[float | None]]:
        """Return the mean of the scenarios' figures (N,) in each cell; None where it has none."""
        return [
            [
                known_mean(figures[(self._row == row) & (self._column == column)])
                for column in range(self.columns)
            ]
            for row in range(_ROWS)
        ]
