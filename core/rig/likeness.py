"""How alike a rig's controls are."""

import numpy as np

from ..arrays import Floats
from .face_rig import FaceRig
from .rules import shape_weights


def stroke_products(rig: FaceRig) -> Floats:
    """Return the dot products (C, C) of the controls' motions at their upper limits."""
    # Every few vertices tell how alike two shapes are as well as all of them do.
    deltas = rig.deltas[:, :: max(rig.deltas.shape[1] // 8000, 1)].reshape(len(rig.deltas), -1)
    strokes = shape_weights(rig.rules, np.diag(rig.limits[1])).astype(np.float32) @ deltas
    products: Floats = strokes.astype(np.float64) @ strokes.T
    return products
