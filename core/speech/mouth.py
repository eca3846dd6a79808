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
_LEAST_MOTION = 1.0  # millimeters
_LEAST_JAW_DROP = 4.0
_CROSSING = 7.0  # a control that raises the lower lip this far past the upper undoes an open jaw
_ROUNDING_SHAPES = ("mouthFunnel", "mouthPucker", "mouthStretch", "mouthDimple", "mouthSmile")
_MOODS = ("mouthSmile", "mouthFrown")


@dataclass(eq=False)
class Mouth:
    """Arrays run over the rig's controls. Geometry is None on a mesh that is not seen as a face."""

    lower: Floats
    upper: Floats
    arkit: Floats  # (ARKit's shapes, C): what each of them is on this rig, by name
    owned: Bools  # the controls of the mouth, jaw and tongue
    moods: Bools  # smiles and frowns, which speech leaves to the performance
    followers: Bools  # those that only close the lips over an open jaw
    articulators: Ints
    jaw: Floats  # the pose that opens the jaw fully; zeros if there is none
    motion: Floats | None  # (S, places, 3): each shape's, at `PLACES` and then the still ones
    strokes: Floats | None  # (C, places, 3): each control's, at its farther limit
    lips: Lips | None
    defaults: Floats | None = None  # (visemes, C), once `default_visemes` has fitted them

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
    names, (lower, upper) = rig.control_names, rig.limits
    preset, shapes = recognize(names)
    arkit = match_names(ARKIT_NAMES, names).weights
    if preset and preset.expressions:
        shapes = {shape: hits for shape, hits in shapes.items() if not shape.startswith(_MOODS)}

    def named(*starts: str) -> Bools:
        hits = [hit for shape, found in shapes.items() if shape.startswith(starts) for hit in found]
        return np.isin(np.arange(len(names)), hits)

    regions = np.array(["mouth" if is_viseme(name) else named_region(name) for name in names], "U8")
    for shape, hits in shapes.items():
        regions[hits] = ARKIT_REGIONS[shape]
    owned, followers, is_jaw = regions == "mouth", named("mouthClose"), named("jawOpen")
    rounds, jaw = named(*_ROUNDING_SHAPES), arkit[ARKIT_NAMES.index("jawOpen")] * upper
    is_tongue = np.array(["tongue" in name_words(name) for name in names])

    motion = strokes = lips = None
    with suppress(FacewrightError):
        survey = Survey(rig, rig.neutral, rig.pose)
        motion = _motion(survey)
        farthest = np.diag(np.where(upper >= -lower, upper, lower))
        strokes = np.tensordot(_weights(rig, farthest), motion, axes=1)
        travel = np.linalg.norm(strokes, axis=2)
        at_mouth, elsewhere = travel[:, : len(PLACES)].max(1), travel[:, len(PLACES) :]
        owned |= (
            (regions == "") & (at_mouth > _LEAST_MOTION) & (elsewhere[:, 4:].max(1) < at_mouth / 2)
        )
        unknown = owned & ~named("")
        chin, top, bottom, left, right = strokes[:, :5].transpose(1, 2, 0)
        widening = np.abs(left[0] - right[0])
        is_jaw |= unknown & (-chin[1] > np.maximum(_LEAST_JAW_DROP / 2, widening))
        rounds |= unknown & (
            widening > np.maximum(2 * _LEAST_MOTION, np.abs(top[1] - bottom[1]) / 2)
        )
        followers |= unknown & (lower == 0) & (bottom[1] - top[1] > 2 * _CROSSING)

        poses = np.vstack([np.diag(upper * owned), np.diag(lower * owned)])
        moves = np.tensordot(_weights(rig, poses), motion[:, :3, 1], axes=1)
        drops, partings = -moves[:, 0], moves[:, 1] - moves[:, 2]
        if -(_weights(rig, jaw) @ motion[:, 0, 1]) < _LEAST_JAW_DROP <= drops.max():
            jaw = poses[drops.argmax()]
        elif not jaw.any() and partings.max() > _LEAST_MOTION:
            jaw = poses[partings.argmax()]
        is_jaw |= jaw != 0
        survey.opening = survey.posed(jaw) - survey.rest
        lips = find_lips(survey)

    articulators = np.select([is_jaw | followers, is_tongue, rounds], [JAW, TONGUE, ROUNDING], LIPS)
    return Mouth(
        lower, upper, arkit, owned, named(*_MOODS), followers, articulators, jaw, motion, strokes, lips
    )  # fmt: skip


def _weights(rig: FaceRig, poses: Floats) -> Floats:
    return shape_weights(rig.rules, poses) - shape_weights(rig.rules, np.zeros(len(rig.controls)))


def _motion(survey: Survey) -> Floats:
    skin, to_face = survey.skin, survey.to_face
    chart, depth = (
        survey.anatomy.chart(to_face.inverse().apply(skin.positions)),
        skin.positions[:, 2],
    )
    chosen = []
    for place in (*PLACES.values(), *_STILL):
        distances = np.linalg.norm(chart - place, axis=1)
        near = np.flatnonzero(distances < distances.min() + 2)
        front = near[depth[near] > depth[near].max() - 5]
        chosen.append(front[distances[front].argmin()])
    moves = skin.points[np.array(chosen)].sample(survey.rig.deltas)
    return np.asarray(to_face.scale * moves @ to_face.rotation.T)
