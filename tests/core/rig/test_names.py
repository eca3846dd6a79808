from facewright.core.rig.names import dependent_by_name, mirrored_by_name, opposed_by_name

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
