"""The slider solve under a true binding, on simulated takes with known curves."""

from dataclasses import replace

import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.rig.curves import ControlCurves
from facewright.core.rig.face_rig import Control, FaceRig
from facewright.core.rig.regions import control_regions
from facewright.core.solve.binding import Role
from facewright.core.solve.partial import solve_part
from facewright.core.solve.redundancy import redundant_controls
from facewright.core.solve.settings import SolveSettings
from facewright.core.solve.workflow import SolveInputs, solve_take

FRAMES = 300


@pytest.fixture(scope="module")
def acting(studio):
    bump = studio.bump
    return studio.controls(
        FRAMES,
        jawOpen=bump(FRAMES, 80, 50, 0.9),
        mouthSmileLeft=bump(FRAMES, 110, 60, 0.8),
        browInnerUp=bump(FRAMES, 220, 40, 0.7),
        eyeBlinkLeft=bump(FRAMES, 180, 4) + bump(FRAMES, 270, 10),
        eyeBlinkRight=bump(FRAMES, 180, 4),
    )


def solve(studio, take, settings=None, rig=None, **inputs):
    inputs = SolveInputs(**{"binding": studio.binding()} | inputs)
    return solve_take(rig or studio.rig, take, SolveSettings.from_mapping(settings or {}), inputs)


def test_curves_are_recovered_sparse_and_on_time(studio, acting):
    result = solve(studio, studio.film(acting))
    values, curves = result.curves.values, result.curves
    assert np.abs(values - acting)[:, acting.any(axis=0)].max() < 0.08
    assert result.mean_active_controls < (acting > 0.02).sum(axis=1).mean() + 0.7
    assert np.mean(values[:, ~acting.any(axis=0)] == 0) > 0.95
    for blink in ("eyeBlinkLeft", "eyeBlinkRight"):  # 130 ms from open to open
        assert curves.column(blink)[:250].argmax() == 180
        assert curves.column(blink)[180] > 0.95
    assert curves.column("eyeBlinkRight")[270] < 0.05  # a wink stays a wink
    assert result.mean_residual < 0.0002


def test_head_motion_is_recovered(studio, acting):
    head = solve(studio, studio.film(acting)).head
    assert np.abs(head.rotations - studio.head_turns(FRAMES)).max() < 0.003
    assert np.abs(head.translations).max() < 0.0005


def test_smoothing_removes_jitter(studio):
    take = studio.film(studio.controls(FRAMES, jawOpen=0.5, browInnerUp=0.5), noise=0.0003)

    def jitter(smoothing):
        values = solve(studio, take, {"sliders": {"smoothing": smoothing}}).curves.values
        return np.abs(np.diff(values, 2, axis=0)).sum()

    assert jitter(1) < 0.15 * jitter(0)


def test_sparsity_follows_the_data_and_the_setting(studio):
    names = [name for name in studio.rig.control_names if name.startswith(("brow", "nose"))]
    names += ["jawOpen", "jawLeft", "mouthPucker", "cheekPuff", "eyeBlinkLeft", "eyeBlinkRight"]
    busy = studio.controls(60, **dict.fromkeys(names, 0.4))
    assert (solve(studio, studio.film(busy)).curves.values[:, busy[0] > 0] > 0.2).all()
    noisy = studio.film(studio.controls(60, jawOpen=0.4), noise=0.0005)
    counts = [
        solve(studio, noisy, {"sliders": {"sparsity": s}}).mean_active_controls for s in (0, 1)
    ]
    assert counts[1] < counts[0] / 2


def test_opposites_are_never_on_together_nor_the_lips_closed_without_the_jaw(studio):
    ramp = np.linspace(0, 0.6, FRAMES)
    values = studio.controls(
        FRAMES, mouthLeft=ramp, mouthRight=0.3, jawLeft=0.3, jawRight=ramp, mouthClose=ramp / 2
    )
    curves = solve(studio, studio.film(values)).curves
    for first, second in (("mouthLeft", "mouthRight"), ("jawLeft", "jawRight")):
        assert not np.minimum(curves.column(first), curves.column(second)).any()
        assert np.abs(np.diff(curves.column(first) - curves.column(second))).max() < 0.05
    assert (curves.column("mouthClose") <= curves.column("jawOpen")).all()


