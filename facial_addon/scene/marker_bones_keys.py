"""Marker positions as keys on a marker rig's bones, and back."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np
from bpy.types import Action, Object
from mathutils import Matrix

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from ...core.rig.curves import HeadMotion
from .bulk import float_array
from .deformer_rig_parts import (
    SKULL,
    USE_SIGNALS,
    bones_in_role,
    marker_bones,
    need_armature,
    property_path,
    rig_record,
    signal_properties,
)
from .export_sampling import temporary
from .face_parts import scene_of
from .fcurves import check_animatable, key_columns, start_action
from .head_motion import continuous_rotations
from .timing import Timing, go_to_frame


def key_markers(
    head: Object,
    times: Floats,
    marker_positions: Floats,
    name: str,
    head_motion: HeadMotion | None = None,
    *,
    signals: Floats | None = None,
    start_frame: float | None = None,
) -> Action:
    """Key stabilized markers (F, M, 3) in the model's space and order, as a new action.

    `head_motion` goes on the skull bone, and `signals` (F, N) on the model's other inputs. Other
    keys, as on handles, pulls and the reach, are copied from the earlier action, which is kept.
    """
    armature = need_armature(head)
    check_animatable(armature, armature.name)
    record, bones = rig_record(armature), marker_bones(armature)
    times, positions = np.asarray(times, float), np.asarray(marker_positions, float)
    if not len(times) or positions.shape != (len(times), len(bones), 3):
        raise FacewrightError(
            f"The rig of '{head.name}' needs its {len(bones)} markers at each of one or more "
            "times. Rebuild it if the deformer has changed."
        )
    if not (np.isfinite(positions).all() and np.isfinite(times).all()):
        raise FacewrightError("Some marker positions are missing. Fill the take's gaps first.")
    inputs = signal_properties(armature)
    if signals is not None and np.shape(signals) != (len(times), len(inputs)):
        raise FacewrightError(f"The rig of '{head.name}' needs {len(inputs)} signals at each time.")

    timing = Timing.of(scene_of(head), start_frame)
    frames, center, unit = timing.frames(times), np.array(record["center"]), record["unit"]
    offsets = (positions - center) / unit - _rest(bones)
    tracks = {
        each.path_from_id("location"): (frames, offsets[:, at]) for at, each in enumerate(bones)
    }
    if signals is not None and inputs:
        for each, column in zip(inputs, np.asarray(signals).T, strict=True):
            tracks[property_path(each)] = frames, column[:, None]
        tracks[property_path(USE_SIGNALS)] = frames[:1], np.ones((1, 1))
    skull = bones_in_role(armature, SKULL)[0]
    fields = ("location", "rotation_quaternion", "rotation_euler")
    replaced = set(tracks)
    # Without signals or head motion, an earlier take's go, but the animator's own stay.
    if signals is None and record.get("signals_from_take"):
        for each in (USE_SIGNALS, *inputs):
            replaced.add(property_path(each))
            armature[each] = 0.0
    record["signals_from_take"] = signals is not None and bool(inputs)
    if head_motion is not None or record.get("skull_from_take"):
        replaced |= {skull.path_from_id(field) for field in fields}
        skull.matrix_basis = Matrix.LocRotScale(None, None, skull.scale)
    record["skull_from_take"] = head_motion is not None
    if head_motion is not None:
        if skull.rotation_mode == "AXIS_ANGLE":
            skull.rotation_mode = "QUATERNION"
        pivot, moments = center + unit * _rest([skull])[0], timing.frames(head_motion.times)
        shifts = head_motion.rotations @ pivot + head_motion.translations - pivot
        turns = continuous_rotations(head_motion.rotations, skull.rotation_mode)
        tracks[skull.path_from_id("location")] = moments, shifts / unit
        tracks[skull.path_from_id(fields[1 if turns.shape[1] == 4 else 2])] = moments, turns
    return _write(armature, name, tracks, replaced)


def read_markers(head: Object, frames: Sequence[float] | Floats | None = None) -> Floats:
    """Return the stabilized markers (F, M, 3) in the model's space, however they were moved.

    Without `frames`, there is one row: the present pose, keyed or not.
    """
    armature = need_armature(head)
    record = rig_record(armature)
    bones = [*bones_in_role(armature, SKULL)[:1], *marker_bones(armature)]
    order = [armature.pose.bones.find(each.name) for each in bones]
    rest = np.array(bones[0].bone.matrix_local)

    def read(evaluated: Any) -> Floats:
        matrices = float_array(evaluated.pose.bones, "matrix", 4, 4)[order].swapaxes(1, 2)
        points = matrices[1:, :, 3] @ (rest @ np.linalg.pinv(matrices[0]))[:3].T
        return np.asarray(np.array(record["center"]) + record["unit"] * points)

    if frames is None:
        return read(armature.evaluated_get(bpy.context.evaluated_depsgraph_get()))[None]
    positions = np.empty((len(frames), len(bones) - 1, 3))
    with ExitStack() as cleanup:  # in a scene of its own, so that the user's is not played
        stage: Any = temporary(cleanup, bpy.data.scenes.new("Facewright sampling"))
        for field in ("fps", "fps_base"):
            setattr(stage.render, field, getattr(scene_of(head).render, field))
        # An empty that follows the skull has the pose evaluated even if the armature is hidden.
        follower = temporary(cleanup, bpy.data.objects.new("Facewright sample", None))
        follower.parent, follower.parent_type = armature, "BONE"
        follower.parent_bone = bones[0].name
        stage.collection.objects.link(follower)
        for row, frame in zip(positions, frames, strict=True):
            go_to_frame(stage, float(frame))
            row[:] = read(armature.evaluated_get(stage.view_layers[0].depsgraph))
    return positions


def _rest(bones: Sequence[Any]) -> Floats:
    return np.array([each.bone.head_local for each in bones])


def _write(
    armature: Object, name: str, tracks: Mapping[str, tuple[Floats, Floats]], replaced: set[str]
) -> Action:
    action = start_action(armature, name, replaced)
    for path, (frames, values) in tracks.items():
        key_columns(armature, path, frames, values)
    armature.update_tag()
    return action
