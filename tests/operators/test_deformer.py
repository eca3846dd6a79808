"""The rigger's workflow, from scans to a sculpted fix."""

from dataclasses import replace

import bpy
import numpy as np
import pytest

from facewright.core.deform.quality import leave_one_out
from facewright.core.rig.face_rig import FaceRig
from facewright.facial_addon.scene import storage
from facewright.facial_addon.scene.deformer_rig import key_markers, read_markers
from facewright.facial_addon.scene.deformer_rig_doubling import doubled_motion
from facewright.facial_addon.scene.deformer_rig_parts import marker_armature, marker_bones
from facewright.facial_addon.scene.deformer_storage import _decoded, load_deformer
from facewright.facial_addon.scene.deformer_storage_info import (
    deformer_block,
    open_fix,
    stored_holes,
    why_out_of_date,
)
from facewright.facial_addon.scene.heat_map_legend import COLORS, shown_heat_map
from facewright.facial_addon.scene.rig_builder import build_face
from facewright.facial_addon.scene.scans import add_scans, scan_names
from facewright.formats.model_file import read_model
from facewright.sample_scenes.scans import sample_scans
from facewright.sample_scenes.take import sample_take

EXACT = 1e-5


@pytest.fixture
def head(operators):
    """The sample's scans without their dense versions, which are slow to make."""
    scans = sample_scans()
    head = build_face(FaceRig.linear(scans.neutral, ["a"], scans.deltas[:1]), "Head")
    head.shape_key_clear()
    add_scans(head, scans)
    bpy.context.scene.facewright_deformer.marker_count = 40
    return head


def sculpt(head):
    """Push out 3 mm of skin around a marker, and return the copy."""
    copy, deformer = open_fix(head), load_deformer(head).deformer
    positions = np.array([each.co for each in copy.data.vertices])
    gaps = np.linalg.norm(positions - positions[deformer.markers.triangles[0, 0]], axis=1)
    positions[:, 1] -= 0.003 / copy.scale.y * np.exp(-((gaps * copy.scale.y / 0.015) ** 2))
    copy.data.vertices.foreach_set("co", positions.ravel())
    copy.data.update()
    return copy


def test_a_take_is_played_and_its_worst_hole_fixed(operators, head, world_vertices, tmp_path):
    take = sample_take()
    take = replace(take, positions=take.positions[:240], status=take.status[:240])
    storage.store_take(bpy.context.scene, take)
    head.modifiers.new("Subdivision", "SUBSURF").levels = 1
    operators.train_deformer()
    assert set(load_deformer(head).deformer.marker_names) <= set(take.names)
    operators.upres_take()
    frame = stored_holes(head)["found"]["0"]["frame"]
    markers = read_markers(head, [1, frame, 60])

    operators.sculpt_fix(hole=0)
    assert bpy.context.scene.frame_current == frame
    before = world_vertices(head)
    assert np.abs(world_vertices(open_fix(head)) - before).max() < EXACT
    wanted = world_vertices(sculpt(head))
    assert np.abs(wanted - before).max() > 0.002
    bpy.context.scene.frame_set(1)
    operators.add_sculpted_fix()
    assert np.abs(world_vertices(head) - wanted).max() < EXACT
    assert np.array_equal(read_markers(head, [1, frame, 60]), markers)
    assert frame not in [hole["frame"] for hole in stored_holes(head)["found"].values()]
    assert head.visible_get()
    assert not open_fix(head)
    assert not why_out_of_date(head)

    name, path = head.name, str(tmp_path / "head.blend")
    bpy.ops.wm.save_as_mainfile(filepath=path)
    _decoded.clear()
    bpy.ops.wm.open_mainfile(filepath=path)
    head = bpy.data.objects[name]
    operators.build_marker_rig()
    assert np.abs(world_vertices(head, frame=frame) - wanted).max() < EXACT
    operators.rename_scan(name=f"fix {frame}", new_name="lip")
    assert "scans have changed" in why_out_of_date(head)
    bpy.context.scene.facewright_deformer.settings.regions = 10
    operators.train_deformer()
    assert not why_out_of_date(head)
    assert np.abs(world_vertices(head, frame=frame) - wanted).max() < EXACT


