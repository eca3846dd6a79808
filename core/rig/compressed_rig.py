"""A rig whose many shapes are played by a few, through a linear map."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from .face_rig import FaceRig
from .rules import shape_weights


@dataclass(frozen=True, eq=False)
class ShapeMap:
    """The compressed shapes' weights are `original shape weights @ matrix`."""

    names: tuple[str, ...]  # of the compressed shapes
    matrix: Floats  # (S, N)

    def weights(self, rig: FaceRig, controls: Floats) -> Floats:
        """Return compressed weights (..., N) for the original rig's control values (..., C)."""
        return shape_weights(rig.rules, controls) @ self.matrix

    def expanded(self, deltas: Floats) -> Floats:
        """Return what each original shape (S, V, 3) does when played by these deltas (N, V, 3)."""
        return np.tensordot(self.matrix.astype(np.float32), deltas, axes=1)


@dataclass(frozen=True, eq=False)
class CompressedRig(FaceRig):
    """A compressed rig as read from a file. Solvers see the original shapes, as it plays them."""

    stored_names: Sequence[str] = ()
