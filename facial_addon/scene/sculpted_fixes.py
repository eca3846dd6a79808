"""A copy of the posed face to sculpt, which then becomes one more scan.

What was sculpted is taken back through the armatures, vertex by vertex, and added to the deformer's
own mesh at that pose. So head motion, a body's bones and shape keys stay out of the scan.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from ...core.arrays import Floats
from ...core.deform.model import Model
from ...core.errors import FacewrightError
from ...core.progress import Steps, finish
from .array_blocks import block_arrays, new_block, release_block
from .bulk import float_array
from .deformer_rig import check_editable, local_to_model, read_markers
from .deformer_rig_parts import (
    CORRECTION,
    REACH,
    USE_SIGNALS,
    correction_modifier,
    in_marker_rig,
    need_armature,
    signal_properties,
)
from .deformer_storage import load_deformer, need_block
from .deformer_storage_info import FIX, VERSION, open_fix
from .deformer_storage_training import (
    SAME_POSE,
    FixPose,
    fix_poses,
    install,
    retrain_steps,
    rig_to_model,
    store_fix_pose,
)
from .export_sampling import temporary
from .face_parts import scene_of, transformed
from .object_mode import activate, leave_mode
from .posed_mesh import evaluated_positions
from .record import check_version
from .scan_preview import end_preview
from .scans import add_scan, read_scan_set, scan_names, scans_token
from .timing import go_to_frame

EXACT = 1e-5  # meters
_POLISHES = 3
_SHOWN_ON_THE_COPY = ("SUBSURF", "MIRROR", "MASK", "SOLIDIFY")


def start_fix(head: Any) -> Object:
    """Hide the head behind a plain copy of it as it looks now, and return the copy."""
    if waiting := open_fix(head):
        raise FacewrightError(f"'{waiting.name}' is still open. Add it or discard it first.")
    leave_mode()
    check_editable(head)
    deformer, armature, scene = load_deformer(head).deformer, need_armature(head), scene_of(head)
    to_model, markers = local_to_model(head, deformer), read_markers(head)
    if np.abs(deformer.checked(markers) - deformer.rest_markers).max() < SAME_POSE:
        raise FacewrightError(
            "The face is at rest. Go to a frame or move some markers first, or sculpt the head "
            "itself and train again."
        )
    signals = None
    if deformer.signal_names and armature.get(USE_SIGNALS, 0.0) > 0.5:
        signals = np.array([[armature[name] for name in signal_properties(armature)]], float)
    shown, skinning = _shown(head), _skinning(head)
    state = {
        "shown": shown,
        "unskin": (to_model[:3, :3] @ np.linalg.pinv(skinning)).astype(np.float32),
        "model": deformer.deform(markers, signals, armature.get(REACH, 1.0))[0],
        "markers": markers[0],
        "rest": deformer.rest_markers,
        "signals": np.empty(0) if signals is None else signals[0],
        "signal_names": np.array(() if signals is None else deformer.signal_names, str),
        "world": np.array(head.matrix_world),
    }
    end_preview(head)
    copy = _plain_copy(head, shown)
    copy.name = copy.data.name = f"{head.name} Fix"
    copy[FIX] = {
        "version": VERSION,
        "head": head,
        "frame": scene.frame_current + scene.frame_subframe,
        "state": new_block(state),
    }
    scene.collection.objects.link(copy)
    if head.name in bpy.context.view_layer.objects:
        head.hide_set(True)
    activate(copy)
    return copy


def add_fix_steps(head: Object, name: str = "") -> Steps[tuple[str, float | None]]:
    """Make the open fix a scan and train again.

    Return its name, and how far in meters Blender's face is from it, unless the pose is gone.
    """
    copy, model = _need_fix(head), load_deformer(head)
    state, frame, deformer = block_arrays(copy[FIX]["state"]), copy[FIX]["frame"], model.deformer
    rest = deformer.rest_markers
    if state["rest"].shape != rest.shape or np.abs(state["rest"] - rest).max() > EXACT:
        raise FacewrightError("The markers have changed since this fix began. Discard it.")
    leave_mode()
    check_editable(head)
    sculpt = _sculpted(copy, state)
    name = _fix_name(head, model, state["markers"], name.strip(), frame)
    signals = dict(zip(state["signal_names"].tolist(), state["signals"].tolist(), strict=True))

    def unskinned(offsets: Floats) -> Floats:
        return np.asarray(np.einsum("vij,vj->vi", state["unskin"], offsets))

    def fix(scan: Floats) -> tuple[str, Floats, FixPose]:
        scan = scan.astype(np.float32)
        return name, scan, FixPose(state["markers"] - deformer.markers.sample(scan), signals)

    def keep(scan: Floats, trained: Model) -> None:
        install(head, trained)
        add_scan(head, name, transformed(np.linalg.inv(rig_to_model(head, deformer)), scan))
        store_fix_pose(head, name, deformer.markers, fix(scan)[2])
        need_block(head)["info"]["scans_token"] = scans_token(head)

    scan = state["model"] + unskinned(sculpt - state["shown"])
    keep(scan, (yield from retrain_steps(head, model, deformer.settings, fix(scan))))
    correction_modifier(head).show_viewport = True
    discard_fix(head)
    scene = scene_of(head)
    if scene.frame_current + scene.frame_subframe != frame:
        go_to_frame(scene, frame)
    if np.abs(read_markers(head)[0] - state["markers"]).max() > SAME_POSE:
        return name, None

    # Pulls and turned bones act through weights that training has just changed a little.
    misses = unskinned(sculpt - _shown(head))
    for _ in range(_POLISHES if need_armature(head).get(CORRECTION, 1.0) == 1 else 0):
        if (before := _longest(misses)) < EXACT / 2:
            break
        polished = scan + misses
        keep(polished, finish(retrain_steps(head, model, deformer.settings, fix(polished))))
        if _longest(left := unskinned(sculpt - _shown(head))) > before / 2:
            keep(scan, finish(retrain_steps(head, model, deformer.settings, fix(scan))))
            break
        scan, misses = polished, left
    return name, _longest(misses)


def discard_fix(head: Object) -> None:
    """Delete the copy, and show the head again."""
    copy = _need_fix(head)
    leave_mode()
    mesh, state = copy.data, copy[FIX]["state"]
    bpy.data.objects.remove(copy)
    if not mesh.users:
        bpy.data.meshes.remove(mesh)
    release_block(state)
    if head.name in bpy.context.view_layer.objects:
        head.hide_set(False)
        activate(head)


def _need_fix(head: Object) -> Any:
    if (copy := open_fix(head)) is None:
        raise FacewrightError("No fix is open. Press Sculpt a Fix Here first.")
    check_version(copy[FIX], VERSION, copy)
    return copy


def _fix_name(head: Object, model: Model, markers: Floats, wanted: str, frame: float) -> str:
    """Return the name of an earlier fix at this pose, which is then replaced, or a new one."""
    points = model.deformer.markers
    poses = fix_poses(head, points)
    earlier, to_model = read_scan_set(head, poses), rig_to_model(head, model.deformer)
    for name, positions in zip(earlier.names, earlier.positions, strict=True):
        pose = transformed(to_model, points.sample(positions)) + poses[name].offsets
        if np.abs(pose - markers).max() < SAME_POSE:
            return name
    name = stem = wanted or f"fix {frame:g}"
    taken, number = scan_names(head), 1
    while name in taken:
        name = f"{stem} ({(number := number + 1)})"
    return name


def _sculpted(copy: Any, state: dict[str, Any]) -> Floats:
    """Return the copy's vertices, with any shape keys, in the head's own space."""
    if any(each.type == "MULTIRES" and each.total_levels for each in copy.modifiers):
        raise FacewrightError(
            f"A fix holds only the head's own vertices. Press Apply Base in the Multiresolution "
            f"modifier of '{copy.name}', and remove the modifier."
        )
    with _stand_in(copy, lambda _: False) as stand_in:
        positions = evaluated_positions(stand_in)
    if len(positions) != len(state["shown"]):
        raise FacewrightError(
            f"'{copy.name}' has {len(positions):,} vertices, but the head has "
            f"{len(state['shown']):,}. Undo the remeshing or Dyntopo strokes, or discard the fix."
        )
    # The copy may have been moved aside, or have had its transform applied.
    placed = transformed(np.linalg.solve(state["world"], np.array(copy.matrix_world)), positions)
    return min(positions, placed, key=lambda each: float(np.abs(each - state["shown"]).mean()))


def _shown(head: Object) -> Floats:
    with _stand_in(head, lambda each: in_marker_rig(each) or each.type == "ARMATURE") as stand_in:
        for each in filter(in_marker_rig, stand_in.modifiers):
            each.show_viewport = True
        return evaluated_positions(stand_in)


def _skinning(head: Any) -> Floats:
    """Return what the armatures now do (V, 3, 3) to a move of each vertex."""
    with ExitStack() as cleanup:
        mesh: Any = temporary(cleanup, _mesh_without_keys(head))
        stand_in = cleanup.enter_context(_stand_in(head, lambda each: each.type == "ARMATURE"))
        stand_in.data = mesh
        rest = float_array(mesh.vertices, "co", 3)
        step, moved = np.ptp(rest, axis=0).max(), []
        for shift in (np.zeros(3), *(step * np.eye(3))):
            _set_positions(mesh, rest + shift)
            moved.append(evaluated_positions(stand_in))
    return np.asarray(np.stack([each - moved[0] for each in moved[1:]], axis=2) / step)


@contextmanager
def _stand_in(original: Any, keep: Callable[[Any], bool]) -> Iterator[Any]:
    """Yield a copy with some of the modifiers, in the user's scene, where unkeyed poses hold."""
    with ExitStack() as cleanup:
        copy: Any = temporary(cleanup, original.copy())
        for modifier in [each for each in copy.modifiers if not keep(each)]:
            copy.modifiers.remove(modifier)
        if copy.animation_data:
            copy.animation_data.action = None
        copy.hide_viewport = False
        bpy.context.scene.collection.objects.link(copy)
        yield copy


def _plain_copy(head: Any, positions: Floats) -> Any:
    copy = head.copy()
    copy.data = _mesh_without_keys(head)
    for block in (copy, copy.data):
        block.animation_data_clear()
        for key in list(block.keys()):
            del block[key]
    copy.constraints.clear()
    for modifier in [each for each in copy.modifiers if each.type not in _SHOWN_ON_THE_COPY]:
        copy.modifiers.remove(modifier)
    copy.parent = None
    copy.matrix_world = head.matrix_world
    copy.hide_viewport = copy.hide_select = False
    copy.hide_render = True
    _set_positions(copy.data, positions)
    return copy


def _mesh_without_keys(head: Any) -> Any:
    mesh = head.data.copy()
    if mesh.shape_keys:  # before Blender 5, `shape_key_clear` leaves a copy's keys in the file
        bpy.data.batch_remove([mesh.shape_keys])
    return mesh


def _set_positions(mesh: Any, positions: Floats) -> None:
    mesh.vertices.foreach_set("co", positions.astype(np.float32).ravel())
    mesh.update()


def _longest(vectors: Floats) -> float:
    return float(np.linalg.norm(vectors, axis=1).max())
