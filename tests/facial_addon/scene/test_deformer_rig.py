import subprocess
import sys
from dataclasses import replace

import bpy
import numpy as np
import pytest

from facewright.core.deform.key_handles import choose_handles, fit_handles
from facewright.core.deform.scan_set import ScanSet
from facewright.core.deform.settings import DeformerSettings
from facewright.core.deform.skinning import fit_skinning
from facewright.core.deform.training import train_deformer
from facewright.core.errors import FacewrightError
from facewright.core.geometry.rigid import rotation_matrices
from facewright.core.rig.curves import HeadMotion
from facewright.core.rig.face_rig import FaceRig
from facewright.facial_addon.scene.deformer_rig import (
    add_key_handles,
    build_rig,
    has_rig,
    key_markers,
    read_markers,
    remove_key_handles,
    remove_rig,
)
from facewright.facial_addon.scene.deformer_rig_parts import RECORD, marker_bones
from facewright.facial_addon.scene.export import export_animation
from facewright.facial_addon.scene.export_sampling import world_positions
from facewright.facial_addon.scene.face_parts import automatic_addresses, rig_to_world, transformed
from facewright.facial_addon.scene.files import new_scene
from facewright.facial_addon.scene.rig_builder import build_face
from facewright.facial_addon.scene.rig_reader import read_rig
from facewright.tests.character_fixtures import add_skeleton, skin
from facewright.tests.marker_rig_fixtures import blended_markers, sample_deformer

CLOSE = 1e-5  # meters


@pytest.fixture
def deformer():
    return sample_deformer()


@pytest.fixture
def head(empty_scene, deformer):
    """The neutral, with two of the scans as the user's own shape keys."""
    rig = FaceRig.linear(deformer.neutral, ["up", "down"], deformer.scans.deltas[:2])
    return build_face(rig, "Head")


def shown(head, frame=None):
    """Return Blender's evaluated mesh in rig space."""
    if frame is not None:
        bpy.context.scene.frame_set(frame)
    world = world_positions(head.evaluated_get(bpy.context.evaluated_depsgraph_get()))
    return transformed(np.linalg.inv(rig_to_world(head)), world)


def played(head, count):
    return np.array([shown(head, frame + 1) for frame in range(count)])


def key(head, poses, **options):
    return key_markers(head, np.arange(len(poses)) / 24, poses, "Take", **options)


def gap(first, second):
    return np.linalg.norm(first - second, axis=-1).max()


def nodding(count):
    random = np.random.default_rng(1)
    turns = rotation_matrices(random.normal(0, 0.5, (count, 3)))
    return HeadMotion(np.arange(count) / 24, turns, random.normal(0, 0.2, (count, 3)))


def moved(motion, points):
    return points @ motion.rotations.swapaxes(1, 2) + motion.translations[:, None]


def contents():
    kinds = ("objects", "meshes", "armatures", "node_groups", "hair_curves", "shape_keys")
    return {kind: sorted(getattr(bpy.data, kind).keys()) for kind in kinds}


@pytest.mark.parametrize("scale", [(1, 1, 1), (2, 0.5, 3), (-0.01, 0.01, 0.01)])
def test_matches_core_and_every_scan_wherever_the_head_is(head, deformer, scale):
    unit = 1.0 if scale[0] == 1 else 0.01
    bpy.context.scene.unit_settings.scale_length = unit
    head.location, head.rotation_euler, head.scale = np.array([3, -2, 1.7]) / unit, (1, 2, 3), scale
    bpy.context.view_layer.update()
    to_rig = np.linalg.solve(rig_to_world(head), np.array(head.matrix_world))
    head.shape_key_clear()
    head.data.vertices.foreach_set(
        "co", transformed(np.linalg.inv(to_rig), deformer.neutral.positions).ravel()
    )
    build_rig(head, deformer)
    assert gap(shown(head), deformer.neutral.positions) < CLOSE
    blends = blended_markers(deformer)
    poses = np.concatenate([blends, deformer.example_markers])
    key(head, poses, head_motion=(motion := nodding(len(poses))))
    wanted = np.concatenate([deformer.deform(blends), deformer.scans.positions])
    assert gap(played(head, len(poses)), moved(motion, wanted)) < CLOSE
    assert gap(read_markers(head, np.arange(len(poses)) + 1), poses) < CLOSE / 10


def test_a_bone_moved_by_hand_and_the_settings_act_live(head, deformer):
    armature = build_rig(head, deformer)
    pose = blended_markers(deformer, 1)
    for bone, offset in zip(marker_bones(armature), pose[0] - deformer.rest_markers, strict=True):
        bone.location = offset
    full, plain = deformer.deform(pose)[0], deformer.interpolate(pose)[0]
    assert gap(shown(head), full) < CLOSE < gap(full, plain)
    assert gap(read_markers(head), pose) < CLOSE / 10
    for name, value in (("reach", 0.1), ("correction", 0.0)):
        armature.keyframe_insert(f'["{name}"]', frame=2 if name == "correction" else 1)
        armature[name] = value
        armature.keyframe_insert(f'["{name}"]', frame=3 if name == "correction" else 2)
    near = deformer.deform(pose, reach=0.1)[0]
    assert gap(near, full) > 10 * CLOSE
    assert gap(played(head, 3), np.array([full, near, plain])) < CLOSE
    head.modifiers["Pose Space"].show_viewport = False
    skinned = fit_skinning(deformer).weights @ (pose[0] - deformer.rest_markers)
    assert gap(shown(head), deformer.neutral.positions + skinned) < CLOSE


