"""Loose parts, told apart by where they lie and matched to the source's of the same kind."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import dijkstra

from ...arrays import Bools, Floats, Ints
from ...geometry.nearest import NearestSurface
from ...geometry.surface_points import SurfacePoints
from ...geometry.vectors import dot, length
from .shell import edge_graph

_OTHER, _UPPER, _LOWER, _TONGUE, _LEFT_EYE, _RIGHT_EYE, _LASH = range(7)
_EYES = {"left eye": _LEFT_EYE, "right eye": _RIGHT_EYE}
_LASH_REACH = 1.0  # lashes that differ by more are better carried by the lids
_WITH_JAW = 0.2


@dataclass(frozen=True, eq=False)
class Parts:
    """The loose pieces of a head, in the millimeters of its face's frame."""

    positions: Floats
    triangles: Ints  # of the loose pieces alone
    kinds: Ints  # (V,)
    balls: dict[int, tuple[Floats, float]]  # each eye's center and radius


def find_parts(
    positions: Floats,
    triangles: Ints,
    pieces: Ints,
    middles: dict[str, Floats],
    jaw: Floats | None = None,
) -> Parts:
    """Sort the loose pieces. A rig's `jaw` says which of those in the mouth are lower."""
    vertices = np.unique(triangles)
    vertices = vertices[np.argsort(pieces[vertices], kind="stable")]
    cuts = np.flatnonzero(np.diff(pieces[vertices])) + 1
    groups = np.split(vertices, cuts) if len(vertices) else []
    kinds, balls = np.full(len(positions), _OTHER), {}
    for name, kind in _EYES.items():
        near = [g for g in groups if length(positions[g] - middles[name]).max() < 70]
        ball = _eyeball([positions[group] for group in near], middles[name])
        for group in near:
            if ball and _in_ball(positions[group], *ball):
                kinds[group], balls[kind] = kind, ball
            elif kinds[group[0]] == _OTHER and length(positions[group] - middles[name]).mean() < 17:
                kinds[group] = _LASH
    from_lips = positions - middles["mouth"]
    inside = [group for group in groups if _in_mouth(from_lips[group])]
    for group, kind_of_each in _mouth_kinds(from_lips, triangles, inside):
        kinds[group] = kind_of_each
    if jaw is not None and (jaw[kinds == _LOWER] > _WITH_JAW).any():
        teeth = np.isin(kinds, (_UPPER, _LOWER))
        kinds[teeth] = np.where(jaw[teeth] > _WITH_JAW, _LOWER, _UPPER)
    return Parts(positions, triangles, kinds, balls)


def match_parts(
    source: Parts, warped: Floats, target: Parts, pieces: Ints
) -> Iterator[tuple[Ints, SurfacePoints]]:
    """Yield the target's vertices that have a counterpart, with their places on the source."""
    for kind in np.setdiff1d(target.kinds, [_OTHER]):
        vertices = np.flatnonzero(target.kinds == kind)
        kin = [kind]
        if kind in (_TONGUE, _LOWER) and not (source.kinds == kind).any():
            kin = [_TONGUE, _LOWER]
        triangles = source.triangles[np.isin(source.kinds[source.triangles], kin).all(axis=1)]
        if not len(triangles):
            continue
        points, surface = target.positions[vertices], warped
        if kind in target.balls:
            (center, radius), (own_center, own_radius) = source.balls[kind], target.balls[kind]
            points, surface = (
                (points - own_center) / own_radius,
                (source.positions - center) / radius,
            )
        found, distances = NearestSurface(surface, triangles).query(points)
        if kind == _LASH:
            owners = pieces[vertices]
            kept = (np.bincount(owners, distances - _LASH_REACH) < 0)[owners]
            vertices, found = vertices[kept], found[kept]
        yield vertices, found


