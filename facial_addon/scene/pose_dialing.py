"""Dial a library's poses in, each as a layer of its own."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bpy.types import Object

from ...core.rig.places import ANYWHERE, DIALS, Place, dial_amounts
from . import layers
from .face_parts import scene_of
from .layer_tracks import layer_tracks
from .pose_store import Dialing, StoredPose

_PREFIX = "Pose: "


def layer_name(pose: str) -> str:
    return _PREFIX + pose


def dialed_poses(face: Object) -> set[str]:
    """Return the names of the poses that have a layer. Safe in draw code."""
    owners = layers.listed_owners(face)
    names = (each.track.name for owner in owners for each in layer_tracks(owner))
    return {name.removeprefix(_PREFIX) for name in names if name.startswith(_PREFIX)}


def present_dialing(pose: StoredPose, dialed: set[str]) -> Dialing:
    """Return the pose's dials, with no amount if its layer was removed or renamed elsewhere."""
    dialing = pose.dialing
    return replace(dialing, amount=0.0) if dialing.shows and pose.name not in dialed else dialing


def turned(face: Object, dialing: Dialing, changes: Mapping[str, Any]) -> Dialing:
    """Return the dials with these changes, and whatever more it takes for them to show."""
    dials = {name: changes[name] for name in DIALS if name in changes}
    fields = {name: value for name, value in changes.items() if name not in DIALS}
    if any(dials.values()) and not dialing.amount:
        fields.setdefault("amount", 1.0)
    if fields.get("amount") and not dials and not any(dialing.dials.values()):
        dials = dict.fromkeys(DIALS, 1.0)
    if "first" in fields or "last" in fields:
        fields.setdefault("use_range", True)
        fields.setdefault("first", min(dialing.first, fields.get("last", 0)))
        fields.setdefault("last", max(dialing.last, fields["first"]))
    elif fields.get("use_range") and not dialing.use_range and dialing.first == dialing.last:
        fields["first"] = fields["last"] = scene_of(face).frame_current
    return replace(dialing, dials={**dialing.dials, **dials}, **fields)


def dial_in(face: Object, pose: StoredPose, dialing: Dialing, places: Mapping[str, Place]) -> None:
    """Make, update or remove the pose's layer, given the place of each of the face's controls."""
    name, values = layer_name(pose.name), pose.values
    if dialing.shows:
        # Taking over also stills what the pose leaves at rest, unless that is no known part.
        stilled = dialing.mode == "REPLACE"
        moved = {
            control: place
            for control, place in places.items()
            if control in values or (stilled and place != ANYWHERE)
        }
        amounts = dial_amounts(moved, dialing.dials, dialing.amount)
        span = (dialing.first, dialing.last, dialing.fade) if dialing.use_range else None
        mode: Any = dialing.mode
        layers.set_pose_layer(face, name, values, amounts, mode, span)
    elif pose.name in dialed_poses(face):
        layers.remove_layer(face, name)
    pose.dialing = dialing
