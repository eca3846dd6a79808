from dataclasses import replace

import numpy as np
import pytest

from facewright.benchmarks.stabilization import (
    cropped,
    errors,
    procrustes,
    scattered,
    with_moving_neck,
    with_noise,
)
from facewright.core.deform import stabilize
from facewright.core.deform.scan_set import ScanSet
from facewright.core.deform.stabilize import stabilize_scans
from facewright.core.errors import FacewrightError
from facewright.core.geometry.mesh import Mesh
from facewright.core.geometry.rigid import fit_rigid_frames, move_frames
from facewright.tests.scan_fixtures import aligned_scans

SCANS = aligned_scans(12)
_, DEPTH, HEIGHT = (SCANS.neutral.positions - SCANS.neutral.positions.min(axis=0)).T
MASK = cropped(SCANS, (DEPTH < 0.085) & (HEIGHT > 0.04) & (HEIGHT < 0.235))


def with_shoulders(scans):
    """Add a rigid slab below the neck, with more vertices and area than the head."""
    across, along = np.indices((90, 90)).reshape(2, -1)
    slab = np.column_stack([(across - 45) * 0.006, (along - 45) * 0.003, -0.02 - 0 * along])
    slab[:, 2] += scans.neutral.positions[:, 2].min() - 0.6 * slab[:, 0] ** 2 - 4 * slab[:, 1] ** 2
    first = np.flatnonzero((across < 89) & (along < 89))[:, None] + len(HEIGHT)
    quads, rest = (first + np.array([0, 90, 91, 1])).ravel(), scans.neutral
    mesh = Mesh(
        np.vstack([rest.positions, slab]),
        np.r_[rest.polygon_sizes, np.full(len(first), 4)],
        np.r_[rest.corner_vertices, quads],
    )
    slabs = np.broadcast_to(slab, (len(scans.names), *slab.shape))
    body = ScanSet(mesh, scans.names, np.hstack([scans.positions, slabs], dtype=np.float32))
    return with_moving_neck(body, np.r_[np.clip(1 - HEIGHT / 0.04, 0, 1), np.ones(len(slab))], 2)


CASES = {
    "head": (SCANS, 0.001),
    "one scan": (aligned_scans(1), 0.001),
    "noisy head": (with_noise(SCANS, 1e-4), 0.03),
    "moving shoulders": (with_noise(with_shoulders(SCANS), 5e-5), 0.03),
    "mask": (MASK, 0.05),
}


@pytest.mark.parametrize("case", CASES)
def test_scans_in_any_pose_come_back_to_the_skull(case):
    truth, limit = CASES[case]
    assert errors(procrustes(scattered(truth)), truth).mean() > 1
    assert errors(stabilize_scans(scattered(truth)), truth).mean() < limit


@pytest.mark.parametrize("case", CASES)
def test_aligned_scans_stay_exactly_where_they_are(case):
    truth, _ = CASES[case]
    np.testing.assert_array_equal(stabilize_scans(truth).positions, truth.positions)


def test_one_nudged_scan_among_aligned_ones_is_put_back():
    truth, _ = CASES["noisy head"]
    nudged = truth.positions.copy()
    nudged[3, :, 0] += 4e-4
    found = errors(stabilize_scans(replace(truth, positions=nudged)), truth)
    assert np.flatnonzero(found).tolist() == [3] and found[3] < 0.05


def test_inward_normals_and_many_scans(monkeypatch):
    monkeypatch.setattr(stabilize, "_AT_ONCE", 5)
    truth, limit = CASES["moving shoulders"]
    rest = truth.neutral
    flipped = Mesh(rest.positions, rest.polygon_sizes[::-1], rest.corner_vertices[::-1])
    assert errors(stabilize_scans(scattered(replace(truth, neutral=flipped))), truth).mean() < limit


@pytest.mark.parametrize("step", [1, 3000])
def test_a_painted_mask_is_obeyed(step):
    truth = with_shoulders(SCANS)
    slab = np.arange(len(HEIGHT), len(truth.neutral.positions))
    mask = np.zeros(len(truth.neutral.positions))
    mask[slab[::step] if step == 1 else slab[[0, 89, 4000]]] = 0.5
    assert np.abs(stabilize_scans(truth, mask).deltas[:, slab]).max() < 5e-6


@pytest.mark.parametrize(
    ("mask", "message"), [(np.zeros(len(HEIGHT)), "is empty"), (np.ones(5), "one number for each")]
)
def test_a_useless_mask_is_refused(mask, message):
    with pytest.raises(FacewrightError, match=message):
        stabilize_scans(SCANS, mask)


@pytest.mark.parametrize("side", [2, 12])
def test_a_flat_sheet_is_only_moved_rigidly(side):
    rest = np.column_stack([*np.indices((side, side)).reshape(2, -1), np.zeros(side**2)]) * 0.01
    first = np.arange(side**2).reshape(side, side)[:-1, :-1].reshape(-1, 1)
    mesh = Mesh(rest, np.full(len(first), 4), (first + np.array([0, 1, side + 1, side])).ravel())
    bent = np.tile(rest, (9, 1, 1)).astype(np.float32)
    bent[:, -1, 2] = np.linspace(0.001, 0.005, 9)
    found = stabilize_scans(scattered(ScanSet(mesh, tuple("abcdefghi"), bent))).positions
    motions = fit_rigid_frames(found, bent, np.ones(bent.shape[:2]))
    np.testing.assert_allclose(move_frames(found, *motions), bent, atol=1e-6)
    np.testing.assert_allclose(found, bent, atol=1e-6 if side > 2 else 0.005)


def test_a_mask_with_no_still_part_needs_the_joint_fit(ict_rig, monkeypatch):
    from facewright.benchmarks.reference_data import range_of_motion

    poses = ict_rig.pose(range_of_motion(ict_rig)[50::100]).astype(np.float32)
    whole = ScanSet(ict_rig.neutral, tuple(map(str, range(len(poses)))), poses)
    truth = cropped(whole, np.arange(poses.shape[1]) < 6706)
    joint = errors(stabilize_scans(scattered(truth)), truth).mean()
    monkeypatch.setattr(stabilize, "_FEWEST_TO_BLEND", 1000)
    assert joint < min(0.25, errors(stabilize_scans(scattered(truth)), truth).mean() / 2)
