import shutil

import pytest

from facewright.core.errors import FacewrightError
from facewright.formats import face_models
from facewright.formats.face_models import BUNDLED, load_face_models, model_files


def test_the_models_come_with_their_licence():
    assert "Apache License" in (BUNDLED / "LICENSE").read_text(encoding="utf-8")
    assert load_face_models().mesh.side == 192


def test_a_users_file_replaces_only_its_own_model(tmp_path, monkeypatch):
    shutil.copy(BUNDLED / "iris_landmark.tflite", tmp_path)
    monkeypatch.setenv("FACEWRIGHT_FACE_MODELS", str(tmp_path))
    assert [path.parent for path in model_files()] == [BUNDLED, BUNDLED, tmp_path]


@pytest.mark.parametrize("kind", ["empty", "text", "another model", "cut short"])
def test_a_file_that_is_not_the_model_is_named(tmp_path, kind):
    contents = {
        "empty": b"",
        "text": b"version https://git-lfs",
        "another model": (BUNDLED / "iris_landmark.tflite").read_bytes(),
        "cut short": (BUNDLED / "face_landmark.tflite").read_bytes()[:500_000],
    }
    (tmp_path / "face_landmark.tflite").write_bytes(contents[kind])
    with pytest.raises(FacewrightError, match=r"face_landmark\.tflite' is not a model"):
        load_face_models(tmp_path)


def test_absent_models_say_how_to_get_them(tmp_path, monkeypatch):
    with pytest.raises(FacewrightError, match="no face models in"):
        load_face_models(tmp_path)
    monkeypatch.setattr(face_models, "BUNDLED", tmp_path)
    with pytest.raises(FacewrightError, match=r"face_model_files\.py"):
        load_face_models()
