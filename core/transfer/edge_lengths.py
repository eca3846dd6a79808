"""Proportional edge lengths: each edge stretches by the same share as on the source."""

import numpy as np

from ..arrays import Floats
from ..geometry.vectors import length
from .gradients import GradientMethod
from .pairing import Pairing, across, restrained

_ROUNDS = 4
_RATIOS = 0.25, 4.0  # an edge that the match has crushed says little about strain


class EdgeMethod:
    """Lengths leave the skin free to buckle, so the solve starts from the gradients' answer.

    Each round keeps the edges' directions, sets their lengths and joins them up again.
    """

    def __init__(self, pairing: Pairing) -> None:
        self._start, self._edges = GradientMethod(pairing), pairing.edges
        difference = pairing.edges.difference
        self._new = (difference @ pairing.positions)[:, None]
        self._old = (difference @ pairing.on_source)[:, None]
        self._ratios = np.clip(length(self._new) / np.maximum(length(self._old), 1e-12), *_RATIOS)
        self._trusted = pairing.trusted_edges[:, None]

    def move(self, source_deltas: Floats, sampled: Floats) -> Floats:
        """Return the skin's deltas (V, N, 3), given those that it samples from the source."""
        edges, rest = self._edges, length(self._new)
        growth = length(self._old + across(edges.difference, sampled)) - length(self._old)
        wanted = np.maximum(rest + self._ratios * growth, 0)
        change = self._start.move(source_deltas, sampled) - sampled
        moved = sampled + restrained(change, length(sampled))
        for _ in range(_ROUNDS):
            posed = self._new + across(edges.difference, moved)
            posed *= (self._trusted * (wanted / np.maximum(length(posed), 1e-12) - 1))[..., None]
            moved += self._start.system.solve(across(edges.gather, posed))
        return moved
