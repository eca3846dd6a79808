"""From an actor's landmarks to the standard face's motion.

One camera sees no depth, and the model's landmarks wobble. So their motion in the plane of the
face is explained by a few shapes of a reference head, and those shapes move the standard face.
"""

import numpy as np
from scipy.ndimage import maximum_filter1d

from ..arrays import Floats
from ..rig.anatomy import find_anatomy
from ..rig.face_rig import FaceRig
from ..rig.skin import find_skin
from ..signals import interpolated
from ..solve import standard_face
from ..solve.box_qp import BoxQP
from ..solve.standard_binding import standard_places
from .clip_head import Head, evened, without_turns
from .clip_landmarks import NAMES, rows
from .clip_signals import Timeline

# What the model can see, as ARKit's shapes, with the millimeters of motion that each must exceed.
_SHAPES = {
    "jawOpen": 0.0, "jawOpen mouthClose": 2.0, "mouthPucker": 0.6, "mouthFunnel": 1.0,
    "mouthShrugUpper": 1.0, "mouthShrugLower": 1.5, "mouthRollLower": 1.0, "mouthRollUpper": 2.0,
    "mouthLeft": 2.0, "mouthRight": 2.0, "jawLeft": 3.0, "jawRight": 3.0, "browInnerUp": 1.0,
    "mouthSmile*": 0.7, "mouthFrown*": 1.0, "mouthStretch*": 0.7, "mouthUpperUp*": 0.5,
    "mouthLowerDown*": 0.8, "browOuterUp*": 0.8, "browDown*": 1.0,
}  # fmt: skip
_THRESHOLDS = {
    name.replace("*", side): least for name, least in _SHAPES.items() for side in ("Left", "Right")
}
_JAW, _SMILES = 0, [list(_THRESHOLDS).index(f"mouthSmile{side}") for side in ("Left", "Right")]
_STANDARD = np.array([standard_face.MARKERS.index(name) for name in NAMES])
_LIPS = rows("UpperLip", "UpperLipInner", "LowerLipInner", "LowerLip", "MouthCorner")
_BROWS = rows("BrowInner", "BrowMid", "BrowOuter")
_UPPER_FACE = np.concatenate([_BROWS, rows("Forehead", "Glabella")])
_LOWER_FACE = np.concatenate([_LIPS, rows("Chin", "ChinUpper", "ChinSide", "CheekLower")])
_UPPER, _LOWER = rows("UpperLipInner")[0], rows("LowerLipInner")[0]
_GAP_WEIGHT = 5.0
_RIDGE = 1.5  # square millimeters for a whole shape
_FALSE_SINKING = 0.7
_NARROWING = 1.8  # the model shows about half of a pucker
_WIDEST_MOUTH = 57.0  # millimeters, of a face at rest


def reference_shapes(reference: FaceRig) -> Floats:
    """Return how a head with ARKit's controls moves the standard markers (S, M, 3)."""
    skin = find_skin(reference)
    anatomy = find_anatomy(skin)
    samples = standard_places(skin.moved(anatomy.to_face), anatomy.chart(skin.positions))
    points, controls = skin.points[samples], reference.control_names
    part = 0.4  # speech stays below this, and in-betweens bend the way beyond
    poses = part * np.array([np.isin(controls, name.split()) for name in _THRESHOLDS])
    motion = reference.pose_points(points, poses) - points.sample(reference.neutral.positions)
    shapes = anatomy.to_face.turn(motion) / part
    shapes[:, standard_face.SKULL] = 0
    return shapes


def expression(
    landmarks: Floats, head: Head, closures: Floats, shapes: Floats, timeline: Timeline
) -> Floats:
    """Return the standard markers' motion (F, M, 3) for landmarks (F, K, 3) in the face's frame."""
    flat = without_turns(landmarks, head, timeline.rate)
    # Allowing for the head's turns may close the lips, but never parts them.
    apart = np.minimum(*(each[:, _UPPER, 1] - each[:, _LOWER, 1] for each in (landmarks, flat)))
    gaps = _lip_gaps(apart, timeline)
    flat[:, _UPPER_FACE] = _without_blinks(flat[:, _UPPER_FACE], closures)
    basis = shapes[:, _STANDARD, :2]
    motion = evened(flat - _neutral(flat, gaps, basis, timeline), head)
    motion[:, _UPPER_FACE] = timeline.blurred(motion[:, _UPPER_FACE], 0.07)
    motion = timeline.blurred(timeline.steadied(motion, 0.35), 0.015)

    # The model stretches the whole face as the jaw drops, and so the upper lip seems to sink.
    sinking = motion[:, rows("UpperLip", "UpperLipInner"), 1].mean(axis=1).clip(max=0)
    motion[:, _LOWER_FACE, 1] -= _FALSE_SINKING * sinking[:, None]
    left, right = rows("MouthCorner")
    narrowing = (motion[:, right, 0] - motion[:, left, 0] - 2).clip(0) / 2
    motion[:, _LIPS, 0] -= (
        (_NARROWING - 1) * narrowing[:, None] * standard_face.REST[_STANDARD[_LIPS], 0] / 24
    )
    # The lower lip makes up what the model got wrong of the gap.
    error = gaps - (motion[:, _UPPER, 1] - motion[:, _LOWER, 1])
    motion[:, rows("LowerLipInner", "LowerLip"), 1] -= 0.7 * error[:, None]
    motion[:, rows("UpperLipInner", "UpperLip"), 1] += 0.3 * error[:, None]

    weights = _fit(motion, gaps, basis, standard_face.lip_gaps(shapes))
    weights = timeline.steadied(weights, 0.03).clip(0)
    moved = np.tensordot(weights, shapes, axes=1)
    # Smoothing must not reopen lips that met.
    error = gaps - standard_face.lip_gaps(moved)
    moved[:, standard_face.markers("LowerLipInner", "LowerLip"), 1] -= error[:, None]
    return moved


