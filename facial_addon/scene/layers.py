"""Animation layers over a take: edits that fade out, and poses or curves that add or take over.

docs/layers.md describes what they are made of.
"""

import math
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, Literal, NamedTuple

import numpy as np
from bpy.types import Object

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from ...core.settings import did_you_mean
from .face_parts import check_face, scene_of, update_transforms
from .fcurves import check_animatable
from .layer_baking import NOTHING, Source, prepare, settle, start_base
from .layer_fades import SAME_FRAME, Edit, add_fade, clear_span, ease
from .layer_stack import Stack, summed
from .layer_takes import belongs_to, present_take
from .layer_takes import solved_takes as solved_takes
from .layer_targets import face_owners
from .layer_tracks import Track, layer_tracks, tracks_of
from .record import stored_record

Mode = Literal["ADD", "REPLACE"]
DEFAULT_FADE = 8  # frames
_EDITS = "Edits"
_LAST_FRAME = 1_048_574  # Blender's own
_FAINT = 0.01  # a layer of less strength takes no edits


class Layer(NamedTuple):
    """What a list says about a layer."""

    name: str
    mode: str  # EDIT, ADD or REPLACE
    muted: bool
    strength: float
    edits: tuple[Edit, ...]
    other_take: str  # the take that it was made on, if the face now plays another
    active: bool


def takes_layers(face: Object) -> bool:
    """Whether the face plays a solved or imported take, or has layers, so edits belong on one."""
    owners = face_owners(face)
    playing = (not track.muted for owner in owners for track in layer_tracks(owner))
    return any(playing) or present_take(face, owners) is not None


def list_layers(face: Object) -> list[Layer]:
    """Return the face's layers, oldest first. This changes nothing, so it is safe in draw code."""
    owners = face_owners(face)
    found = _layers(owners)
    take = present_take(face, owners) if found else None
    now = np.array([scene_of(face).frame_current_final])
    active = stored_record(face, create=False).get("active_layer")
    active = active if active in found else next(reversed(found), None)
    return [
        Layer(
            first.track.name,
            first.notes["mode"],
            first.muted,
            float(first.strength(now)[0]),
            tuple(_edits(first)),
            "" if belongs_to(first.notes, take) else first.notes["take"]["name"],
            key == active,
        )
        for key, (first, *_) in found.items()
    ]


def read_layered(face: Object, names: Sequence[str], frames: Floats) -> Floats:
    """Return the controls (F, C) at these scene frames, as Blender plays them with all layers."""
    return Stack(face).shown(names, np.asarray(frames, float))


def add_edit(
    face: Object,
    offsets: Mapping[str, float],
    frame: float,
    fade: tuple[float, float] | None = None,
) -> None:
    """Add these offsets to what the frame shows, on the edit layer, easing out on both sides.

    `fade` is the frames before and after at which nothing is left, by default the panel's choice.
    It ends early at a frame that is already edited. A slider that has no keys is taken as it now
    stands, so put back any preview first.
    """
    fade = _chosen_fade(face) if fade is None else fade
    _check_numbers([*offsets.values()], [frame, frame - fade[0], frame + fade[1]])
    if min(fade) < 0:
        raise FacewrightError("A fade cannot be negative. Give the frames before and after.")
    stack = _editable(face)
    stack.check_names(offsets)
    offsets = {name: offset for name, offset in offsets.items() if abs(offset) > NOTHING}
    if not offsets:
        return
    at, targets = np.array([float(frame)]), stack.targets_of(offsets)
    prepare(stack, targets)
    key = _edit_layer(stack, at)
    tracks = _extended(stack, key, [target.owner for target in targets])
    layers = _layers(stack.owners).values()
    corrected = [each.frame for first, *_ in layers if not first.muted for each in _edits(first)]
    edit = _between(Edit(frame, frame - max(fade[0], 1), frame + max(fade[1], 1)), corrected)

    takes, steps = stack.takes(dict.fromkeys(targets, at)), dict[str, float]()
    for target, take in takes.items():
        present, track = (
            summed(stack.playback[target.owner].layers, target, at),
            tracks[target.owner],
        )
        controls = target.controls(take, present)
        for column, name in enumerate(target.names):
            # What shows may be a limit that the layers' sum has passed.
            value, limits = controls[0, column], target.limits()[:, column]
            if name in offsets:
                wanted = np.clip(np.clip(value, *limits) + offsets[name], *limits)
                controls[0, column] += steps.setdefault(name, wanted - value)
        changes = (target.offsets(take, present, controls) - present)[0]
        for each, change in zip(target.properties, changes, strict=True):
            if abs(change) > NOTHING:
                strength = max(track.strength(at)[0], _FAINT)
                add_fade(track.ensure(*each), edit.moved(-track.shift), change / strength)
    edits = _edits(next(iter(tracks.values())))
    same = [edit, *(each for each in edits if abs(each.frame - frame) < SAME_FRAME)]
    merged = Edit(frame, min(each.first for each in same), max(each.last for each in same))
    for track in tracks.values():
        _store_edits(track, [merged, *(each for each in edits if each not in same)])
    _finish(stack, names=offsets)


