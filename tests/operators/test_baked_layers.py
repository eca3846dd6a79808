from dataclasses import replace

import bpy
import numpy as np
import pytest
from mathutils import Quaternion

from facewright.core.deform.secondary import Spring
from facewright.core.deform.upres import track_markers_steps, train_from_take_steps
from facewright.core.geometry.rigid import rotation_matrices
from facewright.core.progress import finish
from facewright.core.rig.curves import ControlCurves
from facewright.facial_addon.scene import storage
from facewright.facial_addon.scene.controls import control_names
from facewright.facial_addon.scene.deformer_storage import store_deformer
from facewright.facial_addon.scene.export import export_animation
from facewright.facial_addon.scene.face_parts import face_parts
from facewright.facial_addon.scene.files import new_scene
from facewright.facial_addon.scene.key_shapes import clear_shape_keys
from facewright.facial_addon.scene.layers import add_edit
from facewright.facial_addon.scene.overlay_keys import RESIDUAL, overlay_record
from facewright.facial_addon.scene.results import apply_curves
from facewright.facial_addon.scene.rig_builder import build_face
from facewright.facial_addon.scene.rig_reader import read_face
from facewright.facial_addon.scene.scans import add_scans
from facewright.formats.pc2 import write_pc2
from facewright.sample_scenes.head import piece_polygons, sample_rig
from facewright.sample_scenes.scans import sample_scans
from facewright.sample_scenes.take import sample_take
from facewright.tests.character_fixtures import link, toy_character
from facewright.tests.overlay_fixtures import gap, inventory, replayed, shown

EXACT = 1e-5
FRAMES = range(1, 21)


def set_strength(face, name, value):
    face[name] = value
    face.update_tag()


def perform(face, names):
    times = np.arange(len(FRAMES)) / 24
    values = 0.5 - 0.5 * np.cos(np.outer(times, 9 + 4 * np.arange(len(names))))
    return apply_curves(bpy.context.scene, face, ControlCurves(names, times, values), None, "take")


def write_capture(path, positions):
    write_pc2(path, [positions], *positions.shape[:2], start_frame=1)
    return str(path)


def marker_miss(face, samples):
    """Return the farthest that a marker's place moves from how the marker moved."""
    result, timing = storage.load_result(face), storage.solve_info(face).timing
    binding, rig = result.binding, read_face(face)[0]
    moves = result.markers.positions - binding.neutral
    misses = [
        binding.points.sample(shown(*face_parts(face), frame=frame) - rig.neutral.positions) - move
        for frame, move in zip(
            timing.frames(result.curves.times)[samples], moves[samples], strict=True
        )
    ]
    return np.nanmax(np.linalg.norm(misses, axis=2)[:, binding.on_face])


def test_a_real_take_is_matched_at_its_markers_and_can_be_edited(operators, data, tmp_path):
    face = build_face(sample_rig(), "Head")
    operators.import_take(filepath=str(data / "markers" / "animface_jaw.trc"))
    operators.solve_take()
    samples, before, names = slice(None, None, 40), inventory(), control_names(face)
    assert marker_miss(face, samples) > 5e-4
    plain = shown(face, frame=30)
    operators.bake_residual()
    assert marker_miss(face, samples) < EXACT
    assert control_names(face) == names and not read_face(face)[1]
    whole = shown(face, frame=30)
    teeth = sample_rig().neutral.corner_vertices.reshape(-1, 4)[piece_polygons("lower teeth")]
    assert gap(whole[teeth], plain[teeth]) < 1e-6
    assert gap(replayed(tmp_path, [face], [30])[0], whole) < 1e-6
    set_strength(face, "residual_strength", 0.5)
    assert gap(shown(face), (plain + whole) / 2) < 1e-6
    operators.remove_residual()
    assert inventory() == before and gap(shown(face), plain) < 1e-7

    add_edit(face, {"browInnerUp": 0.3}, frame=30)
    edit = shown(face, frame=30) - plain
    operators.bake_residual()
    assert gap(edit, 0) > 1e-3 and gap(shown(face, frame=30), whole + edit) < 1e-6
    operators.solve_part(frame_start=10, frame_end=20)
    assert overlay_record(face, RESIDUAL)["outdated"]


