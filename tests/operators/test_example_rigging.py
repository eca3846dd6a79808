import json
from dataclasses import replace

import bpy
import numpy as np
import pytest

from facewright.core.rig.face_rig import FaceRig
from facewright.core.rig.poses import Poses
from facewright.facial_addon.scene.example_guesses import stored_guesses
from facewright.facial_addon.scene.rig_builder import build_face, build_mesh
from facewright.facial_addon.scene.scans import add_scan
from facewright.formats.mesh_file import write_mesh_file
from facewright.formats.pose_file import write_poses
from facewright.formats.rig_file import read_rig, write_rig
from facewright.pipeline.cli import main
from facewright.sample_scenes.head import sample_rig

NAMES = ("jawOpen", "mouthSmileLeft", "browInnerUp")


@pytest.fixture(scope="module")
def heads():
    """A template, a wider head, and that head's lopsided smile."""
    rig = sample_rig()
    template = FaceRig.linear(rig.neutral, NAMES, rig.deltas[[*map(rig.shape_names.index, NAMES)]])
    neutral = replace(rig.neutral, positions=rig.neutral.positions * [1.1, 1, 1])
    return template, neutral, neutral.positions + template.deltas[1] * [0.7, 1, 1.5]


def test_the_heads_keys_reproduce_its_scan(operators, heads, world_vertices, tmp_path):
    template, neutral, smile = heads
    source = build_face(template, "Template")
    source.location.x = 1
    head = bpy.data.objects.new("Ann", build_mesh(neutral, "Ann"))
    bpy.context.scene.collection.objects.link(head)
    assert not operators.rig_from_examples.poll()
    add_scan(head, "smile", smile)
    bpy.context.scene.facewright_transfer.source = source
    with pytest.raises(RuntimeError, match="No slider is set"):
        operators.guess_example(name="smile")
    operators.guess_example(name="smile", values='{"elbow": 1}')
    with pytest.raises(RuntimeError, match="'elbow', which is not a slider"):
        operators.rig_from_examples()
    assert head.data.shape_keys is None
    source.data.shape_keys.key_blocks["mouthSmileLeft"].value = 1
    operators.guess_example(name="smile")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "ann.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "ann.blend"))

    head = bpy.data.objects["Ann"]
    operators.rig_from_examples(guess_error=0)
    assert np.abs(world_vertices(head) - neutral.positions).max() < 1e-6
    head.data.shape_keys.key_blocks["mouthSmileLeft"].value = 1
    assert np.abs(world_vertices(head) - smile).max() < 3e-4
    operators.guess_example(name="smile", clear=True)
    assert not stored_guesses(head)


def test_the_command_writes_a_standing_rig_in_meters(heads, tmp_path, capfd):
    template, neutral, smile = heads
    (tmp_path / "scans").mkdir()
    for name, positions in (("neutral", neutral.positions), ("smile", smile + 0.02)):
        y_up = positions[:, [0, 2, 1]] * [100, 100, -100]
        write_mesh_file(tmp_path / "scans" / f"{name}.ply", replace(neutral, positions=y_up))
    write_rig(tmp_path / "template.npz", template)
    write_poses(tmp_path / "guesses.json", Poses({"smile": {"mouthSmile_L": 0.9}}, ()))
    scans, rig, guesses, out = (
        str(tmp_path / name) for name in ("scans", "template.npz", "guesses.json", "ann.npz")
    )
    assert (
        main(["personalize", scans, "--rig", rig, "--guesses", guesses, "-o", out, "--json"]) == 0
    )
    sliders = json.loads(capfd.readouterr().out)["examples"][0]["sliders"]
    posed = read_rig(out).pose(np.array([sliders.get(name, 0) for name in NAMES]))
    assert np.abs(posed - smile).max() < 3e-4
