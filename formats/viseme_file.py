"""A rig's visemes as JSON."""

import json
from pathlib import Path

from ..core.errors import FacewrightError
from ..core.speech.visemes import VisemeSet
from .json_fields import read_marked_json, within
from .output import whole_file

_MAX_CONTROLS = 5_000
_LARGEST_VALUE = 1000
_KIND, _VERSION = "facewright visemes", 1


def write_visemes(path: Path | str, visemes: VisemeSet) -> None:
    poses = {
        name: {control: float(value) for control, value in pose.items()}
        for name, pose in visemes.poses.items()
    }
    stored = {"kind": _KIND, "version": _VERSION, "visemes": poses}
    with whole_file(path) as temporary:
        temporary.write_text(json.dumps(stored, indent=2, ensure_ascii=False) + "\n", "utf-8")


def read_visemes(path: Path | str) -> VisemeSet:
    path = Path(path)
    otherwise = "holds no visemes. Choose a file written by `lipsync --save-visemes`"
    stored = read_marked_json(path, _KIND, _VERSION, otherwise)
    poses = stored.get("visemes")
    if not isinstance(poses, dict) or not poses:
        raise FacewrightError(f"'{path.name}' has no visemes, or is damaged. Save it again.")
    for name, pose in poses.items():
        if not isinstance(pose, dict) or not all(
            within(value, -_LARGEST_VALUE, _LARGEST_VALUE) for value in pose.values()
        ):
            raise FacewrightError(
                f"In '{path.name}', the viseme {name[:80]!r} must have values up to "
                f'{_LARGEST_VALUE}, like {{"jawOpen": 0.5}}.'
            )
    if len(set().union(*poses.values())) > _MAX_CONTROLS:
        raise FacewrightError(
            f"'{path.name}' uses more than {_MAX_CONTROLS:,} controls. Remove those at rest."
        )
    try:
        return VisemeSet(poses)
    except FacewrightError as error:
        raise FacewrightError(f"In '{path.name}': {error}") from None
