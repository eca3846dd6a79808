import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.sync.sound_clap import Sound, find_sound_clap
from facewright.formats.wav import read_wav_sound
from facewright.tests.media_files import RATE, room


def clap_in(samples, blocks=7, rate=RATE):
    return find_sound_clap(
        Sound(np.array_split(samples.reshape(len(samples), -1), blocks), rate, "a")
    )


@pytest.mark.parametrize("seed", range(8))
def test_a_clap_is_found_to_a_millisecond_at_any_level(seed):
    random = np.random.default_rng(seed)
    time, gain = random.uniform(0.1, 2.8), 10 ** random.uniform(-2, 0)
    assert clap_in(gain * room(claps=[time], seed=seed), seed + 1) == pytest.approx(time, abs=1e-3)


def test_a_channel_of_timecode_does_not_hide_it():
    square = 0.9 * np.sign(np.sin(np.arange(3 * RATE) * 0.8))
    assert clap_in(np.column_stack([square, room()])) == pytest.approx(1.5, abs=1e-3)


@pytest.mark.parametrize(
    "samples",
    [
        room(claps=[]),
        np.zeros(RATE),
        np.ones(10),
        np.random.default_rng(0).normal(0, 0.2, RATE) * (np.arange(RATE) > RATE / 2),
    ],
    ids=["voice", "silence", "short", "noise that stays"],
)
def test_no_clap(samples):
    with pytest.raises(FacewrightError, match="no distinct clap"):
        clap_in(samples)


def test_two_claps_are_listed():
    with pytest.raises(FacewrightError, match=r"several.*0\.50\d s, 2\.20\d s"):
        clap_in(room(claps=[0.5, 2.2]))


def test_real_speech_has_no_clap_until_one_is_mixed_in(data):
    files = sorted((data / "speech").rglob("*.wav"))
    assert files
    for file in files:
        sound = read_wav_sound(file)
        speech = np.concatenate(list(sound.blocks))[:, 0]
        with pytest.raises(FacewrightError, match="no distinct clap"):
            clap_in(speech, rate=sound.rate)
        slated = np.concatenate([room(1, [0.5], loudness=0.9), speech])
        assert clap_in(slated, rate=sound.rate) == pytest.approx(0.5 * RATE / sound.rate, abs=2e-3)
