"""Marker motion with the head's rigid motion taken out, so that both are solved together."""

import numpy as np

from ..arrays import Floats
from ..geometry.rigid import rigid_modes


class HeadFreeSpace:
    """Weighted marker offsets, less whatever a small motion of the head explains.

    Fitting controls in this space equals fitting controls and head pose jointly.
    """

    def __init__(self, neutral: Floats, weights: Floats) -> None:
        self.center = neutral.mean(axis=0)
        self.weights = np.repeat(weights, 3)
        self._modes = rigid_modes(neutral - self.center).reshape(6, -1) * self.weights
        self._to_head = np.linalg.pinv(self._modes)

    def project(self, offsets: Floats) -> Floats:
        """Return offsets (F, M, 3) as rows (F, 3M) of the space."""
        kind = offsets.dtype
        rows: Floats = offsets.reshape(len(offsets), -1) * self.weights.astype(kind)
        rows -= rows @ self._to_head.astype(kind) @ self._modes.astype(kind)
        return rows

    def head_motion(self, offsets: Floats) -> Floats:
        """Return the turn about `center` and the shift, (F, 6), that best explain the offsets."""
        to_head = (self.weights[:, None] * self._to_head).astype(offsets.dtype)
        return offsets.reshape(len(offsets), -1) @ to_head
