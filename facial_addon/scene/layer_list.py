"""A face's layers across the owners of its controls: find them, name them and make them."""

import uuid
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from bpy.types import Object

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from ...core.settings import did_you_mean
from .face_parts import check_face, scene_of, update_transforms
from .fcurves import check_animatable
from .layer_baking import settle, start_base
from .layer_stack import Stack
from .layer_takes import present_take
from .layer_tracks import Track, layer_tracks
from .names import clipped, numbered
from .record import stored_record

EDITS = "Edits"
FAINT = 0.01  # a layer of less strength takes no edits


def editable_stack(face: Object) -> Stack:
    check_face(face)
    stack = Stack(face)
    if not stack.owners:
        raise FacewrightError(f"'{face.name}' has no sliders to animate. Choose another head.")
    for owner in stack.owners:
        check_animatable(owner, face.name)
        animation = owner.animation_data
        if animation and (not animation.use_nla or any(t.is_solo for t in animation.nla_tracks)):
            raise FacewrightError(
                f"The NLA of '{face.name}' is off, or one of its tracks is soloed, so layers would "
                "not play. Change that in the NLA editor."
            )
    return stack


def finish(
    stack: Stack, level: str, names: Collection[str] | None = None, renewed: str = ""
) -> None:
    """Settle the layers after a change to one of this mode, and show the result."""
    settle(stack, level, names, renewed)
    update_transforms(stack.face)


def layers_by_key(owners: Sequence[Any]) -> dict[str, list[Track]]:
    """Return each layer's tracks by its key, oldest layer first."""
    found: dict[str, list[Track]] = {}
    for track in (
        t for o in sorted(owners, key=lambda o: o.id_type != "KEY") for t in layer_tracks(o)
    ):
        found.setdefault(track.key, []).append(track)
    return dict(sorted(found.items(), key=lambda item: item[1][0].notes["order"]))


def named_layer(stack: Stack, name: str) -> list[Track]:
    layers = {tracks[0].track.name: tracks for tracks in layers_by_key(stack.owners).values()}
    if name not in layers:
        raise FacewrightError(
            f"'{stack.face.name}' has no layer '{name}'.{did_you_mean(name, [*layers])}"
        )
    return layers[name]


def stored_name(name: str) -> str:
    """Return as much of the name as a track keeps."""
    if not name.strip():
        raise FacewrightError("A layer needs a name. Give it one.")
    return name.encode()[:63].decode(errors="ignore")


def free_name(stack: Stack, name: str) -> str:
    taken = {tracks[0].track.name for tracks in layers_by_key(stack.owners).values()}
    return numbered(name, taken, clipped(name, 58))


def take_notes(stack: Stack) -> dict[str, Any]:
    return present_take(stack.face, stack.owners) or {"name": "", "duration": -1.0, "start": 0.0}


def new_layer(stack: Stack, name: str, mode: str, owners: Sequence[Any]) -> str:
    orders = [tracks[0].notes["order"] for tracks in layers_by_key(stack.owners).values()]
    key, owner = uuid.uuid4().hex, owners[0] if owners else stack.owners[-1]
    start_base(stack.playback[owner])
    notes = {
        "key": key,
        "mode": mode,
        "order": max(orders, default=0) + 1,
        "take": take_notes(stack),
    }
    Track.new(owner, name, notes)
    return key


def extend_layer(stack: Stack, key: str, owners: Sequence[Any]) -> dict[Any, Track]:
    """Return the layer's tracks by owner, adding one like the first to each of these owners."""
    tracks = {track.owner: track for track in layers_by_key(stack.owners)[key]}
    first = next(iter(tracks.values()))
    for owner in (each for each in dict.fromkeys(owners) if each not in tracks):
        track = tracks[owner] = Track.new(owner, first.track.name, first.notes.to_dict())
        track.track.mute = first.muted
        track.fit(first.shift)
        if first.strip.use_animated_influence:
            track.set_strength(first.strength(np.array([scene_of(stack.face).frame_current]))[0])
    for track in tracks.values():
        track.own_action()
    stack.look_again()
    return tracks


def edit_layer(stack: Stack, at: Floats) -> str:
    """Return the chosen edit layer if it shows, else the newest that does, else a new one."""
    usable = [
        key
        for key, tracks in layers_by_key(stack.owners).items()
        if tracks[0].notes["mode"] == "EDIT"
        if all(not t.muted and t.is_plain and t.strength(at)[0] >= FAINT for t in tracks)
    ]
    record = stored_record(stack.face)
    if record.get("active_layer") not in usable:
        owners = [owner for owner, playback in stack.playback.items() if playback.base]
        name = free_name(stack, EDITS)
        record["active_layer"] = usable[-1] if usable else new_layer(stack, name, "EDIT", owners)
    return str(record["active_layer"])
