"""Named poses: a starter set, and carrying poses from one rig's controls to another's."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .name_matching import match_names
from .presets import ARKIT_NAMES

AT_REST = 1e-4  # a control nearer to zero than this is not part of a pose
_RECOGNIZABLE = 0.6  # the share of an expression that a rig must be able to make

# `*` stands for both sides.
_STARTERS = {
    "Smile": "mouthSmile* .85 cheekSquint* .5 eyeSquint* .25 mouthDimple* .15",
    "Laugh": "mouthSmile* 1 jawOpen .35 cheekSquint* .8 eyeSquint* .55 mouthUpperUp* .35 "
    "mouthLowerDown* .25 browInnerUp .2",
    "Smirk": "mouthSmileLeft .8 mouthDimpleLeft .5 cheekSquintLeft .4 browOuterUpRight .6",
    "Sad": "browInnerUp 1 browDown* .35 mouthFrown* .9 mouthShrugLower .5 eyeBlink* .2 "
    "eyeLookDown* .2",
    "Angry": "browDown* 1 noseSneer* .5 eyeSquint* .5 eyeWide* .3 mouthPress* .6 mouthFrown* .4 "
    "jawForward .2",
    "Surprise": "browInnerUp .9 browOuterUp* .9 eyeWide* .8 jawOpen .5 mouthFunnel .2",
    "Fear": "browInnerUp 1 browDown* .3 eyeWide* 1 mouthStretch* .7 mouthLowerDown* .4 jawOpen .2",
    "Disgust": "noseSneer* .85 mouthUpperUp* .55 browDown* .6 eyeSquint* .5 mouthFrown* .5 "
    "mouthShrugLower .3",
    "Kiss": "mouthPucker 1 mouthFunnel .2 eyeBlink* .3 browInnerUp .2",
    "Wink": "eyeBlinkLeft 1 cheekSquintLeft .7 browDownLeft .3 mouthSmileLeft .7 "
    "mouthSmileRight .3",
    "Shout": "jawOpen .85 mouthUpperUp* .5 mouthLowerDown* .4 mouthStretch* .3 browDown* .8 "
    "noseSneer* .4",
    "Neutral": "",
}


class Poses(NamedTuple):
    """Each pose's control values by name, and all the controls of the rig they were made on."""

    values: Mapping[str, Mapping[str, float]]
    controls: Sequence[str]


def carry_poses(poses: Poses, controls: Sequence[str]) -> tuple[Poses, list[str]]:
    """Return the poses on these controls, and the controls they use that have no match.

    A pose of which nothing is left is dropped.
    """
    used = dict.fromkeys(name for values in poses.values.values() for name in values)
    sources = list(dict.fromkeys([*poses.controls, *used]))
    match = match_names(sources, controls)
    carried = {}
    for pose, values in poses.values.items():
        row = np.array([values.get(name, 0.0) for name in sources]) @ match.weights
        kept = {controls[i]: round(float(row[i]), 6) for i in np.flatnonzero(abs(row) > AT_REST)}
        if kept or not values:
            carried[pose] = kept
    return Poses(carried, controls), [name for name in match.unmatched.channels if name in used]


def starter_poses(controls: Sequence[str]) -> Poses:
    """Return the common expressions that a rig with these controls can make."""
    starters = {name: _parsed(text) for name, text in _STARTERS.items()}
    carried, missing = carry_poses(Poses(starters, ARKIT_NAMES), controls)
    kept = {
        name: values
        for name, values in carried.values.items()
        if sum(starters[name].get(shape, 0) for shape in missing)
        <= (1 - _RECOGNIZABLE) * sum(starters[name].values())
    }
    return Poses(kept if any(kept.values()) else {}, controls)


def _parsed(text: str) -> dict[str, float]:
    words = text.split()
    return {
        shape.replace("*", side): float(value)
        for shape, value in zip(words[::2], words[1::2], strict=True)
        for side in ("Left", "Right")
    }
