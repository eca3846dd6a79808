import numpy as np
import pytest

from facewright.benchmarks.reference_data import range_of_motion
from facewright.core.errors import FacewrightError
from facewright.core.rig.curves import ControlCurves
from facewright.core.solve.drag.natural import pose_covariance
from facewright.core.solve.drag.settings import DragSettings


def learned(rig, names, values):
    take = ControlCurves(names, np.arange(len(values)) / 30, values)
    return {"settings": DragSettings(natural=True), "covariance": pose_covariance(rig, [take])}


def test_a_lip_corner_brings_the_cheek_after_a_real_take(ict_puppet):
    rig = ict_puppet.rig
    natural = learned(rig, rig.control_names, range_of_motion(rig))
    plain, values = (ict_puppet.pull("Lip Corner L", 5, 7, **each) for each in ({}, natural))
    assert max(values, key=values.get) == "mouthSmile_L"
    smile, cheek = map(rig.control_names.index, ("mouthSmile_L", "cheekSquint_L"))
    usual = natural["covariance"][smile, cheek] / natural["covariance"][smile, smile]
    assert plain["cheekSquint_L"] == 0
    assert values["cheekSquint_L"] > 0.5 * usual * values["mouthSmile_L"] > 0.02


def test_controls_follow_their_companions_and_unseen_ones_still_work(puppet):
    wave = np.sin(np.arange(100) / 9)[:, None] ** 2
    natural = learned(puppet.rig, ("mouthSmileLeft", "browInnerUp"), wave * [0.8, 0.4])
    values = puppet.pull("Lip Corner L", 4, 6, **natural)
    assert values["browInnerUp"] == pytest.approx(values["mouthSmileLeft"] / 2, rel=0.25)
    assert values["mouthSmileLeft"] > 0.3
    step = puppet.drag("Chin", pins=["Upper Lip"], **natural).step([0, 0, -0.01], puppet.screen)
    assert step.miss < 1e-4 and step.pin_miss < 1e-4


def test_a_still_take_is_refused(puppet):
    with pytest.raises(FacewrightError, match="none moves"):
        learned(puppet.rig, ("jawOpen",), np.ones((5, 1)))
