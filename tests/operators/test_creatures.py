import bpy
import numpy as np
import pytest
from mathutils import Quaternion

from facewright.core.rig.curves import ControlCurves
from facewright.facial_addon.scene.animation import write_curves
from facewright.formats.captured import read_capture
from facewright.formats.curves_csv import read_curves
from facewright.pipeline.cli import main

OPEN = Quaternion((0.6, 0.8, 0), 2.0)  # past what Euler angles of a quaternion can hold


@pytest.fixture
def bird(operators):
    rig = bpy.data.objects.new("Bird", bpy.data.armatures.new("Bird"))
    bpy.context.scene.collection.objects.link(rig)
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    for name in ("beak", "lid", "tail"):
        rig.data.edit_bones.new(name).tail = (0, 1, 0)
    bpy.ops.object.mode_set(mode="OBJECT")
    rig["glow"] = 0.0
    bpy.context.scene.facewright_creature.creature = rig
    return rig


def pair_beak_and_lid(operators, bird, jaw_frame, blink_frame):
    beak, lid = bird.pose.bones["beak"], bird.pose.bones["lid"]
    bpy.context.scene.frame_set(jaw_frame)
    beak.rotation_quaternion = OPEN
    operators.add_creature_pair()
    bpy.context.scene.frame_set(blink_frame)
    beak.rotation_quaternion, lid.scale.y, bird["glow"] = Quaternion(), 0.2, 0.7
    operators.add_creature_pair(name="blink")
    lid.scale.y, bird["glow"] = 1, 0.0


def state(frame):
    bpy.context.scene.frame_set(frame)
    bird = bpy.data.objects["Bird"].evaluated_get(bpy.context.evaluated_depsgraph_get())
    bones = bird.pose.bones
    return [*bones["beak"].rotation_quaternion, bones["lid"].scale.y, bird["glow"]]


def test_a_faces_take_plays_on_bones_keys_and_properties(operators, bird, toy_face, tmp_path):
    actor, crest = toy_face(("jaw", "blink", "brow")), toy_face(("flare",), "Crest")
    crest.parent = bird
    values = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0], [0, 0, 1.0]])
    write_curves(
        actor, ControlCurves(("jaw", "blink", "brow"), np.arange(5) / 24, values), name="T"
    )
    bpy.context.scene.facewright_creature.actor = actor
    bird.pose.bones["tail"].keyframe_insert("location", frame=1)
    walk = bird.animation_data.action
    with pytest.raises(RuntimeError, match="at rest"):
        operators.add_creature_pair()
    pair_beak_and_lid(operators, bird, 2, 3)
    bpy.context.scene.frame_set(5)
    crest.data.shape_keys.key_blocks["flare"].value = 0.5
    operators.add_creature_pair()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "bird.blend"))
    name = walk.name
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "bird.blend"))

    operators.map_creature_take()
    assert state(1) == pytest.approx([1, 0, 0, 0, 1, 0], abs=1e-5)
    assert state(4) == pytest.approx([*OPEN, 0.2, 0.7], abs=1e-5)
    flare = bpy.data.objects["Crest"].data.shape_keys.key_blocks["flare"]
    assert flare.value == pytest.approx(0, abs=1e-5)
    state(5)
    assert flare.value == pytest.approx(0.5)
    assert bpy.data.objects["Bird"].animation_data.action != bpy.data.actions[name]

    operators.export_creature_pairs(filepath=str(tmp_path / "pairs.json"))
    operators.remove_creature_pair(name="blink")
    operators.import_creature_pairs(filepath=str(tmp_path / "pairs.json"))
    operators.remove_creature_pair(name="blink")
    with pytest.raises(RuntimeError, match="no pair 'blink'"):
        operators.remove_creature_pair(name="blink")
    (tmp_path / "take.csv").write_text("time,jaw,blink,brow\n0,0,0,0\n1,0,0.5,0\n")
    files = [str(tmp_path / name) for name in ("take.csv", "pairs.json", "out.csv")]
    assert main(["creature", files[0], "--pairs", files[1], "-o", files[2]]) == 0
    assert read_curves(files[2]).column("lid:sy") == pytest.approx([1, 0.6])


def test_a_real_capture_drives_a_bone_creature(operators, bird, data, tmp_path):
    path = data / "curves" / "livelink_range_of_motion.csv"
    take = read_capture(path).curves
    frames = np.arange(1, int(take.duration * 24))
    values = take.resampled(take.names, (frames - 1) / 24)
    lower, busy = [name.lower() for name in take.names], values.sum(axis=1)
    jaw, blink = (values[:, lower.index(name)] for name in ("jawopen", "eyeblinkleft"))
    rest, *paired = (int(frames[(own - 0.1 * busy).argmax()]) for own in (0, jaw, blink))
    bpy.context.scene.facewright_creature.curves_path = str(path)
    bpy.context.scene.frame_set(rest)
    operators.set_creature_rest()
    pair_beak_and_lid(operators, bird, *paired)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "bird.blend"))
    operators.map_creature_take()
    assert state(rest) == pytest.approx([1, 0, 0, 0, 1, 0], abs=1e-4)
    assert state(paired[0]) == pytest.approx([*OPEN, 1, 0], abs=1e-4)
    in_blender = np.array([state(int(frame)) for frame in frames[::20]])
    assert np.corrcoef(in_blender[:, 5], blink[::20])[0, 1] > 0.85

    scene, out = str(tmp_path / "bird.blend"), str(tmp_path / "out.blend")
    assert main(["creature", str(path), "--rig", scene, "-o", out]) == 0
    bpy.ops.wm.open_mainfile(filepath=out)
    by_command = np.array([state(int(frame)) for frame in frames[::20]])
    assert np.abs(by_command - in_blender).mean() < 0.005
