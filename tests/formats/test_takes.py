import csv

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from facewright.core.errors import FacewrightError
from facewright.formats import reading
from facewright.formats.takes import read_take, subjects_of, write_take
from facewright.formats.trc import write_trc


def test_every_vendor_file_reads_or_is_refused_with_its_true_cause(data):
    causes = {"sample16_basketball.c3d": "no valid points", "sample30_emgwl.c3d": "no 3D points"}
    paths = sorted((data / "vendors").iterdir())
    assert len(paths) >= 28
    for path in paths:
        if path.name in causes:
            with pytest.raises(FacewrightError, match=causes[path.name]):
                read_take(path)
        else:
            take = read_take(path)
            assert len(set(take.names)) == take.positions.shape[1]
            assert take.missing_share < 0.8


def test_the_export_that_other_readers_refuse(data):
    take = read_take(data / "markers" / "optitrack_sing.c3d")
    assert (take.positions.shape, take.rate) == ((3000, 38, 3), 100)
    assert (take.names[0], take.names[-1]) == ("root-1", "Unlabeled1")


def test_the_extension_may_be_in_capitals(tmp_path, random_take):
    write_trc(tmp_path / "TAKE.TRC", random_take())
    assert read_take(str(tmp_path / "TAKE.TRC")).name == "TAKE.TRC"


@pytest.mark.parametrize(
    ("name", "cause"),
    [("gone.c3d", "There is no file"), ("a.bvh", "not a marker take"), ("dir.trc", "is a folder")],
)
def test_wrong_paths_are_named(tmp_path, name, cause):
    (tmp_path / "dir.trc").mkdir()
    with pytest.raises(FacewrightError, match=cause):
        read_take(tmp_path / name)


def test_a_file_past_the_size_limit_is_refused(tmp_path):
    with (tmp_path / "huge.trc").open("wb") as file:
        file.truncate(reading.MAX_FILE_BYTES + 1)  # sparse
    with pytest.raises(FacewrightError, match="past the limit of 8,000 MB"):
        read_take(tmp_path / "huge.trc")
    (tmp_path / "huge.trc").unlink()


@pytest.mark.parametrize(("frames", "markers"), [(2_000_001, 1), (1_000_000, 151)])
def test_takes_past_the_limits_are_refused(frames, markers):
    with pytest.raises(FacewrightError, match="past the limit"):
        reading.check_take_size("take.c3d", frames, markers)


@pytest.mark.parametrize("name", ["take.trc", "take.c3d"])
def test_subjects_survive_writing(tmp_path, random_take, name):
    write_take(tmp_path / name, random_take(names=["Ann:chin", "Bob:chin", "Bob:nose", "*4"]))
    assert subjects_of(read_take(tmp_path / name)) == ("Ann", "Bob")
    assert read_take(tmp_path / name, "Bob").names == ("chin", "nose")


def test_no_name_breaks_a_trc_or_runs_in_a_spreadsheet(tmp_path, random_take):
    names = ["a\tb", "c\r\nd", "\t=1+1", "@e", "f\u2028g", '"', "h\0", "+i"]
    write_take(tmp_path / "=take.trc", random_take(names=names))
    lines = (tmp_path / "=take.trc").read_text(encoding="utf-8").splitlines()
    rows = list(csv.reader(lines[:5], delimiter="\t"))
    assert rows[3][2::3] == ["a b", "c  d", "'=1+1", "'@e", "f g", '"', "h", "'+i"]
    assert rows[0][3] == "'=take.trc"
    assert read_take(tmp_path / "=take.trc").names[2:4] == ("=1+1", "@e")


@settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    names=st.lists(
        st.text("aZ9 _-=+@'\",;#.ä顔", min_size=1, max_size=8).map(str.strip).filter(bool),
        min_size=1,
        max_size=6,
        unique=True,
    ),
    frames=st.integers(1, 30),
    rate=st.floats(1, 2000),
    name=st.sampled_from(["take.trc", "take.c3d"]),
)
def test_round_trip(tmp_path, random_take, assert_same_take, names, frames, rate, name):
    take = random_take(frames, seed=frames, rate=rate, names=names)
    write_take(tmp_path / name, take)
    assert_same_take(read_take(tmp_path / name), take)
