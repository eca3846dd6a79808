"""A rig's visemes as JSON."""

from pathlib import Path

from ..core.errors import FacewrightError
from ..core.speech.visemes import VisemeSet
from .json_fields import are_values, read_marked_json, write_json

_MAX_CONTROLS = 5_000
_LARGEST_VALUE = 1000
_KIND, _VERSION = "facewright visemes", 1


def write_visemes(path: Path | str, visemes: VisemeSet) -> None:
    poses = {
        name: {control: float(value) for control, value in pose.items()}
        for name, pose in visemes.poses.items()
    }
    stored = {"kind": _KIND, "version": _VERSION, "visemes": poses}
    write_json(path, stored)


def read_visemes(path: Path | str) -> VisemeSet:
    path = Path(path)
    otherwise = "holds no visemes. Choose a file written by `lipsync --save-visemes`"
    stored = read_marked_json(path, _KIND, _VERSION, otherwise)
    poses = stored.get("visemes")
    if not isinstance(poses, dict) or not poses:
        raise FacewrightError(f"'{path.name}' has no visemes, or is damaged. Save it again.")
    for name, pose in poses.items():
        if not are_values(pose, _LARGEST_VALUE):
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
