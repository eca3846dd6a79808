"""Gaze and blink, measured on the scans' eyeballs and lids."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..geometry.rigid import squared_lengths
from .loose_pieces import Eyeball, fit_solid, split_pieces
from .scan_set import ScanSet

_RADII = 0.12, 0.6  # of an eyeball, over the root mean square radius of the marker set
_LEAST_TURN = np.radians(1.5)
_FULL_BLINK = 0.5  # radians that a lid must sweep to count as shut


@dataclass(frozen=True, eq=False)
class Signals:
    """Inputs besides the markers, with their values at each scan."""

    names: tuple[str, ...]
    values: Floats  # (E, N)
    eyeballs: tuple[Eyeball, ...] = ()  # the one that each was measured on


def find_eyeballs(neutral: Floats, pieces: Ints, rest: Floats) -> list[Eyeball]:
    """Return up to two eyeballs: round pieces of the right size, with all that lies within them."""
    size = np.sqrt(squared_lengths(rest - rest.mean(axis=0)).mean())
    members = split_pieces(np.arange(len(neutral)), pieces)
    spheres = []
    for piece in (piece for piece in members if len(piece) >= 12):
        middle = neutral[piece].mean(axis=0)
        points = neutral[piece] - middle
        design = np.column_stack([2 * points, np.ones(len(points))])
        center = np.linalg.lstsq(design, squared_lengths(points), rcond=None)[0][:3]
        radii = np.sqrt(squared_lengths(points - center))
        radius = float(radii.mean())
        spread = np.linalg.eigvalsh(points.T @ points / len(points))
        if (
            _RADII[0] < radius / size < _RADII[1]
            and radii.std() < 0.1 * radius
            and spread[0] > (0.2 * radius) ** 2
        ):
            spheres.append((radius, center + middle))
    eyeballs: list[Eyeball] = []
    for radius, center in sorted(spheres, key=lambda sphere: -sphere[0]):
        if all(np.linalg.norm(center - other.center) > other.radius for other in eyeballs):
            inside = np.sqrt(squared_lengths(neutral - center)) < 1.3 * radius
            within = [piece for piece in members if inside[piece].all()]
            if within:
                eyeballs.append(Eyeball(center, radius, max(within, key=len)))
    return eyeballs[:2]


def measure_eyes(
    scans: ScanSet, eyeballs: list[Eyeball], on_skin: Bools, rest: Floats, outward: Floats
) -> Signals:
    """Return each eye's yaw (to the actor's left) and pitch (up) in radians, and blink from 0 to 1.

    What the scans never vary is left out.
    """
    if len(eyeballs) != 2:
        return Signals((), np.zeros((len(scans.names), 0)))
    neutral, deltas = scans.neutral.positions.astype(np.float64), scans.deltas
    left = eyeballs[0].center - eyeballs[1].center
    left /= np.linalg.norm(left)
    up = np.cross(outward, left)
    up /= max(float(np.linalg.norm(up)), 1e-30)
    if up @ (eyeballs[0].center - rest.mean(axis=0)) < 0:
        left, up, eyeballs = -left, -up, eyeballs[::-1]
    front = np.cross(left, up)
    found: dict[str, tuple[Floats, Eyeball]] = {}
    for side, eyeball in zip("LR", eyeballs, strict=True):
        turns = fit_solid(neutral, deltas, eyeball.vertices, eyeball.center).turns
        for name, angles in (("gaze_yaw", turns @ up), ("gaze_pitch", turns @ -left)):
            if np.abs(angles).max() > _LEAST_TURN:
                found[f"{name}_{side}"] = angles, eyeball
        arms = (neutral - eyeball.center) / eyeball.radius
        lids = on_skin & (squared_lengths(arms) < 1.6**2) & (arms @ front > 0.5)
        drops = deltas[:, lids] @ -up / eyeball.radius
        if lids.any() and drops.max() > _FULL_BLINK / 5:
            farthest = drops.max(axis=0)
            blink = drops[:, farthest > 0.7 * farthest.max()].mean(axis=1)
            found[f"blink_{side}"] = blink / max(blink.max(), _FULL_BLINK), eyeball
    values = np.reshape([values for values, _ in found.values()], (len(found), len(deltas))).T
    return Signals(tuple(found), values, tuple(eyeball for _, eyeball in found.values()))
