import bpy
import numpy as np
import pytest
from mathutils import Euler
from scipy.spatial.transform import Rotation

from facewright.core.rig.curves import ControlCurves, HeadMotion
from facewright.facial_addon.scene.results import KeyOptions, apply_curves
from facewright.tests.character_fixtures import toy_character

STEPS = np.arange(50)
TURNS = Rotation.from_rotvec(STEPS[:, None] * [0.002, 0.004, 0.012]).as_matrix()
HEAD = HeadMotion(STEPS / 48, TURNS, STEPS[:, None] * [0.01, 0, 0])
CURVES = ControlCurves(("a", "jawOpen"), STEPS / 48, np.column_stack([STEPS, STEPS]) / 50)


@pytest.fixture(params=["action", "strip"])
def walker(toy_face, request):
    """A character whose object, spine, neck and head all turn."""
    skeleton, face, _ = toy_character(toy_face)
    for frame, angle in ((1, 0.0), (25, 0.4)):
        skeleton.rotation_euler.z = skeleton.location.x = angle
        skeleton.keyframe_insert("rotation_euler", frame=frame)
        skeleton.keyframe_insert("location", frame=frame)
        for name in ("spine", "neck", "head"):
            bone = skeleton.pose.bones[name]
            bone.rotation_quaternion = Euler((angle / 2, angle, 0.1)).to_quaternion()
            bone.keyframe_insert("rotation_quaternion", frame=frame)
    if request.param == "strip":
        animation = skeleton.animation_data
        animation.nla_tracks.new().strips.new("Walk", 1, animation.action)
        animation.action = None
    return skeleton, face


def placed(skeleton, bone, frame):
    """Return the bone's turn from rest and its place, in the world."""
    bpy.context.scene.frame_set(frame)
    posed = skeleton.pose.bones[bone]
    matrix = skeleton.matrix_world @ posed.matrix
    return np.array(matrix @ posed.bone.matrix_local.inverted())[:3, :3], matrix.translation[:]


def test_the_head_faces_as_captured_and_stays_on_the_neck(walker, empty_scene):
    skeleton, face = walker
    neck, head = placed(skeleton, "neck", 21), placed(skeleton, "head", 21)
    for repeat in range(2):
        actions = len(bpy.data.actions)
        options = KeyOptions(head_target=skeleton, head_bone="head")
        apply_curves(empty_scene, face, CURVES, HEAD, "take", options)
        assert len(bpy.data.actions) == actions + 2, repeat  # the skeleton's and the keys'
        turn, place = placed(skeleton, "head", 21)
        np.testing.assert_allclose(turn, TURNS[40], atol=1e-4)
        np.testing.assert_allclose(place, head[1], atol=1e-6)
        np.testing.assert_allclose(placed(skeleton, "neck", 21)[0], neck[0], atol=1e-6)
        assert skeleton.pose.bones["jaw"].rotation_quaternion.angle == pytest.approx(0.4189, 1e-3)
    apply_curves(empty_scene, face, CURVES, HEAD, "take")  # the body gets its head back
    np.testing.assert_allclose(placed(skeleton, "head", 21)[0], head[0], atol=1e-6)


def test_a_helmet_cameras_turn_is_added_to_the_necks(walker, empty_scene):
    skeleton, face = walker
    options = KeyOptions(head_target=skeleton, head_bone="head", head_follows_body=True)
    apply_curves(empty_scene, face, CURVES, HEAD, "take", options)
    neck, head = placed(skeleton, "neck", 21)[0], placed(skeleton, "head", 21)[0]
    np.testing.assert_allclose(head, neck @ TURNS[40], atol=1e-4)
