"""A take's tasks: the graph of each of its characters, joined where they agree."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from ...core.errors import FacewrightError
from ...core.settings import did_you_mean
from .recipe_graph import GraphBuilder
from .recipe_levels import Level, Library, last_value, located
from .recipe_node import Node
from .recipe_takes import Take, filled
from .stages import check_options
from .tasks import Task

_Graphs = Mapping[str, Sequence[Node]]  # by character, which is "" if the recipe has none
_OF_A_CHARACTER = ("transfer", "clean", "solve")


class TaskMaker:
    """Builds each different graph once, however many takes have it."""

    def __init__(self, library: Library, overrides: Level | None, within: tuple[Path, ...]) -> None:
        self._library, self._within = library, within
        self._overrides = [overrides] if overrides else []
        self._graphs: dict[object, _Graphs | str] = {}
        self._paths: dict[tuple[Path, str], Path] = {}
        self.used: set[tuple[Level, str]] = set()  # settings with an effect; "" for a whole table

    def tasks(self, take: Take) -> tuple[Task, ...]:
        key = (take.kind, *take.labels.items(), *take.levels, *take.own_levels)
        if key not in self._graphs:
            try:
                self._graphs[key] = self._build(take)
            except FacewrightError as error:
                self._graphs[key] = str(error)
        if isinstance(graphs := self._graphs[key], str):
            raise FacewrightError(graphs)
        words = take.words()
        if "" in graphs:
            return tuple(self._task(node, words) for node in graphs[""])
        return _joined(
            {
                name: [self._task(node, words | {"character": name}) for node in nodes]
                for name, nodes in graphs.items()
            }
        )

    def _build(self, take: Take) -> _Graphs:
        every = [*take.levels, *take.own_levels, *self._overrides]
        defined = list(dict.fromkeys(name for level in every for name in level.below("character")))
        graphs, names = {}, last_value(every, "characters") or defined or [""]
        if len(names) > 1 and any("rig" in level.settings for level in self._overrides):
            raise FacewrightError(
                "--rig would give every character the same rig. Set it under [character.NAME]."
            )
        for name in names:
            if name and name not in defined:
                hint = did_you_mean(name, defined) or f" Add a [character.{name}] table."
                raise FacewrightError(f"There is no character '{name}'.{hint}")
            levels = [
                *_with_character(take.levels, name),
                *_with_character(take.own_levels, name),
                *self._overrides,
            ]
            self.used.update((level, "") for level in levels)
            if errors := [error for level in levels for error in level.errors]:
                raise FacewrightError(" ".join(errors))
            builder = GraphBuilder(take.kind, take.labels, self._library, self.used)
            graphs[name] = builder.build(levels, self._within)
        return graphs

    def _task(self, node: Node, words: Mapping[str, str]) -> Task:
        files = {
            key: tuple(self._path(folder, filled(text, words)) for text in texts)
            for key, (folder, texts) in node.files.items()
            if texts
        }
        options = node.options
        if node.stage == "export":
            places = {key: text for key, text in options.items() if key in ("folder", "suffix")}
            is_own = "character" in words and any(
                each.stage in _OF_A_CHARACTER for each in node.upstream()
            )
            if is_own and "{character}" not in "".join(places.values()):
                places["folder"] = str(PurePosixPath("{character}", places.get("folder", "")))
            places = {key: filled(text, words) for key, text in places.items()}
            check_options("export", places)
            options = options | places
        needs = tuple(each.name for each in (node.reads, node.rig, *node.others) if each)
        return Task(node.name, node.stage, needs, options, files)

    def _path(self, folder: Path, text: str) -> Path:
        if (folder, text) not in self._paths:
            self._paths[folder, text] = located(folder, text)
        return self._paths[folder, text]


def _with_character(levels: Sequence[Level], name: str) -> list[Level]:
    """Put the character's tables last, so that an actor's rig does not replace its own."""
    own = (level.below("character").get(name) for level in levels)
    return [*levels, *filter(None, own)]


def _joined(graphs: Mapping[str, Sequence[Task]]) -> tuple[Task, ...]:
    """Keep once what every character does alike, such as tracking; the rest is `node@character`."""
    shared: dict[str, Task] = {}
    first, *others = graphs.values()
    for task in first:
        alike = task.stage not in _OF_A_CHARACTER and all(task in other for other in others)
        if alike and all(need in shared for need in task.needs):
            shared[task.node] = task
    tasks = list(shared.values())
    for character, own in graphs.items():
        names = {t.node: t.node if t.node in shared else f"{t.node}@{character}" for t in own}
        tasks += [
            replace(task, node=names[task.node], needs=tuple(names[need] for need in task.needs))
            for task in own
            if task.node not in shared
        ]
    return tuple(tasks)
