import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.rig.name_matching import label_controls, match_names, mirrored_name, recognize
from facewright.core.rig.presets import ARKIT_NAMES, PRESETS

BY_NAME = {preset.name: preset for preset in PRESETS}


def names_of(preset):
    return list(dict.fromkeys(n for cell in BY_NAME[preset].shapes.values() for n in cell))


def driven(channel, controls, channels=ARKIT_NAMES, name_map=None):
    row = match_names(channels, controls, name_map).weights[list(channels).index(channel)]
    return {controls[column]: row[column] for column in np.flatnonzero(row)}


@pytest.mark.parametrize("preset", BY_NAME)
def test_each_preset_is_recognized_and_fully_driven(preset):
    match = match_names(ARKIT_NAMES, names_of(preset))
    assert match.preset.name == preset
    assert match.unmatched.controls == ()
    assert set(match.unmatched.channels) == set(ARKIT_NAMES) - set(BY_NAME[preset].shapes)


@pytest.mark.parametrize(
    ("preset", "channel", "expected"),
    [
        ("ICT-FaceKit", "cheekPuff", "cheekPuff_L cheekPuff_R"),
        ("ICT-FaceKit", "browInnerUp", "browInnerUp_L browInnerUp_R"),
        ("Character Creator numbered", "mouthStretchRight", "A51_Mouth_Stretch_Right"),
        ("Character Creator numbered", "eyeLookInLeft", "A11_Eye_Look_In_Left"),
        ("Character Creator standard", "eyeLookInLeft", "Eye_L_Look_R"),
        (
            "Character Creator extended",
            "mouthRollUpper",
            "Mouth_Roll_In_Upper_L Mouth_Roll_In_Upper_R",
        ),
        (
            "Character Creator MetaHuman-like",
            "mouthFunnel",
            "Mouth_Funnel_UL Mouth_Funnel_UR Mouth_Funnel_DL Mouth_Funnel_DR",
        ),
        ("VRoid", "eyeBlinkRight", "Fcl_EYE_Close_R"),
        ("VRM 1", "jawOpen", "aa"),
    ],
)
def test_a_channel_drives_its_shapes(preset, channel, expected):
    assert driven(channel, names_of(preset)) == dict.fromkeys(expected.split(), 1)


@pytest.mark.parametrize(
    "name",
    [
        "eyeBlink_L",
        "Eye_Blink_L",
        "BS_node.eyeBlinkLeft",
        "EYEBLINKLEFT",
        "eye_blink.l",
        "head:eyeBlink_L",
        "facs_bs_EyeBlinkLeft",
    ],
)
def test_spellings_match_and_the_rest_is_listed(name):
    match = match_names(["eyeBlinkLeft", "jawOpen", "tongueOut"], [name, "JawOpen", "ears"])
    np.testing.assert_array_equal(match.weights, np.diag([1, 1, 0]))
    assert match.unmatched == (("tongueOut",), ("ears",))


def test_combinations_and_stray_letters_match_nothing():
    assert not match_names(ARKIT_NAMES, ["jawOpen_mouthClose", "jawOpen_50", "a"]).weights.any()


def test_a_rig_with_two_profiles_is_not_driven_twice():
    both = names_of("Character Creator numbered") + names_of("Character Creator standard")
    assert all(len(driven(name, both)) == 1 for name in ("jawOpen", "mouthSmileLeft", "jawLeft"))
    assert len(driven("browDownLeft", both)) == 1


def test_audio2face_poses_keep_their_sides_or_are_averaged():
    poses = names_of("Audio2Face 46")
    assert len(poses) == 46
    assert driven("innerBrowRaiserL", names_of("ICT-FaceKit"), poses) == {"browInnerUp_L": 1}
    assert driven("innerBrowRaiserL", ARKIT_NAMES, poses) == {"browInnerUp": 0.5}
    assert driven("eyesLookLeft", ARKIT_NAMES, poses) == {"eyeLookOutLeft": 1, "eyeLookInRight": 1}
    assert driven("jawDropLipTowards", ARKIT_NAMES, poses) == {"jawOpen": 1, "mouthClose": 1}


def test_a_users_map_comes_first():
    controls = ["jawOpen", "gape", "eyeBlink_L", "cheekPuff"]
    name_map = {"JawOpen": {"gape": 0.5}, "cheekPuff": {}}
    assert driven("jawOpen", controls, name_map=name_map) == {"gape": 0.5}
    assert driven("cheekPuff", controls, name_map=name_map) == {}
    assert driven("eyeBlinkLeft", controls, name_map=name_map) == {"eyeBlink_L": 1}
    with pytest.raises(FacewrightError, match="Did you mean 'gape'"):
        match_names(ARKIT_NAMES, controls, {"jawOpen": {"gap": 1}})


def test_labels():
    labels = label_controls(names_of("Character Creator MetaHuman-like"))
    assert labels["Mouth_Corner_Pull_L"] == ("mouthSmileLeft", "AU12 Lip Corner Puller", "mouth")
    assert labels["Mouth_Cheek_Blow_R"].region == "cheeks"


@pytest.mark.parametrize("preset", BY_NAME)
def test_mirroring_a_name_mirrors_its_shape(preset):
    names = names_of(preset)
    before, after = recognize(names).shapes, recognize(list(map(mirrored_name, names))).shapes
    assert {mirrored_name(s): sorted(i) for s, i in before.items()} == {
        shape: sorted(indices) for shape, indices in after.items()
    }
    assert mirrored_name("eyeLookInLeft") == "eyeLookInRight"


def test_accents_match_however_they_are_composed():
    assert driven("l\u00e8vre", ["le\u0300vre"], ["l\u00e8vre"]) == {"le\u0300vre": 1}
