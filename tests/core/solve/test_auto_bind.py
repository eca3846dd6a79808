"""Binding the simulated sample take, whose markers' true places are known."""

from dataclasses import replace

import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.geometry.rigid import Similarity, rotation_matrices
from facewright.core.markers.take import MarkerTake
from facewright.core.solve.auto_bind import bind_markers
from facewright.core.solve.bind.motion import StrokeFit
from facewright.core.solve.bind.neutral import choose_neutral
from facewright.core.solve.binding import LOW_CONFIDENCE, BindingGuide, Role
from facewright.core.solve.binding_edits import move_marker, onto_rig, set_confidence, set_role
from facewright.core.solve.settings import BindSettings
from facewright.core.solve.workflow import SolveInputs, solve_take
from facewright.formats.takes import read_take
from facewright.sample_scenes.marker_set import HEADBAND
from facewright.sample_scenes.performance import sample_performance
from facewright.sample_scenes.take import sample_take


@pytest.fixture(scope="module")
def take():
    return sample_take()


@pytest.fixture(scope="module")
def binding(studio, take):
    return bind_markers(studio.rig, take)


def misplacement(studio, binding, names=None):
    anchors = binding.anchors[[binding.index(name) for name in names or studio.names]]
    return 1000 * np.linalg.norm(anchors - studio.rest, axis=1)


def test_markers_land_on_their_places_and_the_headband_on_none(studio, binding):
    assert misplacement(studio, binding).mean() < 1.5
    assert {binding.names[m] for m in np.flatnonzero(binding.roles == Role.HEAD)} == set(HEADBAND)
    assert binding.neutral_frame < 30
    assert binding.fit_confidence > LOW_CONFIDENCE


def test_names_order_orientation_and_unit_do_not_matter(studio, take):
    random = np.random.default_rng(1)
    order = random.permutation(len(take.names))
    turned = 10 * take.positions[449::-1, order] @ rotation_matrices(random.normal(size=3) * 2)
    anonymous = MarkerTake.measured([f"m{marker}" for marker in order], turned, take.rate)
    binding = bind_markers(studio.rig, anonymous)
    names = [f"m{take.names.index(name)}" for name in studio.names]
    assert misplacement(studio, binding, names).mean() < 1.5
    assert sample_performance().values[449 - binding.neutral_frame].max() < 0.05
    assert sample_performance().values[449].max() > 0.3  # so it did not just take the first

    def drop(control, marker):
        delta = studio.rig.deltas[studio.rig.shape_names.index(control)]
        return (
            -1000
            * binding.points.sample(delta)[binding.index(names[studio.names.index(marker)]), 2]
        )

    for side in ("", "Left", "Right"):
        assert drop("jawOpen", f"{side}LowerLip") > 15 > 8 > drop("jawOpen", f"{side}UpperLip")
    assert drop("eyeBlinkLeft", "LeftUpperLid") > 3 > 0.1 > drop("eyeBlinkLeft", "RightUpperLid")


def test_a_face_is_found_among_body_markers(studio, take):
    random = np.random.default_rng(2)
    swing = np.sin(take.times[:, None, None] * random.uniform(1, 3, (30, 3))) * 0.15
    body = np.nanmean(take.positions, axis=(0, 1)) + random.uniform(0.4, 1.4, (30, 3)) + swing
    names = (*take.names, *(f"body{index}" for index in range(30)))
    both = MarkerTake.measured(names, np.concatenate([take.positions, body], axis=1), take.rate)
    binding = bind_markers(studio.rig, both)
    assert misplacement(studio, binding).mean() < 1.5
    assert (binding.roles[-30:] == Role.EXCLUDED).all()


def test_a_cloud_that_is_no_face_gets_low_confidence(studio):
    cloud = np.random.default_rng(3).uniform(-0.07, 0.07, (1, 60, 3)).repeat(20, axis=0)
    junk = MarkerTake.measured([f"m{index}" for index in range(60)], cloud, 60)
    assert bind_markers(studio.rig, junk).fit_confidence < LOW_CONFIDENCE


def test_landmarks_fix_the_orientation_and_stay_put(studio, take):
    chosen = ("LeftBrowMid", "RightBrowMid", "Chin")
    landmarks = {name: studio.rest[studio.names.index(name)] for name in chosen}
    binding = bind_markers(studio.rig, take, BindSettings(False), BindingGuide(landmarks=landmarks))
    assert misplacement(studio, binding).mean() < 1.5
    assert {binding.names[m] for m in np.flatnonzero(binding.placed)} == set(chosen)
    in_line = dict(zip(chosen, np.outer([0, 1, 2], [0.01, 0, 0]), strict=True))
    with pytest.raises(FacewrightError, match="one line"):
        bind_markers(studio.rig, take, guide=BindingGuide(landmarks=in_line))
    with pytest.raises(FacewrightError, match="Did you mean 'Chin'"):
        bind_markers(studio.rig, take, guide=BindingGuide(landmarks={"chin": studio.rest[0]}))


