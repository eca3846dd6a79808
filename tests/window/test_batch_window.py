"""batch_scenario.py does the clicking."""

import pytest

pytestmark = pytest.mark.window


def test_a_batch_runs_on_local_workers_from_the_installed_zip(play, tmp_path):
    seen = play("batch_scenario.py", tmp_path)
    assert seen["canceled"].startswith("Canceled")
    assert seen["outcome"] == "1 of 4 takes failed.", seen["printed"]
    assert "2 workers" in seen["printed"]
    assert seen["moved"] > 0.002
    assert "Traceback" not in seen["log"] + seen["printed"]
    assert "rna_uiItem" not in seen["log"]  # an unknown property or operator in a layout
