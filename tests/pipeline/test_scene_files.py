"""The command on Blender's files, each run in its own process as a user would."""

import importlib.util

import numpy as np
import pytest

from facewright.formats.curves_csv import read_curves

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("bpy"), reason="bpy is not installed")

# Prints, without the add-on, the key count and every shape's value at a frame of the saved scene.
PLAY = """
import json, os, sys
import bpy
bpy.ops.wm.open_mainfile(filepath=sys.argv[1])
scene = bpy.context.scene
scene.frame_set(scene.frame_start + int(sys.argv[2]) * scene.render.fps)
keys = bpy.data.shape_keys[0]
curves = keys.animation_data.action.layers[0].strips[0].channelbags[0].fcurves
facts = {
    "values": {key.name: key.value for key in keys.key_blocks},
    "keys": max(len(curve.keyframe_points) for curve in curves),
    "seconds": (scene.frame_end - scene.frame_start) / scene.render.fps,
}
print("FACTS", json.dumps(facts), flush=True)
os._exit(0)
"""
SCRIPTED = """
import os
import bpy
bpy.ops.wm.read_homefile(use_empty=True)
bpy.ops.mesh.primitive_monkey_add()
face = bpy.context.object
face.shape_key_add(name="Basis")
face.shape_key_add(name="jawOpen").data[0].co.z -= 0.1
script = bpy.data.texts.new("startup.py")
script.write("open('ran', 'w').close()")
script.use_module = True
face.driver_add("color", 0).driver.expression = "open('ran', 'w').close() or 1"
bpy.ops.wm.save_as_mainfile(filepath=os.path.abspath("scripted.blend"))
face.driver_remove("color", 0)
bpy.ops.export_scene.gltf(filepath="scripted.glb")
os._exit(0)
"""


@pytest.fixture
def play(python):
    def at(path, second):
        outcome = python("-c", PLAY, path, second)
        outcome.out = outcome.out.partition("FACTS")[2].partition("\n")[0]
        return outcome.json

    return at


def test_a_rig_becomes_a_blend_and_is_solved_onto(python, play, solved, tmp_path, take):
    assert python("-m", "facewright", "convert", solved / "rig.npz", "head.blend").status == 0
    before = (tmp_path / "head.blend").read_bytes()
    options = ["--binding", solved / "binding.json", "--key-tolerance", 0.01, "--json"]
    command = ["solve", solved / "take.c3d", "--rig", "head.blend", "-o", "out.blend", *options]
    assert python("-m", "facewright", *command).json["frames"] == take.frame_count
    assert sorted(path.name for path in tmp_path.iterdir()) == ["head.blend", "out.blend"]
    assert (tmp_path / "head.blend").read_bytes() == before

    facts, curves = play(tmp_path / "out.blend", 2), read_curves(solved / "solved.csv")
    expected = curves.values[round(2 * take.rate)]
    assert expected.max() > 0.1
    np.testing.assert_allclose(
        [facts["values"][name] for name in curves.names], expected, atol=0.02
    )
    assert facts["keys"] < take.frame_count / 2


def test_scripts_in_a_file_never_run_and_stdout_is_only_json(python, tmp_path):
    assert python("-c", SCRIPTED).status == 0
    (tmp_path / "ran").unlink(missing_ok=True)
    for name in ("scripted.blend", "scripted.glb"):
        assert python("-m", "facewright", "info", name, "--json").json["controls"] == ["jawOpen"]
    assert not (tmp_path / "ran").exists()


def test_the_demo_leaves_a_playing_scene_curves_and_a_picture(python, play, tmp_path):
    outcome = python("-m", "facewright", "demo")
    assert outcome.status == 0, outcome.err
    assert (tmp_path / "demo" / "demo.png").read_bytes().startswith(b"\x89PNG")
    curves = read_curves(tmp_path / "demo" / "demo.csv")
    facts = play(tmp_path / "demo" / "demo.blend", 2)
    expected = curves.values[np.abs(curves.times - 2).argmin()]
    assert expected.max() > 0.1
    np.testing.assert_allclose(
        [facts["values"][name] for name in curves.names], expected, atol=0.01
    )
    assert facts["seconds"] == pytest.approx(curves.duration, abs=0.05)
