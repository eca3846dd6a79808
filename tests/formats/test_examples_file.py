import json

import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.solve.examples import Example, Wanted
from facewright.formats.examples_file import read_examples, write_examples

REST = np.arange(9).reshape(3, 3) / 100
EXAMPLE = Example(
    'Zoë "1".c3d', 1.25, ("a", "b", "c"), REST, -REST, {"jaw": Wanted(0.5, 0.25, (0.1,))}, 2.0, True
)


@pytest.fixture
def path(tmp_path):
    write_examples(tmp_path / "examples.json", [EXAMPLE])
    return tmp_path / "examples.json"


def test_examples_come_back_whole_also_after_an_editor_saved_them(path):
    path.write_text(json.dumps(json.loads(path.read_text()), indent=1), encoding="utf-8-sig")
    (back,) = read_examples(path)
    for field in ("take", "time", "markers", "controls", "reach", "muted"):
        assert getattr(back, field) == getattr(EXAMPLE, field)
    np.testing.assert_allclose([back.rest, back.motion], [REST, -REST])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "Update Facewright"),
        ("facewright-examples", "other", "holds no Facewright examples"),
        ("]\n}", "", "cut off"),
        ('"reach": 2.0', '"reach": 0', "'reach' of example 1"),
        ('"value": 0.5', '"value": NaN', "'value' of 'jaw'"),
        ('"b": [0.03,', '"b": [', "six numbers"),
        ('"examples"', '"samples"', "a list"),
    ],
)
def test_a_damaged_file_is_refused_with_its_cause(path, old, new, message):
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(FacewrightError, match=message):
        read_examples(path)
