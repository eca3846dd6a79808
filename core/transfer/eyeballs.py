"""The eyeballs of both heads, which need not be true spheres."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter, map_coordinates

from ..arrays import Floats, Ints
from ..geometry.sampling import sample_evenly
from ..geometry.vectors import length, unit
from ..rig.anatomy import EYE_HEIGHT
from ..rig.finishing.eyes import fit_sphere
from .heads import Head, Heads

_CELLS = 25
_TYPICAL_DEPTH, _SMALL_RADIUS = -27.0, 10.0


@dataclass(frozen=True, eq=False)
class Eye:
    """A head with no eyeball gets a small imagined one, with no members."""

    center: Floats
    radius: float
    members: Ints  # the ball's vertices, with its iris and cornea
    relief: Floats  # (cells, cells): the surface's distance from the center, by direction

    @property
    def is_real(self) -> bool:
        return len(self.members) > 0

    def clearance(self, points: Floats) -> Floats:
        """Return how far points (..., 3) in front of the center are outside the ball."""
        spokes = points - self.center
        cells = (unit(spokes)[..., :2].reshape(-1, 2).T + 1) * (_CELLS - 1) / 2
        surface = map_coordinates(self.relief, cells, order=1, mode="nearest")
        return np.asarray(length(spokes) - surface.reshape(spokes.shape[:-1]))


def find_eyes(heads: Heads) -> list[tuple[Eye, Eye]]:
    """Return the source's and the target's eye, for each side that both heads have."""
    if heads.anatomy is None:
        return []
    pairing, found = heads.pairing, []
    for side in (1, -1):
        place = np.array([side * heads.anatomy.eye_width, EYE_HEIGHT + 1, _TYPICAL_DEPTH])
        old = _eye_near(heads.source, place, _SMALL_RADIUS)
        spokes = pairing.on_source - old.center
        lids = pairing.trusted & (length(spokes) < 1.7 * old.radius + 3) & (spokes[:, 2] > 0)
        if lids.sum() < 6:
            continue
        before, after = pairing.on_source[lids], pairing.positions[lids]
        scale = float(length(after.std(axis=0)) / (length(before.std(axis=0)) + 1e-9))
        place = after.mean(axis=0) + scale * (old.center - before.mean(axis=0))
        found.append((old, _eye_near(heads.target, place, scale * min(old.radius, _SMALL_RADIUS))))
    return found


def _eye_near(head: Head, place: Floats, size: float) -> Eye:
    positions, rounds, balls = head.mesh.positions, [], []
    for part in head.parts:
        low, high = positions[part].min(axis=0), positions[part].max(axis=0)
        (width, height, depth), middle = high - low, (low + high) / 2
        if len(part) < 6 or length(middle - place) > 2.5 * size:
            continue
        if 0.5 * width < height < 2 * width:
            rounds.append((part, middle))
            if size < width < 8 * size and depth > 0.15 * width:
                center, radius, _ = fit_sphere(positions[part])
                misses = np.abs(length(positions[part] - center) - radius)
                if min(width, height) > 1.2 * radius and np.median(misses) < 0.2 * radius:
                    balls.append((width * height * depth, center, radius, part))
    if not balls:
        return Eye(place, size, np.zeros(0, int), np.full((_CELLS, _CELLS), size))
    _, center, radius, ball = max(balls, key=lambda each: each[0])
    reach = 1.1 * length(positions[ball] - center).max()
    layers = [
        part
        for part, middle in rounds
        if length((middle - center)[:2]) < 0.3 * radius
        and length(positions[part] - center).max() < reach
        and np.ptp(positions[part, 1]) > 0.75 * np.ptp(positions[part, 0])
    ]
    members = np.unique(np.concatenate([ball, *layers]))
    return Eye(center, radius, members, _relief(head, members, center, radius))


def _relief(head: Head, members: Ints, center: Floats, radius: float) -> Floats:
    triangles = head.mesh.triangles[np.isin(head.mesh.triangles[:, 0], members)]
    spokes = sample_evenly(head.mesh.positions, triangles, 20_000).sample(head.mesh.positions)
    spokes = (spokes - center)[spokes[:, 2] > center[2]]
    cells = np.round((unit(spokes)[:, :2] + 1) * (_CELLS - 1) / 2).astype(int)
    highest = np.zeros((_CELLS, _CELLS))
    np.maximum.at(highest, tuple(cells.T), length(spokes))
    seen = gaussian_filter((highest > 0).astype(float), 0.7)
    return np.asarray((gaussian_filter(highest, 0.7) + 1e-4 * radius) / (seen + 1e-4))
