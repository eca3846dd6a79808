"""Which performance an action holds, so that layers stay with the one that they were made on."""

import uuid
from collections.abc import Iterable
from typing import Any

import bpy
import numpy as np
from bpy.types import Action, Object

from ...core.rig.curves import ControlCurves
from .face_parts import scene_of
from .fcurves import (
    HAS_SLOTS,
    action_curves,
    find_curve,
    key_frames,
    read_fields,
    sample_curve,
    slot_curves,
)
from .layer_baking import mask, prepare, settle
from .layer_stack import Stack
from .layer_targets import Target, face_owners
from .layer_tracks import layer_tracks, tracks_of
from .record import check_version, stored_record
from .timing import Timing

VERSION = 1
_TAG = "facewright_take"
_DENSE = 12  # keys on a curve, about a frame apart, that no one set by hand
_LINEAR = 1


def mark_take(
    face: Object, actions: Iterable[Action], name: str, start: float, duration: float
) -> None:
    """Note on the face's new actions what they hold, and bring its layers into line.

    Layers of this take move with its first frame. Those of another are muted until it returns.
    """
    record, owners = stored_record(face), face_owners(face)
    if "character" not in record:
        record["character"] = uuid.uuid4().hex
    record["takes_keyed"] = record.get("takes_keyed", 0) + 1
    take: dict[str, Any] = {"name": name, "duration": round(duration, 2), "start": float(start)}
    whose = {"version": VERSION, "character": record["character"], "number": record["takes_keyed"]}
    for action in actions:
        action[_TAG] = take | whose
    for track in (track for owner in owners for track in layer_tracks(owner)):
        track.own_action()
        notes = track.notes
        if _is_same(notes["take"], take):
            track.fit(track.shift + take["start"] - notes["take"]["start"])
            notes["take"] = take
            if notes.pop("set_aside", None):
                track.track.mute = False
        elif not notes["take"]["name"]:  # made before there was any take
            notes["take"] = take
        elif not track.muted:
            track.track.mute, notes["set_aside"] = True, True
    follow_take(face)


def follow_take(face: Object) -> None:
    """Key again what the layers derive from the take, which has changed."""
    if not any(map(tracks_of, face_owners(face))):
        return
    stack = Stack(face)
    for owner in (o for o, playback in stack.playback.items() if playback.has_others_above()):
        for track in tracks_of(owner):  # or a take that was pushed down would add to this one
            track.move_to_top()
    stack.look_again()
    heads = stored_record(face, create=False).get("head_targets", {}).values()
    for owner, playback in stack.playback.items():
        if playback.base and playback.base.notes["blend"] == "REPLACE":
            bones = [entry["bone"] for entry in heads if entry.get("object") == owner]
            starts = tuple(
                f'pose.bones["{bpy.utils.escape_identifier(bone)}"].' if bone else "delta_"
                for bone in bones
            )
            solved = [p for t in stack.targets if t.owner == owner for p in t.properties]
            solved += [each for each in playback.keyed if each[0].startswith(starts)]
            playback.base.own_action()
            mask(playback, playback.base, solved)
    prepare(stack, stack.layered())
    settle(stack)


def present_take(face: Object, owners: Iterable[Any]) -> dict[str, Any] | None:
    """Return the name, duration and first frame of the take that the face plays, if it has one."""
    owners = [owner for owner in owners if len(action_curves(owner))]
    marks = [_mark(face, owner.animation_data.action) for owner in owners]
    if newest := max(filter(None, marks), key=lambda mark: mark["number"], default=None):
        return {field: newest[field] for field in ("name", "duration", "start")}
    # Keyed by an earlier version, or imported with the character.
    solve = stored_record(face, create=False).get("solve")
    for target in Stack(face).first.values() if owners else ():
        curve = find_curve(target.owner, target.path, target.indices[-1])
        if curve and (_is_captured(curve) or (solve and len(curve.keyframe_points) > 1)):
            name = target.owner.animation_data.action.name.removesuffix(f" ({target.owner.name})")
            stem, _, number = name.rpartition(".")
            name = stem if len(number) == 3 and number.isdigit() else name
            return {"name": name, "duration": -1.0, "start": curve.range()[0]}
    return None


