"""The eyeballs and their gaze, fitted to the rim of the iris in every camera at once.

The rim is a circle that turns about the eyeball's center. The cornea bends the view of the pupil
but not of this edge. Everything is in the head's frame: X to its left, Y up, Z forward, meters.
Gaze is a pair of angles in radians, to the left and upward.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from ...arrays import Floats
from ...progress import Progress, Steps

# An adult's eye, and how much people differ.
IRIS_DEPTH, IRIS_RADIUS = 0.0108, 0.00585
_SPREADS = np.array([0.002, 0.002, 0.004] * 2 + [0.002, 0.0004])
_DEPTH_RANGE = np.array([0.75, 1.25])
_EDGE_NOISE = 0.0003  # neighboring edges share their errors, so each counts for less
_GUESS_SPREAD = np.radians(14)
# The eyes rise and fall together, but converge freely.
_COUPLING = np.kron([[1, -1], [-1, 1]], np.diag(np.radians([12.0, 1.5]) ** -2))
_YAWS, _PITCHES = np.radians(np.arange(-48, 49, 3.0)), np.radians(np.arange(-39, 37, 3.0))
_GRID = np.stack(np.meshgrid(_YAWS, _PITCHES), axis=-1).reshape(-1, 2)
_GRID_PARTS = 6  # searched in turn, so that the working arrays stay in the cache


@dataclass(frozen=True, eq=False)
class Eyeballs:
    centers: Floats  # (2, 3): the left, then the right
    iris_depth: float = IRIS_DEPTH  # from the center to the plane of the rim
    iris_radius: float = IRIS_RADIUS

    @property
    def radius(self) -> float:
        return float(np.hypot(self.iris_depth, self.iris_radius))


class Rays(NamedTuple):
    """The edges of one eye in one frame, from all cameras."""

    origins: Floats  # (N, 3)
    directions: Floats  # (N, 3), unit
    brighter: Floats  # (N, 3), unit and square to the ray
    strengths: Floats  # (N,)
    guesses: Floats  # (cameras, 2, 3): the origin and direction of the model's iris center


def directions(gaze: Floats) -> Floats:
    """Return unit vectors (..., 3) for gaze (..., 2)."""
    yaw, pitch = gaze[..., 0], gaze[..., 1]
    return np.stack([np.sin(yaw) * np.cos(pitch), np.sin(pitch), np.cos(yaw) * np.cos(pitch)], -1)


def angles(ways: Floats) -> Floats:
    """Undo `directions`, for vectors of any length."""
    x, y, z = np.moveaxis(ways, -1, 0)
    return np.stack([np.arctan2(x, z), np.arctan2(y, np.hypot(x, z))], axis=-1)


def onto_sphere(origins: Floats, ways: Floats, center: Floats, radius: float) -> Floats:
    """Return where unit rays (..., 3) first meet the sphere, or else come closest to it."""
    along = ((center - origins) * ways).sum(axis=-1, keepdims=True)
    closest = origins + along * ways
    aside = np.square(closest - center).sum(axis=-1, keepdims=True)
    return np.asarray(closest - ways * np.sqrt(np.maximum(radius**2 - aside, 0)))


def fit_gaze(eyeballs: Eyeballs, frame: Sequence[Rays]) -> tuple[Floats, Floats]:
    """Return both eyes' gaze (2, 2), and how many edges' worth of each rim (2,) bears it out."""
    fit = _Fit(eyeballs, [frame], 0.0006)
    for tolerance in (0.0006, 0.0004, 0.0003, 0.0003, 0.0003):
        fit.step(tolerance)
    return fit.gaze[0], fit.support[0]


def sized_eyeballs(start: Eyeballs, frames: Sequence[Sequence[Rays]]) -> Eyeballs:
    """Return the eyeballs at the size whose rims fit best, for one camera, which knows no scale."""

    def support(eyeballs: Eyeballs) -> float:
        return sum(fit_gaze(eyeballs, frame)[1].sum() for frame in frames[:: len(frames) // 10 + 1])

    trials = [
        Eyeballs(
            start.centers - [0, 0, (size - 1) * IRIS_DEPTH], size * IRIS_DEPTH, size * IRIS_RADIUS
        )
        for size in (1.0, 0.88, 1.13, 1.27, 1.42)
    ]
    return max(trials, key=support)


def fit_eyeballs(
    start: Eyeballs, frames: Sequence[Sequence[Rays]], freedom: float = 1.0
) -> Steps[Eyeballs]:
    """Return the centers and sizes that best explain the rims of all the frames.

    They stray from `start` by about `freedom` times as much as people differ.
    """
    eyeballs, tolerances = start, (0.001, 0.0007, 0.0005)
    for done, tolerance in enumerate(tolerances):
        yield Progress(done / len(tolerances), "Placing the eyeballs")
        fit = _Fit(eyeballs, frames, tolerance)
        for share in (1, 1, 0.8, 0.6, 0.5, 0.5, 0.5, 0.5):
            fit.step(share * tolerance, _packed(start), freedom)
        eyeballs = Eyeballs(fit.shape[:6].reshape(2, 3), *fit.shape[6:])
    return eyeballs


def _packed(eyeballs: Eyeballs) -> Floats:
    return np.array([*eyeballs.centers.ravel(), eyeballs.iris_depth, eyeballs.iris_radius])


def _against_rim(
    vectors: tuple[Floats, Floats, Floats], along_gaze: Floats, depth: float, radius: float
) -> tuple[Floats, Floats]:
    """Return how far outside the rim each ray passes, and the cosine of its edge with the rim.

    `vectors` are the rays' origins from the center, directions and light sides, each (N, 3), and
    `along_gaze` (3, ..., N) their parts along the gaze.
    """
    starts, ways, brighter = vectors
    start_g, way_g, bright_g = along_gaze
    way_g = np.minimum(way_g, -0.1)
    start_way = np.einsum("nd,nd->n", starts, ways)
    reach = (depth - start_g) / way_g + start_way  # from the ray's closest point to the center
    aside = np.einsum("nd,nd->n", starts, starts) - start_way**2
    spoke = np.sqrt(np.maximum(aside + reach**2 - depth**2, 1e-10))
    lean = (reach - depth * way_g) / (spoke * way_g)
    stretch = np.sqrt(1 + lean**2)
    outward = (np.einsum("nd,nd->n", starts, brighter) - depth * bright_g) / spoke
    return (spoke - radius) / stretch, (outward - bright_g * lean) / stretch


def _agreement(misses: Floats, cosines: Floats, tolerance: float) -> Floats:
    near = np.maximum(1 - np.square(misses / (2 * tolerance)), 0)
    return np.asarray(near * near * np.clip((cosines - 0.88) / 0.09, 0, 1))


def _search(eyeballs: Eyeballs, frame: Sequence[Rays], tolerance: float) -> Floats:
    """Return the gaze (2, 2), on a grid, whose rims run along the most edges."""
    ways, scores = directions(_GRID).astype(np.float32), []
    rim = float(eyeballs.iris_depth), float(eyeballs.iris_radius)  # numpy's would widen the arrays
    for center, rays in zip(eyeballs.centers, frame, strict=True):
        vectors = np.array([rays.origins - center, rays.directions, rays.brighter], np.float32)
        # Both sides of an iris count for more than one side that is twice as long.
        sides = (rays.brighter[:, :1] * [1, -1] > 0) * rays.strengths[:, None]
        votes = []
        for some in np.array_split(ways, _GRID_PARTS):
            fits = _against_rim(tuple(vectors), some @ vectors.transpose(0, 2, 1), *rim)
            votes.append(_agreement(*fits, tolerance) @ sides.astype(np.float32))
        score = np.sqrt(np.vstack(votes) + 2).sum(axis=1)
        if len(rays.guesses):
            hits = onto_sphere(rays.guesses[:, 0], rays.guesses[:, 1], center, eyeballs.radius)
            away = np.square(_GRID - angles(hits - center).mean(axis=0)).sum(axis=1)
            score -= 0.5 * away / _GUESS_SPREAD**2
        scores.append(score.reshape(len(_PITCHES), -1).astype(np.float32))
    partners = [cv2.dilate(score, np.ones((3, 11), np.uint8)) for score in scores[::-1]]
    return _GRID[[int((own + other).argmax()) for own, other in zip(scores, partners, strict=True)]]


class _Fit:
    """Gauss-Newton steps on every frame's gaze and, if asked, on the eyeballs that they share."""

    def __init__(
        self, eyeballs: Eyeballs, frames: Sequence[Sequence[Rays]], tolerance: float
    ) -> None:
        self.shape = _packed(eyeballs)
        self.gaze = np.array([_search(eyeballs, frame, tolerance) for frame in frames])
        self.support = np.zeros((len(frames), 2))
        every = [rays for frame in frames for rays in frame]
        self._origins, self._ways, self._brighter, self._strengths = (
            np.concatenate([rays[part] for rays in every]) for part in range(4)
        )
        self._owners = np.repeat(np.arange(len(every)), [len(rays.origins) for rays in every])

    def _measure(self, shape: Floats, gaze: Floats) -> tuple[Floats, Floats]:
        starts = self._origins - shape[:6].reshape(2, 3)[self._owners % 2]
        vectors = (starts, self._ways, self._brighter)
        ways = directions(gaze).reshape(-1, 3)[self._owners]
        return _against_rim(vectors, np.einsum("knd,nd->kn", vectors, ways), *shape[6:])

    def step(self, tolerance: float, expected: Floats | None = None, freedom: float = 1.0) -> None:
        count, nudge, eyes = len(self.gaze), 1e-7, self._owners % 2
        misses, cosines = self._measure(self.shape, self.gaze)
        weights = self._strengths * _agreement(misses, cosines, tolerance)
        self.support = np.bincount(self._owners, weights, 2 * count).reshape(count, 2).astype(float)
        by_angle = [self._measure(self.shape, self.gaze + nudge * way)[0] for way in np.eye(2)]
        columns = [(moved - misses) / nudge * (eyes == eye) for eye in (0, 1) for moved in by_angle]
        for way in np.eye(8) if expected is not None else ():
            columns.append((self._measure(self.shape + nudge * way, self.gaze)[0] - misses) / nudge)
        rows = np.column_stack([*columns, misses]) * (np.sqrt(weights) / _EDGE_NOISE)[:, None]
        by_frame = np.split(rows, np.searchsorted(self._owners, 2 * np.arange(1, count)))
        sums = np.array([part.T @ part for part in by_frame])
        own = sums[:, :4, :4] + _COUPLING + np.eye(4) / _GUESS_SPREAD**2
        sums[:, :4, -1] += self.gaze.reshape(count, 4) @ _COUPLING
        solved = np.linalg.solve(own, sums[:, :4, 4:])
        change = np.zeros(len(columns) - 4)
        if expected is not None:
            reduced = (sums[:, 4:-1, 4:] - sums[:, 4:-1, :4] @ solved).sum(axis=0)
            # An edge's bias is the same in every frame, so more frames cannot outvote the prior.
            prior = max(count / 30, 1) / (freedom * _SPREADS) ** 2
            pull = reduced[:, -1] + prior * (self.shape - expected)
            change = -np.linalg.solve(reduced[:, :-1] + np.diag(prior), pull)
            # A short take barely shows the depth, and its edges' biases could send it anywhere.
            depth = self.shape[6] + change[6]
            if excess := depth - np.clip(depth, *_DEPTH_RANGE * expected[6]):
                give = np.linalg.solve(reduced[:, :-1] + np.diag(prior), np.eye(8)[6])
                change -= excess * give / give[6]
            self.shape = self.shape + change
        self.gaze = self.gaze - (solved @ np.append(change, 1)).reshape(count, 2, 2)
