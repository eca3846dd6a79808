import pytest

from facewright.core.errors import FacewrightError
from facewright.core.timecode import format_timecode
from facewright.formats.quicktime import read_quicktime_clock
from facewright.tests.media_files import movie


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize(
    ("layout", "label", "rate"),
    [
        ({"frames": 900_012}, "10:00:00:12", "25"),
        ({"frames": 900_012, "skipped_ticks": 30}, "10:00:01:17", "25"),
        ({"frames": -25}, "23:59:59:00", "25"),
        ({"frames": 86_400, "scale": 24000, "ticks": 1001}, "01:00:00:00", "23.976"),
        ({"frames": 107_892, "scale": 2997, "ticks": 100, "flags": 3}, "01:00:00;00", "29.97 DF"),
        ({"frames": 3600, "scale": 60000, "ticks": 1001, "flags": 1}, "00:01:00;04", "59.94 DF"),
    ],
)
def test_the_start_is_read(tmp_path, layout, label, rate, wide):
    (tmp_path / "a.mov").write_bytes(movie(**layout, wide=wide))
    clock = read_quicktime_clock(tmp_path / "a.mov")
    assert format_timecode(clock.start_timecode, clock.rate) == label
    assert (str(clock.rate), clock.duration) == (rate, 4)


@pytest.mark.parametrize("data", [movie(None), movie(5, flags=8)], ids=["none", "tape counter"])
def test_no_timecode(tmp_path, data):
    (tmp_path / "a.mov").write_bytes(data)
    assert read_quicktime_clock(tmp_path / "a.mov") == (None, None, 4)


def test_every_cut_is_refused(tmp_path):
    whole = movie(100)
    for length in range(0, len(whole), 3):
        (tmp_path / "a.mov").write_bytes(whole[:length])
        with pytest.raises(FacewrightError, match=r"a\.mov"):
            read_quicktime_clock(tmp_path / "a.mov")


@pytest.mark.parametrize("wide", [False, True])
def test_altered_files_give_only_our_error(tmp_path, count_refusals, wide):
    (tmp_path / "a.mov").write_bytes(movie(100, wide=wide))
    assert count_refusals(tmp_path / "a.mov", read_quicktime_clock) > 30
