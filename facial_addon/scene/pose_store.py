"""A face's pose library, in its record: each pose's values, picture and dials."""

import base64
import json
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from bpy.types import Object

from ...core.errors import FacewrightError
from ...core.rig.places import DIALS
from ...core.settings import did_you_mean
from .names import clipped, numbered
from .record import record_section

VERSION = 1
PICTURE_SIZE = 160  # pixels; a picture is RGBA bytes, from the bottom row up
_LONGEST_NAME = 56  # bytes, so that its layer's name fits an NLA track


@dataclass(frozen=True)
class Dialing:
    """How a pose is dialed in. It holds from `first` to `last` if `use_range`, or else always."""

    amount: float = 0.0
    dials: Mapping[str, float] = field(default_factory=lambda: dict.fromkeys(DIALS, 0.0))
    mode: str = "ADD"
    use_range: bool = False
    first: int = 1
    last: int = 1
    fade: int = 8

    @property
    def shows(self) -> bool:
        return self.amount > 0 and any(self.dials.values())


class StoredPose:
    """One pose in the record. Do not keep it across an undo step."""

    def __init__(self, item: Any) -> None:
        self._item = item

    @property
    def name(self) -> str:
        return str(self._item["name"])

    @name.setter
    def name(self, name: str) -> None:
        self._item["name"] = name

    @property
    def values(self) -> dict[str, float]:
        return dict(json.loads(self._item["values"]))

    @property
    def dialing(self) -> Dialing:
        return Dialing(**json.loads(self._item.get("dialing", "{}")))

    @dialing.setter
    def dialing(self, dialing: Dialing) -> None:
        self._item["dialing"] = json.dumps(asdict(dialing))

    @property
    def picture_id(self) -> str:
        """The same for the same picture, and empty if there is none."""
        return str(self._item["picture_id"])

    @property
    def picture(self) -> bytes:
        return zlib.decompress(base64.b64decode(self._item["picture"]))

    def set_pose(self, values: Mapping[str, float], picture: bytes) -> None:
        # As JSON, since a control's name may be longer than a property's.
        self._item["values"] = json.dumps(dict(values))
        self._item["picture"] = base64.b64encode(zlib.compress(picture)).decode()
        self._item["picture_id"] = f"{zlib.crc32(picture):08x}" if picture else ""


def stored_poses(face: Object) -> list[StoredPose]:
    """Return the face's poses, oldest first. Safe in draw code."""
    items = _library(face).get("items", {})
    return [StoredPose(items[key]) for key in sorted(items.keys(), key=int)]


def chosen_pose(face: Object) -> StoredPose | None:
    """Return the pose whose dials the panel shows."""
    name = _library(face).get("chosen")
    return next((pose for pose in stored_poses(face) if pose.name == name), None)


def choose_pose(face: Object, name: str) -> None:
    _library(face, create=True)["chosen"] = name


def find_pose(face: Object, name: str) -> StoredPose:
    """Return the pose of this name, or with no name the chosen one, to be changed."""
    if stored_poses(face):
        _library(face, create=True)  # a linked face's record is copied on the first change
    poses = {pose.name: pose for pose in stored_poses(face)}
    if pose := poses.get(name) if name else chosen_pose(face):
        return pose
    if not name:
        raise FacewrightError("No pose is chosen. Click a picture, or give a pose's name.")
    raise FacewrightError(f"'{face.name}' has no pose '{name}'.{did_you_mean(name, list(poses))}")


def add_pose(face: Object, name: str, values: Mapping[str, float], picture: bytes) -> StoredPose:
    """Add a pose, numbering its name if that is taken."""
    name, items = free_name(face, name), _library(face, create=True)["items"]
    key = str(max(map(int, items.keys()), default=0) + 1)
    items[key] = {"name": name}
    pose = StoredPose(items[key])
    pose.set_pose(values, picture)
    return pose


def delete_pose(face: Object, name: str) -> None:
    items = _library(face, create=True)["items"]
    del items[next(key for key, item in items.items() if item["name"] == name)]


def free_name(face: Object, name: str) -> str:
    """Return the name, shortened and numbered as need be."""
    if not name.strip():
        raise FacewrightError("A pose needs a name. Give it one.")
    taken = {pose.name for pose in stored_poses(face)}
    name = clipped(name.strip(), _LONGEST_NAME)
    return numbered(name, taken, clipped(name, _LONGEST_NAME - 5))


def _library(face: Object, create: bool = False) -> Any:
    return record_section(face, "poses", VERSION, {"items": {}} if create else None) or {}
