"""What lip sync needs to know of a rig: which controls are the mouth's, and what each does."""

from contextlib import suppress
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..errors import FacewrightError
from ..rig.face_rig import FaceRig
from ..rig.finishing.survey import Survey
from ..rig.name_matching import match_names, recognize
from ..rig.names import is_viseme, name_words, named_region
from ..rig.presets import ARKIT_NAMES, ARKIT_REGIONS
from ..rig.rules import shape_weights
from .coarticulation import JAW, LIPS, ROUNDING, TONGUE
from .contact_lips import Lips, find_lips
from .visemes_named import own_shapes

# On the front of a typical face. The last ones are to keep still: nose, cheeks, lids and brows.
PLACES = {
    "chin": (0, -33), "upper lip": (0, 5), "lower lip": (0, -6),
    "left corner": (24, 0), "right corner": (-24, 0),
    "upper left": (12, 5), "upper right": (-12, 5),
    "lower left": (12, -6), "lower right": (-12, -6),
}  # fmt: skip
_STILL = [
    (side * x, y) for x, y in ((13, 45), (45, 12), (35, 48), (31, 73), (31, 90)) for side in (1, -1)
]
# About 3 mm apart. They only place the face's frame: the lips are measured on the mesh itself.
_SKIN_SAMPLES = 20_000
_LEAST_MOTION = 1.0  # millimeters
_PATCH = 3.0
_LEAST_JAW_DROP = 4.0
_CROSSING = 14.0  # a control that raises the lower lip this far past the upper undoes an open jaw
_ENOUGH_SHAPES = 12
_LIP_CONSONANTS = ("PP", "FF", "TH", "DD", "KK", "SS", "NN")
_ROUNDING_SHAPES = ("mouthFunnel", "mouthPucker", "mouthStretch", "mouthDimple", "mouthSmile")


@dataclass(eq=False)
class Mouth:
    """Arrays run over the rig's controls. Geometry is None on a mesh that is not seen as a face."""

    lower: Floats
    upper: Floats
    arkit: Floats  # (ARKit's shapes, C): what each of them is on this rig, by name
    owned: Bools  # the controls of the mouth, jaw and tongue
    moods: Bools  # smiles and frowns, which speech leaves to the performance
    followers: Bools  # those that only close the lips over an open jaw
    spare: Bools  # those that speech has no use for, such as one that slides the mouth aside
    articulators: Ints
    jaw: Floats  # the pose that opens the jaw fully; zeros if there is none
    motion: Floats | None = (
        None  # (S, places, 3): each shape's, at `PLACES` and then the still ones
    )
    strokes: Floats | None = None  # (C, places, 3): each control's, at its farther limit
    lips: Lips | None = None
    defaults: Floats | None = None  # (visemes, C), once `default_visemes` has fitted them

    @property
    def speaking(self) -> Bools:
        """The controls that a fit may use to shape the lips."""
        return self.owned & ~(self.moods | self.followers | self.spare)

    def tidy(self, values: Floats) -> Floats:
        """Return poses (..., C) within their limits, and never sealed farther than they open."""
        values = np.clip(values, self.lower, self.upper)
        if self.followers.any() and self.jaw.any():
            opened = np.maximum(values @ self.jaw / (self.jaw @ self.jaw), 0)[..., None]
            values[..., self.followers] = np.minimum(values[..., self.followers], opened)
        return values


# Rigs are frozen, and an animator who moves a phone should not wait for the survey again.
_MOUTHS: WeakKeyDictionary[FaceRig, Mouth] = WeakKeyDictionary()


def find_mouth(rig: FaceRig) -> Mouth:
    """Return the rig's mouth. It is surveyed once for each rig object."""
    if rig not in _MOUTHS:
        _MOUTHS[rig] = _mouth(rig)
    return _MOUTHS[rig]


def _mouth(rig: FaceRig) -> Mouth:
    mouth, known, placed = _by_names(rig)
    # Whatever the mesh cannot show, on a toy or a painted mouth, is left as the names have it.
    with suppress(FacewrightError):
        survey = Survey(rig, rig.neutral, rig.pose, _SKIN_SAMPLES)
        mouth.motion = _motion(survey)
        farthest = np.diag(np.where(mouth.upper >= -mouth.lower, mouth.upper, mouth.lower))
        mouth.strokes = np.tensordot(_weights(rig, farthest), mouth.motion, axes=1)
        _sort_by_motion(mouth, mouth.strokes, known, placed)
        mouth.jaw = _jaw(rig, mouth, mouth.motion)
        # A consonant's own shape must show, however it happens to move the corners.
        own = own_shapes(rig.control_names)
        mouth.articulators[[own[name] for name in _LIP_CONSONANTS if name in own]] = LIPS
        mouth.articulators[mouth.jaw != 0], mouth.spare[mouth.jaw != 0] = JAW, False
        survey.opening = survey.posed(mouth.jaw) - survey.rest
        mouth.lips = find_lips(survey)
    return mouth


