from dataclasses import replace

import numpy as np
import pytest

from facewright.benchmarks.example_rigging import cosines, error, scan_session, simulated_actor
from facewright.core.deform.scan_set import ScanSet
from facewright.core.errors import FacewrightError
from facewright.core.rig.face_rig import FaceRig
from facewright.core.transfer.example_rigging import rig_from_examples
from facewright.core.transfer.example_rigging_settings import ExampleSettings
from facewright.sample_scenes.head import sample_rig
from facewright.sample_scenes.performance import sample_performance

ALIGNED = ExampleSettings(stabilize=False)


@pytest.fixture(scope="module")
def plain():
    rig = sample_rig()
    rows = [rig.shape_names.index(name) for name in rig.control_names]
    return FaceRig.linear(rig.neutral, rig.control_names, rig.deltas[rows])


@pytest.fixture(scope="module")
def fitted(plain):
    random = np.random.default_rng(0)
    actor = simulated_actor(plain, random)
    scans, guesses = scan_session(actor, random)
    return actor, rig_from_examples(plain, scans, guesses)


def shape(rig, name):
    return rig.deltas[rig.shape_names.index(name)]


def scans_at(rig, **poses):
    values = np.array([[pose.get(n, 0.0) for n in rig.control_names] for pose in poses.values()])
    return ScanSet(rig.neutral, tuple(poses), rig.pose(values).astype(np.float32))


def test_ten_unaligned_scans_halve_the_error_on_unseen_expressions(plain, fitted):
    actor, result = fitted
    unseen = sample_performance().values[::10]
    skin = np.flatnonzero(plain.deltas.any(axis=(0, 2)))
    assert error(result.rig, actor, unseen, skin) < 0.5 * error(plain, actor, unseen, skin)
    assert result.misses.mean() < 2e-4 < result.misses_before.min()
    assert not result.warnings


def test_sliders_keep_their_meaning_and_their_side(plain, fitted):
    _, result = fitted
    assert cosines(result, plain).min() > 0.7
    right = plain.neutral.positions[:, 0] < -0.015
    for name in ("browOuterUpLeft", "eyeSquintLeft", "cheekSquintLeft"):
        still = right & ~shape(plain, name).any(axis=1)
        assert np.abs(shape(result.rig, name)[still]).max() < 1e-4
    assert "eyeLookInLeft" not in result.learned
    assert np.array_equal(shape(result.rig, "eyeLookInLeft"), shape(plain, "eyeLookInLeft"))


def test_a_blink_seen_only_in_part_still_closes(plain):
    slack = replace(plain, deltas=plain.deltas * np.float32(0.7))
    scans = scans_at(slack, sleepy={"eyeBlinkLeft": 0.6})
    guesses = {"sleepy": {"eyeBlink_L": 0.6}}
    result = rig_from_examples(plain, scans, guesses, replace(ALIGNED, guess_error=0))
    old, new = shape(plain, "eyeBlinkLeft"), shape(result.rig, "eyeBlinkLeft")
    lid = np.linalg.norm(old, axis=1) > 0.6 * np.linalg.norm(old, axis=1).max()
    assert np.abs(new - old)[lid].max() < 1e-6 < np.abs(new - old).max()


def test_a_rigs_own_poses_are_guessed_and_leave_it_alone():
    rig = sample_rig()  # with in-betweens and combinations
    poses = {"a": {"jawOpen": 0.7, "browDownLeft": 0.8}, "b": {"mouthSmileRight": 0.9}}
    scans = scans_at(rig, **poses)
    result = rig_from_examples(rig, scans, None, ALIGNED)
    for pose, values in zip(poses.values(), result.values, strict=True):
        found = {rig.control_names[i]: values[i] for i in np.flatnonzero(values)}
        assert found == pytest.approx(pose, abs=0.05)
    assert np.abs(result.rig.pose(result.values) - scans.positions).max() < 1e-4
    assert np.abs(result.rig.deltas - rig.deltas).max() < 0.06 * np.abs(rig.deltas).max()


def test_a_wrong_guess_is_reported_and_does_not_move_a_slider_elsewhere(plain):
    scans = scans_at(plain, open={"jawOpen": 1})
    guesses = {"open": {"browInnerUp": 1}}
    result = rig_from_examples(plain, scans, guesses, replace(ALIGNED, guess_error=0))
    assert "cannot make open" in result.warnings[0].replace("'", "")
    chin = np.linalg.norm(shape(plain, "jawOpen"), axis=1).argmax()
    assert not shape(result.rig, "browInnerUp")[chin].any()


def test_bad_input_is_named(plain):
    scans = scans_at(plain, open={"jawOpen": 1})
    for guesses, message in (
        ({"opem": {"jawOpen": 1}}, "Did you mean 'open'"),
        ({"open": {"jawOpem": 1}}, "Did you mean 'jawOpen'"),
        ({"open": {"jawOpen": np.nan}}, "not a number"),
    ):
        with pytest.raises(FacewrightError, match=message):
            rig_from_examples(plain, scans, guesses)
    moved = replace(plain.neutral, positions=plain.neutral.positions * 1.1)
    with pytest.raises(FacewrightError, match="Transfer it"):
        rig_from_examples(replace(plain, neutral=moved), scans)


def test_scans_that_are_out_of_reach_do_not_crumple_a_faint_slider(plain):
    guesses = {"faint": {"mouthSmileLeft": 0.2}}
    scans = scans_at(plain, **guesses)
    ripples = 0.003 * np.sin(300 * plain.neutral.positions[:, ::-1])
    scans = replace(scans, positions=(scans.positions + ripples).astype(np.float32))
    result = rig_from_examples(plain, scans, guesses, replace(ALIGNED, guess_error=0))
    assert result.warnings
    assert cosines(result, plain).min() > 0.95
