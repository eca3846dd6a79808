import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from facewright.core.errors import FacewrightError
from facewright.core.rig.capture import Capture
from facewright.core.rig.curves import ControlCurves
from facewright.core.rig.name_matching import match_names
from facewright.core.rig.presets import ARKIT_NAMES
from facewright.formats.captured import read_capture
from facewright.formats.live_link import write_capture, write_live_link


@pytest.fixture
def read(tmp_path):
    def from_timecodes(timecodes):
        rows = "".join(f"{timecode},1,0.5\n" for timecode in timecodes)
        (tmp_path / "take.csv").write_text(f"Timecode,BlendShapeCount,JawOpen\n{rows}")
        return read_capture(tmp_path / "take.csv")

    return from_timecodes


def stamps(frames, base, hours=10**6):
    return [
        f"{int(f // base // 3600) % hours:02}:{int(f // base // 60 % 60):02}:"
        f"{int(f // base % 60):02}:{f % base:06.3f}"
        for f in frames
    ]


@pytest.mark.parametrize(
    ("base", "step"),
    [
        (30, 1),
        (60, 1),
        (60, 2),
        (60, 12),
        (24, 1),
        (25, 1),
        (50, 2),
        (120, 1),
        (15, 1),
        (60, 2.036),
    ],
)
def test_the_base_is_inferred_despite_dropped_samples(read, base, step):
    frames = np.delete(np.arange(400), [7, 8, 9, 59, 200]) * step
    capture = read(stamps(frames, base))
    np.testing.assert_allclose(capture.curves.times, frames / base, atol=1e-4)
    assert capture.warnings == ()


@pytest.mark.parametrize(("hour", "wrap"), [(24, 24), (24, 1000), (101, 1000)])
def test_midnight_and_hours_past_it(read, hour, wrap):
    curves = read(stamps(np.arange(200) + (hour * 3600 - 1) * 60, 60, wrap)).curves
    np.testing.assert_allclose(curves.times, np.arange(200) / 60)
    assert curves.start_timecode == (hour * 3600 - 1) % 86400


def test_drop_frame_timecode_is_even(read):
    codes = [f"00:00:{s};{f:02}" for s in (58, 59) for f in range(30)]
    codes += [f"00:01:{s:02};{f:02}" for s in (0, 1) for f in range(30)][2:]
    np.testing.assert_allclose(np.diff(read(codes).curves.times), 1.001 / 30)


def test_repeated_timecodes_share_their_frame(read):
    capture = read(stamps(np.arange(180) // 2, 30))
    np.testing.assert_allclose(capture.curves.times, np.arange(180) / 60)
    assert "repeat" in capture.warnings[0]


def test_doubts_and_faults_are_named(read):
    assert "within one second" in read(stamps(range(20), 30)).warnings[0]
    assert "no samples for 5.0 s" in read(stamps([*range(100), 399], 60)).warnings[0]
    with pytest.raises(FacewrightError, match=r"Line 4 .* Sort"):
        read(stamps([0, 70, 20], 60))
    with pytest.raises(FacewrightError, match=r"Line 2 .*'0\.55'"):
        read(["0.55"])


@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(
    rate=st.sampled_from([29.476, 23.976, 30, 59.94, 100, 240]) | st.floats(0.5, 500),
    count=st.integers(1, 200),
    start=st.sampled_from([0, 86399.5]) | st.floats(0, 86399),
)
def test_round_trip_at_any_rate(tmp_path_factory, rate, count, start):
    path, random = tmp_path_factory.getbasetemp() / "trip.csv", np.random.default_rng(count)
    curves = ControlCurves(ARKIT_NAMES, np.arange(count) / rate, random.random((count, 52)), start)
    capture = Capture(curves, random.normal(size=(count, 3)), random.normal(size=(count, 2, 2)))
    assert write_capture(path, capture) == ()
    back = read_capture(path)
    values = back.curves.values @ match_names(back.curves.names, ARKIT_NAMES).weights
    np.testing.assert_allclose(values, curves.values, atol=1e-6)
    np.testing.assert_allclose(back.curves.times, curves.times, atol=2e-5)
    np.testing.assert_allclose(back.head, capture.head, atol=1e-6)
    np.testing.assert_allclose(back.eyes, capture.eyes, atol=1e-6)
    assert back.curves.start_timecode == pytest.approx(start, abs=2e-5)


def test_other_names_go_back_to_arkits_and_none_is_a_formula(tmp_path):
    names = ("cheekPuff_L", "cheekPuff_R", "eyeLookOut_L", "=1+1", "gape")
    curves = ControlCurves(names, np.arange(2.0), np.tile([0.2, 0.6, 1, 1, 0.25], (2, 1)))
    path = tmp_path / "out.csv"
    (warning,) = write_live_link(path, curves, name_map={"jawOpen": {"gape": 0.5}})
    back = read_capture(path)
    assert "=1+1" in warning
    assert "=" not in path.read_text()
    assert back.curves.column("CheekPuff")[0] == pytest.approx(0.4)
    assert back.curves.column("JawOpen")[0] == pytest.approx(0.5)
    assert back.eyes[0, 0, 0] > 0.5
    with pytest.raises(FacewrightError, match="name map"):
        write_live_link(path, ControlCurves(("gape",), np.zeros(1), np.ones((1, 1))))


@pytest.mark.parametrize(
    ("name", "rows", "seconds"),
    [("livelink_range_of_motion", 4030, 134.382), ("livelink_camelcase", 1188, 20.096)],
)
def test_real_files(data, name, rows, seconds):
    capture = read_capture(data / "curves" / f"{name}.csv")
    assert capture.curves.values.shape == (rows, 52)
    assert capture.curves.duration == pytest.approx(seconds, abs=1e-3)
    assert match_names(capture.curves.names, ARKIT_NAMES).unmatched == ((), ())
    assert capture.warnings == ()


def test_real_eyes_turn_against_the_head_to_stay_on_the_phone(data):
    capture = read_capture(data / "curves" / "livelink_camelcase.csv")
    for angle in (0, 1):
        assert np.corrcoef(capture.head[:, angle], capture.eyes[:, 0, angle])[0, 1] < -0.5
