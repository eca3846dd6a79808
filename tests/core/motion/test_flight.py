from dataclasses import replace

import numpy as np
import pytest

from facewright.benchmarks.flight_simulation import FOOTBALL, simulated_kicks
from facewright.core.errors import FacewrightError
from facewright.core.motion.flight import (
    BallPhysics,
    PositionTrack,
    bridge_gaps,
    fit_flights,
    simulate_flight,
)
from facewright.formats.position_table import read_position_table

TIMES = np.arange(120) / 60


def thrown(velocity=(6, 1, 4), spin=(0, 30, 20), times=TIMES, ball=FOOTBALL, start=(0, 0, 1)):
    return simulate_flight(ball, np.array(start), np.array(velocity), np.array(spin), times)


def test_a_drop_in_a_vacuum_rebounds_to_the_square_of_bounce():
    ball = BallPhysics(drag=0, lift=0, bounce=0.8, contact_height=0)
    landing = (2 / 9.81) ** 0.5
    heights = thrown((0, 0, 0), (0, 0, 0), landing * np.array([0.5, 1, 1.8]), ball)[:, 2]
    np.testing.assert_allclose(heights, [0.75, 0, 0.64], atol=1e-9)


def test_the_physics_of_another_simulator_are_recovered_despite_gaps_and_outliers():
    tracks, truth, spins = simulated_kicks(6, 2.5, noise=0.005)
    for track in tracks:
        track.positions[[7, 60]] += 2.0
        track.positions[30:36] = np.nan
    fit = fit_flights(tracks)
    for name in ("drag", "lift", "bounce", "friction", "contact_height"):
        assert getattr(fit.physics, name) == pytest.approx(getattr(FOOTBALL, name), rel=0.06)
    assert np.abs([each.positions for each in fit.flights] - truth).mean() < 0.004
    assert np.abs([each.spin for each in fit.flights] - spins).mean() < 2


def test_physics_from_five_real_flights_follow_unseen_ones(data):
    tracks = [read_position_table(p) for p in sorted((data / "props/flights").glob("*.csv"))[:25]]
    physics = fit_flights(tracks[:5]).physics
    unseen = fit_flights(tracks[5:], physics)
    assert unseen.physics == physics and unseen.rms < 0.03


def test_a_ball_that_misses_the_table_falls_past_it():
    table = replace(FOOTBALL, contact_height=0.87)
    paths = [thrown(ball=table), thrown(ball=replace(table, contact_height=None))]
    fit = fit_flights([PositionTrack("", TIMES, path) for path in paths], radius=0.11)
    assert fit.rms < 0.003 and fit.physics.contact_height == pytest.approx(0.87, abs=0.003)


def test_without_a_bounce_there_is_no_surface_and_a_warning():
    fit = fit_flights([PositionTrack("", TIMES[:40], thrown()[:40])])
    assert fit.physics.contact_height is None and fit.rms < 0.001
    assert "No flight bounces" in fit.warnings[0]


def test_a_short_table_is_refused_by_name():
    with pytest.raises(FacewrightError, match="'stub' has 3 measured"):
        fit_flights([PositionTrack("stub", TIMES[:3], thrown()[:3])])


def test_a_gap_over_a_bounce_is_bridged_and_the_ends_are_not():
    path = thrown()
    seen, lowest = path.copy(), path[:80, 2].argmin()
    seen[lowest - 9 : lowest + 9] = seen[:2] = np.nan
    filled = bridge_gaps(TIMES, seen, FOOTBALL)
    assert np.isnan(filled[:2]).all()
    np.testing.assert_allclose(filled[2:], path[2:], atol=0.005)


def test_a_gap_over_a_hit_is_bridged_but_not_a_jump():
    first = thrown(spin=(0, 0, 0))[:31]
    path = np.vstack([first[:-1], thrown((-7, 0, 3), (0, 0, 0), start=first[-1])[:30]])
    seen = path.copy()
    seen[25:36] = np.nan
    np.testing.assert_allclose(bridge_gaps(TIMES[:60], seen, FOOTBALL), path, atol=0.01)
    seen[36:, 1] += 2
    assert np.isnan(bridge_gaps(TIMES[:60], seen, FOOTBALL)[25:36]).all()
