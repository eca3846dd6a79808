"""Each task's key, a hash of all that its result depends on, and so which tasks must run."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from ... import __version__
from ...core.errors import FacewrightError
from .cache_digests import Digests
from .cache_store import CACHE_VERSION, Entry, Store
from .stages import STAGES, delivery_names, is_custom, kind_made
from .tasks import Plan, TakePlan, Task

ASSET, CHUNK = "asset", "track_chunk"  # stages that the engine adds by itself
_RIG_FILES: tuple[str, ...] = ("rig", "rig_table")


@dataclass(frozen=True)
class Step:
    """A task with all that it reads named by content."""

    task: Task
    key: str
    needs: tuple[str, ...] = ()  # a key for each of the task's needs
    inputs: tuple[tuple[str, str, str, str], ...] = ()  # role, path, hash and `written` mark
    parts: tuple["Step", ...] = ()  # what runs first: opening its rig, or tracking its chunks
    is_forced: bool = False

    @property
    def is_shared(self) -> bool:
        """Whether other takes may have this very step."""
        return self.task.stage in (ASSET, "transfer")

    def to_json(self) -> dict[str, Any]:
        parts = [part.to_json() for part in self.parts]
        return vars(self) | {"task": self.task.to_json(), "parts": parts}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        return cls(
            Task.from_json(data["task"]),
            data["key"],
            tuple(data["needs"]),
            tuple(map(tuple, data["inputs"])),
            tuple(map(cls.from_json, data["parts"])),
            data["is_forced"],
        )


@dataclass
class Work:
    """A take's tasks, sorted into those that have a result and those that must run."""

    take: TakePlan
    found: dict[str, Entry] = field(default_factory=dict)  # by node
    steps: list[Step] = field(default_factory=list)
    unreadable: dict[str, str] = field(default_factory=dict)  # by node: why it cannot run
    paths: dict[str, str] = field(default_factory=dict)  # where the input with each hash is


def reads_sources(take: TakePlan, task: Task) -> bool:
    if is_custom(task.stage) or task.stage == "export":
        return not task.needs
    gives_take = any(kind_made(take, take.task(node)) != "rig" for node in task.needs)
    return bool(STAGES[task.stage].reads) and not gives_take


def inputs_of(take: TakePlan, task: Task) -> Iterator[tuple[Path, str]]:
    """Yield each path that the task reads, with its role."""
    if reads_sources(take, task):
        yield from ((path, "take") for path in take.sources)
    for role, paths in sorted(task.files.items()):
        yield from ((path, role) for path in paths)


def full_settings(task: Task) -> dict[str, Any]:
    """Return the options with their defaults, so that spelling one out changes nothing."""
    options = dict(task.options)
    stage = STAGES.get(task.stage)
    if stage and stage.settings:
        tables = {name: options[name] for name in stage.tables if name in options}
        whole = _whole_tables(task.stage, json.dumps(tables, default=dict))
        options |= {name: whole[name] for name in stage.tables}
    return options


@lru_cache(maxsize=256)
def _whole_tables(stage: str, tables: str) -> dict[str, Any]:
    settings = STAGES[stage].settings
    return asdict(settings.from_mapping(json.loads(tables))) if settings else {}


