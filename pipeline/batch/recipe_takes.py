"""Which takes a recipe has, what each is called, and which levels apply to it."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...core.errors import FacewrightError
from .recipe_levels import Level, Library, Recipe, last_value, located, shared_levels
from .recipe_sources import Found, find_sources, is_notes, source_kind
from .stages import Kind

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_UNFIT = re.compile(r"[/\\\x00-\x1f]|^\.")
_LABELS = ("actor", "day")
_IF_NO_TAKE = "If it is no take, move it away or skip it in a recipe."
_LONGEST_NAME = 200  # bytes; a file's name holds 255, with our suffixes


@dataclass(eq=False)
class Take:
    """A take on its way into a plan."""

    name: str
    sources: list[Path]
    labels: dict[str, str]
    chain: tuple[Recipe, ...]  # each overrides those before it
    in_folder: bool = False
    skipped: bool = False
    kind: Kind = "markers"
    levels: list[Level] = field(default_factory=list)  # of the show, the actor and the day
    own_levels: list[Level] = field(default_factory=list)
    faults: list[tuple[str, str]] = field(default_factory=list)  # each a message and a remedy
    stem: str = ""  # its name before `take_name`

    def words(self) -> dict[str, str]:
        """Return what each placeholder in a setting stands for."""
        return {**self.labels, "take": self.stem, "folder": self.sources[0].parent.name}


def filled(text: str, words: Mapping[str, str]) -> str:
    """Replace {actor} and the like. Braces around anything else are plain text."""

    def word(match: re.Match[str]) -> str:
        if match[1] in (*_LABELS, "character") and match[1] not in words:
            raise FacewrightError(
                f"'{text}' needs the take's {match[1]}, and it has none. "
                f"Give it one, or leave {match[0]} out."
            )
        return words.get(match[1], match[0])

    return _PLACEHOLDER.sub(word, text)


def gather_takes(
    chain: tuple[Recipe, ...],
    library: Library,
    out: Path,
    within: tuple[Path, ...],
    overrides: Recipe | None,
) -> tuple[list[Take], list[Path]]:
    """Return the takes of a recipe and those that it includes, and the files that are none."""
    named: list[Take] = []
    by_source: dict[object, Take] = {}
    for recipes, level, labels in _listing_levels(chain, chain, library, within):
        if "source" in level.own:
            sources = [located(level.folder, text) for text in level.own["source"]]
            named.append(Take(labels["take"], sources, {}, recipes))
        for text in level.own.get("takes", ()):
            found = find_sources(text, level.folder, labels, out)
            for take in _grouped(found, recipes):
                _merge(by_source.setdefault(take.sources[0], take), take)
            if not found:
                name = re.sub(r"[^\w-]+", "_", Path(text).name).strip("_")
                empty = Take(f"no takes in {name}".strip(), [level.folder / text], {}, recipes)
                empty.faults.append((f"There are no takes in '{text}'.", "Check the path."))
                by_source[level.folder / text] = empty
    claimed = {source for take in named for source in take.sources}
    takes, others = [], []
    for take in [*(t for t in by_source.values() if t.sources[0] not in claimed), *named]:
        _place(take, [overrides.show] if overrides else [])
        if last_value([*take.levels, *take.own_levels], "skip"):
            take.skipped = True
        elif not take.faults and (fault := _read_kind(take)):
            if take.in_folder and is_notes(take.sources[0]):
                others.append(take.sources[0])
                continue
            take.faults.append((fault, _IF_NO_TAKE if take.in_folder else ""))
        takes.append(take)
    return takes, others


def _listing_levels(
    own: tuple[Recipe, ...], chain: tuple[Recipe, ...], library: Library, within: tuple[Path, ...]
) -> Iterator[tuple[tuple[Recipe, ...], Level, dict[str, str]]]:
    """Yield each level that names takes. Of `own`, only the last recipe with any counts."""
    for recipe in reversed(own):
        show = recipe.show
        levels: list[tuple[Level, dict[str, str]]] = [(show, {})]
        for actor, level in show.below("actor").items():
            levels.append((level, {"actor": actor}))
            levels += [(v, {"actor": actor, "day": day}) for day, v in level.below("day").items()]
        levels += [(v, {kind: k}) for kind in ("day", "take") for k, v in show.below(kind).items()]
        listing = [(v, labels) for v, labels in levels if v.own.keys() & {"takes", "source"}]
        yield from ((chain, level, labels) for level, labels in listing)
        for text in show.own.get("include", ()):
            for path in _included(show.folder, text, within):
                inner = library.chain(path, within)
                # A day may extend the show that includes it, and so run alone too.
                fresh = (*(each for each in inner[:-1] if each not in chain), inner[-1])
                yield from _listing_levels(
                    fresh, (*chain, *fresh), library, (*within, path.resolve())
                )
        if listing or "include" in show.own:
            return


def _included(folder: Path, text: str, within: Sequence[Path]) -> list[Path]:
    path = located(folder, text)
    if "*" not in path.name:
        return [path]
    found = [each for each in sorted(path.parent.glob(path.name)) if each.resolve() not in within]
    return found or [path]


def _grouped(found: list[Found], chain: tuple[Recipe, ...]) -> Iterator[Take]:
    """Make one take of the clips whose paths differ only in {camera}."""
    groups: dict[object, list[Found]] = defaultdict(list)
    for each in found:
        others = tuple(item for item in each.labels.items() if item[0] != "camera")
        groups[(others, _stem(each)) if "camera" in each.labels else each.path].append(each)
    for group in groups.values():
        first = group[0]
        labels = {name: first.labels[name] for name in _LABELS if name in first.labels}
        yield Take(_stem(first), [each.path for each in group], labels, chain, first.in_folder)


def _stem(found: Found) -> str:
    if "take" in found.labels:
        return found.labels["take"]
    stem = found.path.name if os.path.isdir(found.path) else found.path.stem
    if "camera" not in found.labels:
        return stem
    before, _, after = stem.rpartition(found.labels["camera"])
    return (before + after).strip("_-. ") or found.path.parent.name


def _merge(take: Take, again: Take) -> None:
    """A take that is listed under an actor and under a day has both."""
    take.in_folder &= again.in_folder
    take.chain = tuple(dict.fromkeys([*take.chain, *again.chain]))
    for kind, label in again.labels.items():
        if take.labels.setdefault(kind, label) != label:
            message = f"It is listed for the {kind} '{take.labels[kind]}' and for '{label}'."
            remedy = "List it once, or give each a [take.NAME] with this file as its source."
            take.faults.append((message, remedy))


def _place(take: Take, overrides: list[Level]) -> None:
    """Give the take its labels, its final name and its levels."""

    def own_levels(*names: str) -> list[Level]:
        return [level for recipe in take.chain for level in recipe.take_levels(names)]

    take.stem = take.name
    own = own_levels(take.stem)
    take.labels |= {kind: label for kind in _LABELS if (label := last_value(own, kind))}
    take.levels = shared_levels(take.chain, take.labels)
    try:
        pattern = last_value([*take.levels, *overrides], "take_name", "{take}")
        take.name = filled(pattern, take.words())
    except FacewrightError as error:
        take.faults.append((str(error), ""))
    take.own_levels = own if take.name == take.stem else own_levels(take.stem, take.name)
    if _UNFIT.search(take.name) or not 0 < len(os.fsencode(take.name)) <= _LONGEST_NAME:
        remedy = f"Use up to {_LONGEST_NAME} bytes, with no slash and no dot at the start."
        take.faults.append((f"{take.name!r} cannot be the name of a delivery.", remedy))
        take.name = _UNFIT.sub("_", take.name)[: _LONGEST_NAME // 4] or "_"


def _read_kind(take: Take) -> str | None:
    """Set the take's kind, or return why it has none."""
    try:
        take.kind = source_kind(take.sources[0])
    except FacewrightError as error:
        return str(error)
    except OSError as error:
        return f"Cannot read '{take.sources[0]}': {error.strerror}."
    if len(take.sources) > 1 and take.kind != "video":
        return "Only clips from several cameras can be one take. Give one file as its source."
    return None
