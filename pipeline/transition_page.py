"""The page of a trial of transitions, for faces and bodies alike."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..core.motion.harness.coverage import Coverage
from ..core.motion.harness.scenarios import Place, batch_of
from ..core.motion.harness.trial import Trial
from .reports.parts import (
    BarChart,
    Block,
    Entry,
    Figure,
    Heading,
    HeatMap,
    LineChart,
    Page,
    Remark,
    Table,
)

SEEN_CLIPS = Remark("Error", "flatters a model on the clips that it was trained on.")
_CHARTED = 200  # of the worst scenarios
_CHARTS = 3  # for each, of the values that move most


def trial_page(
    trial: Trial, names: Sequence[str], subtitle: str, remarks: Sequence[Remark] = ()
) -> Page:
    """Rank the scenarios, worst first. `names` are those of the pose vector's values."""
    severities, summary = trial.severities(), trial.summary()
    figures = [Figure("Scenarios", f"{len(trial.scenarios):,}")]
    for method, row in summary.items():
        figures.append(
            Figure(f"Faulty: {method}", f"{row['Faulty']:,}", "note" if row["Faulty"] else "good")
        )
    if not trial.covered[0].all():
        figures.append(Figure("Left to the plain blend", f"{1 - trial.covered[0].mean():.0%}"))
    entries = [
        _entry(trial, row, severities[0, row].tolist(), names if rank < _CHARTED else ())
        for rank, row in enumerate(trial.worst_first().tolist())
    ]
    columns = [measure.name for measure in trial.measures]
    return Page(
        "Transitions", subtitle, entries, "Scenario", columns, figures, remarks, _overview(trial)
    )


def _overview(trial: Trial) -> list[Block]:
    summary, grid = trial.summary(), Coverage(trial)
    methods = list(summary)
    faults = trial.severities() > 1

    def heat(title: str, figures: np.ndarray) -> HeatMap:
        rows = [_rounded(row) for row in grid.means(figures.astype(float))]
        return HeatMap(title, grid.span, grid.names, rows, 1.0)

    blocks: list[Block] = [
        Table(
            "Means over all scenarios",
            ["Method", *summary[methods[0]]],
            [[method, *_rounded(row.values())] for method, row in summary.items()],
        ),
        Table(
            "What the figures mean",
            ["Figure", "Meaning", "Limit"],
            [[each.name, each.meaning, each.limit] for each in trial.measures],
            folded=True,
        ),
        BarChart(
            "Scenarios past a limit",
            [each.name for each in trial.measures if each.limit],
            {
                method: [int(n) for n, m in zip(row, trial.measures, strict=True) if m.limit]
                for method, row in zip(methods, faults.sum(axis=1), strict=True)
            },
        ),
        Heading("Coverage, by distance between the poses and time allowed. Blue: not tried"),
        heat("Share that a recording shows", np.array([each.is_gap for each in trial.scenarios])),
    ]
    for index, method in enumerate(methods):
        if not trial.covered[index].all():
            blocks.append(heat(f"Share that {method} does not cover", ~trial.covered[index]))
        blocks.append(heat(f"Share faulty: {method}", faults[index].any(axis=1)))
    return blocks


def _entry(trial: Trial, row: int, severities: list[float], names: Sequence[str]) -> Entry:
    scenario, rate = trial.scenarios[row], trial.recordings.rate

    def where(place: Place) -> str:
        return f"{trial.recordings.labels[place.recording]} at {place.frame / rate:.2f} s"

    figures = trial.figures[:, row]
    faults = [
        Remark(measure.name, f"is {figure:.3g}; the limit is {measure.limit:g}.", "bad")
        for measure, figure, severity in zip(trial.measures, figures[0], severities, strict=True)
        if severity > 1
    ]
    notes = [Remark("From", f"{where(scenario.start)} to {where(scenario.target)}.")]
    tags = ["gap" if scenario.is_gap else "join", *(fault.heading.lower() for fault in faults)]
    if not trial.covered[0, row]:
        notes.insert(0, Remark("Not covered", "by the training data: a plain blend.", "note"))
        tags.append("not covered")
    table = Table(
        "By method",
        ["Method", *(measure.name for measure in trial.measures)],
        [[method, *_rounded(own)] for method, own in zip(trial.methods, figures, strict=True)],
    )
    return Entry(
        f"No. {scenario.number}",
        "faulty" if faults else "sound",
        "bad" if faults else "good",
        [*faults, *notes],
        [f"{scenario.steps / rate:.2f} s {tags[0]}"],
        tags,
        _rounded(figures[0]),
        [*(_charts(trial, row, names) if names else ()), table],
    )


def _charts(trial: Trial, row: int, names: Sequence[str]) -> list[Block]:
    scenario, rate = trial.scenarios[row], trial.recordings.rate
    batch = batch_of(trial.recordings, [scenario])
    paths = {name: method(batch).paths for name, method in trial.methods.items()}
    if scenario.is_gap:
        paths["Recorded"] = batch.recorded
    motions = {name: batch.in_context(path)[0] for name, path in paths.items()}
    moved = np.ptp(np.concatenate([*motions.values()]), axis=0)
    overhang = (len(batch.lead[0]) - 0.5) / rate
    return [
        LineChart(
            names[column],
            (-overhang, scenario.steps / rate + overhang),
            {name: _rounded(motion[:, column]) for name, motion in motions.items()},
            marks=[(0.0, scenario.steps / rate)],
        )
        for column in np.argsort(-moved)[:_CHARTS]
    ]


def _rounded(figures: Iterable[float | None]) -> list[float | None]:
    return [None if x is None or not np.isfinite(x) else round(float(x), 3) for x in figures]
