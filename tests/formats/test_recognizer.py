import numpy as np
import pytest

from facewright.benchmarks.alignment import TARGET, boundary_errors, closures_found
from facewright.core.errors import FacewrightError
from facewright.formats import recognizer
from facewright.formats.audio import read_audio
from facewright.formats.recognizer import recognize
from facewright.formats.timings import read_timings


@pytest.fixture
def mary(data):
    return *read_audio(data / "speech/mary.wav"), read_timings(data / "speech/mary.TextGrid")


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("Mary rolled the barrel.", ""),
        (None, ""),
        ("Mairy rolled the barrul", "guessed"),
        ("Six fish swiftly seize sixty shoes, " * 3, "does not fit"),
    ],
)
def test_phones_are_found_whatever_the_text(mary, text, warning):
    samples, rate, truth = mary
    found = recognize(samples, rate, text)
    assert np.median(boundary_errors(found, truth)) < TARGET
    assert all(closures_found(found, truth))
    assert [warning in each for each in found.warnings] == [True] * bool(warning)


def test_a_long_recording_finds_its_lines_in_the_text(mary):
    samples, rate, _ = mary
    spaced = np.pad(samples, (0, int(25 * rate) - len(samples)))
    text = "Mary rolled the barrel. Somebody else says six quite unusual things. "
    found = recognize(np.tile(spaced, 2), rate, text + "Mary rolled the barrel.")
    assert [word.text for word in found.words] == ["mary", "rolled", "the", "barrel"] * 2
    assert found.words[4].start == pytest.approx(25.315, abs=0.05)
    assert "7 words" in found.warnings[0]


@pytest.mark.parametrize("count", [0, 10, 32_000])
@pytest.mark.parametrize("level", [0, 0.1])
def test_silence_and_hiss_are_not_speech(count, level):
    found = recognize(np.random.default_rng(0).normal(0, level, count), 16_000, "Hello")
    assert ([phone.name for phone in found.phones], found.words) == (["SIL"], ())


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(recognizer, "find_spec", lambda name: None)
    with pytest.raises(FacewrightError, match=r"facewright\[speech\]"):
        recognize(np.zeros(100), 16_000)
