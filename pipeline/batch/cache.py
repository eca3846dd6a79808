"""Questions about a run's cache: what would run, and what can go."""

import shutil
from contextlib import suppress
from pathlib import Path

from .cache_keys import Planner
from .cache_store import Store, read_entry
from .run_scratch import clear_abandoned
from .tasks import Plan


def pending(plan: Plan) -> dict[str, tuple[str, ...]]:
    """Return the nodes that a run would do for each take. Nothing is written."""
    nodes = {}
    for work in Planner(plan, Store.of(plan.out)).works(plan.takes):
        due = {step.task.node for step in work.steps} | work.unreadable.keys()
        for task in work.take.tasks:  # what follows an unreadable file has no key, but is due
            is_asked = plan.run is None or task.node in plan.run
            if is_asked and task.node not in work.found:
                due.add(task.node)
        nodes[work.take.name] = tuple(task.node for task in work.take.tasks if task.node in due)
    return nodes


def prune(plan: Plan) -> tuple[int, int]:
    """Delete the results that are no longer used; return their count and bytes.

    Each node keeps its latest result and the one for its present settings. A take outside
    the plan keeps its results while its file exists. Deliveries stay.
    """
    store = Store.of(plan.out)
    if not store.results.is_dir():
        return 0, 0
    wanted: list[str] = []
    planned = {take.name for take in plan.takes}
    for name, source in store.remembered().items():
        if name not in planned and source.exists():
            wanted += store.latest(name).values()
    for work in Planner(plan, store).works(plan.takes):
        latest = store.latest(work.take.name)
        wanted += [latest[task.node] for task in work.take.tasks if task.node in latest]
        wanted += [entry.key for entry in work.found.values()]
        wanted += [part.key for step in work.steps for part in (step, *step.parts)]
    kept = set()
    for key in wanted:
        if key not in kept:
            kept.add(key)
            with suppress(OSError, ValueError, TypeError):
                entry = read_entry(store.folder(key))
                wanted += filter(None, [*entry.needs, entry.asset])
    unused = [folder for folder in store.results.iterdir() if folder.name not in kept]
    size = sum(map(_size, unused))
    for folder in unused:
        store.discard(folder.name)
    clear_abandoned(store)
    shutil.rmtree(store.state / "kept", ignore_errors=True)  # each failure has its own link
    return len(unused), size


def _size(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
