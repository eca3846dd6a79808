"""Training a head's deformer from its scans, and giving a head an imported one.

A model that is trained again keeps its markers and its space, so the rig's keys keep their meaning.
"""

import zlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Object, Scene
from mathutils import Vector

from ...core.arrays import Floats
from ...core.deform.marker_graph import default_markers
from ...core.deform.model import Deformer, Model
from ...core.deform.scan_set import ScanSet
from ...core.deform.settings import DeformerSettings
from ...core.deform.training import train_deformer_steps
from ...core.deform.upres import train_from_take_steps
from ...core.errors import FacewrightError
from ...core.geometry.mesh import Mesh
from ...core.geometry.surface_points import SurfacePoints
from ...core.markers.take import MarkerTake
from ...core.progress import Progress, Steps, portion
from .deformer_rig import build_rig, local_to_model
from .deformer_storage import store_deformer
from .deformer_storage_info import deformer_block
from .face_parts import rig_to_world, scene_unit, transformed
from .heat_map import refresh_heat_map
from .rig_builder import build_mesh
from .scans import add_scans, local_to_rig, read_head, read_scan_set, scan_entry, scan_names
from .sculpted_fixes_model import refit_to_poses

SAME_POSE = 5e-6  # meters, at every marker
_SAME_SHAPE = 1e-5  # meters, at every vertex
_SAME_NEUTRAL = 1e-4  # of the head's size


class FixPose(NamedTuple):
    """Where a sculpted fix appears."""

    offsets: Floats  # (M, 3) in the model's space, from the fix's own marker points
    signals: Mapping[str, float]  # empty if the eyes followed the markers alone


def train_steps(
    head: Object, settings: DeformerSettings, markers: MarkerTake | int
) -> Steps[Model]:
    """Return a model with a take's markers, or with that many default ones."""
    scans = _need_scans(head)
    if isinstance(markers, MarkerTake):
        model = yield from train_from_take_steps(scans, markers, settings)
    else:
        yield Progress(0.0, "Placing markers")
        training = train_deformer_steps(scans, default_markers(scans, markers), settings)
        model = Model((yield from portion(training, 0.2, 1)))
    upward = rig_to_world(head)[2, :3]
    axis = int(np.abs(upward).argmax())
    return replace(model, up="-" * bool(upward[axis] < 0) + "XYZ"[axis])


def retrain_steps(
    head: Object,
    model: Model,
    settings: DeformerSettings,
    fix: tuple[str, Floats, FixPose] | None = None,
) -> Steps[Model]:
    """Return the model trained on the head's present scans, and a `fix` in the model's space."""
    old, own = model.deformer, _need_scans(head)
    to_model = rig_to_model(head, old)
    neutral = replace(own.neutral, positions=transformed(to_model, own.neutral.positions))
    shapes = {
        name: transformed(to_model, positions).astype(np.float32)
        for name, positions in zip(own.names, own.positions, strict=True)
    }
    poses = fix_poses(head, old.markers)
    if fix:
        shapes[fix[0]], poses[fix[0]] = fix[1].astype(np.float32), fix[2]
    # A fix that was sculpted at a scan's own pose takes its place, for as long as it is there.
    for name in set(shapes) - set(poses):
        own_pose = old.markers.sample(shapes[name])
        taken = (old.markers.sample(shapes[each]) + poses[each].offsets for each in poses)
        if any(np.abs(each - own_pose).max() < SAME_POSE for each in taken):
            del shapes[name]
    scans = ScanSet(neutral, tuple(shapes), np.array(list(shapes.values())))
    training = train_deformer_steps(scans, old.markers, settings, names=old.marker_names)
    deformer = yield from portion(training, 0, 0.9)
    if poses:
        yield Progress(0.9, "Placing the sculpted fixes")
        offsets, signals = np.zeros_like(deformer.example_markers), deformer.example_signals.copy()
        for name, pose in poses.items():
            row = scans.names.index(name)
            offsets[row] = pose.offsets
            for column, signal in enumerate(deformer.signal_names):
                signals[row, column] = pose.signals.get(signal, signals[row, column])
        deformer = refit_to_poses(deformer, offsets, signals)
    return replace(model, deformer=deformer)


