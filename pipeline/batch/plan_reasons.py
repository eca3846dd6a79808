"""Why each task of a plan would run: how it differs from the one that last did."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from .cache_keys import Planner, Step, Work, full_settings
from .cache_store import Entry, Store, read_entry
from .tasks import Plan

_MOST_NAMED = 3


def reasons(plan: Plan) -> dict[str, dict[str, str]]:
    """Return, by take and node, why the node would run. Nothing is written."""
    store = Store.of(plan.out)
    return {
        work.take.name: dict(_of_take(plan, store, work))
        for work in Planner(plan, store).works(plan.takes)
    }


def _of_take(plan: Plan, store: Store, work: Work) -> Iterator[tuple[str, str]]:
    steps = {step.task.node: step for step in work.steps}
    latest = store.latest(work.take.name) if steps else {}
    for node in (task.node for task in work.take.tasks):
        if node in work.unreadable:
            yield node, work.unreadable[node].rstrip(".")
        elif step := steps.get(node):
            try:
                before = read_entry(store.folder(latest[node]))
            except (OSError, ValueError, TypeError, KeyError):
                is_asked = plan.run is None or node in plan.run
                yield node, "new" if is_asked else "needed, and never run"
            else:
                yield node, _change(step, before)


def _change(step: Step, before: Entry) -> str:
    if step.is_forced:
        return "forced"
    if step.key == before.key:
        return (
            "a delivery is missing or was edited" if before.delivered else "its result is damaged"
        )
    known = set(before.inputs.values())
    changed = [
        f"'{Path(path).name}'" if role != "take" else "the take"
        for role, path, digest, _ in step.inputs
        if digest not in known
    ]
    now = dict(_flat(json.loads(json.dumps(full_settings(step.task)))))
    then = dict(_flat(before.settings))
    changed += [name for name in now | then if now.get(name) != then.get(name)]
    if not changed and len({digest for _, _, digest, _ in step.inputs}) < len(known):
        changed = ["its list of files"]
    if changed := list(dict.fromkeys(changed)):
        more = " and more" if len(changed) > _MOST_NAMED else ""
        return f"{', '.join(changed[:_MOST_NAMED])}{more} changed"
    return "follows" if list(step.needs) != before.needs else "its labels or Facewright changed"


def _flat(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
