import json

import pytest

from facewright.core.errors import FacewrightError
from facewright.core.speech.visemes import VisemeSet
from facewright.formats.viseme_file import read_visemes, write_visemes


def test_visemes_come_back_as_written(tmp_path):
    visemes = VisemeSet({"AA": {"あ": 1.0, "jaw:rx": -0.25}, "REST": {}})
    write_visemes(tmp_path / "v.json", visemes)
    assert read_visemes(tmp_path / "v.json") == visemes


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 2}, "Update Facewright"),
        ({"kind": "facewright poses"}, "holds no visemes"),
        ({"visemes": []}, "damaged"),
        ({"visemes": {"aa": {}}}, "Did you mean 'AA'"),
        ({"visemes": {"AA": {"jawOpen": "wide"}}}, "must have values"),
        ({"visemes": {"AA": {"jawOpen": float("nan")}}}, "must have values"),
    ],
)
def test_a_wrong_file_is_refused(tmp_path, changes, message):
    stored = {"kind": "facewright visemes", "version": 1, "visemes": {"AA": {}}, **changes}
    (tmp_path / "v.json").write_text(json.dumps(stored))
    with pytest.raises(FacewrightError, match=message):
        read_visemes(tmp_path / "v.json")
