"""A library's list of clips, as JSON that a person can read and merge."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ..core.errors import FacewrightError
from ..core.motion.clips import MAX_FRAME, MAX_RATE, Clip, parse_tags
from .json_fields import Fields, read_marked_json
from .output import relative_path, whole_file
from .reading import MAX_JSON_BYTES

_KIND, _VERSION = "facewright-clips", 1


@dataclass(frozen=True)
class ClipList:
    """Clips, and the files of those takes that are known to have one."""

    clips: tuple[Clip, ...] = ()
    takes: Mapping[str, Path] = field(default_factory=dict)


def write_clip_list(path: Path | str, listed: ClipList) -> None:
    """Write a clip on each line. Paths are relative, so the list moves with its takes."""
    folder = Path(path).resolve().parent
    takes = {name: relative_path(file, folder) for name, file in listed.takes.items()}
    clips = ",\n".join(f"    {json.dumps(asdict(c), ensure_ascii=False)}" for c in listed.clips)
    text = (
        f'{{\n  "kind": "{_KIND}",\n  "version": {_VERSION},\n'
        f'  "takes": {json.dumps(takes, ensure_ascii=False)},\n  "clips": [\n{clips}\n  ]\n}}\n'
    ).encode(errors="replace")
    if len(text) > MAX_JSON_BYTES:
        raise FacewrightError(
            f"{len(listed.clips):,} clips are too many for one list, which holds "
            f"{MAX_JSON_BYTES / 1e6:g} MB. Keep a list for each part of the shoot."
        )
    with whole_file(path) as temporary:
        temporary.write_bytes(text)


def read_clip_list(path: Path | str) -> ClipList:
    path = Path(path)
    otherwise = (
        "is not a list of clips. Choose a file written by Save List or by 'facewright library'"
    )
    stored = read_marked_json(path, _KIND, _VERSION, otherwise)
    owner = Fields(stored, f"'{path.name}'")
    clips, takes = stored.get("clips"), stored.get("takes", {})
    if not (isinstance(clips, list) and all(isinstance(each, dict) for each in clips)):
        raise owner.refuse("clips", "a list of clips")
    if not (isinstance(takes, dict) and all(_is_path(each) for each in takes.values())):
        raise owner.refuse("takes", "a path for each name")
    folder = path.resolve().parent
    return ClipList(
        tuple(_clip(each, f"clip {n} in '{path.name}'") for n, each in enumerate(clips, 1)),
        {name: folder / relative for name, relative in takes.items()},
    )


def _clip(stored: dict[str, Any], owner: str) -> Clip:
    fields = Fields({"note": "", "automatic": False} | stored, owner)
    tags = stored.get("tags", [])
    if not (isinstance(tags, list) and all(isinstance(tag, str) for tag in tags)):
        raise fields.refuse("tags", "a list of words")
    first = int(fields.number("first", 1, MAX_FRAME, whole=True))
    return Clip(
        fields.text("source"),
        first,
        int(fields.number("last", first, MAX_FRAME, whole=True)),
        parse_tags(tags),
        fields.text("note"),
        float(fields.number("rate", 1e-6, MAX_RATE)),
        fields.flag("automatic"),
    )


def _is_path(value: object) -> bool:
    return isinstance(value, str) and "\0" not in value
