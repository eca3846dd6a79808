"""Skinned copies of simulated faces, compared with core, with the original and with their files."""

import bpy
import numpy as np
import pytest
from mathutils import Euler

from facewright.benchmarks.export_round_trip import round_trip, vertices_at
from facewright.core.rig.curves import ControlCurves
from facewright.core.transfer.realtime.residual_stream import StreamSettings
from facewright.core.transfer.realtime.skin import SkinSettings, decompose_rig
from facewright.facial_addon.scene import files
from facewright.facial_addon.scene.animation import write_curves
from facewright.facial_addon.scene.decomposed import build_decomposed
from facewright.facial_addon.scene.decomposed_take import decompose_face_steps
from facewright.facial_addon.scene.rig_builder import build_face
from facewright.formats.skin_stream import read_skin_stream
from facewright.tests.character_fixtures import add_skeleton, skin
from facewright.tests.skin_fixtures import bumpy_rig

TIMES = np.arange(31) / 60
VALUES = 0.5 + 0.5 * np.sin(TIMES[:, None] * [9, 6, 4] + [0, 2, 4])
FRAMES = 1 + 24 * TIMES


@pytest.fixture
def face(empty_scene):
    face = build_face(bumpy_rig(), "Face")
    write_curves(face, ControlCurves(("a", "b", "c"), TIMES, VALUES), name="Take")
    return face


def played(*meshes):
    """Millimeters in the world, at some of the take's samples."""
    return np.array([vertices_at(meshes, frame) for frame in FRAMES[::5]])


def apart(copy, original):
    """The farthest that a vertex is from the original's, once the copy's step aside is removed."""
    offsets = copy - original
    return np.linalg.norm(offsets - [np.median(offsets[..., 0]), 0, 0], axis=2).max()


def test_blender_matches_core_after_saving(empty_scene, tmp_path):
    rig = bumpy_rig()
    skinning = decompose_rig(rig, VALUES, SkinSettings(bones=6))
    name = build_decomposed(bpy.context.scene, rig, skinning, FRAMES).name
    files.save_blend(tmp_path / "skinned.blend")
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "skinned.blend"))
    copy = bpy.data.objects[name]
    assert copy.data.shape_keys is None and len(copy.parent.data.bones) == 6
    assert np.abs(played(copy) - 1000 * skinning.pose(skinning.transforms[::5])).max() < 0.001


def test_the_original_is_left_alone_and_the_stream_restores_it(operators, face, tmp_path):
    face.data.materials.append(bpy.data.materials.new("Skin"))
    face.modifiers.new("Smooth", "SUBSURF").show_viewport = False
    before, action = played(face), face.data.shape_keys.animation_data.action
    operators.decompose_skin(bones=8, stream_path=str(tmp_path / "take"), tolerance=0.02)
    copy = bpy.data.objects["Face Skinned"]
    assert (played(face) == before).all() and face.data.shape_keys.animation_data.action == action
    assert not face.vertex_groups and len(face.data.shape_keys.key_blocks) == 4
    assert [each.type for each in copy.modifiers] == ["ARMATURE", "SUBSURF"]
    assert copy.data.materials[0].name == "Skin"
    assert 0.02 < apart(played(copy), before) < 0.6
    poses = np.array(list(read_skin_stream(tmp_path / "take.fwskin").poses()))
    assert np.linalg.norm(1000 * poses[::5] - before, axis=2).max() < 0.0201


