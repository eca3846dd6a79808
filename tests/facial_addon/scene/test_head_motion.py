import bpy
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from facewright.core.rig.curves import HeadMotion
from facewright.facial_addon.scene.animation import write_head_motion
from facewright.facial_addon.scene.face_parts import rig_to_world, transformed
from facewright.facial_addon.scene.fcurves import action_curves
from facewright.facial_addon.scene.head_motion import skeleton_motion
from facewright.facial_addon.scene.rig_reader import read_rig

STEPS = np.arange(60)
HEAD = HeadMotion(  # more than a whole turn
    STEPS / 24,
    Rotation.from_rotvec(STEPS[:, None] * [0.01, 0.02, 0.12]).as_matrix(),
    STEPS[:, None] * [0.01, -0.02, 0.005],
)


def add(name, data=None):
    added = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(added)
    added.location, added.rotation_euler, added.scale = (0.2, 0, -1), (0.4, 0.1, 0.7), (2, 2, 2)
    return added


def add_skeleton(parts, deforming):
    skeleton = bpy.context.view_layer.objects.active = add("Rig", bpy.data.armatures.new("Rig"))
    bpy.ops.object.mode_set(mode="EDIT")
    bone = skeleton.data.edit_bones.new("head")
    bone.head, bone.tail, bone.roll = (0, 0.1, 0.3), (0.1, 0, 0.8), 0.5
    bpy.ops.object.mode_set(mode="OBJECT")
    for part in parts:
        if deforming:
            part.modifiers.new("Armature", "ARMATURE").object = skeleton
            part.vertex_groups.new(name="head").add(range(8), 1, "REPLACE")
        else:
            part.parent, part.parent_type, part.parent_bone = skeleton, "BONE", "head"
    return skeleton


@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION"])
@pytest.mark.parametrize("kind", ["face", "parent", "deforming bone", "parent bone"])
def test_the_face_follows_and_repeats_do_not_compound(toy_face, world_vertices, kind, mode):
    parts = face, _ = toy_face(), toy_face("a", "Teeth", 0.3)
    face.rotation_euler, face.scale, face.delta_location = (0.2, 0.3, 1), (1.5,) * 3, (0, 0.1, 0)
    target, bone = face, ""
    if kind == "parent":
        target = parts[0].parent = parts[1].parent = add("Neck")
    elif kind != "face":
        target, bone = add_skeleton(parts, kind == "deforming bone"), "head"
    (target.pose.bones[bone] if bone else target).rotation_mode = mode
    neutral, to_world = read_rig(face).neutral.positions, rig_to_world(face)
    for row in (17, 40):
        write_head_motion(face, HEAD, name="head", target=target, bone=bone)
        expected = transformed(to_world, neutral @ HEAD.rotations[row].T + HEAD.translations[row])
        np.testing.assert_allclose(world_vertices(*parts, frame=1 + row), expected, atol=1e-4)
        drawn = transformed(skeleton_motion(face) @ rig_to_world(face), neutral)
        np.testing.assert_allclose(drawn, expected, atol=1e-4)
    for curve in action_curves(target):
        if "rotation" in curve.data_path:
            assert np.abs(np.diff([curve.evaluate(1 + step) for step in STEPS])).max() < 0.5


def test_another_target_releases_the_first_which_keeps_its_own_animation(toy_face, world_vertices):
    face = toy_face()
    for frame in (1, 30):
        face.location.x = frame / 10
        face.keyframe_insert("location", frame=frame)
    own = world_vertices(face, frame=20)
    write_head_motion(face, HEAD, name="head", target=face)
    assert np.abs(world_vertices(face, frame=20) - own).max() > 0.1
    action = write_head_motion(face, HEAD, name="head")
    np.testing.assert_allclose(world_vertices(face, frame=20), own, atol=1e-6)
    assert bpy.data.objects["Face Motion"].animation_data.action == action
