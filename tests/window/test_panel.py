"""The released zip, in a real Blender window. scenario.py does the clicking."""

from pathlib import Path

import numpy as np
import pytest

from facewright.panels.outline import PLACES, PREFIX

pytestmark = pytest.mark.window
PLAY = """
import bpy, numpy, sys
assert not hasattr(bpy.types.Scene, "facewright")
frame, path = sys.argv[-2:]
bpy.context.scene.frame_set(1)
bpy.context.scene.frame_set(int(frame))
face = bpy.data.objects["Sample Head"].evaluated_get(bpy.context.evaluated_depsgraph_get())
numpy.save(path, [vertex.co for vertex in face.data.vertices])
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds the screenshots afterward."""
    return tmp_path_factory.mktemp("window")


@pytest.fixture(scope="module")
def seen(play, folder):
    return play("scenario.py", folder, fresh=True)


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
    drawn = {PREFIX + name for name in seen["drawn_bare"] + seen["drawn_solved"]}
    # The rest need a transfer, scans or a deformer, and those scenarios draw them.
    parents = {PLACES[name][0].removeprefix(PREFIX) for name in PLACES.keys() - drawn}
    assert parents <= {"transfer", "deformer", "train"}
    assert "Traceback" not in seen["log"]
    assert "rna_uiItem" not in seen["log"]  # an unknown property or operator in a layout


def test_the_sidebar_shows_only_what_applies(seen):
    empty, bare, solved = (set(seen[f"drawn_{name}"]) for name in ("empty", "bare", "solved"))
    assert {"main", "rig", "video"} < empty < bare
    assert {"solve", "markers", "pose", "exports", "batch", "props"} <= solved - bare
    assert seen["one_click_rig"]


def test_the_command_runs_through_blender(seen, folder, run_blender):
    command = ("-c", "facewright", "info", folder / "solved.blend", "--json")
    log = run_blender(folder / "user", *command)
    assert '"jawOpen"' in log


def test_the_saved_file_plays_without_the_add_on(seen, folder, run_blender):
    played = folder / "played.npy"
    run_blender(
        folder / "bare_user",
        *("--background", "--disable-autoexec", folder / "solved.blend"),
        *("--python-exit-code", 1, "--python-expr", PLAY, "--", seen["frame"], played),
    )
    np.testing.assert_allclose(np.load(played), np.load(folder / "vertices.npy"), atol=1e-7)
