"""lip_sync_scenario.py does the work."""

import shutil

import pytest

pytestmark = pytest.mark.window


def test_the_zip_recognizes_speech_and_draws_its_panels(play, data, tmp_path):
    shutil.copy(data / "speech" / "mary.wav", tmp_path / "line.wav")
    seen = play("lip_sync_scenario.py", tmp_path)
    assert (seen["markers"][0], seen["visemes"]) == ("M", ["OH"])
    assert "Traceback" not in seen["log"]
    assert "rna_uiItem" not in seen["log"]  # an unknown property or operator in a layout
