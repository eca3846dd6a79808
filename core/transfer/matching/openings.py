"""The margins of lips and lids, found by following the skin in upright sections.

In a section through an opening, the skin that comes down from above either ends or makes a long
detour before it meets the skin from below. That holds even where lips touch or overlap.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.ndimage import binary_closing, label, median_filter
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra

from ...arrays import Bools, Floats, Ints
from ...geometry.mesh import edge_keys
from ...geometry.surface_points import SurfacePoints
from ...geometry.vectors import length
from .shell import Shell

_STEP = 0.75  # between sections
_DETOUR = 7.0  # a shorter one is a crease
_DEPTH = 14.0  # of a margin, at most, behind the skin above and below
_FORWARD = 0.25  # how much a margin prefers the front to the middle of the opening
_MARGIN_PLACES = np.linspace(0, 1, 15)


@dataclass(frozen=True)
class Search:
    """Where to look for one kind of opening, around its expected middle."""

    reach: float  # to either side
    least_width: float
    windows: tuple[tuple[float, float], ...]  # heights to start from, the likeliest first
    influence: float  # how far along the skin it matters which margin is nearer


_MOUTH = Search(48.0, 20.0, ((10, -10), (16, -4), (4, -16), (18, -22)), 40.0)
_EYE = Search(30.0, 12.0, ((14, -13), (22, -7), (8, -21), (27, -27)), 14.0)
SEARCHES = {"mouth": _MOUTH, "left eye": _EYE, "right eye": _EYE}


@dataclass(frozen=True, eq=False)
class Opening:
    """Points on the two margins, in pairs from one corner to the other."""

    upper: SurfacePoints
    lower: SurfacePoints

    def outline(self, positions: Floats) -> Floats:
        """Return evenly spaced places (2, N, 3) on the upper and the lower margin."""
        return self.spaced(positions, positions)

    def middle(self, positions: Floats) -> Floats:
        middle: Floats = self.outline(positions)[:, 3:-3].mean(axis=(0, 1))
        return middle

    def spaced(self, positions: Floats, values: Floats) -> Floats:
        """Return values (V, D) at the outline's places, as (2, N, D)."""
        across = self.upper.sample(positions)[:, 0]
        places = across[0] + _MARGIN_PLACES * (across[-1] - across[0])
        return np.array(
            [
                np.transpose([np.interp(places, across, each) for each in margin.sample(values).T])
                for margin in (self.upper, self.lower)
            ]
        )

    def sides(self, shell: Shell, influence: float) -> Floats:
        """Return (V,) 1 on the upper lip or lid and -1 on the lower, fading along the skin."""
        above, below = (
            dijkstra(shell.edges, False, _nearest_corners(margin), min_only=True).clip(max=1e4)
            for margin in (self.upper, self.lower)
        )
        fading = np.exp(-np.square(np.minimum(above, below) / influence))
        sides: Floats = np.tanh((below - above) / 6) * fading
        return sides

    def hides(self, positions: Floats, points: Floats) -> Bools:
        """Return which points (N, 3) are seen through the opening from the front."""
        upper, lower = self.outline(positions)
        x, y, z = points.T
        top = np.interp(x, upper[:, 0], upper[:, 1], -np.inf, -np.inf)
        inside: Bools = (y < top + 1) & (y > np.interp(x, lower[:, 0], lower[:, 1]) - 1)
        return inside & (z < np.interp(x, upper[:, 0], upper[:, 2] + lower[:, 2]) / 2 - 1)


def find_openings(shell: Shell, middles: dict[str, Floats]) -> dict[str, Opening]:
    """Return those of the mouth and the eyes that are open, given about where they are."""
    found = {name: _find_opening(shell, middles[name], SEARCHES[name]) for name in middles}
    return {name: opening for name, opening in found.items() if opening}


