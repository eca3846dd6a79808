"""The eyelids: their edges, a blink fitted to this head, and what keeps them on the eyeball."""

import numpy as np
from scipy.interpolate import UnivariateSpline

from facewright.core.arrays import Floats, Ints

from .anatomy import EYE_RADIUS, MM
from .assembly import Head

SIDES = ("Left", "Right")
_OVERLAP = 0.2 * MM  # of closed lids, so that no sliver of the eye shows between them


def lid_edge(head: Head, side: str) -> Ints:
    """Return the loop where the lashes grow: the first from the socket to clear the eyeball."""
    center, positions = head.eye_centers[SIDES.index(side)], head.mesh.positions
    quads = head.mesh.quads[head.pieces["head"]]
    passed = head.vertices("sockets")
    passed = passed[positions[passed, 0] * center[0] > 0]
    while True:
        loop = np.setdiff1d(quads[np.isin(quads, passed).any(axis=1)], passed)
        if np.median(np.linalg.norm(positions[loop] - center, axis=1)) > EYE_RADIUS + 1.2 * MM:
            spread = positions[loop] - positions[loop].mean(axis=0)
            return loop[np.argsort(np.arctan2(spread[:, 2], spread[:, 0]))]
        passed = np.union1d(passed, loop)


def fitted_blink(head: Head, side: str) -> Floats:
    """Return the blink scaled, column by column, so that the upper lid lands on the lower."""
    positions, blink = head.mesh.positions, head.mesh.deltas[f"eyeBlink{side}"]
    edge = lid_edge(head, side)
    edge = np.roll(edge, -positions[edge, 0].argmin())
    corner = positions[edge, 0].argmax()
    lower, upper = edge[: corner + 1], edge[:corner:-1]
    closed = positions + blink
    goal = np.interp(closed[upper, 0], closed[lower, 0], closed[lower, 2]) - _OVERLAP
    travel = np.minimum(blink[upper, 2], -1 * MM)
    scales = 1 + (goal - closed[upper, 2]) / travel
    order = np.argsort(positions[upper, 0])
    smooth = UnivariateSpline(
        positions[upper[order], 0], scales[order], -travel[order], ext=3, s=1e-6
    )
    scale = np.where(blink[:, 2] < 0, smooth(positions[:, 0]).clip(0.3, 1.2), 1)
    fitted = blink.copy()
    fitted[:, 2] *= scale
    return fitted + off_eyeball(head, side, fitted)


def off_eyeball(head: Head, side: str, delta: Floats) -> Floats:
    """Return the push that keeps the lids, moved by `delta`, from sinking into the eyeball."""
    rest = head.mesh.positions - head.eye_centers[SIDES.index(side)]
    radii = np.linalg.norm(rest + delta, axis=1)
    least = np.minimum(np.linalg.norm(rest, axis=1), EYE_RADIUS + 1.2 * MM)
    return _on_skin(head, (rest + delta) * (np.maximum(least / radii, 1) - 1)[:, None])


def half_blink_arc(head: Head, side: str, blink: Floats) -> Floats:
    """Return what lifts the half-closed lid from its straight path onto an arc over the eye."""
    rest = head.mesh.positions - head.eye_centers[SIDES.index(side)]
    half = rest + blink / 2
    radii = (np.linalg.norm(rest, axis=1) + np.linalg.norm(rest + blink, axis=1)) / 2
    return _on_skin(head, half * (radii / np.linalg.norm(half, axis=1) - 1)[:, None])


def held_shut(head: Head, side: str, blink: Floats, other: Floats) -> Floats:
    """Return what takes another shape's motion out of closed lids, fading away from their edge."""
    closed = head.mesh.positions + blink
    distance = np.linalg.norm(closed[:, None] - closed[lid_edge(head, side)], axis=2).min(axis=1)
    hold = np.exp(-((np.maximum(distance - 2 * MM, 0) / (7 * MM)) ** 2))
    undo = _on_skin(head, -other * hold[:, None])
    return undo + off_eyeball(head, side, blink + other + undo)


def _on_skin(head: Head, delta: Floats) -> Floats:
    kept, skin = np.zeros_like(delta), head.vertices("head", "sockets")
    kept[skin] = delta[skin]
    return kept
