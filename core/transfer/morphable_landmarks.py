"""Named landmarks on a model's mean head, carried over from a guide head that has them."""

from collections.abc import Mapping

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import Floats
from ..errors import FacewrightError
from ..geometry.rigid import Similarity
from ..progress import Steps
from ..rig.face_rig import FaceRig
from .matching.workflow import find_correspondence_steps
from .morphable import MorphableModel
from .morphable_fit import ModelSkin
from .morphable_picture import FEWEST_LANDMARKS, SENSOR, PictureCamera

_REACH = 0.008  # meters on the guide; a mask has nothing this near the ears
_FROM_THE_FRONT = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])


def carry_landmarks_steps(
    model: MorphableModel, guide: FaceRig, places: Mapping[str, Floats]
) -> Steps[tuple[dict[str, int], Floats]]:
    """Return the model's vertex for each place that it has, and the turn from the guide's axes."""
    match = yield from find_correspondence_steps(guide, model.mean)
    vertices = np.unique(ModelSkin(model).outer)
    on_guide = match.points[vertices].sample(guide.neutral.positions)
    gaps, nearest = cKDTree(on_guide).query(np.array(list(places.values())))
    found = {
        name: int(vertex)
        for name, vertex, gap in zip(places, vertices[nearest], gaps, strict=True)
        if gap < _REACH
    }
    if len(found) < FEWEST_LANDMARKS:
        raise FacewrightError(
            "The model's features cannot be found. Use a landmark file that gives each vertex."
        )
    return found, match.to_target.rotation


def portrait_camera(points: Floats, from_guide: Floats, size: tuple[int, int]) -> PictureCamera:
    """Return a camera that faces the points, for a guide that looks along -Y with Z up."""
    turn, lens = _FROM_THE_FRONT @ from_guide.T, 50.0
    seen = points @ turn.T
    distance = lens / SENSOR * max(size) * np.ptp(seen, axis=0).max() / (0.5 * min(size))
    return PictureCamera(Similarity(turn, -seen.mean(axis=0) - [0, 0, distance]), lens, size)
