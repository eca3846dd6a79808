"""A rig's visemes with no set-up: its own speech shapes, else ARKit's, else by its geometry."""

import re

import numpy as np

from ..arrays import Floats
from ..errors import FacewrightError
from ..rig.face_rig import FaceRig
from ..rig.name_matching import listed
from ..rig.presets import ARKIT_NAMES
from ..rig.rules import shape_weights
from ..solve.control_fit import ControlFit
from .contact_fit import ContactFit
from .contact_lips import MIDDLE
from .mouth import PLACES, Mouth, find_mouth
from .visemes import BITTEN, CLOSED, NAMES, REST, VOWELS, VisemeSet
from .visemes_named import own_shapes

# `*` stands for both sides.
_ARKIT_POSES = {
    "PP": "jawOpen .04 mouthClose .04 mouthPress* .15 mouthRollLower .1 mouthRollUpper .1",
    "FF": "jawOpen .08 mouthRollLower .45 mouthUpperUp* .25 mouthShrugUpper .1",
    "TH": "jawOpen .14 mouthUpperUp* .12 mouthLowerDown* .1 tongueOut .3",
    "DD": "jawOpen .07 mouthUpperUp* .12 mouthLowerDown* .2 mouthStretch* .1",
    "KK": "jawOpen .14 mouthUpperUp* .08 mouthLowerDown* .15 mouthStretch* .1",
    "CH": "jawOpen .03 mouthFunnel .45 mouthPucker .25 mouthUpperUp* .15 mouthLowerDown* .15",
    "SS": "jawOpen .015 mouthUpperUp* .2 mouthLowerDown* .4 mouthStretch* .2 mouthDimple* .2",
    "NN": "jawOpen .1 mouthUpperUp* .08 mouthLowerDown* .15 mouthStretch* .05",
    "RR": "jawOpen .07 mouthFunnel .28 mouthPucker .35",
    "AA": "jawOpen .36 mouthUpperUp* .14 mouthLowerDown* .2",
    "EH": "jawOpen .21 mouthUpperUp* .18 mouthLowerDown* .3 mouthStretch* .25 mouthDimple* .2",
    "IH": "jawOpen .08 mouthUpperUp* .22 mouthLowerDown* .4 mouthStretch* .4 mouthDimple* .4",
    "OH": "jawOpen .23 mouthFunnel .35 mouthPucker .55",
    "OU": "jawOpen .07 mouthFunnel .25 mouthPucker .9",
}
# What those shapes typically do, in millimeters: up and forward at the chin and the middles of
# the upper and lower lip, then out, up and forward at a corner.
_TYPICAL = {
    "jawOpen": (-27, -27, -2, 0, -33, -19, -1.5, -9, -7),
    "mouthClose": (3, 2, -3, 0, 30, 17, 1, 4, 5),
    "mouthFunnel": (-3, 0, 5, 5, -8, 4, -2, -1, 6),
    "mouthPucker": (0, 0, 2, 7, -1, 7, -4, 0, 8),
    "mouthRollUpper": (0, 0, -5, -8, 0, 0, 0, 0, -4),
    "mouthRollLower": (1, 1, 0, 0, 7, -5, 0, 0, 0),
    "mouthShrugUpper": (0, 0, 5, 0, 0, 0, 0, 1, 0),
    "mouthDimple*": (1, 0, 0, 0, 1, 0, 3, 2, -4),
    "mouthUpperUp*": (0, 0, 6, 0, 0, 0, 0.5, 4, 0),
    "mouthLowerDown*": (-4, -1, 0, 0, -5, 0, 0, 0, 0),
    "mouthPress*": (3, 1, -0.5, -0.5, 3, 1, 2, 2, 0),
    "mouthStretch*": (1, 0, -0.5, -1, 0, -1, 5, -2, -4),
}
_JAW_PARTING = 38.0  # millimeters between the lips for each unit of a typical `jawOpen`
# For a rig that has only vowels.
_FROM_VOWELS = {
    "FF": "IH .3", "TH": "AA .2 IH .25", "DD": "AA .1 IH .4", "KK": "AA .25 IH .25",
    "CH": "IH .35 OU .45", "SS": "IH .6", "NN": "AA .2 IH .25", "RR": "OU .5 AA .1",
    "EH": "AA .45 IH .5", "IH": "EH .6", "OH": "AA .45 OU .6", "OU": "OH .6",
}  # fmt: skip


def default_visemes(rig: FaceRig) -> VisemeSet:
    """Return all the visemes, fitted to the rig's own lips, teeth and range of jaw."""
    mouth = find_mouth(rig)
    if mouth.defaults is None:
        mouth.defaults = _default_poses(rig, mouth)
    return VisemeSet.from_values(rig.control_names, mouth.defaults)


