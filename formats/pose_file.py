"""A pose library as JSON."""

from pathlib import Path

from ..core.errors import FacewrightError
from ..core.rig.poses import Poses
from .json_fields import are_values, read_marked_json, write_json

MAX_POSES = 500
_MAX_CONTROLS = 5_000
_LARGEST_VALUE = 1000
_KIND, _VERSION = "facewright poses", 1


def write_poses(path: Path | str, poses: Poses) -> None:
    stored = {
        "kind": _KIND,
        "version": _VERSION,
        "poses": {name: dict(values) for name, values in poses.values.items()},
        "controls": list(poses.controls),
    }
    write_json(path, stored)


def read_poses(path: Path | str) -> Poses:
    path = Path(path)
    otherwise = "is not a pose library. Choose a file written by Export Poses"
    stored = read_marked_json(path, _KIND, _VERSION, otherwise)
    poses, controls = stored.get("poses"), stored.get("controls", [])
    are_names = isinstance(controls, list) and all(isinstance(name, str) for name in controls)
    if not (isinstance(poses, dict) and poses and are_names):
        raise FacewrightError(f"'{path.name}' has no poses, or is damaged. Export it again.")
    for name, values in poses.items():
        if not (name.strip() and name.isprintable() and are_values(values, _LARGEST_VALUE)):
            raise FacewrightError(
                f"In '{path.name}', the pose {name[:80]!r} must have a name in plain text, and "
                f'values up to {_LARGEST_VALUE} like {{"jawOpen": 0.5}}.'
            )
    for count, limit, what in (
        (len(poses), MAX_POSES, "poses"),
        (len(set(controls).union(*poses.values())), _MAX_CONTROLS, "controls"),
    ):
        if count > limit:
            raise FacewrightError(
                f"'{path.name}' has {count:,} {what}, past the limit of {limit:,}. Split it."
            )
    return Poses(poses, controls)
