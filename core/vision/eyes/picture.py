"""What one camera shows of one eye: its lids, and edges that may be the rim of the iris."""

from dataclasses import dataclass

import cv2
import numpy as np

from ...arrays import Floats
from ..face_landmarks import LOWER_LID, UPPER_LID, EyeLandmarks
from ..face_networks import Crop
from ..frame import Image

# The patch: an eye is about 100 of its pixels wide, so a millimeter is about 3.5.
_SIDE, _ZOOM, _IRIS_RADIUS = 150, 0.65, 22
_GLINT = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
_MOST_EDGES = 110
_LEAST_SLOPE, _FULL_SLOPE = 0.018, 0.05  # of the eye's brightness, per pixel
_STEEPEST = 2.2  # edges flatter than this slope are the lids'
_ARCH = np.sin(np.pi * np.arange(1, 8) / 8)
_LASH_REACH, _LASH_EDGE = 5, 1.5


@dataclass(frozen=True, eq=False)
class EyePicture:
    """In the camera's pixels."""

    image: Image  # the whole picture, with this eye's dots removed
    crop: Crop
    contour: Floats  # (16, 2), ordered as EYE_CONTOURS
    iris: Floats  # (2,): the model's rough center
    edges: Floats  # (N, 2)
    brighter: Floats  # (N, 2): a short step across each edge, toward its light side
    strengths: Floats  # (N,) up to 1


def outline(contour: Floats) -> Floats:
    """Return the lids' points (16, D) in order around the eye."""
    return np.vstack([contour[:9], contour[:8:-1]])


def examine_eye(gray: Image, crop: Crop, guess: EyeLandmarks) -> EyePicture:
    """Measure the eye that the iris model's crop frames, starting from that model's guess."""
    close = Crop(crop.x, crop.y, _ZOOM * crop.size, crop.angle, crop.mirrored)
    matrix = close.matrix(_SIDE)
    linear, origin = matrix[:, :2], matrix[:, 2]
    patch = close.patch(gray, _SIDE)[..., 0].astype(np.float32)
    back = np.linalg.inv(linear).T
    rough, iris = (
        np.asarray((each - origin) @ back, float) for each in (guess.contour, guess.iris)
    )
    contour = _on_lash_line(np.asarray(cv2.GaussianBlur(patch, (0, 0), 1.3), np.float32), rough)
    edges, normals, strengths = _upright_edges(patch, contour, iris)
    return EyePicture(
        gray,
        crop,
        contour @ linear.T + origin,
        guess.iris[0],
        edges @ linear.T + origin,
        normals @ linear.T,
        strengths,
    )


def _on_lash_line(patch: Floats, contour: Floats) -> Floats:
    """Move the upper lid onto the dark line of its lashes: the model never quite shuts an eye."""
    upper, lower = contour[UPPER_LID], contour[LOWER_LID]
    gap = max(float((lower - upper)[3, 1]), 0.0)
    # Each trial lowers the whole lid, and its middle some more.
    whole, middle = np.meshgrid(np.arange(-3, 7.0), np.arange(-14, gap + 8))
    drops = whole.reshape(-1, 1) + middle.reshape(-1, 1) * _ARCH
    finer = np.array([np.interp(np.linspace(0, 6, 25), range(7), row) for row in np.eye(7)])
    y = ((upper[:, 1] + drops) @ finer).astype(np.float32)
    x = np.broadcast_to(upper[:, 0] @ finer, y.shape).astype(np.float32)
    above, on, below = (
        np.log(cv2.remap(patch, x, y + step, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE) + 10)
        for step in (-_LASH_REACH, 0, _LASH_REACH)
    )
    # Skin lies above the line all along, while below it the iris may be darker still.
    scores = (np.clip(above - on, -0.5, 0.5) + np.clip(below - on, 0, 0.5)).mean(axis=1)
    scores -= (np.where(drops < 0, 0.001, 0.0004) * np.square(drops)).mean(axis=1)
    shares = np.exp((scores - scores.max()) / 0.02)  # a blend, since a choice would flicker
    moved = contour.copy()
    moved[UPPER_LID, 1] += shares @ drops / shares.sum() + _LASH_EDGE
    moved[LOWER_LID, 1] = np.maximum(lower[:, 1], moved[UPPER_LID, 1])
    return moved


def _upright_edges(patch: Floats, contour: Floats, iris: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the strongest edges between the lids, with their normals and strengths."""
    between = np.zeros(patch.shape, np.uint8)
    cv2.fillPoly(between, [outline(contour).round().astype(np.int32)], (1,))
    between = np.asarray(cv2.dilate(between, np.ones((5, 9), np.uint8)), np.uint8)
    smooth = cv2.GaussianBlur(cv2.morphologyEx(patch, cv2.MORPH_OPEN, _GLINT), (0, 0), 0.9)
    rows, columns = np.nonzero(between[1:-1, 1:-1])
    rows, columns = rows + 1, columns + 1
    level = 8 * (float(smooth[rows, columns].mean()) + 5 if len(rows) else 1)
    across, down = cv2.Sobel(smooth, -1, 1, 0) / level, cv2.Sobel(smooth, -1, 0, 1) / level
    slopes = np.hypot(across, down)
    before, peak, after = (slopes[rows, columns + step] for step in (-1, 0, 1))
    # The pupil's edge is often the sharpest, so what is darker than the iris does not count.
    aside = np.hypot(columns - iris[0, 0], rows - iris[0, 1]) / _IRIS_RADIUS
    ring = smooth[rows, columns][(aside > 0.55) & (aside < 0.95)]
    floored = np.maximum(smooth, 0.85 * float(np.median(ring)) if len(ring) else 0)
    counted = np.hypot(cv2.Sobel(floored, -1, 1, 0), cv2.Sobel(floored, -1, 0, 1))[rows, columns]
    counted /= level
    normals = np.column_stack([across[rows, columns], down[rows, columns]])
    found = (peak > before) & (peak >= after) & (counted > _LEAST_SLOPE)
    found &= np.abs(normals[:, 1]) < _STEEPEST * np.abs(normals[:, 0])
    kept = np.flatnonzero(found)
    kept = kept[np.argsort(-np.abs(normals[kept, 0]))[:_MOST_EDGES]]
    before, peak, after = before[kept], peak[kept], after[kept]
    offsets = (after - before) / (2 * (2 * peak - before - after))
    edges = np.column_stack([columns[kept] + offsets, rows[kept]])
    return edges, normals[kept] / peak[:, None], np.minimum(counted[kept] / _FULL_SLOPE, 1)
