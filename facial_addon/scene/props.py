"""Witness cameras and keyed props, under one empty that is the set."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import bpy
import numpy as np
from bpy.types import Object, Scene
from mathutils import Vector

from ...core.markers.take import Sample
from ...core.vision.camera import Camera
from .cameras import fit_camera, look_through, remove_footage
from .face_parts import meters_per_unit
from .fcurves import check_animatable, key_columns, start_action
from .footage_playback import Player
from .props_record import PROP, SET, prop_object, stage_set, witness_objects
from .record import stored_record
from .timing import Timing

if TYPE_CHECKING:
    from ...core.vision.props.track import PropTrack
    from ...formats.footage import Footage

_FOLLOW = "Follow Prop"  # our constraints' name
_USUAL_SIZE = 0.05  # meters


def add_witnesses(
    scene: Scene,
    cameras: Sequence[Camera],
    footage: Sequence["Footage | None"],
    offsets: Sequence[float],
    timing: Timing,
) -> None:
    """Give the scene these cameras, each with its footage in step. Earlier ones are reused."""
    players = [
        Player(clip, Timing(timing.start_frame + offset * timing.fps, timing.fps)) if clip else None
        for clip, offset in zip(footage, offsets, strict=True)
    ]
    added: list[Any] = witness_objects(scene)
    for each in added:
        remove_footage(each.data)
    for each in added[len(cameras) :]:
        bpy.data.batch_remove([each, each.data])
    del added[len(cameras) :]
    for order, (camera, player) in enumerate(zip(cameras, players, strict=True)):
        if order == len(added):
            added.append(_add_to_set(scene, camera.name, bpy.data.cameras.new(camera.name)))
        added[order].name = camera.name
        fit_camera(added[order], camera, order, player)
        added[order].data.display_size = 0.3
    if scene.camera is None or scene.camera in added:
        look_through(scene, scene.camera or added[0])


def key_prop(scene: Scene, name: str, track: "PropTrack", timing: Timing) -> Object:
    """Key the prop's empty at every known sample, and at each bounce or hit between two."""
    prop: Any = prop_object(scene, name)
    if prop is None:
        prop = _add_to_set(scene, name, None)
        stored_record(prop)[PROP], prop.empty_display_type = name, "SPHERE"
    check_animatable(prop, prop.name)
    prop.empty_display_size = np.nan_to_num(track.size, nan=_USUAL_SIZE) / 2
    known, corners = track.status != Sample.MISSING, track.corners()
    frames = timing.frames(np.concatenate([track.times[known], corners.times]))
    frames, order = np.unique(frames, return_index=True)
    start_action(prop, f"{name} Track", ("location",))
    key_columns(
        prop, "location", frames, np.vstack([track.positions[known], corners.positions])[order]
    )
    return prop


def pin_to(follower: Object, prop: Object) -> None:
    """Keep an object, such as the look-at target, on the prop."""
    _constraint(follower, "COPY_LOCATION").target = prop


def add_follow_camera(scene: Scene, prop: Object) -> Object:
    """Return a camera that turns after the prop, from where the first witness camera stands."""
    camera: Any = stored_record(prop).get("follow_camera")
    if not camera or scene.objects.get(camera.name) != camera:
        name = f"{prop.name} Follow"
        camera = _add_to_set(scene, name, bpy.data.cameras.new(name))
        stored_record(prop)["follow_camera"], witnesses = camera, witness_objects(scene)
        camera.location = witnesses[0].location if witnesses else prop.location + Vector((0, -4, 1))
        camera.data.display_size, camera.data.clip_end = 0.3, 1000 / meters_per_unit(camera)
    aim = _constraint(camera, "TRACK_TO")
    aim.target, aim.track_axis, aim.up_axis = prop, "TRACK_NEGATIVE_Z", "UP_Y"
    return camera


def _constraint(owner: Object, kind: Any) -> Any:
    found = owner.constraints.get(_FOLLOW) or owner.constraints.new(kind)
    found.name = _FOLLOW
    return found


def _add_to_set(scene: Scene, name: str, data: Any) -> Object:
    if (home := stage_set(scene)) is None:
        home = stored_record(scene)[SET] = bpy.data.objects.new("Set", None)
        scene.collection.objects.link(home)
        home.scale, home.empty_display_size = (1 / meters_per_unit(home),) * 3, 0.25
    added = bpy.data.objects.new(name, data)
    home.users_collection[0].objects.link(added)
    added.parent = home
    return added
