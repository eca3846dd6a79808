import numpy as np
from scipy.spatial.transform import Rotation

from facewright.core.geometry import rigid
from facewright.core.geometry.gaussian import inverse_covariance

RANDOM = np.random.default_rng(0)
CLOUD = RANDOM.normal(size=(20, 3))


def test_rotation_matrices_agree_with_scipy_even_at_zero():
    vectors = np.vstack([RANDOM.normal(size=(5, 3)), np.zeros(3)])
    expected = Rotation.from_rotvec(vectors).as_matrix()
    np.testing.assert_allclose(rigid.rotation_matrices(vectors), expected, atol=1e-12)


def test_a_similarity_is_recovered_and_inverted():
    truth = rigid.Similarity(rigid.rotation_matrices(np.array([2.0, 1, -1])), np.ones(3), 3.0)
    fitted = rigid.fit_similarity(CLOUD, truth.apply(CLOUD))
    np.testing.assert_allclose(fitted.inverse().after(truth).apply(CLOUD), CLOUD, atol=1e-12)


def test_a_mirrored_cloud_still_gets_a_proper_rotation():
    assert np.linalg.det(rigid.fit_similarity(CLOUD, -CLOUD).rotation) > 0.999


def test_frames_are_aligned_by_their_weighted_points_alone():
    frames = rigid.move_frames(
        np.tile(CLOUD, (4, 1, 1)), rigid.rotation_matrices(CLOUD[:4]), 5 * CLOUD[4:8]
    )
    frames[:, :3] += 100
    weights = np.tile(np.arange(20) >= 3, (4, 1)).astype(float)
    aligned = rigid.move_frames(frames, *rigid.fit_rigid_frames(frames, CLOUD, weights))
    np.testing.assert_allclose(aligned[:, 3:], np.tile(CLOUD[3:], (4, 1, 1)), atol=1e-10)


def test_undoing_reverses_the_rigid_modes_to_first_order():
    motion, center = 1e-5 * RANDOM.normal(size=(1, 6)), CLOUD.mean(axis=0)
    moved = CLOUD + np.tensordot(motion, rigid.rigid_modes(CLOUD - center), axes=1)
    restored = rigid.move_frames(moved, *rigid.undoing(motion, center))
    np.testing.assert_allclose(restored[0], CLOUD, atol=1e-8)


def test_inverse_covariance_is_the_inverse():
    matrix = CLOUD @ CLOUD.T + np.eye(20)
    np.testing.assert_allclose(inverse_covariance(matrix) @ matrix, np.eye(20), atol=1e-12)
