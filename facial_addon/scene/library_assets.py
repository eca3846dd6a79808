"""Clips as actions that Blender's asset browser lists, with tags, a note and a picture."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import Action, Object

from ...core.errors import FacewrightError
from ...core.motion.clips import Clip, Library
from ...core.motion.renaming import on_controls
from ...core.progress import Progress, Steps
from ...core.rig.curves import ControlCurves
from ...formats.output import whole_file
from .controls import control_names
from .face_parts import value_path
from .fcurves import HAS_SLOTS, key_frames, sample_curve, set_keys, slot_curves
from .pose_pictures import render_pose
from .pose_store import PICTURE_SIZE
from .record import check_version

VERSION = 1
_MARK = "facewright_clip"
_SAME_FRAME = 1e-3


def clip_assets() -> list[Action]:
    return [action for action in bpy.data.actions if action.asset_data and action.get(_MARK)]


def asset_steps(
    library: Library, clips: Mapping[str, Clip], face: Object | None
) -> Steps[tuple[list[Action], list[str]]]:
    """Make an asset of each named clip, pictured on the face. Return them, and warnings."""
    curves = {name: library.curves(clip) for name, clip in clips.items()}
    pictures, warnings = {}, []
    try:
        for number, name in enumerate(clips if face else ()):
            yield Progress(number / len(clips), "Rendering pictures")
            pictures[name] = _picture(cast(Object, face), curves[name])
    except FacewrightError as error:
        warnings.append(f"The assets have no pictures. {error}")
    made = [
        _make(name, clip, curves[name], pictures.get(name, b"")) for name, clip in clips.items()
    ]
    return made, warnings


def _picture(face: Object, curves: ControlCurves) -> bytes:
    """Render the frame that is least like the clip's ends: the top of a smile, a shut eye."""
    curves = on_controls(curves, control_names(face))
    values = curves.values
    change = np.square(values - (values[0] + values[-1]) / 2).sum(axis=1)
    return render_pose(face, dict(zip(curves.names, values[change.argmax()].tolist(), strict=True)))


def _make(name: str, clip: Clip, curves: ControlCurves, picture: bytes) -> Action:
    """Make the clip's asset, or bring up to date the one that it has, which keeps its catalog.

    Every control is keyed as the shape key of its name, so the action also plays as it is.
    """
    old = (a for a in clip_assets() if not a.library and a[_MARK]["name"] == name)
    action: Any = next(old, None) or bpy.data.actions.new(name)
    if _MARK in action:
        check_version(action[_MARK], VERSION, action)
    fcurves = _shape_key_curves(action)
    fcurves.clear()
    frames = 1 + curves.times * clip.rate
    for control, values in zip(curves.names, curves.values.T, strict=True):
        kept = slice(None) if np.ptp(values) else slice(1)
        set_keys(fcurves.new(value_path(control)), frames[kept], values[kept])
    action[_MARK] = {
        "version": VERSION,
        "name": name,
        "rate": clip.rate,
        "frames": float(frames[-1]),
        "controls": json.dumps(curves.names),
    }
    action.asset_mark()
    origin = f"From {clip.source}, frames {clip.first} to {clip.last}"
    action.asset_data.description = f"{clip.note} ({origin})" if clip.note else origin
    tags = action.asset_data.tags
    while len(tags):
        tags.remove(tags[0])
    for tag in clip.tags:
        tags.new(tag, skip_if_exists=True)
    if picture:
        preview = action.preview_ensure()
        preview.image_size = (PICTURE_SIZE, PICTURE_SIZE)
        pixels = np.frombuffer(picture, np.uint8) / np.float32(255)
        preview.image_pixels_float.foreach_set(pixels)
    return action


def save_assets(path: Path, actions: list[Action]) -> None:
    """Write a file that holds nothing but these assets."""
    with whole_file(path) as temporary:
        bpy.data.libraries.write(str(temporary), set(actions), fake_user=True, compress=True)


def read_asset(action: Action) -> ControlCurves:
    """Return the curves as they are now keyed, with any edits."""
    if not action.get(_MARK):
        raise FacewrightError(f"'{action.name}' is not a clip. Choose one made by Make Assets.")
    mark = action[_MARK]
    check_version(mark, VERSION, action)
    keyed = {
        curve.data_path: curve
        for slot in (action.slots if HAS_SLOTS else [None])
        for curve in slot_curves(action, slot)
        if len(curve.keyframe_points)
    }
    names = [name for name in json.loads(mark["controls"]) if value_path(name) in keyed]
    if not names:
        raise FacewrightError(f"'{action.name}' has no keys left. Make the asset again.")
    curves = [keyed[value_path(name)] for name in names]
    frames = np.unique(np.concatenate([key_frames(curve) for curve in curves]))
    if len(frames) == 1:  # a held pose has one key, and still a length
        frames = np.append(frames, frames + mark["frames"] - 1)
    frames = np.union1d(frames, np.arange(frames[0], frames[-1]))
    frames = frames[np.diff(frames, prepend=-np.inf) > _SAME_FRAME]
    values = np.column_stack([sample_curve(curve, frames) for curve in curves])
    return ControlCurves(tuple(names), (frames - frames[0]) / mark["rate"], values)


@contextmanager
def opened_asset(name: str, file: str = "") -> Iterator[Action]:
    """Yield an action of this file or, leaving nothing behind, of another."""
    if not file or (
        bpy.data.filepath and Path(file).resolve() == Path(bpy.data.filepath).resolve()
    ):
        if name not in bpy.data.actions:
            raise FacewrightError(f"This file has no asset '{name}'. Check its name.")
        yield bpy.data.actions[name]
        return
    temp_data: Any = bpy.data.temp_data
    with temp_data() as data:
        try:
            with data.libraries.load(file) as (offered, wanted):
                wanted.actions = [name] if name in offered.actions else []
        except OSError:
            raise FacewrightError(
                f"Cannot read '{file}' as a Blender file. Check the path, and its version."
            ) from None
        if not wanted.actions:
            raise FacewrightError(f"'{Path(file).name}' has no asset '{name}'. Check its name.")
        yield wanted.actions[0]


def _shape_key_curves(action: Any) -> Any:
    if not HAS_SLOTS:
        action.id_root = "KEY"
        return action.fcurves
    slot = action.slots[0] if len(action.slots) else action.slots.new("KEY", "Key")
    layer = action.layers[0] if len(action.layers) else action.layers.new("Layer")
    strip = layer.strips[0] if len(layer.strips) else layer.strips.new(type="KEYFRAME")
    return strip.channelbag(slot, ensure=True).fcurves
