"""One camera's picture as the tracker needs it: reduced, with the dots that it may hold."""

import numpy as np

from ...arrays import Floats, Ints
from ...errors import FacewrightError
from ..camera import Camera
from ..flow import follow_points
from .detection import DotLook, Spots, find_peaks, measure_spots, reduce
from .prior import pixels_per_meter

_MARGIN = 0.03  # meters around the dots at rest, for the jaw and a helmet put on anew
Box = tuple[int, int, int, int]


def face_box(camera: Camera, rest: Floats) -> Box:
    """Return the part of the picture that the dots can reach."""
    if camera.sees(rest).mean() < 0.25:
        raise FacewrightError(
            f"Camera '{camera.name}' does not face the dots of this model. Use the calibration "
            "that the model was trained with, or carry the model over to the new one."
        )
    pixels = camera.project(rest[camera.sees(rest)])
    margin = _MARGIN * pixels_per_meter(camera, rest)
    left, top = np.maximum(pixels.min(axis=0) - margin, 0).astype(int).tolist()
    right, bottom = np.minimum(pixels.max(axis=0) + margin, camera.size).astype(int).tolist()
    return left, top, right, bottom


class View:
    """The possible dots of one picture, at `places` (N, 2): pixels divided by `scale`."""

    def __init__(self, gray: Ints, look: DotLook, box: Box, scale: float) -> None:
        self.picture, self.scale = reduce(gray, look, box), scale
        spots = measure_spots(gray, self.picture, find_peaks(self.picture)[0])
        kept = np.flatnonzero(spots.resemble(look))
        # A smeared dot has two peaks, which end at one center.
        centers = spots.centers[kept] @ np.array([1, 1j])
        order = np.argsort(centers.real)
        centers, kept = centers[order], kept[order]
        single = np.ones(len(kept), bool)
        for gap in range(1, 5):
            single[gap:] &= np.abs(centers[gap:] - centers[:-gap]) > look.radius
        kept = kept[single]
        self.places = spots.centers[kept] / scale
        self.clear = spots.resemble(look, strictly=True)[kept]
        self.spots = Spots(*(values[kept] for values in spots))

    def add(self, place: Floats) -> None:
        """Take the user's word that there is a dot."""
        self.places = np.vstack([self.places, place])
        self.clear = np.append(self.clear, False)

    def flow_from(self, earlier: "View", places: Floats) -> Floats:
        """Return where the earlier picture's places (N, 2) have moved to; NaN if unknown."""
        starts = self.picture.from_full(places * self.scale)
        before, after = earlier.picture.paint, self.picture.paint
        ends, found = follow_points(before, after, starts, window=9, levels=2, stop=(6, 0.1))
        return np.where(found[:, None], self.picture.to_full(ends) / self.scale, np.nan)
