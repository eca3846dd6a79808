"""A jaw bone that rides on the chin, and a control under it that offsets the jaw.

The bone reads the shape keys and the skeleton, not the mesh, so the mesh can read the control.
"""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np
from bpy.types import Key, Object
from mathutils import Matrix, Vector

from ....core.arrays import Floats
from ....core.geometry.vectors import unit
from ....core.rig.finishing.jaw import find_jaw
from ..drivers import add_variable
from ..face_parts import has_shapes, key_of, scene_of, transformed, value_path
from ..node_building import Graph
from .head import bone_weights, editing, surveyed
from .installed import control_object, ensure_object, install

_KIND = "JAW"
_TERMS = 12  # in one expression, which then stays under Blender's 255 characters
_STILL = 1e-5  # of the jaw's length


def add_jaw_bone(face: Object) -> str:
    with surveyed(face) as head:
        survey = head.survey
        jaw = find_jaw(survey)
        skin = head.holder(np.array([jaw.chin]), "chin")
        parts, first = head.holders(jaw.weights > 0), head.span(skin).start
        skull = int(head.skull(skin).vertices[0]) - first
        skin_to_world = np.array(skin.matrix_world)
        ends = head.in_world(np.array([jaw.hinge, survey.rest[jaw.chin]]))
        left, up, ahead = unit(head.in_world(survey.axes) - head.in_world(np.zeros(3)))
    to_skin = np.linalg.inv(skin_to_world)
    with editing(head):
        armature = control_object(face, _KIND, "armature")
        if armature is None:
            data = bpy.data.armatures.new(f"{face.name} Jaw")
            armature = ensure_object(face, _KIND, "armature", "Jaw", data)
        armature.parent = skin
        hinge, chin = transformed(to_skin, ends)
        _add_bones(armature, hinge, chin, to_skin[:3, :3] @ up)
        _follow_keys(armature, skin, jaw.chin - first)
        _follow_skeleton(armature.pose.bones["Chin"], skin, jaw.chin - first)
        _follow_skeleton(armature.pose.bones["Hinge"], skin, skull)
        aim: Any = armature.pose.bones["Chin"].constraints.new("DAMPED_TRACK")
        aim.target, aim.subtarget, aim.track_axis = armature, "Hinge", "TRACK_NEGATIVE_Y"

        # Both empties sit on the hinge with the axes of a character that faces -Y.
        place = np.eye(4)
        place[:3] = np.column_stack([left, -ahead, up, ends[0]])
        bone = armature.data.bones["Jaw"]
        tail = bone.matrix_local @ Matrix.Translation((0, bone.length, 0))
        offset = ensure_object(face, _KIND, "offset", "Jaw Offset")
        zero = ensure_object(face, _KIND, "zero", "Jaw Zero")
        for empty in (offset, zero):
            empty.parent, empty.parent_type, empty.parent_bone = armature, "BONE", "Jaw"
            empty.matrix_parent_inverse = tail.inverted() @ Matrix((to_skin @ place).tolist())
            empty.lock_scale = (True, True, True)
        offset.empty_display_type = "CUBE"
        offset.empty_display_size = 0.15 * float(np.linalg.norm(ends[1] - ends[0]))
        zero.hide_viewport = zero.hide_select = True

        graphs = {part: Graph(f"{part.name} Jaw Offset") for part in parts}
        for part, graph in graphs.items():
            values = np.outer(jaw.weights[head.span(part)], np.ones(3))
            weight = graph.attribute("facewright_jaw", values).split()[0]
            start, end = (graph.other(empty, "Transform") for empty in (zero, offset))
            to_jaw = graph.node("FunctionNodeInvertMatrix", start)[0]
            on_jaw = graph.node("FunctionNodeTransformPoint", graph.local, to_jaw)[0]
            # Going there and back the same way makes no offset exactly no change.
            before, after = (
                graph.node("FunctionNodeTransformPoint", on_jaw, matrix)[0]
                for matrix in (start, end)
            )
            weight = weight * (graph.exists(offset) * graph.exists(zero))
            graph.move(weight, (after - before) * weight, local=True)
        install(face, _KIND, graphs)
    return f"The jaw bone follows the chin. Move or turn '{offset.name}' to offset the jaw."


