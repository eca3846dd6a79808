"""ARKit's 52 shapes: their FACS action units, their regions, and their names in other rigs."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

# ARKit | FACS | region | Character Creator standard | its MetaHuman-like profile | Audio2Face 46.
# `*` is the shape's side; in a row with no side it stands for both. `?` is upper and lower.
_TABLE = """
browInnerUp|AU1 Inner Brow Raiser|brows|Brow_Raise_Inner_*|Brow_Raise_In_*|innerBrowRaiser*
browDown*|AU4 Brow Lowerer|brows|Brow_Drop_*|Brow_Down_*|browLower*
browOuterUp*|AU2 Outer Brow Raiser|brows|Brow_Raise_Outer_*|Brow_Raise_Outer_*|outerBrowRaiser*
eyeLookUp*|AU63 Eyes Up|eyes|Eye_*_Look_Up|Eye_Look_Up_*|eyesLookUp
eyeLookDown*|AU64 Eyes Down|eyes|Eye_*_Look_Down|Eye_Look_Down_*|eyesLookDown
eyeLookOutLeft|AU61 Eyes Turn Left|eyes|Eye_L_Look_L|Eye_Look_Left_L|eyesLookLeft
eyeLookInLeft|AU62 Eyes Turn Right|eyes|Eye_L_Look_R|Eye_Look_Right_L|eyesLookRight
eyeLookInRight|AU61 Eyes Turn Left|eyes|Eye_R_Look_L|Eye_Look_Left_R|eyesLookLeft
eyeLookOutRight|AU62 Eyes Turn Right|eyes|Eye_R_Look_R|Eye_Look_Right_R|eyesLookRight
eyeBlink*|AU45 Blink|eyes|Eye_Blink_*|Eye_Blink_*|eyesClose*
eyeSquint*|AU7 Lid Tightener|eyes|Eye_Squint_*|Eye_Squint_Inner_*|squint*
eyeWide*|AU5 Upper Lid Raiser|eyes|Eye_Wide_*|Eye_Widen_*|eyesUpperLidRaiser*
cheekPuff|AD34 Cheek Puff|cheeks|Cheek_Puff_*|Mouth_Cheek_Blow_*|cheekPuff*
cheekSquint*|AU6 Cheek Raiser|cheeks|Cheek_Raise_*|Eye_Cheek_Raise_*|cheekRaiser*
noseSneer*|AU9 Nose Wrinkler|nose|Nose_Sneer_*|Nose_Wrinkle_Upper_*|noseWrinkler*
jawOpen|AU26 Jaw Drop|mouth|Jaw_Open|Jaw_Open|jawDrop
jawForward|AD29 Jaw Thrust|mouth|Jaw_Forward|Jaw_Fwd|jawThrust
jawLeft|AD30 Jaw Sideways|mouth|Jaw_L|Jaw_Left|jawSlideLeft
jawRight|AD30 Jaw Sideways|mouth|Jaw_R|Jaw_Right|jawSlideRight
mouthFunnel|AU22 Lip Funneler|mouth|Mouth_Funnel|Mouth_Funnel_?*|funneler
mouthPucker|AU18 Lip Pucker|mouth|Mouth_Pucker|Mouth_Lips_Purse_?*|pucker
mouthLeft||mouth|Mouth_L|Mouth_Left|mouthSlideLeft
mouthRight||mouth|Mouth_R|Mouth_Right|mouthSlideRight
mouthRollUpper|AU28 Lip Suck|mouth|Mouth_Roll_In_Upper|Mouth_UpperLip_Bite_*|lipSuck
mouthRollLower|AU28 Lip Suck|mouth|Mouth_Roll_In_Lower|Mouth_LowerLip_Bite_*|lipSuck
mouthShrugUpper|AU17 Chin Raiser|mouth|Mouth_Shrug_Upper|Mouth_Mouth_Press_U*|
mouthShrugLower|AU17 Chin Raiser|mouth|Mouth_Shrug_Lower|Mouth_Mouth_Press_D*|chinRaiser
mouthClose|AU8 Lips Toward Each Other|mouth|Mouth_Close|Mouth_Lips_Together_?*|jawDropLipTowards
mouthSmile*|AU12 Lip Corner Puller|mouth|Mouth_Smile_*|Mouth_Corner_Pull_*|lipCornerPuller*
mouthFrown*|AU15 Lip Corner Depressor|mouth|Mouth_Frown_*|Mouth_Corner_Depress_*|lipCornerDepressor*
mouthDimple*|AU14 Dimpler|mouth|Mouth_Dimple_*|Mouth_Dimple_*|dimpler*
mouthUpperUp*|AU10 Upper Lip Raiser|mouth|Mouth_Up_Upper_*|Mouth_UpperLip_Raise_*|upperLipRaiser*
mouthLowerDown*|AU16 Lower Lip Depressor|mouth|Mouth_Down_Lower_*|Mouth_LowerLip_Depress_*|\
lowerLipDepressor*
mouthPress*|AU24 Lip Pressor|mouth|Mouth_Press_*|Mouth_Lips_Press_*|lipPressor
mouthStretch*|AU20 Lip Stretcher|mouth|Mouth_Stretch_*|Mouth_Stretch_*|lipStretcher*
tongueOut|AD19 Tongue Show|mouth|Tongue_Out|Tongue_Out|
"""
_EXTENDED = {
    "mouthFunnel": "Mouth_Funnel_Up_* Mouth_Funnel_Down_*",
    "mouthPucker": "Mouth_Pucker_Up_* Mouth_Pucker_Down_*",
    "mouthRollUpper": "Mouth_Roll_In_Upper_*",
    "mouthRollLower": "Mouth_Roll_In_Lower_*",
}
# These rigs have expressions rather than muscles, so each entry is only the nearest one.
_VROID = {
    "browInnerUp": "Fcl_BRW_Sorrow", "browDown*": "Fcl_BRW_Angry",
    "browOuterUp*": "Fcl_BRW_Surprised", "eyeBlink*": "Fcl_EYE_Close_*",
    "eyeWide*": "Fcl_EYE_Spread", "jawOpen": "Fcl_MTH_A", "mouthFunnel": "Fcl_MTH_O",
    "mouthPucker": "Fcl_MTH_U", "mouthStretch*": "Fcl_MTH_I", "mouthSmile*": "Fcl_MTH_Fun",
    "mouthFrown*": "Fcl_MTH_Angry",
}  # fmt: skip
_VRM_EYES = {
    "eyeBlink*": "Blink_*", "eyeLookUp*": "LookUp", "eyeLookDown*": "LookDown",
    "eyeLookOutLeft": "LookLeft", "eyeLookInRight": "LookLeft",
    "eyeLookInLeft": "LookRight", "eyeLookOutRight": "LookRight",
}  # fmt: skip
_VRM_0 = {"jawOpen": "A", "mouthStretch*": "I", "mouthPucker": "U", "mouthFunnel": "O"}
_VRM_1 = {"jawOpen": "aa", "mouthStretch*": "ih", "mouthPucker": "ou", "mouthFunnel": "oh"}

_Shapes = dict[str, tuple[str, ...]]


@dataclass(frozen=True, eq=False)
class Preset:
    """A naming convention: for each ARKit shape that it has, the shapes that move together."""

    name: str
    shapes: Mapping[str, tuple[str, ...]]
    expressions: bool = False  # whole expressions, which cover few of ARKit's shapes


def _sides(arkit: str) -> list[tuple[str, str]]:
    """Return each shape of a row, with the letters that `*` stands for in its cells."""
    if arkit.endswith("*"):
        return [(f"{arkit[:-1]}Left", "L"), (f"{arkit[:-1]}Right", "R")]
    return [(arkit, "LR")]


def _expanded(cells: Mapping[str, str]) -> _Shapes:
    return {
        shape: tuple(
            dict.fromkeys(
                pattern.replace("?", lip).replace("*", side)
                for pattern in cell.split()
                for lip in "UD"
                for side in sides
            )
        )
        for arkit, cell in cells.items()
        for shape, sides in _sides(arkit)
        if cell
    }


_ROWS = [line.split("|") for line in _TABLE.strip().splitlines()]
ARKIT_NAMES = tuple(shape for row in _ROWS for shape, _ in _sides(row[0]))
ACTION_UNITS = {shape: row[1] for row in _ROWS for shape, _ in _sides(row[0])}
ARKIT_REGIONS = {shape: row[2] for row in _ROWS for shape, _ in _sides(row[0])}


def _column(index: int) -> _Shapes:
    return _expanded({row[0]: row[index] for row in _ROWS})


def _ict() -> _Shapes:
    shapes: _Shapes = {
        name: (re.sub(r"(?<!^jaw)(?<!^mouth)(L)eft$|(?<!^jaw)(?<!^mouth)(R)ight$", r"_\1\2", name),)
        for name in ARKIT_NAMES
        if name != "tongueOut"
    }
    return shapes | _expanded({"browInnerUp": "browInnerUp_*", "cheekPuff": "cheekPuff_*"})


def _numbered() -> _Shapes:
    """The table's order is that of Character Creator's numbers."""
    return {
        name: (f"A{number:02}_" + re.sub("(?=[A-Z])", "_", name).title(),)
        for number, name in enumerate(ARKIT_NAMES, 1)
    }


ARKIT = Preset("ARKit", {name: (name,) for name in ARKIT_NAMES})
NUMBERED = Preset("Character Creator numbered", _numbered())
PRESETS = (
    ARKIT,
    Preset("ICT-FaceKit", _ict()),
    NUMBERED,
    Preset("Character Creator standard", _column(3)),
    Preset("Character Creator extended", _column(3) | _expanded(_EXTENDED)),
    Preset("Character Creator MetaHuman-like", _column(4)),
    Preset("Audio2Face 46", _column(5)),
    Preset("VRoid", _expanded(_VROID), expressions=True),
    Preset("VRM 0", _expanded(_VRM_EYES | _VRM_0), expressions=True),
    Preset("VRM 1", _expanded(_VRM_EYES | _VRM_1), expressions=True),
)
