"""One camera's patches of skin, and their search in a later picture.

A patch is always the neutral frame's, stretched as its neighbors have moved, so no error is
handed from frame to frame.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from ...arrays import Bools, Floats, Ints
from ..camera import Camera
from .registration import Registration

_HALF, _SPACING = 7, 1.5  # samples from a patch's middle to its edge, and pixels between them
_GRID = _SPACING * np.mgrid[-_HALF : _HALF + 1, -_HALF : _HALF + 1][::-1].reshape(2, -1).astype("f")
_SEARCH = 12  # samples to each side
_SEARCH_REACH, _LEAST_REGION_LIKENESS = 0.011, 0.2
_STRETCH_REACH, _SAME_SKIN = 0.008, 0.0075
_LEAST_FACING = 0.3
_LEAST_LIKENESS = 0.4
_INDEPENDENT = 0.25  # the share of a patch's samples whose noise is their own


@dataclass(frozen=True, eq=False)
class Matches:
    """Where one camera shows the points."""

    pixels: Floats  # (N, 2)
    firmness: Floats  # (N, 2, 2), the inverse covariance; zero where a point is not found

    @property
    def found(self) -> Bools:
        return np.asarray(self.firmness[:, 0, 0] > 0)


class Patches:
    def __init__(
        self,
        camera: Camera,
        detail: Floats,
        registration: Registration,
        kinship: Floats,
        chosen: Ints,
        rest: Floats,
    ) -> None:
        """Cut patches at the `chosen` samples of the registration, which lie at `rest`."""
        self.camera, self.rest = camera, np.nan_to_num(camera.project(rest))
        front = in_view(camera, registration)
        self.usable = front[chosen] & camera.sees(rest)
        places = self.rest[:, :, None] + _GRID
        # A patch leaves out what moves another way: the other lip, an eyeball, the background.
        tree = cKDTree(camera.project(registration.positions[front]))
        gaps, nearest = tree.query(places.transpose(0, 2, 1))
        kin = kinship.astype(np.float32)
        apart = np.square(kin[front][nearest] - kin[chosen, None]).sum(axis=2)
        weights = np.exp(-((apart / _SAME_SKIN**2) ** 2) - (gaps / 5) ** 4)
        weights *= np.exp(-0.5 * (_GRID**2).sum(axis=0) / (0.8 * _HALF * _SPACING) ** 2)
        self._weights = (weights + 1e-9).astype(np.float32)
        self._total = self._weights.sum(axis=1)
        self.usable &= self._total > 20

        self._look = self._centered(_sample(detail, places))
        slopes = np.gradient(detail, axis=(1, 0))
        slope = np.stack([self._centered(_sample(each, places)) for each in slopes], axis=1)
        self._slopes = slope * self._weights[:, None]
        self._sharpness = self._slopes @ slope.transpose(0, 2, 1) + 1e-3 * np.eye(2)
        self._steps = np.linalg.inv(self._sharpness)
        self._power = (self._weights * self._look**2).sum(axis=1) + 1e-6

        near = np.exp(-0.5 * cdist(kin[chosen], kin[chosen], "sqeuclidean") / _STRETCH_REACH**2)
        region = np.exp(-0.5 * cdist(kin[chosen], kin[chosen], "sqeuclidean") / _SEARCH_REACH**2)
        self._region = (region * self.usable).astype(np.float32)
        arms = self.rest[None] - self.rest[:, None]
        levers = (arms * (near * self.usable)[..., None]).transpose(0, 2, 1)
        self._levers = np.linalg.solve(levers @ arms + 15 * np.eye(2), levers)
        self._levers[range(len(rest)), :, range(len(rest))] -= self._levers.sum(axis=2)

    def match(self, detail: Floats, smooth: Floats, guess: Floats, steps: int = 3) -> Matches:
        """Search from the `guess` (N, 3), with patches stretched as the `smooth` points are."""
        stretch = self._stretch(smooth)
        spread = stretch.astype(np.float32) @ _GRID
        pixels = np.nan_to_num(self.camera.project(guess), nan=-100)
        for _ in range(steps):
            seen = self._centered(_sample(detail, pixels[:, :, None].astype(np.float32) + spread))
            power = (self._weights * seen * seen).sum(axis=1) + 1e-6
            seen *= np.sqrt(self._power / power)[:, None]
            step = self._steps @ (self._slopes @ (self._look - seen)[..., None])
            pixels = pixels + (stretch @ (1.3 * step).clip(-1.5, 1.5))[..., 0]
        likeness = (self._weights * seen * self._look).sum(axis=1) / self._power
        area = np.linalg.det(stretch)
        found = self.usable & (likeness > _LEAST_LIKENESS) & (area > 0.25)
        back = np.linalg.inv(np.where(found[:, None, None], stretch, np.eye(2)))
        noise = 2 * np.maximum(1 - likeness, 0.05) * self._power / self._total
        # Just above the threshold, a match is as likely chance as true.
        trust = found * _INDEPENDENT / noise * np.clip((likeness - 0.35) / 0.35, 0, 1) ** 2
        # So is a match among neighbors that fail: mostly a shadow's edge or the face's outline.
        trust *= self.company(found)
        firmness = back.transpose(0, 2, 1) @ self._sharpness @ back * trust[:, None, None]
        return Matches(pixels, firmness)

    def search(self, detail: Floats, smooth: Floats, seen: Bools) -> tuple[Floats, Bools]:
        """Look widely for regions that are mostly unseen. Return pixels, and which are found.

        One patch of skin would match many places, so neighbors vote on a common shift.
        """
        pixels, found = np.nan_to_num(self.camera.project(smooth)), np.zeros(len(seen), bool)
        lost = self.usable & ~seen
        wanted = np.flatnonzero(lost & (self.company(lost) > 0.5))
        if not len(wanted):
            return pixels, found
        side, reach = 2 * _HALF + 1, _HALF + _SEARCH
        grid = _SPACING * np.mgrid[-reach : reach + 1, -reach : reach + 1][::-1].reshape(2, -1)
        stretch = self._stretch(smooth)[wanted]
        areas = _sample(detail, pixels[wanted, :, None] + stretch @ grid)
        looks = (self._weights * self._look)[wanted] / self._power[wanted, None]
        scores = [
            cv2.matchTemplate(area.reshape(-1, 2 * reach + 1), look.reshape(-1, side), cv2.TM_CCORR)
            for area, look in zip(areas, looks, strict=True)
        ]
        voters = self._region[np.ix_(wanted, wanted)]
        totals = voters.sum(axis=1, keepdims=True)
        votes = voters @ np.reshape(scores, (len(wanted), -1)) / totals
        shifts = np.stack(np.divmod(votes.argmax(axis=1), 2 * _SEARCH + 1)[::-1], 1) - _SEARCH
        pixels[wanted] += _SPACING * np.einsum("nij,nj->ni", stretch, shifts)
        found[wanted] = (votes.max(axis=1) > _LEAST_REGION_LIKENESS) & (totals[:, 0] > 1.5)
        return pixels, found

    def company(self, among: Bools) -> Floats:
        """Return the share (N,) of each point's neighbors that are among these points."""
        return np.asarray(self._region @ among / (self._region.sum(axis=1) + 1e-9))

    def _stretch(self, smooth: Floats) -> Floats:
        """Return how (N, 2, 2) the picture around each point has changed since the neutral."""
        moved = np.nan_to_num(self.camera.project(smooth) - self.rest)
        slopes = (self._levers.reshape(-1, len(moved)) @ moved).reshape(-1, 2, 2)
        return np.asarray(slopes.transpose(0, 2, 1) + np.eye(2))

    def _centered(self, values: Floats) -> Floats:
        means = np.einsum("ns,ns->n", self._weights, values) / self._total
        return np.asarray(values - means[:, None])


def _sample(picture: Floats, places: Floats) -> Floats:
    x, y = (np.ascontiguousarray(places[:, axis], np.float32) for axis in (0, 1))
    return np.asarray(cv2.remap(picture, x, y, cv2.INTER_LINEAR))


def in_view(camera: Camera, registration: Registration) -> Bools:
    """Return the samples that face the camera, with no other skin before them."""
    toward = camera.center - registration.positions
    distances = np.linalg.norm(toward, axis=1)
    facing = np.einsum("nd,nd->n", toward, registration.normals) / distances > _LEAST_FACING
    pixels = np.nan_to_num(camera.project(registration.positions))
    nearest = cKDTree(pixels).query(pixels, k=6)[1]
    hidden = distances - distances[nearest].min(axis=1) > 0.005
    return np.asarray(facing & ~hidden & camera.sees(registration.positions))