def test_a_refit_follows_repainted_dots_and_keeps_the_users_edits(studio, take, binding):
    moved = studio.rest[studio.names.index("Forehead")] + [0.01, 0, 0]
    edited = move_marker(binding, studio.rig, "Forehead", moved)
    edited = set_confidence(set_role(edited, "NoseTip", Role.EXCLUDED), "Chin", 0.5)
    stale = studio.names.index("LeftCheekMid")
    edited = move_marker(edited, studio.rig, "LeftCheekMid", studio.rest[stale] + [0, 0, 0.006])
    edited.placed[edited.index("LeftCheekMid")] = False  # as if yesterday's dot was there
    refit = bind_markers(studio.rig, take, guide=BindingGuide(previous=edited))
    assert misplacement(studio, refit)[stale] < 3
    assert (
        np.linalg.norm(
            refit.anchors[refit.index("Forehead")] - edited.anchors[edited.index("Forehead")]
        )
        < 1e-6
    )
    assert refit.roles[refit.index("NoseTip")] == Role.EXCLUDED
    assert refit.confidences[refit.index("Chin")] == 0.5


def test_a_binding_serves_another_take_of_the_day(studio, take, binding):
    later = replace(take, positions=take.positions[200:] * 1000, status=take.status[200:], name="2")
    later = later.with_markers(np.arange(len(take.names))[:0:-1])  # reordered, and one lost
    result = solve_take(studio.rig, later, inputs=SolveInputs(binding))
    truth = sample_performance().column("jawOpen")[200:]
    assert np.abs(result.curves.column("jawOpen") - truth).mean() < 0.03
    assert any("never seen" in warning and take.names[0] in warning for warning in result.warnings)


def test_another_marker_set_is_refused(studio, take, binding):
    renamed = replace(take, names=tuple(f"x{name}" for name in take.names))
    with pytest.raises(FacewrightError, match="another marker set"):
        solve_take(studio.rig, renamed, inputs=SolveInputs(binding))
    shuffled = replace(take, names=tuple(np.random.default_rng(0).permutation(take.names)))
    with pytest.raises(FacewrightError, match="not the bound layout"):
        solve_take(studio.rig, shuffled, inputs=SolveInputs(binding))


@pytest.mark.parametrize("reused", [False, True])
def test_the_user_chooses_the_neutral(studio, take, binding, reused):
    frame = int(sample_performance().column("browInnerUp").argmax())
    still = replace(take, positions=take.positions[[frame] * 3], status=take.status[[frame] * 3])
    for guide in (BindingGuide(neutral_frame=frame), BindingGuide(neutral_take=still)):
        inputs = SolveInputs(binding if reused else None, guide, range(frame, frame + 1))
        assert solve_take(studio.rig, take, inputs=inputs).curves.column("browInnerUp")[0] < 0.03
    with pytest.raises(FacewrightError, match="neutral frame 600 is not in"):
        solve_take(studio.rig, take, inputs=SolveInputs(binding, BindingGuide(neutral_frame=600)))


def test_a_binding_follows_a_moved_rig_and_refuses_another_face(studio, binding):
    rig, mesh = studio.rig, studio.rig.neutral
    moved = Similarity(rotation_matrices(np.ones(3)), np.ones(3), 100.0)
    carried = onto_rig(
        binding, replace(rig, neutral=replace(mesh, positions=moved.apply(mesh.positions)))
    )
    np.testing.assert_allclose(carried.neutral, moved.apply(binding.neutral), atol=1e-3)
    assert carried.scale == pytest.approx(100 * binding.scale, rel=1e-4)
    shuffled = np.random.default_rng(0).permutation(mesh.positions)
    with pytest.raises(FacewrightError, match="another face"):
        onto_rig(binding, replace(rig, neutral=replace(mesh, positions=shuffled)))


def test_a_take_with_a_flipped_axis_is_pointed_out(studio, take, binding):
    flipped = replace(take, positions=take.positions * np.float32([-1, 1, 1]))
    assert any("flipped" in warning for warning in solve_take(studio.rig, flipped).warnings)
    plain = solve_take(studio.rig, take, inputs=SolveInputs(binding))
    assert not any("flipped" in warning for warning in plain.warnings)


def test_rounding_does_not_hide_the_neutral_among_held_poses():
    random = np.random.default_rng(0)
    rest, strokes = random.normal(size=(20, 3)) * 50, random.normal(size=(20, 3, 9)) * 5
    poses = rest + np.concatenate([strokes.transpose(2, 0, 1), np.zeros((1, 20, 3))])
    frames, speeds = np.repeat(poses, 15, axis=0), np.linspace(0, 1e-7, 150)
    fit = StrokeFit(strokes, rest)
    chosen = choose_neutral(frames, np.ones((150, 20), bool), speeds, fit, poses.mean(axis=0))
    assert {frame // 15 for frame in chosen} == {9}


def test_a_real_take_that_mostly_gapes_keeps_every_marker_on_the_face(data, ict_rig):
    whole, rows = read_take(data / "markers/animface_jaw.trc"), slice(300, 540)
    gaping = replace(whole, positions=whole.positions[rows], status=whole.status[rows])
    assert (bind_markers(ict_rig, gaping).roles == Role.FACE).all()
