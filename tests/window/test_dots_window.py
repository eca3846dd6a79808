"""dots_scenario.py does the clicking."""

import pytest

from facewright.formats.dot_model_file import write_dot_model
from facewright.tests.dot_fixtures import Drawn, dots_of, trained

pytestmark = pytest.mark.window


def test_a_click_in_the_image_editor_fixes_a_dot(play, tmp_path):
    model, drawn = trained().model, Drawn(150, 8, 3)
    dot = dots_of(model)[model.rest[:, 1].argmin()]
    drawn.truth[4:, dot, 1] -= 0.007
    drawn.files(tmp_path)
    write_dot_model(tmp_path / "dots.npz", model)
    x, y = model.cameras[0].project(drawn.truth[4, dot])
    (tmp_path / "click.txt").write_text(f"{x / 600} {y / 400}")
    seen = play("dots_scenario.py", tmp_path)
    assert seen["flagged_after"] == seen["flagged_before"] - 1
    assert seen["last"] == pytest.approx(drawn.truth[-1, dot], abs=6e-4)
    assert "Traceback" not in seen["log"]
    assert "rna_uiItem" not in seen["log"]  # an unknown property or operator in a layout
