import numpy as np
import pytest

from facewright.core.markers.labels import read_labels


@pytest.mark.parametrize(
    ("name", "inside", "outside", "side"),
    [
        ("Leyebrow_Inside", (15, 92), (55, 92), 1),
        ("lip.upper.R", (-10, 8), (-10, -8), -1),
        ("Actor:CHIN2", (5, -35), (5, 10), 0),
        ("RightLowerLid", (-32, 60), (-32, 76), -1),
        ("ForeHead_M", (0, 120), (0, 70), 0),
        ("Mouth_Lend", (28, 0), (5, 0), 1),
    ],
)
def test_names_give_a_place_and_a_side(name, inside, outside, side):
    hints = read_labels([name])
    near, far = hints.misfit(np.array([[inside, outside]], float))[0]
    assert (near, hints.sides[0]) == (0, side)
    assert far > 5


def test_meaningless_names_allow_any_place():
    hints = read_labels(["section3-1", "M012", "Machine", "", "Ellipse"])
    assert not hints.misfit(np.full((5, 1, 2), 150.0)).any()
    assert not hints.headgear.any()


def test_headgear_is_told_from_the_forehead():
    assert read_labels(["Headband_L", "ForeHead_L", "NoseHead"]).headgear.tolist() == [1, 0, 0]
