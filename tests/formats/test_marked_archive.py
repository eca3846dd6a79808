import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.formats.marked_archive import read_marked_archive, write_archive


@pytest.mark.parametrize("header", [b"(5000,), " + b" " * 16, b"(5000000000000000000,), }"])
def test_a_damaged_array_header_is_the_users_error(tmp_path, header):
    write_archive(path := tmp_path / "model.npz", {"mark": 1, "weights": np.ones(5000, np.uint8)})
    assert read_marked_archive(path, "mark", 1, dict, "a model")["weights"].sum() == 5000
    path.write_bytes(path.read_bytes().replace(b"(5000,), }".ljust(len(header)), header))
    with pytest.raises(FacewrightError, match="damaged"):
        read_marked_archive(path, "mark", 1, dict, "a model")
