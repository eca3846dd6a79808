"""Where the faces of a picture are, roughly."""

from collections.abc import Iterator

import numpy as np

from .face_networks import Crop, FaceModels

_LEAST_LOGIT = 0.0
_MARGIN = 1.5  # the mesh model wants this much more than the face
_SMALLEST_WINDOW = 128  # pixels; in it, the detector sees a face of about 25
# The centers of the detector's anchors, in its input: two on a fine grid, six on a coarse one.
_ANCHORS = np.concatenate(
    [
        np.repeat((np.mgrid[:cells, :cells].T.reshape(-1, 2) + 0.5) * 128 / cells, count, axis=0)
        for cells, count in ((16, 2), (8, 6))
    ]
)


def search_windows(width: int, height: int) -> list[Crop]:
    """Return where to look for a face, the likeliest first.

    The detector sees only upright faces that fill a sixth of its window or more. So after the
    whole picture come overlapping parts of it, and the picture on its sides and upside down.
    """
    x, y, whole = (width - 1) / 2, (height - 1) / 2, max(width, height)
    windows = [Crop(x, y, whole), *_tiles(width, height, whole / 2), Crop(x, y, 1.7 * whole)]
    windows += [Crop(x, y, whole, turns * np.pi / 2) for turns in (1, -1, 2)]
    return windows + list(_tiles(width, height, whole / 4.5))


def _tiles(width: int, height: int, size: float) -> Iterator[Crop]:
    def centers(length: int) -> np.ndarray:
        count = int(np.ceil((length - size) / (0.7 * size))) + 1
        return np.linspace(size / 2, length - size / 2, count) if count > 1 else np.r_[length / 2]

    if size >= _SMALLEST_WINDOW:
        yield from (Crop(x, y, size) for y in centers(height) for x in centers(width))


def detect_faces(models: FaceModels, image: np.ndarray, window: Crop) -> list[Crop]:
    """Return a crop for the mesh model around each face in the window, the surest first."""
    side = models.detector.side
    logits, boxes = models.detector(window.patch(image, side), darkest=-1.0)
    found = np.flatnonzero(logits > _LEAST_LOGIT)
    found = found[np.argsort(-logits[found])]
    # Each row: the center, the size, both eyes, and four more features.
    boxes = boxes.reshape(-1, 8, 2)[found]
    places = boxes[:, [0, 2, 3]] + _ANCHORS[found, None]
    sizes = boxes[:, 1].max(axis=1)
    crops = []
    while len(sizes):
        same = np.linalg.norm(places[:, 0] - places[0, 0], axis=1) <= 0.4 * abs(sizes[0])
        center, first_eye, second_eye = window.to_picture(places[same].mean(axis=0), side)
        across = second_eye - first_eye
        size = _MARGIN * sizes[same].mean() * window.size / side
        if size > 1:
            crops.append(Crop(center[0], center[1], size, np.arctan2(across[1], across[0])))
        places, sizes = places[~same], sizes[~same]
    return crops
