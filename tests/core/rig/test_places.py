from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from facewright.core.rig.motion_places import places_by_motion, rough_anatomy
from facewright.core.rig.places import DIALS, dial_amounts, places_by_name, short_labels
from facewright.core.rig.poses import Poses, carry_poses, starter_poses
from facewright.core.rig.presets import ARKIT_NAMES, PRESETS
from facewright.sample_scenes.head import sample_rig

BOTH_SIDES = ("left_mouth", "right_mouth")


@pytest.mark.parametrize(
    ("name", "dials"),
    [
        ("mouthSmileLeft", ("left_mouth",)),
        ("mouthLeft", BOTH_SIDES),
        ("mouthPucker", BOTH_SIDES),
        ("cheekPuff", BOTH_SIDES),
        ("cheekSquintRight", ("right_eye",)),
        ("mouthClose", ("jaw",)),
        ("tongueOut", ("jaw",)),
        ("Eye_L_Look_R", ("left_eye",)),
        ("eyesLookLeft", ("left_eye", "right_eye")),
        ("Mouth_Funnel_DR", ("right_mouth",)),
        ("lip_corner.L:lx", ("left_mouth",)),
    ],
)
def test_names_give_dials(name, dials):
    assert places_by_name([name])[name].dials == dials


def test_a_center_control_follows_the_mean_of_both_sides():
    places = places_by_name(["mouthPucker", "mouthSmileLeft", "jawOpen"])
    amounts = dial_amounts(places, dict.fromkeys(DIALS, 0) | {"left_mouth": 1}, 0.8)
    assert amounts == {"mouthPucker": 0.4, "mouthSmileLeft": 0.8, "jawOpen": 0}


def test_short_labels_stay_distinct():
    labels = short_labels(places_by_name(["mouthSmileLeft", "jawLeft", "jaw_up", "jawUp"]))
    assert list(labels.values()) == ["Smile L", "Left", "jaw_up", "jawUp"]


def test_motion_gives_dials_in_any_axes_and_scale():
    rig, turn = sample_rig(), 37 * Rotation.from_rotvec([1, 2, -0.5]).as_matrix()
    rig = replace(
        rig,
        neutral=replace(rig.neutral, positions=rig.neutral.positions @ turn + 5),
        deltas=(rig.deltas @ turn).astype(np.float32),
    )
    found = places_by_motion(rig, rough_anatomy(rig), rig.control_names)
    named = places_by_name(rig.control_names)
    differing = {name for name in named if found[name].dials != named[name].dials}
    assert len(differing) <= 3
    assert not differing & {"jawOpen", "tongueOut", "eyeBlinkLeft", "mouthSmileRight"}


def test_poses_carry_to_another_convention():
    creator = next(each for each in PRESETS if each.name == "Character Creator standard")
    controls = [name for cell in creator.shapes.values() for name in cell]
    poses = {"A": {"browInnerUp": 0.5, "horn": 1}, "B": {"horn": 1}, "Rest": {}}
    carried, unmatched = carry_poses(Poses(poses, ARKIT_NAMES), controls)
    both = {"Brow_Raise_Inner_L": 0.5, "Brow_Raise_Inner_R": 0.5}
    assert (carried.values, unmatched) == ({"A": both, "Rest": {}}, ["horn"])


def test_starters_are_those_that_the_rig_can_make():
    assert len(starter_poses(ARKIT_NAMES).values) == 12
    mouth = starter_poses([name for name in ARKIT_NAMES if name.startswith("mouth")]).values
    assert "Kiss" in mouth
    assert "Surprise" not in mouth
    assert not starter_poses(["Key 1", "Key 2"]).values
