"""One stage of a take's graph, and how the levels' settings are laid over it."""

import copy
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...core.errors import FacewrightError
from ...core.settings import did_you_mean
from .recipe_levels import Level, as_texts, setting_hint, settings_of
from .stages import FORMATS, FORMATS_OF, SEVERAL_FILES, STAGES, Kind, check_options

_FOR_MARKERS = {"binding", "refit", "landmark", "training_take", "supply", "subject", "examples"}
_FOR_CURVES = {"mirror", "gain", "name_map", "method"}
# Left out of a solve, so that one recipe serves every kind of take and reruns only those affected.
_UNUSED_BY: Mapping[str, set[str]] = {
    "markers": _FOR_CURVES,
    "curves": {*_FOR_MARKERS, "bind", "clean", "range", "rate"},
    "meshes": {*_FOR_MARKERS, *_FOR_CURVES, "neutral_take"},
}
# Outside the stage's own table, these mean the solve's or the upres's. So a new rig does not track.
_ONLY_IN_OWN_TABLE = {"track": ("rig", "model", "method"), "transfer": ("method",)}
_ONCE = ("frames", "subject", "rate")  # applied twice, these would cut or look again
_MARKER_FORMATS = ("c3d", "trc", "binding")

PathTexts = tuple[Path, tuple[str, ...]]  # a folder, and paths from it that may hold {actor}


@dataclass
class Node:
    """A task, before a take's own words are put in its paths."""

    name: str
    stage: str
    makes: Kind
    reads: "Node | None" = None  # None for the take's own file
    rig: "Node | None" = None
    others: "list[Node]" = field(default_factory=list)  # further arguments of a user's function
    options: dict[str, Any] = field(default_factory=dict)
    files: dict[str, PathTexts] = field(default_factory=dict)

    def upstream(self) -> Iterator["Node"]:
        if self.reads:
            yield self.reads
            yield from self.reads.upstream()

    @property
    def is_solved(self) -> bool:
        return any(node.stage == "solve" for node in (self, *self.upstream()))


def apply_level(node: Node, source: Kind, level: Level, shared: bool) -> list[str]:
    """Lay a level's settings over the node's, and return those that it had a use for.

    `source` is what the take's file holds. `shared` settings may be meant for other stages.
    """
    kind, used = node.reads.makes if node.reads else source, []
    for key, value in level.settings.items():
        if shared and not _takes_shared(node, key):
            continue
        if node.stage == "solve" and key in _UNUSED_BY[kind]:
            continue
        used.append(key)
        try:
            _set(node, key, value, level.folder)
            if key == "formats" and node.stage == "export" and not shared:
                _check_formats(node, kind, node.options.get(key, []))
        except FacewrightError as error:
            raise FacewrightError(f"In {level.where}: {error}") from None
    return used


def complete(node: Node, source: Kind) -> None:
    """Settle what depends on several settings, and refuse a built-in stage that lacks one."""
    if node.stage == "export" and node.reads:
        kind, formats = node.reads.makes, node.options.get("formats", ())
        # A shared list also serves other exports and other kinds of take.
        unfit = _MARKER_FORMATS if source == "curves" else ()
        formats = [name for name in formats if name in FORMATS_OF[kind] and name not in unfit]
        if not formats and node.name == "export" and not unfit:
            _check_formats(node, kind, node.options.get("formats", ()))
        node.options["formats"] = formats or [FORMATS_OF[kind][0]]
    if node.rig:  # these describe the rig that was transferred
        node.options.pop("control", None)
        node.files = {k: v for k, v in node.files.items() if k not in ("rig", "rig_table")}
    for key in STAGES[node.stage].required:
        if key not in node.files and not (key == "rig" and node.rig):
            flag = "--rig RIG, or " if key == "rig" else ""
            raise FacewrightError(
                f"The stage '{node.name}' has no {key}. Give {flag}{key} = \"…\" in the recipe."
            )
    if node.options.get("refit") and "binding" not in node.files:
        raise FacewrightError("'refit' needs a binding to fit again. Give one, or remove it.")
    if node.options.get("landmark") and "binding" in node.files and "refit" not in node.options:
        raise FacewrightError(
            "The binding already places every marker, so 'landmark' would have no effect. "
            "Add refit = true."
        )


def _takes_shared(node: Node, key: str) -> bool:
    if key in _ONCE and any(key in settings_of(each.stage) for each in node.upstream()):
        return False
    return key in settings_of(node.stage) and key not in _ONLY_IN_OWN_TABLE.get(node.stage, ())


def _check_formats(node: Node, kind: Kind, formats: list[str]) -> None:
    if unfit := [name for name in formats if name not in FORMATS_OF[kind]]:
        raise FacewrightError(
            f"'{node.name}' has {kind}, which cannot be written as {unfit[0]}. "
            f"Choose from {', '.join(FORMATS_OF[kind])}."
        )


def _set(node: Node, key: str, value: Any, folder: Path) -> None:
    """Set one setting. `false` takes back one that an earlier level gave."""
    known = STAGES.get(node.stage)
    if known and value is False and key in settings_of(node.stage):
        node.files.pop(key, None)
        node.options.pop(key, None)
    elif known and key in known.files:
        node.files[key] = (folder, _paths(key, value, key in SEVERAL_FILES))
    elif key == "files" and not known:
        if not isinstance(value, dict) or "code" in value:
            raise FacewrightError("'files' must name its arguments, like {table = \"gains.json\"}.")
        node.files |= {role: (folder, _paths(role, each, True)) for role, each in value.items()}
    else:
        if known and key not in settings_of(node.stage):
            hint = setting_hint(key, (), settings_of(node.stage))
            raise FacewrightError(f"The stage '{node.stage}' has no setting '{key}'.{hint}")
        if known and key == "formats":
            value = _formats(value)
        if known:
            check_options(node.stage, {key: value})
        try:
            json.dumps(value, allow_nan=False)
        except (TypeError, ValueError):
            raise FacewrightError(f"'{key}' cannot be {value}. Put it in quotes.") from None
        node.options[key] = _merged(node.options.get(key), value)


def _formats(value: Any) -> Any:
    names = [name.lower().lstrip(".") for name in as_texts(value) or ()]
    for name in names:
        if name not in FORMATS:
            hint = did_you_mean(name, FORMATS) or f" Choose from {', '.join(FORMATS)}."
            raise FacewrightError(f"There is no format '{name}'.{hint}")
    return names or value


def _paths(key: str, value: Any, several: bool) -> tuple[str, ...]:
    if (texts := as_texts(value)) is None or (len(texts) != 1 and not several):
        expected = "a path or a list of paths" if several else "one path"
        raise FacewrightError(f"'{key}' must be {expected} in quotes, not {value!r}.")
    return texts


def _merged(earlier: Any, later: Any) -> Any:
    """Tables merge key by key; anything else, lists too, is replaced."""
    if not (isinstance(earlier, dict) and isinstance(later, dict)):
        return copy.deepcopy(later)
    return earlier | {key: _merged(earlier.get(key), value) for key, value in later.items()}
