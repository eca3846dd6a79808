"""The unknowns of a drag: stretches of slider travel, each in one direction and at one price."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from ...arrays import Bools, Floats
from .footprints import Footprints
from .mirror import Mirror

# Prices per unit of travel, where leaving rest costs one.
_TOWARD_REST = 0.1
_AGAINST_RULE = 8.0


@dataclass(frozen=True, eq=False)
class Moves:
    """Filling move `n` by `t`, up to its length, costs `prices[n] * t + stiffness[n] * t² / 2`.

    The price keeps controls that help little from moving at all; the stiffness shares the work
    among those that help alike, and so keeps the answer continuous.
    """

    steps: csr_array  # (N, 2C): the change of each control, in column c if up and C + c if down
    lengths: Floats
    prices: Floats
    stiffness: Floats


def plan_moves(
    footprints: Footprints,
    start: Floats,
    free: Bools,
    prices: Floats,
    stiffness: Floats,
    mirror: Mirror | None,
) -> Moves:
    """Return the moves of the free controls, given each one's price and stiffness (C,)."""
    count = len(start)
    own = np.arange(count)
    room = np.concatenate([footprints.upper - start, start - footprints.lower]).clip(0)
    knees, before, after = _tariffs(footprints, start)
    partners, signs = (mirror.partners, mirror.signs) if mirror else (own, np.ones(count))
    room *= np.tile(free & ((partners != own) | (signs > 0)), 2)

    # Mirrored controls travel together until one of them meets its limit.
    leaders = own[own <= partners]
    first = np.concatenate([leaders, leaders + count])
    turned = (first >= count) != (signs[first % count] < 0)
    members = np.stack([first, partners[first % count] + count * turned])
    rooms = room[members]
    rooms[1, members[0] == members[1]] = 0
    ends = np.sort(np.concatenate([rooms, np.minimum(knees[members], rooms)]), axis=0)
    lengths = np.diff(ends, axis=0, prepend=0)
    piece, group = np.nonzero(lengths > 1e-9)
    lengths, members = lengths[piece, group], members[:, group]
    middle = ends[piece, group] - lengths / 2
    moving = middle < rooms[:, group]

    def shared(values: Floats) -> Floats:
        mean: Floats = (values * moving).sum(axis=0) / moving.sum(axis=0)
        return mean

    rates = np.where(middle < knees[members], before[members], after[members])
    firmness = shared(stiffness[members % count])
    # A later stretch begins at the price where the one before it ended.
    price = shared(rates * prices[members % count]) + firmness * (middle - lengths / 2)
    columns = members[moving]
    entries = np.where(columns < count, 1.0, -1.0), (np.nonzero(moving)[1], columns)
    return Moves(csr_array(entries, shape=(len(lengths), 2 * count)), lengths, price, firmness)


def _tariffs(footprints: Footprints, start: Floats) -> tuple[Floats, Floats, Floats]:
    """Return, up and then down (2C,), how far the first rate holds, that rate, and the next."""
    count = len(start)
    knees = np.concatenate([-start, start]).clip(0)
    before, after = np.full(2 * count, _TOWARD_REST), np.ones(2 * count)
    for pair in footprints.opposed:
        for control, opponent in (pair, pair[::-1]):
            after[control] += 2 * np.clip(start[opponent] - start[control], 0, 0.5)
    for follower, leader in footprints.dependent:
        lead = max(start[leader] - start[follower], 0)
        knees[follower], before[follower], after[follower] = lead, 1, _AGAINST_RULE
    return knees, before, after
