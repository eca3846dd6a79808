from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp

from facewright.benchmarks.body_data import cmu_take
from facewright.core.errors import FacewrightError
from facewright.core.motion.body.body_trial import SPHERICAL, body_measures, body_trial_steps
from facewright.core.motion.body.feet import find_feet, foot_contacts, foot_sliding
from facewright.core.motion.body.mirroring import mirrored, opposite_joints
from facewright.core.motion.body.planting import plant_feet, raise_root
from facewright.core.motion.body.poses import Body
from facewright.core.motion.body.recordings import as_strides, body_recordings, from_strides
from facewright.core.motion.body.rotations import slerp, to_eulers
from facewright.core.motion.body.settings import BodyTransitionSettings
from facewright.core.motion.body.skeleton import BodyMotion, Skeleton, about_axis
from facewright.core.motion.body.training import train_body_steps
from facewright.core.motion.body.workflow import join_takes, replace_ranges
from facewright.core.motion.harness.scenarios import batch_of, every_gap
from facewright.core.motion.harness.settings import HarnessSettings
from facewright.core.progress import finish
from facewright.tests.body_fixtures import walk, walker_model


def error(made, recorded):
    return np.linalg.norm(made.points() - recorded.points(), axis=-1).mean()


@pytest.mark.parametrize("axes", ["XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX"])
def test_eulers_pass_gimbal_lock_without_a_jump(axes):
    angles = np.linspace([0.1, 0, -0.3], [7, np.pi, 1], 200)
    assert np.allclose(to_eulers(Rotation.from_euler(axes, angles).as_matrix(), axes), angles)
    locked = Rotation.from_euler(axes, [[0.3, np.pi / 2, 0.5]]).as_matrix()
    assert np.allclose(Rotation.from_euler(axes, to_eulers(locked, axes)).as_matrix(), locked)


def test_slerp_is_scipys():
    ends, shares = Rotation.random(2, 0), np.linspace(0, 1, 7)
    own = Rotation.from_quat(slerp(*ends.as_quat(), shares[:, None]))
    assert np.allclose(own.as_matrix(), Slerp([0, 1], ends)(shares).as_matrix())


def test_feet_are_found_and_seen_to_slide():
    take = walk()
    assert [take.skeleton.names[j] for j in find_feet(take).points[::2]] == ["FootL", "FootR"]
    contacts = foot_contacts(take)
    assert 0.3 < contacts.mean() < 0.6
    skating = replace(take, root=take.root + take.times[:, None] * [0.3, 0, 0])
    assert foot_sliding(take) < 0.05
    assert foot_sliding(skating, contacts) == pytest.approx(0.3, abs=0.03)


@pytest.mark.parametrize(
    ("name", "feet"), [("16_15", "lfoot rfoot"), ("kick_10_03", "rFoot lFoot")]
)
def test_feet_and_sides_of_real_skeletons(data, name, feet):
    body = Body.found_in(cmu_take(name))
    ankles = body.feet[::2]
    assert [body.skeleton.names[joint] for joint in ankles] == feet.split()
    assert opposite_joints(body)[ankles].tolist() == ankles[::-1].tolist()


@pytest.mark.parametrize("axes", [np.eye(3), about_axis(0, np.pi / 2) @ about_axis(2, np.pi / 2)])
def test_poses_strides_and_mirror_images(axes):
    take = walk(heading=2.0)
    own = take.skeleton  # the same motion, on a skeleton that was built along other axes
    rotations = axes @ take.rotations @ axes.T
    rotations[:, 0] = take.rotations[:, 0] @ axes.T
    skeleton = replace(own, offsets=own.offsets @ axes.T, tips=own.tips @ axes.T)
    body = Body.found_in(turned := BodyMotion(skeleton, take.root, rotations, take.rate))
    poses = body.poses(turned)
    assert error(body.motion(poses, take.rate), take) < 1e-9
    assert np.allclose(as_strides(from_strides(as_strides(poses))), as_strides(poses))
    opposite = opposite_joints(body)
    image = body.points(mirrored(body, opposite, poses))[:, opposite]
    assert np.allclose(image * [-1, 1, 1], body.points(poses)[:, :11])


def test_planting_slows_a_skating_foot_and_keeps_the_ends():
    take = walk(0.5)
    body, contacts = Body.found_in(take), foot_contacts(walk())[:16]
    poses = body.poses(take)
    poses[:, 0] += 0.04 * np.sin(4 * np.pi * take.times)
    fixed = plant_feet(body, poses[None], contacts[None].astype(float), 30)[0]
    before, after = (foot_sliding(body.motion(each, 30), contacts) for each in (poses, fixed))
    assert after < 0.7 * before
    assert np.allclose(fixed[[0, -1]], poses[[0, -1]])


def test_planting_lifts_a_foot_out_of_the_floor():
    take = walk(0.5)
    body = Body.found_in(take)
    poses = body.poses(take)
    poses[:, 2] -= 0.1 * np.sin(2 * np.pi * take.times) ** 2
    bent = plant_feet(body, poses[None], np.zeros((1, 16, 4)), 30, floor=0.0)
    versions = poses[None], bent, raise_root(body, bent, 30, 0.0)
    before, between, after = (body.points(each)[0, :, body.feet, 2].min() for each in versions)
    assert before < between < 0.2 * before < after


