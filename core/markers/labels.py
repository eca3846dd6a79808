"""What a marker's name says about its place on the face.

Places are boxes on the front of a typical face (see `Anatomy.chart`), in millimeters: out from
the midline, and above the line of the lips. They are wide, because layouts differ.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Bools, Floats

_ANY = (-1000.0, 1000.0)
_WORDS = {
    "upper": "up upper upr top",
    "lower": "down dn low lower lwr bottom bot under",
    "inner": "in inner inside medial",
    "outer": "out outer outside lateral",
    "corner": "corner cnr crnr end commissure",
    "left": "l left lf lt",
    "right": "r right rt",
    "middle": "m c mid middle center centre ctr",
    "forehead": "forehead fhead",
    "brow": "brow eyebrow",
    "lid": "lid eyelid",
    "eye": "eye",
    "nose": "nose nostril",
    "tip": "tip",
    "bridge": "bridge",
    "cheek": "cheek",
    "lip": "lip lips mouth",
    "chin": "chin",
    "jaw": "jaw",
    "headgear": "headband band helmet hmc",
}
_MEANINGS = {word: meaning for meaning, words in _WORDS.items() for word in words.split()}
_LONGEST_FIRST = "|".join(sorted(_MEANINGS, key=len, reverse=True))

# The first row whose words are all in the name gives (out from the midline, height).
_PLACES: tuple[tuple[str, tuple[float, float], tuple[float, float]], ...] = (
    ("forehead", _ANY, (98, 170)),
    ("brow inner", (5, 26), (80, 104)),
    ("brow outer", (40, 68), (76, 104)),
    ("brow", _ANY, (80, 106)),
    ("lid upper", (18, 46), (72, 80)),
    ("lid lower", (18, 48), (52, 65)),
    ("lid", (18, 48), (52, 80)),
    ("eye inner", (6, 22), (52, 78)),
    ("eye outer", (44, 68), (52, 80)),
    ("eye upper", (18, 46), (72, 86)),
    ("eye lower", (18, 48), (46, 65)),
    ("nose tip", (0, 4), (29, 40)),
    ("nose bridge", (0, 14), (46, 78)),
    ("nose upper", (0, 16), (44, 78)),
    ("nose", (0, 26), (22, 72)),
    ("lip corner", (22, 38), (-7, 7)),
    ("lip upper", (0, 28), (3, 19)),
    ("lip lower", (0, 28), (-20, -3)),
    ("lip", (0, 42), (-22, 22)),
    ("cheek", (24, 85), (-15, 60)),
    ("chin", (0, 70), (-55, -8)),
    ("jaw", (0, 85), (-55, 15)),
)


@dataclass(frozen=True, eq=False)
class LabelHints:
    """Boxes for each marker; a name that says nothing has an endless one."""

    widths: Floats  # (M, 2)
    heights: Floats  # (M, 2)
    sides: Floats  # (M,): 1 for left, -1 for right, 0 if unsaid
    headgear: Bools  # (M,)

    def __getitem__(self, chosen: Bools) -> "LabelHints":
        parts = (self.widths, self.heights, self.sides)
        widths, heights, sides = (part[chosen] for part in parts)
        return LabelHints(widths, heights, sides, self.headgear[chosen])

    def misfit(self, chart: Floats) -> Floats:
        """Return how far (M, N) each marker's candidate places (M, N, 2) lie outside its box."""
        x, y = chart[..., 0], chart[..., 1]
        across = np.abs(x) - np.clip(np.abs(x), self.widths[:, :1], self.widths[:, 1:])
        up = y - np.clip(y, self.heights[:, :1], self.heights[:, 1:])
        return np.hypot(across, up)


def read_labels(names: Sequence[str]) -> LabelHints:
    """Return the hints in names such as `Leyebrow_Inside`, `lip.upper.R` or `Actor:CHIN2`."""
    widths, heights = np.tile(_ANY, (len(names), 1)), np.tile(_ANY, (len(names), 1))
    sides, headgear = np.zeros(len(names)), np.zeros(len(names), bool)
    for index, name in enumerate(names):
        meanings = _meanings(name)
        headgear[index] = "headgear" in meanings
        for words, width, height in _PLACES:
            if meanings.issuperset(words.split()):
                widths[index], heights[index] = width, height
                sides[index] = ("left" in meanings) - ("right" in meanings)
                break
    return LabelHints(widths, heights, sides, headgear)


def _meanings(name: str) -> set[str]:
    name = re.sub("(?i)fore_?head", "_forehead_", name.rpartition(":")[2])
    meanings: set[str] = set()
    for word in re.findall("[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name):
        # Words run together, as in `Leyebrow`, count only if every part is known.
        parts = re.findall(_LONGEST_FIRST, word.lower())
        if "".join(parts) == word.lower():
            meanings.update(_MEANINGS[part] for part in parts)
    return meanings
