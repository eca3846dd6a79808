"""What is learned about one day's dots, and the tracks that it gives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...arrays import Bools, Floats, Ints
from ...markers.take import MarkerTake, Sample
from ..camera import Camera

if TYPE_CHECKING:  # these load OpenCV and SciPy
    from .detection import DotLook
    from .prior import DotPrior

MOST_DOTS = 400


@dataclass(frozen=True, eq=False)
class DotModel:
    """One actor's dots, as one set of cameras saw them on one day."""

    names: tuple[str, ...]
    rest: Floats  # (M, 3): the dots in the frame in which they were found
    prior: "DotPrior"
    cameras: tuple[Camera, ...]
    looks: "tuple[DotLook, ...]"  # one for each camera
    facing: Bools  # (C, M): false where a dot is on the side of the face that a camera never sees
    cascades: Floats | None = None  # (C, stages, features + 1, K); None while it is being trained

    def seen_by(self, chosen: Sequence[int], sizes: Sequence[tuple[int, int]]) -> "DotModel":
        """Return the model for some of its cameras, whose footage may be scaled to other sizes."""
        cameras = [self.cameras[k].resized(size) for k, size in zip(chosen, sizes, strict=True)]
        looks = [
            replace(self.looks[k], radius=self.looks[k].radius * size[0] / self.cameras[k].size[0])
            for k, size in zip(chosen, sizes, strict=True)
        ]
        return replace(
            self,
            cameras=tuple(cameras),
            looks=tuple(looks),
            facing=self.facing[list(chosen)],
            cascades=None if self.cascades is None else self.cascades[list(chosen)],
        )


class DotState(IntEnum):
    """How well one marker is known in one frame."""

    TRACKED = 0
    ONE_VIEW = 1  # one of several cameras sees it, so its depth comes from its neighbors
    DOUBTFUL = 2  # it strays from its neighbors, or the cameras disagree
    HIDDEN = 3


class DotFix(NamedTuple):
    """The user's word that a marker is at a pixel of one camera, in a frame of the footage."""

    frame: int
    marker: int
    camera: int
    x: float
    y: float


@dataclass(frozen=True, eq=False)
class DotTracks:
    """Every marker in consecutive frames of the footage, from `first_frame` on."""

    names: tuple[str, ...]
    pixels: Floats  # (F, C, M, 2) float32; NaN where unseen
    positions: Floats  # (F, M, 3) float32 meters; a prediction where hidden
    states: Ints  # (F, M) uint8 `DotState` values
    rate: float
    first_frame: int = 0
    fixes: tuple[DotFix, ...] = ()

    @classmethod
    def joined(cls, parts: Sequence["DotTracks"]) -> "DotTracks":
        """Return consecutive parts as one."""
        return replace(
            parts[0],
            pixels=np.concatenate([part.pixels for part in parts]),
            positions=np.concatenate([part.positions for part in parts]),
            states=np.concatenate([part.states for part in parts]),
        )

    @property
    def flagged(self) -> Bools:
        """The samples (F, M) worth a look: doubtful ones, and where a tracked marker is lost."""
        flagged = self.states == DotState.DOUBTFUL
        flagged[1:] |= (self.states[1:] == DotState.HIDDEN) & (self.states[:-1] == DotState.TRACKED)
        return np.asarray(flagged)

    def take(self, name: str = "the take", start_timecode: float | None = None) -> MarkerTake:
        """Return the markers that were ever tracked; the others' depth is only a guess.

        Tracked samples count as measured, hidden ones are gaps, and the rest count as filled.
        """
        kept = np.flatnonzero((self.states == DotState.TRACKED).any(axis=0))
        states, names = self.states[:, kept], tuple(self.names[marker] for marker in kept)
        positions = np.ascontiguousarray(self.positions[:, kept])
        positions[states == DotState.HIDDEN] = np.nan
        status = np.array([Sample.MEASURED, Sample.FILLED, Sample.FILLED, Sample.MISSING], np.uint8)
        return MarkerTake(names, positions, self.rate, status[states], start_timecode, name)

    def summary(self) -> str:
        shares = np.bincount(self.states.ravel(), minlength=4) / max(self.states.size, 1)
        parts = [
            f"{share:.1%} {state.name.lower().replace('one_view', 'in one view')}"
            for state, share in zip(DotState, shares, strict=True)
            if share
        ]
        return f"{len(self.names)} dots in {len(self.states)} frames: {', '.join(parts)}"