def _eyeball(pieces: list[Floats], middle: Floats) -> tuple[Floats, float] | None:
    """Return the largest sphere behind an eye's opening on which a piece lies, whole or in part."""
    balls = []
    for points in pieces:
        if len(points) < 12:
            continue
        system = np.column_stack([2 * (points - middle), np.ones(len(points))])
        center = (
            middle
            + np.linalg.lstsq(system, dot(points - middle, points - middle), rcond=None)[0][:3]
        )
        radii = length(points - center)
        radius, offset = float(radii.mean()), center - middle
        behind = length(offset[:2]) < 0.8 * radius and -1.6 * radius < offset[2] < -0.3 * radius
        # Lashes and tear lines lie on such a sphere too, but leave the pupil's axis bare.
        axis = length((points - center)[:, :2]).min() < 0.25 * radius
        if behind and axis and 6 < radius < 40 and radii.std() < 0.16 * radius:
            balls.append((float(np.ptp(points, axis=0).prod()), center, radius))
    return max(balls, key=lambda ball: ball[0])[1:] if balls else None


def _in_ball(points: Floats, center: Floats, radius: float) -> bool:
    """Whether a piece is the ball, its cornea, or an iris within it."""
    radii = length(points - center) / radius
    around = np.abs((points - center)[:, :2].mean(axis=0)).max() < 0.2 * radius
    filled = length((points - center)[:, :2]).min() < 0.3 * radius
    return bool(around and filled and radii.max() < 1.35)


def _in_mouth(points: Floats) -> bool:
    x, y, z = points.mean(axis=0)
    return bool(
        abs(x) < 36 and -32 < y < 28 and -85 < z < -2 - x**2 / 70 and np.ptp(points[:, 0]) < 95
    )


def _mouth_kinds(
    positions: Floats, triangles: Ints, groups: list[Ints]
) -> Iterator[tuple[Ints, Ints | int]]:
    """Yield each piece's kind, or each of its vertices' where both jaws are one piece."""
    tops = [_tongue_top(positions[group]) for group in groups]
    tongue = int(np.argmax(tops)) if np.isfinite(tops).any() else None
    if tongue is not None:
        yield groups[tongue], _TONGUE
    arches = [group for number, group in enumerate(groups) if number != tongue]
    if not arches:
        return
    centers = np.array([(positions[g].min(axis=0) + positions[g].max(axis=0)) / 2 for g in arches])
    level, slope = _bite(centers)
    heights = positions[:, 1] - level - slope * positions[:, 2]
    for group, (_, y, z) in zip(arches, centers, strict=True):
        own = heights[group]
        if min(own.max(), -own.min()) < 9:
            yield group, _UPPER if y > level + slope * z else _LOWER
            continue
        graph = edge_graph(positions, triangles[np.isin(triangles[:, 0], group)])
        seeds: tuple[Bools, Bools] = own > 0.45 * own.max(), own < 0.35 * own.min()
        above, below = (dijkstra(graph, False, group[each], min_only=True)[group] for each in seeds)
        yield group, np.where(above < below, _UPPER, _LOWER)


def _tongue_top(points: Floats) -> float:
    """Return how high a piece's middle lies, or -inf if it is hollow or unlike a tongue."""
    width, _, depth = np.ptp(points, axis=0)
    x, y, z = points.T
    middle = (z < z.max() - 0.4 * depth) & (np.abs(x) < 0.15 * width)
    fitting = depth > 20 and 15 < width < 55 and y.mean() < 5 and y.max() < 16
    return float(y[middle].max()) if fitting and middle.mean() > 0.03 else -np.inf


def _bite(centers: Floats) -> tuple[float, float]:
    """Return the height at the lips and the slope of the plane between the two rows of teeth."""
    _, y, z = centers.T
    slope = (
        float(np.clip(np.polyfit(z, y, 1)[0], -0.3, 0.3))
        if len(y) >= 12 and np.ptp(z) > 10
        else 0.0
    )
    heights = y - slope * z
    low, high = np.quantile(heights, [0.2, 0.8], method="nearest")
    level = float(low + high) / 2
    two_rows = high - low > 4 or len(y) > 20
    return (level, slope) if two_rows and abs(level) < 10 else (0.0, 0.0)
