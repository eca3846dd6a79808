from dataclasses import replace

import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.motion.transitions.workflow import fill_between_keys, join_clips, replace_range
from facewright.core.rig.curves import ControlCurves
from facewright.sample_scenes.head import sample_rig
from facewright.tests.transition_fixtures import performance, trained_model


def test_joined_clips_are_unchanged():
    one, other = performance(1, seed=3), performance(2, seed=4)
    joined = join_clips([one, other, one], trained_model())
    assert np.diff(joined.curves.times) == pytest.approx(1 / 30)
    assert joined.curves.values[:30] == pytest.approx(one.values)
    assert joined.curves.values[44:104] == pytest.approx(other.values)
    assert np.diff(joined.spans) == pytest.approx(0.5) and joined.plain_because == ("", "")


def test_clips_of_other_controls_rates_and_lengths_join():
    fast = ControlCurves(("a",), 7 + np.arange(61) / 60, np.linspace(0, 0.5, 61)[:, None])
    curves = join_clips([fast, ControlCurves(("b",), np.zeros(1), np.ones((1, 1)))]).curves
    assert curves.times[[0, -1]] == pytest.approx([0, 1.5]) and len(curves.times) == 91
    assert curves.values[-1].tolist() == [0, 1]
    assert curves.values[61, 0] > curves.values[60, 0]  # it keeps going the way it was


def test_keys_stay_and_are_passed_without_stopping():
    keys = ControlCurves(("a",), np.array([0, 0.5, 1, 2]), np.array([[0], [0.4], [0.8], [0.8]]))
    values = fill_between_keys(keys, 120).curves.values[:, 0]
    assert values[[0, 60, 120, 240]].tolist() == [0, 0.4, 0.8, 0.8]
    assert np.diff(values[59:62]) * 120 == pytest.approx(0.8, abs=0.1)
    assert values[120:] == pytest.approx(0.8)
    assert fill_between_keys(keys, 120, within=(0.5, 1.5)).spans == ((0.5, 1.0),)


def test_a_replaced_range_loses_its_glitch_and_keeps_its_times():
    take = performance(3, seed=5)
    clean = take.values.copy()
    take.values[33] = 1
    curves = replace_range(take, 0.95, 1.4, trained_model()).curves
    assert np.array_equal(curves.times, take.times)
    assert np.abs(curves.values - clean).max() < 0.06


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda take: join_clips([take]), "two clips"),
        (lambda take: join_clips([take, take], duration=np.nan), "lasts up to"),
        (lambda take: fill_between_keys(take, 30), "free frame"),
        (lambda take: fill_between_keys(take, 1e9), "too much"),
        (lambda take: replace_range(take, 0.5, 9), "lie within"),
    ],
)
def test_bad_requests_are_refused(attempt, message):
    with pytest.raises(FacewrightError, match=message):
        attempt(performance(1))


def test_spellings_of_one_control_are_one_column():
    spellings = (("jawOpen", "笑い"), ("怒り", "JawOpen"))
    clips = [ControlCurves(names, np.zeros(1), np.array([[0.2, 0.6]])) for names in spellings]
    curves = join_clips(clips).curves
    assert curves.names == ("jawOpen", "笑い", "怒り")
    assert curves.values[-1] == pytest.approx([0.6, 0, 0.2])


def test_a_rig_gives_its_names_and_limits():
    rig = sample_rig()
    rig = replace(rig, controls=tuple(replace(each, maximum=0.6) for each in rig.controls))
    rising = ControlCurves(("JawOpen",), np.arange(4) / 30, np.linspace(0, 0.6, 4)[:, None])
    held = replace(rising, values=np.full((4, 1), 0.6))
    curves = join_clips([rising, held], rig=rig).curves
    assert curves.names == ("jawOpen",) and curves.values.max() == pytest.approx(0.6)
    assert join_clips([rising, held]).curves.values.max() > 0.7
