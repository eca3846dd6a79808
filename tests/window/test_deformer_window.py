"""Training and a sculpted fix in a real Blender window. deformer_scenario.py does the work."""

import pytest

pytestmark = pytest.mark.window


@pytest.fixture(scope="module")
def seen(play, tmp_path_factory):
    return play("deformer_scenario.py", tmp_path_factory.mktemp("deformer"))


def test_every_panel_draws_with_a_trained_head(seen):
    assert {"scans", "train", "quality", "marker_rig", "wrinkles"} < set(seen["drawn"])
    assert "Traceback" not in seen["log"]
    assert "rna_uiItem" not in seen["log"]  # an unknown property or operator in a layout


def test_training_is_one_undo_step(seen):
    assert seen["training_undone"] == seen["untrained"] != seen["trained"]


def test_a_sculpt_becomes_a_scan_that_can_be_undone(seen):
    assert seen["mode"] == "SCULPT"
    assert seen["sculpted"] > 1e-4
    assert seen["miss"] < 1e-5
    assert seen["fixed"]["scans"] == seen["fix_undone"]["scans"] + 1
    assert seen["sculpt_lost"] < 1e-6
    assert seen["discarded"] == seen["trained"]