@pytest.mark.parametrize("preserve_volume", [False, True])
def test_a_cache_is_matched_under_a_jaw_bone(operators, toy_face, tmp_path, preserve_volume):
    _, face, teeth = toy_character(toy_face)
    face.modifiers[0].use_deform_preserve_volume = preserve_volume
    perform(face, ("a", "jawOpen"))
    capture = np.array([shown(face, teeth, frame=frame) for frame in FRAMES])
    capture[:, 4:] += np.random.default_rng(0).normal(0, 5e-4, (20, 12, 3))
    operators.bake_residual(filepath=write_capture(tmp_path / "take.pc2", capture))
    assert gap(np.array([shown(face, teeth, frame=frame) for frame in FRAMES]), capture) < EXACT
    assert "out of date" in perform(face, ("a", "jawOpen"))[0]
    operators.bake_residual()
    assert "outdated" not in overlay_record(face, RESIDUAL)
    assert gap(shown(face, teeth, frame=7), capture[6]) < EXACT


@pytest.fixture
def captured(operators):
    """The sample head with a take, and a capture of it whose cheek swells."""
    face = build_face(sample_rig(), "Head")
    perform(face, ("jawOpen", "browInnerUp"))
    plain = np.array([shown(face, frame=frame) for frame in FRAMES])
    cheek = np.exp(-np.square((plain[0] - [0.045, -0.08, -0.01]) / 0.015).sum(axis=1))
    return face, plain, plain + np.sin(FRAMES)[:, None, None] * cheek[:, None] * [0.004, 0, 0]


def test_head_motion_axes_and_unit_are_taken_out(operators, captured, tmp_path):
    face, plain, capture = captured
    turns = rotation_matrices(np.outer(FRAMES, [0.02, 0.01, 0]) + np.array([1.5, 0, 0]))
    moved = 100 * capture @ turns + np.outer(FRAMES, [1, 0, 2])[:, None]
    operators.bake_residual(filepath=write_capture(tmp_path / "take.pc2", moved))
    assert gap(capture, plain) > 1e-3
    assert gap(np.array([shown(face, frame=frame) for frame in FRAMES]), capture) < EXACT


def test_a_solved_mesh_is_matched_with_its_head_motion(operators, captured, tmp_path):
    face, _, capture = captured
    moved = capture @ rotation_matrices(np.outer(FRAMES, [0.01, 0, 0.02]))
    source = link("Capture", face.data.copy())
    clear_shape_keys(source)
    cache = source.modifiers.new("Cache", "MESH_CACHE")
    cache.cache_format, cache.frame_start = "PC2", 1
    cache.filepath = write_capture(tmp_path / "take.pc2", moved)
    options = bpy.context.scene.facewright
    options.face = options.head_target = face
    operators.solve_animated_mesh(source="Capture", frame_start=1, frame_end=20)
    operators.bake_residual(mesh="Capture")
    played = np.array([shown(face, frame=frame) for frame in FRAMES])
    # The head's motion is keyed from its rest, so the two differ by one rigid motion.
    ones = np.pad(played.reshape(-1, 3), ((0, 0), (0, 1)), constant_values=1)
    placed = ones @ np.linalg.lstsq(ones, moved.reshape(-1, 3), rcond=None)[0]
    assert gap(placed, moved.reshape(-1, 3)) < EXACT


def test_the_deformers_upres_is_matched(operators):
    face, scans = build_face(sample_rig(), "Head"), sample_scans()
    take = sample_take()
    take = replace(take, positions=take.positions[:90], status=take.status[:90])
    model = finish(train_from_take_steps(scans, take))
    add_scans(face, scans)
    store_deformer(face, model)
    storage.store_take(bpy.context.scene, take)
    perform(face, ("jawOpen",))
    operators.bake_residual(source="DEFORMER")
    tracked = finish(track_markers_steps(model, take))
    played = [shown(face, frame=1 + 24 * time) for time in tracked.times[::10]]
    assert gap(np.array(played), model.deformer.deform(tracked.positions[::10])) < EXACT


