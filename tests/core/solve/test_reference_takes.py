"""The published figures, on real captures and on simulated strangers."""

from dataclasses import replace

import pytest

from facewright.benchmarks.real_takes import REAL_TAKES, binding_distance, main_motion
from facewright.benchmarks.simulated_stranger import simulate_stranger, surface_error
from facewright.benchmarks.taught_solve import CASES, measure
from facewright.core.errors import FacewrightError
from facewright.core.solve.settings import BindSettings, SolveSettings
from facewright.core.solve.workflow import solve_take
from facewright.formats.takes import read_take


@pytest.fixture(scope="module")
def on_ict(ict_rig):
    return {real: solve_take(ict_rig, real.read()) for real in REAL_TAKES}


@pytest.mark.parametrize("real", REAL_TAKES, ids=lambda real: real.file)
def test_real_takes_solve_onto_the_ict_head(real, on_ict, ict_rig):
    result = on_ict[real]
    correlation, travel = main_motion(real, real.read(), ict_rig, result, by_landmarks=True)
    assert 1000 * result.mean_residual <= real.target_mm
    assert result.mean_active_controls <= 12
    assert correlation >= 0.98
    assert 0.6 <= travel <= 1.4
    assert 0 <= result.curves.values.min() < result.curves.values.max() <= 1
    assert not result.curves.column("eyeLookDown_L").any()


@pytest.mark.parametrize("real", REAL_TAKES, ids=lambda real: real.file)
def test_real_takes_solve_onto_the_sample_head(real, data, studio):
    result = solve_take(studio.rig, real.read())
    assert result.mean_residual < 0.002
    assert main_motion(real, real.read(), studio.rig, result, by_landmarks=False)[0] > 0.96


def test_one_actors_two_takes_bind_alike(on_ict):
    assert binding_distance(on_ict[REAL_TAKES[0]], on_ict[REAL_TAKES[1]]) <= 5


@pytest.mark.parametrize(("take", "frames"), [(0, slice(0, 400)), (1, slice(225, 450))])
def test_a_few_unnamed_seconds_bind_as_the_whole_take_does(on_ict, ict_rig, take, frames):
    whole = REAL_TAKES[take].read()
    part = replace(whole, positions=whole.positions[frames], status=whole.status[frames])
    result = solve_take(ict_rig, part, SolveSettings(BindSettings(use_labels=False)))
    assert binding_distance(result, on_ict[REAL_TAKES[take]]) <= 5


def test_the_real_label_swap_is_found(on_ict):
    (warning,) = (text for text in on_ict[REAL_TAKES[2]].warnings if "Swapped" in text)
    assert "section4-1, section4-2" in warning


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_a_simulated_correction_of_a_real_take_carries_to_held_out_frames(on_ict, ict_rig, case):
    (binding,) = (solved.binding for real, solved in on_ict.items() if real.file == case.file)
    found = measure(ict_rig, case, binding)
    assert found.similar >= 0.7
    assert found.unlike <= 0.05
    assert found.other_controls == 0
    assert found.largest_step < 0.3


@pytest.mark.parametrize("markers", [60, 150])
def test_a_simulated_stranger_solves_to_the_true_pose(ict_rig, markers):
    stranger = simulate_stranger(ict_rig, markers, seed=0)
    solved = solve_take(ict_rig, stranger.take).curves.values
    assert surface_error(ict_rig, solved, stranger.controls) <= 0.00035


@pytest.mark.parametrize(
    "file",
    [
        "sample03_gait-pig.c3d",
        "UpperLimbStatic.trc",
        "Knee.trc",
        "sample08_EB015PI.c3d",
        "sample00_test1.c3d",
    ],
)
def test_a_body_take_is_refused(data, studio, file):
    with pytest.raises(FacewrightError, match="body"):
        solve_take(studio.rig, read_take(data / "vendors" / file))
