"""The takes behind a file, a folder or a pattern, and the labels that their paths give them."""

import glob
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ...core.errors import FacewrightError
from ...formats.captured import CAPTURE_EXTENSIONS
from ...formats.takes import TAKE_EXTENSIONS
from ..inputs import kind_of, kind_text
from .deliveries import sidecar_of
from .recipe_levels import located
from .stages import Kind
from .tasks import FAILURES_FOLDER, STATE_FOLDER

MOVIE_EXTENSIONS = (
    ".mp4",
    ".mov",
    ".m4v",
    ".avi",
    ".mkv",
    ".mpg",
    ".mpeg",
    ".webm",
    ".mxf",
    ".mts",
)
_IMAGE_EXTENSIONS = (".png", ".jpg", ".jpeg", ".tif", ".tiff")
_FEWEST_IMAGES = 10  # fewer are reference photographs, not a clip
_TAKE_LIKE = {*TAKE_EXTENSIONS, *CAPTURE_EXTENSIONS, *MOVIE_EXTENSIONS, ".abc"}
_CAPTURES = ("actor", "day", "take", "camera")
_MOST_NOTES = 10_000_000  # bytes
_WORD = re.compile(rb'[" ]*(?!nan\b|inf\b)[a-z\x80-\xff]', re.IGNORECASE)
_BINARY = re.compile(rb"[\x00-\x08]")
_TOKEN = re.compile(r"(\{\w+\}|\*\*/|\*+|\?|\[!?[^/][^]/]*\])")


@dataclass(frozen=True)
class Found:
    path: Path
    labels: Mapping[str, str] = field(default_factory=dict)  # any of actor, day, take and camera
    in_folder: bool = False  # nobody named it, so it may well be something other than a take


def source_kind(path: Path) -> Kind:
    """Return what a take holds, from its name and at most its first lines."""
    extension = path.suffix.lower()
    if extension in TAKE_EXTENSIONS:
        return "markers"  # preflight says if it is not there
    if extension in MOVIE_EXTENSIONS:
        return "video"
    if extension == ".abc":
        return "meshes"
    if path.is_dir() and (kind := _sequence_kind(os.listdir(path))):
        return kind
    found = kind_of(path)
    if found == "markers" or found == "curves":
        return found
    raise FacewrightError(
        f"'{path.name}' is not a take: it holds {kind_text(found)}. Leave it out of the takes."
    )


def is_notes(path: Path) -> bool:
    """Whether a file that does not read as a take is sound as something else, like a shot list."""
    extension = path.suffix.lower()
    try:
        with path.open("rb") as file:
            opening = file.read(_MOST_NOTES)
        if extension == ".json":
            json.loads(opening)
    except (OSError, ValueError, RecursionError):
        return False
    if extension in (".json", ".txt"):
        return True
    _, *rows = opening.splitlines() or [b""]
    table = [cells for row in rows if len(cells := re.split(rb"[,;\t]", row)) > 1]
    has_words = any(_WORD.match(cell) for cells in table for cell in cells)
    return has_words and not _BINARY.search(opening)


def find_sources(text: str, folder: Path, labels: Mapping[str, str], out: Path) -> list[Found]:
    """Return the takes of a file, a folder or a pattern. A missing file is returned too."""
    path = located(folder, text)
    if os.path.lexists(path) or not _TOKEN.search(text):
        return list(_inside(path, labels, out)) if os.path.isdir(path) else [Found(path, labels)]
    # Brackets in a real folder's name are not a pattern.
    root = next(parent for parent in path.parents if os.path.isdir(parent))
    wildcards, expression = _translated(path.relative_to(root).as_posix(), labels, text)
    found: list[Found] = []
    names = glob.glob(wildcards, root_dir=root, recursive=True)
    for name in sorted(_below_once(root, names, out) if "**" in wildcards else names):
        if not (match := expression.fullmatch(name.replace(os.sep, "/"))):
            continue
        each, captured = root / name, {**labels, **match.groupdict()}
        if os.path.isdir(each):
            found += [] if _is_ours(each, out) else _inside(each, captured, out)
        elif each.suffix.lower() in _TAKE_LIKE and not _was_delivered(each, out):
            found.append(Found(each, captured, in_folder=wildcards.endswith("*")))
    return found


