import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.timecode import parse_rate
from facewright.formats.wav import read_wav_clock, read_wav_sound
from facewright.tests.media_files import RATE, wav

SAMPLES = np.random.default_rng(0).uniform(-0.9, 0.9, (101, 3))


@pytest.mark.parametrize("encoding", ["i1", "i2", "i3", "i4", "f4", "f8"])
@pytest.mark.parametrize("variant", [{}, {"rf64": True}, {"extensible": True}])
def test_round_trip(tmp_path, encoding, variant):
    path = tmp_path / "a.wav"
    path.write_bytes(wav(SAMPLES, 300_000.25, ("30000/1001", "DF"), encoding, **variant))
    assert read_wav_clock(path) == (300_000.25, parse_rate("29.97 DF"), 101 / RATE)
    found = np.concatenate(list(read_wav_sound(path).blocks))
    np.testing.assert_allclose(found, SAMPLES, atol=max(2.0 ** (-8 * int(encoding[1])), 1e-7) * 1.3)


def test_a_plain_wav_has_no_start(tmp_path):
    (tmp_path / "a.wav").write_bytes(wav(SAMPLES, ixml=("none", "NDF")))
    assert read_wav_clock(tmp_path / "a.wav")[:2] == (None, None)


def test_every_cut_is_refused(tmp_path):
    whole = wav(SAMPLES[:4], 5.0)
    for length in range(0, len(whole), 3):
        (tmp_path / "a.wav").write_bytes(whole[:length])
        with pytest.raises(FacewrightError, match=r"a\.wav"):
            read_wav_clock(tmp_path / "a.wav")


@pytest.mark.parametrize("encoding", ["i3", "f4"])
@pytest.mark.parametrize("start", [None, 5.0])
def test_altered_files_give_only_our_error(tmp_path, count_refusals, encoding, start):
    path = tmp_path / "a.wav"
    path.write_bytes(wav(SAMPLES[:4], start, ("25/1", "NDF"), encoding, rf64=True))
    assert count_refusals(path, lambda p: (read_wav_clock(p), list(read_wav_sound(p).blocks))) > 30
