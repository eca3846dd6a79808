"""A recipe's tables as levels of settings, and the recipes that it extends and includes."""

import fnmatch
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from ...core.errors import FacewrightError
from ...core.settings import did_you_mean
from ...core.solve.settings import SolveSettings
from ...formats.recipe_file import read_recipe
from .stages import STAGES

MAX_DEPTH = 20  # of recipes within recipes


def settings_of(stage: str) -> tuple[str, ...]:
    """Return the names that a built-in stage can be given."""
    known = STAGES.get(stage)
    return (*known.files, *known.options, *known.tables) if known else ()


# Any level may give these to every stage that has them. The tracker's `settings` are its own.
SETTINGS = tuple(
    {name: None for stage in STAGES for name in settings_of(stage) if name != "settings"}
)
# `[solve]` is short for `[stage.solve]`, but `[clean]` is cleanup's table, as in a settings file.
_SHORT = tuple(name for name in STAGES if name not in SETTINGS)
_ANY_LEVEL = ("stages", "stage", "character", "characters", "skip")
_KEYS = {
    "show": ("name", "out", "extends", "include", "takes", "take_name", "actor", "day", "take"),
    "actor": ("takes", "take_name", "day"),
    "day": ("takes", "take_name"),
    "take": ("source", "actor", "day"),
}
_LISTS = ("extends", "include", "takes", "source", "stages", "characters")


@dataclass(eq=False)
class Level:
    """One table: of the show, an actor, a day, a take, a character or a stage."""

    where: str  # for messages, as "[actor.ann] of 'show.toml'"
    folder: Path  # which its paths start from
    settings: dict[str, Any] = field(default_factory=dict)
    own: dict[str, Any] = field(default_factory=dict)  # its keys that are not a stage's settings
    tables: dict[str, dict[str, "Level"]] = field(default_factory=dict)  # by kind, then by name
    errors: list[str] = field(default_factory=list)  # which hold back only the level's takes

    def below(self, kind: str) -> Mapping[str, "Level"]:
        return self.tables.get(kind, {})

    def walk(self) -> Iterator[tuple[str, str, "Level"]]:
        """Yield the kind, name and level of every table inside this one."""
        for kind, levels in self.tables.items():
            for name, level in levels.items():
                yield kind, name, level
                yield from level.walk()


class Recipe:
    """One file, or the command line, which is a recipe of one level."""

    def __init__(self, tables: Mapping[str, Any], folder: Path, title: str) -> None:
        self.show = _level(tables, "show", "", title, folder)
        takes = self.show.below("take")
        self._patterns = [(key, takes[key]) for key in takes if set(key) & set("*?[")]

    def take_levels(self, names: Sequence[str]) -> list[Level]:
        """Return the tables for a take of these names: patterns in order, then its own."""
        found = [
            level
            for pattern, level in self._patterns
            if any(fnmatch.fnmatchcase(name, pattern) for name in names)
        ]
        takes = self.show.below("take")
        return list(dict.fromkeys([*found, *(takes[name] for name in names if name in takes)]))


class Library:
    """Reads each recipe file once."""

    def __init__(self) -> None:
        self.recipes: dict[Path, Recipe] = {}
        self._chains: dict[Path, tuple[Recipe, ...]] = {}

    def chain(self, path: Path, within: Sequence[Path] = ()) -> tuple[Recipe, ...]:
        """Return the recipes that this one extends, and last itself. `within` led to it."""
        _check_link(path.resolve(), within)
        return self._extended(path.resolve(), ())

    def _extended(self, path: Path, within: Sequence[Path]) -> tuple[Recipe, ...]:
        _check_link(path, within)
        if path not in self._chains:
            recipe = self.recipes[path] = Recipe(read_recipe(path), path.parent, f"'{path.name}'")
            bases = (
                base
                for name in recipe.show.own.get("extends", ())
                for base in self._extended(located(path.parent, name).resolve(), (*within, path))
            )
            self._chains[path] = tuple(dict.fromkeys([*bases, recipe]))
        return self._chains[path]


def _check_link(path: Path, within: Sequence[Path]) -> None:
    if path in within:
        circle = " -> ".join(each.name for each in [*within[within.index(path) :], path])
        raise FacewrightError(
            f"Recipes use each other in a circle: {circle}. Remove one of these links."
        )
    if len(within) >= MAX_DEPTH:
        raise FacewrightError(f"Recipes are nested more than {MAX_DEPTH} deep. Merge some.")
    if within and not path.exists():
        raise FacewrightError(
            f"'{within[-1].name}' uses '{path}', which does not exist. Check the path."
        )


