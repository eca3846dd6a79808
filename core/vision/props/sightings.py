"""What one camera saw of the prop's color, and the same at another camera's moments."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...arrays import Bools, Floats, Ints
from ..camera import Camera
from .paths import Motion, link

_REACH, _SLACK = 0.2, 0.02  # of the picture's width, in a frame
_SAME_MOMENT = 0.02  # frames


@dataclass(frozen=True, eq=False)
class Sightings:
    """Any number of candidates for the prop in each frame, in the order of their frames."""

    times: Floats  # (F,) rising seconds from the camera's first frame
    frames: Ints  # (N,)
    pixels: Floats  # (N, 2)
    radii: Floats  # (N,) pixels; NaN if not known

    @classmethod
    def of_track(cls, times: Floats, pixels: Floats) -> "Sightings":
        """Return a ready-made track: a pixel (F, 2) for each frame, NaN where there is none."""
        pixels = np.asarray(pixels, float)
        frames = np.flatnonzero(np.isfinite(pixels).all(axis=1))
        return cls(np.asarray(times, float), frames, pixels[frames], np.full(len(frames), np.nan))

    @property
    def step(self) -> float:
        """The usual seconds from one frame to the next."""
        return float(np.median(np.diff(self.times)))


class Seen(NamedTuple):
    """Candidates at the moments of a common clock, in the moments' order."""

    moments: Ints
    pixels: Floats
    radii: Floats
    paths: Ints
    guessed: Bools  # across a frame in which the camera did not see it


class View:
    """A camera's sightings, joined into paths so that they can be read between frames."""

    def __init__(self, camera: Camera, sightings: Sightings) -> None:
        self.camera, self.sightings, width = camera, sightings, max(camera.size)
        paths = link(sightings.frames, sightings.pixels, _REACH * width, _SLACK * width, skip=1)
        order = np.argsort(paths, kind="stable")
        self._paths, self._radii = paths[order], sightings.radii[order]
        joined = np.diff(self._paths, append=-1) == 0
        self._motion = Motion(
            sightings.times[sightings.frames[order]], sightings.pixels[order], joined
        )
        self._skips = np.diff(sightings.frames[order], append=0) > 1
        self._margin = _SAME_MOMENT * sightings.step

    def at(self, times: Floats) -> Seen:
        """Return the candidates at these rising seconds of the camera's own."""
        starts, spans = self._motion.times, self._motion.spans
        first = np.searchsorted(times, starts - self._margin)
        ends = starts + np.nan_to_num(spans - self._margin, nan=self._margin)
        counts = np.maximum(np.searchsorted(times, ends) - first, 0)
        index = np.repeat(np.arange(len(starts)), counts)
        moments = np.arange(len(index)) + (first - np.cumsum(counts) + counts)[index]
        index, moments = index[np.argsort(moments, kind="stable")], np.sort(moments)
        after = times[moments] - starts[index]
        # A patch that is spoiled at either end of a step spoils the step, so keep the odder size.
        radii = self._radii[np.stack([index, np.minimum(index + 1, len(starts) - 1)])]
        usual = self._radii[np.maximum(index - 1, 0)]
        later = (after > self._margin) & (np.abs(radii[1] - usual) > np.abs(radii[0] - usual))
        guessed = (after > self._margin) & self._skips[index]
        pixels = self._motion.at(index, after)
        return Seen(
            moments, pixels, np.where(later, radii[1], radii[0]), self._paths[index], guessed
        )


def pair_distances(
    cameras: tuple[Camera, Camera], first: Seen, second: Seen
) -> tuple[Ints, Ints, Floats]:
    """Return the rows of all pairs that share a moment, and their signed mismatch in pixels."""
    begin, end = (
        np.searchsorted(second.moments, first.moments, side) for side in ("left", "right")
    )
    counts = end - begin
    rows = np.repeat(np.arange(len(counts)), counts)
    others = np.arange(len(rows)) + (end - np.cumsum(counts))[rows]
    baseline = cameras[1].center - cameras[0].center
    rays = [
        camera.normalize(seen.pixels) @ camera.rotation[:2] + camera.rotation[2]
        for camera, seen in zip(cameras, (first, second), strict=True)
    ]
    planes = [np.cross(baseline, each) for each in rays]
    slopes = [
        ((plane @ camera.rotation[:2].T / camera.focal) ** 2).sum(axis=1)
        for plane, camera in zip(planes, cameras[::-1], strict=True)
    ]
    skew = np.einsum("ni,ni->n", planes[0][rows], rays[1][others])
    return rows, others, skew / np.sqrt(slopes[0][rows] + slopes[1][others] + 1e-30)
