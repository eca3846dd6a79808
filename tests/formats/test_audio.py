import numpy as np
import pytest
import soundfile

from facewright.core.errors import FacewrightError
from facewright.formats import audio

TONE = 0.5 * np.sin(np.arange(22_050) / 10)


@pytest.mark.parametrize(
    ("name", "subtype"),
    [
        *(("a.wav", each) for each in ("PCM_U8", "PCM_24", "DOUBLE", "ULAW", "GSM610")),
        *(("é.flac", None), ("a.ogg", None), ("a.mp3", None), ("a.aiff", None)),
    ],
)
def test_common_sounds_are_read(tmp_path, name, subtype):
    soundfile.write(tmp_path / name, TONE, 22_050, subtype)
    samples, rate = audio.read_audio(tmp_path / name)
    assert rate == 22_050
    assert np.abs(samples[: len(TONE)] - TONE).mean() < 0.03


@pytest.mark.parametrize(("right", "gain"), [(1, 1), (0, 0.5), (-1, 1)])
def test_channels_are_mixed_without_canceling(tmp_path, right, gain):
    soundfile.write(tmp_path / "a.wav", np.column_stack([TONE, right * TONE]), 22_050)
    assert np.abs(audio.read_audio(tmp_path / "a.wav")[0]) == pytest.approx(
        gain * np.abs(TONE), abs=1e-3
    )


def test_bad_sounds_are_refused(tmp_path):
    (tmp_path / "text.wav").write_text("not a sound at all")
    soundfile.write(tmp_path / "none.wav", TONE[:0], 8000)
    soundfile.write(tmp_path / "nan.wav", TONE * np.nan, 8000, "FLOAT")
    soundfile.write(tmp_path / "long.wav", TONE, 2)
    causes = {"text": "not a sound", "none": "no samples", "nan": "not numbers", "long": "2 hours"}
    for name, cause in causes.items():
        with pytest.raises(FacewrightError, match=cause):
            audio.read_audio(tmp_path / f"{name}.wav")
