"""What would go wrong in a run, found from headers and names before anything is solved."""

from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from dataclasses import replace

from .plan import Draft
from .preflight_files import SharedFiles
from .preflight_outputs import output_problems
from .preflight_takes import Glance, glance_at, odd_marker_sets, take_problems
from .tasks import Plan, Problem, TakePlan


def preflight(plan: Plan, remote: bool = False) -> list[Problem]:
    """Return every problem found. Each file is looked at once, however many takes use it.

    With `remote`, other machines do the work, so this one need not have Blender.
    """
    drafted = plan.problems if isinstance(plan, Draft) else ()
    files, refused = SharedFiles(remote), {each.take for each in drafted if each.fatal}
    problems, glances = list(drafted), dict[str, Glance]()
    planned = {take.name for take in plan.takes if take.tasks}
    shared = {each.message for each in drafted if each.take not in planned}
    for take in plan.takes:
        if take.name in refused and not take.tasks:
            continue
        take = _as_asked(take, plan.run)
        for problem in files.problems(take):
            shared.add(problem.message)
            problems.append(replace(problem, take=take.name))
        glance = glance_at(take, files)
        if isinstance(glance, Glance):
            glances[take.name] = glance
            problems += take_problems(take, glance, files)
        elif take.name not in refused:
            problems.append(glance)
    refused |= {each.take for each in problems if each.fatal}
    glances = {name: glance for name, glance in glances.items() if name not in refused}
    problems += odd_marker_sets(plan, glances)
    problems += output_problems(plan, glances, files)
    found: list[Problem] = []
    for group in grouped(dict.fromkeys(problems)):
        # A missing rig or a bad setting that refuses every take is the run's problem.
        everywhere = group[0].message in shared and len(group) == len(plan.takes)
        found += [replace(group[0], take=None)] if everywhere else group
    return found


def _as_asked(take: TakePlan, run: Set[str] | None) -> TakePlan:
    """Drop the tasks that come after the part to run, whose files need not be there yet."""
    if run is None:
        return take
    wanted = set(run)
    for task in reversed(take.tasks):
        wanted.update(task.needs if task.node in wanted else ())
    return replace(take, tasks=tuple(task for task in take.tasks if task.node in wanted))


def grouped(problems: Iterable[Problem]) -> list[Sequence[Problem]]:
    """Return the problems that say the same of different takes together."""
    groups: dict[Problem, list[Problem]] = defaultdict(list)
    for problem in problems:
        groups[replace(problem, take=None)].append(problem)
    return list(groups.values())