def set_aside_warnings(face: Object) -> tuple[str, ...]:
    """Return a warning if layers are muted because they were made on another take."""
    tracks = (track for owner in face_owners(face) for track in layer_tracks(owner))
    takes = sorted({t.notes["take"]["name"] for t in tracks if t.muted and "set_aside" in t.notes})
    names = ", ".join(f"'{name}'" for name in takes)
    warning = (
        f"The layers made on {names} are muted, since this is another take. They come back with "
        "their own. To use them here, unmute them under Pose > Layers."
    )
    return (warning,) if takes else ()


def belongs_to(notes: Any, take: dict[str, Any] | None) -> bool:
    return take is None or not notes["take"]["name"] or _is_same(notes["take"], take)


def solved_takes(face: Object) -> list[ControlCurves]:
    """Return the latest solve of every take that was put on this face and is still in the file.

    They are sampled on the scene's frames, without layers.
    """
    return [take for _, take in named_takes(face)]


def named_takes(face: Object) -> list[tuple[str, ControlCurves]]:
    """Return `solved_takes`, each after its name. Takes of different lengths may share one."""
    stack, latest = Stack(face), dict[Any, Any]()
    marked = [(mark, action) for action in bpy.data.actions if (mark := _mark(face, action))]
    for mark, _ in sorted(marked, key=lambda pair: pair[0]["number"]):
        latest[mark["name"], mark["duration"]] = mark["number"]
    playing = [owner.animation_data.action for owner in stack.owners if len(action_curves(owner))]
    groups = [
        (name, [action for mark, action in marked if mark["number"] == number])
        for (name, _), number in latest.items()
    ]
    is_marked = any(_mark(face, action) for action in playing)
    if not is_marked and (present := present_take(face, stack.owners)):
        groups.append((present["name"], playing))
    takes = ((name, _read(stack, sorted(each, key=playing.__contains__))) for name, each in groups)
    return [(name, take) for name, take in takes if take]


def _read(stack: Stack, actions: Iterable[Action]) -> ControlCurves | None:
    curves = {
        (curve.data_path, curve.array_index): curve
        for action in actions
        for slot in (action.slots if HAS_SLOTS else [None])
        for curve in slot_curves(action, slot)
        if len(curve.keyframe_points)
    }
    targets: list[Target] = [
        target
        for target in dict.fromkeys(stack.first.values())
        if all(each in curves for each in target.properties)
    ]
    if not targets:
        return None
    ends = [end for target in targets for end in curves[target.properties[0]].range()]
    frames, columns = np.arange(min(ends), max(ends) + 0.5), dict[str, Any]()
    for target in targets:
        take = np.column_stack([sample_curve(curves[each], frames) for each in target.properties])
        values = np.clip(target.controls(take, 0 * take), *target.limits())
        columns |= dict(zip(target.names, values.T, strict=True))
    times = (frames - frames[0]) / Timing.of(scene_of(stack.face)).fps
    return ControlCurves(tuple(columns), times, np.column_stack(list(columns.values())))


def _mark(face: Object, action: Action) -> Any:
    mark = action.get(_TAG)
    if mark is None or mark["character"] != stored_record(face, create=False).get("character"):
        return None
    check_version(mark, VERSION, action)
    return mark


def _is_same(one: Any, other: Any) -> bool:
    """A duration below zero is unknown."""
    durations = one["duration"], other["duration"]
    return bool(one["name"] == other["name"] and (min(durations) < 0 or np.ptp(durations) < 0.015))


def _is_captured(curve: Any) -> bool:
    if len(curve.keyframe_points) < _DENSE:
        return False
    straight = (
        read_fields(curve.keyframe_points, ["interpolation"])["interpolation"] == _LINEAR
    ).all()
    return bool(np.median(np.diff(key_frames(curve))) <= (2.5 if straight else 1.01))
