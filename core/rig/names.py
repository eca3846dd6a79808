"""What a control's name says about it. Names only refine what geometry shows."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

_SIDES = {"l": "left", "r": "right"}
_OPPOSITES = {
    "left": ["right"],
    "blink": ["wide"],
    "smile": ["frown"],
    "up": ["down"],
    "in": ["out"],
    "forward": ["back", "backward"],
    "puff": ["suck"],
}
_MOVES_SIDEWAYS = {"jaw", "mouth", "look", "tongue", "nose"}


REGIONS = ("brows", "eyes", "nose", "cheeks", "mouth")
# The jaw goes with the mouth: neither can be solved well while the other is held.
_REGION_WORDS = {
    "brows": {"brow", "brows", "eyebrow", "forehead"},
    "cheeks": {"cheek", "cheeks"},
    "nose": {"nose", "nostril", "sneer"},
    "mouth": {"mouth", "lip", "lips", "jaw", "chin", "tongue", "smile"},
    "eyes": {"eye", "eyes", "lid", "eyelid", "blink", "pupil", "look", "gaze"},
}
# Oculus and VRChat, Character Creator 4, and VRoid mark their visemes.
_MARKED_VISEME = re.compile(
    r"(?i:viseme)|(?:^|[.:|_ ])(?i:v_[a-z]|fcl_mth_[aiueo]$)|(?:^|_)MTH_[AIUEO]$"
)
# VRM and MMD, Oculus, Preston Blair, and Character Creator 3 and its phoneme pairs do not.
_BARE_VISEMES = {
    *("a", "i", "u", "e", "o", "aa", "ih", "ou", "ee", "oh", "あ", "い", "う", "え", "お"),
    *("sil", "pp", "ff", "th", "dd", "kk", "ch", "ss", "nn", "rr"),
    *("ai", "fv", "l", "mbp", "wq", "etc"),
    *("explosive", "dentallip", "tighto", "affricate"),
    *("ae", "ah", "er", "r", "woo", "sz", "chj", "tldn", "bmp", "kghng"),
}


def name_words(name: str) -> list[str]:
    """Return the lowercase words of `eyeBlink_L`, `Eye_Blink_L` or `node.eyeBlinkLeft`."""
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)]
    return [_SIDES.get(word, word) for word in words]


@lru_cache(maxsize=8192)  # every redraw of the sidebar asks about every shape key
def named_region(name: str) -> str:
    """Return the one of `REGIONS` that the name mentions, or an empty string."""
    words = set(name_words(name))
    return next((region for region, known in _REGION_WORDS.items() if words & known), "")


def is_blink(name: str) -> bool:
    return "blink" in name.lower()


def is_gaze(name: str) -> bool:
    return bool({"look", "gaze", "pupil"} & set(name_words(name)))


def is_viseme(name: str) -> bool:
    """Return whether the name is a usual one for a speech shape."""
    if _MARKED_VISEME.search(name):
        return True
    bare = re.sub(r"[\W_]", "", name.lower())
    # A node's name may come first, but then a lone `L` or `R` is a side.
    ending = re.split(r"[.:|]", name.lower())[-1]
    return bare in _BARE_VISEMES or ending in _BARE_VISEMES - {"l", "r"}


def opposed_by_name(names: Sequence[str]) -> list[tuple[int, int]]:
    """Return the pairs of controls whose names differ only by opposite words."""
    return [pair for pair, kind in _related(names) if kind == "opposed"]


def mirrored_by_name(names: Sequence[str]) -> list[tuple[int, int]]:
    """Return the pairs of controls that do the same on the two sides of the face."""
    return [pair for pair, kind in _related(names) if kind == "mirrored"]


def _related(names: Sequence[str]) -> Iterator[tuple[tuple[int, int], str]]:
    by_words = {tuple(name_words(name)): index for index, name in enumerate(names)}
    for words, first in by_words.items():
        for place, word in enumerate(words):
            for other in _OPPOSITES.get(word, ()):
                partner = (*words[:place], other, *words[place + 1 :])
                # `jawLeft` is a direction, where `mouthSmileLeft` is a side.
                is_side = word == "left" and not (place and words[place - 1] in _MOVES_SIDEWAYS)
                if is_side and "look" in words:  # one eye turns in as the other turns out
                    partner = tuple({"in": "out", "out": "in"}.get(part, part) for part in partner)
                if (second := by_words.get(partner)) is not None:
                    pair = min(first, second), max(first, second)
                    yield pair, "mirrored" if is_side else "opposed"


def dependent_by_name(names: Sequence[str]) -> list[tuple[int, int]]:
    """Return (control, leader) pairs in which the first only undoes part of the second.

    ARKit's `mouthClose` seals the lips over an open jaw; alone it drives them through each other.
    """
    endings = [tuple(name_words(name)[-2:]) for name in names]
    if ("mouth", "close") in endings and ("jaw", "open") in endings:
        return [(endings.index(("mouth", "close")), endings.index(("jaw", "open")))]
    return []
