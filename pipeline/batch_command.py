"""`facewright batch`: plan many takes, preflight them, run what changed, and report."""

import os
import sys
import time
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import gettempdir
from typing import Any

from ..core.errors import FacewrightError
from ..formats.scratch_arrays import spilling_to
from ..formats.settings_file import read_settings_tables
from .batch.plan import Draft, folded, plan_from_files, with_stages, with_takes
from .batch.plan_text import plan_figures, plan_lines
from .batch.preflight import grouped, preflight
from .batch.recipe import plan_from_recipe
from .batch.report import write_report
from .batch.tasks import Plan, Problem
from .batch.wording import counted, listed, size_text
from .batch_summary import ProgressLine, summary
from .grammar.batch import is_recipe
from .paths import check_output
from .report import Report

_SETTINGS = ("binding", "rig_table", "formats", "subject", "rate", "control", "take_name")
_MOST_SHOWN = 40  # of preflight's findings; the report and --json have them all


def run(arguments: Namespace) -> Report:
    began, whole = time.perf_counter(), _plan(arguments)
    plan = with_takes(whole, {kind: getattr(arguments, kind) for kind in ("actor", "day", "take")})
    if arguments.prune:
        return _prune(plan)
    problems = preflight(plan, remote=bool(arguments.scheduler or arguments.openjd))
    refused = {problem.take for problem in problems if problem.fatal}
    _show(problems)
    if arguments.plan:
        return _describe(plan, problems, refused)
    if None in refused:
        raise FacewrightError("Nothing was run. Fix what preflight found, and run again.")
    if refused and arguments.strict:
        raise FacewrightError(
            f"Nothing was run, since preflight refused {len(refused):,} of "
            f"{counted(len(plan.takes), 'take')}. Without --strict, the good ones run."
        )
    if arguments.openjd:
        return _write_template(plan, arguments, refused)

    from .batch.run import run_plan
    from .batch.run_past import with_earlier_takes

    with ProgressLine() as line:
        record = run_plan(
            plan, problems, arguments.scheduler, arguments.workers, on_progress=line.show
        )
        line.say("Writing the report")
        # Pictures read long takes again, outside the workers and their scratch folders.
        with spilling_to(Path(gettempdir())):
            worst = write_report(with_earlier_takes(record, whole.takes), arguments.pictures)
    failures = ((take.take.name, each) for take in record.takes for each in take.failures)
    _show([Problem(name, each.message) for name, each in failures if each.kind != "refused"])
    return summary(record, worst, time.perf_counter() - began)


def _plan(arguments: Namespace) -> Draft:
    settings: dict[str, Any] = (
        read_settings_tables(arguments.settings) if arguments.settings else {}
    )
    for name in _SETTINGS:
        if value := getattr(arguments, name):
            settings[name] = value if isinstance(value, list | float) else str(value)
    if len(arguments.rig) > 1:
        settings["character"] = _characters(arguments.rig)
    elif arguments.rig:
        settings["rig"] = str(arguments.rig[0])
    if is_recipe(arguments.takes[0]):
        plan = plan_from_recipe(arguments.takes[0], arguments.out, settings)
    else:
        plan = plan_from_files(arguments.takes, None, arguments.out, settings)
    plan = with_stages(plan, arguments.only, arguments.onward)
    protected = (*plan.protected, *filter(None, [arguments.settings]))
    return replace(plan, force=arguments.force, protected=protected)


def _characters(rigs: Sequence[Path]) -> dict[str, dict[str, str]]:
    """Name each after its rig's file, or after its folder as in `wolf/rig.blend`."""
    paths = [Path(os.path.abspath(rig)) for rig in rigs]
    for names in ([path.stem for path in paths], [path.parent.name for path in paths]):
        if len(set(map(folded, names))) == len(rigs):
            return {name: {"rig": str(rig)} for name, rig in zip(names, rigs, strict=True)}
    raise FacewrightError(
        "Two rigs have the same name, so their deliveries would mix. Rename one, or name the "
        "characters in a recipe."
    )


def _show(problems: Sequence[Problem]) -> None:
    """Say it at once, so that nobody finds out in the morning."""
    groups = sorted(grouped(problems), key=lambda group: (not group[0].fatal, bool(group[0].take)))
    for group in groups[:_MOST_SHOWN]:
        takes = listed(list(dict.fromkeys(problem.take for problem in group if problem.take)), 3)
        level = "error" if group[0].fatal else "warning"
        print(f"facewright: {level}: {takes and f'{takes}: '}{group[0]}", file=sys.stderr)
    if len(groups) > _MOST_SHOWN:
        more = len(groups) - _MOST_SHOWN
        print(f"facewright: and {more:,} more; --json lists them all.", file=sys.stderr)


def _without(plan: Plan, refused: set[str | None]) -> Plan:
    kept = () if None in refused else (take for take in plan.takes if take.name not in refused)
    return replace(plan, takes=tuple(kept))


def _describe(plan: Plan, problems: Sequence[Problem], refused: set[str | None]) -> Report:
    from .batch.plan_reasons import reasons

    why = reasons(_without(plan, refused))
    figures = {
        "out": str(plan.out),
        "takes": plan_figures(plan, why),
        "problems": [asdict(problem) for problem in problems],
    }
    return Report(plan_lines(plan, why), figures, failed=bool(refused))


def _write_template(plan: Draft, arguments: Namespace, refused: set[str | None]) -> Report:
    from .batch.job_template import write_job_template

    good = _without(plan, refused)
    if not good.takes:
        raise FacewrightError("No template was written, since preflight refused every take.")
    files = {
        path for take in plan.takes for t in take.tasks for v in t.files.values() for path in v
    }
    plan.out.mkdir(parents=True, exist_ok=True)
    inputs = (*plan.protected, *files)
    check_output(arguments.openjd, "a job template", (".json", ".yaml", ".yml"), inputs)
    write_job_template(good, arguments.openjd, arguments.pictures)
    line = f"Wrote {arguments.openjd}, a job of {counted(len(good.takes), 'take')}"
    figures = {"template": str(arguments.openjd), "takes": [take.name for take in good.takes]}
    return Report([line], figures, failed=bool(refused))


def _prune(plan: Draft) -> Report:
    from .batch.cache import prune

    if unplanned := [problem for problem in plan.problems if problem.fatal]:
        _show(unplanned)
        raise FacewrightError("Nothing was deleted, since those takes' results may be needed.")
    count, size = prune(plan)
    line = f"Deleted {counted(count, 'result')} ({size_text(size)}); the deliveries are untouched"
    return Report([line], {"results": count, "bytes": size})
