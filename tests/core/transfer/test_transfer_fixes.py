from dataclasses import replace

import numpy as np
import pytest

from facewright.core.geometry.rigid import rotation_matrices
from facewright.core.solve.mesh_sequence import MeshSequence
from facewright.core.transfer.fixes import FrameFixer, fixed_rig, make_fix
from facewright.core.transfer.takes import sequence_motion
from facewright.tests.transfer_fixtures import bump_at, pose_of, small_rig

RIG = small_rig()
CORNER, LID = bump_at("mouthSmileLeft"), bump_at("eyeBlinkRight")


def sculpt(fixes, bump, **values):
    pose = pose_of(RIG, **values)
    return [*fixes, make_fix(f"fix {len(fixes)}", RIG, fixed_rig(RIG, fixes), pose, bump)]


def share(rig, bump, **values):
    pose = pose_of(RIG, **values)
    return np.vdot(rig.pose(pose) - RIG.pose(pose), bump) / np.vdot(bump, bump)


def test_a_similar_shape_takes_a_fix_and_unrelated_ones_do_not():
    rig = fixed_rig(RIG, sculpt([], CORNER, mouthSmileLeft=1))
    assert rig.shape_names == RIG.shape_names
    assert share(rig, CORNER, mouthSmileLeft=1) == pytest.approx(1, abs=1e-3)
    assert 0.1 < share(rig, CORNER, mouthDimpleLeft=1) < 1
    for other in ("mouthPucker", "jawOpen", "browInnerUp", "eyeBlinkLeft", "mouthSmileRight"):
        assert abs(share(rig, CORNER, **{other: 1})) < 0.01, other


def test_every_sculpt_is_met_whatever_its_pose():
    poses = [
        {"mouthSmileLeft": 1},
        {"mouthSmileLeft": 0.5},
        {"mouthSmileLeft": 0.8, "jawOpen": 0.6, "browInnerUp": 1},
    ]
    fixes, wanted = [], []
    for values, bump in zip(poses, [CORNER, -CORNER, CORNER[:, ::-1] + LID], strict=True):
        wanted.append(fixed_rig(RIG, fixes).pose(pose_of(RIG, **values)) + bump)
        fixes = sculpt(fixes, bump, **values)
    rig = fixed_rig(RIG, fixes)
    for values, positions in zip(poses, wanted, strict=True):
        np.testing.assert_allclose(rig.pose(pose_of(RIG, **values)), positions, atol=2e-5)


def test_sculpting_a_pose_again_builds_on_the_first_fix():
    fixes = sculpt(sculpt([], CORNER, mouthSmileLeft=1), CORNER, mouthSmileLeft=1)
    assert share(fixed_rig(RIG, fixes), CORNER, mouthSmileLeft=1) == pytest.approx(2, abs=0.01)


def test_a_fix_elsewhere_does_not_take_in_an_earlier_one():
    fixes = sculpt(sculpt([], CORNER, mouthSmileLeft=1), LID, mouthSmileLeft=1, eyeBlinkRight=1)
    rig = fixed_rig(RIG, fixes[1:])
    assert abs(share(rig, CORNER, mouthSmileLeft=1, eyeBlinkRight=1)) < 1e-3
    assert share(rig, LID, eyeBlinkRight=1) == pytest.approx(1, abs=0.02)


def test_another_transfer_meets_the_sculpt_and_does_not_add_to_it():
    fixes, pose = sculpt([], CORNER, mouthSmileLeft=1), pose_of(RIG, mouthSmileLeft=1)
    rig = fixed_rig(replace(RIG, deltas=1.3 * RIG.deltas), fixes)
    core = CORNER[:, 1] < -0.001
    np.testing.assert_allclose(rig.pose(pose)[core], (RIG.pose(pose) + CORNER)[core], atol=1e-5)


def test_a_locked_shape_stays_and_a_corrective_does_its_work():
    rig = fixed_rig(RIG, sculpt([], CORNER, mouthSmileLeft=1), {"mouthSmileLeft"})
    row = RIG.shape_names.index("mouthSmileLeft")
    np.testing.assert_array_equal(rig.deltas[row], RIG.deltas[row])
    assert share(rig, CORNER, mouthSmileLeft=1) == pytest.approx(1, abs=1e-3)


def test_frames_take_a_fix_by_their_likeness():
    poses = [{"mouthSmileLeft": 1, "browInnerUp": 1}, {"mouthSmileLeft": 0.7}, {"mouthPucker": 1}]
    frames = RIG.pose(np.array([pose_of(RIG, **each) for each in poses])) - RIG.neutral.positions
    added = FrameFixer(RIG, sculpt([], CORNER, mouthSmileLeft=1))(frames) - frames
    shares = np.tensordot(added, CORNER) / np.vdot(CORNER, CORNER)
    np.testing.assert_allclose(shares, [1, 0.7, 0], atol=0.03)


def test_a_sequence_loses_its_unit_and_head_motion():
    poses = RIG.pose(np.array([pose_of(RIG, jawOpen=0.5), pose_of(RIG, browInnerUp=1, jawOpen=1)]))
    frames = 100 * poses @ rotation_matrices(np.array([[1.0, 0.2, 0], [0.3, 2, 1]])) + 7
    first = replace(RIG.neutral, positions=frames[0])
    sequence = MeshSequence(first, 2, 24, lambda numbers: (frames[n] for n in numbers))
    motion = np.concatenate(list(sequence_motion(RIG, sequence)))
    np.testing.assert_allclose(motion, poses - RIG.neutral.positions, atol=5e-5)
