"""Skin with no counterpart, such as the inside of a mouth or a body, follows its neighbors."""

import numpy as np

from ..arrays import Floats
from ..geometry.vectors import length
from .gradients import Factored
from .pairing import Pairing, across, distances_along, fade

_REACH = 15.0  # millimeters over which the matched skin's motion gives way
_NEAR, _FAR = 15.0, 45.0  # from the source's surface, or from the matched skin


class Unmatched:
    def __init__(self, pairing: Pairing) -> None:
        self._free = free = np.flatnonzero(~pairing.trusted)
        self._held = held = np.flatnonzero(pairing.trusted)
        if not len(free):
            return
        edges, positions = pairing.edges, pairing.positions
        distances, roots = distances_along(pairing.skin, held, _FAR)
        self._roots = roots[free]
        self._attached = fade(distances[free], 0, _FAR)[:, None]
        apart = length(positions - pairing.on_source)[free]
        self._believed = fade(apart, _NEAR, _FAR)[:, None, None]
        self._pull = (edges.areas[free] / _REACH**2)[:, None, None]
        rows = pairing.screened(_REACH)[free]
        self._system, self._border = Factored(rows[:, free]), rows[:, held]

    def fill(self, deltas: Floats) -> Floats:
        """Replace the deltas (V, N, 3) of the unmatched vertices, in place."""
        if len(self._free):
            guess = self._believed * deltas[self._free]
            sides = self._pull * guess - across(self._border, deltas[self._held])
            smooth = self._system.solve(sides)
            room = 2 * np.maximum(length(guess), self._attached * length(deltas[self._roots]))
            shares = np.minimum(room / np.maximum(length(smooth), 1e-30), 1)
            deltas[self._free] = smooth * shares[..., None]
        return deltas