def _find_opening(shell: Shell, middle: Floats, search: Search) -> Opening | None:
    """Return the widest opening near `middle`, or None where the skin is closed."""
    heights = middle[1] + np.array(search.windows, float)
    columns = np.arange(-search.reach, search.reach, _STEP) + middle[0] + 1e-4
    corners = np.zeros((len(heights), len(columns), 2, 3), np.intp)
    weights = np.zeros(corners.shape)
    for column, section in _sections(shell, middle, columns):
        for window, margins in section.margins(heights):
            corners[window, column] = section.points.triangles[margins]
            weights[window, column] = section.points.weights[margins]
    places = (shell.positions[corners] * weights[..., None]).sum(axis=3)
    depths = places[..., 2]
    found = weights.any(axis=(2, 3)) & (np.ptp(depths, axis=2) < 14)
    found &= depths.min(axis=2) > middle[2] - 32

    best, opening = search.least_width, None
    for window in range(len(heights)):
        runs = label(binary_closing(found[window], np.ones(4)))[0] * found[window]
        if not runs.any():
            continue
        run = np.flatnonzero(runs == 1 + np.bincount(runs)[1:].argmax())
        level = places[window, run, :, 1]
        run = run[np.abs(level - median_filter(level, (9, 1), mode="nearest")).max(axis=1) < 2]
        if len(run) * _STEP > best and abs(columns[run].mean() - middle[0]) < 0.45 * search.reach:
            best = 1.1 * len(run) * _STEP
            upper, lower = (
                SurfacePoints(corners[window, run, i], weights[window, run, i]) for i in (0, 1)
            )
            opening = Opening(upper, lower)
    return opening


@dataclass(frozen=True, eq=False)
class _Section:
    points: SurfacePoints  # where the plane cuts edges
    places: Floats
    links: Ints  # (L, 2) points that share a triangle

    def margins(self, heights: Floats) -> Iterator[tuple[int, list[int]]]:
        """Yield each window (top, bottom) that holds an opening, with its two margins."""
        _, y, z = self.places.T
        one, two = self.links.T
        crossing = (y[one] > heights[..., None]) != (y[two] > heights[..., None])
        front = np.where(crossing, z[one] + z[two], -np.inf).argmax(axis=2)
        higher = np.where(y[one] > y[two], one, two)
        starts = np.column_stack([higher[front[:, 0]], (one + two - higher)[front[:, 1]]])
        walked = dijkstra(self._graph(), True, starts.ravel()).reshape(len(heights), 2, -1)
        for window in np.flatnonzero(crossing.any(axis=2).all(axis=1)):
            down, up = walked[window]
            shallow = z > z[starts[window]].min() - _DEPTH
            upper = int(np.where(shallow & (down < up), y - _FORWARD * z, np.inf).argmin())
            lower = int(np.where(shallow & (up < down), y + _FORWARD * z, -np.inf).argmax())
            detour = (
                up[upper] - up[lower] - length(self.places[upper] - self.places[lower])
                if np.isfinite(up[lower])
                else 0
            )
            top, bottom = heights[window]
            if detour > _DETOUR and bottom < y[lower] < y[upper] + 5 and y[upper] < top:
                yield int(window), [upper, lower]

    def _graph(self) -> csr_matrix:
        """Return the links both ways, built directly: SciPy's conversions cost more than a walk."""
        order = np.argsort(self.links.ravel()).astype(np.int32)
        starts, ends = self.links.ravel()[order], self.links.ravel()[order ^ 1].astype(np.int32)
        rows = np.searchsorted(starts, np.arange(len(self.places) + 1)).astype(np.int32)
        lengths = length(self.places[starts] - self.places[ends]) + 1e-9
        return csr_matrix((lengths, ends, rows), (len(self.places),) * 2)


def _sections(shell: Shell, middle: Floats, columns: Floats) -> Iterator[tuple[int, _Section]]:
    positions = shell.positions
    offsets = positions - middle
    near = (np.abs(offsets[:, 1]) < 45) & (offsets[:, 2] > -60) & (np.abs(offsets[:, 0]) < 60)
    triangles = shell.triangles[near[shell.triangles].any(axis=1)]
    keys, across = edge_keys(triangles), positions[triangles, 0]
    low, high = across.min(axis=1), across.max(axis=1)
    for column, x in enumerate(columns):
        cut = np.flatnonzero((low <= x) & (high > x))
        if not len(cut):
            continue
        beyond = across[cut] > x
        edges, links = np.unique(
            keys[cut][beyond != np.roll(beyond, -1, axis=1)], return_inverse=True
        )
        starts, ends = np.divmod(edges, 1 << 32)
        share = (x - positions[starts, 0]) / (positions[ends, 0] - positions[starts, 0])
        points = SurfacePoints(
            np.column_stack([starts, ends, ends]), np.column_stack([1 - share, share, 0 * share])
        )
        yield column, _Section(points, points.sample(positions), links.reshape(-1, 2))


def _nearest_corners(points: SurfacePoints) -> Any:
    return np.unique(points.triangles[np.arange(len(points)), points.weights.argmax(axis=1)])
