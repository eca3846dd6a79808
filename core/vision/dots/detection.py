"""Find painted dots: roughly on a reduced picture, then to a fraction of a pixel on the full one.

Both steps use ratios of brightness, so that changing light does not matter.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from cv2.typing import MatLike

from ...arrays import Bools, Floats

WORKING_RADIUS = 2.0  # the smallest that a dot gets on the reduced picture, in pixels
_FLOOR = 12  # gray levels added before taking ratios, so that noise in the shadows counts little
_LEVELS = 255 / np.log((255 + _FLOOR) / _FLOOR)  # table levels per unit of log brightness
_LOG = np.round(_LEVELS * np.log1p(np.arange(256) / _FLOOR)).astype(np.uint8)
_MOST_PEAKS = 3000
_STRETCH = 1.8

_SPAN = 1.9  # half a patch's width, in dot radii
_AXIS = np.linspace(-_SPAN, _SPAN, 15, dtype=np.float32)
_GRID = np.stack(np.meshgrid(_AXIS, _AXIS), axis=-1).reshape(-1, 2)
_DISC = _GRID[np.linalg.norm(_GRID, axis=1) <= 1.65]
_CORE = np.flatnonzero(np.linalg.norm(_DISC, axis=1) < 0.45)
_ANGLES = np.arange(16) * np.pi / 8
_RING = (1.75 * np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)).astype(np.float32)
_OFFSETS = np.concatenate([_DISC, _RING])
_WINDOW = np.clip((1.75 - np.linalg.norm(_DISC, axis=1, keepdims=True)) / 0.5, 0, 1)
_POWERS = np.column_stack([np.ones(len(_DISC)), _DISC, _DISC**2, _DISC.prod(axis=1)])
_MOMENTS = (_WINDOW * _POWERS).astype(np.float32)


@dataclass(frozen=True)
class DotLook:
    """How the dots appear in one camera."""

    radius: float  # pixels
    dark: bool  # darker than the skin
    contrast: float  # a typical dot's log brightness against the skin


class Spots(NamedTuple):
    """Measurements of possible dots."""

    centers: Floats  # (N, 2) pixels
    radii: Floats  # (N,) along the longer axis, which foreshortening leaves alone
    contrasts: Floats  # (N,)
    clutter: Floats  # (N,): how dark any speck beside it is, as a share of the contrast

    def resemble(self, look: DotLook, strictly: bool = False) -> Bools:
        """Which of these could be paint. A new marker must pass `strictly`."""
        size, depth = self.radii / look.radius, self.contrasts / look.contrast
        if strictly:
            return np.asarray((size > 0.65) & (size < 1.4) & (depth > 0.4) & (self.clutter < 0.45))
        return np.asarray((size > 0.45) & (size < 1.65) & (depth > 0.17))


@dataclass(frozen=True, eq=False)
class Reduced:
    """A part of a picture, smaller and in log brightness, on which the dots are dark."""

    image: MatLike
    corner: Floats  # (2,): where its first pixel's center is in the full picture
    factor: int
    look: DotLook

    @cached_property
    def smooth(self) -> MatLike:
        return cv2.GaussianBlur(self.image, (3, 3), 0)

    @cached_property
    def skin(self) -> MatLike:
        """The image without its dots. Edges and brows stay, so they do not pull a dot's center."""
        half = int(np.ceil(1.45 * self.look.radius / self.factor))
        level = np.ones((1, 2 * half + 1), np.uint8)
        slanted = np.eye(2 * round(0.75 * half) + 1, dtype=np.uint8)
        first, second, third, fourth = (
            cv2.morphologyEx(self.smooth, cv2.MORPH_CLOSE, np.ascontiguousarray(line))
            for line in (level, level.T, slanted, slanted[::-1])
        )
        return cv2.min(cv2.min(first, second), cv2.min(third, fourth))

    @cached_property
    def paint(self) -> MatLike:
        """Only the dots, bright on black, whatever the light."""
        return cv2.subtract(self.skin, self.smooth)

    def from_full(self, pixels: Floats) -> Floats:
        return ((pixels - self.corner) / self.factor).astype(np.float32)

    def to_full(self, pixels: Floats) -> Floats:
        return pixels * self.factor + self.corner


