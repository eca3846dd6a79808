"""Which loose pieces of a head are in its mouth, and which of those belong to the lower jaw."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import Floats, Ints
from ..geometry.vectors import length
from .heads import Head
from .pairing import distances_along, fade

_FRONT = 20.0  # millimeters behind the foremost tooth in which the jaws are plainly apart
_TOOTH = 16.0  # the widest single tooth


@dataclass(frozen=True, eq=False)
class MouthParts:
    vertices: Ints  # (N,)
    lower: Floats  # (N,): the share of the jaw's motion that each takes
    tongue: Floats  # (N,): how much each belongs to the tongue


def find_mouth_parts(head: Head, lips: Floats, scale: float) -> MouthParts:
    """Sort the pieces behind the lips by their places alone; `scale` is the mouth's size."""
    positions = (head.mesh.positions - lips) / scale
    parts = _behind_lips(head, positions)
    if not parts:
        return MouthParts(np.zeros(0, int), np.zeros(0), np.zeros(0))
    vertices = np.concatenate(parts)
    x, y, z = positions.T
    depths = z[vertices].max() - z
    heights = y - _bite(positions, parts, depths)
    lower, tongue = np.zeros(len(positions)), np.zeros(len(positions))
    central = (np.abs(x) < 9) & (depths > 18) & (depths < 45)
    teeth = [part for part in parts if np.ptp(x[part]) < _TOOTH]
    for part in parts:
        front = part[depths[part] < _FRONT]
        above, below = front[heights[front] > 6], front[heights[front] < -6]
        if min(len(above), len(below)) > 0.1 * len(front) and np.ptp(y[front]) > 22:
            lower[part] = _nearer(head, part, below, above, 6 * scale)
        else:
            lower[part] = heights[part].mean() < (5 if central[part].mean() > 0.12 else 0)
        core = part[central[part] & (lower[part] > 0.5) & (heights[part] > -12)]
        if len(core) < 3 or np.ptp(x[part]) < _TOOTH:
            continue
        gums = np.zeros(0, int)
        if teeth and lower[part].min() < 1:
            apart = cKDTree(positions[np.concatenate(teeth)]).query(positions[part])[0]
            gums = part[(apart < 1.5) & ((heights[part] < -7) | (lower[part] < 0.5))]
        if len(gums):
            tongue[part] = _nearer(head, part, core, gums, 6 * scale) * lower[part]
        elif lower[part].min() == 1 and np.ptp(x[part]) < 0.9 * np.ptp(x[vertices]):
            tongue[part] = 1
    return MouthParts(vertices, lower[vertices], tongue[vertices])


def _behind_lips(head: Head, positions: Floats) -> list[Ints]:
    skin = positions[head.on_skin]
    skin = skin[(length(skin) < 70) & (skin[:, 2] > -45)]
    if not len(skin) or not head.parts:
        return []
    middles = np.array([positions[part].mean(axis=0) for part in head.parts])
    x, y, z = middles.T
    inside = (np.abs(x) < 40) & (np.abs(y) < 32) & (z < 0) & (z > -85)
    # A beard lies here too, but has no skin in front of it.
    around = cKDTree(skin[:, :2]).query(middles[:, :2], min(12, len(skin)))[1]
    inside &= skin[around.reshape(len(middles), -1), 2].max(axis=1) > z + 3
    return [p for p, kept in zip(head.parts, inside, strict=True) if kept and len(p) > 2]


def _bite(positions: Floats, parts: list[Ints], depths: Floats) -> Floats:
    """Return the height of the bite under each vertex."""
    teeth = [part for part in parts if np.ptp(positions[part, 0]) < _TOOTH]
    if len(teeth) >= 16:  # two rows of separate teeth show how the bite tilts and curves
        middles = np.array(
            [(positions[t].min(axis=0) + positions[t].max(axis=0)) / 2 for t in teeth]
        )
        terms, rows = _bite_terms(middles), np.zeros(len(teeth))
        for _ in range(4):
            fit = np.linalg.lstsq(np.column_stack([terms, rows]), middles[:, 1], rcond=None)[0]
            rows = np.sign(middles[:, 1] - terms @ fit[:-1])
        if fit[-1] > 1.5:
            within = np.clip(positions, middles.min(axis=0), middles.max(axis=0))
            return np.asarray(_bite_terms(within) @ fit[:-1])
    vertices = np.concatenate(parts)
    front = positions[vertices[depths[vertices] < _FRONT], 1]
    two_rows = front.min() < -8 and front.max() > 4
    return np.full(len(positions), (front.min() + front.max()) / 2 if two_rows else -2.0)


def _bite_terms(points: Floats) -> Floats:
    x, _, z = points.T
    return np.column_stack([np.ones(len(points)), x, z, z * z])


def _nearer(head: Head, part: Ints, these: Ints, those: Ints, blend: float) -> Floats:
    """Return 1 for a piece's vertices that are nearer along it to `these`, 0 for `those`."""
    one, other = (distances_along(head.mesh, seeds, 1e4)[0][part] for seeds in (these, those))
    return fade(one - other, -blend, blend)
