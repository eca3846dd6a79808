"""Which of the mesh model's landmarks a clip keeps, and the standard face's marker for each."""

import numpy as np

from ..arrays import Ints

_MIDLINE = {
    "Forehead": 151, "Glabella": 9, "NoseBridge": 168, "NoseTip": 4, "NoseBase": 2,
    "UpperLip": 0, "UpperLipInner": 13, "LowerLipInner": 14, "LowerLip": 17,
    "ChinUpper": 200, "Chin": 175,
}  # fmt: skip
# The left one, then the right.
_PAIRED = {
    "Forehead": (299, 69), "Temple": (368, 139),
    "BrowInner": (285, 55), "BrowMid": (282, 52), "BrowOuter": (276, 46),
    "EyeInner": (362, 133), "EyeOuter": (263, 33), "NoseSide": (399, 174), "Nostril": (358, 129),
    "CheekBone": (347, 118), "CheekMid": (425, 205), "CheekOuter": (447, 227),
    "Nasolabial": (436, 216), "CheekLower": (434, 214), "MouthCorner": (291, 61),
    "UpperLip": (269, 39), "UpperLipInner": (311, 81),
    "LowerLipInner": (402, 178), "LowerLip": (405, 181), "ChinSide": (431, 211),
}  # fmt: skip
_INDICES = _MIDLINE | {
    side + name: index
    for name, pair in _PAIRED.items()
    for side, index in zip(("Left", "Right"), pair, strict=True)
}
NAMES = tuple(_INDICES)
KEPT = np.array(list(_INDICES.values()))
# A sample holds these landmarks and then, for the left and the right eye, five of the iris model.
EYE_POINTS = ("OuterCorner", "InnerCorner", "UpperLid", "LowerLid", "Iris")
EYE_ROWS = len(KEPT) + np.arange(2 * len(EYE_POINTS)).reshape(2, -1)
SAMPLE_NAMES = (*NAMES, *(side + name for side in ("Left", "Right") for name in EYE_POINTS))
SAMPLE_SIZE = len(SAMPLE_NAMES)
# Each landmark's twin on the other side of the face.
MIRRORED = np.array(
    [
        NAMES.index(
            name.replace("Left", "Right") if "Left" in name else name.replace("Right", "Left")
        )
        for name in NAMES
    ]
)


def rows(*names: str) -> Ints:
    """Return the landmarks of these names, on the midline and on both sides."""
    sided = [side + name for name in names for side in ("", "Left", "Right")]
    return np.array([NAMES.index(name) for name in sided if name in NAMES])