def _below_once(root: Path, names: list[str], out: Path) -> Iterator[str]:
    """Drop what `**` found again through a link, or in a batch's own folder."""
    by_folder: dict[str, list[str]] = defaultdict(list)
    for name in names:
        by_folder[os.path.dirname(name)].append(name)
    seen = set()
    for folder in sorted(by_folder, key=len):
        real, steps = os.path.realpath(root / folder), (Path(folder), *Path(folder).parents)
        if real not in seen and not any(_is_ours(root / step, out) for step in steps[:-1]):
            yield from by_folder[folder]
        seen.add(real)


def _translated(pattern: str, labels: Mapping[str, str], text: str) -> tuple[str, re.Pattern[str]]:
    """Return the pattern for `glob`, and one that reads the labels from what that finds."""
    wildcards, expression = "", ""
    for index, token in enumerate(_TOKEN.split(pattern)):
        if index % 2 == 0 or (token[0] == "{" and token[1:-1] in labels):
            literal = labels[token[1:-1]] if index % 2 else token
            wildcards, expression = (
                wildcards + glob.escape(literal),
                expression + re.escape(literal),
            )
        elif token[0] != "{":
            wildcards += token
            others = ".*" if token == "**" else "[^/]*" if token[0] == "*" else "[^/]"
            expression += "(?:.*/)?" if token == "**/" else others
        elif (name := token[1:-1]) in _CAPTURES:
            wildcards += "?*"
            expression += f"(?P={name})" if f"(?P<{name}>" in expression else f"(?P<{name}>[^/]+?)"
        else:
            known = ", ".join(f"{{{each}}}" for each in _CAPTURES)
            raise FacewrightError(f"The pattern '{text}' has {token}. It can have {known}.")
    return wildcards, re.compile(expression, re.IGNORECASE | re.DOTALL)


def _inside(folder: Path, labels: Mapping[str, str], out: Path) -> Iterator[Found]:
    def refuse(error: OSError) -> None:
        raise FacewrightError(f"Cannot read '{error.filename}': {error.strerror}.") from error

    seen = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        here = Path(parent)
        if (real := os.path.realpath(here)) in seen:  # a link that leads back
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(
            name for name in folders if not name.startswith(".") and not _is_ours(here / name, out)
        )
        paths = [here / name for name in sorted(names) if not name.startswith(".")]
        paths = [path for path in paths if path.suffix.lower() in _TAKE_LIKE]
        paths = [path for path in paths if not _was_delivered(path, out)]
        # A movie beside a take of the same name is its reference, as Live Link Face records one.
        stems = {path.stem for path in paths if path.suffix.lower() in (*TAKE_EXTENSIONS, ".csv")}
        stems |= {stem.rpartition("_")[0] for stem in stems}  # as in `take_raw.csv`
        for path in paths:
            if path.suffix.lower() not in MOVIE_EXTENSIONS or path.stem not in stems:
                yield Found(path, labels, in_folder=True)
        if not stems and not folders and _sequence_kind(names):
            yield Found(here, labels, in_folder=here != folder)


def _sequence_kind(names: list[str]) -> Kind | None:
    """Return what a folder of numbered files is a take of."""
    stems = map(os.path.splitext, names)
    numbered = [extension.lower() for stem, extension in stems if stem[-1:].isdigit()]
    if numbered.count(".obj") > 1:
        return "meshes"
    return "video" if sum(map(numbered.count, _IMAGE_EXTENSIONS)) >= _FEWEST_IMAGES else None


def _is_ours(folder: Path, out: Path) -> bool:
    """Whether a batch writes this folder, be it this batch or an earlier one."""
    return folder in (out, out / FAILURES_FOLDER) or os.path.isdir(folder / STATE_FOLDER)


def _was_delivered(path: Path, out: Path) -> bool:
    """Whether an earlier run wrote this, when takes and deliveries share a folder."""
    if not path.is_relative_to(out):
        return False
    if path.suffix == ".json":
        return path == out / "report.json" or os.path.isfile(path.with_suffix(""))
    return path.is_relative_to(out / FAILURES_FOLDER) or os.path.isfile(sidecar_of(path))