def test_a_fix_of_an_unkeyed_pose_on_a_moved_head(operators, head, world_vertices):
    head.location, head.rotation_euler, head.scale = (1, 2, 0), (0.3, 0, 1), (1.2,) * 3
    head.shape_key_add()
    bulge = head.shape_key_add()
    bulge.data[5].co.x += 0.004
    bulge.value = 1.0
    operators.train_deformer()
    with pytest.raises(RuntimeError, match="at rest"):
        operators.sculpt_fix()
    operators.key_random_blends(frames=30)
    bpy.context.scene.frame_set(15)
    armature = marker_armature(head)
    armature.pose.bones["Skull"].rotation_quaternion = (0.96, 0, 0, 0.28)
    marker_bones(armature)[1].location.z += 0.004
    marker_bones(armature)[0].rotation_quaternion = (0.995, 0.1, 0, 0)
    for _ in range(2):  # the second replaces the first
        operators.sculpt_fix()
        wanted = world_vertices(sculpt(head))
        operators.add_sculpted_fix()
        assert np.abs(world_vertices(head) - wanted).max() < EXACT
        assert len(scan_names(head)) == 13

    blocks = len(bpy.data.objects), len(bpy.data.meshes), len(bpy.data.texts)
    keys = len(bpy.data.shape_keys)
    operators.sculpt_fix()
    assert not operators.train_deformer.poll()
    open_fix(head).data.vertices.add(1)
    with pytest.raises(RuntimeError, match="Dyntopo"):
        operators.add_sculpted_fix()
    operators.discard_sculpted_fix()
    assert (len(bpy.data.objects), len(bpy.data.meshes), len(bpy.data.texts)) == blocks
    assert len(bpy.data.shape_keys) == keys
    assert np.abs(world_vertices(head) - wanted).max() < EXACT


def test_a_fix_at_a_scan_s_pose_survives_export_and_import(
    operators, head, world_vertices, tmp_path
):
    operators.train_deformer()
    pose = load_deformer(head).deformer.example_markers[6:7]
    key_markers(head, np.zeros(1), pose, "Jaw")
    bpy.context.scene.frame_set(1)
    operators.sculpt_fix()
    wanted = world_vertices(sculpt(head))
    operators.add_sculpted_fix(name="jaw")
    assert np.abs(world_vertices(head) - wanted).max() < EXACT
    assert "jaw open" in scan_names(head)

    operators.export_deformer(filepath=str(tmp_path / "actor"))
    played = read_model(tmp_path / "actor.npz").deformer.deform(pose)[0]
    assert np.abs(played - wanted).max() < EXACT
    bpy.data.batch_remove(bpy.data.objects)
    for _ in range(2):  # the second finds its neutral in the scene
        operators.import_deformer(filepath=str(tmp_path / "actor.npz"))
    (head,) = [each for each in bpy.context.scene.objects if each.type == "MESH"]
    assert not why_out_of_date(head)
    key_markers(head, np.zeros(1), pose, "Jaw")
    assert np.abs(world_vertices(head, frame=1) - wanted).max() < EXACT
    operators.train_deformer()
    assert np.abs(world_vertices(head, frame=1) - wanted).max() < EXACT


def test_a_fix_with_a_body_s_bone_and_pulled_markers(operators, head, world_vertices):
    bpy.ops.object.armature_add()
    body = bpy.context.object
    head.modifiers.new("Body", "ARMATURE").object = body
    neck = head.vertex_groups.new(name="Bone")
    neck.add(range(len(head.data.vertices)), 1.0, "REPLACE")
    body.pose.bones[0].rotation_quaternion = (0.96, 0.28, 0, 0)
    operators.train_deformer()
    operators.key_random_blends(frames=30)
    operators.pull_to_markers()
    bpy.context.scene.frame_set(15)
    operators.sculpt_fix()
    copy = open_fix(head)
    marked = load_deformer(head).deformer.markers.triangles
    copy.data.vertices[int(np.setdiff1d(np.arange(900, 1000), marked)[0])].co.z += 0.003
    wanted = world_vertices(copy)
    copy.location.x += 0.3
    operators.add_sculpted_fix()
    assert np.abs(world_vertices(head) - wanted).max() < EXACT


