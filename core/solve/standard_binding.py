"""Binding the standard face's markers to any rig, by where its lips, nose and eyes are."""

from dataclasses import replace

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..markers.prior import MM, ShapePrior
from ..markers.take import MarkerTake
from ..rig.anatomy import find_anatomy
from ..rig.face_rig import FaceRig
from ..rig.skin import Skin, find_skin
from .actor import chosen_neutral, marker_columns
from .binding import BindingGuide, MarkerBinding, Role
from .binding_edits import onto_rig, placed_exactly, set_role
from .settings import BindSettings
from .standard_face import ANATOMY, IRISES, MARKERS, REST, SKULL, markers

_UPPER_LIP, _LOWER_LIP = markers("UpperLip", "UpperLipInner"), markers("LowerLip", "LowerLipInner")
_MOUTH = np.concatenate([_UPPER_LIP, _LOWER_LIP, markers("MouthCorner")])
_UNLIKE_A_FACE = (12.0, 24.0)  # millimeters from the standard face
_ELSEWHERE = 0.5  # the confidence of markers away from the mouth, where speech is read


def standard_binding(
    rig: FaceRig, take: MarkerTake, settings: BindSettings, guide: BindingGuide
) -> MarkerBinding:
    """Return the binding of a standard take. Unguided, it is the same for every clip and actor."""
    skin = find_skin(rig)
    binding, places = _by_anatomy(rig, skin, take), {}
    if guide.previous and guide.previous.names == take.names:
        old = onto_rig(guide.previous, rig)
        binding = replace(binding, roles=old.roles, confidences=old.confidences)
        places = {old.names[each]: old.anchors[each] for each in np.flatnonzero(old.placed)}
    for name, position in {**places, **guide.landmarks}.items():
        binding = placed_exactly(binding, rig, skin, binding.index(name), position)
    for name in settings.excluded:
        binding = set_role(binding, name, Role.EXCLUDED)
    if not guide.has_neutral:
        return binding
    prior = ShapePrior.smooth(binding.neutral / binding.scale)
    neutral, frame, source = chosen_neutral(take, guide, take.names, prior)
    return replace(
        binding, neutral=binding.scale * neutral, neutral_frame=frame, neutral_take=source
    )


def _by_anatomy(rig: FaceRig, rig_skin: Skin, take: MarkerTake) -> MarkerBinding:
    anatomy = find_anatomy(rig_skin)
    samples = standard_places(rig_skin.moved(anatomy.to_face), anatomy.chart(rig_skin.positions))
    roles = np.full(len(MARKERS), Role.FACE, np.uint8)
    roles[SKULL], roles[IRISES] = Role.HEAD, Role.EXCLUDED
    confidences = np.full(len(MARKERS), _ELSEWHERE)
    confidences[_MOUTH] = confidences[SKULL] = 1
    misses = np.linalg.norm(anatomy.to_face.apply(rig_skin.positions[samples]) - REST, axis=1)
    order = np.argsort(marker_columns(take, MARKERS))
    return MarkerBinding(
        names=take.names,
        roles=roles[order],
        points=rig_skin.points[samples[order]],
        anchors=rig_skin.positions[samples[order]],
        neutral=anatomy.to_face.inverse().apply(REST[order]),
        scale=1 / (MM * anatomy.to_face.scale),
        confidences=confidences[order],
        placed=np.zeros(len(MARKERS), bool),
        fit_confidence=float(np.interp(np.median(misses), _UNLIKE_A_FACE, [1, 0])),
        neutral_frame=0,
        neutral_take="the standard face",
        vertex_count=len(rig.neutral.positions),
    )


def standard_places(skin: Skin, chart: Floats) -> Ints:
    """Return each marker's sample of a skin in the face's frame, whose chart (N, 2) is given."""
    wanted = ANATOMY.chart(REST)
    opening = _opening(skin, chart)
    chosen = []
    for marker, place in enumerate(wanted):
        eligible = np.ones(len(chart), bool)
        if opening is not None and marker in (*_UPPER_LIP, *_LOWER_LIP):
            lower, seam = _lower_lip(skin, chart, opening, place[0])
            eligible, place = lower == (marker in _LOWER_LIP), place + np.array([0, seam])
        chosen.append(_foremost(skin, chart, place, eligible))
    return np.array(chosen)


def _foremost(skin: Skin, chart: Floats, place: Floats, eligible: Bools) -> int:
    # The back of the head has the same places on the chart.
    distances = np.linalg.norm(chart - place, axis=1) + 1000 * ~eligible
    distances += np.maximum(-70 - skin.positions[:, 2], 0)
    near = np.flatnonzero(distances < distances.min() + 2)
    front = near[skin.positions[near, 2] > skin.positions[near, 2].max() - 5]
    return int(front[distances[front].argmin()])


def _opening(skin: Skin, chart: Floats) -> Floats | None:
    """Return how far (N,) each sample falls in the stroke that parts the lips most, if one does."""
    middle = (np.abs(chart[:, 0]) < 8) & (skin.positions[:, 2] > -25)
    upper, lower = (middle & (np.abs(chart[:, 1] - height) < 4) for height in (8, -10))
    if not (upper.any() and lower.any()):
        return None
    parting = skin.strokes[upper, 1].mean(axis=0) - skin.strokes[lower, 1].mean(axis=0)
    return -skin.strokes[:, 1, parting.argmax()] if parting.max() > 2 else None


def _lower_lip(skin: Skin, chart: Floats, falls: Floats, across: float) -> tuple[Bools, float]:
    """Return which samples go with the lower lip at a place along the mouth, and the seam there."""
    column = (np.abs(chart[:, 0] - across) < 3) & (np.abs(chart[:, 1]) < 12)
    column &= (skin.positions[:, 2] > -30) & (skin.normals[:, 2] > 0.3)
    if not column.any():
        return chart[:, 1] < 0, 0.0
    lower = falls > np.quantile(falls[column], [0.1, 0.9]).mean()
    return lower, float(np.quantile(chart[column, 1], lower[column].mean()))
