import pytest

from facewright.core.transfer.morphable import MorphableModel
from facewright.formats.morphable_file import write_morphable


def test_markers(facewright, inputs, take):
    assert facewright("info", inputs / "take.c3d", "--json").json == {
        "kind": "markers",
        "subjects": [],
        "start_timecode": None,
        "frames": 240,
        "markers": list(take.names),
        "rate": take.rate,
        "duration": 240 / take.rate,
        "missing": take.missing_share,
    }


def test_curves(facewright, tmp_path):
    (tmp_path / "a.CSV").write_text("time,jaw,blink\n0,0,0\n0.5,1,0\n")
    figures = facewright("info", "a.CSV", "--json").json
    assert figures == {
        "kind": "curves",
        "frames": 2,
        "controls": ["jaw", "blink"],
        "duration": 0.5,
        "start_timecode": None,
    }


def test_rig(facewright, inputs, rig):
    assert facewright("info", inputs / "rig.npz", "--json").json == {
        "kind": "rig",
        "controls": list(rig.control_names),
        "shapes": list(rig.shape_names),
        "vertices": len(rig.neutral.positions),
    }


def test_morphable_model(facewright, tmp_path, rig):
    write_morphable(tmp_path / "heads.npz", MorphableModel(rig.neutral, rig.deltas[:3], 0.75, 1.0))
    assert facewright("info", "heads.npz", "--json").json == {
        "kind": "morphable",
        "components": 3,
        "explained": 0.75,
        "vertices": len(rig.neutral.positions),
    }


def test_binding(facewright, solved, take):
    figures = facewright("info", solved / "binding.json", "--json").json
    assert (figures["kind"], figures["markers"]) == ("binding", list(take.names))
    assert "face" in figures["roles"].values()


@pytest.mark.parametrize(
    ("name", "fact"),
    [
        ("take.c3d", "240 frames at"),
        ("solved.csv", "240 frames"),
        ("rig.npz", "Other shapes:"),
        ("binding.json", "Neutral: frame"),
    ],
)
def test_plain_text(facewright, solved, name, fact):
    outcome = facewright("info", solved / name)
    assert outcome.out.startswith(name)
    assert fact in outcome.out


@pytest.mark.parametrize(
    ("name", "cause"),
    [("a.bvh", "does not read"), ("a.obj", "Give the folder"), ("a.blend", "pip install")],
)
def test_what_cannot_be_read_is_named(facewright, tmp_path, without_bpy, name, cause):
    (tmp_path / name).write_text("something")
    outcome = facewright("info", name, "--json")
    assert (outcome.status, outcome.out) == (1, "")
    assert cause in outcome.err
