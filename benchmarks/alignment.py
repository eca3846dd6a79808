"""Phone boundaries from sound and text, against published alignments. Target: 40 ms (median)."""

import sys
import time
from difflib import SequenceMatcher

import numpy as np

from facewright.core.speech.timings import SILENCE, Phone, Timings
from facewright.formats.audio import read_audio
from facewright.formats.recognizer import recognize
from facewright.formats.timings import read_timings

from .reference_data import DATA

TARGET = 0.040
LINES = {
    "arctic_a0009.wav": (
        "arctic_a0009_phone.lab",
        "He turned sharply, and faced Gregson across the table.",
    ),
    "mary.wav": ("mary.TextGrid", "Mary rolled the barrel."),
    "damon_set_test.wav": ("damon_set_test.TextGrid", "Damon fried the omelet."),
}


def boundary_errors(found: Timings, truth: Timings) -> np.ndarray:
    """Return the error of each true phone's start and end.

    Phones are paired in order, by name where names agree. One that was missed counts as infinite.
    """
    ours, theirs = ([p for p in each.phones if p.name != SILENCE] for each in (found, truth))
    errors = np.full((len(theirs), 2), np.inf)
    matcher = SequenceMatcher(None, [p.name for p in theirs], [p.name for p in ours], False)
    for _, first, end, our_first, our_end in matcher.get_opcodes():
        for true, own in zip(range(first, end), range(our_first, our_end), strict=False):
            errors[true] = np.abs(np.subtract(theirs[true][1:], ours[own][1:]))
    return errors.ravel()


def closures_found(found: Timings, truth: Timings) -> list[bool]:
    """Return for each true p, b and m whether one that was found overlaps it."""
    ours, theirs = ([p for p in t.phones if p.name in ("P", "B", "M")] for t in (found, truth))
    return [any(own.start < true.end and true.start < own.end for own in ours) for true in theirs]


def _joined(lines: list, count: int) -> tuple[np.ndarray, float, str, Timings]:
    """Return a long recording: the lines in a seeded order, with pauses of up to two seconds."""
    from scipy.signal import resample_poly

    random, pieces, texts, phones = np.random.default_rng(0), list[np.ndarray](), [], []
    for choice in random.integers(len(lines), size=count):
        samples, rate, text, truth = lines[choice]
        start = sum(map(len, pieces)) / 16_000
        phones += [Phone(name, start + a, start + b) for name, a, b in truth.phones]
        pieces += [resample_poly(samples, 16_000, int(rate)), np.zeros(random.integers(32_000))]
        texts.append(text)
    return np.concatenate(pieces), 16_000, " ".join(texts), Timings(tuple(phones))


def _noisy(samples: np.ndarray, decibels: float) -> np.ndarray:
    spread = samples.std() * 10 ** (-decibels / 20)
    return samples + np.random.default_rng(0).normal(0, spread, len(samples))


def main() -> int:
    folder = DATA / "speech"
    cases = {
        name: (*read_audio(folder / name), text, read_timings(folder / timings))
        for name, (timings, text) in LINES.items()
    }
    lines = list(cases.values())
    cases["all, joined 16 times"] = _joined(lines, 16)
    cases["arctic, noise at 10 dB"] = (_noisy(lines[0][0], 10), *lines[0][1:])
    missed = False
    for name, (samples, rate, text, truth) in cases.items():
        for given in (text, None):
            started = time.process_time()
            found = recognize(samples, rate, given)
            speed = len(samples) / rate / (time.process_time() - started)
            errors, closures = boundary_errors(found, truth), closures_found(found, truth)
            missed |= bool(given and np.median(errors) > TARGET)
            print(
                f"{name:24} {'with text' if given else 'sound only':10}  median "
                f"{np.median(errors) * 1000:3.0f} ms, {np.mean(errors <= TARGET):4.0%} within 40 "
                f"ms, p b m {sum(closures)}/{len(closures)}, {speed:4.1f}x real time",
                *found.warnings,
            )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
