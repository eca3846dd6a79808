"""Simulated scans of the sample head, for trying the deformers with no data."""

import numpy as np

from ..core.deform.scan_set import ScanSet
from .head import sample_rig

# A name that ends in * stands for its left and right controls.
_EXPRESSIONS: dict[str, dict[str, float]] = {
    "brows up": {"browInnerUp": 1, "browOuterUp*": 1, "eyeWide*": 0.5},
    "frown": {"browDown*": 1, "eyeSquint*": 0.4, "mouthFrown*": 0.5},
    "squint": {"eyeSquint*": 1, "cheekSquint*": 1, "eyeBlink*": 0.25, "mouthSmile*": 0.3},
    "blink": {"eyeBlink*": 1},
    "smile": {"mouthSmile*": 1, "cheekSquint*": 0.6, "mouthDimple*": 0.4, "mouthUpperUp*": 0.3},
    "sneer": {"noseSneer*": 1, "mouthUpperUp*": 0.7, "browDown*": 0.6},
    "jaw open": {"jawOpen": 0.9, "mouthLowerDown*": 0.3},
    "pucker": {"mouthPucker": 1, "mouthFunnel": 0.2},
    "cheek puff": {"cheekPuff": 1, "mouthPress*": 0.4},
    "grimace": {"mouthStretch*": 1, "mouthLowerDown*": 0.6, "jawOpen": 0.15, "browInnerUp": 0.6},
    "mouth left": {"mouthLeft": 1, "jawLeft": 0.5, "cheekSquintLeft": 0.5},
    "mouth right": {"mouthRight": 1, "jawRight": 0.5, "cheekSquintRight": 0.5},
}


def sample_scans() -> ScanSet:
    """Return a dozen simulated expressions in the sample head's own vertex order and axes."""
    rig = sample_rig()
    controls = np.zeros((len(_EXPRESSIONS), len(rig.controls)))
    for row, values in zip(controls, _EXPRESSIONS.values(), strict=True):
        for name, value in values.items():
            for side in ("Left", "Right"):
                row[rig.control_names.index(name.replace("*", side))] = value
    return ScanSet(rig.neutral, tuple(_EXPRESSIONS), rig.pose(controls).astype(np.float32))
