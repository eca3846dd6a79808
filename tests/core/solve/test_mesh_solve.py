import weakref
from dataclasses import replace

import numpy as np
import pytest

from facewright.benchmarks.reference_data import ict_arrays
from facewright.core.errors import FacewrightError
from facewright.core.geometry.mesh import Mesh
from facewright.core.geometry.rigid import rotation_matrices
from facewright.core.geometry.sampling import connected_pieces
from facewright.core.solve.mesh_sequence import MeshSequence
from facewright.core.solve.mesh_solve import solve_meshes
from facewright.sample_scenes.head import sample_rig
from facewright.sample_scenes.performance import sample_performance

RIG = sample_rig()
TRUTH = sample_performance().values[::3]
TURNS = rotation_matrices(0.3 * np.sin(np.arange(len(TRUTH))[:, None] * [0.02, 0.05, 0.03]))
STAGE = rotation_matrices(np.array([1.0, -2.0, 0.5]))
PIECES = connected_pieces(RIG.neutral)
ON_SKIN = np.bincount(PIECES).argmax() == PIECES


def simulated(truth=TRUTH, change=lambda p: p, unit=100.0, topology=RIG.neutral):
    def read(frames):
        for frame in frames:
            yield unit * (change(RIG.pose(truth[frame])) @ (STAGE @ TURNS[frame]).T + [3, 1, 2])

    return MeshSequence(replace(topology, positions=next(read([0]))), len(truth), 20, read)


def another_face(positions):
    return positions * [1.06, 0.97, 0.96] + 0.003 * np.sin(40 * positions[:, [1, 2, 0]])


def triangulated(triangles):
    return Mesh(RIG.neutral.positions, np.full(len(triangles), 3), triangles.ravel())


def error(result, name, truth=TRUTH):
    return np.abs(result.curves.column(name) - truth[:, RIG.control_names.index(name)]).max()


@pytest.mark.parametrize(("unit", "side"), [(100, 1), (7.3, -1)])
def test_the_rigs_own_face_gives_back_its_curves_and_head_motion(unit, side):
    truth = TRUTH[50:130]  # it does not start at rest
    result = solve_meshes(RIG, simulated(truth, lambda p: p * [side, 1, 1], unit))
    assert np.sqrt(np.square(result.curves.values - truth).mean()) < 0.005
    assert max(error(result, name, truth) for name in RIG.control_names) < 0.08
    assert result.mean_residual < 2e-5
    assert result.curves.times[-1] == pytest.approx(79 / 20)
    flip = np.diag([side, 1, 1])
    turns = flip @ TURNS[result.binding.neutral_frame].T @ TURNS[:80] @ flip
    np.testing.assert_allclose(result.head.rotations, turns, atol=1e-3)


def test_separate_poses_are_not_smoothed_together_and_give_gaze_and_tongue():
    names = ["eyeLookInLeft", "tongueOut", "jawOpen", "eyeLookUpRight", "mouthSmileLeft"]
    truth = 0.7 * np.array([np.isin(RIG.control_names, name) for name in names])
    sequence = simulated(truth, topology=triangulated(RIG.neutral.triangles))
    result = solve_meshes(RIG, sequence)
    np.testing.assert_allclose(result.curves.values, truth, atol=0.02)
    assert result.markers.frame_count == len(result.head.times) == len(result.residuals) == 5


def test_teeth_and_eyes_that_were_not_tracked_do_not_hold_the_jaw():
    truth = TRUTH[::2]
    still = simulated(truth, lambda p: np.where(ON_SKIN[:, None], p, RIG.neutral.positions))
    assert error(solve_meshes(RIG, still), "jawOpen", truth) < 0.02


def test_another_face_of_the_same_topology_rests_in_its_own_neutral():
    result = solve_meshes(RIG, simulated(TRUTH[::-1], another_face))
    assert TRUTH[::-1][result.binding.neutral_frame].max() < 0.1
    assert np.sqrt(np.square(result.curves.values - TRUTH[::-1]).mean()) < 0.035


def test_another_topology_binds_by_itself():
    order = np.random.default_rng(0).permutation(len(PIECES))
    topology = triangulated(np.argsort(order)[RIG.neutral.triangles])
    result = solve_meshes(RIG, simulated(TRUTH, lambda p: another_face(p)[order], 4.1, topology))
    assert not result.binding.placed.any()
    assert max(error(result, name) for name in ("jawOpen", "mouthSmileLeft", "browInnerUp")) < 0.15
    misses = RIG.pose(result.curves.values[::10]) - RIG.pose(TRUTH[::10])
    assert np.linalg.norm(misses, axis=2).mean() < 0.0003


def test_frames_are_not_kept():
    sequence, frames, most = simulated(TRUTH[:20]), [], [0]

    def read(wanted):
        for positions in sequence.read(wanted):
            frames.append(weakref.ref(positions))
            most[0] = max(most[0], sum(frame() is not None for frame in frames))
            yield positions

    solve_meshes(RIG, replace(sequence, read=read))
    assert len(frames) == 20
    assert most[0] <= 3


def test_refusals():
    with pytest.raises(FacewrightError, match="neutral frame 900"):
        solve_meshes(RIG, simulated(), neutral_frame=900)
    with pytest.raises(FacewrightError, match="keeps one shape"):
        solve_meshes(RIG, simulated(0 * TRUTH, topology=triangulated(RIG.neutral.triangles[:900])))


def test_real_scans_of_another_topology(data, ict_rig):
    scans = np.load(data / "scans" / "head_poses.npz")
    positions, names = scans["positions"], scans["names"].tolist()
    first = replace(triangulated(scans["triangles"]), positions=positions[0])
    sequence = MeshSequence(first, len(names), 24, lambda frames: (positions[f] for f in frames))
    result = solve_meshes(ict_rig, sequence)
    neutral = names.index("head-reference")
    assert result.binding.neutral_frame == neutral
    assert not any("doubtful" in text or "poorly" in text for text in result.warnings)
    assert result.curves.values[neutral].max() < 0.05
    for control, poses in (
        ("jawOpen", ("cry", "fury", "surprise")),
        ("browInnerUp_L", ("cry", "sad", "laugh")),
    ):
        assert names[result.curves.column(control).argmax()].endswith(poses)
    # Several sliders can pull the mouth's corners, and rounding decides which do.
    corners = ict_arrays()["landmarks68"][[48, 54]]
    heights = np.array([ict_rig.pose(row)[corners, 1].mean() for row in result.curves.values])
    smiling = np.array([name.endswith(("grin", "laugh", "smile")) for name in names])
    assert smiling[heights.argmax()] and (heights[smiling] > heights[neutral] + 0.0015).all()
