import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from facewright.core.rig.curves import HeadMotion
from facewright.formats.curves_csv import read_curves
from facewright.formats.head_motion_csv import write_head_motion


def written(tmp_path, rotations):
    frames = len(rotations)
    head = HeadMotion(
        np.arange(frames) / 60, rotations.as_matrix(), np.tile([0.1, 0, -2], (frames, 1))
    )
    write_head_motion(tmp_path / "head.csv", head)
    return read_curves(tmp_path / "head.csv")


def test_the_channels_rebuild_any_rotation(tmp_path):
    locked = Rotation.from_euler("xyz", [[20, 90, 50], [20, -90, 50]], degrees=True)
    rotations = Rotation.concatenate([Rotation.random(200, 0), locked])
    table = written(tmp_path, rotations)
    assert table.column("location_z").tolist() == [-2] * 202
    angles = np.stack([table.column(f"rotation_{axis}") for axis in "xyz"], axis=1)
    assert (
        Rotation.from_euler("xyz", angles, degrees=True) * rotations.inv()
    ).magnitude().max() < 1e-6


@pytest.mark.parametrize("axis", "xyz")
def test_a_head_that_keeps_turning_has_no_jump(tmp_path, axis):
    degrees = np.arange(0, 500, 7.0)
    table = written(tmp_path, Rotation.from_euler(axis, degrees[:, None], degrees=True))
    np.testing.assert_allclose(table.column(f"rotation_{axis}"), degrees, atol=1e-5)