def test_a_mask_is_live_and_the_layer_reaches_gltf(operators, toy_face, tmp_path):
    face = toy_face(size=0.1)
    perform(face, ("a", "b"))
    plain = np.array([shown(face, frame=frame) for frame in FRAMES])
    capture = plain.copy()
    capture[:, 5:] += np.random.default_rng(0).normal(0, 1e-3, (20, 3, 3))
    group = face.vertex_groups.new(name="Lips")
    group.add([7], 1.0, "REPLACE")
    operators.bake_residual(filepath=write_capture(tmp_path / "take.pc2", capture), mask="Lips")
    group.add([6], 0.5, "REPLACE")
    wanted = plain[9] + (capture - plain)[9] * np.array([0] * 6 + [0.5, 1])[:, None]
    assert gap(shown(face, frame=10), wanted) < EXACT
    assert not export_animation(bpy.context.scene, face, tmp_path / "take.glb")
    new_scene()
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "take.glb"))
    imported = shown(bpy.data.objects["Face"], frame=9)
    assert np.linalg.norm(imported[:, None] - wanted, axis=2).min(axis=1).max() < EXACT


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({}, "no solved take"), ({"mask": "x"}, "no vertex group"), ({"mesh": "Face"}, "apart from")],
)
def test_refusals_change_nothing(operators, toy_face, arguments, message):
    toy_face()
    before = inventory()
    with pytest.raises(RuntimeError, match=message):
        operators.bake_residual(**arguments)
    assert inventory() == before


def nod(skeleton, fps):
    scene, bone = bpy.context.scene, skeleton.pose.bones["head"]
    scene.render.fps, scene.frame_start, scene.frame_end = fps, 0, fps
    for seconds, angle in ((0.25, 0.0), (0.5, 0.8), (0.75, 0.6)):
        bone.rotation_quaternion = Quaternion((1, 0.5, 0), angle)
        bone.keyframe_insert("rotation_quaternion", frame=seconds * fps)


def test_secondary_motion_matches_the_spring_at_any_frame_rate(operators, toy_face):
    swings = []
    for fps in (24, 60):
        new_scene()
        skeleton, face, _ = toy_character(toy_face)
        face.vertex_groups.new(name="Soft").add([0, 1, 2], 0.8, "REPLACE")
        nod(skeleton, fps)
        rate, before = {24: 72, 60: 60}[fps], inventory()
        frames = np.arange(rate + 1) / rate * fps
        plain = np.array([shown(face, frame=frame) for frame in frames])
        operators.bake_secondary(mask="Soft")
        operators.bake_secondary()
        offsets = np.array([shown(face, frame=frame) for frame in frames]) - plain
        spring, mask = Spring(7.0, 0.3, rate, 0.005), 0.8 * (np.arange(8) < 3)[:, None]
        assert gap(offsets, mask * np.array([spring.follow(each) for each in plain])) < EXACT
        assert (
            gap(offsets[: rate // 4], 0) < 1e-6
            and gap(shown(face, frame=5 * fps), plain[-1]) < 1e-6
        )
        swings.append(offsets[:: rate // 12])
        operators.remove_secondary()
        assert inventory() == before
    assert gap(*swings) < 0.1 * gap(swings[0], 0) and gap(swings[0], 0) > 1e-3


def test_the_automatic_mask_swings_cheeks_and_not_teeth_or_brow(operators, captured):
    face, plain, _ = captured
    bpy.context.scene.frame_end = 20
    operators.bake_secondary()
    moved = np.linalg.norm([shown(face, frame=f) - plain[f - 1] for f in FRAMES], axis=2).max(
        axis=0
    )
    teeth = sample_rig().neutral.corner_vertices.reshape(-1, 4)[piece_polygons("lower teeth")]
    assert moved.max() > 1e-4
    assert moved[teeth].max() < 1e-6 and moved[plain[0, :, 2] > 0.06].max() < 1e-6
