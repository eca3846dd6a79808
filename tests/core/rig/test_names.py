import pytest

from facewright.core.rig.names import (
    dependent_by_name,
    is_viseme,
    mirrored_by_name,
    opposed_by_name,
)
from facewright.core.rig.presets import PRESETS

NAMES = [
    "jawLeft", "jawRight", "mouthSmile_L", "mouthSmile_R", "mouthFrown_L", "Eye_Blink_L",
    "Eye_Wide_L", "Eye_Wide_R", "BS.mouthClose", "JawOpen", "brow1_up", "brow2_down",
]  # fmt: skip


def named(pairs):
    return {(NAMES[first], NAMES[second]) for first, second in pairs}


def test_directions_oppose_and_sides_mirror():
    assert named(opposed_by_name(NAMES)) == {
        ("jawLeft", "jawRight"),
        ("mouthSmile_L", "mouthFrown_L"),
        ("Eye_Blink_L", "Eye_Wide_L"),
    }
    assert named(mirrored_by_name(NAMES)) == {
        ("mouthSmile_L", "mouthSmile_R"),
        ("Eye_Wide_L", "Eye_Wide_R"),
    }


def test_mouth_close_follows_the_jaw():
    assert named(dependent_by_name(NAMES)) == {("BS.mouthClose", "JawOpen")}


@pytest.mark.parametrize(
    "name",
    [
        "viseme_aa",
        "viseme_PP",
        "vrc.v_aa",
        "vrc.v_sil",
        "V_Open",
        "V_Dental_Lip",
        "Fcl_MTH_A",
        "Face.Fcl_MTH_O",
        "Face.M_F00_000_00_Fcl_MTH_E",
        "A",
        "I",
        "U",
        "E",
        "O",
        "aa",
        "oh",
        "AI",
        "FV",
        "MBP",
        "WQ",
        "L",
        "etc",
        "B_M_P",
        "blendShape1.AI",
        "あ",
    ],
)
def test_visemes_are_known(name):
    assert is_viseme(name)


def test_facs_shapes_are_not_visemes():
    names = [n for p in PRESETS if not p.expressions for cell in p.shapes.values() for n in cell]
    names += ["Fcl_MTH_Angry", "Fcl_MTH_Up", "smile.L", "brow_R", "AU12", "rev_smile", "Key 1"]
    assert [name for name in names if is_viseme(name)] == []
