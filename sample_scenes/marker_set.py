"""Where the simulated take's markers are, on the sample head."""

import numpy as np

from ..core.arrays import Floats
from ..core.geometry.surface_points import SurfacePoints
from .head import piece_polygons, sample_rig

# Seen from the front, in millimeters: out from the midline, and up.
_MIDLINE = {
    "Forehead": 77, "Glabella": 53, "NoseBridge": 27, "NoseTip": 2,
    "UpperLip": -23.5, "LowerLip": -37.5, "ChinUpper": -51, "Chin": -64,
}  # fmt: skip
_PAIRED = {
    "ForeheadInner": (22, 76), "ForeheadOuter": (44, 73),
    "BrowInner": (14, 56), "BrowMid": (31, 59), "BrowOuter": (49, 56),
    "UpperLid": (30, 43.2), "LowerLid": (30, 29.5), "EyeOuter": (52, 37),
    "NoseSide": (13, 17), "Nostril": (15, 0),
    "CheekInner": (29, 13), "CheekBone": (49, 18), "CheekMid": (44, -3), "CheekOuter": (61, -2),
    "CheekLower": (46, -26), "Nasolabial": (29, -13),
    "UpperLip": (13, -24), "LowerLip": (13, -36.5), "MouthCorner": (27, -30),
    "ChinSide": (19, -58), "Jaw": (40, -49),
}  # fmt: skip
# In millimeters, clear of the scalp.
HEADBAND = {
    "LeftHeadFront": (36, -97, 106),
    "RightHeadFront": (-39, -95, 108),
    "LeftHeadSide": (83, -34, 94),
    "RightHeadSide": (-84, -28, 91),
}


def sample_marker_places() -> tuple[tuple[str, ...], SurfacePoints]:
    """Return the face markers' names and true places on the sample head, without the headband."""
    dots = {name: (0.0, float(height)) for name, height in _MIDLINE.items()}
    for name, (across, height) in _PAIRED.items():
        dots[f"Left{name}"], dots[f"Right{name}"] = (across, height), (-across, height)
    # Nobody places dots exactly.
    slips = np.random.default_rng(3).uniform(-1, 1, (len(dots), 2)) * [1.0, 0.4]
    return tuple(dots), _seen_from_front(0.001 * (np.array(list(dots.values())) + slips))


def _seen_from_front(dots: Floats) -> SurfacePoints:
    """Return the foremost point of the skin behind each dot (N, 2)."""
    mesh = sample_rig().neutral
    triangles = mesh.triangles.reshape(-1, 2, 3)[piece_polygons("head")].reshape(-1, 3)
    corners = mesh.positions[triangles]
    x, z = (corners[None, ..., [0, 2]] - dots[:, None, None]).transpose(3, 0, 1, 2)
    # Twice the area between the dot and the edge opposite each corner.
    areas = np.roll(x, -1, 2) * np.roll(z, -2, 2) - np.roll(x, -2, 2) * np.roll(z, -1, 2)
    depths = np.where((areas > 0).all(axis=2), corners[..., 1].mean(axis=1), np.inf)
    hit = depths.argmin(axis=1)
    weights = areas[np.arange(len(dots)), hit]
    return SurfacePoints(triangles[hit], weights / weights.sum(axis=1, keepdims=True))
