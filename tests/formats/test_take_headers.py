import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.markers.take import MarkerTake
from facewright.formats.raw_take import marker_names
from facewright.formats.takes import read_take, read_take_header, write_take


@pytest.mark.parametrize("name", ["a.c3d", "a.trc"])
def test_a_header_names_the_markers_and_shows_a_cut(tmp_path, name):
    path, positions = tmp_path / name, np.random.default_rng(0).random((200, 3, 3))
    write_take(path, MarkerTake.measured(("A:x", "A:y", "B:z"), positions, 60.0))
    assert list(read_take_header(path).labels) == ["A:x", "A:y", "B:z"]
    whole = path.read_bytes()
    for end in (len(whole) // 2, whole.rfind(b"\n", 0, len(whole) // 2) + 1):
        path.write_bytes(whole[:end])
        with pytest.raises(FacewrightError, match="cut off"):
            read_take_header(path)


def test_the_header_of_every_real_file_agrees_with_its_take(data):
    paths = [*data.glob("markers/*"), *data.glob("vendors/**/*")]
    compared = 0
    for path in (path for path in paths if path.suffix.lower() in (".c3d", ".trc")):
        try:
            take = read_take(path)
        except FacewrightError:
            continue
        labels, frames = read_take_header(path)
        assert frames in (None, take.frame_count), path.name
        assert not labels or marker_names(labels) == take.names, path.name
        compared += bool(labels)
    assert compared > 10