def shared_levels(chain: Sequence[Recipe], labels: Mapping[str, str]) -> list[Level]:
    """Return the levels of the show, the actor, the day, and the actor on that day."""

    def below(levels: list[Level], kind: str) -> list[Level]:
        name = labels.get(kind, "")
        return [level.below(kind)[name] for level in levels if name in level.below(kind)]

    shows = [recipe.show for recipe in chain]
    actors = below(shows, "actor")
    return [*shows, *actors, *below(shows, "day"), *below(actors, "day")]


def last_value(levels: Sequence[Level], key: str, default: Any = None) -> Any:
    return next((level.own[key] for level in reversed(levels) if key in level.own), default)


def located(folder: Path, text: str) -> Path:
    """Return an absolute path. Links stay as they are written, since they name the take."""
    path = folder / os.path.expanduser(text)
    return Path(os.path.realpath(path.parent), path.name) if ".." in path.parts else path


def as_texts(value: Any) -> tuple[str, ...] | None:
    """Return one text or a list of them as a tuple, or None for anything else."""
    values = value if isinstance(value, list | tuple) else [value]
    fit = all(isinstance(each, str) and each and "\0" not in each for each in values)
    return tuple(values) if fit else None


def _level(table: Any, kind: str, address: str, title: str, folder: Path) -> Level:
    level = Level(f"[{address}] of {title}" if address else title, folder)
    if not isinstance(table, Mapping):
        raise FacewrightError(f"{level.where} must be a table of settings, not {table!r}.")
    if kind == "stage":
        keys: tuple[str, ...] = ("use", "needs", "stage")
    else:
        keys = ("stages", "stage") if kind == "character" else (*_KEYS[kind], *_ANY_LEVEL)

    def add(kind: str, name: str, inner: Any, spelled: str) -> None:
        if name in level.below(kind):
            raise FacewrightError(f"{level.where} has both [{name}] and [stage.{name}]. Keep one.")
        inside = _level(inner, kind, f"{address}.{spelled}".lstrip("."), title, folder)
        level.tables.setdefault(kind, {})[name] = inside

    for key, value in table.items():
        if key in _SHORT and kind != "stage":
            add("stage", key, value, key)
        elif key not in keys:
            if kind == "stage" or key in SETTINGS:  # a stage's own are checked once it is known
                level.settings[key] = value
            else:
                level.errors.append(_unknown(key, level.where, keys))
        elif key in ("stage", "character") or (key in ("actor", "day", "take") and kind != "take"):
            if not isinstance(value, Mapping):
                raise FacewrightError(
                    f"In {level.where}, '{key}' must hold a table for each, like [{key}.NAME]."
                )
            for name, inner in value.items():
                add(key, name, inner, f"{key}.{name}")
        else:
            level.own[key] = _own_value(key, value, level.where)
    return level


def _own_value(key: str, value: Any, where: str) -> Any:
    if key == "skip":
        expected, fit = "true or false", isinstance(value, bool)
    elif key in _LISTS or key == "needs":
        expected, fit = "text in quotes, or a list of texts", as_texts(value) is not None
        value = as_texts(value) if fit else value
    else:
        expected, fit = "text in quotes", isinstance(value, str) and as_texts(value) is not None
    if not fit:
        raise FacewrightError(f"In {where}, '{key}' must be {expected}, not {value!r}.")
    return value


def _unknown(key: str, where: str, keys: Sequence[str]) -> str:
    return f"In {where}, there is no setting '{key}'.{setting_hint(key, keys)}"


def setting_hint(key: str, keys: Sequence[str], settings: Sequence[str] = SETTINGS) -> str:
    """Say what was probably meant, also when the right name stands in the wrong table."""
    if any(key in names for names in _KEYS.values()) and key not in keys:
        homes = [kind for kind, names in _KEYS.items() if key in names]
        home = "above the first table" if "show" in homes else f"under [{homes[0]}.NAME]"
        return f" It belongs {home}."
    if key == "settings":
        return ' To use a settings file, write extends = "settings.toml" at the top.'
    defaults = SolveSettings()
    dotted = {
        entry.name: f"{table.name}.{entry.name}"
        for table in fields(defaults)
        for entry in fields(getattr(defaults, table.name))
        if table.name in settings
    }
    hint = did_you_mean(key, [*keys, *settings, *(_SHORT if keys else ()), *dotted])
    for name, spelled in dotted.items():
        hint = hint.replace(f"'{name}'", f"'{spelled}'")
    if settings is not SETTINGS:
        return hint or f" It has: {', '.join(settings) or 'none'}."
    return hint or " Remove it; a stage of your own has its settings under [stage.NAME]."
