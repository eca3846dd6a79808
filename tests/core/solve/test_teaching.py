"""Simulated corrections of simulated takes of the sample head."""

from dataclasses import replace

import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.geometry.rigid import rotation_matrices
from facewright.core.rig.curves import ControlCurves
from facewright.core.rig.face_rig import Control
from facewright.core.solve.examples import MAX_EXAMPLES, joined_examples
from facewright.core.solve.marking import make_example
from facewright.core.solve.partial import solve_part
from facewright.core.solve.settings import SliderSettings, SolveSettings
from facewright.core.solve.workflow import SolveInputs, solve_take

FRAMES = 420
OPEN, OPEN_WITH_BROWS, HALF_OPEN, PUCKER, BROWS, REST = 40, 110, 180, 250, 320, 400


@pytest.fixture(scope="module")
def take(studio):
    def bump(middle, height):
        return studio.bump(FRAMES, middle, 30, height)

    jaw = bump(OPEN, 0.6) + bump(OPEN_WITH_BROWS, 0.6) + bump(HALF_OPEN, 0.3)
    brows = bump(OPEN_WITH_BROWS, 0.9) + bump(BROWS, 0.9)
    curves = {"jawOpen": jaw, "browInnerUp": brows, "mouthPucker": bump(PUCKER, 0.8)}
    return studio.film(studio.controls(FRAMES, **curves))


@pytest.fixture(scope="module")
def solve(studio, take):
    def run(*examples, take=take, rig=studio.rig, settings=SolveSettings(), **more):
        inputs = SolveInputs(studio.binding(), examples=examples, **more)
        return solve_take(rig, take, settings, inputs)

    return run


@pytest.fixture(scope="module")
def plain(solve):
    return solve()


@pytest.fixture(scope="module")
def mark(studio, plain):
    return lambda frame, **wanted: make_example(studio.rig, plain, frame / studio.rate, wanted)


@pytest.fixture(scope="module")
def funnel(mark):
    return mark(OPEN, mouthFunnel=0.4)


@pytest.fixture(scope="module")
def other_take(take):
    return replace(take, positions=take.positions[::-1], name="another take")


def test_a_lip_fix_repeats_whatever_the_brows_do_and_nowhere_else(solve, plain, funnel):
    result = solve(funnel)
    curve = result.curves.column("mouthFunnel")
    assert curve[OPEN] == pytest.approx(0.4, abs=1e-4)
    assert curve[OPEN_WITH_BROWS] == pytest.approx(0.4, abs=0.02)
    assert 0 < curve[HALF_OPEN] < 0.2
    assert not result.taught.values[[0, PUCKER, BROWS, REST]].any()
    assert np.flatnonzero(result.taught.values.any(axis=0)).size == 1
    assert np.abs(np.diff(curve, 2)).max() < 0.02
    np.testing.assert_allclose(
        result.curves.values - result.taught.values, plain.curves.values, atol=1e-6
    )
    np.testing.assert_array_equal(result.head.rotations, plain.head.rotations)
    assert np.nanmean(result.residuals[OPEN]) > 2 * np.nanmean(plain.residuals[OPEN])


def test_another_take_gets_it_with_markers_missing_and_other_settings(solve, mark, other_take):
    kept = [at for at in range(len(other_take.names)) if at % 6]
    sparse = other_take.with_markers(np.array(kept))
    settings = SolveSettings(sliders=SliderSettings(sparsity=4, smoothing=2))
    result = solve(mark(OPEN, jawOpen=0.85), take=sparse, settings=settings)
    jaw = result.curves.column("jawOpen")[::-1]
    np.testing.assert_allclose(jaw[[OPEN, OPEN_WITH_BROWS]], 0.85, atol=0.03)


def test_an_example_outlives_its_binding_and_some_of_its_markers(solve, funnel, other_take):
    turn = rotation_matrices(np.array([0.5, 2.0, -1.0]))
    foreign = replace(
        funnel,
        markers=tuple(f"Ann:{name}" for name in funnel.markers[5:]),
        rest=funnel.rest[5:] @ turn + 1,
        motion=funnel.motion[5:] @ turn,
    )
    curve = solve(foreign, take=other_take).curves.column("mouthFunnel")[::-1]
    assert curve[OPEN] == pytest.approx(0.4, abs=0.02)


def test_examples_of_another_marker_set_are_reported_and_unused(solve, plain, funnel):
    for markers in (funnel.markers[::-1], tuple(f"m{n}" for n in range(len(funnel.markers)))):
        result = solve(replace(funnel, markers=markers))
        np.testing.assert_array_equal(result.curves.values, plain.curves.values)
        assert "another marker set" in result.warnings[-1]


def test_reach_widens_and_narrows_but_never_takes_in_the_neutral(solve, funnel):
    narrow, wide = (solve(replace(funnel, reach=r)).taught.column("mouthFunnel") for r in (0.5, 3))
    assert narrow[HALF_OPEN] == 0 < 0.2 < wide[HALF_OPEN]
    assert narrow[OPEN_WITH_BROWS] > 0.3
    assert wide[REST] == wide[BROWS] == 0
    with pytest.raises(FacewrightError, match="reach"):
        replace(funnel, reach=0)


