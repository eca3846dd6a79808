from dataclasses import replace

import bpy
import numpy as np
import pytest

from facewright.benchmarks.stabilization import cropped, errors, scattered
from facewright.core.errors import FacewrightError
from facewright.core.progress import finish
from facewright.facial_addon.scene import scans
from facewright.facial_addon.scene.record import stored_record
from facewright.facial_addon.scene.rig_builder import build_face, build_mesh
from facewright.facial_addon.scene.scan_frames import animated_frames
from facewright.facial_addon.scene.scan_loading import load_examples_steps
from facewright.sample_scenes.head import sample_rig
from facewright.tests.scan_fixtures import aligned_scans, save, save_folder

TRUTH = aligned_scans()


@pytest.fixture
def folder(tmp_path):
    return save_folder(tmp_path / "actor", scattered(TRUTH))


@pytest.fixture
def head(operators, folder):
    operators.load_scans(directory=str(folder))
    return bpy.context.object


def add(name, positions, mesh=TRUTH.neutral):
    made = bpy.data.objects.new(name, build_mesh(replace(mesh, positions=positions), name))
    bpy.context.scene.collection.objects.link(made)
    bpy.context.view_layer.objects.active = made
    made.select_set(True)
    return made


def assert_has_the_truth(head, turn=None, scale=1):
    found = scans.read_scan_set(head)
    assert found.names == TRUTH.names
    positions = (found.positions if turn is None else found.positions @ turn) / scale
    assert errors(replace(found, positions=positions), TRUTH).max() < 0.002


def test_a_folder_makes_a_head_beside_an_unrelated_mesh(operators, folder, tmp_path):
    bpy.ops.mesh.primitive_cube_add()
    operators.load_scans(directory=str(folder))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "saved.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "saved.blend"))
    bpy.context.view_layer.objects.active = bpy.data.objects["Cube"]
    head = scans.scan_head(bpy.context)
    assert head.name == "actor" and head.data.shape_keys is None
    assert_has_the_truth(head)


def test_loading_twice_adds_nothing(operators, head, folder):
    operators.load_scans(directory=str(folder))
    assert_has_the_truth(head)
    assert len(bpy.data.objects) == 1


def test_another_scan_of_the_same_name_replaces_nothing(operators, head, folder):
    save(folder / "scan0.ply", aligned_scans(1).positions[0])
    operators.load_scans(directory=str(folder))
    assert scans.scan_names(head) == (*TRUTH.names, "scan0.001")


@pytest.mark.parametrize("has_neutral", [True, False])
def test_scans_join_a_head_that_blender_imported_in_millimeters(operators, folder, has_neutral):
    bpy.ops.wm.obj_import(filepath=str(save(folder.parent / "head.obj", TRUTH.neutral.positions)))
    head = bpy.context.object
    if not has_neutral:
        (folder / "neutral.ply").unlink()
    operators.load_scans(directory=str(folder))
    assert_has_the_truth(head, np.array(head.matrix_world)[:3, :3].T, 1000)
    head.scale = (0.002,) * 3
    bpy.context.view_layer.update()
    bpy.ops.object.transform_apply()
    assert_has_the_truth(head, scale=2)


def test_duplicates_are_left_out_and_raw_scans_become_objects(operators, folder, capfd):
    half = cropped(TRUTH, TRUTH.neutral.positions[:, 0] > 0)
    save(folder / "raw.ply", half.positions[0], half.neutral)
    save(folder / "twin.ply", TRUTH.positions[2])
    for _ in range(2):
        operators.load_scans(directory=str(folder))
    assert_has_the_truth(scans.scan_head(bpy.context))
    assert bpy.data.collections["Raw Scans"].objects.keys() == ["raw"]
    printed = capfd.readouterr().out
    assert "'twin' is a duplicate of 'scan2'" in printed and "'raw.ply' has" in printed


def test_a_damaged_file_changes_nothing(operators, folder):
    (folder / "scan3.ply").write_bytes((folder / "scan3.ply").read_bytes()[:5000])
    with pytest.raises(RuntimeError, match=r"'scan3\.ply' is cut off"):
        operators.load_scans(directory=str(folder))
    assert not bpy.data.objects and not bpy.data.meshes


def test_scans_from_selected_objects(operators):
    for name, positions in zip(TRUTH.names, scattered(TRUTH).positions, strict=True):
        made = add(name, positions * 100)
        made.scale, made.location.x = (0.01,) * 3, 1
        made.modifiers.new("Smooth", "SUBSURF")
    head = add("Head", TRUTH.neutral.positions)
    operators.scans_from_selection()
    assert_has_the_truth(head)
    assert made.modifiers[0].show_viewport


@pytest.fixture
def animated(operators):
    face = bpy.context.view_layer.objects.active = build_face(sample_rig(), "Face")
    for name, peak in (("jawOpen", 5), ("mouthSmileLeft", 15)):
        key = face.data.shape_keys.key_blocks[name]
        for frame, key.value in ((peak - 4, 0), (peak, 1), (peak + 4, 0)):
            key.keyframe_insert("value", frame=frame)
    face.modifiers.new("Smooth", "SUBSURF")
    bpy.context.scene.frame_set(7)
    return face


