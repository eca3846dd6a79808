import dataclasses
import json

import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.geometry.mesh import Mesh
from facewright.core.rig.face_rig import Control, FaceRig
from facewright.core.rig.rules import Ramp, ShapeRule
from facewright.formats import reading
from facewright.formats.rig_file import read_rig, write_rig


@pytest.fixture
def rig():
    rng = np.random.default_rng(0)
    corners = np.array([0, 1, 2, 3, 2, 1, 10])
    mesh = Mesh(rng.normal(size=(11, 3)), np.array([4, 3]), corners, rng.random((7, 2)))
    deltas = (rng.normal(size=(3, 11, 3)) * (rng.random((3, 11, 1)) < 0.5)).astype(np.float32)
    rules = (
        ShapeRule((Ramp(0),)),
        ShapeRule((Ramp(1, (0, 0.5, 1), (0, 1, 0)),)),
        ShapeRule((Ramp(0), Ramp(1)), "minimum"),
    )
    controls = (Control("jaw", -1, 1), Control("lächeln", 0, 2))
    return FaceRig(mesh, ("jaw", "half", "both"), deltas, controls, rules, "rig.npz")


@pytest.fixture
def path(tmp_path, rig):
    write_rig(tmp_path / "rig.npz", rig)
    return tmp_path / "rig.npz"


def rewrite(path, description=lambda stored: stored, **arrays):
    with np.load(path) as archive:
        stored = dict(archive)
    text = json.dumps(description(json.loads(stored["facewright_rig"].tobytes())))
    np.savez(path, **stored | arrays | {"facewright_rig": np.frombuffer(text.encode(), np.uint8)})


def test_round_trip_is_exact(path, rig):
    np.testing.assert_equal(dataclasses.asdict(read_rig(path)), dataclasses.asdict(rig))


def test_a_newer_version_is_refused(path):
    rewrite(path, lambda stored: {"version": 3})
    with pytest.raises(FacewrightError, match=r"version 3.*Update Facewright"):
        read_rig(path)


def test_another_archive_is_not_taken_for_a_rig(path):
    np.savez(path, neutral=np.zeros((3, 3)))
    with pytest.raises(FacewrightError, match="not a Facewright rig"):
        read_rig(path)


@pytest.mark.parametrize(
    "change",
    [
        {"positions": np.array([{"a": "pickle"}])},
        {"positions": np.full((11, 3), np.nan)},
        {"corner_vertices": np.full(7, 11)},
        {"deltas": np.zeros((1, 3), np.float32)},
        {"description": lambda stored: stored | {"controls": stored["controls"][:1]}},
        {"description": lambda stored: stored | {"shapes": 3}},
    ],
)
def test_contents_that_do_not_fit_are_refused(path, change):
    rewrite(path, **change)
    with pytest.raises(FacewrightError, match="damaged"):
        read_rig(path)


def test_a_rig_past_the_limit_is_refused(path, monkeypatch):
    monkeypatch.setattr(reading, "MAX_DELTAS", 32)
    with pytest.raises(FacewrightError, match="3 shapes of 11 vertices, past the limit"):
        read_rig(path)


def test_altered_files_give_only_our_error(path, count_refusals):
    assert count_refusals(path, read_rig) > 200
