"""Running methods over scenarios, ranking the results, and playing one again."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...arrays import Bools, Floats, Ints
from ...errors import FacewrightError
from ...progress import Progress, Steps
from .measures import Measure
from .scenarios import Attempt, Batch, Place, Recordings, Scenario, batch_of, batches

Method = Callable[[Batch], Attempt]
MARGIN = 0.5  # seconds of recording around a replay


@dataclass(frozen=True, eq=False)
class Trial:
    """Every method's figures. The first method is the one on trial; the others are its rivals."""

    recordings: Recordings
    scenarios: Sequence[Scenario]
    methods: Mapping[str, Method]
    measures: Sequence[Measure]
    figures: Floats  # (methods, scenarios, measures)
    covered: Bools  # (methods, scenarios)

    def severities(self) -> Floats:
        """Return the figures as multiples of their limits. Above 1 is a fault."""
        columns = [each.severity(self.figures[..., k]) for k, each in enumerate(self.measures)]
        return np.stack(columns, axis=-1)

    def worst_first(self) -> Ints:
        """Return the scenarios' rows, ordered by the first method's gravest figure."""
        return np.argsort(-self.severities()[0].max(axis=1), kind="stable")

    def summary(self) -> dict[str, dict[str, float | None]]:
        """Return each method's mean figures, its count of faulty scenarios and its coverage."""
        faulty = (self.severities() > 1).any(axis=2).sum(axis=1)
        return {
            name: {
                **{m.name: known_mean(self.figures[i, :, k]) for k, m in enumerate(self.measures)},
                "Faulty": int(faulty[i]),
                "Covered": float(self.covered[i].mean()),
            }
            for i, name in enumerate(self.methods)
        }


def trial_steps(
    recordings: Recordings,
    scenarios: Sequence[Scenario],
    methods: Mapping[str, Method],
    measures: Sequence[Measure],
) -> Steps[Trial]:
    """Give every method the same scenarios, and measure what it makes of them."""
    figures = np.empty((len(methods), len(scenarios), len(measures)))
    covered, done = np.ones(figures.shape[:2], bool), 0
    for rows, batch in batches(recordings, scenarios):
        yield Progress(done / len(scenarios), "Trying transitions")
        for index, (name, method) in enumerate(methods.items()):
            paths, own = method(batch)
            if not np.isfinite(paths).all():  # it would pass every limit unseen
                raise FacewrightError(f"'{name}' gave poses that are not numbers. Train it again.")
            figures[index, rows] = np.stack([each.of(batch, paths) for each in measures], axis=1)
            covered[index, rows] = True if own is None else own
        done += len(rows)
    return Trial(recordings, scenarios, methods, measures, figures, covered)


def numbered(scenarios: Sequence[Scenario], number: int) -> Scenario:
    if not 1 <= number <= len(scenarios):
        raise FacewrightError(f"There is no scenario {number}. Choose from 1 to {len(scenarios)}.")
    return scenarios[number - 1]


def replay(recordings: Recordings, scenario: Scenario, method: Method) -> tuple[Floats, int]:
    """Return the transition between the recorded frames around it (F, D), and its first row."""
    margin = round(MARGIN * recordings.rate)
    path = method(batch_of(recordings, [scenario])).paths[0]
    before = _around(recordings, scenario.start, margin, 0)[:-1]
    after = _around(recordings, scenario.target, 0, margin)[1:]
    return np.concatenate([before, path, after]), len(before)


def recorded_stretches(recordings: Recordings, scenario: Scenario) -> list[Floats]:
    """Return what there is to learn from: a gap's own frames, or those at a join's two ends."""
    margin = round(MARGIN * recordings.rate)
    if scenario.is_gap:
        return [_around(recordings, scenario.start, margin, scenario.steps + margin)]
    return [
        _around(recordings, scenario.start, margin, scenario.steps + margin),
        _around(recordings, scenario.target, scenario.steps + margin, margin),
    ]


def known_mean(figures: Floats) -> float | None:
    known = figures[np.isfinite(figures)]
    return float(known.mean()) if len(known) else None


def _around(recordings: Recordings, place: Place, before: int, after: int) -> Floats:
    return recordings.poses[place.recording][max(place.frame - before, 0) : place.frame + after + 1]
