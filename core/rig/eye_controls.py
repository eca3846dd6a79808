"""Which controls blink and which turn the eyes, found without their names.

Markers on the skin cannot see an eyeball, and a lid must shut however far it has to travel.
"""

from collections import Counter

import numpy as np

from ..arrays import Bools, Floats
from ..geometry.sampling import connected_pieces
from .anatomy import EYE_HEIGHT, find_anatomy
from .capture import GAZE_SHAPES
from .face_rig import FaceRig
from .name_matching import NameMap
from .skin import find_skin, stroke_controls

# Millimeters in the face's frame.
_LEAST_BLINK, _LEAST_GAZE = 5.0, 1.5
_EYEBALL_WIDTHS = (12.0, 60.0)
_BROW_HEIGHT, _CHEEK_HEIGHT = 90.0, 35.0


def find_eye_controls(rig: FaceRig) -> NameMap:
    """Return, for those of ARKit's blinks and looks that the rig has, the control and its value."""
    skin = find_skin(rig)
    anatomy, strokes = find_anatomy(skin), stroke_controls(rig)
    to_face, pieces = anatomy.to_face, connected_pieces(rig.neutral)
    vertices, skin = to_face.apply(rig.neutral.positions), skin.moved(to_face)
    x, y, _ = skin.positions.T
    falls = -skin.strokes[:, 1]
    elsewhere = np.abs(skin.strokes[(y > _BROW_HEIGHT) | (y < _CHEEK_HEIGHT)]).max(
        axis=(0, 1), initial=0
    )

    looks, blinks = [], []
    for side in (1, -1):
        center = np.array([side * anatomy.eye_width, EYE_HEIGHT])
        front = _front_of_eyeball(vertices, pieces, center)
        turns = np.zeros((len(strokes), 2))
        if front.any():
            moved = np.array([rig.pose(stroke)[front].mean(axis=0) for stroke in strokes])
            turns = (to_face.apply(moved) - vertices[front].mean(axis=0))[:, :2] * [1, -1]
        looks.append(turns)
        lid = np.hypot(x - center[0], y - center[1]) < 12
        blinks.append(np.quantile(falls[lid], 0.95, axis=0) if lid.any() else 0 * elsewhere)

    chosen = {}
    for eye, blink in enumerate(("eyeBlinkLeft", "eyeBlinkRight")):
        turns, fall = looks[eye], blinks[eye]
        for axis, pair in enumerate(GAZE_SHAPES[eye]):
            for sign, shape in zip((1, -1), pair, strict=True):
                along = sign * turns[:, axis] - np.abs(turns[:, 1 - axis])
                chosen[shape] = _best(
                    along, along > _LEAST_GAZE, np.abs(looks[1 - eye]).max(axis=1)
                )
        shuts = (fall > _LEAST_BLINK) & (elsewhere < 0.3 * fall)
        shuts &= np.abs(turns).max(axis=1) < 0.4 * fall
        chosen[blink] = _best(fall, shuts, np.abs(blinks[1 - eye]))

    uses = Counter(chosen.values())
    return {
        shape: {
            rig.control_names[np.abs(strokes[row]).argmax()]: float(strokes[row].sum()) / uses[row]
        }
        for shape, row in chosen.items()
        if row is not None
    }


def _best(travel: Floats, eligible: Bools, other_eye: Floats) -> int | None:
    """Return the stroke that goes furthest, preferring one that leaves the other eye alone."""
    scores = np.where(eligible, travel - 0.3 * other_eye, -np.inf)
    return int(scores.argmax()) if eligible.any() else None


def _front_of_eyeball(vertices: Floats, pieces: np.ndarray, center: Floats) -> Bools:
    """Return the foremost vertices of the round, separate pieces around a place (2,)."""
    front = np.zeros(len(vertices), bool)
    for piece in np.unique(pieces[np.linalg.norm(vertices[:, :2] - center, axis=1) < 12]):
        own = pieces == piece
        width, height, depth = np.ptp(vertices[own], axis=0)
        if _EYEBALL_WIDTHS[0] < width < _EYEBALL_WIDTHS[1] and 0.8 < height / width < 1.25:
            front |= own & (vertices[:, 2] >= vertices[own, 2].max() - 0.15 * depth)
    return front