def test_signals_and_normalized_weights_match_core(head, deformer):
    values = np.random.default_rng(0).random((2, len(deformer.example_names)))
    signals = {"reach": values[0], 'gaze "x"': values[1]}
    settings = DeformerSettings(normalize=True)
    model = train_deformer(deformer.scans, deformer.markers, settings, signals=signals)
    build_rig(head, model)
    poses, inputs = blended_markers(model), values.T[:4]
    assert gap(model.deform(poses, inputs), model.deform(poses)) > 10 * CLOSE
    key(head, poses, signals=inputs)
    assert gap(played(head, 4), model.deform(poses, inputs)) < CLOSE
    key(head, poses)
    assert gap(played(head, 4), model.deform(poses)) < CLOSE


def test_scans_that_are_nearly_alike_survive_single_precision(head, deformer):
    scans = deformer.scans
    again = scans.positions[4:8] + 1e-3 * scans.deltas[8:12]
    names = (*scans.names, "a", "b", "c", "d")
    twins = ScanSet(scans.neutral, names, np.concatenate([scans.positions, again]))
    model = train_deformer(twins, deformer.markers)
    build_rig(head, model)
    key(head, poses := np.concatenate([blended_markers(model), model.example_markers]))
    assert gap(played(head, len(poses)), model.deform(poses)) < CLOSE


def test_a_pull_takes_the_surface_onto_its_marker_alone(head, deformer):
    model = replace(deformer, base_weights=0.8 * deformer.base_weights)
    armature = build_rig(head, model)
    key(head, pose := blended_markers(model, 1))
    before = model.markers.sample(shown(head, 1))
    assert gap(before, pose[0]) > 10 * CLOSE
    pulls = np.resize([1.0, 0.0, 0.5], len(before))
    for bone, pull in zip(marker_bones(armature), pulls, strict=True):
        bone["pull"] = pull
    armature.update_tag()
    wanted = before + pulls[:, None] * (pose[0] - before)
    assert gap(model.markers.sample(shown(head)), wanted) < CLOSE / 10


def test_handles_add_to_a_take_and_all_plays_without_the_add_on(head, deformer, tmp_path):
    head.location, head.rotation_euler = (1, 2, 3), (0.3, 0, 1)
    armature = build_rig(head, deformer)
    key(head, poses := blended_markers(deformer, 2), head_motion=(motion := nodding(2)))
    names = add_key_handles(head, deformer)
    scans, markers = deformer.scans, deformer.markers
    handles = fit_handles(scans, markers, choose_handles(scans, markers))
    offsets = 0.6 * handles.poses[4] + 0.3 * handles.poses[6]
    for name, offset in zip(names, offsets, strict=True):
        armature.pose.bones[name].location = offset
    build_rig(head, deformer)
    poses = poses + handles.marker_offsets(offsets)
    wanted = moved(motion, deformer.deform(poses))
    assert gap(read_markers(head, [1, 2]), poses) < CLOSE
    assert gap(played(head, 2), wanted) < CLOSE

    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "rig.blend"), copy=True)
    script = (
        "import bpy, numpy, os, sys\n"
        "bpy.ops.wm.open_mainfile(filepath=os.path.abspath('rig.blend'), use_scripts=False)\n"
        "bpy.context.scene.frame_set(1)\n"
        "head = bpy.data.objects['Head'].evaluated_get(bpy.context.evaluated_depsgraph_get())\n"
        "numpy.save('mesh', [v.co[:] for v in head.data.vertices])\n"
        "os._exit('facewright' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, timeout=120)
    assert gap(np.load(tmp_path / "mesh.npy"), wanted[0]) < CLOSE
    remove_key_handles(head)
    assert gap(read_markers(head, [1, 2]), blended_markers(deformer, 2)) < CLOSE


def test_odd_names_on_a_body_then_rebuilding_and_removing(head, deformer):
    body = add_skeleton()
    skin(head, body, head=1.0)
    head.vertex_groups.new(name="Skull").add([0], 0.5, "REPLACE")
    head.modifiers.new("Subdivision", "SUBSURF").show_viewport = False
    before, groups, modifiers = contents(), head.vertex_groups.keys(), head.modifiers.keys()
    odd = ["head", "neck", "Skull", "twin", "twin", "é" * 90, "é" * 91, 'a"]\\', "", "a\0\nb"]
    model = replace(deformer, marker_names=(*odd, *deformer.marker_names[len(odd) :]))
    armature = build_rig(head, model)
    action = key(head, poses := blended_markers(model, 2))
    add_key_handles(head, model)
    marker_bones(armature)[3].name = "renamed"
    built = {kind: len(names) for kind, names in contents().items()}

    fix = model.deform(poses[:1]) + np.float32(2e-4)
    scans = model.scans
    scans = ScanSet(scans.neutral, (*scans.names, "fix"), np.concatenate([scans.positions, fix]))
    model = train_deformer(scans, model.markers, names=model.marker_names)
    bpy.context.view_layer.objects.active = armature
    bpy.ops.object.mode_set(mode="POSE")
    assert build_rig(head, model).animation_data.action == action
    assert len(bpy.data.armatures) == built["armatures"]
    bone = body.pose.bones["head"]
    bone.rotation_quaternion = (0.9, 0.2, 0.3, 0.1)
    meshes = played(head, 2)
    turn = np.array(bone.matrix @ bone.bone.matrix_local.inverted())
    assert gap(meshes, transformed(turn, model.deform(poses))) < CLOSE

    remove_rig(head)
    assert not has_rig(head)
    assert contents() == before
    assert (head.vertex_groups.keys(), head.modifiers.keys()) == (groups, modifiers)
    assert head.vertex_groups["Skull"].weight(0) == 0.5
    assert gap(shown(head), transformed(turn, deformer.neutral.positions)) < CLOSE


def test_a_copy_of_the_head_gets_its_own_rig(head, deformer):
    armature = build_rig(head, deformer)
    key(head, poses := blended_markers(deformer, 1))
    copy = head.copy()
    copy.data = head.data.copy()
    bpy.context.scene.collection.objects.link(copy)
    assert build_rig(copy, deformer) != armature
    assert gap(played(copy, 1), deformer.deform(poses)) < CLOSE
    remove_rig(copy)
    assert gap(played(head, 1), deformer.deform(poses)) < CLOSE


def test_an_appended_rig_plays_and_is_removed_whole(head, deformer, tmp_path):
    before = contents()
    build_rig(head, deformer)
    key(head, poses := blended_markers(deformer, 1))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "rig.blend"), copy=True)
    new_scene()
    bpy.ops.wm.append(directory=f"{tmp_path}/rig.blend/Object/", filename="Head")
    head = bpy.data.objects["Head"]
    assert gap(played(head, 1), deformer.deform(poses)) < CLOSE
    remove_rig(head)
    assert contents() == before