def test_picking_from_the_heads_own_animation(operators, animated):
    operators.pick_scans(count=2, frame_start=1, frame_end=20)
    found, rig = scans.read_scan_set(animated), sample_rig()
    assert found.names == ("frame 5", "frame 15") and bpy.context.scene.frame_current == 7
    opened = rig.pose(np.array([[name == "jawOpen" for name in rig.control_names]], float))
    np.testing.assert_allclose(found.positions[:1], opened, atol=1e-6)


def test_canceling_puts_the_frame_and_modifiers_back(animated):
    steps = load_examples_steps(
        animated, animated_frames(bpy.context.scene, animated, 1, 20), 2, ""
    )
    next(steps), next(steps)
    steps.close()
    assert bpy.context.scene.frame_current == 7 and animated.modifiers[0].show_viewport
    with pytest.raises(FacewrightError, match="nothing to pick"):
        still = animated_frames(bpy.context.scene, animated, 30, 33)
        finish(load_examples_steps(animated, still, 2, ""))
    assert scans.scan_names(animated) == ()


def test_picking_from_files(operators, folder):
    head = add("Head", TRUTH.neutral.positions)
    operators.pick_scans(filepath=str(folder / "scan1.ply"), count=9)
    assert_has_the_truth(head)


def test_preview_rename_and_remove(operators, head, world_vertices):
    head.location, head.scale = (1, 2, 3), (2, 2, 2)
    operators.preview_scan(name="scan1")
    operators.preview_scan(name="scan2")
    (shown,) = head.children
    assert shown.hide_render and head.display_type == "BOUNDS"
    np.testing.assert_allclose(world_vertices(shown), 2 * TRUTH.positions[2] + [1, 2, 3], atol=1e-5)
    with pytest.raises(RuntimeError, match="already is a scan 'scan0'"):
        operators.rename_scan(new_name="scan0")
    long_name = 'Ein "Lächeln" ' * 9
    operators.rename_scan(new_name=long_name)
    assert scans.scan_names(head) == ("scan0", "scan1", long_name, "scan3")
    operators.remove_scan(name=long_name)
    assert not head.children and head.display_type == "TEXTURED"
    operators.remove_scan(all=True)
    assert bpy.data.meshes.keys() == [head.data.name]


def test_a_painted_mask_moves_the_scans_and_their_sources(operators, head, world_vertices):
    source = add("Dense", TRUTH.positions[0])
    scans.add_scan(head, "scan0", TRUTH.positions[0], source)
    travel = np.linalg.norm(TRUTH.deltas[0], axis=1)
    chin = np.flatnonzero(travel > 0.8 * travel.max())
    head.vertex_groups.new(name="Chin").add(chin.tolist(), 1, "REPLACE")
    bpy.context.scene.facewright_scans.skull_mask = "Chin"
    operators.stabilize_scans()
    found = scans.read_scan_set(head)
    assert np.linalg.norm(found.deltas[0, chin], axis=1).mean() < 0.3 * travel.max()
    assert scans.source_object(head, "scan0") == source
    np.testing.assert_allclose(world_vertices(source), found.positions[0], atol=1e-6)


def test_a_copy_of_the_head_keeps_its_scans(operators, head):
    copy = head.copy()
    bpy.context.scene.collection.objects.link(copy)
    operators.remove_scan(all=True)
    assert scans.scan_names(head) == ()
    assert_has_the_truth(copy)


def test_a_changed_mesh_and_a_newer_version_are_refused(head):
    head.data.vertices.add(1)
    with pytest.raises(FacewrightError, match="but its scans have"):
        scans.read_scan_set(head)
    stored_record(head)["scans"]["version"] = scans.VERSION + 1
    with pytest.raises(FacewrightError, match="newer Facewright"):
        scans.scan_names(head)


def test_a_folder_of_only_raw_scans_makes_a_head_to_register_them_to(operators, tmp_path):
    half = cropped(TRUTH, TRUTH.neutral.positions[:, 0] > 0)
    save(tmp_path / "neutral.obj", TRUTH.neutral.positions)
    save(tmp_path / "raw.ply", half.positions[0], half.neutral)
    operators.load_scans(directory=str(tmp_path))
    bpy.context.view_layer.objects.active = bpy.data.objects["raw"]
    head = scans.scan_head(bpy.context)
    assert len(head.data.vertices) == len(TRUTH.neutral.positions) and not scans.scan_names(head)


def test_scans_follow_a_sculpted_neutral(head):
    head.data.vertices[100].co.x += 0.005
    np.testing.assert_allclose(scans.read_scan_set(head).deltas, TRUTH.deltas, atol=1e-5)


def test_picking_from_an_alembic_file(operators, animated, tmp_path):
    animated.modifiers.clear()
    path = str(tmp_path / "take.abc")
    bpy.ops.wm.alembic_export(filepath=path, start=1, end=20, as_background_job=False)
    operators.pick_scans(filepath=path, count=2)
    assert scans.scan_names(animated) == ("frame 4", "frame 14")
