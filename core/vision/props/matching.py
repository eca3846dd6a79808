"""Candidates in space: the patches of several cameras whose rays meet."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ...arrays import Bools, Floats, Ints
from ...signals import interpolated
from ..camera import Camera
from ..triangulation import triangulate
from .sightings import Seen, pair_distances

_GATE = 0.01  # of the picture's width: what a calibration from a few clicks may be off by
_SAME_SIZE = 0.15  # past this share, a patch is partly hidden or merged with another


class Candidates(NamedTuple):
    """In the order of their moments."""

    moments: Ints  # (N,)
    points: Floats  # (N, 3)
    pixels: Floats  # (N, C, 2), NaN for cameras that do not see it
    widths: Floats  # (N, C) meters, as each camera sees it; NaN if not known
    guessed: Bools  # (N, C)


def match_views(cameras: Sequence[Camera], views: Sequence[Seen]) -> Candidates:
    """Return the points that two cameras or more agree on. No patch serves two of them."""
    gate = _GATE * max(max(camera.size) for camera in cameras)
    pairs = [_pairs(cameras, views, both, gate) for both in combinations(range(len(views)), 2)]
    moments, rows, support = (np.concatenate(each) for each in zip(*pairs, strict=True))
    if len(cameras) > 2:
        points = triangulate(cameras, _taken([view.pixels for view in views], rows))[0]
        for at, (camera, view) in enumerate(zip(cameras, views, strict=True)):
            nearest = _nearest(view, moments, camera.project(points), gate)
            rows[:, at] = np.where(rows[:, at] < 0, nearest, rows[:, at])
    pixels = _taken([view.pixels for view in views], rows)
    points, errors = triangulate(cameras, pixels)
    kept, used = [], set[tuple[int, int]]()
    for at in np.lexsort((-support, -(rows >= 0).sum(axis=1), moments)):
        patches = {(camera, row) for camera, row in enumerate(rows[at].tolist()) if row >= 0}
        if errors[at] <= gate and used.isdisjoint(patches):
            used |= patches
            kept.append(at)
    scales = [camera.to_camera(points[kept])[:, 2] / camera.focal.mean() for camera in cameras]
    widths = 2 * _taken([view.radii for view in views], rows[kept]) * scales
    guessed = _taken([view.guessed.astype(float) for view in views], rows[kept]) == 1
    return Candidates(
        moments[kept], points[kept], pixels[:, kept].swapaxes(0, 1), widths.T, guessed.T
    )


def onto_rays(
    cameras: Sequence[Camera], views: Sequence[Seen], points: Floats, bridged: Bools, width: float
) -> Floats:
    """Move a track's bridged points toward the ray of a camera that still sees the prop.

    Calibration leaves the measured points off the rays too, so a gap keeps its ends' offset.
    """
    moved, least = points.copy(), np.full(len(points), np.inf)
    known = np.flatnonzero(np.isfinite(points[:, 0]))
    for camera, view in zip(cameras, views, strict=True):
        rows = _nearest(view, known, camera.project(points[known]), _GATE * max(camera.size))
        at, rows = known[rows >= 0], rows[rows >= 0]
        widths = 2 * view.radii[rows] * camera.to_camera(points[at])[:, 2] / camera.focal.mean()
        clear = ~(np.abs(widths / width - 1) > _SAME_SIZE) & ~view.guessed[rows]
        at, rows = at[clear], rows[clear]
        if (gap := bridged[at]).all():
            continue
        rays = camera.normalize(view.pixels[rows]) @ camera.rotation[:2] + camera.rotation[2]
        sights = points[at] - camera.center
        shifts = rays * ((sights * rays).sum(axis=1) / (rays**2).sum(axis=1))[:, None] - sights
        shifts -= interpolated(at, at[~gap], shifts[~gap])
        away = np.linalg.norm(shifts, axis=1)
        best = gap & (away < least[at])
        moved[at[best]], least[at[best]] = points[at[best]] + shifts[best], away[best]
    return moved


def _pairs(
    cameras: Sequence[Camera], views: Sequence[Seen], both: tuple[int, int], gate: float
) -> tuple[Ints, Ints, Floats]:
    """Return the moments, rows (N, C) and support of two cameras' possible matches.

    Unrelated patches line up for a moment; those of one object do so all along their paths.
    """
    first, second = (views[at] for at in both)
    ones, others, distances = pair_distances((cameras[both[0]], cameras[both[1]]), first, second)
    near = np.abs(distances) < gate
    ones, others, distances = ones[near], others[near], distances[near]
    keys = first.paths[ones].astype(np.int64) * (second.paths.max(initial=0) + 1)
    couples = np.unique(keys + second.paths[others], return_inverse=True)[1]
    rows = np.full((len(ones), len(views)), -1)
    rows[:, both[0]], rows[:, both[1]] = ones, others
    support = np.bincount(couples, 1 / (1 + distances**2)).astype(np.float64)
    return first.moments[ones], rows, support[couples]


def _taken(values: Sequence[Floats], rows: Ints) -> Floats:
    """Return each camera's values (C, N, ...) at its column of rows, and NaN for -1."""
    padded = [np.concatenate([each, np.full((1, *each.shape[1:]), np.nan)]) for each in values]
    return np.stack([each[column] for each, column in zip(padded, rows.T, strict=True)])


def _nearest(view: Seen, moments: Ints, pixels: Floats, gate: float) -> Ints:
    begin, end = np.searchsorted(view.moments, [moments, moments + 1])
    best, least = np.full(len(moments), -1), np.full(len(moments), gate)
    for place in range((end - begin).max(initial=0)):
        rows = np.minimum(begin + place, len(view.moments) - 1)
        distances = np.linalg.norm(view.pixels[rows] - pixels, axis=1)
        nearer = (begin + place < end) & (distances < least)
        best[nearer], least[nearer] = rows[nearer], distances[nearer]
    return best
