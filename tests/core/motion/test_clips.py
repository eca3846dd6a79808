import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.motion.clips import Clip, Library, frame_rate, parse_tags
from facewright.core.motion.search_tags import find_tagged
from facewright.core.rig.curves import ControlCurves


def ramp(rate, seconds=4):
    times = np.arange(round(seconds * rate) + 1) / rate
    return ControlCurves(("hips.x",), times, times[:, None].copy(), start_timecode=100.0)


@pytest.mark.parametrize("rate", [24, 29.476, 100])
def test_a_clip_is_the_same_seconds_of_a_solve_at_any_rate(rate):
    curves = Library({"walk": ramp(rate)}).curves(Clip("walk", 25, 61, rate=24))
    assert curves.duration == pytest.approx(1.5)
    assert curves.values[:, 0] == pytest.approx(curves.times + 1)
    assert np.diff(curves.times).min() > 0
    assert curves.start_timecode == pytest.approx(101)


def test_a_clip_of_one_frame_and_clips_past_the_end():
    library = Library({"walk": ramp(30)})
    assert library.curves(Clip("walk", 31, 31)).values.tolist() == [[1.0]]
    assert library.curves(Clip("walk", 91, 500)).duration == pytest.approx(1)
    with pytest.raises(FacewrightError, match="ends at frame 121"):
        library.curves(Clip("walk", 200, 300))
    with pytest.raises(FacewrightError, match="Did you mean 'walk'"):
        library.curves(Clip("wlak", 1, 2))
    with pytest.raises(FacewrightError, match="from frame 5 to 4"):
        Clip("walk", 5, 4)


def test_training_uses_peoples_clips_or_else_whole_takes():
    found = Clip("walk", 1, 4, ("blink",), automatic=True)
    for clips, seconds in (((found,), [4]), ((found, Clip("walk", 1, 31)), [1])):
        assert [each.duration for each in Library({"walk": ramp(30)}, clips).segments()] == seconds


def test_a_name_keeps_its_frames_and_is_safe():
    assert Clip("sc4", 25, 60, ("big smile", "x"), rate=24).name == "sc4_0025-0060_24fps_big-smile"
    assert Clip("../a:b", 1, 2, ("c/d",)).name == "a-b_0001-0002_30fps_c-d"
    long = Clip("é" * 90, 7, 9, ("smile",)).name
    assert len(long.encode()) <= 63 and "_0007-0009_" in long


@pytest.mark.parametrize("rate", [24, 30000 / 1001, 29.476, 60])
def test_the_rate_survives_dropped_frames_and_rounding(rate):
    times = np.delete(np.arange(600) / rate, [5, 90, 91, 300]).round(6)
    assert frame_rate(ControlCurves(("a",), times, times[:, None])) == pytest.approx(rate, rel=1e-6)


def test_tags_hold_at_once_or_exclude():
    clips = [
        Clip("a", 1, 60, ("smile",), automatic=True),
        Clip("a", 100, 160, parse_tags(" Smile ,warm,smile"), "For the Wedding shot"),
        Clip("a", 61, 241, ("speech",), rate=60),
        Clip("a", 10, 14, ("blink",)),
        Clip("b", 100, 160, ("blink",)),
    ]

    def frames(query):
        return [(clip.first, clip.last) for clip in find_tagged(clips, query)]

    assert frames("SMILE") == [(100, 160), (1, 60)]
    assert frames("smile, speech") == [(100, 121), (31, 60)]
    assert frames("smile, -blink") == frames("wedding") == frames("warm, smile") == [(100, 160)]
    assert frames("smil") == []
    with pytest.raises(FacewrightError, match="no tag"):
        frames("-blink")
