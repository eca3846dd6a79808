"""Left and right: in names, on the face, and in a shape that is split between them."""

import re
from collections.abc import Sequence

import numpy as np

from ..arrays import Floats
from ..errors import FacewrightError
from ..signals import eased
from .anatomy import find_anatomy
from .face_rig import FaceRig
from .names import name_words
from .skin import find_skin
from .symmetry import Symmetry

_SIDE_WORD = re.compile(
    r"(?:Left|Right|(?<![A-Za-z])(?:left|right))(?![a-z])"
    r"|(?<![A-Z])(?:LEFT|RIGHT|[LR](?![a-z]))(?![A-Z](?![a-z]))"
    r"|(?<![A-Za-z])[lr](?![a-z])"
)
_PAIRS = {"L": "R", "l": "r", "Left": "Right", "left": "right", "LEFT": "RIGHT"}
_OTHER = _PAIRS | {right: left for left, right in _PAIRS.items()}
_MOVED = 0.05  # of a shape's largest motion


def swap_sides(name: str) -> str:
    """Return `smile_R` for `smile_L`, `blinkLeft` for `blinkRight`, and so on."""
    return _SIDE_WORD.sub(lambda word: _OTHER[word[0]], name)


def side_names(name: str, others: Sequence[str]) -> tuple[str, str]:
    """Return the names of a shape's left and right halves, in the style of the other shapes."""
    endings = ("_L", ".L", "_l", "_Left", "_left", "Left")
    used = [next((e for e in endings if other.endswith(e)), None) for other in others]
    ending = max(endings, key=used.count)
    return name + ending, name + swap_sides(ending)


def left_sign(rig: FaceRig, symmetry: Symmetry) -> float:
    """Return 1 if the symmetry's normal points to the character's left, and otherwise -1."""
    votes = 0.0
    for name, delta in zip(rig.shape_names, rig.deltas, strict=True):
        words = name_words(name)
        if side := ("left" in words) - ("right" in words):
            motion = np.linalg.norm(delta, axis=1)
            votes += side * (motion @ symmetry.across) / (motion @ np.abs(symmetry.across) + 1e-30)
    if abs(votes) > 0.7:  # the rig's own sided shapes agree
        return float(np.sign(votes))
    try:
        along = float(find_anatomy(find_skin(rig)).to_face.rotation[0] @ symmetry.normal)
    except FacewrightError:
        along = 0.0
    if abs(along) < 0.9:  # not a face that we can read: Blender's characters have their left at +X
        along = symmetry.normal[np.argmax(np.abs(symmetry.normal))]
    return float(np.sign(along))


def split_delta(delta: Floats, leftward: Floats, falloff: float) -> tuple[Floats, Floats]:
    """Return the left and right halves (V, 3), which sum to the delta.

    `leftward` (V,) is the distance from the center line. The halves blend smoothly over a band
    whose width is `falloff` times that of the region which the shape moves.
    """
    motion = np.linalg.norm(delta, axis=1)
    width = 2 * np.abs(leftward[motion >= _MOVED * motion.max()]).max()
    ramp = np.clip(0.5 + leftward / max(max(falloff, 1e-4) * width, 1e-30), 0, 1)
    left = delta * eased(ramp)[:, None]
    return left, delta - left
