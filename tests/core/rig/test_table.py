from dataclasses import replace

import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.rig.face_rig import Control, FaceRig
from facewright.core.rig.rules import Ramp, ShapeRule, shape_weights
from facewright.core.rig.table import (
    Combination,
    InBetween,
    Input,
    RigTable,
    apply_table,
    table_rules,
)
from facewright.core.rig.table_proposal import propose_table
from facewright.core.rig.table_recovery import recover_table
from facewright.sample_scenes.head import sample_rig

SLIDERS = (Control("a"), Control("b", -1, 2))
TABLE = RigTable(
    SLIDERS,
    (InBetween("a25", "a", 0.25), InBetween("a60", "a", 0.6), InBetween("down", "b", -1)),
    (
        Combination("ab", (Input("a"), Input("b"))),
        Combination("least", (Input("a25"), Input("b", 0.5)), "minimum"),
    ),
)


def weights(table, *pose):
    rules = table_rules(table)
    return dict(zip(rules, shape_weights(list(rules.values()), np.array(pose, float)), strict=True))


@pytest.mark.parametrize(
    ("a", "expected"),
    [(0, (0, 0)), (0.25, (1, 0)), (0.425, (0.5, 0.5)), (0.6, (0, 1)), (1, (0, 0))],
)
def test_in_betweens_interpolate_through_each_other(a, expected):
    found = weights(TABLE, a, 0)
    assert (found["a25"], found["a60"]) == pytest.approx(expected)


def test_combinations_take_sliders_in_betweens_and_peaks():
    found = weights(TABLE, 0.2, 0.25)
    assert (found["ab"], found["least"], found["down"]) == pytest.approx((0.05, 0.5, 0))
    assert weights(TABLE, 0, -0.3)["down"] == pytest.approx(0.3)


def test_combinations_of_the_same_sliders_are_alone_at_their_own_poses():
    poses = [(0.5, 1), (1, 1), (0.3, 0.4)]
    rows = [Combination(str(p), (Input("a", p[0]), Input("b", p[1]))) for p in poses]
    table = RigTable(SLIDERS, (), tuple(rows))
    np.testing.assert_allclose([list(weights(table, *p).values()) for p in poses], np.eye(3))


def test_a_table_is_recovered_from_its_rules_without_what_it_cannot_say():
    odd = ShapeRule((Ramp(0, (0, 0.9, 1), (0, 0.4, 0.2)),))
    assert recover_table(SLIDERS, table_rules(TABLE) | {"odd": odd}) == TABLE


def test_the_sample_rig_is_rebuilt_from_its_names():
    rig = sample_rig()
    flat = FaceRig.linear(rig.neutral, rig.shape_names, rig.deltas)
    built = apply_table(flat, propose_table(rig.shape_names))
    poses = np.random.default_rng(0).random((20, len(rig.controls)))
    assert built.controls == rig.controls
    np.testing.assert_allclose(shape_weights(built.rules, poses), shape_weights(rig.rules, poses))


def test_a_partial_table_leaves_the_rest_and_can_free_a_shape():
    rig = sample_rig()
    freed = apply_table(rig, RigTable((Control("jawOpen_50", -1, 1),)))
    changed = [s for s, a, b in zip(rig.shape_names, rig.rules, freed.rules, strict=True) if a != b]
    assert changed == ["jawOpen_50"]
    assert freed.controls == (*rig.controls, Control("jawOpen_50", -1, 1))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (RigTable(in_betweens=(InBetween("nope", "jawOpen"),)), "no such shape"),
        (RigTable(in_betweens=(InBetween("tongueOut", "jawOpn"),)), "'jawOpn', which is not"),
        (RigTable(in_betweens=(InBetween("tongueOut", "tongueOut"),)), "not a slider"),
        (RigTable(in_betweens=(InBetween("tongueOut", "jawOpen", 50),)), "from 0 to 1"),
        (RigTable(in_betweens=(InBetween("jawOpen", "tongueOut"),)), "follows 'jawOpen'"),
        (RigTable((Control("jawOpn"),)), "drives none"),
        (RigTable((Control("jawOpen", 0.5, 1),)), "rest value"),
        (RigTable((Control("jawOpen"),) * 2), "twice"),
        (RigTable(combinations=(Combination("tongueOut", ()),)), "0 inputs"),
        (RigTable(combinations=(Combination("tongueOut", (Input("jawOpen"),) * 2),)), "different"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(table, message):
    with pytest.raises(FacewrightError, match=message):
        apply_table(sample_rig(), table)


BASES = ["jawOpen", "smile_L", "smile", "Eye_Blink_L", "Eye_Look_Down_L", "Jaw_Open", "jawOpen_50"]


@pytest.mark.parametrize(
    ("name", "inputs"),
    [
        ("jawOpen_smile", ["jawOpen", "smile"]),
        ("jawOpen-smile_L", ["jawOpen", "smile_L"]),
        ("Jaw_Open_Eye_Blink_L", ["Jaw_Open", "Eye_Blink_L"]),
        ("smile_jawOpen_L", ["smile_L", "jawOpen"]),
        ("jawOpen_50_smile", ["jawOpen_50", "smile"]),
        ("head_lod0_mesh__jawOpen_smile", ["jawOpen", "smile"]),
        ("C_BlinkL_LookDownL", ["Eye_Blink_L", "Eye_Look_Down_L"]),
    ],
)
def test_combinations_are_proposed_from_names(name, inputs):
    expected = Combination(name, tuple(map(Input, inputs)))
    assert propose_table([name, *BASES]).combinations == (expected,)
    least = propose_table([name, *BASES], "minimum").combinations
    assert least == (replace(expected, combine="minimum"),)


@pytest.mark.parametrize(
    ("name", "slider", "at"),
    [
        ("smile25", "smile", 0.25),
        ("smile_L_75", "smile_L", 0.75),
        ("smile_75_L", "smile_L", 0.75),
        ("Jaw_Open-33%", "Jaw_Open", 0.33),
        ("C_BlinkL", "Eye_Blink_L", 0.5),
    ],
)
def test_in_betweens_are_proposed_from_names(name, slider, at):
    assert propose_table([name, *BASES]).in_betweens[0] == InBetween(name, slider, at)


def test_plain_names_stay_sliders():
    names = ["eyeBlink", "eyeBlink_L", "L", "Jaw_Open", "Jaw", "Key", "Key.001", "Key 2", "AU1"]
    names += ["AU12", "AU110", "pose", "pose_10", "pose_11", "pose_01", "C_Unknown_Thing", "_", "-"]
    assert propose_table(names) == RigTable(tuple(map(Control, names)))
