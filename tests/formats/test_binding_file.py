import dataclasses
import json

import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.geometry.surface_points import SurfacePoints
from facewright.core.solve.binding import MarkerBinding
from facewright.formats.binding_file import (
    binding_from_json,
    binding_to_json,
    read_binding,
    write_binding,
)


@pytest.fixture
def binding():
    rng = np.random.default_rng(0)
    return MarkerBinding(
        names=("chin", 'Stirn "ä"', "never seen"),
        roles=np.array([0, 1, 2], np.uint8),
        points=SurfacePoints(rng.integers(0, 50, (3, 3)), rng.dirichlet([1, 1, 1], 3)),
        anchors=rng.normal(size=(3, 3)),
        neutral=rng.normal(size=(3, 3)) * [[1], [1], [np.nan]],
        scale=np.float32(1.25),
        confidences=rng.random(3),
        placed=np.array([True, False, False]),
        fit_confidence=0.8,
        neutral_frame=np.int64(12),
        neutral_take="rest.c3d",
        vertex_count=50,
    )


def test_round_trip_is_exact(tmp_path, binding):
    write_binding(tmp_path / "b.json", binding)
    found = read_binding(tmp_path / "b.json")
    np.testing.assert_equal(dataclasses.asdict(found), dataclasses.asdict(binding))


def test_the_text_is_strict_json(binding):
    stored = json.loads(binding_to_json(binding), parse_constant=pytest.fail)
    assert stored["markers"][2]["neutral"] is None


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 1', '"version": 3', "version 3.*Update Facewright"),
        ("facewright-binding", "other", "not a Facewright binding"),
        ('"scale": 1.25', '"scale": NaN', "'scale' of 'b.json'"),
        ('"vertex_count": 50', '"vertex_count": 2', "'triangle' of marker 'chin'"),
        ('"head"', '"hat"', "one of face, head, excluded"),
        ("never seen", "chin", "no name is repeated"),
        ("\n  ]\n}", "", "cut off"),
    ],
)
def test_refusals_name_the_cause(binding, old, new, cause):
    with pytest.raises(FacewrightError, match=cause):
        binding_from_json(binding_to_json(binding).replace(old, new), "b.json")


@pytest.mark.parametrize("wrong", [{}, [[]], [None] * 3, -1, 10**400, float("inf")], ids=type)
def test_every_field_is_checked(binding, wrong):
    stored = json.loads(binding_to_json(binding))
    edits = [stored | {key: wrong} for key in stored]
    marker = stored["markers"][0]
    edits += [stored | {"markers": [marker | {key: wrong}]} for key in marker]
    for edit in edits:
        with pytest.raises(FacewrightError):
            binding_from_json(json.dumps(edit), "b.json")


def test_altered_files_give_only_our_error(tmp_path, binding, count_refusals):
    write_binding(tmp_path / "b.json", binding)
    assert count_refusals(tmp_path / "b.json", read_binding) > 100
