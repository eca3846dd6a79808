"""Places on the sample head that can be told in a photograph. They are model-labelled."""

import numpy as np

from ..core.arrays import Floats

# Millimeters in the sample head's space. L and R are the person's own.
_MIDLINE = {
    "Nose Bridge": (0, -101.5, 39),
    "Nose Tip": (0, -121.5, 1),
    "Nose Base": (0, -110, -11),
    "Upper Lip": (0, -113, -22),
    "Lower Lip": (0, -108, -40.5),
    "Chin": (0, -96, -70.5),
}
_PAIRED = {
    "Inner Brow": (15.5, -104, 54),
    "Outer Brow": (48, -87, 55),
    "Inner Eye": (17, -90, 35),
    "Outer Eye": (43, -84, 37),
    "Upper Lid": (30, -95, 41.7),
    "Lower Lid": (30, -92, 32),
    "Nostril": (17.5, -101, -2),
    "Lip Corner": (24, -97, -29.5),
    "Ear Lobe": (71, -5, -6.5),
}


def sample_features() -> dict[str, Floats]:
    """Return the places by name, in meters."""
    features = {name: np.array(place) / 1000 for name, place in _MIDLINE.items()}
    for name, place in _PAIRED.items():
        features[f"{name} L"] = np.array(place) / 1000
        features[f"{name} R"] = np.array(place) / [-1000, 1000, 1000]
    return features