def clear_edits(face: Object, frame: float, layer: str | None = None) -> int:
    """Remove the edits at this frame from one layer, or from all that play. Return how many.

    Neighboring edited frames keep their values.
    """
    stack, count = _editable(face), 0
    chosen = [_named(stack, layer)] if layer is not None else _layers(stack.owners).values()
    for tracks in (each for each in chosen if layer is not None or not each[0].muted):
        edits = _edits(tracks[0])
        for gone in (each for each in edits if abs(each.frame - frame) < SAME_FRAME):
            count += 1
            for track in tracks:
                _refade(track, edits, gone, None)
    _finish(stack)
    return count


def set_fade(face: Object, layer: str, frame: float, fade: tuple[float, float]) -> None:
    """Give an edit another fade. Every edited frame keeps its values."""
    _check_numbers([], [frame - fade[0], frame + fade[1]])
    stack = _editable(face)
    tracks = _named(stack, layer)
    edits = _edits(tracks[0])
    old = next((each for each in edits if abs(each.frame - frame) < SAME_FRAME), None)
    if old is None:
        raise FacewrightError(f"'{layer}' has no edit at frame {frame:g}. Go to an edited frame.")
    new = Edit(old.frame, old.frame - max(fade[0], 1), old.frame + max(fade[1], 1))
    for track in tracks:
        _refade(track, edits, old, new)
    _finish(stack)


def set_pose_layer(
    face: Object,
    name: str,
    values: Mapping[str, float],
    amounts: Mapping[str, float],
    mode: Mode = "ADD",
    span: tuple[float, float, float] | None = None,
) -> None:
    """Make or update a layer that adds amount * value, or blends from the take to the value.

    `span` is the first and last frames at which it is whole, and the frames of fade outside them.
    Without one it holds throughout. A control with no amount is left alone.
    """
    frames, weights = np.zeros(1), np.ones(1)
    if span is not None:
        first, last, fade = span[0], span[1], max(span[2], 1)
        _check_numbers([], [first - fade, last + fade])
        if last < first:
            raise FacewrightError(f"The frames of '{name}' end before they start. Swap them.")
        steps = np.unique(np.append(np.arange(fade), fade))
        frames, rows = np.unique(np.append(first - steps, last + steps), return_index=True)
        weights = np.tile(ease(1 - steps / fade), 2)[rows]
    names = [control for control, amount in amounts.items() if amount]
    table = np.tile([values.get(control, 0.0) for control in names], (len(frames), 1))
    shares = np.outer(weights, [amounts[control] for control in names])
    set_curve_layer(face, name, names, frames, table, shares, mode)


def set_curve_layer(
    face: Object,
    name: str,
    names: Sequence[str],
    frames: Floats,
    values: Floats,
    amounts: Floats | float = 1.0,
    mode: Mode = "ADD",
) -> None:
    """Make or update a layer from curves (F, C) at rising scene frames, held past their ends.

    `amounts` broadcasts to (F, C), so it can be per control, per frame or both.
    """
    frames, values = np.asarray(frames, float), np.asarray(values, float)
    if mode not in ("ADD", "REPLACE"):
        raise FacewrightError(f"A layer's mode is ADD or REPLACE, not '{mode}'.")
    if values.shape != (len(frames), len(names)) or not len(frames) or (np.diff(frames) <= 0).any():
        raise FacewrightError(f"'{name}' needs rising frames, each with a value for every slider.")
    amounts = np.broadcast_to(np.asarray(amounts, float), values.shape)
    _check_numbers([values, amounts], frames)
    stack = _editable(face)
    stack.check_names(names)
    name = _stored_name(name)
    present = next((t for t in _layers(stack.owners).values() if t[0].track.name == name), None)
    if present and present[0].notes["mode"] == "EDIT":
        raise FacewrightError(f"'{name}' is a layer of edits. Choose another name.")
    targets = stack.targets_of(set(names))
    prepare(stack, targets)
    key = present[0].key if present else _new_layer(stack, name, mode, [t.owner for t in targets])
    touched, take = set(names), _take(stack)
    for track in _extended(stack, key, [target.owner for target in targets]).values():
        touched.update(Source.of(track).names if "source" in track.notes else ())
        source = Source(tuple(names), frames - track.shift, values, amounts)
        if track.notes.pop("set_aside", None):
            track.track.mute = False
        track.notes.pop("source", None)  # Blender garbles bytes that are assigned over others
        track.notes.update({"mode": mode, "source": source.packed(), "take": take})
    _finish(stack, key, touched)


