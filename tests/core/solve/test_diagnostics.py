import json
from dataclasses import replace

import numpy as np
import pytest

from facewright.core.geometry.mesh import Mesh
from facewright.core.markers.take import MarkerTake
from facewright.core.rig.curves import ControlCurves
from facewright.core.rig.face_rig import FaceRig
from facewright.core.solve import diagnostics_record
from facewright.core.solve.diagnostics import diagnose, diagnose_curves
from facewright.core.solve.workflow import SolveInputs, solve_take
from facewright.sample_scenes import take as simulated
from facewright.sample_scenes.head import sample_rig
from facewright.sample_scenes.performance import RATE, sample_performance

RIG, TAKE = sample_rig(), simulated.sample_take()


@pytest.fixture(scope="module")
def result():
    return solve_take(RIG, TAKE)


@pytest.fixture(scope="module")
def found(result):
    return diagnose(RIG, TAKE, result)


def again(result, positions, names=TAKE.names, frames=None):
    take = MarkerTake.measured(names, positions, RATE)
    solved = solve_take(RIG, take, inputs=SolveInputs(result.binding, frames=frames))
    return diagnose(RIG, take, solved)


def frames_of(place):
    return round(place["start"] * RATE), round(place["end"] * RATE)


def with_control(curves, name, change):
    values = curves.values.copy()
    values[:, curves.names.index(name)] = change(curves.column(name))
    return replace(curves, values=values)


def test_the_simulated_faults_are_found_to_the_frame(found, result):
    swap, spike = found.places["swapped_seconds"], found.places["longest_rejection_seconds"]
    gap = found.places["longest_gap_seconds"]
    assert (set(swap["names"]), *frames_of(swap)) == (set(simulated.SWAP[0]), *simulated.SWAP[1:])
    assert (*spike["names"], *frames_of(spike)) == simulated.SPIKE
    assert (*gap["names"], *frames_of(gap)) == simulated.GAPS[3]
    assert found.figures["noise_mm"] == pytest.approx(1000 * simulated.NOISE, rel=0.15)
    assert found.figures["residual_mm"] == pytest.approx(1000 * result.mean_residual, abs=1e-3)
    missing = dict(zip(found.markers["names"], found.markers["missing_percent"], strict=True))
    assert (missing["RightJaw"], missing["NoseTip"]) == (7.5, 0)


def test_blocks_leave_no_seam(found, result, monkeypatch):
    monkeypatch.setattr(diagnostics_record, "_BLOCK_FRAMES", 70)
    in_blocks = diagnose(RIG, TAKE, result)
    assert in_blocks.figures == pytest.approx(found.figures, abs=2e-3)
    assert in_blocks.places == found.places


def test_unit_axes_order_and_prefix_of_the_recording_do_not_matter(found, result):
    names = [f"Ana:{name}" for name in TAKE.names[::-1]]
    other = again(result, 10 * TAKE.positions[:, ::-1, [1, 2, 0]], names)
    assert other.figures == pytest.approx(found.figures, abs=0.03)


def test_a_part_keeps_the_times_of_its_take(found, result):
    part = again(result, TAKE.positions, frames=range(360, 480))
    assert (part.start, part.end, part.frames) == (6, 8, 120)
    assert part.places["swapped_seconds"] == found.places["swapped_seconds"]


def test_slipping_headgear_is_measured(found, result):
    positions = TAKE.positions.copy()
    positions[300:, -4:, 1] += 0.006
    assert found.figures["headgear_slip_mm"] < 0.5
    assert again(result, positions).figures["headgear_slip_mm"] == pytest.approx(6, abs=1)


def test_markers_with_no_recording_have_no_swaps(result):
    assert diagnose(RIG, result.markers, result).figures["swapped_seconds"] == 0


def test_lips_that_stay_apart_miss_their_closures(found, result):
    curves = with_control(result.curves, "jawOpen", lambda jaw: jaw + 0.3)
    ajar = diagnose(RIG, TAKE, replace(result, curves=curves)).figures
    assert found.figures["missed_closures"] == 0
    assert ajar["missed_closures"] == ajar["lip_closures"] > 5


def test_curves_show_saturation_jitter_pops_and_crossed_lips():
    curves, random = sample_performance(), np.random.default_rng(0)
    frames = np.arange(len(curves.times))
    sound = diagnose_curves(RIG, curves).figures
    for control, change, figure, least in (
        ("cheekPuff", lambda x: np.where(frames < 240, 1, 0), "saturated_percent", 39.9),
        ("jawOpen", lambda x: x + random.normal(0, 0.1, len(x)), "jitter_mm", 2),
        ("jawLeft", lambda x: x + (frames == 77), "pop_mm", 8),
        ("mouthClose", lambda x: 1, "lip_crossing_mm", 10),
    ):
        spoiled = diagnose_curves(RIG, with_control(curves, control, change))
        assert spoiled.figures[figure] > least > 2 * sound[figure]
        assert spoiled.places[figure]["names"] in ([control], [])


def test_shut_eyes_are_no_fault():
    curves = with_control(sample_performance(), "eyeBlinkLeft", lambda x: np.arange(len(x)) > 9)
    figures = diagnose_curves(RIG, curves).figures
    assert figures["saturated_percent"] < 10 and figures["pop_mm"] < 4


def test_a_tracker_that_loses_the_face_is_caught():
    curves = sample_performance()
    values = curves.values + np.random.default_rng(0).random(curves.values.shape) / 100
    values[60:121] = values[60]
    rows = np.r_[:300, 420:600]
    lost = ControlCurves(curves.names, curves.times[rows], values[rows])
    found = diagnose_curves(RIG, lost)
    assert (found.figures["frozen_seconds"], found.figures["dropout_seconds"]) == (1, 2)
    assert found.places["dropout_seconds"]["start"] == pytest.approx(5, abs=0.02)


@pytest.mark.parametrize("count", [1, 2, 5])
def test_the_shortest_takes_give_strict_json(result, count):
    triangle = Mesh(np.eye(3), np.array([3]), np.arange(3))
    faceless = FaceRig.linear(triangle, ["up"], np.ones((1, 3, 3)))
    still = ControlCurves(("up",), np.arange(count) / 30, np.zeros((count, 1)))
    for found in (again(result, TAKE.positions[:count]), diagnose_curves(faceless, still)):
        assert json.loads(json.dumps(found.to_json(), allow_nan=False))["frames"] == count
