"""A face's lines of speech and its visemes, in its record."""

import json
from dataclasses import dataclass
from typing import Any

from bpy.types import Object

from ...core.errors import FacewrightError
from ...core.settings import did_you_mean
from ...core.speech.timings import Phone
from ...core.speech.visemes import VisemeSet
from .record import record_section

VERSION = 1


@dataclass(frozen=True)
class Line:
    key: str  # also on its markers and its sound strip
    name: str
    start: float  # the frame of time zero
    phones: tuple[Phone, ...]
    sound: str = ""  # the file's path

    @property
    def layer(self) -> str:
        return layer_name(self.name)


def layer_name(line: str) -> str:
    return f"Lip Sync: {line}"


def speech_record(face: Object, create: bool = True) -> Any:
    return record_section(face, "speech", VERSION, {"lines": {}} if create else None) or {}


def line_entries(face: Object) -> list[Any]:
    """Return each line's `key`, `name` and `start`, in order of time. Safe in draw code."""
    entries = speech_record(face, create=False).get("lines", {}).values()
    return sorted(entries, key=lambda entry: (entry["start"], entry["name"]))


def stored_lines(face: Object) -> list[Line]:
    return [
        Line(
            entry["key"],
            entry["name"],
            entry["start"],
            tuple(Phone(*each) for each in json.loads(entry["phones"])),
            entry["sound"],
        )
        for entry in line_entries(face)
    ]


def named_lines(face: Object, name: str) -> list[Line]:
    """Return the line of this name, or all for no name."""
    lines = stored_lines(face)
    if name and name not in (names := [line.name for line in lines]):
        raise FacewrightError(f"'{face.name}' has no line '{name}'.{did_you_mean(name, names)}")
    return [line for line in lines if name in ("", line.name)]


def store_line(face: Object, line: Line) -> None:
    speech_record(face)["lines"][line.key] = vars(line) | {"phones": json.dumps(line.phones)}


def forget_line(face: Object, line: Line) -> None:
    speech_record(face)["lines"].pop(line.key, None)


def stored_visemes(face: Object) -> VisemeSet | None:
    """Return the visemes that were edited, learned or imported. The rest are the defaults."""
    poses = json.loads(speech_record(face, create=False).get("visemes", "{}"))
    return VisemeSet(poses) if poses else None


def store_visemes(face: Object, visemes: VisemeSet | None) -> None:
    poses = visemes.poses.items() if visemes else ()
    speech_record(face)["visemes"] = json.dumps({name: dict(pose) for name, pose in poses})


def edited_viseme(face: Object) -> str:
    """Return the viseme that the face shows for editing, if any."""
    return str(speech_record(face, create=False).get("editing", {}).get("viseme", ""))
