from dataclasses import replace

import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.motion.harness.measures import recorded_error
from facewright.core.motion.harness.scenarios import batch_of, every_gap
from facewright.core.motion.transitions import training
from facewright.core.motion.transitions.blends import Ends, hermite_blend, plain_blend
from facewright.core.motion.transitions.examples import Examples
from facewright.core.motion.transitions.features import Habits
from facewright.core.motion.transitions.model import next_pose, transitions
from facewright.core.motion.transitions.recordings import face_recordings
from facewright.core.motion.transitions.settings import TransitionSettings
from facewright.core.motion.transitions.stored import MARK, model_arrays, model_from
from facewright.core.progress import finish
from facewright.tests.transition_fixtures import NAMES, performance, trained_model

LIMITS, SHARES = np.array([[0.0] * 4, [1.0] * 4]), np.linspace(0, 1, 16)


def request(start=(0.2, 0.2, 0.3, 0), target=(0.7, 0.7, 0.6, 0), speed=0.0, duration=0.5):
    start, target, rest = np.array([start], float), np.array([target], float), np.zeros((1, 4))
    return Ends(start, rest + speed, rest, target, rest, rest, np.array([duration]))


def test_it_beats_the_blends_on_another_performance():
    unseen = face_recordings([performance(10, seed=1)])
    batch = batch_of(unseen, every_gap(unseen, 15))
    learned, plain = (unseen.method(each)(batch).paths for each in (trained_model(), None))
    cubic = hermite_blend(Ends.between(batch.lead, batch.tail, 0.5), SHARES)
    errors = [recorded_error(batch, each).mean() for each in (learned, plain, cubic)]
    assert errors[0] < 0.7 * min(errors[1:])
    assert trained_model().gain > 0.1 and trained_model().names == NAMES[:3]


def first_version(model):
    arrays = model_arrays(model)
    return model_from(arrays | {MARK: 1, "weights_0": arrays["weights_0"][:-1]})


def test_a_first_version_model_plays_as_it_did():
    ends = request(speed=0.4)._replace(target_velocity=np.full((1, 4), 0.2))
    old, new = (
        transitions(each, NAMES, ends, SHARES, LIMITS)
        for each in (first_version(trained_model()), trained_model())
    )
    assert old.plain_because == [""] and old.paths == pytest.approx(new.paths, abs=1e-6)


def test_a_bare_target_is_not_taken_for_a_face_that_comes_to_rest():
    unseen = face_recordings([performance(10, seed=1)])
    batch = batch_of(unseen, every_gap(unseen, 15))
    bare = replace(batch, tail=batch.tail[:, [0, 0, 0]])
    told, untold, plain = (
        recorded_error(batch, unseen.method(each)(bare).paths).mean()
        for each in (trained_model(), first_version(trained_model()), None)
    )
    assert told < plain < untold


def test_it_arrives_exactly_and_keeps_the_limits():
    random = np.random.default_rng(0)
    lead, tail = np.clip(
        random.random((2, 300, 1, 4))[..., [0, 0, 2, 3]] + random.normal(0, 0.03, (2, 300, 3, 4)),
        0,
        1,
    )
    ends = Ends.between(lead, tail, random.uniform(0.05, 1.5, 300))
    paths, reasons = transitions(trained_model(), NAMES, ends, SHARES, LIMITS)
    assert 100 < reasons.count("") < 300
    assert np.array_equal(paths[:, 0], lead[:, -1]) and np.array_equal(paths[:, -1], tail[:, 0])
    assert paths.min() == 0 and paths.max() == 1


@pytest.mark.parametrize("model", [None, trained_model])
def test_it_leaves_with_the_given_velocity(model):
    shares = np.array([0, 1e-5])
    paths, _ = transitions(model and model(), NAMES, request(speed=0.4), shares, LIMITS)
    assert np.diff(paths[0], axis=0) / 0.5e-5 == pytest.approx(0.4, abs=0.01)


