import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.rig.curves import ControlCurves
from facewright.formats.media_sync import SyncHints, find_offset
from facewright.tests.media_files import movie, room, wav

TIMES = np.arange(240) / 60


def take(start=None, snaps=True):
    jaw = np.interp(TIMES, [1, 1.5, 1.9, 2], [0, 1, 1, 0]) * snaps
    return ControlCurves(("jawOpen",), TIMES, jaw[:, None], start)


@pytest.fixture
def media(tmp_path):
    def write(data, name="a.wav"):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return write


def test_timecode_comes_before_the_clap(media):
    path = media(wav(room(), 36_001.25))
    found = find_offset(take(36_000.0), path)
    assert (found.offset, found.method) == (1.25, "timecode")
    assert "1.250 s after the take" in found.summary()
    assert "10:00:01.250" in found.summary()
    clapped = find_offset(take(36_000.0), path, SyncHints("clap"))
    assert clapped.offset == pytest.approx(0.5, abs=2e-3)


def test_midnight_on_a_slow_clock(media):
    path = media(movie(24 * 86_399, 24000, 1001), "a.mov")
    found = find_offset(None, path, SyncHints(take_timecode="00:00:01:00"))
    assert found.offset == pytest.approx(-2.002)


def test_a_captures_labels_are_read_at_the_medias_rate_despite_dropped_rows(media):
    rows = [f"10:00:{n // 30:02}:{n % 30:02}.000,1,0.5" for n in range(90) if n % 7 != 3]
    capture = media("\n".join(["Timecode,BlendShapeCount,JawOpen", *rows]).encode(), "face.csv")
    path = media(wav(room(), 36_001 * 1.001, ("30000/1001", "NDF")))
    assert find_offset(capture, path).offset == pytest.approx(1.001, abs=1e-4)


@pytest.mark.parametrize(("start", "warns"), [(None, False), (0.0, False), (500.0, True)])
def test_the_clap_serves_when_timecode_is_absent_unset_or_far_off(media, start, warns):
    found = find_offset(take(36_000.0), media(wav(room(), start)))
    assert found.offset == pytest.approx(0.5, abs=2e-3)
    assert (found.method, bool(found.warnings)) == ("clap", warns)


def test_given_claps_need_no_take_and_no_sound(media):
    hints = SyncHints(take_clap=1.0, media_clap=3.0)
    assert find_offset(None, media(movie(7), "a.mov"), hints).offset == -2


@pytest.mark.parametrize(
    ("reference", "hints", "cause"),
    [
        (take(snaps=False), SyncHints(), "no start timecode.*no distinct clap"),
        (take(), SyncHints("timecode"), "no start timecode"),
        (take(9.0), SyncHints("timecode"), "do not overlap"),
        (take(), SyncHints(take_timecode="11:00:00:00", rate="25"), "do not overlap"),
        (take(), SyncHints(take_timecode="10:00:00:00"), "needs a rate"),
        (None, SyncHints(), "no take to line up with"),
    ],
)
def test_refusals(media, reference, hints, cause):
    with pytest.raises(FacewrightError, match=cause):
        find_offset(reference, media(wav(room(), 36_000.0)), hints)


def test_a_videos_sound_needs_a_decoder(media):
    with pytest.raises(FacewrightError, match="needs Blender"):
        find_offset(take(), media(movie(None), "a.mp4"))
