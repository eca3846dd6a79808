"""What the output folder remembers of takes, as records."""

from collections.abc import Sequence
from dataclasses import replace

from .cache_store import Entry, Store
from .failures import RECORD, failure_folder, read_failure
from .run_record import Failure, NodeRecord, RunRecord, TakeRecord
from .tasks import TakePlan


def with_earlier_takes(record: RunRecord, takes: Sequence[TakePlan]) -> RunRecord:
    """Add those of `takes` that this run left out, as their last run left them."""
    store, own = Store.of(record.plan.out), {each.take.name: each for each in record.takes}
    records = (own.get(take.name) or _last_record(store, take) for take in takes)
    known = (each for each in records if each.take.name in own or each.nodes or each.failures)
    return replace(record, takes=tuple(known))


def _last_record(store: Store, take: TakePlan) -> TakeRecord:
    failures, keys = kept_failures(store, take), store.latest(take.name)
    nodes = {
        task.node: node_record(store, take, task.node, entry, ran=False)
        for task in without_failed(take, failures).tasks
        if task.node in keys and (entry := store.find(keys[task.node]))
    }
    return TakeRecord(take, nodes, failures)


def node_record(store: Store, take: TakePlan, node: str, entry: Entry, ran: bool) -> NodeRecord:
    then, now = f"'{entry.source}'", f"'{take.sources[0].name}'"  # it may be renamed
    return NodeRecord(
        node,
        take.task(node).stage,
        entry.key,
        store.folder(entry.key),
        ran,
        entry.seconds,
        entry.summary,
        entry.figures,
        tuple(warning.replace(then, now) for warning in entry.warnings),
        tuple(store.out / name for name in entry.delivered),
    )


def kept_failures(store: Store, take: TakePlan) -> tuple[Failure, ...]:
    folder = failure_folder(store, take.name)
    if not (folder / RECORD).exists():
        return ()
    faults = read_failure(folder, originals=True)[1]
    return tuple(Failure(f.node, f.message, f.kind, folder, f.traceback) for f in faults)


def without_failed(take: TakePlan, failures: tuple[Failure, ...]) -> TakePlan:
    """Return the take less its failed tasks, and those that need them."""
    lost = {failure.node for failure in failures}
    for task in take.tasks:
        if not lost.isdisjoint((None, *task.needs)):
            lost.add(task.node)
    return replace(take, tasks=tuple(task for task in take.tasks if task.node not in lost))
