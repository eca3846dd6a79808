from dataclasses import replace

import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.motion.harness.coverage import Coverage
from facewright.core.motion.harness.measures import standard_measures
from facewright.core.motion.harness.scenarios import Attempt, Recordings, batch_of, draw_scenarios
from facewright.core.motion.harness.settings import HarnessSettings
from facewright.core.motion.harness.trial import recorded_stretches, replay, trial_steps
from facewright.core.progress import finish

TIMES = np.arange(600)[:, None] / 30
WAVES = np.sin(TIMES * [2.0, 3.1, 4.7]) + np.random.default_rng(0).normal(0, 0.002, (600, 3))
RECORDINGS = Recordings(("a", "b", "c"), (WAVES[:400], WAVES[400:402], WAVES[402:]), 30.0)
GAPS = HarnessSettings(scenarios=100, joins=0)


def faulty(change):
    def method(batch):
        paths = batch.recorded.copy()
        change(paths)
        return Attempt(paths)

    return method


def pop(paths):
    paths[:, 3] += 0.5


def shake(paths):
    paths[:, 1:-1:2] += 0.05


def miss(paths):
    paths[:, -1] += 0.001


@pytest.fixture(scope="module")
def trial():
    methods = {each.__name__: faulty(each) for each in (pop, shake, miss, len)}
    scenarios = draw_scenarios(RECORDINGS, GAPS)
    return finish(trial_steps(RECORDINGS, scenarios, methods, standard_measures(RECORDINGS)))


def test_scenarios_are_seeded_and_more_of_them_only_add():
    few, many, other = (
        draw_scenarios(RECORDINGS, HarnessSettings(count, seed))
        for count, seed in ((50, 1), (3000, 1), (50, 2))
    )
    assert many[:50] == few != other
    assert 0.45 < np.mean([each.is_gap for each in many]) < 0.55
    assert {each.steps for each in many} == set(range(6, 31))
    for each in many:
        batch = batch_of(RECORDINGS, [each])
        assert batch.lead.shape == batch.tail.shape == (1, 3, 3)


def test_each_planted_fault_shows_in_its_measure(trial):
    summary = trial.summary()
    exact = summary["len"]
    assert exact["Error"] == exact["Arrival"] == 0
    assert exact["Faulty"] < 25 and 40 < exact["Plausibility"] < 60
    assert summary["pop"]["Pop"] > 10 > 1 > exact["Pop"]
    assert summary["shake"]["Jitter"] > 3 > 1 > exact["Jitter"]
    assert summary["shake"]["Plausibility"] < 10
    assert summary["miss"]["Arrival"] == pytest.approx(0.001)
    assert [summary[name]["Faulty"] for name in ("pop", "shake", "miss")] == [100] * 3


def test_the_worst_come_first_and_the_map_accounts_for_durations(trial):
    assert (np.diff(trial.severities()[0].max(axis=1)[trial.worst_first()]) <= 0).all()
    grid = Coverage(trial)
    seconds = np.array(grid.means(np.array([s.steps / 30 for s in trial.scenarios])), float)
    centers = np.linspace(*grid.span, 2 * grid.columns + 1)[1::2]
    assert np.nanmax(np.abs(seconds - centers)) < 0.06


def test_a_replay_is_the_scenario_in_its_recording(trial):
    scenario = trial.scenarios[4]
    poses, first = replay(RECORDINGS, scenario, faulty(len))
    source = RECORDINGS.poses[scenario.start.recording][scenario.start.frame - first :]
    assert np.array_equal(poses, source[: len(poses)])
    assert np.array_equal(poses, *recorded_stretches(RECORDINGS, scenario))


def test_what_cannot_be_tested_is_refused(trial):
    with pytest.raises(FacewrightError, match="No clip is longer"):
        draw_scenarios(replace(RECORDINGS, poses=(WAVES[:8],)), GAPS)
    broken = {"broken": faulty(lambda paths: paths.fill(np.nan))}
    with pytest.raises(FacewrightError, match="not numbers"):
        finish(trial_steps(RECORDINGS, trial.scenarios, broken, trial.measures))