def test_a_brief_lip_closure_is_kept(studio):
    values = studio.controls(120, jawOpen=0.4, mouthClose=studio.bump(120, 60, 4, 0.4))
    solved = solve(studio, studio.film(values, noise=0.0002)).curves.values
    lips = studio.points[np.array([studio.names.index(n) for n in ("UpperLip", "LowerLip")])]
    gaps = [
        np.linalg.norm(np.diff(studio.rig.pose_points(lips, v[60]), axis=0))
        for v in (values, solved)
    ]
    assert abs(gaps[0] - gaps[1]) < 0.0005


def test_a_slider_with_a_negative_range_goes_both_ways(studio):
    controls = tuple(
        Control(control.name, -1.0) if control.name == "browInnerUp" else control
        for control in studio.rig.controls
    )
    rig, wave = replace(studio.rig, controls=controls), 0.7 * np.sin(np.linspace(0, 6.3, FRAMES))
    result = solve(studio, studio.film(studio.controls(FRAMES, browInnerUp=wave), rig=rig), rig=rig)
    assert np.abs(result.curves.column("browInnerUp") - wave).max() < 0.06


def test_only_motion_that_would_pin_is_scaled_down(studio):
    jaw = studio.bump(FRAMES, 150, 120)
    take = studio.film(studio.controls(FRAMES, jawForward=jaw, browInnerUp=0.3 * jaw), gain=1.7)
    scaled, pinned = (solve(studio, take, {"range": {"compress": on}}) for on in (True, False))
    assert np.mean(pinned.curves.column("jawForward") > 0.995) > 0.25
    assert np.mean(scaled.curves.column("jawForward") > 0.995) < 0.12
    assert scaled.curves.column("jawForward").max() > 0.98
    assert scaled.mean_active_controls < pinned.mean_active_controls
    assert np.abs(scaled.curves.column("browInnerUp") - 0.51 * jaw).max() < 0.05
    assert any("jawForward" in warning for warning in scaled.warnings)


def test_expanding_a_small_range_is_the_users_choice(studio):
    take = studio.film(studio.controls(FRAMES, jawOpen=studio.bump(FRAMES, 150, 100, 0.5)))
    peaks = [
        solve(studio, take, {"range": {"expand": e}}).curves.column("jawOpen").max() for e in (0, 1)
    ]
    np.testing.assert_allclose(peaks, [0.5, 1], atol=0.03)


def test_locked_controls_rest_and_supplied_ones_follow(studio, acting):
    gaze = ControlCurves(("eyeLookDownLeft",), np.array([0.0, 5.0]), np.array([[0.0], [0.5]]))
    settings = {"sliders": {"locked": ["mouthSmileLeft"]}}
    curves = solve(studio, studio.film(acting), settings, supplied=gaze).curves
    assert not curves.column("mouthSmileLeft").any()
    np.testing.assert_allclose(curves.column("eyeLookDownLeft"), curves.times / 10, atol=1e-6)
    with pytest.raises(FacewrightError, match="Did you mean 'jawOpen'"):
        solve(studio, studio.film(acting), {"sliders": {"locked": ["jawopen"]}})


def with_extra_shapes(rig, **mixes):
    names = [*rig.control_names, *mixes]
    plain = {name: rig.deltas[rig.shape_names.index(name)] for name in rig.control_names}
    extra = [sum(share * plain[part] for part, share in mix.items()) for mix in mixes.values()]
    return FaceRig.linear(rig.neutral, names, np.array([*plain.values(), *extra]))


