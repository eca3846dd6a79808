"""The points of a face that an animator grabs first, found without the names of its shapes."""

import numpy as np

from ..arrays import Floats
from .anatomy import find_anatomy
from .face_rig import FaceRig
from .skin import find_skin

# On the chart of a typical face: millimeters out from the midline, and above the lips.
_MIDLINE = {"Upper Lip": 5.0, "Lower Lip": -6.0, "Chin": -32.0}
_PAIRED = {
    "Lip Corner": (26.5, 0.0),
    "Cheek": (40.0, 38.0),
    "Lower Lid": (32.0, 63.0),
    "Upper Lid": (32.0, 75.0),
    "Inner Brow": (18.0, 85.0),
    "Outer Brow": (44.0, 88.0),
}
_LEAST_BLINK = 4.0  # millimeters
_LAYER = 2.5  # skin this near on the chart, and much farther forward, hides a vertex


def key_handles(rig: FaceRig) -> dict[str, int]:
    """Return a vertex for the lips, lip corners, chin, cheeks, lids and brows, by name.

    Names end in ` L` and ` R` for the character's sides. No vertex is used twice.
    """
    skin = find_skin(rig)
    anatomy = find_anatomy(skin)
    to_face = anatomy.to_face
    vertices = np.unique(skin.points.triangles)
    chart = anatomy.chart(rig.neutral.positions[vertices])
    depths = to_face.apply(rig.neutral.positions[vertices])[:, 2]
    skin_chart, skin_depths = anatomy.chart(skin.positions), to_face.apply(skin.positions)[:, 2]
    rises = (to_face.scale * to_face.rotation[1]).astype(np.float32) @ skin.strokes

    places = {name: np.array([0.0, up]) for name, up in _MIDLINE.items()}
    for side, sign in (("L", 1), ("R", -1)):
        paired = {name: np.array([sign * out, up]) for name, (out, up) in _PAIRED.items()}
        paired |= _lids(skin_chart, rises, paired["Upper Lid"])
        places |= {f"{name} {side}": place for name, place in paired.items()}

    handles: dict[str, int] = {}
    for name, place in places.items():
        apart = np.linalg.norm(skin_chart - place, axis=1)
        front = skin_depths[apart <= apart.min() + _LAYER].max()
        misses = np.linalg.norm(chart - place, axis=1) + 0.5 * (front - depths - _LAYER).clip(0)
        misses[np.isin(vertices, list(handles.values()))] = np.inf
        if np.isfinite(misses).any():
            handles[name] = int(vertices[misses.argmin()])
    return handles


def _lids(chart: Floats, rises: Floats, typical: Floats) -> dict[str, Floats]:
    """Return the lids' places: the edge that a blink lowers most, and just below where it lands."""
    across, up = np.abs(chart - typical).T
    column = np.flatnonzero((across < 3) & (up < 11))
    falls = -rises[column].min(axis=1)
    if falls.max(initial=0) < _LEAST_BLINK:
        return {}
    edge = falls >= 0.85 * falls.max()
    height = float(np.median(chart[column[edge], 1]))
    below = chart[column, 1][chart[column, 1] < height - 0.5 * falls.max()]
    lower = below.max() if len(below) else height - falls.max()
    return {
        "Upper Lid": np.array([typical[0], height + 0.5]),
        "Lower Lid": np.array([typical[0], lower - 2]),
    }
