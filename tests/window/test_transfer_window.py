"""transfer_scenario.py does the clicking."""

import pytest

pytestmark = pytest.mark.window


def test_a_rig_can_be_canceled_and_undone_and_its_match_shown(play, tmp_path):
    seen = play("transfer_scenario.py", tmp_path)
    canceled, rigged, undone, redone = seen["keys"]
    assert canceled == undone == 0
    assert rigged == redone > 52
    assert seen["colors"] == ["TEXTURE", "MATERIAL"]
    assert "Traceback" not in seen["log"]
    assert "rna_uiItem" not in seen["log"]  # an unknown property or operator in a layout
