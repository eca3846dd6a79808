"""The page that sets two runs side by side."""

from collections.abc import Iterator
from dataclasses import replace

from ..reports.parts import (
    BarChart,
    Block,
    Entry,
    Figure,
    Heading,
    Level,
    LineChart,
    Page,
    Remark,
    Table,
)
from .compare import Json, paired_solves, reasons
from .report_page import CHARTS, solve_name
from .report_rules import RULES

_LEVELS: dict[str, Level] = {
    **dict.fromkeys(("newly failed", "still failed", "failure"), "failed"),
    **dict.fromkeys(("worse", "removed", "new fault"), "bad"),
    **dict.fromkeys(("better", "fixed"), "good"),
    **dict.fromkeys(("added", "changed", "curves", "cause"), "note"),
}
_MARKERS = 6


def comparison_page(comparison: Json, before: Json, after: Json) -> Page:
    old, new = ({take["name"]: take for take in run["takes"]} for run in (before, after))
    totals = comparison["totals"].items()
    return Page(
        title=f"{comparison['before']} → {comparison['after']}",
        subtitle="Worst regressions first; open a take to see both runs in one chart.",
        entries=[_entry(t, old.get(t["name"]), new.get(t["name"])) for t in comparison["takes"]],
        columns=("Regression", "Residual before", "Residual after", "Curves moved"),
        figures=[
            Figure(
                change.capitalize(),
                f"{count:,}",
                _LEVELS.get(change, "plain") if count else "plain",
            )
            for change, count in totals
            if count or change == "worse"
        ],
    )


def _entry(take: Json, old: Json | None, new: Json | None) -> Entry:
    pairs = paired_solves(old, new) if take["change"] != "same" else []
    blocks: list[Block] = []
    for pair in pairs:
        blocks += [Heading(solve_name(pair[1]["node"]))] * (len(pairs) > 1)
        blocks += _charts(take, *pair)
    remarks = [Remark(kind.capitalize(), words, _LEVELS[kind]) for kind, words in reasons(take)]
    residuals = [
        (take[run] or {}).get("figures", {}).get("residual_mm") for run in ("before", "after")
    ]
    return Entry(
        take["name"],
        take["change"],
        _LEVELS.get(take["change"], "plain"),
        remarks
        or [Remark("", "No figure differs." if old and new else "It is only in the second run.")],
        labels=list((new or old or {})["labels"].values()),
        tags=list(dict.fromkeys(fault["kind"] for fault in take["new_faults"])),
        cells=[take["regression"] or None, *residuals, (take["curves"] or {}).get("largest")],
        blocks=blocks,
    )


def _charts(take: Json, old: Json, new: Json) -> Iterator[Block]:
    spans = [(solve["start"], solve["end"]) for solve in (old, new)]
    for title, names, top, _ in CHARTS:
        for name, label in names.items():
            before, after = old["series"].get(name), new["series"].get(name)
            if before is None or after is None or before == after:
                continue
            heading = f"{title}: {label}" if len(names) > 1 else title
            chart = LineChart(heading, spans[1], {"before": before, "after": after}, top)
            if spans[0] == spans[1]:
                yield chart
            else:
                yield LineChart(f"{heading}, before", spans[0], {"before": before}, top)
                yield replace(chart, title=f"{heading}, after", lines={"after": after})

    was, now = (
        dict(zip(markers.get("names", ()), markers.get("residual_mm", ()), strict=True))
        for markers in (old["markers"], new["markers"])
    )
    shared = [name for name in now if now[name] is not None and was.get(name) is not None]
    if worst := sorted(shared, key=lambda name: was[name] - now[name])[:_MARKERS]:
        bars = {"before": [was[name] for name in worst], "after": [now[name] for name in worst]}
        yield BarChart("Markers whose residual rose most, mm", worst, bars, 2)

    moved = {f["figure"]: f["regression"] for f in take["figures"] if f["node"] == new["node"]}
    shown = [name for name in RULES if name in new["figures"]]
    rows = [(RULES[n].label, old["figures"].get(n), new["figures"][n]) for n in shown]
    levels: list[Level] = [
        "plain" if name not in moved else "bad" if moved[name] > 0 else "good" for name in shown
    ]
    yield Table("All figures", ("", "Before", "After"), rows, levels, folded=True)
