import json

import pytest

from facewright.core.errors import FacewrightError
from facewright.core.rig.poses import Poses
from facewright.formats.pose_file import read_poses, write_poses


def test_round_trip(tmp_path):
    poses = Poses({'笑 "1"': {"あ": 0.25, "b": -1}, "Rest": {}}, ["あ", "b", "c"])
    write_poses(tmp_path / "poses.json", poses)
    assert read_poses(tmp_path / "poses.json") == poses


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "Update Facewright"),
        ({"kind": "map"}, "not a pose library"),
        ({"poses": []}, "no poses"),
        ({"poses": {"A": {"a": float("nan")}}}, "the pose 'A'"),
        ({"poses": {"A": {"a": "1"}}}, "the pose 'A'"),
        ({"poses": {str(number): {} for number in range(501)}}, "limit of 500"),
    ],
)
def test_bad_files_are_refused(tmp_path, change, message):
    good = {"kind": "facewright poses", "version": 1, "poses": {"A": {"a": 1}}}
    (tmp_path / "poses.json").write_text(json.dumps(good | change))
    with pytest.raises(FacewrightError, match=message):
        read_poses(tmp_path / "poses.json")