def test_the_model_beats_spherical_interpolation_on_an_unseen_walk():
    recordings = body_recordings({"unseen": walk(3, 0.9, 60)})
    settings = HarnessSettings(scenarios=40, shortest=0.5, longest=0.5)
    summary = finish(body_trial_steps(recordings, {"model": walker_model()}, settings)).summary()
    for measure in ("Error", "Sliding"):
        assert summary["model"][measure] < 0.75 * summary[SPHERICAL][measure]
    assert summary["model"]["Arrival"] < 1e-6


def test_the_harness_sees_skating_and_a_jolt():
    recordings = body_recordings({"walk": walk(4)})
    batch = batch_of(recordings, every_gap(recordings, 15, 20))
    measures = {each.name: each for each in body_measures(recordings)}
    for name, frames in (("Sliding", slice(1, None)), ("Momentum", 7)):
        spoiled = batch.recorded.copy()
        spoiled[:, frames, 0] += 0.06
        sound, faulty = (measures[name].of(batch, each) for each in (batch.recorded, spoiled))
        assert np.median(sound) <= measures[name].limit < faulty.min()


@pytest.mark.parametrize("path", ["keep", "guide", "new"])
def test_a_range_is_replaced_the_same_anywhere_and_at_any_size(path):
    take = walk(2, 0.9, 120)
    made = replace_ranges(take, [(70, 130)], walker_model(), path)
    outside = np.r_[:71, 130 : len(take)]
    assert np.array_equal(made.motion.rotations[outside], take.rotations[outside])
    assert error(made.motion, take) < error(replace_ranges(take, [(70, 130)]).motion, take)
    assert ((made.spans[0].contacts > 0.5) == foot_contacts(take)[70:131]).mean() > 0.75
    own = take.skeleton
    giant = replace(own, offsets=own.offsets * 9, tips=own.tips * 9)
    turn, shift = about_axis(2, 3.1), np.array([5.0, -7, 2])
    other = replace(take, skeleton=giant, root=take.root * 9).moved(turn, shift)
    again = replace_ranges(other, [(70, 130)], walker_model(), path).motion
    assert np.allclose(again.points(), 9 * made.motion.points() @ turn.T + shift, atol=1e-3)


def test_what_is_inside_a_range_is_not_looked_at():
    take = walk()
    root, rotations = take.root.copy(), take.rotations.copy()
    root[21:35], rotations[21:35, 0] = 9, about_axis(2, np.linspace(0, 2 * np.pi, 14))
    glitch = replace(take, root=root, rotations=rotations)
    made = (replace_ranges(each, [(20, 35)], walker_model(), "new") for each in (take, glitch))
    assert error(*(each.motion for each in made)) < 1e-6


def test_joined_takes_follow_on():
    first, second = walk(1.1), walk(1, 1.1, 60, heading=2).moved(np.eye(3), np.array([4, 4, 1]))
    joined = join_takes([("a", first), ("b", second)], walker_model(), 0.5)
    assert (len(joined.motion), joined.spans[0][:2]) == (34 + 14 + 31, (33, 48))
    steps = np.diff(joined.motion.root, axis=0)
    assert (steps[33:48, 1] < 0).all()
    assert steps[48:, 1].sum() < -1 < 10 * steps[48:, 0].sum() < 1
    assert np.abs(steps).max() < 1.3 * np.abs(np.diff(first.root, axis=0)).max()


def test_a_long_range_is_a_plain_blend_and_says_so():
    made = replace_ranges(walk(), [(10, 70)], walker_model())
    assert made.spans[0].contacts is None
    assert "up to 0.7 s" in made.warnings[0]


def test_a_skeleton_without_legs():
    tips = np.array([[0, 0, 0], [0, 0, 0], [0, 0, 1.0]])
    stalk = Skeleton(("a", "b", "c"), np.array([-1, 0, 1]), np.tile([0, 0, 1.0], (3, 1)), tips)
    angles = 0.4 * np.sin(np.arange(150)[:, None] / 4 + np.arange(3))
    take = BodyMotion(stalk, np.zeros((150, 3)), about_axis(0, angles), 30)
    recordings = body_recordings({"stalk": take})
    model = finish(train_body_steps(recordings, BodyTransitionSettings(rounds=16, longest=0.5)))
    trial = finish(body_trial_steps(recordings, {}, scenarios=every_gap(recordings, 12, 40)))
    assert "Sliding" not in trial.summary()[SPHERICAL]
    learned, plain = (replace_ranges(take, [(30, 44)], each).motion for each in (model, None))
    assert error(learned, take) < error(plain, take)


def test_refusals():
    take, model = walk(), walker_model()
    renamed = replace(take.skeleton, names=("Pelvis", *take.skeleton.names[1:]))
    lying = replace(take.skeleton, offsets=take.skeleton.offsets[:, ::-1])
    for message, call in {
        "lacks the joint 'Hips'": lambda: body_recordings(
            {"a": take, "b": replace(take, skeleton=renamed)}
        ),
        "rest pose": lambda: replace_ranges(replace(take, skeleton=lying), [(5, 9)], model),
        "outside the take": lambda: replace_ranges(take, [(80, 99)]),
        "no frame between": lambda: replace_ranges(take, [(5, 6)]),
        "two takes": lambda: join_takes([("a", take)]),
        "Training needs": lambda: finish(train_body_steps(body_recordings({"a": walk(1)}))),
    }.items():
        with pytest.raises(FacewrightError, match=message):
            call()