def reduce(gray: MatLike, look: DotLook, box: tuple[int, int, int, int] | None = None) -> Reduced:
    """Shrink the `box` (left, top, right, bottom) until the dots are a few pixels wide."""
    left, top, right, bottom = box or (0, 0, gray.shape[1], gray.shape[0])
    factor = max(1, min(int(look.radius / WORKING_RADIUS), right - left, bottom - top))
    width, height = (right - left) // factor, (bottom - top) // factor
    part = gray[top : top + height * factor, left : left + width * factor]
    if factor > 1:  # dots are wider than the step, so they need no averaging, which is slow
        part = cv2.resize(part, (width, height), interpolation=cv2.INTER_LINEAR)
    return Reduced(_levels(part, look), np.array([left, top]) + (factor - 1) / 2, factor, look)


def _levels(gray: MatLike, look: DotLook) -> MatLike:
    return cv2.LUT(gray, _LOG if look.dark else 255 - _LOG)


def _sampled(image: MatLike, centers: Floats, offsets: Floats) -> MatLike:
    xs, ys = centers[:, :1] + offsets[:, 0], centers[:, 1:] + offsets[:, 1]
    return cv2.remap(image, xs, ys, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def find_peaks(reduced: Reduced) -> tuple[Floats, Floats]:
    """Return rough centers (N, 2) in the full picture, and contrasts, of round dark places.

    A place must be darker than both sides in every direction, which a crease is not.
    """
    look = reduced.look
    reach = 1.6 * look.radius / reduced.factor
    straight, slanted = max(round(reach), 2), max(round(reach / 2**0.5), 1)
    paint = reduced.paint
    padded = cv2.copyMakeBorder(paint, *(straight,) * 4, cv2.BORDER_REPLICATE)
    height, width = paint.shape

    def shifted(x: int, y: int) -> MatLike:
        return padded[straight + y :, straight + x :][:height, :width]

    sides = [
        cv2.addWeighted(shifted(x, y), 0.5, shifted(-x, -y), 0.5, 0)
        for x, y in ((straight, 0), (0, straight), (slanted, slanted), (slanted, -slanted))
    ]
    depth = cv2.subtract(paint, cv2.max(cv2.max(*sides[:2]), cv2.max(*sides[2:])))
    depth = cv2.GaussianBlur(depth, (3, 3), 0)
    highest = cv2.dilate(depth, np.ones((5, 5), np.uint8))
    least = max(0.07 * look.contrast * _LEVELS, 3.0)
    places = np.flatnonzero((depth == highest) & (depth >= int(least)))
    depths = depth.ravel()[places] / _LEVELS
    if len(places) > _MOST_PEAKS:
        strongest = np.argsort(-depths)[:_MOST_PEAKS]
        places, depths = places[strongest], depths[strongest]
    pixels = np.stack([places % width, places // width], axis=1)
    # A flat top gives several maxima: keep one in each cell, on four staggered grids.
    for shift in ((0, 0), (2, 0), (0, 2), (2, 2)):
        kept = np.unique((pixels + shift) // 4 @ (1, width), return_index=True)[1]
        pixels, depths = pixels[kept], depths[kept]
    return reduced.to_full(pixels), depths


def measure_spots(gray: MatLike, reduced: Reduced, pixels: Floats, rounds: int = 2) -> Spots:
    """Return the dots near `pixels` (N, 2), each from the centroid of its small patch."""
    centers, look = np.asarray(pixels, np.float32), reduced.look
    if not len(centers):
        return Spots(centers.reshape(0, 2), *np.zeros((3, 0)))
    offsets = (look.radius * _OFFSETS).astype(np.float32)
    for _ in range(rounds):
        skin = _sampled(reduced.skin, reduced.from_full(centers), offsets / reduced.factor)
        paint = cv2.subtract(skin, _levels(_sampled(gray, centers, offsets), look))
        depth = np.maximum(paint[:, _CORE].max(axis=1), 1).astype(np.float32)
        # Only the edge's middle levels are graded, so texture and noise barely pull the center.
        cover = paint[:, : len(_DISC)] * (2.5 / depth[:, None]) - np.float32(0.6)
        sums = np.clip(cover, 0, 1, out=cover) @ _MOMENTS
        means = sums[:, 1:] / np.maximum(sums[:, :1], 1e-6)
        centers = centers + np.float32(look.radius) * means[:, :2]
    x, y, xx, yy, xy = means.T
    xx, yy, xy = xx - x * x, yy - y * y, xy - x * y
    longer = (xx + yy) / 2 + np.hypot((xx - yy) / 2, xy)
    radii = 2 * look.radius * np.sqrt(np.maximum(longer, 0))
    if (long := radii > 1.15 * look.radius).any():
        centers[long] = _stretched_centers(gray, centers[long], look)
    return Spots(
        centers.astype(float),
        radii,
        depth / _LEVELS,
        np.sort(paint[:, len(_DISC) :], axis=1)[:, -2] / depth,
    )


def _stretched_centers(gray: MatLike, centers: Floats, look: DotLook) -> Floats:
    """Measure again, in a wider patch, the long dots that lie on even skin, as on a closing lid."""
    wider, moved = np.float32(_STRETCH * look.radius), centers
    for _ in range(2):
        levels = _levels(_sampled(gray, moved, wider * _OFFSETS), look).astype(np.float32)
        ring, levels = np.sort(levels[:, len(_DISC) :], axis=1), levels[:, : len(_DISC)]
        depth = np.maximum(ring[:, 8] - levels[:, _CORE].min(axis=1), 1)
        sums = np.clip((ring[:, 8:9] - levels) * (2.5 / depth[:, None]) - 1, 0, 1) @ _MOMENTS
        moved = moved + wider * sums[:, 1:3] / np.maximum(sums[:, :1], 1e-6)
    return np.where((ring[:, 8] - ring[:, 0] < 0.35 * depth)[:, None], moved, centers)


def oddness(reduced: Reduced, spots: Spots) -> Floats:
    """Return how unlike paint on open skin each spot (N,) is: below 0.5 for most dots.

    The corners of the eyes and mouth, and tufts of brow, have a dark line running from them.
    """
    if not len(spots.centers):
        return np.zeros(0)
    look, radius = reduced.look, reduced.look.radius / reduced.factor
    square = np.ones((2 * int(np.ceil(1.8 * radius)) + 1,) * 2, np.uint8)
    lines = cv2.morphologyEx(reduced.smooth, cv2.MORPH_BLACKHAT, square)
    ring = _sampled(lines, reduced.from_full(spots.centers), np.float32(radius) * _RING)
    crease = np.sort(ring, axis=1)[:, -3] / (_LEVELS * spots.contrasts)
    return np.asarray(crease + np.abs(spots.radii / look.radius - 1))


def learn_look(
    gray: MatLike, radius: float | None = None, dark: bool | None = None
) -> DotLook | None:
    """Return the size and shade that many clear dots share, or None if there are none."""
    radii = [radius] if radius else np.geomspace(1.6, max(min(gray.shape) / 45, 3.0), 9)
    best, best_score = None, 0.0
    for shade in (True, False) if dark is None else (dark,):
        for size in radii:
            reduced = reduce(gray, DotLook(float(size), shade, 0.6))
            pixels, depths = find_peaks(reduced)
            spots = measure_spots(gray, reduced, pixels[np.argsort(-depths)[:400]])
            clear = (spots.clutter < 0.35) & (np.abs(spots.radii / size - 1) < 0.3)
            score = float(np.sum(spots.contrasts[clear] ** 2))
            if score > best_score:
                clear &= spots.contrasts >= 0.5 * np.percentile(spots.contrasts[clear], 90)
                found = radius or float(np.median(spots.radii[clear]))
                best = DotLook(found, shade, float(np.median(spots.contrasts[clear])))
                best_score = score
    return best


def find_dots(gray: MatLike, look: DotLook, strictly: bool = True) -> Spots:
    """Return every dot of this look in the whole picture."""
    reduced = reduce(gray, look)
    spots = measure_spots(gray, reduced, find_peaks(reduced)[0], rounds=3)
    kept = np.flatnonzero(spots.resemble(look, strictly))
    apart = np.linalg.norm(spots.centers[kept, None] - spots.centers[kept], axis=2)
    kept = kept[~np.tril(apart < look.radius, -1).any(axis=1)]
    return Spots(*(values[kept] for values in spots))


def detect_dots(
    gray: MatLike, radius: float | None = None, dark: bool | None = None
) -> tuple[Floats, Floats]:
    """Return the centers (N, 2) and radii (N,), in pixels, of the dots in an 8-bit picture.

    The dots' radius, and whether they are darker than the skin, are found unless given.
    For many frames, call `learn_look` once and `find_dots` on each.
    """
    look = learn_look(gray, radius, dark)
    if look is None:
        return np.zeros((0, 2)), np.zeros(0)
    spots = find_dots(gray, look)
    return spots.centers, spots.radii
