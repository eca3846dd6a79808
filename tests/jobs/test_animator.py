"""An animator solves a real take, fixes a lip, adds a line and exports it all.

animator_scenario.py does the clicking, in a Blender that has only the zip.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial import cKDTree

pytestmark = pytest.mark.window
BEFORE, FIXED, AFTER, ON_B, ON_VOWEL = range(5)  # the frames whose shapes are kept
MILLIMETER = 1e-3


@pytest.fixture(scope="module")
def seen(play, data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("animator")  # holds the screenshots afterward
    shutil.copy(data / "markers" / "optitrack_sing.c3d", folder / "take.c3d")
    shutil.copy(data / "speech" / "arctic_a0009.wav", folder / "line.wav")
    found = play(Path(__file__).with_name("animator_scenario.py"), folder, fresh=True)
    with np.load(folder / "shapes.npz") as shapes:
        return found | dict(shapes)


def farthest(first, second):
    return np.linalg.norm(first - second, axis=-1).max()


def test_the_zip_installs_and_nothing_raises(seen):
    assert seen["installed"] and not seen["scipy_after_enabling"]
    assert "Traceback" not in seen["log"]
    assert "rna_uiItem" not in seen["log"]  # an unknown property or operator in a layout


def test_the_whole_take_is_solved_and_in_sight(seen):
    assert seen["last_in_sight"] >= seen["take_end"] == 721
    assert farthest(seen["solved"][BEFORE], seen["solved"][FIXED]) > 2 * MILLIMETER


def test_the_drag_moves_the_lip_near_its_frame_only(seen):
    solved, fixed = seen["solved"], seen["fixed"]
    assert seen["pixels_off"] < 1.5
    assert (solved - fixed)[FIXED, seen["lip"], 2] > 2 * MILLIMETER
    assert farthest(solved[[BEFORE, AFTER]], fixed[[BEFORE, AFTER]]) < 0.001 * MILLIMETER


def test_the_line_follows_the_take_and_leaves_it_and_the_fix(seen):
    spoken = seen["spoken"]
    assert seen["layers"] == ["Edits", "Lip Sync: line"]
    assert seen["take_end"] < seen["line_start"] < seen["frames"][ON_B]
    assert farthest(spoken[:ON_B], seen["fixed"]) < 0.001 * MILLIMETER
    assert (spoken[ON_B] - spoken[ON_VOWEL])[seen["lip"], 2] > 3 * MILLIMETER


def test_the_export_is_named_shows_progress_and_leaves_no_scene(seen):
    assert seen["file"] == "Sample_Head_take.glb"
    assert seen["export_showed_progress"]
    assert sorted(seen["scenes"]) == ["Facewright Sample", "Scene"]


def test_the_file_holds_the_solve_the_fix_and_the_line(seen):
    for shown, imported in zip(seen["spoken"], seen["imported"], strict=True):
        # glTF splits vertices at seams, and so changes their order.
        assert cKDTree(imported).query(shown)[0].max() < 0.05 * MILLIMETER