def test_contradictions_keep_their_own_frames_and_blend_elsewhere(solve, mark, other_take):
    examples = mark(OPEN, mouthFunnel=0.2), mark(OPEN_WITH_BROWS, mouthFunnel=0.8)
    result = solve(*examples)
    own = result.curves.column("mouthFunnel")[[OPEN, OPEN_WITH_BROWS]]
    np.testing.assert_allclose(own, [0.2, 0.8], atol=1e-4)
    assert "differently" in result.warnings[-1]
    elsewhere = solve(*examples, take=other_take).curves.column("mouthFunnel")
    assert 0.2 < elsewhere[::-1][OPEN] < 0.8
    assert elsewhere.max() < 0.8


def test_agreeing_examples_do_not_add_up(solve, mark, funnel, other_take):
    result = solve(funnel, mark(OPEN + 3, mouthFunnel=0.4), take=other_take)
    assert result.curves.column("mouthFunnel").max() == pytest.approx(0.4, abs=0.01)


def test_a_still_region_follows_the_one_that_moves(solve, mark):
    curve = solve(mark(PUCKER, browOuterUpLeft=0.5)).taught.column("browOuterUpLeft")
    assert curve[PUCKER + 5] > 0.45
    assert not curve[[OPEN, BROWS, REST]].any()


def test_an_example_at_rest_corrects_only_its_own_frame(solve, mark):
    result = solve(mark(REST, mouthFunnel=0.5))
    assert result.curves.column("mouthFunnel")[REST] == pytest.approx(0.5, abs=1e-4)
    assert not result.taught.values[: REST - 13].any()
    assert "at rest" in result.warnings[-1]


def test_a_frame_between_samples_is_met_within_the_limits(solve, mark, studio):
    curves = solve(mark(OPEN - 9.6, jawOpen=1.5)).curves
    at = np.array([(OPEN - 9.6) / studio.rate])
    assert curves.resampled(["jawOpen"], at)[0, 0] == pytest.approx(1, abs=2e-3)
    assert curves.values.max() <= 1


def test_muted_locked_and_supplied_are_left_alone(solve, plain, funnel, take):
    assert solve(replace(funnel, muted=True)).taught is None
    locked = SolveSettings(sliders=SliderSettings(locked=("mouthFunnel",)))
    assert not solve(funnel, settings=locked).taught.values.any()
    supplied = ControlCurves(("mouthFunnel",), take.times, np.full((FRAMES, 1), 0.1))
    assert not solve(funnel, supplied=supplied).taught.values.any()


def test_a_renamed_control_is_found_and_a_removed_one_reported(solve, studio, funnel):
    rig, at = studio.rig, studio.rig.control_names.index("mouthFunnel")
    renamed = replace(rig, controls=(*rig.controls[:at], Control("lipsO"), *rig.controls[at + 1 :]))
    assert solve(funnel, rig=renamed).curves.column("lipsO")[OPEN] == pytest.approx(0.4, abs=1e-4)
    deltas = rig.deltas.copy()
    deltas[rig.shape_names.index("mouthFunnel")] = 0
    result = solve(funnel, rig=replace(renamed, deltas=deltas))
    assert not result.taught.values.any()
    assert "mouthFunnel" in result.warnings[-1]


def test_a_range_agrees_with_the_whole(solve, funnel):
    part = solve(funnel, frames=range(90, 140)).curves.column("mouthFunnel")
    np.testing.assert_allclose(part, solve(funnel).curves.column("mouthFunnel")[90:140], atol=0.02)


def test_solving_a_part_teaches_only_that_part_and_only_once(studio, take, plain, funnel):
    inputs = SolveInputs(studio.binding(), frames=range(75, 150), examples=(funnel,))
    once = solve_part(studio.rig, take, plain.curves, None, inputs=inputs)
    twice = solve_part(studio.rig, take, once.curves, ["mouthFunnel"], inputs=inputs)
    for result in (once, twice):
        curve = result.curves.column("mouthFunnel")
        assert curve[OPEN_WITH_BROWS] == pytest.approx(0.4, abs=0.03)
        assert curve[OPEN] < 0.02


def test_marking_refuses_what_teaches_nothing(mark, plain):
    for frame, wanted, message in (
        (OPEN, {"jawOpen": plain.curves.column("jawOpen")[OPEN]}, "already"),
        (FRAMES + 9, {"jawOpen": 1}, "outside"),
        (OPEN, {"jawopen": 1}, "jawOpen"),
        (OPEN, {"jawOpen": np.nan}, "not a number"),
    ):
        with pytest.raises(FacewrightError, match=message):
            mark(frame, **wanted)


def test_joining_replaces_the_same_frame_and_has_a_limit(funnel):
    newer = replace(funnel, reach=2)
    assert joined_examples([funnel], [newer]) == (newer,)
    with pytest.raises(FacewrightError, match="limit"):
        joined_examples([funnel] * MAX_EXAMPLES, [replace(funnel, time=9.0)])
