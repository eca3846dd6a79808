"""The mouth shapes of speech, and which of them each phone makes.

A rig's own come from `visemes_default.default_visemes` or `learning.learn_visemes`, and are
stored by `formats.viseme_file`. This module does not load SciPy, so panels may import it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..errors import FacewrightError
from ..rig.poses import AT_REST
from ..settings import did_you_mean
from .timings import SILENCE, Timings

VISEMES = {
    "REST": "silence",
    "PP": "p, b, m: the lips meet",
    "FF": "f, v: the lower lip meets the upper teeth",
    "TH": "think, this",
    "DD": "t, d",
    "KK": "k, g, sing",
    "CH": "chair, join, she",
    "SS": "s, z",
    "NN": "n, l",
    "RR": "red, bird",
    "AA": "car, cat",
    "EH": "bed",
    "IH": "see, tip",
    "OH": "law, toe",
    "OU": "too, we",
}
NAMES = tuple(VISEMES)
REST, CLOSED, BITTEN = (NAMES.index(name) for name in ("REST", "PP", "FF"))
VOWELS = [NAMES.index(name) for name in ("AA", "EH", "IH", "OH", "OU")]
OPEN_VOWELS = [NAMES.index(name) for name in ("AA", "EH", "OH")]
MAX_SECONDS = 4 * 3600

# Each phone's visemes in turn, with how fully it makes them.
_PHONES: dict[str, tuple[tuple[str, float], ...]] = {
    phone: parts
    for phones, parts in {
        SILENCE: (("REST", 1.0),),
        "P B M": (("PP", 1.0),),
        "F V": (("FF", 1.0),),
        "TH DH": (("TH", 1.0),),
        "T D": (("DD", 1.0),),
        "K G NG HH": (("KK", 1.0),),
        "CH JH SH ZH": (("CH", 1.0),),
        "S Z": (("SS", 1.0),),
        "N L": (("NN", 1.0),),
        "R ER": (("RR", 1.0),),
        "AA": (("AA", 1.0),),
        "AE": (("AA", 0.9),),
        "AH": (("AA", 0.6),),
        "EH": (("EH", 1.0),),
        "IY": (("IH", 1.0),),
        "IH Y": (("IH", 0.85),),
        "AO": (("OH", 1.0),),
        "UW W": (("OU", 1.0),),
        "UH": (("OU", 0.7),),
        "AY": (("AA", 1.0), ("IH", 0.9)),
        "AW": (("AA", 1.0), ("OU", 0.8)),
        "EY": (("EH", 1.0), ("IH", 1.0)),
        "OW": (("OH", 1.0), ("OU", 0.9)),
        "OY": (("OH", 1.0), ("IH", 0.9)),
    }.items()
    for phone in phones.split()
}
_FIRST_PART = 0.65  # of a diphthong
_SHORTEST_PAUSE = 0.005


@dataclass(frozen=True)
class VisemeSet:
    """Control values by name for some or all of `VISEMES`. A control that is left out rests."""

    poses: Mapping[str, Mapping[str, float]]

    def __post_init__(self) -> None:
        for name, pose in self.poses.items():
            if name not in VISEMES:
                hint = did_you_mean(name, NAMES) or f" Choose from: {', '.join(NAMES)}."
                raise FacewrightError(f"There is no viseme '{name[:80]}'.{hint}")
            if not np.isfinite(list(pose.values())).all():
                raise FacewrightError(f"The values of the viseme '{name}' must be finite numbers.")

    @classmethod
    def from_values(cls, controls: Sequence[str], values: Floats) -> "VisemeSet":
        """Return the set for values (visemes, C) in the order of `VISEMES`."""
        return cls(
            {
                name: {
                    controls[index]: round(float(row[index]), 4)
                    for index in np.flatnonzero(np.abs(row) > AT_REST)
                }
                for name, row in zip(NAMES, values, strict=True)
            }
        )

    def values(self, controls: Sequence[str]) -> Floats:
        """Return values (visemes, C) in the order of `VISEMES`."""
        poses = [self.poses.get(name, {}) for name in NAMES]
        return np.array([[pose.get(control, 0.0) for control in controls] for pose in poses], float)

    def with_pose(self, viseme: str, pose: Mapping[str, float]) -> "VisemeSet":
        """Return the set with one viseme replaced."""
        return VisemeSet({**self.poses, viseme: dict(pose)})


class Segments(NamedTuple):
    """A line as N visemes in order of time, from silence before it to silence after."""

    visemes: Ints  # places in `VISEMES`
    amounts: Floats
    starts: Floats
    ends: Floats

    @property
    def middles(self) -> Floats:
        return (self.starts + self.ends) / 2


def to_segments(timings: Timings) -> Segments:
    """Return the visemes of the phones. A phone that overlaps the next one ends where it starts."""
    for phone in timings.phones:
        if phone.name not in _PHONES:
            raise FacewrightError(
                f"'{phone.name[:40]}' at {phone.start:.2f} s is not an ARPAbet phone."
                f"{did_you_mean(phone.name, _PHONES) or ' Correct it.'}"
            )
        if not -MAX_SECONDS <= phone.start <= phone.end <= MAX_SECONDS:
            raise FacewrightError(
                f"The phone {phone.name} runs from {phone.start:g} s to {phone.end:g} s. A phone "
                f"must end after it starts, and within {MAX_SECONDS // 3600} hours. Check the "
                "times and their unit."
            )
    spoken = sorted((each for each in timings.phones if each.name != SILENCE), key=lambda p: p[1:])
    rows, reached = [], -2.0 * MAX_SECONDS
    for index, (name, start, end) in enumerate(spoken):
        if index + 1 < len(spoken):
            end = min(end, spoken[index + 1].start)
        if start - reached > _SHORTEST_PAUSE:
            rows.append((REST, 1.0, reached, start))
        parts = _PHONES[name]
        cuts = (
            (start, end) if len(parts) == 1 else (start, start + _FIRST_PART * (end - start), end)
        )
        for part, (viseme, amount) in enumerate(parts):
            rows.append((NAMES.index(viseme), amount, cuts[part], cuts[part + 1]))
        reached = end
    visemes, amounts, starts, ends = np.array([*rows, (REST, 1.0, reached, 2.0 * MAX_SECONDS)]).T
    return Segments(visemes.astype(int), amounts, starts, ends)
