"""Animated empties or bones as a marker take."""

from typing import NamedTuple, cast

import numpy as np
from bpy.types import Context, Object

from ...core.errors import FacewrightError
from ...core.markers.take import MarkerTake
from ...core.progress import Progress, Steps
from ...formats.raw_take import finish_take
from ...formats.reading import check_take_size
from .face_parts import has_shapes, scene_in, scene_unit
from .timing import Timing, frame_kept

_SOURCE = "Selection"


class SceneMarker(NamedTuple):
    """An object's origin, or the head of one of its bones."""

    owner: Object
    bone: str = ""


def selected_markers(context: Context) -> list[SceneMarker]:
    """Return the selected bones in Pose Mode; otherwise the objects, or their bones."""
    if context.mode == "POSE":
        bones = context.selected_pose_bones or ()
        markers = [SceneMarker(cast(Object, bone.id_data), bone.name) for bone in bones]
    else:
        markers = []
        for each in sorted(context.view_layer.objects.selected, key=lambda each: each.name):
            if each.type == "ARMATURE":
                markers += [SceneMarker(each, bone.name) for bone in each.data.bones]
            elif each.type in ("EMPTY", "MESH") and not has_shapes(each):
                markers.append(SceneMarker(each))
    if not markers:
        raise FacewrightError("No markers are selected. Select the animated empties or bones.")
    return markers


def sample_markers_steps(
    context: Context, markers: list[SceneMarker], must_move: bool = True
) -> Steps[MarkerTake]:
    """Return where Blender puts the markers on each of the scene's frames, in world meters."""
    scene = scene_in(context)
    frames = range(scene.frame_start, scene.frame_end + 1)
    check_take_size(_SOURCE, len(frames), len(markers))
    positions = np.empty((len(frames), len(markers), 3), np.float32)
    hidden = np.zeros((len(frames), len(markers), 2), bool)
    with frame_kept(scene):
        for row, frame in enumerate(frames):
            scene.frame_set(frame)
            graph = context.evaluated_depsgraph_get()
            for column, (owner, bone) in enumerate(markers):
                evaluated = owner.evaluated_get(graph)
                world = evaluated.matrix_world
                place = world @ evaluated.pose.bones[bone].head if bone else world.translation
                positions[row, column] = place[:]
                hidden[row, column] = evaluated.hide_viewport, evaluated.hide_render
            yield Progress(row / len(frames), "Reading the markers")
    if must_move and (positions == positions[0]).all():
        raise FacewrightError(
            f"Nothing selected moves from frame {frames[0]} to {frames[-1]}. Select the animated "
            "empties or bones, and set the scene's frame range to their animation."
        )
    # Markers are often kept out of renders altogether. Only hiding that comes and goes is a gap.
    positions[(hidden & ~hidden.all(axis=0)).any(axis=2)] = np.nan
    several = len({owner for owner, _ in markers}) > 1
    labels = [
        f"{owner.name}:{bone}" if bone and several else bone or owner.name
        for owner, bone in markers
    ]
    meters = scene_unit(scene)
    return finish_take(_SOURCE, labels, positions, meters, Timing.of(scene).fps)
