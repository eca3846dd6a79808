"""Animation layers over a take: edits that fade out, and poses or curves that add or take over.

docs/topics/layers.md describes what they are made of.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, Literal, NamedTuple

import numpy as np
from bpy.types import Object

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from .face_parts import scene_of, update_transforms
from .layer_baking import NOTHING, Source, key_flattened, prepare
from .layer_edits import kept_between, read_edits, refade, store_edits
from .layer_fades import SAME_FRAME, Edit, add_fade, ease
from .layer_list import (
    EDITS,
    FAINT,
    edit_layer,
    editable_stack,
    extend_layer,
    finish,
    free_name,
    layers_by_key,
    named_layer,
    new_layer,
    stored_name,
    take_notes,
)
from .layer_stack import Stack, summed
from .layer_takes import belongs_to, follow_take, present_take
from .layer_takes import solved_takes as solved_takes
from .layer_targets import face_owners
from .layer_tracks import layer_tracks, tracks_of
from .record import stored_record
from .slider_list import peek_sliders

Mode = Literal["ADD", "REPLACE"]
DEFAULT_FADE = 8  # frames
_LAST_FRAME = 1_048_574  # Blender's own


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


def listed_owners(face: Object) -> list[Any]:
    """Return `face_owners` for draw code. Finding a face's bones afresh is too slow for that."""
    sliders = peek_sliders(face)
    return sliders.owners() if sliders else face_owners(face)


def list_layers(face: Object) -> list[Layer]:
    """Return the face's layers, oldest first. This changes nothing, so it is safe in draw code."""
    owners = listed_owners(face)
    found = layers_by_key(owners)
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
            tuple(read_edits(first)),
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
    stack = editable_stack(face)
    stack.check_names(offsets)
    offsets = {name: offset for name, offset in offsets.items() if abs(offset) > NOTHING}
    if not offsets:
        return
    at, targets = np.array([float(frame)]), stack.targets_of(offsets)
    prepare(stack, targets)
    key = edit_layer(stack, at)
    tracks = extend_layer(stack, key, [target.owner for target in targets])
    layers = layers_by_key(stack.owners).values()
    corrected = [
        each.frame for first, *_ in layers if not first.muted for each in read_edits(first)
    ]
    edit = kept_between(Edit(frame, frame - max(fade[0], 1), frame + max(fade[1], 1)), corrected)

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
                strength = max(track.strength(at)[0], FAINT)
                add_fade(track.ensure(*each), edit.moved(-track.shift), change / strength)
    edits = read_edits(next(iter(tracks.values())))
    same = [edit, *(each for each in edits if abs(each.frame - frame) < SAME_FRAME)]
    merged = Edit(frame, min(each.first for each in same), max(each.last for each in same))
    for track in tracks.values():
        store_edits(track, [merged, *(each for each in edits if each not in same)])
    finish(stack, "EDIT", offsets)


def clear_edits(face: Object, frame: float, layer: str | None = None) -> int:
    """Remove the edits at this frame from one layer, or from all that play. Return how many.

    Neighboring edited frames keep their values.
    """
    stack, count = editable_stack(face), 0
    chosen = (
        [named_layer(stack, layer)] if layer is not None else layers_by_key(stack.owners).values()
    )
    for tracks in (each for each in chosen if layer is not None or not each[0].muted):
        edits = read_edits(tracks[0])
        for gone in (each for each in edits if abs(each.frame - frame) < SAME_FRAME):
            count += 1
            for track in tracks:
                refade(track, edits, gone, None)
    finish(stack, "EDIT")
    return count


