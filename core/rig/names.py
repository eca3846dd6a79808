"""What a control's name says about it. Names only refine what geometry shows."""

import re
from collections.abc import Sequence
from itertools import combinations

_SIDES = {"l": "left", "r": "right"}
_OPPOSITES = (
    ("blink", "wide"),
    ("smile", "frown"),
    ("up", "down"),
    ("in", "out"),
    ("forward", "back"),
    ("forward", "backward"),
    ("puff", "suck"),
)
_MOVES_SIDEWAYS = {"jaw", "mouth", "look", "tongue", "nose"}


def name_words(name: str) -> list[str]:
    """Return the lowercase words of `eyeBlink_L`, `Eye_Blink_L` or `node.eyeBlinkLeft`."""
    words = [word.lower() for word in re.findall("[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
    return [_SIDES.get(word, word) for word in words]


def is_blink(name: str) -> bool:
    return "blink" in name.lower()


def is_gaze(name: str) -> bool:
    return bool({"look", "gaze", "pupil"} & set(name_words(name)))


def opposed_by_name(names: Sequence[str]) -> list[tuple[int, int]]:
    """Return the pairs of controls whose names differ only by opposite words."""
    words = [name_words(name) for name in names]
    pairs = []
    for first, second in combinations(range(len(names)), 2):
        if len(words[first]) != len(words[second]):
            continue
        differing = [
            i
            for i, pair in enumerate(zip(words[first], words[second], strict=True))
            if len(set(pair)) > 1
        ]
        if len(differing) != 1:
            continue
        place = differing[0]
        pair = {words[first][place], words[second][place]}
        # `jawLeft` is a direction, where `mouthSmileLeft` is a side.
        sideways = (
            pair == {"left", "right"} and place and words[first][place - 1] in _MOVES_SIDEWAYS
        )
        if sideways or any(pair == set(opposites) for opposites in _OPPOSITES):
            pairs.append((first, second))
    return pairs


def dependent_by_name(names: Sequence[str]) -> list[tuple[int, int]]:
    """Return (control, leader) pairs in which the first only undoes part of the second.

    ARKit's `mouthClose` seals the lips over an open jaw; alone it drives them through each other.
    """
    endings = [tuple(name_words(name)[-2:]) for name in names]
    if ("mouth", "close") in endings and ("jaw", "open") in endings:
        return [(endings.index(("mouth", "close")), endings.index(("jaw", "open")))]
    return []
