"""How a head's jaw would open, guessed from its neutral alone.

Closest points cannot draw a lower lip down past teeth and a tongue, so the fit tries this first.
"""

from typing import Any

import numpy as np
from scipy.spatial import cKDTree

from ...arrays import Bools, Floats
from ...geometry.laplacian import factor
from ...geometry.vectors import dot, length, unit

# A typical adult's hinge from the middle of the lips, in millimeters, and a wide opening.
_BEHIND, _ABOVE, _RADIANS = 90.0, 40.0, 0.28
_SLIT = 8.0
_TRIES = 3  # since the fold behind an ear can look like a mouth


def guess_jaws(
    positions: Floats, normals: Floats, seen: Bools, modes: Floats, stiffness: Any
) -> Floats:
    """Return deltas (J, N, 3), one for each of the deepest slits in the visible skin."""
    shown = np.flatnonzero(seen)
    shown = shown[np.unique((positions[shown] // 2).astype(int), axis=0, return_index=True)[1]]
    one, other = shown[cKDTree(positions[shown]).query_pairs(_SLIT, output_type="ndarray")].T
    across = unit(positions[other] - positions[one])
    facing = np.minimum(dot(normals[one], across), -dot(normals[other], across)) > -0.2
    one, other = one[facing], other[facing]
    # The modes tell apart what is near in space but far along the skin.
    partings = length(modes[one, :100] - modes[other, :100])
    middles, slits = (positions[one] + positions[other]) / 2, []
    least = max(0.25, 0.75 * partings.max(initial=0))
    for _ in range(_TRIES):
        if partings.max(initial=0) < least:
            break
        near = length(middles - middles[partings.argmax()]) < 45
        slit = near & (partings > 0.6 * partings.max())
        partings[near] = 0
        if slit.sum() > 3:
            slits.append(middles[slit])
    if len(slits) == 3:  # ears and eyes come in pairs, and the mouth is as far from each
        centers = np.array([each.mean(axis=0) for each in slits])
        sides = [length(centers - np.roll(centers, step, axis=0)) for step in (1, 2)]
        if (lopsided := np.abs(np.log(sides[0] / sides[1]))).min() < 0.05:
            slits = [slits[lopsided.argmin()]]
    jaws = [_opened(positions, normals, seen, each, stiffness) for each in slits]
    return np.array([jaw for jaw in jaws if jaw.any()], np.float32).reshape(-1, len(positions), 3)


def _opened(positions: Floats, normals: Floats, seen: Bools, slit: Floats, stiffness: Any) -> Any:
    mouth = slit.mean(axis=0)
    offsets = positions - mouth
    side = np.linalg.svd(slit - mouth, full_matrices=False)[2][0]
    # From a collar of skin, since the lips' own normals point every way.
    front = normals[seen & (np.abs(length(offsets) - 40) < 20)].sum(axis=0)
    front = unit(front - front @ side * side)
    up = np.cross(front, side)
    across, above, ahead = np.stack([side, up, front]) @ offsets.T
    middle = seen & (np.abs(across) < 12) & (ahead > -35)
    nose = middle & (np.abs(np.abs(above) - 35) < 15)
    if not nose.any():
        return 0 * positions
    if above[nose][ahead[nose].argmax()] < 0:
        up, above = -up, -above
    jaw = seen & (above < -4) & (above > -60) & (np.abs(across) < 10 - above / 2) & (ahead > -35)
    still = (middle & (above > 4)) | (seen & (above > 30)) | (ahead < -_BEHIND) | (above < -110)
    free, shares = ~(jaw | still), (jaw & ~still).astype(float)
    if not (shares.any() and free.any()):
        return 0 * positions
    rows = stiffness.tocsr()[free]
    shares[free] = factor(rows[:, free]).solve(-(rows @ shares))
    arms = offsets + _BEHIND * front - _ABOVE * up
    return _RADIANS * shares[:, None] * np.cross(np.cross(up, front), arms)
