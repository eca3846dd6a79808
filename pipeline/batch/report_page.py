"""The page of a run, made from the same figures as `report.json`."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..reports.page import number
from ..reports.parts import (
    BarChart,
    Block,
    Entry,
    Figure,
    Film,
    Heading,
    HeatMap,
    Level,
    LineChart,
    Page,
    Remark,
    Table,
)
from .report_rules import RULES, distinct_faults
from .wording import time_text

Json = Mapping[str, Any]

_LEVELS: dict[str, Level] = {"failed": "failed", "faulty": "bad", "ok": "good"}
_COLUMNS = {
    "residual_mm": "Residual mm",
    "missing_percent": "Missing %",
    "jitter_mm": "Jitter mm",
    "saturated_percent": "At limit %",
}
# Each chart's title, lines, least top, and the kinds of fault that are shaded in it.
CHARTS: tuple[tuple[str, dict[str, str], float, tuple[str, ...]], ...] = (
    ("Residual, mm", {"residual_mm": "residual"}, 2, ("residual", "stray marker")),
    (
        "Markers missing, swapped or rejected",
        {
            "missing_markers": "missing",
            "swapped_markers": "swapped",
            "rejected_markers": "rejected",
        },
        4,
        ("gap", "dropout", "swap", "rejection"),
    ),
    (
        "Stabilization error, mm",
        {"stabilization_mm": "stillest markers", "headgear_slip_mm": "head markers"},
        3,
        ("stabilization", "head jump"),
    ),
    (
        "Jitter, mm",
        {"jitter_mm": "curves", "noise_mm": "markers"},
        1,
        ("jitter", "noise", "pop", "freeze", "dropout"),
    ),
    (
        "Lip opening, mm",
        {"lip_opening_mm": "rig", "actor_lip_opening_mm": "actor"},
        5,
        ("lip closure", "lip crossing"),
    ),
    ("Controls at a limit", {"saturated_controls": "controls"}, 4, ("saturation",)),
)
_BARS = 8


def run_page(report: Json, films: Mapping[str, tuple[Film, bytes]]) -> Page:
    """Return the page; `films` has a film and a thumbnail for some takes' names."""
    takes, totals = report["takes"], report["totals"]
    figures = [
        Figure("Takes", f"{totals['takes']:,}"),
        Figure("Failed", f"{totals['failed']:,}", "failed" if totals["failed"] else "plain"),
        Figure("Faulty", f"{totals['faulty']:,}", "bad" if totals["faulty"] else "plain"),
        Figure("No fault found", f"{totals['ok']:,}", "good" if totals["ok"] else "plain"),
        Figure("Capture", time_text(totals["capture_seconds"])),
    ]
    remarks = [Remark("Note", note, "note") for note in report["notes"]]
    return Page(
        title=report["name"],
        subtitle=f"Worst takes first; open one for its charts. Facewright {report['facewright']}",
        entries=[_entry(take, films.get(take["name"])) for take in takes],
        columns=["Score", *_COLUMNS.values()],
        figures=figures,
        remarks=[*_shared_failures(takes), *remarks],
        blocks=list(_overview(takes)),
    )


def _entry(take: Json, pictures: tuple[Film, bytes] | None) -> Entry:
    solves, several = take["solves"], len(take["solves"]) > 1
    remarks = [_failure_remark(failure) for failure in take["failures"]]
    remarks += [
        _fault_remark(fault, nodes if several else ())
        for fault, nodes in distinct_faults(take["faults"])
    ]
    if take["status"] == "ok":
        remarks.append(_nearest_limit(take["figures"]))
    remarks += [Remark("Warning", warning) for warning in take["warnings"]]
    blocks: list[Block] = []
    for solve in solves:
        faults = [fault for fault in take["faults"] if fault["node"] == solve["node"]]
        blocks += [Heading(solve_name(solve["node"]))] * several + list(_charts(solve, faults))
    files = [("read", path) for path in take["sources"]]
    files += [(node["node"], node["summary"]) for node in take["nodes"] if node["summary"]]
    files += [("delivered", path) for path in take["deliveries"]]
    blocks.append(Table("Files and stages", ("", ""), files, folded=True))
    return Entry(
        take["name"],
        take["status"],
        _LEVELS.get(take["status"], "plain"),
        remarks,
        labels=list(take["labels"].values()),
        tags=list(dict.fromkeys(fault["kind"] for fault in take["faults"])),
        cells=[take["score"] if solves else None, *map(take["figures"].get, _COLUMNS)],
        blocks=blocks,
        films=pictures[:1] if pictures else (),
        thumbnail=pictures[1] if pictures else b"",
    )


