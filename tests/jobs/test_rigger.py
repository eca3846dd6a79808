"""A rigger's job on real scans (Sumner and Popović 2004). rigger_scenario.py does the clicking."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

from facewright.core.geometry.mesh import Mesh
from facewright.formats.mesh_file import write_mesh_file

pytestmark = pytest.mark.window
HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def folder(data, tmp_path_factory):
    """A bare head in centimeters, with no UVs or normals, and its nine expressions."""
    folder, poses = tmp_path_factory.mktemp("rigger"), np.load(data / "scans/head_poses.npz")
    triangles = poses["triangles"]
    (folder / "scans").mkdir()
    for name, positions in zip(poses["names"], poses["positions"], strict=True):
        path = "head.obj" if name == "head-reference" else f"scans/{name}.ply"
        mesh = Mesh(positions, np.full(len(triangles), 3), triangles.ravel())
        write_mesh_file(folder / path, mesh)
    shutil.copy(data / "markers/animface_brows.trc", folder / "take.trc")
    return folder


@pytest.fixture(scope="module")
def seen(play, folder):
    return play(HERE / "rigger_scenario.py", folder)


def render(folder, name):
    return cv2.imread(str(folder / f"{name}.png")).astype(int)


def test_the_head_is_brought_to_life_size_and_rigged(seen):
    imported, scaled = seen["heights"]
    assert imported > 20 and scaled == pytest.approx(imported / 100)
    assert seen["sliders"] == 52
    assert seen["active"] == "head"
    assert "Traceback" not in seen["log"]
    assert "rna_uiItem" not in seen["log"]  # an unknown property or operator in a layout


def test_one_training_with_no_take_serves_the_markers_and_the_sliders(seen):
    error, laplacian_error = seen["errors"]
    assert error < laplacian_error < 0.001
    assert len(seen["scan_misses"]) == 9 and max(seen["scan_misses"]) < 1e-5


def test_wrinkles_can_be_canceled_and_show_in_a_render(seen, folder):
    assert seen["wrinkles_canceled"] == seen["before_wrinkles"]
    changed = np.abs(render(folder, "wrinkled") - render(folder, "smooth")).max(axis=2) > 4
    assert 0.002 < changed.mean() < 0.2


def test_an_animator_can_solve_onto_it_and_move_a_marker_on_top(seen):
    assert seen["residual"] < 0.0015
    assert 0.001 < seen["marker_adds"] < 0.006


def test_the_file_plays_and_renders_the_same_without_the_add_on(seen, folder, run_blender):
    options = ["--background", "--factory-startup", "--disable-autoexec", "--python-exit-code", 1]
    run_blender(
        folder / "stranger", *options, folder / "rigged.blend", "-P", HERE / "rigger_reopening.py"
    )
    found = json.loads((folder / "reopened.json").read_text())
    assert found == {"add_on": False, "auto_run": False, "blocked": False, "loose_images": []}
    played = np.load(folder / "played.npz")["vertices"]  # in the head's centimeters
    assert np.ptp(played, axis=0).max() > 0.5
    assert np.abs(np.load(folder / "replayed.npy") - played).max() < 1e-4
    assert np.abs(render(folder, "reopened") - render(folder, "wrinkled")).max() <= 1
