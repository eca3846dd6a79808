import json

import pytest

from facewright.benchmarks.calibration_boards import arc_of_cameras
from facewright.core.errors import FacewrightError
from facewright.formats.camera_file import camera_to_json, read_cameras, write_cameras

CAMERAS = arc_of_cameras(2, (640, 480))


def test_cameras_read_back_exactly(tmp_path):
    write_cameras(tmp_path / "c.json", CAMERAS)
    read = read_cameras(tmp_path / "c.json")
    assert list(map(camera_to_json, read)) == list(map(camera_to_json, CAMERAS))


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("version", 2, "Update Facewright"),
        ("format", "other", "not a camera file"),
        ("cameras", [], "from 1 to"),
        ("size", [640.5, 480], "'size' of camera 2"),
        ("matrix", [[0, 0, 1], [0, 1, 1], [0, 0, 1]], "'matrix'"),
        ("rotation", [[1, 0, 0], [0, 1, 0], [0, 0, -1]], "'rotation'"),
        ("rotation", [[1, 0, 0], [0, 1]], "'rotation'"),
        ("translation", [0, float("nan"), 0], "'translation'"),
        ("distortion", "none", "'distortion'"),
    ],
)
def test_a_bad_field_is_named(tmp_path, key, value, message):
    path = tmp_path / "c.json"
    write_cameras(path, CAMERAS)
    document = json.loads(path.read_text())
    (document if key in document else document["cameras"][1])[key] = value
    path.write_text(json.dumps(document))
    with pytest.raises(FacewrightError, match=message):
        read_cameras(path)