def hashed(*facts: object) -> str:
    text = json.dumps([CACHE_VERSION, __version__, *facts], sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


class Planner:
    """Decides what a plan must run. It writes nothing but, if asked, the hashes it has learned."""

    def __init__(self, plan: Plan, store: Store) -> None:
        self._plan, self._store = plan, store
        self.digests = Digests(store.state / "digests.json")
        self._neutral_takes: dict[Path, object] = {}
        self._libraries: dict[tuple[str, Path], list[str]] = {}

    def works(self, takes: Iterable[TakePlan]) -> list[Work]:
        takes = list(takes)
        self.digests.learn(
            each for take in takes for task in take.tasks for each in inputs_of(take, task)
        )
        return [self._work(take) for take in takes]

    def _work(self, take: TakePlan) -> Work:
        asked = self._plan.run
        latest = {} if asked is None else self._store.latest(take.name)
        work, keys, steps = Work(take), dict[str, str](), dict[str, Step]()
        for task in take.tasks:
            node, is_asked = task.node, asked is None or task.node in asked
            entry, is_forced = None, is_asked and self._plan.force
            if all(need in keys for need in task.needs):
                try:
                    step = self._step(take, task, tuple(keys[need] for need in task.needs))
                    steps[node], keys[node] = replace(step, is_forced=is_forced), step.key
                    work.paths |= {digest: path for _, path, digest, _ in step.inputs}
                    entry = None if is_forced else self._store.find(step.key)
                except FacewrightError as error:
                    work.unreadable[node] = str(error)
            if entry is None and not is_asked and node in latest:
                entry = self._store.find(latest[node])
            if entry:
                work.found[node], keys[node] = entry, entry.key
        wanted = {task.node for task in take.tasks if asked is None or task.node in asked}
        for task in reversed(take.tasks):
            if task.node in wanted and task.node not in work.found:
                wanted.update(task.needs)
        wanted -= work.found.keys()
        work.steps = [step for node, step in steps.items() if node in wanted]
        work.unreadable = {node: why for node, why in work.unreadable.items() if node in wanted}
        return work

    def _step(self, take: TakePlan, task: Task, needs: tuple[str, ...]) -> Step:
        inputs = tuple(
            (role, str(path), *self.digests.of(path, role)) for path, role in inputs_of(take, task)
        )
        facts: list[object] = [needs, _contents(inputs)]
        if is_custom(task.stage):
            function = task.stage.rpartition(":")[2]
            facts += [function, dict(task.options), take.name, dict(take.labels)]
        else:
            facts += [task.stage, _as_floats(full_settings(task))]
        if task.stage == "export":
            facts += [take.name, list(delivery_names(take, task).values())]
        if task.files.get("binding"):  # the head rests where the binding's own take says
            facts.append(self._neutral_take(task.files["binding"][0]) == take.sources[0].name)
        parts = self._asset(take, task, inputs)
        facts += [part.key for part in parts]
        return Step(task, hashed(*facts), needs, inputs, parts)

    def _asset(
        self, take: TakePlan, task: Task, inputs: tuple[tuple[str, str, str, str], ...]
    ) -> tuple[Step, ...]:
        """Return the step that reads the task's rig or model into the cache, if it has one."""
        is_given = any(kind_made(take, take.task(node)) == "rig" for node in task.needs)
        if task.stage in ("clean", "solve") and not is_given:
            roles, options = _RIG_FILES, {"control": list(task.options.get("control", ()))}
        elif task.stage == "upres":
            roles, options = ("model",), {}
        else:
            return ()
        files = {role: task.files[role] for role in roles if task.files.get(role)}
        if roles[0] not in files:
            raise FacewrightError(f"The stage '{task.node}' has no {roles[0]}. Give it one.")
        own = tuple(each for each in inputs if each[0] in roles)
        key = hashed(ASSET, options, _contents(own))
        step = Step(Task(task.node, ASSET, (), options, files), key, (), own)
        if changed := self._changed_libraries(key, files[roles[0]][0]):
            step = replace(step, key=hashed(key, changed), needs=(key,))
        return (step,)

    def _changed_libraries(self, key: str, rig: Path) -> list[str]:
        """Return the hashes of a .blend's linked files, if they differ from its first opening."""
        if (key, rig) not in self._libraries:
            first = self._store.find(key)
            then = first.figures.get("libraries", {}) if first else {}
            now = [self.digests.of(rig.parent / name, "library")[0] for name in then]
            self._libraries[key, rig] = [] if now == list(then.values()) else now
        return self._libraries[key, rig]

    def _neutral_take(self, binding: Path) -> object:
        if binding not in self._neutral_takes:
            self._neutral_takes[binding] = None
            with suppress(OSError, ValueError, LookupError, TypeError):  # the solve will refuse it
                self._neutral_takes[binding] = json.loads(binding.read_bytes())["neutral_take"]
        return self._neutral_takes[binding]


def _contents(inputs: Iterable[tuple[str, str, str, str]]) -> list[tuple[str, str, str]]:
    return [(role, Path(path).suffix.lower(), digest) for role, path, digest, _ in inputs]


def _as_floats(value: Any) -> Any:
    """Make 2 and 2.0 one setting."""
    if isinstance(value, Mapping):
        return {name: _as_floats(each) for name, each in value.items()}
    return float(value) if type(value) is int else value