def new_edit_layer(face: Object, name: str = _EDITS) -> str:
    """Add an empty layer, which takes the next edits, and return its name."""
    stack = _editable(face)
    name = _free_name(stack, _stored_name(name))
    stored_record(face)["active_layer"] = _new_layer(stack, name, "EDIT", [])
    return name


def change_layer(
    face: Object,
    name: str,
    *,
    new_name: str | None = None,
    mute: bool | None = None,
    strength: float | None = None,
) -> None:
    """Rename, mute or weaken a layer. Unmuting one of another take gives it to the present one."""
    stack = _editable(face)
    tracks = _named(stack, name)
    if strength is not None and not 0 <= strength <= 1:
        raise FacewrightError(f"A layer's strength is from 0 to 1, not {strength:g}.")
    if new_name is not None and _stored_name(new_name) != name:
        name = _free_name(stack, _stored_name(new_name))
        for track in tracks:
            track.track.name = track.strip.name = name
    take = _take(stack)
    for track in tracks:
        track.own_action()
        if mute is not None:
            track.track.mute, track.strip.mute = mute, False
            track.notes.pop("set_aside", None)
            if not mute:
                track.notes["take"] = take
        if strength is not None:
            track.set_strength(strength)
        track.fit()
    _finish(stack)


def select_layer(face: Object, name: str) -> None:
    """Make this the layer that the panel shows and, if it is one of edits, that takes the next."""
    stored_record(face)["active_layer"] = _named(Stack(face), name)[0].key


def remove_layer(face: Object, name: str) -> None:
    """Remove the layer, if there is one of this name."""
    stack = _editable(face)
    for tracks in _layers(stack.owners).values():
        if tracks[0].track.name == _stored_name(name):
            for track in tracks:
                track.remove()
    _finish(stack)


def update_layers(face: Object) -> None:
    """Key take-overs and limits again, after keys or tracks were changed in Blender's editors."""
    _finish(_editable(face))


@contextmanager
def mute_layers(face: Object) -> Iterator[None]:
    """Show the take alone until the block ends."""
    with ExitStack() as undo:
        undo.callback(update_transforms, face)
        for track in (track for owner in face_owners(face) for track in tracks_of(owner)):
            if track.strip.blend_type != "REPLACE":
                undo.callback(setattr, track.track, "mute", track.track.mute)
                track.track.mute = True
        update_transforms(face)
        yield


def _editable(face: Object) -> Stack:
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


def _finish(stack: Stack, changed: str = "", names: Any = None) -> None:
    settle(stack, changed, names)
    update_transforms(stack.face)


def _layers(owners: Sequence[Any]) -> dict[str, list[Track]]:
    """Return each layer's tracks by its key, oldest layer first."""
    found: dict[str, list[Track]] = {}
    for track in (
        t for o in sorted(owners, key=lambda o: o.id_type != "KEY") for t in layer_tracks(o)
    ):
        found.setdefault(track.key, []).append(track)
    return dict(sorted(found.items(), key=lambda item: item[1][0].notes["order"]))


def _named(stack: Stack, name: str) -> list[Track]:
    layers = {tracks[0].track.name: tracks for tracks in _layers(stack.owners).values()}
    if name not in layers:
        raise FacewrightError(
            f"'{stack.face.name}' has no layer '{name}'.{did_you_mean(name, [*layers])}"
        )
    return layers[name]


def _stored_name(name: str) -> str:
    """Return as much of the name as a track keeps."""
    if not name.strip():
        raise FacewrightError("A layer needs a name. Give it one.")
    return name.encode()[:63].decode(errors="ignore")