def _default_poses(rig: FaceRig, mouth: Mouth) -> Floats:
    wanted = np.array([_arkit_pose(_ARKIT_POSES.get(name, "")) for name in NAMES])
    jaw_open = ARKIT_NAMES.index("jawOpen")
    own = own_shapes(rig.control_names)
    has_arkit = (wanted.any(axis=0) & mouth.arkit.any(axis=1)).sum() >= 6

    poses = np.zeros((len(NAMES), len(rig.controls)))
    if has_arkit or (mouth.motion is None and not own):
        shapes = mouth.arkit.copy()
        shapes[jaw_open] = mouth.jaw
        if mouth.lips is not None:
            # Rigs differ most in how far their jaw goes.
            amounts = np.linspace(0, 1, 21)
            gaps = np.maximum.accumulate(mouth.lips.gap(np.outer(amounts, mouth.jaw)))
            amount = np.interp(gaps[0] + 0.3 * _JAW_PARTING, gaps, amounts)
            shapes[[jaw_open, ARKIT_NAMES.index("mouthClose")]] *= amount / 0.3
        poses = wanted @ shapes
    elif not own:
        poses = _through_geometry(rig, mouth)
    for name, control in own.items():
        poses[NAMES.index(name)] = np.eye(len(rig.controls))[control] * mouth.upper[control]
    if own and not has_arkit:
        shapes = poses.copy()
        for name, text in _FROM_VOWELS.items():
            if name not in own:
                poses[NAMES.index(name)] = sum(
                    share * shapes[NAMES.index(part)] for part, share in _parsed(text).items()
                )
    poses = mouth.tidy(poses)
    if not poses[VOWELS].any():
        raise FacewrightError(
            f"No control of '{rig.name}' ({listed(rig.control_names, 4)}) opens or shapes its "
            "mouth. Give it a jaw and lip shapes, pick its jaw bone as a control, or give visemes."
        )

    if mouth.lips is not None:
        fit = ContactFit(mouth, mouth.lips)
        # Character Creator's speech shapes leave the jaw to a bone, and a pucker may seal the lips.
        gaps = np.tile(fit.least_gaps, (len(NAMES), 1))
        gaps[:, MIDDLE] = np.maximum(0.7 * _JAW_PARTING * wanted[:, jaw_open], 1.5)
        gaps[[REST, CLOSED, BITTEN]] = fit.least_gaps
        poses = mouth.tidy(poses + fit.part(poses, gaps)[:, None] * mouth.jaw)
        poses[[CLOSED]] = fit.close(poses[[CLOSED]])
        poses[[BITTEN]] = fit.bite(poses[[BITTEN]])
    return poses


def _parsed(text: str) -> dict[str, float]:
    words = text.split()
    return dict(zip(words[::2], map(float, words[1::2]), strict=True))


def _arkit_pose(text: str) -> list[float]:
    pose = _parsed(text)
    return [pose.get(re.sub("(Left|Right)$", "*", name), 0.0) for name in ARKIT_NAMES]


def _through_geometry(rig: FaceRig, mouth: Mouth) -> Floats:
    """Return the poses that move the lips, corners and chin as a typical face's, and no more."""
    assert mouth.motion is not None
    poses = [_parsed(_ARKIT_POSES.get(name, "")) for name in NAMES]
    shares = np.array([[pose.get(shape, 0.0) for shape in _TYPICAL] for pose in poses])
    moves = shares @ np.array(list(_TYPICAL.values()))
    targets = np.zeros((len(NAMES), *mouth.motion.shape[1:]))
    targets[:, :3, 1:] = moves[:, :6].reshape(-1, 3, 2)
    targets[:, 3:5] = moves[:, None, 6:] * [[1, 1, 1], [-1, 1, 1]]
    for lip, between in ((1, slice(5, 7)), (2, slice(7, 9))):
        targets[:, between] = 0.7 * targets[:, lip, None] + 0.3 * targets[:, 3:5]
    weights = np.ones(mouth.motion.shape[1:])
    weights[1:3, 1] = weights[3:5, 0] = 2  # the opening and the width are what is read
    weights[5:] = 0.5
    weights[len(PLACES) + 4 :] = 1

    basis = (mouth.motion * weights).reshape(len(mouth.motion), -1)
    at_rest = shape_weights(rig.rules, np.zeros(len(rig.controls))) @ basis
    used, ones = mouth.speaking, np.ones(len(rig.controls))
    fitted = ControlFit(basis, rig.rules, 4 * ones).solve(
        (targets * weights).reshape(len(NAMES), -1) + at_rest,
        mouth.lower * used,
        mouth.upper * used,
        cost=2 * ones,
    )
    return fitted.astype(float)
