from dataclasses import replace

import numpy as np
import pytest

from facewright.core.solve.drag.mirror import find_mirror
from facewright.core.solve.drag.settings import DragSettings


@pytest.fixture(scope="module")
def symmetric(puppet):
    return {"settings": DragSettings(symmetry=True), "mirror": find_mirror(puppet.rig)}


@pytest.mark.parametrize("head", ["puppet", "ict_puppet"])
def test_geometry_finds_the_pairs_that_names_do(head, request):
    rig = request.getfixturevalue(head).rig
    controls = tuple(replace(c, name=f"key{n}") for n, c in enumerate(rig.controls))
    named, unnamed = find_mirror(rig), find_mirror(replace(rig, controls=controls))
    assert np.array_equal(named.partners, unnamed.partners)
    assert np.array_equal(named.signs, unnamed.signs)
    held = {rig.control_names[n] for n in np.flatnonzero(named.signs < 0)}
    assert held == {"jawLeft", "jawRight", "mouthLeft", "mouthRight"}


def test_both_sides_change_alike_until_one_meets_its_limit(puppet, symmetric):
    values = puppet.pull("Lip Corner L", 4, 6, **symmetric)
    assert values["mouthSmileLeft"] > 0.3
    for name, value in values.items():
        assert values[name.replace("Left", "Right")] == pytest.approx(value)
    start = puppet.pose(mouthSmileRight=0.9)
    values = puppet.pull("Lip Corner L", 4, 6, start=start, **symmetric)
    assert values["mouthSmileLeft"] > 0.3 and values["mouthSmileRight"] == pytest.approx(
        1, abs=0.02
    )


def test_a_point_on_the_center_line_stays_on_it(puppet, symmetric):
    askew, straight = (puppet.pull("Chin", left, -12, **symmetric) for left in (5, 0))
    assert askew == pytest.approx(straight, abs=0.01) and askew["jawOpen"] > 0.3
