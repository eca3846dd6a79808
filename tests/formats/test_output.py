import errno

import pytest

from facewright.core.errors import FacewrightError
from facewright.formats.output import whole_file


def test_the_file_appears_only_at_the_end(tmp_path):
    with whole_file(tmp_path / "out.csv") as temporary:
        temporary.write_text("new")
        assert temporary.suffix == ".csv"
        assert not (tmp_path / "out.csv").exists()
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out.csv": "new"}


@pytest.mark.parametrize(
    ("failure", "seen"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "Full"), FacewrightError)],
)
def test_a_failure_keeps_the_old_file_and_leaves_nothing_else(tmp_path, failure, seen):
    (tmp_path / "out.csv").write_text("old")
    with pytest.raises(seen), whole_file(tmp_path / "out.csv") as temporary:
        temporary.write_text("half")
        raise failure
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out.csv": "old"}


@pytest.mark.parametrize(("name", "cause"), [("gone/out.csv", "no folder"), (".", "is a folder")])
def test_impossible_paths_are_named(tmp_path, name, cause):
    with pytest.raises(FacewrightError, match=cause), whole_file(tmp_path / name):
        pass
