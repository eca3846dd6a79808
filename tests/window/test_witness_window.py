"""witness_scenario.py does the clicking."""

import json

import pytest

from facewright.tests.prop_fixtures import CAMERAS, MARKS, ball, write_shoot

pytestmark = pytest.mark.window


def test_clicks_in_the_footage_calibrate_and_pick_the_prop(play, tmp_path):
    points = CAMERAS[0].project(MARKS)
    clicks = {"points": points.tolist(), "ball": CAMERAS[0].project(ball(0.8)).tolist()}
    (write_shoot(tmp_path) / "clicks.json").write_text(json.dumps(clicks))
    seen = play("witness_scenario.py", tmp_path)
    assert seen["clicks"] == pytest.approx(points, abs=1.5)
    assert seen["prop"] == pytest.approx(ball(1.0), abs=0.02)
    assert "Traceback" not in seen["log"]
    assert "rna_uiItem" not in seen["log"]  # an unknown property or operator in a layout