@pytest.mark.parametrize("carrier", ["object", "bone"])
def test_a_scaled_mirrored_head_in_parts_keeps_its_motion(operators, face, carrier):
    bpy.context.scene.unit_settings.scale_length = 0.01
    teeth = build_face(bumpy_rig(5), "Teeth")
    teeth.parent, teeth.location.y, teeth.scale = face, 0.01, (0.5, 0.5, 0.5)
    write_curves(face, ControlCurves(("a", "b", "c"), TIMES, VALUES), name="Take")
    face.scale, face.location, face.rotation_euler = (-100, 100, 100), (5, 6, 7), (0.1, 0.2, 0.3)
    mover = face
    if carrier == "bone":
        skeleton = add_skeleton()
        for part in face, teeth:
            skin(part, skeleton, head=1)
        teeth.parent = face
        mover = skeleton.pose.bones["head"]
        mover.rotation_mode = "XYZ"
    for frame, angle in ((1, 0.0), (13, 0.6)):
        mover.rotation_euler = Euler((angle, 0.2, -angle))
        mover.keyframe_insert("rotation_euler", frame=frame)
    operators.decompose_skin(bones=12)
    copies = played(bpy.data.objects["Face Skinned"], bpy.data.objects["Teeth Skinned"])
    assert np.ptp(copies, axis=0).max() > 30 and apart(copies, played(face, teeth)) < 0.8


def test_with_no_take_each_shape_gets_a_named_frame(operators, empty_scene):
    rig = bumpy_rig()
    build_face(rig, "Face")
    operators.decompose_skin(bones=8)
    copy = bpy.data.objects["Face Skinned"]
    markers = copy.parent.animation_data.action.pose_markers
    assert [(each.name, each.frame) for each in markers] == [("a", 1), ("b", 2), ("c", 3)]
    shown = np.array([vertices_at([copy], frame) for frame in (1, 2, 3)])
    assert apart(shown, 1000 * rig.pose(np.eye(3))) < 0.6


@pytest.mark.parametrize("kind", [".glb", ".fbx"])
def test_the_copy_survives_export(operators, face, tmp_path, kind):
    operators.decompose_skin(bones=8)
    copy = bpy.data.objects["Face Skinned"]
    trip = round_trip([copy], TIMES, tmp_path / f"face{kind}", stride=3)
    assert max(trip.at_samples, trip.at_frames) < 0.05 and trip.motion > 5 and not trip.warnings


def test_the_export_operator_takes_the_active_copy(operators, face, tmp_path):
    operators.decompose_skin(bones=4)
    bpy.context.view_layer.objects.active = bpy.data.objects["Face Skinned"]
    operators.export_animation(filepath=str(tmp_path / "face.glb"))
    written = (tmp_path / "face.glb").read_bytes()
    assert b"JOINTS_0" in written and b'"targets"' not in written


def test_sliders_drive_the_bones_after_saving(operators, face, tmp_path):
    operators.decompose_skin(bones=8, sliders=True, stream_path=str(tmp_path / "a.fwskin"))
    files.save_blend(tmp_path / "live.blend")
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "live.blend"))
    face, copy = bpy.data.objects["Face"], bpy.data.objects["Face Skinned"]
    stream = read_skin_stream(tmp_path / "a.fwskin")
    core = stream.skinning.pose(np.array([frame.transforms for frame in stream.frames()]))
    assert apart(played(copy), 1000 * core[::5]) < 0.001
    assert apart(played(copy), played(face)) < 0.6
    animation = copy.parent.animation_data
    assert not animation.action and all(c.driver.is_simple_expression for c in animation.drivers)
    write_curves(face, ControlCurves(("a", "b", "c"), TIMES, VALUES[::-1]), name="Another")
    assert apart(played(copy), played(face)) < 0.6
    trip = round_trip([copy], TIMES, tmp_path / "live.glb", stride=3)
    assert trip.at_frames < 0.05 and trip.motion > 5


def test_canceling_or_a_bad_path_changes_nothing(operators, face, tmp_path):
    face.keyframe_insert("location", frame=1)
    for label in ("Following the head", "Writing the stream"):
        steps = decompose_face_steps(face, SkinSettings(3), StreamSettings(), tmp_path / "a.fwskin")
        next(each for each in steps if each.label == label)
        steps.close()
    with pytest.raises(RuntimeError, match="no folder"):
        operators.decompose_skin(stream_path=str(tmp_path / "absent" / "a.fwskin"))
    assert list(bpy.data.objects) == [face] and len(bpy.data.scenes) == 1
    assert not list(tmp_path.iterdir())
