"""From the levels that apply to a take to its graph of stages."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ...core.errors import FacewrightError
from ...core.settings import did_you_mean
from ..paths import either
from .recipe_levels import (
    SETTINGS,
    Level,
    Library,
    Recipe,
    last_value,
    located,
    setting_hint,
    shared_levels,
)
from .recipe_node import Node, apply_level, complete
from .stages import STAGES, Kind, is_custom

SOURCE = "take"  # what `needs` calls the take's own file
MAX_NODES = 200
_OPTIONAL = ("track", "clean", "upres")  # a take that has no use for them passes by


class GraphBuilder:
    """Builds one take's graph for one character, and notes in `used` what had an effect."""

    def __init__(
        self, kind: Kind, labels: Mapping[str, str], library: Library, used: set[tuple[Level, str]]
    ) -> None:
        self._kind, self._labels, self._library, self._used = kind, labels, library, used
        self._nodes: dict[str, Node] = {}
        self._passed: set[str] = set()  # stages that this take has no use for

    def build(self, levels: Sequence[Level], within: tuple[Path, ...]) -> list[Node]:
        """Return the nodes, each after those it needs. `within` are the recipes that led here."""
        names = last_value(levels, "stages") or _default_stages(levels)
        if self._kind == "video" and not any(self._tracks(name, levels) for name in names):
            names = ("track", *names)
        self._add_stages(names, levels, levels, "", within)
        if not self._nodes:
            raise FacewrightError(
                f"None of the stages {', '.join(names)} reads {self._kind}. Add 'solve' to stages."
            )
        return list(self._nodes.values())

    @staticmethod
    def _tracks(name: str, levels: Sequence[Level]) -> bool:
        return bool(last_value(_tables(levels, name), "use", name) == "track")

    def _add_stages(
        self,
        names: Sequence[str],
        listing: Sequence[Level],
        levels: Sequence[Level],
        prefix: str,
        within: tuple[Path, ...],
    ) -> None:
        """Add the stages that the last of `listing` to have any names."""
        home = next((level for level in reversed(listing) if "stages" in level.own), levels[0])
        for entry in names:
            name = Path(entry).stem if entry.endswith(".toml") else entry.rpartition(":")[2]
            tables = _tables(levels, name)
            self._used.update((table, "") for table in tables)
            naming = next((table for table in reversed(tables) if "use" in table.own), None)
            stage, folder = (naming.own["use"], naming.folder) if naming else (entry, home.folder)
            where = (naming or home).where
            if name == SOURCE or not name.replace("-", "_").isidentifier():
                raise FacewrightError(
                    f"In {where}, '{name}' cannot name a stage. List a name of letters, digits, "
                    "'_' and '-' other than 'take', and give it a [stage.NAME] with use = \"…\"."
                )
            if prefix + name in self._nodes or len(self._nodes) >= MAX_NODES:
                raise FacewrightError(
                    f"In {where}, the stage '{name}' is listed twice. Name the second one "
                    f'differently, with a [stage.NAME] that has use = "{stage}".'
                    if len(self._nodes) < MAX_NODES
                    else f"A take can have up to {MAX_NODES} stages. Split the recipe."
                )
            if stage.endswith(".toml"):
                self._add_recipe(located(folder, stage), name, levels, prefix, within)
            elif stage in STAGES or is_custom(stage):
                self._add_node(name, stage, folder, levels, prefix)
            else:
                known = [*STAGES, *(key for level in levels for key in level.below("stage"))]
                raise FacewrightError(
                    f"In {where}, there is no stage '{stage}'."
                    + (
                        did_you_mean(stage, set(known) - {stage})
                        or f' Use {", ".join(STAGES)}, "file.py:function" or "recipe.toml".'
                    )
                )

    def _add_recipe(
        self, path: Path, name: str, outer: Sequence[Level], prefix: str, within: tuple[Path, ...]
    ) -> None:
        """Add another recipe's stages. Its settings are defaults, which the outer ones override."""
        chain: Sequence[Recipe] = self._library.chain(path, within)
        inner = shared_levels(chain, self._labels)
        if error := next((error for level in inner for error in level.errors), None):
            raise FacewrightError(error)
        if not (names := last_value(inner, "stages")):
            raise FacewrightError(f"'{path.name}' is used as a stage, so it needs stages = […].")
        levels = list(inner)
        for level in outer:
            levels += [_Outside(level), *_tables([level], name)]
        for table in _tables(outer, name):
            for key in table.settings:
                if key not in SETTINGS:
                    hint = setting_hint(key, ())
                    raise FacewrightError(f"In {table.where}, there is no setting '{key}'.{hint}")
        self._add_stages(names, inner, levels, f"{prefix}{name}.", (*within, path.resolve()))

    def _add_node(
        self, name: str, stage: str, folder: Path, levels: Sequence[Level], prefix: str
    ) -> None:
        node = Node(prefix + name, stage, "rig")
        if not self._connect(node, _tables(levels, name), prefix):
            self._passed.add(node.name)
            return
        kind = node.reads.makes if node.reads else self._kind
        node.makes = kind if is_custom(stage) else STAGES[stage].makes
        for level in levels:
            if not is_custom(stage):
                self._apply(node, level, shared=True)
            for table in _tables([level], name):
                self._apply(node, table, shared=False)
        if is_custom(stage):
            file, _, function = stage.rpartition(":")
            node.stage = f"{Path(file).name}:{function}"
            node.files["code"] = (folder, (file,))
        else:
            complete(node, self._kind)
        self._nodes[node.name] = node

    def _apply(self, node: Node, level: Level, shared: bool) -> None:
        real = level.real if isinstance(level, _Outside) else level
        self._used.update((real, key) for key in apply_level(node, self._kind, level, shared))

    def _connect(self, node: Node, tables: Sequence[Level], prefix: str) -> bool:
        """Find what the stage reads, and return whether this take has a use for it."""
        stage, earlier = node.stage, list(self._nodes.values())[::-1]
        reads = ("markers", "curves") if is_custom(stage) else STAGES[stage].reads
        rigs = [each for each in earlier if each.makes == "rig"]
        inputs: list[Node | None] = [
            each
            for each in earlier
            # A second solve is another version, not a solve of the first one's curves.
            if each.makes in reads and not (stage == "solve" and each.is_solved)
        ]
        if self._kind in reads and stage not in ("export", "report"):
            inputs.append(None)
        needs = last_value(tables, "needs", ())
        found = [self._needed(need, prefix, node.name) for need in needs]
        if stage == "export" and needs and found == [None] and needs[0] != SOURCE:
            return False
        if is_custom(stage) and found and None not in found:  # a function can be given anything
            node.reads, *node.others = filter(None, found)
            return True
        if sum(not (each and each.makes == "rig") for each in found) > 1:
            raise FacewrightError(
                f"The stage '{node.name}' cannot read {' and '.join(needs)} at once. Choose one."
            )
        for need, needed in zip(needs, found, strict=True):
            kind = needed.makes if needed else self._kind
            if needed and kind == "rig" and stage in ("solve", "clean"):
                rigs = [needed]
            elif kind in reads and (needed or None in inputs):
                inputs = [needed]
            else:
                raise FacewrightError(
                    f"The stage '{node.name}' cannot read the {kind} of '{need}'. "
                    "Change what it needs."
                )
        if reads and not inputs:
            if stage in _OPTIONAL or (stage == "export" and self._passed):
                return False
            raise FacewrightError(
                f"The stage '{node.name}' reads {either(reads)}, and no stage before it makes "
                "any. Put it later in stages."
            )
        node.reads = inputs[0] if inputs else None
        node.rig = rigs[0] if rigs and stage in ("solve", "clean") else None
        return True

    def _needed(self, need: str, prefix: str, by: str) -> Node | None:
        if need == SOURCE:
            return None
        for name in (prefix + need, need):
            inside = [node for node in self._nodes.values() if node.name.startswith(f"{name}.")]
            made = [node for node in inside if node.makes not in ("deliveries", "figures")]
            if found := self._nodes.get(name) or (made[-1] if made else None):
                return found
        if self._passed & {prefix + need, need}:
            return None
        hint = did_you_mean(need, self._nodes) or " A stage needs only those before it in stages."
        raise FacewrightError(f"The stage '{by}' needs '{need}', which is no earlier stage.{hint}")


class _Outside(Level):
    """A level as a nested recipe sees it: without the tables of the outer recipe's stages."""

    def __init__(self, level: Level) -> None:
        super().__init__(level.where, level.folder, level.settings)
        self.real: Level = level.real if isinstance(level, _Outside) else level


def _tables(levels: Sequence[Level], name: str) -> list[Level]:
    return [level.below("stage")[name] for level in levels if name in level.below("stage")]


def _default_stages(levels: Sequence[Level]) -> tuple[str, ...]:
    """Return the stages that the given files call for."""

    def has(stage: str, key: str) -> bool:
        tables = [table for level in levels for table in (level, *_tables([level], stage))]
        return bool(next((t.settings[key] for t in reversed(tables) if key in t.settings), None))

    first = [stage for stage, key in (("transfer", "to"), ("upres", "model")) if has(stage, key)]
    if first == ["upres"] and not has("solve", "rig"):
        return ("upres", "export")
    return (*first, "solve", "export", "report")
