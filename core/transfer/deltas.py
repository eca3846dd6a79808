"""Plain deltas, turned and scaled as the skin around them is."""

import numpy as np

from ..arrays import Floats
from ..geometry.rigid import nearest_rotations
from .gradients import Factored
from .pairing import Pairing, across

_REACH = 12.0  # millimeters of skin that decide a vertex's turn and scale
_SCALES = 0.25, 4.0


class DeltaMethod:
    def __init__(self, pairing: Pairing) -> None:
        edges = pairing.edges
        new, old = (edges.difference @ side for side in (pairing.positions, pairing.on_source))
        products = np.column_stack(
            [
                (new[:, :, None] * old[:, None]).reshape(-1, 9),
                np.einsum("ed,ed->e", new, new),
                np.einsum("ed,ed->e", old, old),
            ]
        )
        local = across(abs(edges.gather), products * pairing.trusted_edges[:, None])
        # A little of no change settles flat and unmatched skin.
        local += 0.05 * edges.areas[:, None] * np.r_[np.eye(3).ravel(), 1, 1]
        smooth = Factored(pairing.screened(_REACH)).solve(local)
        scales = np.clip(np.sqrt(smooth[:, 9] / smooth[:, 10]), *_SCALES)
        turns = nearest_rotations(smooth[:, :9].reshape(-1, 3, 3))
        self._maps = np.ascontiguousarray(scales[:, None, None] * turns.transpose(0, 2, 1))

    def move(self, source_deltas: Floats, sampled: Floats) -> Floats:
        """Return the skin's deltas (V, N, 3), given those that it samples from the source."""
        return np.asarray(sampled @ self._maps)
