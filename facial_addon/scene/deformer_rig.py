"""The marker rig: a deformer played by Blender alone, with a bone for each marker.

Two modifiers go first on the head. Nodes add all that skin weights cannot hold, and an armature
then skins it. Whatever came before, such as a body's armature, acts on the result.
"""

from typing import Any

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ...core.arrays import Floats
from ...core.deform.key_handles import choose_handles, fit_handles
from ...core.deform.model import Deformer
from ...core.deform.skinning import fit_skinning
from ...core.errors import FacewrightError
from .deformer_nodes import correction_graph
from .deformer_nodes_tables import discard_objects, discard_tree, discard_unused
from .deformer_rig_groups import add_groups, remove_groups
from .deformer_rig_handles import disconnect_handles, install_handles
from .deformer_rig_parts import (
    CORRECTION,
    HANDLE,
    MARKER,
    PULL,
    REACH,
    RECORD,
    SKULL,
    USE_SIGNALS,
    VERSION,
    bones_in_role,
    correction_modifier,
    ensure_property,
    has_rig,
    in_marker_rig,
    is_marker_skin,
    marker_armature,
    marker_bones,
    need_armature,
    rig_record,
)
from .editable import check_local, link_beside
from .face_parts import meters_per_unit, rig_to_world, transformed, update_transforms
from .marker_bones import BonePlan, ball_shape, set_bones
from .marker_bones_keys import key_markers, read_markers
from .part_meshes import read_neutral

__all__ = [
    "add_key_handles",
    "build_rig",
    "has_rig",
    "key_markers",
    "read_markers",
    "remove_key_handles",
    "remove_rig",
]
_SKIN = "Marker Rig"  # the Armature modifier's name
_SAME = 2e-6  # meters
_MARKER_SIZE = 0.025  # of the markers' spread
_SKULL_SIZE = 0.08  # of its bone


def build_rig(head: Object, deformer: Deformer) -> Object:
    """Give the head a rig that plays the deformer, and return its armature.

    A rig that is there is rebuilt, and keeps its animation, settings and handles.
    """
    check_buildable(head)
    to_model = local_to_model(head, deformer)
    if armature := marker_armature(head):
        rig_record(armature)
    skinning = fit_skinning(deformer)
    handles = None
    if armature and bones_in_role(armature, HANDLE):
        chosen = choose_handles(deformer.scans, deformer.markers)
        handles = fit_handles(deformer.scans, deformer.markers, chosen)

    armature = _own_armature(head, deformer)
    record = rig_record(armature)
    center, unit = np.array(record["center"]), record["unit"]
    from_armature = np.diag([unit, unit, unit, 1.0])
    from_armature[:3, 3] = center
    armature.parent, armature.matrix_basis = head, Matrix()
    armature.matrix_parent_inverse = Matrix(np.linalg.solve(to_model, from_armature).tolist())
    remove_groups(head, armature)
    disconnect_handles(armature)
    _add_bones(head, armature, deformer, (deformer.rest_markers - center) / unit)
    _add_settings(armature, deformer)
    add_groups(head, armature, skinning.weights)
    record["mean_error"], record["worst_error"] = skinning.mean_error, skinning.worst_error
    if handles:
        install_handles(armature, head, handles)
    to_local = np.linalg.inv(to_model[:3, :3])
    graph = correction_graph(head, armature, deformer, skinning.weights, to_local)
    _add_modifiers(head, armature, graph.tree, graph.name)
    return armature


def remove_rig(head: Object) -> None:
    """Take the rig out of the scene. Its takes stay in the file as actions."""
    if not any(map(in_marker_rig, head.modifiers)):
        raise FacewrightError(f"'{head.name}' has no marker rig to remove.")
    check_editable(head)
    if armature := marker_armature(head):
        rig_record(armature)
    if not any(each != head and each.data == head.data and has_rig(each) for each in _meshes()):
        remove_groups(head, armature)
    modifiers: list[Any] = [each for each in head.modifiers if in_marker_rig(each) or _lost(each)]
    trees = [each.node_group for each in modifiers if each.type == "NODES"]
    for modifier in modifiers:
        head.modifiers.remove(modifier)
    for tree in trees:
        discard_tree(tree)
    if armature and not any(marker_armature(each) == armature for each in _meshes()):
        _delete_armature(head, armature)