def test_the_sliders_are_read_as_before_and_still_act(head, deformer):
    before = read_rig(head)
    build_rig(head, replace(deformer, marker_names=("jaw", *deformer.marker_names[1:])))
    key(head, poses := blended_markers(deformer, 1))
    head.data.shape_keys.key_blocks["up"].value = 1.0
    assert gap(played(head, 1), deformer.deform(poses) + deformer.scans.deltas[0]) < CLOSE
    assert not automatic_addresses(head)
    after = read_rig(head)
    assert after.control_names == before.control_names
    assert np.array_equal(after.neutral.positions, before.neutral.positions)


@pytest.mark.parametrize("on_body", [False, True])
def test_exports(head, deformer, tmp_path, on_body):
    head.shape_key_clear()
    if on_body:
        skin(head, add_skeleton(), head=1.0)
    build_rig(head, deformer)
    key(head, blended_markers(deformer, 3), head_motion=nodding(3))
    full = played(head, 3)
    warnings = export_animation(bpy.context.scene, head, tmp_path / "a.glb")
    assert len(warnings) == 1
    assert ("added shapes" if on_body else "bones alone") in warnings[0]
    export_animation(bpy.context.scene, head, tmp_path / "a.pc2")
    assert gap(np.fromfile(tmp_path / "a.pc2", "<f4", offset=32).reshape(3, -1, 3), full) < CLOSE
    head.modifiers["Pose Space"].show_viewport = on_body
    wanted = shown(head, 2)
    new_scene()
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "a.glb"))
    bpy.context.scene.frame_set(1)
    graph = bpy.context.evaluated_depsgraph_get()
    mesh = next(each for each in bpy.context.scene.objects if each.modifiers)
    imported = world_positions(mesh.evaluated_get(graph))[::20]
    assert np.linalg.norm(imported[:, None] - wanted, axis=2).min(axis=1).max() < 5 * CLOSE


def test_bad_input_is_refused_and_changes_nothing(head, deformer, toy_face):
    box = toy_face()
    before = contents()
    with pytest.raises(FacewrightError, match="has 8 vertices"):
        build_rig(box, deformer)
    sculpted = head.modifiers.new("Sculpt", "MULTIRES")
    with pytest.raises(FacewrightError, match="before the modifier 'Sculpt'"):
        build_rig(head, deformer)
    head.modifiers.remove(sculpted)
    with pytest.raises(FacewrightError, match="no marker rig"):
        key(head, deformer.example_markers)
    assert contents() == before
    armature = build_rig(head, deformer)
    with pytest.raises(FacewrightError, match="needs its 40 markers"):
        key(head, deformer.example_markers[:, 1:])
    with pytest.raises(FacewrightError, match="missing"):
        key(head, deformer.example_markers * np.nan)
    armature.data[RECORD]["version"] += 1
    with pytest.raises(FacewrightError, match="newer"):
        remove_rig(head)
