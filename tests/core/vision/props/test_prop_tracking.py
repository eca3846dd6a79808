from dataclasses import replace

import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.markers.take import Sample
from facewright.core.vision.props.choosing import Pick
from facewright.core.vision.props.settings import PropSettings
from facewright.core.vision.props.sightings import Sightings
from facewright.core.vision.props.tracking import track_prop
from facewright.tests.prop_fixtures import CAMERAS, RADIUS, TWIN, ball, sighted

PAIR, BALL = CAMERAS[:2], (ball, RADIUS)
STILL = (lambda times: np.tile(TWIN, (len(times), 1)), RADIUS)


def rival(times):
    return np.stack([1.3 + np.sin(2 * times), 1.4 + 0 * times, 0.6 + 0.1 * np.cos(times)], -1)


def hidden(start, end):
    return lambda t: np.where(((t > start) & (t < end))[:, None], np.nan, ball(t)), RADIUS


def worst(track, status=Sample.MEASURED, truth=ball):
    return np.linalg.norm(track.positions - truth(track.times), axis=1)[
        track.status == status
    ].max()


def test_bounces_are_found_between_frames():
    bounces = track_prop(PAIR, [sighted(each, BALL) for each in PAIR]).bounces()
    assert bounces.times == pytest.approx(0.24 + 0.5 * np.arange(6), abs=0.002)
    assert bounces.positions[:, 2] == pytest.approx(RADIUS, abs=0.005)


@pytest.mark.parametrize(("rates", "given"), [((30, 25), (0, 0.4)), ((24, 60), None)])
def test_other_rates_and_a_rough_or_unknown_offset(rates, given):
    seen = [sighted(PAIR[at], BALL, rate=rates[at], start=0.417 * at) for at in (0, 1)]
    track = track_prop(PAIR, seen, given)
    assert track.offsets[:, 1] == pytest.approx(0.417, abs=0.002)
    assert np.diff(track.times) == pytest.approx(1 / max(rates))
    assert worst(track) < 0.01 and track.count(Sample.MEASURED) > 2.4 * max(rates)


def test_a_drifting_clock_is_followed():
    slow = (lambda times: ball(times * 1.002), RADIUS)
    seen = [sighted(PAIR[0], BALL, seconds=15), sighted(PAIR[1], slow, seconds=15)]
    fixed = track_prop(PAIR, seen, (0, 0), PropSettings(refine_sync=False))
    assert worst(track_prop(PAIR, seen, (0, 0))) < 0.012 < worst(fixed) / 2


def test_a_still_twin_and_false_detections_do_not_fill_a_gap():
    random = np.random.default_rng(1)
    noise = (lambda t: random.uniform((0, 0, 0), (2.6, 1.5, 0.8), (len(t), 3)), RADIUS)
    track = track_prop(PAIR, [sighted(each, STILL, hidden(1, 2), noise) for each in PAIR], (0, 0))
    assert worst(track) < 0.01 and track.count(Sample.MEASURED) >= 55
    assert (track.status[32:58] == Sample.MISSING).all()


def test_a_moving_twin_is_told_apart_by_a_pick_and_another_size_by_the_size():
    seen = [sighted(each, hidden(1, 2), (rival, RADIUS)) for each in PAIR]
    assert "Pick the prop" in track_prop(PAIR, seen).warnings[0]
    track = track_prop(PAIR, seen, pick=Pick(1, 3, tuple(PAIR[1].project(ball(0.1)))))
    assert worst(track) < 0.01 and track.count(Sample.MEASURED) >= 58
    seen = [sighted(each, hidden(1, 2), (rival, 2 * RADIUS)) for each in PAIR]
    assert worst(track_prop(PAIR, seen, settings=PropSettings(size=2 * RADIUS))) < 0.01


def test_a_prop_that_rests_first_or_throughout_is_kept():
    def thrown(times):
        return ball(np.maximum(times - 2, 0.24))

    track = track_prop(PAIR, [sighted(each, STILL, (thrown, RADIUS)) for each in PAIR])
    assert worst(track, truth=thrown) < 0.01 and track.count(Sample.MEASURED) >= 88
    track = track_prop(PAIR, [sighted(each, STILL) for each in PAIR])
    assert track.positions == pytest.approx(np.tile(TWIN, (90, 1)), abs=0.005)


def test_a_third_camera_covers_for_one_that_is_wrong_or_blind():
    seen = [sighted(c, each) for c, each in zip(CAMERAS, (hidden(1, 2), BALL, BALL), strict=True)]
    seen[2].pixels[70:75] += 5
    track = track_prop(CAMERAS, seen, (0, 0, 0))
    assert track.count(Sample.MEASURED) == 90 and worst(track) < 0.01


def test_gaps_are_bridged_and_flagged_even_across_a_bounce():
    seen = [sighted(PAIR[0], hidden(1.15, 1.32)), sighted(PAIR[1], hidden(2.39, 2.41))]
    track = track_prop(PAIR, seen)
    assert np.flatnonzero(track.status == Sample.FILLED).tolist() == [35, 36, 37, 38, 39, 72]
    assert worst(track, Sample.FILLED) < 0.02
    given = track_prop(PAIR, seen, bridge=lambda times, _: ball(times))
    assert given.positions[35:40] == pytest.approx(ball(given.times[35:40]), abs=0.002)
    assert track_prop(PAIR, seen, settings=PropSettings(max_gap=0.1)).count(Sample.MISSING) == 5


def test_a_bridge_follows_the_camera_that_still_sees_the_prop():
    def bridge(times, _):
        return ball(times) + 0.02 * PAIR[1].rotation[0]

    seen = [sighted(PAIR[0], hidden(1.3, 1.6)), sighted(PAIR[1], BALL)]
    assert worst(track_prop(PAIR, seen, (0, 0), bridge=bridge), Sample.FILLED) < 0.007
    seen[1].radii[40:48] *= 1.4  # merged with something
    assert worst(track_prop(PAIR, seen, (0, 0), bridge=bridge), Sample.FILLED) > 0.019


def test_a_merged_patch_is_not_measured():
    seen = [sighted(each, BALL) for each in PAIR]
    seen[0].radii[40] *= 1.4
    seen[0].pixels[40, 0] += 3
    assert track_prop(PAIR, seen).status[40] == Sample.FILLED


def test_cameras_that_cannot_agree_say_so():
    seen = [sighted(each, BALL) for each in PAIR]
    with pytest.raises(FacewrightError, match="never agree"):
        track_prop(PAIR, [seen[0], replace(seen[1], pixels=seen[1].pixels + 900)])
    with pytest.raises(FacewrightError, match="'right' never sees"):
        track_prop(PAIR, [seen[0], Sightings.of_track(seen[1].times, np.full((90, 2), np.nan))])
    with pytest.raises(FacewrightError, match="No second camera sees"):
        track_prop(PAIR, seen, pick=Pick(0, 0, (600, 10)))


def test_the_real_rally_bounces_on_the_table(data):
    from facewright.benchmarks.props import BOUNCE_TARGET, real_rally

    heights = real_rally().bounces().positions[:, 2]
    assert len(heights) >= 50 and np.abs(heights).max() <= BOUNCE_TARGET
