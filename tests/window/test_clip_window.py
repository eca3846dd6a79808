"""clip_scenario.py does the clicking."""

import pytest

from facewright.formats.film import write_film

pytestmark = pytest.mark.window


def test_the_zip_tracks_a_video_and_esc_cancels(play, portraits, tmp_path):
    write_film(tmp_path / "clip.avi", [portraits["rest"]] * 40 + [portraits["open"]] * 40, 25)
    seen = play("clip_scenario.py", tmp_path)
    assert seen["before"] == seen["after_esc"] != seen["after"] == "clip"
    assert seen["solved"]
    assert "Traceback" not in seen["log"]
    assert "rna_uiItem" not in seen["log"]  # an unknown property or operator in a layout
