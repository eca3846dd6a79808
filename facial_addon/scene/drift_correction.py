"""Drift correction and start marks on armatures. Each result is a copy of the action."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Object, Scene

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from ...core.motion.body.skeleton import BodyMotion
from ...core.motion.drift import DriftCorrection, correct_drift_steps
from ...core.motion.drift_marks import StartMark, place_on_mark, start_of
from ...core.motion.position_track import PositionTrack
from ...core.progress import Steps
from . import fcurves
from .armature_motion import keyed_frames, read_motion, write_motion
from .face_parts import meters_per_unit, scene_of
from .start_marks import MARK, add_mark, mark_of
from .timing import Timing, set_rate

_HUMAN = (0.9, 2.6)  # meters


def correct_armature_steps(
    armature: Object,
    track: PositionTrack,
    in_scene: bool,
    start: float | None,
    bone: str,
    rate: float,
) -> Steps[DriftCorrection]:
    """Correct the hips against a file's track, or one `in_scene`, with its units and timeline."""
    fcurves.check_animatable(armature, armature.name)
    frames, fps = keyed_frames(armature), Timing.of(scene_of(armature)).fps
    motion = read_motion(armature, frames)
    unit, faster = _meters_per_unit(armature, motion), (rate or fps) / fps
    if in_scene:
        track, start = (
            replace(track, times=track.times / faster, unit=unit),
            frames[0] / fps / faster,
        )
    metric = replace(
        motion,
        skeleton=replace(
            motion.skeleton,
            offsets=motion.skeleton.offsets * unit,
            tips=motion.skeleton.tips * unit,
        ),
        root=motion.root * unit,
        shifts=None if motion.shifts is None else motion.shifts * unit,
        rate=motion.rate * faster,
    )
    if not (in_scene or rate) and np.ptp(track.times) < metric.duration / 2 and fps < 50:
        raise FacewrightError(
            f"At {fps:g} frames a second the action lasts {metric.duration:.1f} s, but "
            f"'{track.name}' only {np.ptp(track.times):.1f} s. Give the Capture Rate."
        )
    result = yield from correct_drift_steps(
        metric, track, start, bone, "z" if in_scene else None, unit
    )
    fixed = replace(motion, root=result.motion.root / unit, rotations=result.motion.rotations)
    _key_hips(armature, fixed, frames, "Corrected")
    return result


def add_marks(scene: Scene, armatures: Sequence[Object]) -> int:
    """Put an arrow where each armature without a mark starts, and return how many."""
    motions = {each: read_motion(each) for each in armatures if not mark_of(each)}
    for armature in motions:
        fcurves.check_animatable(armature, armature.name)
    for armature, motion in motions.items():
        start, size = start_of(motion), 1 / _meters_per_unit(armature, motion)
        add_mark(scene, armature, *start, size)
    return len(motions)


def move_to_marks(armatures: Sequence[Object]) -> int:
    """Start each armature on its mark, and return how many were not there already."""
    moves = []
    for armature in armatures:
        fcurves.check_animatable(armature, armature.name)
        frames, matrix = keyed_frames(armature), np.array(armature[MARK].matrix_world)
        motion = read_motion(armature, frames)
        mark = StartMark(matrix[0, 3], matrix[1, 3], np.arctan2(matrix[1, 0], matrix[0, 0]))
        placed = place_on_mark(motion, mark)
        turned = np.abs(placed.rotations[0, 0] - motion.rotations[0, 0]).max()
        if max(turned, np.abs(placed.root - motion.root).max()) > 1e-3:
            moves.append((armature, placed, frames))
    for move in moves:
        _key_hips(*move, "Placed")
    return len(moves)


def import_performers(scene: Scene, paths: Sequence[Path], rate: float, duration: float) -> None:
    """Import BVH files, in meters with Y up, onto one timeline of this rate."""
    set_rate(scene, rate)
    scene.frame_start, scene.frame_end = 1, 1 + round(duration * rate)
    for path in paths:
        bpy.ops.import_anim.bvh(filepath=str(path), use_fps_scale=True)


def _meters_per_unit(armature: Object, motion: BodyMotion) -> float:
    """Return the scene's unit, unless the body is still in its file's, as BVH imports often are."""
    unit = meters_per_unit(armature)
    human = _HUMAN[0] < motion.skeleton.size() * unit < _HUMAN[1]
    return unit if human else motion.skeleton.human_unit()


def _key_hips(armature: Object, motion: BodyMotion, frames: Floats, suffix: str) -> None:
    name = f"{armature.animation_data.action.name.partition(f' {suffix}')[0]} {suffix}"
    write_motion(armature, motion, frames, name, motion.skeleton.names[:1])
