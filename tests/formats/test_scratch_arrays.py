import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.spill import Spill, long_array, release, rows_of
from facewright.formats.scratch_arrays import read_arrays, spilling_to, write_arrays

SHAPE = (25_000, 100)


def test_a_spilled_array_keeps_its_values_and_leaves_no_file(tmp_path):
    values = np.random.default_rng(0).random(SHAPE, np.float32)
    with spilling_to(tmp_path):
        array, short = long_array(SHAPE, np.float32), long_array((10, 3), np.float32)
    assert isinstance(array.base, Spill) and short.base is None
    assert long_array(SHAPE, np.float32).base is None
    array[:] = values
    release(array[5:])
    release()
    np.testing.assert_array_equal(array, values)
    rows = np.arange(0, len(values), 333)
    np.testing.assert_array_equal(rows_of(array, rows), values[rows])


def test_archives_are_numpys_own_and_come_back_spilled(tmp_path):
    long = np.random.default_rng(0).random(SHAPE, np.float32)
    arrays = {"long": long, "turned": long.T, "number": np.array(3), "none": np.empty((0, 3))}
    write_arrays(tmp_path / "a.npz", arrays)
    with spilling_to(tmp_path), np.load(tmp_path / "a.npz") as theirs:
        ours = read_arrays(tmp_path / "a.npz")
        for name, array in arrays.items():
            np.testing.assert_array_equal(ours[name], array, strict=True)
            np.testing.assert_array_equal(theirs[name], array, strict=True)
    assert isinstance(ours["long"].base, Spill)


def test_a_folder_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    with spilling_to(tmp_path / "file"), pytest.raises(FacewrightError, match=r"10 MB.*file"):
        long_array(SHAPE, np.float32)