def _free_name(stack: Stack, name: str) -> str:
    taken = {tracks[0].track.name for tracks in _layers(stack.owners).values()}
    stem = name.encode()[:58].decode(errors="ignore")
    names = [name, *(f"{stem} {number + 2}" for number in range(len(taken)))]
    return next(each for each in names if each not in taken)


def _take(stack: Stack) -> dict[str, Any]:
    return present_take(stack.face, stack.owners) or {"name": "", "duration": -1.0, "start": 0.0}


def _new_layer(stack: Stack, name: str, mode: str, owners: Sequence[Any]) -> str:
    orders = [tracks[0].notes["order"] for tracks in _layers(stack.owners).values()]
    key, owner = uuid.uuid4().hex, owners[0] if owners else stack.owners[-1]
    start_base(stack.playback[owner])
    notes = {"key": key, "mode": mode, "order": max(orders, default=0) + 1, "take": _take(stack)}
    Track.new(owner, name, notes)
    return key


def _extended(stack: Stack, key: str, owners: Sequence[Any]) -> dict[Any, Track]:
    """Return the layer's tracks by owner, adding one like the first to each of these owners."""
    tracks = {track.owner: track for track in _layers(stack.owners)[key]}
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


def _edit_layer(stack: Stack, at: Floats) -> str:
    """Return the chosen edit layer if it shows, else the newest that does, else a new one."""
    usable = [
        key
        for key, tracks in _layers(stack.owners).items()
        if tracks[0].notes["mode"] == "EDIT"
        if all(not t.muted and t.is_plain and t.strength(at)[0] >= _FAINT for t in tracks)
    ]
    record = stored_record(stack.face)
    if record.get("active_layer") not in usable:
        owners = [owner for owner, playback in stack.playback.items() if playback.base]
        name = _free_name(stack, _EDITS)
        record["active_layer"] = usable[-1] if usable else _new_layer(stack, name, "EDIT", owners)
    return str(record["active_layer"])


def _edits(track: Track) -> list[Edit]:
    rows = np.array(track.notes.get("edits", ()), float).reshape(-1, 3) + track.shift
    return [Edit(*row) for row in rows.tolist()]


def _store_edits(track: Track, edits: Sequence[Edit]) -> None:
    track.notes["edits"] = [float(f) for edit in sorted(edits) for f in edit.moved(-track.shift)]
    track.fit()


def _between(edit: Edit, frames: Sequence[float]) -> Edit:
    """Return the edit, fading out no later than at these frames."""
    earlier = [each for each in frames if each < edit.frame - SAME_FRAME]
    later = [each for each in frames if each > edit.frame + SAME_FRAME]
    return Edit(edit.frame, max([edit.first, *earlier]), min([edit.last, *later]))


def _refade(track: Track, edits: Sequence[Edit], old: Edit, new: Edit | None) -> None:
    """Replace or drop an edit, and key all that overlap it again from their frames' values."""
    kept = sorted([*(each for each in edits if each != old), *([new] if new else [])])
    first, last = min(old.first, (new or old).first), max(old.last, (new or old).last)
    for _ in kept:
        near = [each for each in kept if each.first <= last and each.last >= first]
        first, last = min([first, *(e.first for e in near)]), max([last, *(e.last for e in near)])
    frames = [each.frame for each in kept]
    redone = {each: _between(each, frames) for each in kept if first <= each.frame <= last}
    track.own_action()
    for curve in list(track.curves):
        local = [each.moved(-track.shift) for each in redone.values()]
        values = [curve.evaluate(each.frame) for each in local]
        clear_span(curve, first - track.shift, last - track.shift)
        for edit, value in zip(local, values, strict=True):
            if abs(change := value - curve.evaluate(edit.frame)) > NOTHING:
                add_fade(curve, edit, change)
        if not len(curve.keyframe_points):
            track.curves.remove(curve)
    _store_edits(track, kept)


def _chosen_fade(face: Object) -> tuple[float, float]:
    options = getattr(scene_of(face), "facewright_layers", None)
    return (options.fade_before, options.fade_after) if options else (DEFAULT_FADE, DEFAULT_FADE)


def _check_numbers(values: Sequence[Any], frames: Any) -> None:
    if not all(np.isfinite(each).all() for each in values):
        raise FacewrightError("A layer's values must be finite numbers. Check what they came from.")
    if not all(math.isfinite(frame) and abs(frame) <= _LAST_FRAME for frame in frames):
        raise FacewrightError(f"A layer's frames must be within {_LAST_FRAME:,} of frame 0.")