def install(head: Object, model: Model, *, of_its_scans: bool = True) -> None:
    """Build the model's rig and keep the model. A head that refuses the rig is left as it was."""
    deformer_block(head)
    build_rig(head, model.deformer)
    store_deformer(head, model, of_its_scans=of_its_scans)
    refresh_heat_map(head, model.deformer)


def adopt(scene: Scene, head: Object | None, model: Model, name: str) -> Object:
    """Give the model and its scans to the head if it is the neutral, or else to a new head."""
    deformer = model.deformer
    if head is None or not _is_neutral(head, deformer.neutral):
        head = bpy.data.objects.new(name, build_mesh(deformer.neutral, name))
        scene.collection.objects.link(head)
        upward = np.eye(3)["XYZ".find(model.up[-1:])] * (-1 if "-" in model.up else 1)
        head.rotation_euler = Vector(upward).rotation_difference(Vector((0, 0, 1))).to_euler()
        head.scale = (1 / scene_unit(scene),) * 3
    own = read_scan_set(head)
    positions = transformed(np.linalg.inv(rig_to_model(head, deformer)), deformer.scans.positions)
    theirs = dict(zip(deformer.example_names, positions, strict=True))
    agreeing = [
        each
        for each, shape in zip(own.names, own.positions, strict=True)
        if each in theirs and np.abs(theirs[each] - shape).max() < _SAME_SHAPE
    ]
    new = [each for each in theirs if each not in own.names]
    deformer_block(head)
    build_rig(head, deformer)
    add_scans(head, ScanSet(own.neutral, tuple(new), np.array([theirs[each] for each in new])))
    if deformer.marker_offsets is not None:
        rows = zip(theirs, deformer.marker_offsets, deformer.example_signals, strict=True)
        for each, offsets, values in rows:
            if offsets.any() and each in (*new, *agreeing):
                signals = dict(zip(deformer.signal_names, values.tolist(), strict=True))
                store_fix_pose(head, each, deformer.markers, FixPose(offsets, signals))
    store_deformer(head, model, of_its_scans=len(agreeing) == len(own.names))
    refresh_heat_map(head, deformer)
    return head


def rig_to_model(head: Object, deformer: Deformer) -> Floats:
    """Return the matrix (4, 4) from the space of the head's scans to the deformer's."""
    matrix: Floats = local_to_model(head, deformer) @ np.linalg.inv(local_to_rig(head))
    return matrix


def fix_poses(head: Object, markers: SurfacePoints) -> dict[str, FixPose]:
    """Return the scans that were sculpted on these markers. On others they are plain scans."""
    stored: dict[str, Any] = {name: scan_entry(head, name).get("fix") for name in scan_names(head)}
    return {
        name: FixPose(np.reshape(fix["offsets"], (-1, 3)), fix["signals"].to_dict())
        for name, fix in stored.items()
        if fix and fix["layout"] == _layout_token(markers)
    }


def store_fix_pose(head: Object, name: str, markers: SurfacePoints, pose: FixPose) -> None:
    scan_entry(head, name)["fix"] = {
        "layout": _layout_token(markers),
        "offsets": pose.offsets.ravel().tolist(),
        "signals": dict(pose.signals),
    }


def _layout_token(markers: SurfacePoints) -> str:
    return str(zlib.crc32(np.hstack([markers.triangles, markers.weights], dtype="f8").tobytes()))


def _need_scans(head: Object) -> ScanSet:
    if not scan_names(head):
        raise FacewrightError(f"'{head.name}' has no scans to train on. Load some first.")
    return read_scan_set(head)


def _is_neutral(head: Object, neutral: Mesh) -> bool:
    """Whether the head is this mesh, at any place and scale."""
    if len(head.data.vertices) != len(neutral.positions):
        return False
    own = np.column_stack([read_head(head).positions, np.ones(len(neutral.positions))])
    misses = own @ np.linalg.lstsq(own, neutral.positions, rcond=None)[0] - neutral.positions
    return bool(np.abs(misses).max() < _SAME_NEUTRAL * np.ptp(neutral.positions, axis=0).max())
