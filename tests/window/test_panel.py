"""The released zip, in a real Blender window. scenario.py does the clicking."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
BLENDER = os.environ.get("FACEWRIGHT_BLENDER")
pytestmark = [
    pytest.mark.window,
    pytest.mark.skipif(not BLENDER, reason="set FACEWRIGHT_BLENDER to a Blender application"),
]
PLAY = """
import bpy, numpy, sys
assert not hasattr(bpy.types.Scene, "facewright")
frame, path = sys.argv[-2:]
bpy.context.scene.frame_set(1)
bpy.context.scene.frame_set(int(frame))
face = bpy.data.objects["Sample Head"].evaluated_get(bpy.context.evaluated_depsgraph_get())
numpy.save(path, [vertex.co for vertex in face.data.vertices])
"""


def run_blender(resources, *arguments):
    resources.mkdir(exist_ok=True)
    done = subprocess.run(
        [BLENDER, "--factory-startup", *map(str, arguments)],
        cwd=ROOT,
        env=os.environ | {"BLENDER_USER_RESOURCES": str(resources)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds the screenshots afterward."""
    return tmp_path_factory.mktemp("window")


@pytest.fixture(scope="module")
def seen(folder):
    archive = os.environ.get("FACEWRIGHT_ZIP")
    if not archive:
        build = ["tools/dev.py", "build", "--platform", "linux-x64", "--out", str(folder)]
        subprocess.run([sys.executable, *build], cwd=ROOT, check=True, timeout=600)
        (archive,) = folder.glob("*.zip")
    script = Path(__file__).resolve().with_name("scenario.py")
    arguments = ["--enable-event-simulate", "-P", script, "--", Path(archive).resolve(), folder]
    log = run_blender(folder / "user", *arguments)
    return json.loads((folder / "seen.json").read_text()) | {"log": log}


def test_scipy_is_the_bundled_one_and_loads_only_when_needed(seen, folder):
    assert not seen["scipy_after_enabling"]
    assert Path(seen["scipy_file"]).is_relative_to(folder / "user")


def test_the_sample_opens_beside_the_users_scene(seen):
    assert sorted(seen["scenes"]["Scene"]) == ["Camera", "Cube", "Light"]
    assert "Sample Head" in seen["scenes"]["Facewright Sample"]


def test_the_solve_button_animates_the_face(seen):
    assert seen["solved"]["bound"]
    assert seen["motion"] > 0.002


def test_escape_leaves_the_scene_unchanged(seen):
    assert seen["busy_at_escape"]
    assert seen["after_escape"] == seen["before"]


def test_a_solve_is_one_undo_step(seen):
    assert seen["after_undo"] == seen["before"] != seen["solved"] == seen["after_redo"]


def test_a_click_on_the_posed_face_moves_a_marker(seen):
    placed, moved = seen["placed"]
    assert placed == [moved]
    assert seen["move_miss"] < 0.002


def test_every_panel_and_the_overlay_draw(seen):
    assert "Traceback" not in seen["log"]
    assert "rna_uiItem" not in seen["log"]  # an unknown property or operator in a layout


def test_the_command_runs_through_blender(seen, folder):
    enable = "import addon_utils; addon_utils.enable('bl_ext.user_default.facewright')"
    command = ("-c", "facewright", "info", folder / "solved.blend", "--json")
    log = run_blender(folder / "user", "--python-expr", enable, *command)
    assert '"jawOpen"' in log


def test_the_saved_file_plays_without_the_add_on(seen, folder):
    played = folder / "played.npy"
    run_blender(
        folder / "bare_user",
        *("--background", "--disable-autoexec", folder / "solved.blend"),
        *("--python-exit-code", 1, "--python-expr", PLAY, "--", seen["frame"], played),
    )
    np.testing.assert_allclose(np.load(played), np.load(folder / "vertices.npy"), atol=1e-7)
