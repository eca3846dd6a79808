"""Lip sync: contact on real alignments and in simulated fast speech, learning, and speed.

Run with `python -m facewright.benchmarks.lip_sync`. It exits with 1 if a target is missed.
"""

import sys
from dataclasses import replace

import numpy as np

from ..core.rig.face_rig import FaceRig
from ..core.speech.learning import learn_visemes
from ..core.speech.settings import RATE, LipSyncSettings
from ..core.speech.timings import Phone, Timings
from ..core.speech.visemes import VisemeSet
from ..core.speech.visemes_default import default_visemes
from ..core.speech.workflow import lip_sync
from ..formats.audio import read_audio
from ..formats.timings import read_timings
from ..sample_scenes.head import sample_rig
from .lip_sync_measures import (
    Gauge,
    evenly_spoken,
    middle_rows,
    with_unknown_names,
    with_vowel_shapes,
)
from .reference_data import DATA, ict_arrays, ict_rig
from .timing import at_least, at_most, time_solvers

_LINES = {
    "arctic_a0009_phone.lab": "arctic_a0009.wav",
    "damon_set_test.TextGrid": "damon_set_test.wav",
    "mary.TextGrid": "mary.wav",
    "en_male_electricity-expected.json": "en_male_electricity.ogg",
    "lame.pgo": "lame.wav",
}
_FAST = "M AA M AE P UW B IY S T UW AH M F IY V OW P AO SH B R AA F AA"
_CONTACT, _PARTED, _SPEED = 1.0, 2.0, 100.0  # millimeters, millimeters, times real time

Line = tuple[Timings, tuple[np.ndarray, float] | None]


def contact(label: str, rig: FaceRig, gauge: Gauge, lines: list[Line], bites: bool = True) -> bool:
    """Print the worst of each measure, at the row nearest to the middle of each phone."""
    closures, blended, vowels, teeth, rows = [], [], [], [], []
    for timings, sound in lines:
        values = lip_sync(rig, timings, sound=sound).curves.values
        plain = lip_sync(rig, timings, None, sound, LipSyncSettings(contact=False)).curves.values
        closures.append(values[middle_rows(timings, "P B M")])
        blended.append(plain[middle_rows(timings, "P B M")])
        vowels.append(values[middle_rows(timings, "AA AE AH AO AW AY EH")])
        teeth.append(values[middle_rows(timings, "F V")])
        rows.append(values[::2])
    closed, opened, bitten = map(np.concatenate, (closures, vowels, teeth))
    print(f"{label}: {len(closed)} closures, {len(opened)} open vowels, {len(bitten)} f and v")
    met = [
        at_most("p, b, m: from contact, mm", np.abs(gauge.gaps(rig, closed)).max(), _CONTACT),
        at_most("p, b, m: 10 mm aside, mm", gauge.side_gaps(rig, closed).max(), _CONTACT),
        at_least("open vowels: least gap, mm", gauge.gaps(rig, opened).min(), _PARTED),
        at_most("deepest overlap, mm", max(-gauge.gaps(rig, np.concatenate(rows)).min(), 0), 1.0),
    ]
    if len(rig.neutral.positions) == len(ict_arrays()["neutral"]):
        inner = rig.pose(closed)[:, ict_arrays()["landmarks68"][[62, 66]]]
        apart = 1000 * np.linalg.norm(inner[:, 0] - inner[:, 1], axis=1).max()
        met.append(at_most("p, b, m: ICT's lip landmarks, mm", apart, _CONTACT))
    if bites:
        print(f"  {'f, v: from the teeth, mm':<44}{gauge.to_teeth(rig, bitten).max():>12.2f}")
    widest = gauge.gaps(rig, np.concatenate(blended)).max()
    print(f"  {'p, b, m by dominance alone, mm':<44}{widest:>12.2f}")
    return all(met)


def learning(rig: FaceRig, lines: list[Line]) -> bool:
    """Learn a simulated speaker's visemes from a noisy take, and speak another line with them."""
    random, names = np.random.default_rng(0), rig.control_names
    defaults = default_visemes(rig).values(names)
    speaker = VisemeSet.from_values(names, defaults * random.uniform(0.4, 1.5, defaults.shape))
    taught, unseen = lines[0][0], lines[1][0]
    take = lip_sync(rig, taught, speaker).curves
    take = replace(take, values=take.values + random.normal(0, 0.02, take.values.shape))
    truth, learned, default = (
        lip_sync(rig, unseen, visemes).curves.values
        for visemes in (speaker, learn_visemes(rig, take, taught), None)
    )
    print("Learning from 3 s of a simulated speaker")
    share = np.linalg.norm(learned - truth) / np.linalg.norm(default - truth)
    return at_most("error on another line, of the defaults'", float(share), 0.6)


def speed(label: str, rig: FaceRig, lines: list[Line]) -> bool:
    """Time the lines one by one on a known rig, and as one long speech on a new rig."""
    phones: list[Phone] = []
    while not phones or phones[-1].end < 300:
        for timings, _ in lines[:3]:
            start = phones[-1].end if phones else 0.0
            phones += [Phone(name, start + a, start + b) for name, a, b in timings.phones]
    print(f"Speed on {label}")
    timed = time_solvers(
        {
            "each line, rig already surveyed": lambda: np.concatenate(
                [lip_sync(rig, timings, sound=sound).curves.values for timings, sound in lines]
            ),
            "5 minutes, with the survey": lambda: (
                lip_sync(replace(rig), Timings(tuple(phones))).curves.values
            ),
            "first line, with the survey": lambda: (
                lip_sync(replace(rig), lines[0][0]).curves.values
            ),
        },
        repeats=3,
    )
    first = timed.pop("first line, with the survey")
    print(f"  {'first line, with the survey, s':<44}{first.seconds:>12.2f}")
    print(f"  {'first line, with the survey, x':<44}{first.rate / RATE:>12.2f}")
    met = [at_least(f"{name}, x", each.rate / RATE, _SPEED) for name, each in timed.items()]
    return all(met)


def main() -> bool:
    folder = DATA / "speech"
    lines: list[Line] = [
        (read_timings(folder / timings), read_audio(folder / sound))
        for timings, sound in _LINES.items()
    ]
    fast: list[Line] = [(evenly_spoken(_FAST, 0.04, 0.3 + at / 240), None) for at in range(4)]
    sample, ict, met = sample_rig(), ict_rig(), []
    for label, rig, gauge in (
        ("the sample head", sample, Gauge.of_sample_head(sample)),
        ("ICT's head", ict, Gauge.of_ict_head(ict)),
    ):
        met += [
            contact(f"On {label}", rig, gauge, lines),
            contact("At 25 phones a second, simulated", rig, gauge, fast),
            contact("With unknown names", with_unknown_names(rig), gauge, lines),
            contact("With five vowel shapes only", with_vowel_shapes(rig), gauge, lines, False),
            speed(label, rig, lines),
        ]
    return all([*met, learning(sample, lines)])


if __name__ == "__main__":
    sys.exit(not main())
