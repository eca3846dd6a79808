import pytest

from facewright.core.errors import FacewrightError
from facewright.formats import reading
from facewright.formats.takes import read_take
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
