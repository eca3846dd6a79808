"""A plan in words, for `--plan`. Takes that would do the same are listed together."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from .cache_keys import reads_sources
from .stages import delivery_names
from .tasks import Plan, TakePlan, Task
from .wording import counted, listed

_Reasons = Mapping[str, Mapping[str, str]]  # by take and node; a refused take has no entry


def plan_lines(plan: Plan, reasons: _Reasons) -> list[str]:
    groups: dict[tuple[tuple[str, ...], ...], list[str]] = defaultdict(list)
    for take in (take for take in plan.takes if take.name in reasons):
        rows = tuple(_row(plan, take, task, reasons[take.name]) for task in take.tasks)
        groups[rows].append(take.name)
    widths = [max((len(row[at]) for rows in groups for row in rows), default=0) for at in range(3)]
    lines = []
    for rows, names in groups.items():
        lines.append(f"{counted(len(names), 'take')}: {listed(names)}")
        for *cells, fate in rows:
            padded = (cell.ljust(width) for cell, width in zip(cells, widths, strict=True))
            lines.append("  " + "  ".join([*padded, fate]))
        lines.append("")
    if refused := [take.name for take in plan.takes if take.name not in reasons]:
        lines += [f"{counted(len(refused), 'take')} refused: {listed(refused)}", ""]
    due = [nodes for nodes in reasons.values() if nodes]
    lines.append(
        f"Would run {counted(sum(map(len, due)), 'stage')} of {counted(len(due), 'take')} into "
        f"{plan.out}; {counted(len(reasons) - len(due), 'take')} up to date."
    )
    return lines


def _row(plan: Plan, take: TakePlan, task: Task, reasons: Mapping[str, str]) -> tuple[str, ...]:
    reads = ", ".join(["take", *task.needs] if reads_sources(take, task) else task.needs)
    if task.stage == "export":
        paths = delivery_names(take, task).values()
        uses = [(p.parent / p.name.replace(take.name, "*", 1)).as_posix() for p in paths]
    else:
        uses = [path.name for paths in task.files.values() for path in paths]
    is_asked = plan.run is None or task.node in plan.run
    fate = (
        f"run: {reasons[task.node]}" if task.node in reasons else "reuse" if is_asked else "leave"
    )
    return task.node, reads and f"<- {reads}", listed(uses, 4), fate


def plan_figures(plan: Plan, reasons: _Reasons) -> list[dict[str, Any]]:
    """Return each take with its tasks in full, and for each why it would run, or null."""
    takes: list[dict[str, Any]] = [
        take.to_json() | {"refused": take.name not in reasons} for take in plan.takes
    ]
    for take in takes:
        for task in take["tasks"]:
            task["run"] = reasons.get(take["name"], {}).get(task["node"])
    return takes
