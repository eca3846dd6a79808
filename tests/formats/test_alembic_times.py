import struct

import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.formats.alembic_times import read_alembic_times


def archive(count, cycle, times):
    """An archive with only its table of times: the default sampling, and then this one."""
    table = struct.pack(f"<IdIdIdI{len(times)}d", 1, 1, 1, 0, count, cycle, len(times), *times)
    opening = b"Ogawa\xff\0\1" + struct.pack("<QQ", 24 + len(table), len(table))
    return opening + table + struct.pack("<7Q", 6, 0, 0, 0, 0, 1 << 63 | 16, 0)


@pytest.mark.parametrize(
    ("sampling", "expected"),
    [
        ((3, 0.04, [2.0]), [2.0, 2.04, 2.08]),
        ((4, 1.0, [0.0, 0.25]), [0, 0.25, 1, 1.25]),
        ((3, 5e306, [0.0, 0.1, 0.3]), [0, 0.1, 0.3]),
    ],
    ids=["uniform", "cyclic", "acyclic"],
)
def test_times(tmp_path, sampling, expected):
    (tmp_path / "a.abc").write_bytes(archive(*sampling))
    np.testing.assert_allclose(read_alembic_times(tmp_path / "a.abc"), expected)


def test_too_many_frames(tmp_path):
    (tmp_path / "a.abc").write_bytes(archive(4_000_000_000, 0.04, [0.0]))
    with pytest.raises(FacewrightError, match="past the limit"):
        read_alembic_times(tmp_path / "a.abc")


def test_altered_files_give_only_our_error(tmp_path, count_refusals):
    (tmp_path / "a.abc").write_bytes(archive(3, 0.04, [2.0]))
    assert count_refusals(tmp_path / "a.abc", read_alembic_times) > 50