def _failure_remark(failure: Json) -> Remark:
    heading = f"Failed in {failure['node']}" if failure["node"] else "Refused"
    advice = "Mend it and run the batch again. Until then, any deliveries are an earlier run's."
    if failure["folder"] and failure["kind"] != "refused":
        advice += f"\nTo repeat it: facewright replay {shlex.quote(failure['folder'])}"
    return Remark(heading, failure["message"], "failed", advice)


def solve_name(node: str) -> str:
    """Return what to call the solve that a report node measures: `report@wolf` is the wolf's."""
    return node.removeprefix("report@")


def _fault_remark(fault: Json, nodes: Sequence[str]) -> Remark:
    where = ", ".join(map(solve_name, nodes))
    heading = fault["kind"].capitalize() + (where and f" ({where})")
    return Remark(heading, fault["text"], "bad", f"Source: {fault['stage']}. {fault['advice']}")


def _nearest_limit(figures: Json) -> Remark:
    judged = [(rule, figures.get(name) or 0) for name, rule in RULES.items() if rule.kind]
    rule, value = max(judged, key=lambda each: each[1] / each[0].limit)
    return Remark("Nearest its limit", f"{rule.label}: {number(value)} of {rule.limit:g}.", "note")


def _charts(solve: Json, faults: Sequence[Json]) -> Iterator[Block]:
    span, series = (solve["start"], solve["end"]), solve["series"]
    for title, names, top, kinds in CHARTS:
        if lines := {label: series[name] for name, label in names.items() if name in series}:
            marks = [(f["start"], f["end"]) for f in faults if f["kind"] in kinds and "start" in f]
            yield LineChart(title, span, lines, top, marks)
    markers, worst, controls = solve["markers"], solve["worst_markers"], solve["controls"]
    if markers:
        title = "Worst markers over time: 0 to 8 mm, blue if filled"
        yield HeatMap(title, span, worst["names"], worst["residual_mm"], top=8)
        yield _highest("Mean residual by marker, mm", markers["names"], markers["residual_mm"], 3)
    if controls["names"]:
        title = "Time at a limit, % of frames"
        yield _highest(title, controls["names"], controls["saturated_percent"], 50)

    at_fault = {fault["figure"] for fault in faults}
    figures = {name: value for name, value in solve["figures"].items() if name in RULES}
    rows = [(RULES[n].label, value, RULES[n].limit or None) for n, value in figures.items()]
    levels: list[Level] = ["bad" if name in at_fault else "plain" for name in figures]
    yield Table("All figures", ("", "This take", "Limit"), rows, levels, folded=True)
    if markers:
        keys = ("names", "residual_mm", "missing_percent", "swapped_percent", "rejected_percent")
        columns = ("Marker", "Residual, mm", "Missing, %", "Swapped, %", "Rejected, %")
        table = list(zip(*(markers[key] for key in keys), strict=True))
        yield Table("All markers", columns, table, folded=True)


def _highest(title: str, names: Sequence[str], values: Sequence[Any], top: float) -> BarChart:
    order = sorted(range(len(names)), key=lambda row: -(values[row] or 0))[:_BARS]
    return BarChart(title, [names[row] for row in order], {"": [values[r] for r in order]}, top)


def _shared_failures(takes: Sequence[Json]) -> Iterator[Remark]:
    """One cause, such as a missing rig, can fill the top of the list; say so once."""
    messages = Counter(text for take in takes for text in {f["message"] for f in take["failures"]})
    for message, count in messages.most_common(3):
        if count > 2:
            yield Remark(f"{count:,} takes failed alike", message, "failed")


def _overview(takes: Sequence[Json]) -> Iterator[Block]:
    """Show whether faults go with one actor, day or marker, and so have one cure."""
    faults = [(take, fault) for take in takes for fault in take["faults"]]
    for title, found in (
        ("Takes with each fault", {(t["name"], f["kind"]) for t, f in faults}),
        (
            "Takes in which a marker or control is at fault",
            {(t["name"], name) for t, f in faults for name in f.get("names", ())[:2]},
        ),
    ):
        if counts := Counter(name for _, name in sorted(found)):
            yield _highest(title, list(counts), list(counts.values()), 1)
    groups: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for take in takes:
        for label, value in take["labels"].items():
            groups[label][value].append(take["status"] in ("failed", "faulty"))
    for label, group in groups.items():
        if len(group) > 1:
            shares = [round(100 * sum(flags) / len(flags)) for flags in group.values()]
            yield _highest(f"Failed or faulty by {label}, %", list(group), shares, 100)
