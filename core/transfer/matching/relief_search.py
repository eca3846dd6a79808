"""Places for a face on a symmetric mesh, by comparing relief as seen from around its midline.

This forgives what a rigid fit does not: cartoon proportions, and a head on a whole body.
"""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import gaussian_filter, maximum_filter
from scipy.spatial import cKDTree

from ...arrays import Floats, Ints
from ...geometry.rigid import Similarity
from ...geometry.sampling import sample_evenly
from ...geometry.vectors import length, unit
from ...progress import Progress, Steps
from .shell import FACE_CENTER, Shell

_CELL = 5.0  # millimeters of the face
_COLUMNS, _ROWS, _BOTTOM = 11, 25, -30.0
_PIXELS = 300
_ANGLES = 24
# How wide a face is drawn, and how tall below and above the nose.
_STYLES = ((1.0, 1.0, 1.0), (1.1, 0.85, 1.15), (1.2, 0.7, 1.4))
_EMPTY = -1e9


def relief_steps(
    source: Shell, positions: Floats, triangles: Ints, count: int
) -> Steps[list[Similarity]]:
    """Return up to `count` distinct ways of taking the mesh into the source's frame, best first."""
    templates, trend = _templates(source)
    points = sample_evenly(positions, triangles, 160_000).sample(positions)
    center = points.mean(axis=0)
    axes = _mirror_axes(points - center)
    local = (points - center) @ axes.T
    reach = float(length(local[:, 1:]).max())
    pixel = 2 * reach / _PIXELS
    columns = (np.abs(local[:, 0]) / pixel).astype(np.intp)
    local, columns = local[columns < _PIXELS // 2] / pixel, columns[columns < _PIXELS // 2]
    options = []
    for number, angle in enumerate(np.arange(_ANGLES) * 2 * np.pi / _ANGLES):
        yield Progress(number / _ANGLES, "Finding the head")
        up, front = np.array(
            [[0, np.cos(angle), np.sin(angle)], [0, -np.sin(angle), np.cos(angle)]]
        )
        rows = (local @ up + _PIXELS / 2).astype(np.intp).clip(0, _PIXELS - 1)
        depths = _depths(rows, columns, local @ front, (_PIXELS, _PIXELS // 2))
        depths = np.where(depths > _EMPTY, depths, maximum_filter(depths, 3))
        for way in (1, -1):
            image = depths[::way]
            slopes = _slopes(image)
            for step in 1.14 ** np.arange(19):  # pixels in a cell
                score, row, depth = _best_window(image, slopes, step, templates, trend)
                turn = np.array([np.cross(way * up, front), way * up, front]) @ axes
                scale = _CELL / (step * pixel)
                bottom = center + pixel * ((row - _PIXELS / 2) * turn[1] + depth * turn[2])
                options.append(
                    (score, Similarity(turn, [0, _BOTTOM, -10] - scale * turn @ bottom, scale))
                )
    options.sort(key=lambda option: -option[0])
    chosen: list[Similarity] = []
    probes = FACE_CENTER + np.array([[0, 40, 0], [0, -40, 0], [40, 0, 0]])
    for score, option in options[:200]:
        places = option.inverse().apply(probes)
        if score > 0.25 and all(
            length(other.apply(places) - probes).max() > 18 for other in chosen
        ):
            chosen.append(option)
    return chosen[:count]


def _mirror_axes(points: Floats) -> Floats:
    """Return right-handed principal axes (3, 3) of which the first mirrors the points best."""
    axes = np.linalg.eigh(points.T @ points)[1].T
    tree, probes = cKDTree(points[::8]), points[::160]
    misses = [tree.query(probes - 2 * np.outer(probes @ axis, axis))[0].mean() for axis in axes]
    left, up, _ = np.roll(axes, -int(np.argmin(misses)), axis=0)
    return np.array([left, up, np.cross(left, up)])


def _depths(rows: Ints, columns: Ints, depths: Floats, shape: tuple[int, int]) -> Floats:
    image = np.full(shape[0] * shape[1], _EMPTY)
    np.maximum.at(image, rows * shape[1] + columns, depths)
    return image.reshape(shape)


def _slopes(depths: Floats) -> Floats:
    """Return running sums (H + 1, W + 1, 3) of the normals' Y and X, and of what is covered."""
    covered = depths > _EMPTY
    rise, run = np.gradient(depths)
    tilts = np.stack([rise, run], axis=2) / np.sqrt(1 + rise**2 + run**2)[..., None]
    values = np.dstack([tilts, np.ones(depths.shape)]) * covered[..., None]
    return np.pad(values.cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0), (0, 0)))


def _cells(sums: Floats, step: float) -> Any:
    """Return the means (rows, _COLUMNS, 3) over squares of `step` pixels."""
    rows = np.round(np.arange(0, len(sums) - 1, step)).astype(np.intp)
    columns = np.round(np.arange(_COLUMNS + 1) * step).astype(np.intp)
    corners = sums[rows[:, None], columns]
    return (
        np.diff(np.diff(corners, axis=0), axis=1)
        / np.outer(np.diff(rows), np.diff(columns))[..., None]
    )


def _templates(source: Shell) -> tuple[Floats, Floats]:
    """Return the face in each style, less its trend, and the trend's orthonormal basis."""
    rows, columns = np.mgrid[:_ROWS, :_COLUMNS].reshape(2, -1)
    basis = np.kron(np.column_stack([np.ones(len(rows)), rows, columns]), np.eye(2))
    trend = np.linalg.qr(basis)[0]
    centers = source.positions[source.triangles].mean(axis=1)
    near = source.triangles[
        length(centers - FACE_CENTER) <= max(120, length(centers - FACE_CENTER).min())
    ]
    x, y, z = sample_evenly(source.positions, near, 80_000).sample(source.positions).T
    pixel, shape, faces = _CELL / 2, (2 * _ROWS + 2, 2 * _COLUMNS + 2), []
    for width, below, above in _STYLES:
        height = (y - 45) * np.where(y < 45, below, above) + 45 - 12 * (above - 1) - _BOTTOM
        across, up = (np.abs(x) * width / pixel).astype(np.intp), (height // pixel).astype(np.intp)
        seen = (across < shape[1]) & (up >= 0) & (up < shape[0])
        cells = _cells(_slopes(_depths(up[seen], across[seen], z[seen] / pixel, shape)), 2)
        faces.append(gaussian_filter(cells[:_ROWS, :, :2], (0.6, 0.6, 0)).ravel())
    return unit(faces - np.array(faces) @ trend @ trend.T), trend


def _best_window(
    depths: Floats, slopes: Floats, step: float, templates: Floats, trend: Floats
) -> tuple[float, float, float]:
    """Return the best correlation along the midline, its lowest pixel row and its depth."""
    cells = _cells(slopes, step)
    covered = sliding_window_view(cells[..., 2].mean(axis=1), _ROWS).mean(axis=1)
    tilts = sliding_window_view(cells[..., :2].reshape(len(cells), -1), _ROWS, axis=0)
    windows = tilts.transpose(0, 2, 1).reshape(len(tilts), -1)
    # The constant keeps faint ripples on a smooth surface from passing for a face.
    energy = np.square(windows).sum(axis=1) - np.square(windows @ trend).sum(axis=1) + 6
    scores = (windows @ templates.T).max(axis=1) / np.sqrt(energy) * covered
    start = int(scores.argmax())
    patch = depths[round(start * step) : round((start + _ROWS) * step), : round(_COLUMNS * step)]
    return float(scores[start]), start * step, float(np.quantile(patch, 0.62))
