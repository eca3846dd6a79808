import wave
from pathlib import Path

import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.formats.film import write_film
from facewright.formats.footage import open_footage
from facewright.formats.pixel_track import read_pixel_track
from facewright.formats.set_points import SetPoints, read_set_points, write_set_points
from facewright.formats.witness_sync import sync_cameras


def written(tmp_path, text):
    (tmp_path / "table.csv").write_text(text, "utf-8")
    return tmp_path / "table.csv"


def test_points_round_trip_with_names_kept_as_text(tmp_path):
    pixels = {"cam a": np.array([[1.5, 2], [np.nan, np.nan]])}
    write_set_points(tmp_path / "p.csv", SetPoints(("=A1", "b, c"), np.eye(3)[:2], pixels))
    assert "\n'=A1" in (tmp_path / "p.csv").read_text()
    read = read_set_points(tmp_path / "p.csv")
    assert read.names == ("=A1", "b, c")
    np.testing.assert_array_equal(read.pixels["cam a"], pixels["cam a"])


def test_a_european_spreadsheet_of_points(tmp_path):
    read = read_set_points(written(tmp_path, "\ufeffX;Y;Z;A u;A v\r\n1,5;0;2;10;20,5\r\n;;\r\n"))
    assert read.positions.tolist() == [[1.5, 0, 2]] and read.pixels["A"].tolist() == [[10, 20.5]]


def test_tracks_by_frame_and_by_time(tmp_path):
    seen = read_pixel_track(written(tmp_path, "frame,x,y\n3,5,6\n0,1,2\n1,0,0\n3,7,8\n2,,\n"), 25)
    assert seen.frames.tolist() == [0, 3, 3] and seen.times[3] == pytest.approx(0.12)
    text = "time,x,y\n1,1,2\n1.1,1,2\n1.2,1,2\n1.5,1,2\n"
    seen = read_pixel_track(written(tmp_path, text), None)
    assert seen.frames.tolist() == [0, 1, 2, 5] and seen.times[4] == pytest.approx(1.4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,x,y,z\n0,1,2,3\n", "not a 2D track"),
        ("frame,x,y\n0,one,2\n", "Line 2 .* 'one'"),
        ("frame,x,y\n-1,1,2\n", "counted from 0"),
        ("frame,x,y\n99999999,1,2\n", "past the limit"),
        (",,\n", "empty"),
    ],
)
def test_bad_tracks_are_refused(tmp_path, text, message):
    with pytest.raises(FacewrightError, match=message):
        read_pixel_track(written(tmp_path, text), 30)


@pytest.fixture
def clips(tmp_path):
    for name, rate in (("a", 25), ("b", 50)):
        write_film(tmp_path / f"{name}.mov", np.zeros((rate, 16, 16), np.uint8), rate)
    return [open_footage(tmp_path / f"{name}.mov") for name in "ab"]


def test_sync_by_timecode_across_midnight(clips):
    assert sync_cameras(clips).offsets is None
    clips[0].start_timecode, clips[1].start_timecode = 86399.8, 0.3
    assert sync_cameras(clips).offsets == pytest.approx((0, 0.5))
    clips[1].start_timecode = 500
    assert "do not overlap" in sync_cameras(clips).warnings[0]
    with pytest.raises(FacewrightError, match="do not overlap"):
        sync_cameras(clips, "timecode")


def test_sync_by_a_clap_heard_or_given(clips):
    random, times = np.random.default_rng(0), np.arange(16000) / 16000
    for clip, clap in zip(clips, (0.6, 0.35), strict=True):
        level = 30 + 9000 * np.exp(-np.abs(times - clap) / 0.008) * (times >= clap)
        with wave.open(str(clip.path.with_suffix(".wav")), "wb") as file:
            file.setparams((1, 2, 16000, 0, "NONE", ""))
            file.writeframes((level * random.uniform(-1, 1, 16000)).astype("<i2").tobytes())
    assert sync_cameras(clips).offsets == pytest.approx((0, 0.25), abs=0.002)
    assert sync_cameras(clips, claps=[None, 0.1]).offsets == pytest.approx((0, 0.5), abs=0.002)
    with pytest.raises(FacewrightError, match="no sound"):
        sync_cameras([clips[0], Path("track.csv")], "clap")