def add_key_handles(head: Object, deformer: Deformer) -> tuple[str, ...]:
    """Give the head's rig a few bones that pose the whole face, and return their names."""
    check_editable(head)
    armature = need_armature(head)
    if len(marker_bones(armature)) != len(deformer.markers):
        raise FacewrightError(f"The deformer of '{head.name}' has changed. Rebuild its rig first.")
    chosen = choose_handles(deformer.scans, deformer.markers)
    install_handles(armature, head, fit_handles(deformer.scans, deformer.markers, chosen))
    return tuple(each.name for each in bones_in_role(armature, HANDLE))


def remove_key_handles(head: Object) -> None:
    check_editable(head)
    armature = need_armature(head)
    if not bones_in_role(armature, HANDLE):
        raise FacewrightError(f"The rig of '{head.name}' has no key handles to remove.")
    disconnect_handles(armature)
    set_bones(armature, head, {HANDLE: BonePlan((), np.empty((0, 3)), 1.0)})


def _lost(modifier: Any) -> bool:
    """Whether it is our Armature modifier, after its armature was deleted by hand."""
    return bool(modifier.type == "ARMATURE" and modifier.name == _SKIN and not modifier.object)


def _meshes() -> list[Object]:
    return [each for each in bpy.data.objects if each.type == "MESH" and not each.get(RECORD)]


def check_editable(head: Object) -> None:
    if head.type != "MESH":
        raise FacewrightError(f"'{head.name}' is not a mesh. Choose the head's mesh object.")
    for each in filter(None, (head, marker_armature(head))):
        check_local(each, "Change its marker rig in that file, or make it local.")


def check_buildable(head: Object) -> None:
    check_editable(head)
    for each in head.modifiers:
        if each.type in ("MULTIRES", "SOFT_BODY"):
            raise FacewrightError(
                f"Blender lets no nodes come before the modifier '{each.name}' of '{head.name}'. "
                "Remove it, or build the rig on a copy without it."
            )


def local_to_model(head: Object, deformer: Deformer) -> Floats:
    """Return the matrix (4, 4) from the mesh's own space to the model's."""
    neutral = deformer.neutral.positions
    if len(head.data.vertices) != len(neutral):
        raise FacewrightError(
            f"'{head.name}' has {len(head.data.vertices):,} vertices, but the deformer has "
            f"{len(neutral):,}. Train it again on this head."
        )
    update_transforms(head)
    if abs(head.matrix_world.determinant()) < 1e-30:
        raise FacewrightError(f"'{head.name}' is scaled to nothing. Give it a size first.")
    local = read_neutral([head], [np.eye(4)]).positions
    # Rig space differs from the mesh's own only in scale, which is then free of rounding.
    placed = np.linalg.solve(rig_to_world(head), np.array(head.matrix_world))
    placed[np.abs(placed) < 1e-6 * np.abs(placed[:3, :3]).max()] = 0
    placed[3, 3] = 1
    # A head that was scaled after training, or whose transform was applied, still fits exactly.
    fitted = np.eye(4)
    padded = np.column_stack([local, np.ones(len(local))])
    fitted[:3] = np.linalg.lstsq(padded, neutral, rcond=None)[0].T
    misses = [np.abs(transformed(each, local) - neutral).max() for each in (placed, fitted)]
    usable = np.linalg.cond(fitted[:3, :3]) < 1e4 and misses[1] < 0.1 * misses[0]
    return fitted if misses[0] > _SAME and usable else placed


def _own_armature(head: Object, deformer: Deformer) -> Any:
    """Return the head's armature. One that it shares with the head it was copied from is copied."""
    armature = marker_armature(head)
    if armature and armature.parent in (head, None) and armature.data.users == 1:
        return armature
    name = f"{head.name} Marker Rig"
    if armature and armature.parent in (head, None):
        armature.data = armature.data.copy()
        return armature
    if armature:
        armature = armature.copy()
        armature.name, armature.data = name, armature.data.copy()
    else:
        data: Any = bpy.data.armatures.new(name)
        center = deformer.rest_markers.mean(axis=0).tolist()  # near the bones, for float32's sake
        data[RECORD] = {"version": VERSION, "unit": meters_per_unit(head), "center": center}
        armature = bpy.data.objects.new(name, data)
        armature.lock_location = armature.lock_rotation = armature.lock_scale = (True,) * 3
    link_beside(head, armature)
    return armature


