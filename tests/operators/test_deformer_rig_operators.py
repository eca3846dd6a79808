import bpy
import pytest

from facewright.core.deform.model import Model
from facewright.core.rig.face_rig import FaceRig
from facewright.facial_addon.scene.deformer_rig_parts import marker_armature, marker_bones
from facewright.facial_addon.scene.deformer_storage import store_deformer
from facewright.facial_addon.scene.rig_builder import build_face
from facewright.tests.marker_rig_fixtures import sample_deformer


def test_the_operators_in_a_rigger_s_order(operators, tmp_path):
    deformer = sample_deformer()
    head = build_face(FaceRig.linear(deformer.neutral, ["a"], deformer.scans.deltas[:1]), "Head")
    head.shape_key_clear()
    bpy.context.view_layer.objects.active = head
    with pytest.raises(RuntimeError, match=r"[Tt]rain"):
        operators.build_marker_rig()
    assert not operators.pull_to_markers.poll()
    store_deformer(head, Model(deformer))
    operators.build_marker_rig()
    armature = bpy.context.view_layer.objects.active = marker_armature(head)

    operators.set_rig_detail(detail="BONES")
    operators.build_marker_rig()
    nodes = head.modifiers["Pose Space"]
    assert (nodes.show_viewport, nodes.show_render) == (False, True)
    operators.set_rig_detail(detail="FULL")
    assert nodes.show_viewport

    operators.pull_to_markers(amount=0.5)
    bpy.ops.object.mode_set(mode="POSE")
    operators.add_marker_handles()
    assert "Handle Chin" in armature.pose.bones
    bpy.ops.pose.select_all(action="DESELECT")
    bpy.ops.object.select_pattern(pattern=marker_bones(armature)[1].name)
    operators.pull_to_markers(amount=1.0)
    assert [bone["pull"] for bone in marker_bones(armature)[:3]] == [0.5, 1.0, 0.5]

    operators.export_animation(filepath=str(tmp_path / "head.pc2"))
    assert (tmp_path / "head.pc2").is_file()
    operators.remove_marker_handles()
    assert "Handle Chin" not in armature.pose.bones
    operators.remove_marker_rig()
    assert bpy.context.scene.objects[:] == [head]
    assert not head.modifiers
    assert not head.vertex_groups