def _lip_gaps(measured: Floats, timeline: Timeline) -> Floats:
    """Return the true gap (F,) between the lips, in millimeters.

    The model leaves closed lips 0.5 to 2 mm apart, by the person, and more in the quick closure
    of a p, b or m. It also reads a narrow opening as narrower still.
    """
    measured = timeline.steadied(measured, 0.25)
    reach = max(round(0.08 * timeline.rate), 1)

    def surroundings(part: Floats) -> Floats:
        sides = [
            maximum_filter1d(part, 2 * reach + 1, origin=origin, mode="nearest")
            for origin in (-reach, reach)
        ]
        # A slope is no dip: both sides must rise.
        rises = np.array(sides) - part
        dips: Floats = np.minimum(rises.mean(axis=0), 4 * rises.min(axis=0))
        return dips

    resting = float(np.clip(np.quantile(measured, 0.05), 0.4, 1.8)) + 0.7
    closed = np.minimum(resting + 0.25 * timeline.each_visit(surroundings, measured), 3.3)
    return np.interp(measured - closed, [0, 2.5, 15, 80], [0, 4, 17, 82])


def _without_blinks(points: Floats, closures: Floats) -> Floats:
    """Bridge the brows over blinks, in which the model pulls them down."""
    lids = closures.max(axis=1)
    blinking = maximum_filter1d(lids, 3) > 0.15
    if blinking.mean() > 0.8:
        return points
    frames, bridged = np.arange(len(points)), points.copy()
    bridged[blinking] = interpolated(frames[blinking], frames[~blinking], points[~blinking])
    return bridged


def _neutral(flat: Floats, gaps: Floats, basis: Floats, timeline: Timeline) -> Floats:
    """Return the actor's landmarks (K, 2) at rest, even if the clip never shows them so."""
    left, right = rows("MouthCorner")
    widths = flat[:, left, 0] - flat[:, right, 0]
    # Of the frames with closed lips, a smile is wider than most, and a pucker narrower.
    usual = np.clip(np.median(widths[gaps <= np.quantile(gaps, 0.3)]), 47, 54)
    effort = timeline.blurred(gaps + 0.4 * np.abs(widths - usual), 0.12)
    calm = effort <= max(np.quantile(effort, 0.1), effort.min() + 0.3)
    neutral: Floats = np.median(flat[calm], axis=0)

    smile = basis[_SMILES].sum(axis=0)
    excess = max(np.median(widths[calm]) - _WIDEST_MOUTH, 0)
    neutral -= smile * min(1.5 * excess / (smile[left, 0] - smile[right, 0]), 0.7)
    jaw = basis[_JAW]
    neutral -= jaw * np.median(gaps[calm]) / (jaw[_UPPER, 1] - jaw[_LOWER, 1])
    neutral[_UPPER_FACE] = np.median(flat[:, _UPPER_FACE], axis=0)
    return neutral


def _fit(motion: Floats, gaps: Floats, basis: Floats, partings: Floats) -> Floats:
    """Return the shapes' weights (F, S) that best make the motion (F, K, 2) and the gaps."""
    trust = np.full((len(NAMES), 1), 0.4)
    trust[_LIPS] = trust[_BROWS] = 1
    trust[rows("Chin", "ChinUpper")] = 0.6
    trust[rows("MouthCorner")] = 1.5
    columns = (basis * trust).reshape(len(basis), -1)
    # The corners fall as the lips round or part, which must not make speech look sad.
    left, right = rows("MouthCorner")
    speaking = (motion[:, right, 0] - motion[:, left, 0] - 3).clip(0) + gaps / 5
    frowns = np.outer(speaking, ["Frown" in name for name in _THRESHOLDS])
    costs = (list(_THRESHOLDS.values()) + frowns) * np.linalg.norm(columns, axis=1)
    columns = np.column_stack([columns, _GAP_WEIGHT * partings])
    targets = np.column_stack([(motion * trust).reshape(len(motion), -1), _GAP_WEIGHT * gaps])
    # The model shows less of the chin's fall than the lip's, so the jaw comes first.
    ridges = [_RIDGE * (4 if "LowerDown" in name else 1) for name in _THRESHOLDS]
    solver = BoxQP(columns @ columns.T + np.diag(ridges))
    return solver.solve(targets, np.zeros(len(basis)), np.ones(len(basis)), costs, basis=columns)
