"""The plan of a run: every take with its tasks, and what was wrong in saying so."""

import fnmatch
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...core.errors import FacewrightError
from ...core.settings import did_you_mean
from .recipe_levels import Library, Recipe, located
from .recipe_takes import Take, gather_takes
from .recipe_tasks import TaskMaker
from .recipe_unused import unused_tables
from .tasks import Plan, Problem, TakePlan, Task
from .wording import counted, listed

COMMAND_LINE = "the command line"


@dataclass(frozen=True)
class Draft(Plan):
    """A plan as it was written, for preflight to judge."""

    problems: tuple[Problem, ...] = ()
    protected: tuple[Path, ...] = ()  # recipes, and the sources of takes that are left out


def plan_from_files(
    takes: Sequence[Path | str],
    rig: Path | str | None,
    out: Path | str,
    settings: Mapping[str, Any] | None = None,
) -> Draft:
    """Plan files, folders and patterns. `settings` are the keys at the top of a recipe."""
    tables = {"takes": list(map(str, takes)), **(settings or {})}
    if rig is not None:
        tables["rig"] = str(rig)
    chain = (Recipe(tables, Path.cwd(), COMMAND_LINE),)
    return draft_plan(chain, Library(), located(Path.cwd(), str(out)), None, "", ())


def draft_plan(
    chain: tuple[Recipe, ...],
    library: Library,
    out: Path,
    overrides: Recipe | None,
    name: str,
    within: tuple[Path, ...],
) -> Draft:
    """Plan the takes of the chain's last recipe. `overrides` outranks every level."""
    found, others = gather_takes(chain, library, out, within, overrides)
    takes = [take for take in found if not take.skipped]
    if not takes:
        remedy = 'List files, folders or patterns, like takes = ["day1"].'
        if found or others:
            remedy = "All are skipped." if found else str(_left_out(others, ())[0])
        raise FacewrightError(f"There are no takes to run. {remedy}")
    _refuse_namesakes(takes)
    maker = TaskMaker(library, overrides.show if overrides else None, within)
    plans, problems = [], []
    for take in takes:
        tasks: tuple[Task, ...] = ()
        try:
            tasks = maker.tasks(take)
        except FacewrightError as error:
            if not take.faults:  # without a readable file, its stages were a guess
                problems.append(Problem(take.name, str(error)))
        problems += [Problem(take.name, message, remedy) for message, remedy in take.faults]
        plans.append(TakePlan(take.name, tuple(take.sources), take.labels, tasks))
    used = maker.used if all(plan.tasks for plan in plans) else None
    problems += unused_tables(found, used, overrides)
    problems += _left_out(others, plans)
    protected = (*library.recipes, *others, *(path for take in found for path in take.sources))
    return Draft(out, tuple(plans), name=name, problems=tuple(problems), protected=protected)


def _left_out(others: Sequence[Path], takes: Sequence[TakePlan]) -> list[Problem]:
    used = {p for take in takes for task in take.tasks for v in task.files.values() for p in v}
    if not (strays := [path for path in others if path not in used]):
        return []
    names = listed([f"'{name}'" for name in dict.fromkeys(path.name for path in strays)], 4)
    message = f"Left out {counted(len(strays), 'file')} that did not read as a take: {names}."
    return [Problem(None, message, "'facewright info FILE' says why.", fatal=False)]


def folded(name: str) -> str:
    """Return what a name is to macOS and Windows, which ignore case."""
    return unicodedata.normalize("NFC", name).casefold()


def _refuse_namesakes(takes: Sequence[Take]) -> None:
    """Refuse all that share a name: to favor one would make deliveries depend on the order."""
    by_name: dict[str, list[Take]] = defaultdict(list)
    for take in takes:
        by_name[folded(take.name)].append(take)
    taken = set(by_name)
    for group in (group for group in by_name.values() if len(group) > 1):
        name, count = group[0].name, 0
        why = "" if len({take.name for take in group}) == 1 else " on disks that ignore case"
        remedy = "Rename one, or leave one out with a pattern like '*.c3d'."
        if len({take.sources[0].parent.name for take in group}) == len(group):
            remedy = (
                "Rename one, or name takes after their folders too: --take-name "
                '"{folder}_{take}", or take_name in a recipe.'
            )
        for index, take in enumerate(group):
            other = group[index - 1].sources[0]
            message = f"'{take.sources[0]}' and '{other}' are both called '{name}'{why}."
            take.faults.append((message, remedy))
            while folded(take.name) in taken:
                count += 1
                take.name = f"{name} ({count})"
            taken.add(folded(take.name))


def with_takes(plan: Draft, patterns: Mapping[str, Sequence[str]]) -> Draft:
    """Keep the takes that match one pattern of each kind: take, actor and day."""
    takes = plan.takes
    for kind, wanted in patterns.items():
        names = [take.name if kind == "take" else take.labels.get(kind, "") for take in takes]
        kept: set[str] = set()
        known = set(names) - {""}
        for pattern in wanted:
            matches = {pattern} & known or {n for n in known if fnmatch.fnmatchcase(n, pattern)}
            if not matches:
                hint = did_you_mean(pattern, known) or " --plan lists them."
                raise FacewrightError(f"There is no {kind} '{pattern}' to run.{hint}")
            kept |= matches
        takes = tuple(t for t, name in zip(takes, names, strict=True) if name in kept or not wanted)
    chosen = {None, *(take.name for take in takes)}
    problems = tuple(problem for problem in plan.problems if problem.take in chosen)
    return replace(plan, takes=takes, problems=problems)


def with_stages(plan: Draft, only: Sequence[str], onward: Sequence[str]) -> Draft:
    """Run `only` these stages, and those `onward` with all that follow them; reuse the rest."""
    if not only and not onward:
        return plan
    known: set[str] = set()
    run: set[str] = set()
    for take in plan.takes:
        following: set[str] = set()
        for task in take.tasks:
            names = _names_of(task)
            known |= names
            if names.intersection(onward) or following.intersection(task.needs):
                following.add(task.node)
            elif names.intersection(only):
                run.add(task.node)
        run |= following
    for name in (*only, *onward):
        if known and name not in known:
            plain = sorted(each for each in known if "@" not in each)
            hint = did_you_mean(name, known) or f" It has: {', '.join(plain)}."
            raise FacewrightError(f"This run has no stage '{name}'.{hint}")
    return replace(plan, run=frozenset(run))


def _names_of(task: Task) -> set[str]:
    """Return what picks `polish.soften@wolf`: that, `polish.soften`, `polish` and `@wolf`."""
    node, at, character = task.node.partition("@")
    parts = node.split(".")
    names = {".".join(parts[: index + 1]) for index in range(len(parts))}
    return names | ({f"{name}@{character}" for name in (*names, "")} if at else set())