def _add_bones(armature: Any, hinge: Floats, chin: Floats, up: Floats) -> None:
    """Make or renew the bones: "Chin" sits on the chin and aims at "Hinge", and carries "Jaw"."""
    armature.animation_data_clear()
    for posed in armature.pose.bones if armature.pose else ():
        for constraint in list(posed.constraints):
            posed.constraints.remove(constraint)
    # Edit Mode is entered in a scene of its own, which leaves the user's mode and selection alone.
    stage = bpy.data.scenes.new("Facewright jaw")
    builder = bpy.data.objects.new("Facewright jaw", armature.data)
    stage.collection.objects.link(builder)
    layer = stage.view_layers[0]
    layer.update()
    layer.objects.active = builder
    step = 0.15 * (chin - hinge)
    bones = {"Hinge": (hinge, hinge + step), "Chin": (chin, chin + step), "Jaw": (hinge, chin)}
    context: Any = bpy.context
    try:
        with context.temp_override(
            scene=stage, view_layer=layer, active_object=builder, object=builder
        ):
            bpy.ops.object.mode_set(mode="EDIT")
            edited = armature.data.edit_bones
            for name, (start, end) in bones.items():
                bone = edited.get(name) or edited.new(name)
                bone.head, bone.tail, bone.use_deform = start, end, name == "Jaw"
                bone.align_roll(Vector(up.tolist()))
            edited["Jaw"].parent = edited["Chin"]
            bpy.ops.object.mode_set(mode="OBJECT")
    finally:
        bpy.data.batch_remove([builder, stage])
    groups = armature.data.collections
    hidden = groups.get("Mechanism") or groups.new("Mechanism")
    hidden.is_visible = False
    for name in ("Hinge", "Chin"):
        hidden.assign(armature.data.bones[name])
    armature.data.display_type = "STICK"
    for view_layer in scene_of(armature).view_layers:
        view_layer.update()
    for holder in (armature, armature.pose.bones["Jaw"]):
        holder.lock_location = holder.lock_rotation = holder.lock_scale = (True, True, True)


def _follow_keys(armature: Object, skin: Object, vertex: int) -> None:
    """Drive the chin's bone by the sum that moves its vertex."""
    if not has_shapes(skin):
        return
    chin, key = armature.pose.bones["Chin"], key_of(skin)
    blocks = [block for block in key.key_blocks[1:] if not block.mute]
    moves = np.zeros((len(blocks), 3))
    for row, block in zip(moves, blocks, strict=True):
        row[:] = block.points[vertex].co - block.relative_key.points[vertex].co
        if group := skin.vertex_groups.get(block.vertex_group):
            members = skin.data.vertices[vertex].groups
            row *= sum(each.weight for each in members if each.group == group.index)
    moves = moves @ np.array(chin.bone.matrix_local)[:3, :3]
    least = _STILL * armature.data.bones["Jaw"].length
    for axis, column in enumerate(moves.T):
        terms = [
            (key, value_path(block.name), gain)
            for block, gain in zip(blocks, column, strict=True)
            if abs(gain) > least
        ]
        sums: list[tuple[Key | Object, str, float]] = []
        for start in range(0, len(terms), _TERMS):
            # On another bone, or the chin would depend on itself.
            holder, name = armature.pose.bones["Hinge"], f"chin_{'xyz'[axis]}{len(sums)}"
            holder[name] = 0.0
            _drive_sum(holder.driver_add(f'["{name}"]'), terms[start : start + _TERMS])
            sums.append((armature, f'{holder.path_from_id()}["{name}"]', 1.0))
        if sums:
            _drive_sum(chin.driver_add("location", axis), sums)


def _drive_sum(curve: Any, terms: Sequence[tuple[Key | Object, str, float]]) -> None:
    curve.keyframe_points.clear()
    for number, (owner, path, _) in enumerate(terms):
        add_variable(curve.driver, f"v{number}", owner, path)
    if all(gain == 1 for *_, gain in terms):
        curve.driver.type = "SUM"
    else:
        curve.driver.expression = "".join(f"{t[2]:+.7g}*v{n}" for n, t in enumerate(terms))


def _follow_skeleton(bone: Any, skin: Object, vertex: int) -> None:
    """Skin a bone as a vertex is skinned."""
    skeleton, weights = bone_weights(skin, vertex)
    if not any(weights.values()):
        return
    constraint = bone.constraints.new("ARMATURE")
    modifiers: list[Any] = [each for each in skin.modifiers if each.type == "ARMATURE"]
    constraint.use_deform_preserve_volume = any(m.use_deform_preserve_volume for m in modifiers)
    for name, weight in weights.items():
        target = constraint.targets.new()
        target.target, target.subtarget, target.weight = skeleton, name, weight
