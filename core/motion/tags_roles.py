"""Which of a face's controls shut its eyes, make it smile and move its mouth in speech."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..arrays import Floats
from ..errors import FacewrightError
from ..rig.anatomy import find_anatomy
from ..rig.eye_controls import find_eye_controls
from ..rig.face_rig import FaceRig
from ..rig.name_matching import recognize
from ..rig.names import is_viseme, name_words
from ..rig.skin import find_skin, stroke_controls

_LEFT, _RIGHT, _SMILE, _OPENING, _ROUNDING = range(5)
_ARKIT = (
    ("eyeBlinkLeft",),
    ("eyeBlinkRight",),
    ("mouthSmileLeft", "mouthSmileRight"),
    ("jawOpen",),
    ("mouthFunnel", "mouthPucker"),
)
_EYES, _MOUTH = {"eye", "eyes", "lid", "lids", "eyelid", "eyelids"}, {"jaw", "mouth", "lips"}
_SMILES = {"smile", "smiling", "grin", "happy", "joy"}
_VOWELS = dict.fromkeys(
    ("a", "aa", "ae", "ah", "ai", "e", "o", "oh", "open"), _OPENING
) | dict.fromkeys(("u", "ou", "oo", "wq"), _ROUNDING)
_LEAST_LIFT, _LEAST_DROP = 2.5, 4.0  # millimeters of a lip's corner, and of the chin


@dataclass(frozen=True, eq=False)
class Roles:
    """The lids' closure (left, right), the smile, the mouth's opening and the lips' rounding."""

    names: tuple[str, ...]
    table: Floats  # (C, 5): how much of each a control's value of one gives

    def weights(self, names: Sequence[str]) -> Floats:
        rows = dict(zip(self.names, self.table, strict=True))
        return np.array([rows.get(name, np.zeros(5)) for name in names], np.float32)

    def fit(self, names: Sequence[str]) -> bool:
        """Whether curves with these names have most of the controls that play a role."""
        playing = {name for name, row in zip(self.names, self.table, strict=True) if row.any()}
        return 2 * len(playing.intersection(names)) > len(playing)

    def blind_to(self) -> list[str]:
        """Return the tags that cannot be found."""
        has = self.table.any(axis=0)
        found = {"blink": has[_LEFT] and has[_RIGHT], "smile": has[_SMILE], "speech": has[3:].any()}
        return [tag for tag, possible in found.items() if not possible]

    def warnings(self) -> list[str]:
        tags = " or ".join(self.blind_to())
        return [f"No control was found to tag {tags} by. Mark those by hand."] if tags else []


@lru_cache(maxsize=32)
def roles_by_name(names: tuple[str, ...]) -> Roles:
    """Go by the known conventions, and then by plain words such as `Eyes_Closed`."""
    table, shapes = np.zeros((len(names), 5)), recognize(names).shapes
    by_words = np.reshape([_by_words(name) for name in names], (-1, 5))
    for role, known in enumerate(_ARKIT):
        rows = list({row for shape in known for row in shapes.get(shape, [])})
        rows = rows or np.flatnonzero(by_words[:, role]).tolist()
        if role == _SMILE:
            table[rows, role] = [0.5 if _side(names[row]) else 1 for row in rows]
        else:
            table[rows, role] = 1
    # VRM has a blink of both eyes beside those of each.
    table[by_words[:, _LEFT] & by_words[:, _RIGHT] & ~table.any(axis=1), :2] = 1
    for row in np.flatnonzero(~table.any(axis=1)):
        ending = "".join(name_words(names[row])[-1:])
        if is_viseme(names[row]) and ending in _VOWELS:
            table[row, _VOWELS[ending]] = 1
    return Roles(names, table)


def roles_of_rig(rig: FaceRig) -> Roles:
    """Go by names, and by how the controls move the skin for whatever names leave out."""
    names = tuple(rig.control_names)
    lower, upper = rig.limits
    named = roles_by_name(names)
    table = named.table / np.where(upper > 0, upper, np.minimum(lower, -1e-9))[:, None]
    if named.blind_to():
        with suppress(FacewrightError):  # a mesh that is not seen as a face
            table = np.where(table.any(axis=0), table, _by_motion(rig))
    return Roles(names, table)


def _by_words(name: str) -> list[bool]:
    words, side = set(name_words(name)), _side(name)
    of_eyes = bool(words & _EYES)
    shuts = bool(words & {"blink", "blinking"} or (of_eyes and words & {"close", "closed", "shut"}))
    return [
        shuts and side != "right",
        shuts and side != "left",
        bool(words & _SMILES) and not (of_eyes or shuts or words & {"brow", "brw"}),
        bool(words & _MOUTH and words & {"open", "drop"}) or words == {"jaw"},
        bool(words & {"pucker", "funnel", "kiss", "purse"}),
    ]


def _side(name: str) -> str:
    return next((word for word in name_words(name) if word in ("left", "right")), "")


def _by_motion(rig: FaceRig) -> Floats:
    table, strokes = np.zeros((len(rig.controls), 5)), stroke_controls(rig)
    eyes = find_eye_controls(rig)
    for role in (_LEFT, _RIGHT):
        for name, value in eyes.get(_ARKIT[role][0], {}).items():
            row = rig.control_names.index(name)
            table[row, role] = 1 / rig.limits[int(value > 0)][row]
    skin = find_skin(rig)
    anatomy = find_anatomy(skin)
    chart, skin = anatomy.chart(skin.positions), skin.moved(anatomy.to_face)

    def motion(x: float, y: float) -> Floats:
        """Return each stroke's motion (3, S) of the skin at a place on a typical face."""
        away = np.linalg.norm(chart - (x, y), axis=1) - 0.3 * skin.positions[:, 2]
        return np.asarray(skin.strokes[np.argsort(away)[:8]].mean(axis=0))

    def give(role: int, scores: Floats, least: float, share: float = 1.0) -> None:
        if scores.max(initial=0) > least:
            stroke = strokes[scores.argmax()]
            table[:, role] += share * stroke / (stroke @ stroke)

    chin, left, right = motion(0, -33), motion(25, 0), motion(-25, 0)
    for corner, outward in ((left, 1), (right, -1)):  # a smile pulls a corner up and out
        give(_SMILE, np.minimum(corner[1], 2 * outward * corner[0]), _LEAST_LIFT, 0.5)
    give(_OPENING, -chin[1] - np.abs(chin[0]), _LEAST_DROP)
    give(_ROUNDING, np.minimum(-left[0], right[0]) - np.abs(chin[1]), _LEAST_LIFT)
    return table
