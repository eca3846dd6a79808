"""Running a plan: what is not in the cache goes to workers, and every take gets a record."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from ...core.errors import FacewrightError
from .cache_keys import Planner, Step, Work
from .cache_store import Store
from .cluster_size import local_workers, seconds_for
from .failures import Fault, forget_failure, has_less_room, keep_failure
from .run_past import node_record
from .run_progress import ProgressLog, RunProgress
from .run_record import Failure, RunRecord, TakeRecord
from .run_scratch import clear_abandoned, new_run
from .tasks import Plan, Problem
from .worker import Job, one_thread, run_take

if TYPE_CHECKING:
    from .cluster import Remote

_ROOM_TO_GO_ON = 20_000_000  # bytes; with more, only that take's files were too large


def run_plan(
    plan: Plan,
    refused: Sequence[Problem] = (),
    scheduler: str | None = None,
    workers: int | None = None,
    on_progress: Callable[[RunProgress], object] | None = None,
) -> RunRecord:
    """Run what has changed, but for takes with a fatal problem. A failure stays with its take.

    With no `scheduler`, local workers start if they pay; `workers` sets their number, and 0 keeps
    everything in this process.
    """
    if fatal := [problem for problem in refused if problem.fatal and problem.take is None]:
        raise FacewrightError("\n".join(map(str, fatal)))
    store = Store.of(plan.out)
    with new_run(store) as name:
        log = ProgressLog(store, name, len(plan.takes), on_progress, is_kept=True)
        try:
            log.write("running")
            record = _Run(plan, store, name, log, keeps_failures=True).go(
                refused, scheduler, workers
            )
        except BaseException:
            log.write("stopped")
            raise
        log.write("done")
        return record


def run_alone(plan: Plan, store: Store, keeps_failures: bool) -> RunRecord:
    """Run in this process, beside any others, and leave the whole run's progress be."""
    with new_run(store) as name:
        log = ProgressLog(store, name, len(plan.takes), None, is_kept=False)
        return _Run(plan, store, name, log, keeps_failures).go((), None, 0)


class _InProcess:
    """Stands in for a cluster where starting one would not pay."""

    workers = 1

    def __init__(self) -> None:
        self._jobs: deque[Job] = deque()
        self.submit = self._jobs.append

    def results(self) -> Iterator[tuple[Job, list[Fault]]]:
        while self._jobs:
            job = self._jobs.popleft()
            yield job, run_take(job)