def _by_names(rig: FaceRig) -> tuple[Mouth, Bools, Bools]:
    """Return the mouth, the controls that are ARKit's shapes, and those with a named region."""
    names, (lower, upper) = rig.control_names, rig.limits
    shapes, arkit = recognize(names).shapes, match_names(ARKIT_NAMES, names).weights

    def named(*starts: str) -> Bools:
        hits = [hit for shape, found in shapes.items() if shape.startswith(starts) for hit in found]
        return np.isin(np.arange(len(names)), hits)

    regions = np.array(["mouth" if is_viseme(name) else named_region(name) for name in names], "U8")
    for shape, hits in shapes.items():
        regions[hits] = ARKIT_REGIONS[shape]
    is_tongue = np.array(["tongue" in name_words(name) for name in names])
    kinds = [named("jawOpen", "mouthClose"), is_tongue, named(*_ROUNDING_SHAPES)]
    spare = named("jawLeft", "jawRight", "mouthLeft", "mouthRight")
    if named("mouth").sum() >= _ENOUGH_SHAPES:  # the others may be correctives without drivers
        spare |= ~named("") & ~np.array([is_viseme(name) for name in names])
    mouth = Mouth(
        lower,
        upper,
        arkit,
        owned=regions == "mouth",
        moods=named("mouthSmile", "mouthFrown"),
        followers=named("mouthClose"),
        spare=spare,
        articulators=np.select(kinds, [JAW, TONGUE, ROUNDING], LIPS),
        jaw=arkit[ARKIT_NAMES.index("jawOpen")] * upper,
    )
    return mouth, named(""), regions != ""


def _sort_by_motion(mouth: Mouth, strokes: Floats, known: Bools, placed: Bools) -> None:
    """Say what the controls are that names did not explain, by how they move the skin."""
    travel = np.linalg.norm(strokes, axis=2)
    at_mouth = travel[:, : len(PLACES)].max(axis=1)
    cheeks, eyes = (part.max(axis=1) for part in np.split(travel[:, len(PLACES) :], [4], axis=1))
    mouth.owned |= ~placed & (
        at_mouth > np.max([cheeks / 1.5, 2 * eyes], axis=0).clip(_LEAST_MOTION)
    )
    unknown = mouth.owned & ~known

    chin, top, bottom, left, right = strokes[:, :5].transpose(1, 2, 0)
    widening, parting = np.abs(left[0] - right[0]), top[1] - bottom[1]
    corners = np.abs(strokes[:, 3:5]).max(axis=1)
    lips = np.abs(strokes[:, [1, 2, 5, 6, 7, 8], 1]).max(axis=1)
    mouth.moods |= unknown & (corners[:, 1] > 1.15 * np.maximum(lips, corners[:, 0]).clip(2.5))
    mouth.followers |= unknown & (mouth.lower == 0) & (parting < -_CROSSING)
    mouth.spare |= unknown & (np.abs(bottom[0]) > np.linalg.norm(bottom[1:], axis=0).clip(3))
    mouth.articulators[unknown & (widening > np.maximum(np.abs(parting) / 2, 2))] = ROUNDING
    mouth.articulators[unknown & (-chin[1] > np.maximum(widening, _LEAST_JAW_DROP))] = JAW
    mouth.articulators[mouth.followers] = JAW


def _jaw(rig: FaceRig, mouth: Mouth, motion: Floats) -> Floats:
    """Return the named jaw if it works, else what drops the chin, else what parts the lips."""
    poses = np.vstack([np.diag(mouth.upper * mouth.owned), np.diag(mouth.lower * mouth.owned)])
    chin, top, bottom = (_weights(rig, poses) @ motion[:, :3, 1]).T
    if -(_weights(rig, mouth.jaw) @ motion[:, 0, 1]) < _LEAST_JAW_DROP <= -chin.min():
        return np.asarray(poses[chin.argmin()])
    if not mouth.jaw.any() and (top - bottom).max() > _LEAST_MOTION:
        return np.asarray(poses[(top - bottom).argmax()])
    return mouth.jaw


def _weights(rig: FaceRig, poses: Floats) -> Floats:
    return shape_weights(rig.rules, poses) - shape_weights(rig.rules, np.zeros(len(rig.controls)))


def _motion(survey: Survey) -> Floats:
    skin, to_face = survey.skin, survey.to_face
    chart, depth = (
        survey.anatomy.chart(to_face.inverse().apply(skin.positions)),
        skin.positions[:, 2],
    )
    moves = []
    for place in (*PLACES.values(), *_STILL):
        distances = np.linalg.norm(chart - place, axis=1)
        near = np.flatnonzero(distances < distances.min() + _PATCH)
        front = near[depth[near] > depth[near].max() - 5]
        # One sample would lie farther from its place on one side than on the other.
        shares = 1 - (distances[front] - distances.min()) / _PATCH
        samples = skin.points[front].sample(survey.rig.deltas)
        moves.append(np.average(samples, axis=1, weights=shares))
    return np.asarray(to_face.scale * np.stack(moves, axis=1) @ to_face.rotation.T)
