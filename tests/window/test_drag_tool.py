"""The drag tool of the released zip, in a real window. drag_scenario.py moves the mouse."""

import numpy as np
import pytest

pytestmark = pytest.mark.window
PIXELS = 1.5  # events have whole pixels, and a click lands beside the vertex that is measured
METERS = 1e-4


@pytest.fixture(scope="module")
def seen(play, tmp_path_factory):
    folder = tmp_path_factory.mktemp("drag")  # holds the screenshots afterward
    return play("drag_scenario.py", folder, "--window-geometry", 0, 0, 900, 700)


def test_hovering_marks_the_skin_under_the_mouse(seen):
    assert seen["hover_miss"] < 0.001
    assert not seen["hover_beside"]


def test_the_point_follows_the_mouse(seen):
    assert seen["pixels_behind"] < PIXELS
    assert seen["pixels_off"] < PIXELS


def test_a_drag_changes_only_sliders_and_is_one_undo_step(seen):
    drag = seen["drag"]
    assert sorted(drag["after"][0]) == seen["moved"] != []
    assert drag["after"][1:] == drag["before"][1:]
    assert drag["undone"] == drag["before"]


def test_the_redo_panel_solves_again_from_the_start(seen):
    assert seen["pixels_off_after_redo"] < PIXELS


@pytest.mark.parametrize("key", ["ESC", "RIGHTMOUSE"])
def test_canceling_leaves_nothing(seen, key):
    pixels_moved, before, after = seen["cancel"][key]
    assert pixels_moved > 20
    assert after == before


def test_shift_slows_the_point_without_a_jump(seen):
    np.testing.assert_allclose(seen["precision_pixels"], [10, 10, 15, 15, 20], atol=0.5)


def test_axis_keys_constrain_the_motion(seen):
    x, y, z = seen["along_z"]
    assert z > 0.001 and np.hypot(x, y) < METERS
    x, y, z = seen["locking_z"]
    assert x > 0.001 and abs(z) < METERS


def test_a_click_selects_as_usual(seen):
    assert seen["selected"] == [False, True]


def test_clicks_add_switch_and_remove_a_pin(seen):
    assert seen["pins"] == [{"Pin 1": True}, {"Pin 1": False}, {"Pin 1": True}, {}]


def test_a_pin_holds_and_a_handle_follows(seen):
    assert seen["held_pin_motion"] < METERS
    assert seen["loose_pin_motion"] > 3 * METERS


def test_pins_and_key_handles_can_be_dragged(seen):
    assert seen["pin_pixels_off"] < PIXELS
    assert seen["handle_pixels_off"] < PIXELS


def test_only_a_pin_in_sight_can_be_grabbed(seen):
    assert (seen["hovered"], seen["hovered_from_behind"]) == ("Chin", "")


def test_twenty_undos_and_redos_retrace_twenty_drags(seen):
    history = seen["history"]
    assert all(history.count(pose) == 1 for pose in history)
    assert seen["undone"] == history[-2::-1]
    assert seen["redone"] == history[1:]


def test_the_pose_and_pins_are_saved(seen):
    assert seen["loaded"] == seen["saved"]
    assert sum(seen["loaded"][1].values()) == 1
    assert seen["pixels_off_after_load"] < PIXELS


def test_the_face_can_be_deleted_between_drags_and_during_one(seen):
    assert seen["deleted"]
    assert seen["pixels_off_after_delete"] < PIXELS
    assert seen["objects_restored"] == sorted([*seen["objects_after_delete"], "Sample Head"])


def test_pose_mode_drags_a_turned_head_and_keys_it(seen):
    assert seen["pixels_off_in_pose_mode"] < PIXELS
    posed, played = seen["auto_keyed"]
    assert played == posed != {}


def test_the_add_on_can_be_disabled_during_a_drag(seen):
    before, after = seen["disabling"]
    assert after == before
    assert seen["tool_after_disabling"] == "builtin.select_box"
    assert seen["pixels_off_after_enabling"] < PIXELS


def test_nothing_raised(seen):
    assert "Traceback" not in seen["log"]
    assert "rna_uiItem" not in seen["log"]


def test_a_drag_on_a_solved_take_plays_from_a_layer_and_is_undone(seen):
    found = seen["on_a_take"]
    assert found["pixels_off"] < PIXELS
    assert found["layers"] == ["Edits"]
    assert max(found["played_off"], found["undone_off"]) < METERS / 10
