import numpy as np

from facewright.core.deform.layout_motion import ScanMotion
from facewright.core.deform.upres_noise import without_noise

MM = 1e-3


def face(scans):
    random = np.random.default_rng(0)
    rest, deltas = random.normal(size=(100, 3)) * 0.04, random.normal(size=(scans, 100, 3)) * MM
    return ScanMotion(rest, deltas), random


def test_slow_noise_goes_and_one_markers_twitch_stays():
    motion, random = face(8)
    weights = np.sin(np.arange(900)[:, None] * random.uniform(0.02, 0.3, 8))
    truth = np.tensordot(weights, motion.deltas, axes=1)
    truth[400:403, 7, 1] += 1.5 * MM
    noise = random.normal(size=truth.shape) * 0.2 * MM
    errors = without_noise((truth + noise).astype(np.float32), 30, motion) - truth
    assert errors.std() < 0.3 * noise.std()  # smoothing in time alone leaves half
    assert abs(errors[400:403, 7, 1].mean()) < 0.4 * MM


def test_exact_unrelated_poses_are_left_alone():
    motion, _ = face(40)
    poses = motion.deltas.astype(np.float32)
    assert np.abs(without_noise(poses, 30, motion) - poses).max() < 1e-4 * MM
