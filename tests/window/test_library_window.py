"""library_scenario.py presses the keys."""

import pytest

pytestmark = pytest.mark.window


def test_keys_mark_a_clip_during_playback_and_its_asset_is_placed(play, tmp_path):
    seen = play("library_scenario.py", tmp_path)
    ((first, last, tags),) = seen["clips"]
    assert last > first + 5 and tags == "greeting"
    assert seen["playing_after_out"] and not seen["playing_after_esc"]
    assert seen["clips_after_undo"] == 0
    assert seen["layers"] == ["hello_take1_0060-0096_24fps_smile"]
    assert "Traceback" not in seen["log"]
    assert "rna_uiItem" not in seen["log"]  # an unknown property or operator in a layout
