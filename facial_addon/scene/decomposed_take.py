"""Decompose a face as it plays in its scene, and stand the skinned copy beside it."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from ...core.geometry.rigid import fit_rigid_frames, move_frames
from ...core.progress import Progress, Steps, portion
from ...core.rig.face_rig import FaceRig
from ...core.transfer.realtime.residual_stream import StreamSettings
from ...core.transfer.realtime.skin import played_weights
from ...core.transfer.realtime.skin_report import BoneLevel, bone_level_steps, shape_poses
from ...core.transfer.realtime.skin_settings import SkinSettings
from ...core.transfer.realtime.skin_sliders import shape_channels
from ...formats.output import check_destination
from ...formats.skin_stream import skin_stream_steps
from .animation import read_played_curves
from .decomposed import KEPT_MODIFIERS, build_decomposed, key_motion, name_poses
from .decomposed_sliders import check_sliders, drive_bones
from .export_sampling import Sampler
from .export_timeline import Timeline, timeline_of
from .face_parts import face_parts, meters_per_unit, rig_to_world, scene_of, transformed
from .rig_reader import read_face

_PROBES = 300  # vertices from which the head's motion is found
_CLOSE = 5e-5  # meters
_GAP = 1.25  # from the original to the copy, in widths


class Decomposed(NamedTuple):
    face: Object
    level: BoneLevel
    has_take: bool
    warnings: list[str]


def decompose_face_steps(
    face: Object,
    settings: SkinSettings,
    stream: StreamSettings,
    stream_path: Path | None = None,
    sliders: bool = False,
) -> Steps[Decomposed]:
    """Add a skinned copy that plays the face's take, or else its shapes, one to a frame.

    With `sliders`, its bones are driven by the face's sliders and not keyed.
    """
    scene = scene_of(face)
    for view_layer in scene.view_layers:
        if (active := view_layer.objects.active) and active.mode == "EDIT":
            raise FacewrightError(f"'{active.name}' is in Edit Mode. Leave it, then try again.")
    if stream_path:
        check_destination(stream_path)
    yield Progress(0.0, "Reading the rig")
    (rig, notes), parts = read_face(face), face_parts(face)
    warnings = [*notes, *_left_out(parts)]
    if not rig.deltas.any():
        raise FacewrightError(f"The shapes of '{face.name}' move nothing. Sculpt one first.")
    if sliders:
        check_sliders(face, rig)
    timeline = timeline_of(scene, face, parts)
    times = timeline.samples()
    values = read_played_curves(face, rig.control_names, times, timeline.timing).values
    controls = values if np.ptp(values, axis=0).any() else None
    weights = played_weights(rig, controls)
    if controls is None:
        times = np.arange(len(weights)) / timeline.timing.fps

    level = yield from portion(
        bone_level_steps(rig, controls, settings, stream, sliders), 0.02, 0.7
    )
    carried = None
    if controls is not None and (face.parent or face.find_armature() or _is_animated(face)):
        carried = yield from portion(_head_steps(face, rig, weights, timeline, warnings), 0.7, 0.85)
    if stream_path:
        poses = shape_poses(rig, weights)
        writing = skin_stream_steps(stream_path, level.skinning, poses, times, stream)
        yield from portion(writing, 0.85, 1.0)

    frames = None if controls is None else timeline.timing.frames(times)
    skinning = level.skinning
    keyed = replace(skinning, transforms=skinning.transforms[:0]) if sliders else skinning
    copy = build_decomposed(scene, rig, keyed, frames, face)
    armature: Any = copy.parent
    to_world = rig_to_world(face)
    aside = np.array([_GAP * np.ptp(transformed(to_world, rig.neutral.positions)[:, 0]), 0, 0])
    to_world[:3, 3] += aside
    armature.matrix_world = Matrix(to_world.tolist())
    if sliders:
        drive_bones(armature, face, rig, shape_channels(skinning, rig))
    elif frames is None:
        name_poses(armature, rig.shape_names, scene.frame_start)
    if carried and frames is not None:
        turns, shifts = carried
        key_motion(armature, armature, frames, turns, shifts / meters_per_unit(face) + aside)
    return Decomposed(copy, level, controls is not None, warnings)


def _is_animated(face: Object) -> bool:
    return bool(face.animation_data or face.constraints)


def _head_steps(
    face: Object, rig: FaceRig, weights: Floats, timeline: Timeline, warnings: list[str]
) -> Steps[tuple[Floats, Floats]]:
    """Return the rigid motion from rig space to the world, in meters, whatever causes it."""
    count = len(face.data.vertices)
    travel = np.abs(rig.deltas[:, :count]).max(axis=(0, 2))
    probes = np.flatnonzero(travel >= 0.1 * travel.max())  # the face, and not the neck or body
    probes = probes[:: max(len(probes) // _PROBES, 1)] if len(probes) > 20 else np.arange(count)
    posed = rig.neutral.positions[probes] + np.tensordot(weights, rig.deltas[:, probes], axes=1)
    seen = np.empty_like(posed)
    with ExitStack() as cleanup:
        timing = timeline.timing
        sampler = Sampler(cleanup, scene_of(face), [face], timing, lambda m: m.type == "ARMATURE")
        for index, time in enumerate(timeline.samples()):
            yield Progress(index / len(seen), "Following the head")
            seen[index] = sampler.positions(time)[probes]
    turns, shifts = fit_rigid_frames(posed, seen, np.ones(seen.shape[:2]))
    miss = np.linalg.norm(move_frames(posed, turns, shifts) - seen, axis=2).max()
    if miss > _CLOSE:
        warnings.append(
            f"Besides its controls and the head's motion, something moves '{face.name}' by up to "
            f"{1000 * miss:.2f} mm, such as a neck bone or keyed scale. The copy leaves that out."
        )
    return turns, shifts


def _left_out(parts: list[Object]) -> list[str]:
    known = (*KEPT_MODIFIERS, "ARMATURE")
    return [
        f"The copy of '{part.name}' does not have what its modifier '{modifier.name}' does."
        for part in parts
        for modifier in part.modifiers
        if modifier.show_viewport and modifier.type not in known
    ]
