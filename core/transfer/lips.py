"""Lips that part only as the source's do.

The rule is linear in the pose, so a sum of shapes that closes the source's lips, such as jawOpen
with mouthClose, closes the target's too.
"""

import numpy as np
from scipy.sparse import csr_matrix

from ..arrays import Floats, Ints
from ..geometry.surface_points import SurfacePoints
from .contacts import Contacts, hats, interpolating, slice_at
from .heads import Heads
from .lids import SkinMotion
from .pairing import across, distances_along, fade, restrained

_COLUMNS, _DEGREE, _ROUNDS = 15, 5, 3
_REACH = 16.0  # millimeters of skin that move with a lip's edge
_LEAST_PARTING = 1.5
_MOST_CHANGE = 4.0


class Lips:
    def __init__(self, heads: Heads, move: SkinMotion) -> None:
        self._sides: list[tuple[csr_matrix, Floats]] = []
        if heads.anatomy is None or heads.opening is None:
            return
        pairing, source = heads.pairing, heads.source.mesh.positions
        opened = across(pairing.sampling, heads.opening)
        moved = move(heads.opening[:, None])[0][:, 0]
        reach = 1.3 * heads.anatomy.mouth_corner_width
        before = _seam(source, _around(source, heads.source.skin_triangles, reach), heads.opening)
        triangles = _around(pairing.on_source, pairing.skin.triangles, reach)
        triangles = triangles[pairing.trusted[triangles].any(axis=1)]
        after = _seam(pairing.positions, triangles, opened)
        both = [(old, new) for old, new in zip(before, after, strict=False) if old and new]
        if len(both) < 3:
            return
        self._old_gap = Contacts.between([old for old, _ in both], len(source)).gap
        contacts = Contacts.between([new for _, new in both], len(pairing.positions))
        old, new = self._old_gap @ heads.opening, contacts.gap @ moved
        self._scale = float(np.clip((old * new).sum() / (old * old).sum(), 0.4, 2.5))
        self._old_rest = (self._old_gap @ source)[:, 1:2]
        wider = (contacts.gap @ pairing.positions)[:, 1:2] - self._scale * self._old_rest
        self._excess = np.maximum(wider, 0) * fade(self._old_rest, 0.8, 0.3)

        sides = contacts.upper, contacts.lower
        away = [
            distances_along(pairing.skin, side.indices[side.data > 0.2], 2 * _REACH)[0]
            for side in sides
        ]
        self._near = near = np.flatnonzero(np.minimum(*away) < _REACH)
        upper = fade(away[0][near] - away[1][near], -3, 3)
        columns = (contacts.upper @ pairing.positions)[:, 0]
        along = hats(pairing.positions[near, 0], columns, _REACH / 2)
        for side, distances, share in zip(sides, away, (upper, 1 - upper), strict=True):
            fields = (share * fade(distances[near], 2, _REACH))[:, None] * along
            self._sides.append(
                (side[:, near], interpolating(fields, side[:, near] @ fields, _DEGREE))
            )

    def correct(self, source_deltas: Floats, moved: Floats, travel: Floats) -> None:
        """Change the skin's deltas (V, N, 3) in place."""
        if not self._sides:
            return
        (upper, lift), (lower, drop) = self._sides
        near, travel = moved[self._near], travel[self._near]
        changes = across(self._old_gap, source_deltas)
        wanted = self._scale * changes
        # Lips that rest farther apart than the source's have farther to go to close.
        closure = np.clip(-changes[..., 1] / np.maximum(self._old_rest, 0.3), 0, 1)
        wanted[..., 1] -= self._excess * closure
        # The lip that moves more gives way more.
        above, below = upper @ travel, lower @ travel
        share = (above / np.maximum(above + below, 1e-30))[..., None]
        change = np.zeros_like(near)
        for _ in range(_ROUNDS):
            miss = wanted - across(upper - lower, near + change)
            change += np.tensordot(lift, share * miss, 1) - np.tensordot(
                drop, (1 - share) * miss, 1
            )
        moved[self._near] = near + restrained(change, travel, _MOST_CHANGE)


def _around(positions: Floats, triangles: Ints, reach: float) -> Ints:
    x, y, z = positions.T
    return triangles[((np.abs(x) < reach) & (np.abs(y) < 14) & (z > -28))[triangles].any(axis=1)]


def _seam(positions: Floats, triangles: Ints, opened: Floats) -> list[SurfacePoints | None]:
    """Return where the lips meet, in even columns from corner to corner."""
    if not len(triangles):
        return []
    columns = np.linspace(positions[triangles, 0].min(), positions[triangles, 0].max(), 41)
    partings = np.array([_meeting(positions, triangles, opened, x)[0] for x in columns])
    if not partings.any():
        return []
    left, right = columns[partings > 0.3 * partings.max()][[0, -1]]
    return [
        _meeting(positions, triangles, opened, x)[1] for x in np.linspace(left, right, _COLUMNS)
    ]


def _meeting(
    positions: Floats, triangles: Ints, opened: Floats, x: float
) -> tuple[float, SurfacePoints | None]:
    """Return the closest two points of a slice that the jaw pulls apart, and how far it does."""
    cut, ends = slice_at(positions, triangles, x)
    if not len(cut):
        return 0.0, None
    shares = (np.arange(steps := max(400 // len(cut), 1)) + 0.5)[:, None] / steps
    weights = (1 - shares) * ends[:, :1] + shares * ends[:, 1:]
    points = SurfacePoints(np.repeat(cut, steps, axis=0), weights.reshape(-1, 3))
    _, y, z = points.sample(positions).T
    rises = points.sample(opened)[:, 1]
    above = np.flatnonzero(rises > rises.min() + _LEAST_PARTING)[:, None]
    below = np.flatnonzero(rises < rises.max() - _LEAST_PARTING)
    apart = np.sqrt(np.square(y[above] - y[below]) + np.square(z[above] - z[below]))
    parting = rises[above] - rises[below]
    torn = (parting > _LEAST_PARTING) & (parting > apart)
    if not torn.any():
        return 0.0, None
    torn &= parting > 0.6 * parting[torn].max()
    costs = np.where(torn, apart - 0.05 * (z[above] + z[below]), np.inf)
    # The first of equals, so that rounding cannot choose differently on two like heads.
    upper, lower = np.unravel_index((costs < costs.min() + 1e-3).argmax(), costs.shape)
    return float(parting[upper, lower]), points[np.array([above[upper, 0], below[lower]])]