def _add_bones(head: Object, armature: Any, deformer: Deformer, heads: Floats) -> None:
    record = rig_record(armature)
    spread = float(np.sqrt(heads.var(axis=0).sum()))
    skulls = [each.bone.head_local for each in bones_in_role(armature, SKULL)]
    neutral = deformer.neutral.positions
    middle = ((neutral.min(axis=0) + neutral.max(axis=0)) / 2 - record["center"]) / record["unit"]
    plans = {
        SKULL: BonePlan(["Skull"], np.array(skulls[:1] or [middle]), 2 * spread),
        MARKER: BonePlan(deformer.marker_names, heads, _MARKER_SIZE * spread),
    }
    set_bones(armature, head, plans)
    update_transforms(head)  # which gives the object its pose bones
    record["markers"] = len(heads)
    bones = [*marker_bones(armature), *bones_in_role(armature, SKULL)]
    shapes = (each.custom_shape for each in bones if each.custom_shape)
    shape = next((each for each in shapes if RECORD in each), None)
    if bones[-1].custom_shape is None:  # above the crown, clear of the face
        upward, skull = rig_to_world(head)[2, :3], bones[-1]
        upward = upward / np.linalg.norm(upward)
        crown = np.ptp(neutral @ upward) / 2 / record["unit"]
        skull.custom_shape_scale_xyz = (_SKULL_SIZE,) * 3
        skull.custom_shape_translation = upward * (crown + 1.5 * _SKULL_SIZE * skull.bone.length)
    for posed in bones:
        if posed.custom_shape is None:
            posed.custom_shape = shape = shape or ball_shape(f"{head.name} Marker Shape")
    for posed in bones[: len(heads)]:
        help_text = "How far the surface is pulled exactly onto this marker"
        ensure_property(posed, PULL, 0.0, (0.0, 1.0), help_text)


def _add_settings(armature: Any, deformer: Deformer) -> None:
    ensure_property(armature, REACH, 1.0, (0.0, 10.0), "How far from a scan its correction acts")
    ensure_property(armature, CORRECTION, 1.0, (0.0, 2.0), "The strength of the scans' correction")
    names = deformer.signal_names if deformer.signal_space else ()
    signals: list[str] = []
    for name in names:
        name = name.encode()[:56].decode(errors="ignore") or "signal"
        while name in (REACH, CORRECTION, USE_SIGNALS, *signals):
            name += "_"
        signals.append(name)
        ensure_property(armature, name, 0.0, (-10.0, 10.0), "An input of the pose space")
    if signals:
        help_text = "At 1, the eyes follow these inputs as well as the markers"
        ensure_property(armature, USE_SIGNALS, 0.0, (0.0, 1.0), help_text)
    rig_record(armature)["signals"] = {name: number for number, name in enumerate(signals)}


def _add_modifiers(head: Any, armature: Object, tree: Any, name: str) -> None:
    tree[RECORD] = True
    active = head.modifiers.active
    skin: Any = next((each for each in head.modifiers if is_marker_skin(each) or _lost(each)), None)
    if skin is None:
        skin = head.modifiers.new(_SKIN, "ARMATURE")
        skin.show_expanded = False
        head.modifiers.move(head.modifiers.find(skin.name), 0)
    skin.object = armature
    if (nodes := correction_modifier(head)) is None:
        nodes = head.modifiers.new("Pose Space", "NODES")
        nodes.show_expanded = nodes.show_in_editmode = False
        head.modifiers.move(head.modifiers.find(nodes.name), head.modifiers.find(skin.name))
    old, nodes.node_group = nodes.node_group, tree
    discard_tree(old)
    tree.name = name
    head.modifiers.active = active
    head.data.update()


def _delete_armature(head: Object, armature: Any) -> None:
    if armature.mode != "OBJECT" and bpy.context.view_layer.objects.active == armature:
        bpy.ops.object.mode_set(mode="OBJECT")
    was_active = bpy.context.view_layer.objects.active == armature
    disconnect_handles(armature)
    for child in (each for each in armature.children if RECORD not in each):
        world = child.matrix_world.copy()
        child.parent = None
        child.matrix_world = world
    if armature.animation_data and (action := armature.animation_data.action):
        action.use_fake_user = True
    shapes = {each.custom_shape for each in armature.pose.bones}
    discard_objects([armature])
    discard_unused(shapes)
    if was_active and head.name in bpy.context.view_layer.objects:
        bpy.context.view_layer.objects.active = head
