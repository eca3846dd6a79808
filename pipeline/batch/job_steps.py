"""The steps of a job template, each of which a farm may run on any machine, and again."""

import json
from dataclasses import replace
from pathlib import Path

from ...core.errors import FacewrightError
from ...formats.reading import checked_file
from .cache_keys import Planner
from .cache_store import Store
from .run import run_alone
from .run_past import kept_failures, without_failed
from .run_record import RunRecord, TakeRecord
from .run_scratch import new_run
from .tasks import Plan, TakePlan
from .worker import Job, one_thread, run_take

_SHARED_FILES = ("rig", "rig_table", "model", "to", "landmarks")


def read_plan(path: Path) -> Plan:
    with checked_file(path):
        try:
            return Plan.from_json(json.loads(path.read_bytes()))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise FacewrightError(
                f"'{path.name}' is not a job's plan. Write the job again with 'batch --openjd'."
            ) from None


def prepare(plan: Plan) -> int:
    """Do what takes share, and return how many such steps ran. A take reports any that failed."""
    store, samples = _store(plan), {_shared_files(take): take for take in plan.takes}
    with new_run(store) as run, one_thread():
        jobs = {
            part.key: Job(work.take, (part,), store, run, work.paths)
            for work in Planner(plan, store).works(samples.values())
            for step in work.steps
            for part in (*step.parts, step)
            if part.is_shared and (part.is_forced or not store.find(part.key))
        }
        return sum(not run_take(job) for job in jobs.values())


def run_takes(plan: Plan, first: int, count: int) -> RunRecord:
    """Run some takes, counted from 1."""
    if not 1 <= first <= len(plan.takes):
        raise FacewrightError(f"The plan has takes 1 to {len(plan.takes)}, and no take {first}.")
    part = replace(plan, takes=plan.takes[first - 1 : first - 1 + count])
    if plan.force:  # `prepare` has transferred afresh; tasks must not replace that under each other
        nodes = {task.node for t in part.takes for task in t.tasks if task.stage != "transfer"}
        part = replace(part, run=frozenset(nodes if plan.run is None else nodes & plan.run))
    return run_alone(part, _store(plan), keeps_failures=True)


def gather(plan: Plan) -> RunRecord:
    """Return the whole job's record. What has failed is not tried again; what is missing runs."""
    store = _store(plan)
    failures = {take.name: kept_failures(store, take) for take in plan.takes}
    sound = tuple(without_failed(take, failures[take.name]) for take in plan.takes)
    record = run_alone(replace(plan, takes=sound, force=False), store, keeps_failures=False)
    takes = (
        TakeRecord(take, found.nodes, (*failures[take.name], *found.failures))
        for take, found in zip(plan.takes, record.takes, strict=True)
    )
    return replace(record, plan=plan, takes=tuple(takes))


def _store(plan: Plan) -> Store:
    """Refuse to make the output folder: it would be on this machine's own disk."""
    if not plan.out.is_dir():
        raise FacewrightError(
            f"This machine cannot see '{plan.out}'. Keep the takes and the output on a disk that "
            "every machine has at the same path."
        )
    return Store.of(plan.out)


def _shared_files(take: TakePlan) -> tuple[object, ...]:
    return tuple(task.files.get(role) for task in take.tasks for role in _SHARED_FILES)