def test_errors_heat_map_and_random_blends(operators, head):
    assert not operators.show_error_map.poll()
    operators.train_deformer()
    errors = leave_one_out(load_deformer(head).deformer)
    assert list(deformer_block(head)["info"]["errors"]) == errors.per_scan.tolist()

    own = head.data.color_attributes.new("Paint", "BYTE_COLOR", "POINT")
    head.data.color_attributes.active_color = own
    operators.show_error_map(scan="smile")
    smile = errors.errors[errors.names.index("smile")]
    operators.show_error_map(scan="smile", top=500 * float(smile.max()))
    colors = head.data.color_attributes.active_color.data
    assert colors[smile.argmax()].color_srgb[:3] == pytest.approx(COLORS[-1], abs=0.01)
    assert colors[smile.argmin()].color_srgb[:3] == pytest.approx(COLORS[0], abs=0.01)
    with pytest.raises(RuntimeError, match="Did you mean 'smile'"):
        operators.show_error_map(scan="smlie")
    operators.remove_error_map()
    assert shown_heat_map(head) is None
    assert head.data.color_attributes.keys() == ["Paint"]

    armature = marker_armature(head)
    marker_bones(armature)[0].keyframe_insert("location", frame=7)
    mine = armature.animation_data.action
    operators.key_random_blends(frames=40)
    assert armature.animation_data.action != mine
    assert mine.use_fake_user
    assert mine.frame_range[0] == 7
    assert np.ptp(read_markers(head, [1, 21]), axis=0).max() > 0.001
    operators.find_pose_holes()
    with pytest.raises(RuntimeError, match="no hole 99"):
        operators.jump_to_hole(hole=99)

    head.data.vertices[0].co.x += 0.001
    assert "mesh has changed" in why_out_of_date(head)
    deformer_block(head)["version"] = 99
    with pytest.raises(RuntimeError, match="newer"):
        operators.train_deformer()


def test_real_scans_are_reproduced(operators, data, world_vertices):
    operators.load_scans(directory=str(data / "scans" / "spacetime"))
    operators.train_deformer()
    (head,) = [each for each in bpy.context.scene.objects if deformer_block(each)]
    deformer = load_deformer(head).deformer
    key_markers(head, np.arange(3) / 24, deformer.example_markers, "Scans")
    for frame, scan in enumerate(deformer.scans.positions, start=1):
        scan = scan @ np.array(head.matrix_world.to_quaternion().to_matrix()).T + head.location
        assert np.abs(world_vertices(head, frame=frame) - scan).max() < EXACT


def test_sliders_are_trained_too_and_a_take_on_both_rigs_is_named(operators, head, world_vertices):
    scans = sample_scans()
    head.shape_key_add(name="Basis")
    for name, delta in zip(scans.names, scans.deltas, strict=True):  # rough: they fall short
        points = scans.neutral.positions + delta * np.float32([1, 0.5, 1])
        head.shape_key_add(name=name, from_mix=False).data.foreach_set("co", points.ravel())
        head.data.shape_keys.key_blocks[name].value = 0
    operators.train_deformer()
    assert len(head.data.shape_keys.key_blocks) == 1 + len(scans.names)

    operators.key_random_blends(frames=4)
    assert not doubled_motion(head)
    head.data.shape_keys.key_blocks["blink"].keyframe_insert("value")
    assert "add up" in doubled_motion(head)[0]

    bpy.context.scene.frame_set(3)  # the marker rig is posed, which must not reach the sliders
    operators.train_deformer(sliders=True)
    operators.remove_marker_rig()
    operators.go_to_pose_example(name="smile fix")
    assert np.abs(world_vertices(head) - scans.positions[4]).max() < EXACT