def test_visemes_and_duplicates_are_left_out_by_default(studio):
    rig = with_extra_shapes(
        studio.rig,
        viseme_aa={"jawOpen": 0.6, "mouthFunnel": 0.5, "mouthSmileLeft": 0.3},
        jawOpen_copy={"jawOpen": 1},
        bothBlink={"eyeBlinkLeft": 1, "eyeBlinkRight": 1},
    )
    assert redundant_controls(rig) == ("viseme_aa", "jawOpen_copy", "bothBlink")
    assert redundant_controls(studio.rig) == ()
    values = np.zeros((20, len(rig.controls)))
    values[:, -3:] = 0.3
    take = studio.film(values, rig=rig)
    result = solve(studio, take, rig=rig)
    assert not result.curves.values[:, -3:].any()
    assert result.mean_residual < 0.0003
    assert any("viseme_aa" in warning for warning in result.warnings)
    allowed = solve(studio, take, {"sliders": {"skip_redundant": False}}, rig=rig)
    assert allowed.curves.values[:, -3:].max() > 0.1


def test_visemes_stay_when_nothing_else_moves_the_mouth(studio):
    rig = studio.rig
    deltas = rig.deltas[
        [rig.shape_names.index(n) for n in ("jawOpen", "mouthPucker", "browInnerUp")]
    ]
    assert (
        redundant_controls(FaceRig.linear(rig.neutral, ["viseme_aa", "viseme_U", "brow"], deltas))
        == ()
    )


def test_controls_that_no_marker_sees_stay_at_rest(studio, acting):
    upper_face = studio.rest[:, 2] > 0.005
    roles = np.where(upper_face, Role.EXCLUDED, Role.FACE).astype(np.uint8)
    result = solve(studio, studio.film(acting), binding=replace(studio.binding(), roles=roles))
    for name in ("browInnerUp", "eyeBlinkLeft", "eyeLookInRight", "tongueOut"):
        assert not result.curves.column(name).any()
    assert result.curves.column("jawOpen").max() > 0.8
    assert np.isnan(result.residuals[:, upper_face]).all()


def test_an_eye_that_is_barely_seen_follows_the_other(studio):
    blink = studio.bump(90, 45, 20)
    take = studio.film(studio.controls(90, eyeBlinkLeft=blink, eyeBlinkRight=blink), noise=0.0003)
    shape = studio.rig.deltas[studio.rig.shape_names.index("eyeBlinkLeft")]
    on_lid = np.linalg.norm(studio.points.sample(shape), axis=1) > 0.0002
    binding = replace(studio.binding(), confidences=np.where(on_lid, 0.02, 1))
    curves = solve(studio, take, binding=binding).curves
    assert curves.column("eyeBlinkLeft").max() > 0.7 * curves.column("eyeBlinkRight").max() > 0.5


def test_a_range_of_frames_agrees_with_the_whole(studio, acting):
    take = studio.film(acting)
    whole, part = solve(studio, take), solve(studio, take, frames=range(70, 130))
    np.testing.assert_allclose(part.curves.times, whole.curves.times[70:130])
    np.testing.assert_allclose(part.curves.values, whole.curves.values[70:130], atol=0.03)
    np.testing.assert_allclose(part.head.rotations, whole.head.rotations[70:130], atol=1e-3)
    with pytest.raises(FacewrightError, match="frames run from 0 to 299"):
        solve(studio, take, frames=range(250, 301))


def test_a_region_and_range_are_solved_again_alone(studio, acting):
    take, rig = studio.film(acting), studio.rig
    edited = ControlCurves(rig.control_names, take.times, 0.5 * acting.astype(np.float32))
    mouth = [name for name, region in control_regions(rig).items() if region == "mouth"]
    inputs = SolveInputs(studio.binding(), frames=range(60, 120))
    values = solve_part(rig, take, edited, mouth, inputs=inputs).curves.values
    redone = np.zeros(acting.shape, bool)
    redone[60:120] = np.isin(rig.control_names, mouth)
    assert np.array_equal(values[~redone], edited.values[~redone])
    jaw = rig.control_names.index("jawOpen")
    assert np.abs(values - acting)[72:108, jaw].max() < 0.05
    assert np.abs(np.diff(values[:, jaw])).max() < 0.1


@pytest.mark.parametrize("frames", [1, 2, 6])
def test_a_very_short_take_solves(studio, frames):
    curves = solve(studio, studio.film(studio.controls(frames, jawOpen=0.5))).curves
    np.testing.assert_allclose(curves.column("jawOpen"), 0.5, atol=0.05)
