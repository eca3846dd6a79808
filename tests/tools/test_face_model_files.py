import runpy
import zipfile
from pathlib import Path

import pytest

from facewright.formats.face_models import BUNDLED

TOOL = runpy.run_path(str(Path(__file__).resolve().parents[2] / "tools" / "face_model_files.py"))


def wheel(folder, changed=""):
    with zipfile.ZipFile(folder / "makers.whl", "w") as archive:
        for member in TOOL["_MEMBERS"]:
            content = (BUNDLED / Path(member).name).read_bytes()
            archive.writestr(member, content + b" " * (Path(member).name == changed))
    return folder / "makers.whl"


def test_the_makers_files_are_unpacked(tmp_path):
    assert not TOOL["holds_models"](tmp_path / "out")
    TOOL["unpack_models"](wheel(tmp_path), tmp_path / "out")
    assert TOOL["holds_models"](tmp_path / "out")
    assert {path.name for path in (tmp_path / "out").iterdir()} == set(TOOL["NAMES"])


def test_one_changed_file_stops_them_all(tmp_path):
    with pytest.raises(OSError, match=r"iris_landmark\.tflite in makers\.whl is not the makers'"):
        TOOL["unpack_models"](wheel(tmp_path, "iris_landmark.tflite"), tmp_path / "out")
    assert not (tmp_path / "out").exists()