class _Run:
    def __init__(
        self, plan: Plan, store: Store, name: str, log: ProgressLog, keeps_failures: bool
    ) -> None:
        self._plan, self._store, self._name, self._log = plan, store, name, log
        self._keeps_failures = keeps_failures
        self._records: dict[str, TakeRecord] = {}
        self._faults: dict[str, list[Fault]] = defaultdict(list)  # by take
        self._shared: dict[str, list[Fault]] = {}  # by key

    def go(
        self, problems: Sequence[Problem], scheduler: str | None, asked: int | None
    ) -> RunRecord:
        began, plan = time.perf_counter(), self._plan
        was_killed = clear_abandoned(self._store)
        for problem in problems:
            if problem.fatal and problem.take:
                self._faults[problem.take].append(Fault(None, str(problem), "refused"))
        with ExitStack() as stack:
            # Connecting comes first, so that a wrong address is not found out after long work.
            pool: Remote | _InProcess | None = None
            if scheduler:
                pool = self._cluster(stack, scheduler, 0)
            planner = Planner(plan, self._store)
            accepted = planner.works(take for take in plan.takes if take.name not in self._faults)
            planner.digests.save()
            works = {take.name: Work(take) for take in plan.takes}
            works |= {work.take.name: work for work in accepted}
            jobs = {name: self._jobs(work) for name, work in works.items()}
            every = [job for own in jobs.values() for job in own]
            if pool is None and (count := local_workers(every, asked, was_killed)):
                pool = self._cluster(stack, None, count)
            if pool is None:
                pool = _InProcess()
                if every:
                    stack.enter_context(one_thread())
            self._run_jobs(pool, works, jobs)
        records = tuple(self._records[take.name] for take in plan.takes)
        return RunRecord(plan, records, time.perf_counter() - began, pool.workers, tuple(problems))

    def _cluster(self, stack: ExitStack, address: str | None, count: int) -> "Remote":
        from .cluster import Remote, connected

        return Remote(stack.enter_context(connected(address, count)), self._log.say)

    def _jobs(self, work: Work) -> list[Job]:
        """Do the take's shared steps here, once for all; return its chunks, and last the rest."""
        faults = self._faults[work.take.name]
        faults += [Fault(node, why) for node, why in work.unreadable.items()]
        lost: set[str] = set()
        own: list[Step] = []
        for step in work.steps:
            if not lost.isdisjoint(step.needs):
                lost.add(step.key)
                continue
            found = [
                f for each in (*step.parts, step) if each.is_shared for f in self._share(work, each)
            ]
            if step.task.stage == "track":
                try:
                    from .stages.track import with_chunks

                    step = with_chunks(work.take, step)
                except FacewrightError as error:
                    found.append(Fault(None, str(error)))
            faults += [replace(fault, node=step.task.node) for fault in found]
            if found:
                lost.add(step.key)
            elif not step.is_shared:
                own.append(step)
        chunks = [(part,) for step in own for part in step.parts if not part.is_shared]
        return [self._job(work, steps) for steps in (*chunks, tuple(own)) if steps]

    def _job(self, work: Work, steps: tuple[Step, ...]) -> Job:
        return Job(work.take, steps, self._store, self._name, work.paths)

    def _share(self, work: Work, step: Step) -> list[Fault]:
        if step.key not in self._shared:
            self._log.say("Preparing the rig")
            self._shared[step.key] = run_take(self._job(work, (step,)))
        return self._shared[step.key]

    def _run_jobs(
        self, pool: "Remote | _InProcess", works: dict[str, Work], jobs: dict[str, list[Job]]
    ) -> None:
        first = [job for own in jobs.values() for job in own[:-1] or own]
        if not isinstance(pool, _InProcess):  # the longest first, so that none is left at the end
            first.sort(key=seconds_for, reverse=True)
        for job in first:
            pool.submit(job)
        left = {name: len(own) for name, own in jobs.items()}
        for name in [name for name, count in left.items() if not count]:
            self._end(works[name])
        for job, faults in pool.results():
            name = job.take.name
            known = self._faults[name]
            known += [fault for fault in faults if all(fault.node != each.node for each in known)]
            left[name] -= 1
            if left[name] == 1:  # its chunks are in
                rest = _without(jobs[name][-1], {fault.node for fault in known})
                if rest.steps:
                    pool.submit(rest)
                    continue
                left[name] = 0
            if not left[name]:
                self._end(works[name])

    def _end(self, work: Work) -> None:
        take, store, faults = work.take, self._store, self._faults[work.take.name]
        if any(f.kind == "disk full" for f in faults) and has_less_room(
            store.state, _ROOM_TO_GO_ON
        ):
            raise FacewrightError(
                f"The disk that holds '{store.out}' is full. All that is finished is kept: make "
                "room, and run again."
            )
        entries, failed = dict(work.found), {fault.node for fault in faults}
        for step in work.steps:
            entry = store.find(step.key, self._name if step.is_forced else None)
            if entry and step.task.node not in failed:
                entries[step.task.node] = entry
        nodes = {
            task.node: node_record(store, take, task.node, entry, ran=entry.run == self._name)
            for task in take.tasks
            if (entry := entries.get(task.node))
        }
        folder = None
        if self._keeps_failures and take.sources:
            with suppress(OSError):  # without it, a partial run only does more
                store.remember(take, {node: each.key for node, each in nodes.items()}, self._name)
            if faults:
                folder = keep_failure(store, self._name, take, faults)
            elif len(nodes) == len(take.tasks):
                forget_failure(store, take.name)
        failures = tuple(Failure(f.node, f.message, f.kind, folder, f.traceback) for f in faults)
        self._records[take.name] = record = TakeRecord(take, nodes, failures)
        self._log.ended(take.name, record.status)


def _without(job: Job, failed: set[str | None]) -> Job:
    """Return the job less the failed nodes, and those that need them."""
    steps = []
    for step in job.steps:
        if step.task.node in failed or not failed.isdisjoint(step.task.needs):
            failed = failed | {step.task.node}
        else:
            steps.append(step)
    return replace(job, steps=tuple(steps))
