import numpy as np
import pytest

from facewright.benchmarks.head_camera import Shoot
from facewright.core.errors import FacewrightError
from facewright.core.progress import finish
from facewright.core.vision.single_camera import solve_single_camera


@pytest.fixture(scope="module")
def shoot():
    return Shoot("sample", "scripted", frames=30, step=10)  # never rendered


def tracks(shoot, positions):
    pixels = shoot.cameras[1].project(positions)
    return pixels + np.random.default_rng(0).normal(0, 0.15, pixels.shape)


def solve(shoot, pixels, **options):
    steps = solve_single_camera(shoot.rig, shoot.dot_points, shoot.cameras[1], pixels, **options)
    return finish(steps)


def test_recovers_depth_pose_and_controls_despite_gaps_and_swaps(shoot):
    pixels = tracks(shoot, shoot.dot_positions)
    pixels[:, 10:25] = np.nan
    pixels[20:, [60, 64]] = pixels[20:, [64, 60]]
    pixels[7] = np.nan
    fit = solve(shoot, pixels)
    assert np.flatnonzero(~fit.solved).tolist() == [7]
    assert np.isnan(fit.positions[7]).all()
    misses = np.linalg.norm(fit.positions - shoot.dot_positions, axis=2)
    assert np.nanmean(np.delete(misses, [60, 64], axis=1)) < 0.0004
    jaw = shoot.rig.control_names.index("jawOpen")
    assert np.abs(fit.controls - shoot.controls)[fit.solved, jaw].max() < 0.05
    assert fit.errors[20:, [60, 64]].min() > 10
    posed = shoot.rig.pose_points(shoot.dot_points, fit.controls[25])
    placed = posed @ fit.rotations[25].T + fit.translations[25]
    assert np.abs(placed - shoot.dot_positions[25]).mean() < 0.0003


def test_a_neutral_frame_keeps_other_proportions_out_of_the_controls(shoot):
    pixels = tracks(shoot, shoot.dot_positions * [1.06, 0.96, 1])
    plain, calibrated = solve(shoot, pixels), solve(shoot, pixels, neutral_frame=0)
    assert calibrated.controls[0].max() < 0.05 < plain.controls[0].max()


def test_bad_tracks_are_refused(shoot):
    pixels = tracks(shoot, shoot.dot_positions)
    with pytest.raises(FacewrightError, match="one 2D track"):
        solve(shoot, pixels[:, :5])
    with pytest.raises(FacewrightError, match="never sees"):
        solve(shoot, pixels * np.nan)
    with pytest.raises(FacewrightError, match="cannot be the neutral"):
        solve(shoot, pixels, neutral_frame=30)
    with pytest.raises(FacewrightError, match="one spot"):
        solve(shoot, pixels * 0 + 100)
