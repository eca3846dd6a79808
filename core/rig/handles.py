"""The points of a face that an animator grabs first, found without the names of its shapes."""

import numpy as np

from .anatomy import find_anatomy
from .face_rig import FaceRig
from .skin import find_skin

# On the chart of a typical face: millimeters out from the midline, and above the lips.
_MIDLINE = {"Upper Lip": 5.0, "Lower Lip": -6.0, "Chin": -36.0}
_PAIRED = {
    "Lip Corner": (25.0, 0.0),
    "Cheek": (42.0, 38.0),
    "Lower Lid": (32.0, 63.0),
    "Upper Lid": (32.0, 76.0),
    "Inner Brow": (15.0, 88.0),
    "Outer Brow": (46.0, 90.0),
}


def key_handles(rig: FaceRig) -> dict[str, int]:
    """Return a vertex for the lips, lip corners, chin, cheeks, lids and brows, by name."""
    skin = find_skin(rig)
    anatomy = find_anatomy(skin)
    vertices = np.unique(skin.points.triangles)
    chart = anatomy.chart(rig.neutral.positions[vertices])
    places = {name: (0.0, up) for name, up in _MIDLINE.items()}
    for name, (out, up) in _PAIRED.items():
        places[f"{name} L"], places[f"{name} R"] = (out, up), (-out, up)
    return {
        name: int(vertices[np.linalg.norm(chart - place, axis=1).argmin()])
        for name, place in places.items()
    }
