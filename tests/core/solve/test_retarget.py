from dataclasses import replace

import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.geometry.rigid import rotation_matrices
from facewright.core.rig.capture import Capture
from facewright.core.rig.curves import ControlCurves
from facewright.core.rig.face_rig import Control
from facewright.core.solve.retarget import RetargetSettings, retarget_capture
from facewright.formats.captured import read_capture
from facewright.sample_scenes.head import sample_rig
from facewright.sample_scenes.performance import sample_performance

RIG = sample_rig()  # its left is +X
NOSE = RIG.neutral.positions[RIG.neutral.positions[:, 1].argmin()]


def captured(head=None, eyes=None, **channels):
    values = np.array(list(channels.values()), float).T
    return Capture(ControlCurves(tuple(channels), np.arange(len(values)) / 30, values), head, eyes)


def anonymous(rig):
    return replace(rig, controls=tuple(Control(f"key {i}") for i in range(len(rig.controls))))


def active(result, row=-1):
    pairs = zip(result.curves.names, result.curves.values[row], strict=True)
    return {name: round(value, 3) for name, value in pairs if abs(value) > 1e-9}


@pytest.mark.parametrize(("mirror", "side"), [(False, 1), (True, -1)])
def test_mouth_head_and_eyes_go_to_the_characters_left_unless_mirrored(mirror, side):
    ramp = np.linspace(0, 1, 5)
    eyes = ramp[:, None, None] * np.array([[0.61, 0], [0.305, 0]])
    capture = captured(ramp[:, None] * [0.3, 0.2, 0], eyes, mouthLeft=ramp)
    result = retarget_capture(RIG, capture, RetargetSettings(mirror=mirror), reference=RIG)
    near, far = ("Left", "Right")[::side]
    assert active(result) == {f"mouth{near}": 1, f"eyeLookOut{near}": 1, f"eyeLookIn{far}": 0.5}
    assert side * (RIG.pose(result.curves.values[-1]) - RIG.neutral.positions)[:, 0].sum() > 1
    moved = result.head.rotations[-1] @ NOSE + result.head.translations[-1] - NOSE
    assert side * moved[0] > 0.02
    assert moved[2] < -0.01


def test_the_head_turns_about_the_rigs_own_axes():
    turn = rotation_matrices(np.array([-np.pi / 2, 0, 0]))
    neutral = replace(RIG.neutral, positions=RIG.neutral.positions @ turn.T)
    y_up = replace(RIG, neutral=neutral, deltas=(RIG.deltas @ turn.T).astype("f4"))
    head = retarget_capture(y_up, captured(np.array([[0.3, 0, 0]]), jawOpen=[0])).head
    np.testing.assert_allclose(head.rotations[0], rotation_matrices(np.array([0, 0.3, 0])))


def test_look_curves_come_before_eye_angles():
    eyes = np.tile([0, 0.61], (1, 2, 1))
    assert active(retarget_capture(RIG, captured(None, eyes, eyeLookUpLeft=[0.2]))) == {
        "eyeLookUpLeft": 0.2
    }
    assert active(retarget_capture(RIG, captured(None, eyes, eyeLookUpLeft=[0]))) == {
        "eyeLookDownLeft": 1,
        "eyeLookDownRight": 1,
    }


def test_a_neutral_becomes_rest_and_a_blink_still_shuts():
    capture = captured(
        np.array([[0, 0.3, 0], [0, 0.4, 0]]),
        eyeBlinkLeft=[0.2, 1], jawOpen=[0.2, 0.6], eyeLookDownLeft=[0.3, 0], eyeLookUpLeft=[0, 0.1],
    )  # fmt: skip
    recording = captured(
        np.tile([0, 0.3, 0], (3, 1)),
        JawOpen=[0.2, 0.2, 0.2], EyeBlinkLeft=[0.2, 1, 0.2], EyeLookDownLeft=[0.3] * 3,
    )  # fmt: skip
    for result in (
        retarget_capture(RIG, capture, RetargetSettings(neutral_frame=0)),
        retarget_capture(RIG, capture, neutral=recording),
    ):
        assert active(result, 0) == {}
        assert active(result) == {"eyeBlinkLeft": 1, "jawOpen": 0.5, "eyeLookUpLeft": 0.4}
        np.testing.assert_allclose(result.head.rotations[0], np.eye(3), atol=1e-12)


def test_gains_locks_and_limits():
    capture = captured(JawOpen=[0.3], MouthLeft=[1.05], CheekPuff=[1], ears=[1])
    settings = RetargetSettings(gains={"jawOpen": 2}, locked=("cheekPuff",))
    result = retarget_capture(RIG, capture, settings)
    assert active(result) == {"jawOpen": 0.6, "mouthLeft": 1}
    assert result.unmatched.channels == ("ears",)
    assert "ARKit" in result.summary()


@pytest.mark.parametrize(
    ("rig", "options", "message"),
    [
        (RIG, {"gains": {"jawOpn": 2}}, "Did you mean 'jawOpen'"),
        (RIG, {"gains": {"jawOpen": float("nan")}}, "must be a number"),
        (RIG, {"neutral_frame": 1}, "no frame 1"),
        (RIG, {"method": "geometry"}, "reference"),
        (anonymous(RIG), {}, "Give a name map"),
    ],
)
def test_refusals(rig, options, message):
    with pytest.raises(FacewrightError, match=message):
        retarget_capture(rig, captured(jawOpen=[1]), RetargetSettings(**options))


def test_geometry_recovers_the_references_own_performance():
    curves = sample_performance()
    rows = np.delete(np.arange(len(curves.times)), [5, 6, 100])
    curves = replace(curves, times=curves.times[rows], values=curves.values[rows])
    result = retarget_capture(anonymous(RIG), Capture(curves), reference=RIG)
    np.testing.assert_array_equal(result.curves.times, curves.times)
    for name in ("jawOpen", "eyeBlinkLeft", "eyeLookInRight", "mouthSmileLeft", "browInnerUp"):
        column = RIG.control_names.index(name)
        assert np.abs(result.curves.values[:, column] - curves.column(name)).mean() < 0.02
    assert result.residual < 1e-4


def test_a_jaw_with_no_arkit_name_is_solved_even_from_one_sample():
    renamed = {"jawOpen": Control("jaw:rx"), "mouthFunnel": Control("extra")}
    rig = replace(RIG, controls=tuple(renamed.get(each.name, each) for each in RIG.controls))
    capture = captured(jawOpen=[0.5], mouthLeft=[0.3], mouthFunnel=[0.1], cheekPuff=[0])
    result = retarget_capture(rig, capture, reference=RIG)
    assert result.curves.column("jaw:rx")[0] == pytest.approx(0.5, 0.1)
    assert result.curves.column("mouthLeft")[0] == pytest.approx(0.3)
    assert not result.curves.column("extra").any()
    assert result.unmatched.channels == ("mouthFunnel",)


def test_geometry_on_the_ict_head_agrees_with_its_names(data, ict_rig):
    capture = read_capture(data / "curves" / "livelink_range_of_motion.csv")
    named = retarget_capture(ict_rig, capture, reference=RIG)
    solved = retarget_capture(anonymous(ict_rig), capture, reference=RIG)
    assert (named.preset, named.residual) == ("ICT-FaceKit", None)
    assert solved.residual < 0.001
    for name in ("jawOpen", "eyeBlink_L", "eyeBlink_R", "mouthSmile_L", "browOuterUp_R"):
        column = solved.curves.values[:, ict_rig.control_names.index(name)]
        assert np.corrcoef(column, named.curves.column(name))[0, 1] > 0.9