@pytest.mark.parametrize(
    ("ends", "reason"),
    [
        (request(duration=3), "learned 0.13 to 1.20 s"),
        (request(target=(1, 0, 0.5, 0)), "unlike any"),
        (request(speed=40), "faster than any"),
    ],
)
def test_what_the_takes_do_not_cover_gets_the_plain_blend(ends, reason):
    paths, reasons = transitions(trained_model(), NAMES, ends, SHARES, LIMITS)
    assert reason in reasons[0]
    assert paths == pytest.approx(np.clip(plain_blend(ends, SHARES), 0, 1))


def test_a_model_that_gained_nothing_is_not_used():
    useless = replace(trained_model(), gain=-0.01)
    paths, reasons = transitions(useless, NAMES, request(), SHARES, LIMITS)
    assert "no better" in reasons[0] and paths == pytest.approx(plain_blend(request(), SHARES))


def test_held_and_unknown_controls_are_left_alone_and_spelling_does_not_matter():
    ends = request(target=(0.7, 0.7, 0.3, 0.8))
    paths, _ = transitions(trained_model(), NAMES, ends, SHARES, LIMITS)
    away = np.abs(paths - plain_blend(ends, SHARES)).max(axis=1)[0]
    assert away[0] > 0.01 and away[2:].max() < 1e-12
    respelled = ("SmileLeft", "SmileRight", "JawOpen", "x")
    assert np.array_equal(transitions(trained_model(), respelled, ends, SHARES, LIMITS)[0], paths)
    with pytest.raises(FacewrightError, match="other controls"):
        transitions(trained_model(), tuple("abcd"), ends, SHARES, LIMITS)


def test_stepping_pose_by_pose_arrives_without_a_jump():
    ends, velocity, step = request(), np.zeros(4), 1 / 30
    poses = [ends.start[0]]
    for left in range(15, 0, -1):
        arguments = (poses[-1], velocity, ends.target[0], left * step, step)
        poses.append(next_pose(trained_model(), NAMES, *arguments))
        velocity = (poses[-1] - poses[-2]) / step
    assert np.array_equal(poses[-1], ends.target[0])
    assert np.abs(np.diff(poses, axis=0)).max() < 0.15


def test_examples_are_mirrored_and_retimed_and_never_span_two_takes():
    ramp = np.arange(40.0)[:, None] * [0.01, 0]
    takes, mirror = [ramp, ramp + np.array([5, 0])], np.array([1, 0])
    examples = Examples(takes, np.ones(2), Habits.of(takes, mirror), mirror, TransitionSettings())
    ends, _, backward = examples.stretches(np.random.default_rng(0), 2000)
    average = (ends.target - ends.start) / ends.duration[:, None]
    assert ends.start_velocity == pytest.approx(average, abs=1e-3)
    assert ends.target_velocity == pytest.approx(average, abs=1e-3)
    assert np.array_equal(average.sum(axis=1) < 0, backward > 0)
    assert 0.4 < (average[:, 1] != 0).mean() < 0.6
    assert np.abs(ends.duration * 30 - np.round(ends.duration * 30)).mean() > 0.2


def test_added_cases_become_covered():
    lopsided = performance(3, seed=2)
    lopsided.values[:, 1] = 0
    ends = request(lopsided.values[20], lopsided.values[35])
    steps = training.train_transitions_steps(
        [performance(15)], TransitionSettings(rounds=1), [lopsided]
    )
    after = replace(finish(steps), gain=1.0)
    ends.target[0, 0] = lopsided.values[:, 0].max()
    assert "unlike" in transitions(trained_model(), NAMES, ends, SHARES, LIMITS)[1][0]
    assert transitions(after, NAMES, ends, SHARES, LIMITS)[1] == [""]


@pytest.mark.parametrize(
    ("clips", "message"),
    [
        ([], "no clips"),
        ([performance(2)], "needs 4 s"),
        ([replace(performance(6), values=np.zeros((180, 4)))], "Nothing moves"),
        ([replace(performance(6), values=np.full((180, 4), np.nan))], "not numbers"),
    ],
)
def test_a_library_that_teaches_nothing_is_refused(clips, message):
    with pytest.raises(FacewrightError, match=message):
        finish(training.train_transitions_steps(clips))
