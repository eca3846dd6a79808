from dataclasses import replace

import numpy as np
import pytest

from facewright.benchmarks.body_data import cmu_take
from facewright.benchmarks.drift import measured
from facewright.benchmarks.drift_cases import drifted, noisy_track
from facewright.core.errors import FacewrightError
from facewright.core.motion.body.skeleton import about_axis
from facewright.core.motion.drift import correct_drift
from facewright.core.motion.drift_marks import StartMark, place_on_mark, start_of
from facewright.tests.walker_fixtures import walker

WALK = walker()


def error(result):
    return np.sqrt(((result.motion.points() - WALK.points()) ** 2).sum(axis=2).mean())


@pytest.mark.parametrize("kind", ["wandering", "heading", "rising"])
def test_drift_is_removed_through_gaps_and_outliers_and_the_poses_stay(kind):
    result = correct_drift(drifted(WALK, kind), noisy_track(WALK, faults=True))
    assert error(result) < 0.03 and result.rejected and not result.warnings
    assert (result.turn > 0) == (kind == "heading")
    np.testing.assert_array_equal(result.motion.rotations[:, 1:], WALK.rotations[:, 1:])
    fine = np.diff(result.motion.root - WALK.root, 2, axis=0)
    assert fine.std() < 0.5 * np.diff(WALK.root, 2, axis=0).std()


def test_a_real_walk_meets_its_targets(data):
    distance, sliding = measured(cmu_take("16_12"), "growing", 20, False, 0)
    assert distance < 0.05 and sliding < 1.1


def test_a_track_may_have_its_own_axes_unit_clock_and_joint():
    suit = drifted(WALK, "steady").moved(about_axis(2, 2.8), np.array([4.0, 9, 0]))
    track = noisy_track(replace(WALK, root=WALK.points()[:, 1] + [0, 0, 0.2]))
    x, y, z = track.positions.T * 100
    track = replace(track, times=track.times + 1.7e9, positions=np.column_stack([x, z, -y]))
    assert error(correct_drift(suit, track, joint="Chest")) < 0.03


def test_a_plan_view_leaves_the_height_alone():
    track = noisy_track(WALK)
    track.positions[:, 2] = np.nan
    result = correct_drift(drifted(WALK, "growing"), track)
    assert error(result) < 0.03
    np.testing.assert_array_equal(result.motion.root[:, 2], WALK.root[:, 2])


def test_a_wrong_track_is_reported():
    track = noisy_track(WALK)
    result = correct_drift(WALK, replace(track, positions=track.positions * [1, 1.6, 1]))
    assert "does not move like" in result.warnings[0]
    with pytest.raises(FacewrightError, match="0 positions during the take"):
        correct_drift(WALK, track, start=60)
    with pytest.raises(FacewrightError, match="Did you mean 'Chest'"):
        correct_drift(WALK, track, joint="chest")


def test_a_performer_walks_off_a_mark_the_way_it_points():
    lost = WALK.moved(about_axis(2, 2.0), np.array([3.0, 1, 0]))
    placed = place_on_mark(lost, StartMark(1, 2, np.pi / 2))
    np.testing.assert_allclose(start_of(placed), [1, 2, np.pi / 2])
    np.testing.assert_allclose(placed.root[240], [5, 2, 0.95], atol=1e-9)