def set_fade(face: Object, layer: str, frame: float, fade: tuple[float, float]) -> None:
    """Give an edit another fade. Every edited frame keeps its values."""
    _check_numbers([], [frame - fade[0], frame + fade[1]])
    stack = editable_stack(face)
    tracks = named_layer(stack, layer)
    edits = read_edits(tracks[0])
    old = next((each for each in edits if abs(each.frame - frame) < SAME_FRAME), None)
    if old is None:
        raise FacewrightError(f"'{layer}' has no edit at frame {frame:g}. Go to an edited frame.")
    new = Edit(old.frame, old.frame - max(fade[0], 1), old.frame + max(fade[1], 1))
    for track in tracks:
        refade(track, edits, old, new)
    finish(stack, "EDIT")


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
    names = [control for control in names if mode != "ADD" or values.get(control)]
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
    stack = editable_stack(face)
    stack.check_names(names)
    name = stored_name(name)
    present = next(
        (t for t in layers_by_key(stack.owners).values() if t[0].track.name == name), None
    )
    if present and present[0].notes["mode"] == "EDIT":
        raise FacewrightError(f"'{name}' is a layer of edits. Choose another name.")
    targets = stack.targets_of(set(names))
    prepare(stack, targets)
    key = present[0].key if present else new_layer(stack, name, mode, [t.owner for t in targets])
    level = "REPLACE" if present and present[0].notes["mode"] == "REPLACE" else mode
    touched, take = set(names), take_notes(stack)
    for track in extend_layer(stack, key, [target.owner for target in targets]).values():
        touched.update(Source.of(track).names if "source" in track.notes else ())
        source = Source(tuple(names), frames - track.shift, values, amounts)
        if track.notes.pop("set_aside", None):
            track.track.mute = False
        source.store(track)
        track.notes.update({"mode": mode, "take": take})
    finish(stack, level, touched, key)


def new_edit_layer(face: Object, name: str = EDITS) -> str:
    """Add an empty layer, which takes the next edits, and return its name."""
    stack = editable_stack(face)
    name = free_name(stack, stored_name(name))
    stored_record(face)["active_layer"] = new_layer(stack, name, "EDIT", [])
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
    stack = editable_stack(face)
    tracks = named_layer(stack, name)
    if strength is not None and not 0 <= strength <= 1:
        raise FacewrightError(f"A layer's strength is from 0 to 1, not {strength:g}.")
    if new_name is not None and stored_name(new_name) != name:
        name = free_name(stack, stored_name(new_name))
        for track in tracks:
            track.track.name = track.strip.name = name
    take = take_notes(stack)
    for track in tracks:
        track.own_action()
        if mute is not None:
            track.track.mute, track.strip.mute = mute, False
            track.notes.pop("set_aside", None)
            if not mute:
                track.notes["take"] = take
        if strength is not None:
            track.set_strength(strength)
        track.show()
    finish(stack, tracks[0].notes["mode"])


def select_layer(face: Object, name: str) -> None:
    """Make this the layer that the panel shows and, if it is one of edits, that takes the next."""
    stored_record(face)["active_layer"] = named_layer(Stack(face), name)[0].key


def remove_layer(face: Object, name: str) -> None:
    """Remove the layer, if there is one of this name."""
    stack = editable_stack(face)
    for tracks in layers_by_key(stack.owners).values():
        if tracks[0].track.name == stored_name(name):
            mode = tracks[0].notes["mode"]
            for track in tracks:
                track.remove()
            finish(stack, mode)
            return


def update_layers(face: Object) -> None:
    """Key take-overs and limits again, after keys or tracks were changed in Blender's editors."""
    editable_stack(face)
    follow_take(face)
    update_transforms(face)


def flatten_layers(face: Object) -> int:
    """Key what the layers that play make of the take as a new action, and remove them.

    The take's action stays in the file. Return how many layers there were.
    """
    stack = editable_stack(face)
    playing = [tracks for tracks in layers_by_key(stack.owners).values() if not tracks[0].muted]
    if not playing:
        raise FacewrightError(f"'{face.name}' has no layer that plays. Unmute one to flatten it.")
    key_flattened(stack)
    for track in (track for tracks in playing for track in tracks):
        track.remove()
    follow_take(face)
    update_transforms(face)
    return len(playing)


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


def _chosen_fade(face: Object) -> tuple[float, float]:
    options = getattr(scene_of(face), "facewright_layers", None)
    return (options.fade_before, options.fade_after) if options else (DEFAULT_FADE, DEFAULT_FADE)


def _check_numbers(values: Sequence[Any], frames: Any) -> None:
    if not all(np.isfinite(each).all() for each in values):
        raise FacewrightError("A layer's values must be finite numbers. Check what they came from.")
    if not all(math.isfinite(frame) and abs(frame) <= _LAST_FRAME for frame in frames):
        raise FacewrightError(f"A layer's frames must be within {_LAST_FRAME:,} of frame 0.")
