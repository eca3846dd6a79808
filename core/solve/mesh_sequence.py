"""A moving mesh whose frames are read only when they are needed."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..errors import FacewrightError
from ..geometry.mesh import Mesh

MOST_FRAMES = 200_000
MOST_VERTICES = 2_000_000
Frames = Generator[Floats, None, None]


@dataclass(frozen=True, eq=False)
class MeshSequence:
    """Evenly timed frames of one topology, in any axes and unit."""

    first: Mesh
    frame_count: int
    rate: float  # frames a second
    read: Callable[[Sequence[int]], Frames]  # yields the positions (V, 3) of the given frames
    name: str = "the sequence"  # for messages
    frame_names: Sequence[str] = ()  # for messages; by default their numbers from 0

    def __post_init__(self) -> None:
        if not 0.01 <= self.rate <= 10_000:
            raise FacewrightError(
                f"The rate of '{self.name}' must be from 0.01 to 10,000 frames a second, "
                f"not {self.rate:g}."
            )
        if not self.frame_count or not len(self.first.triangles):
            raise FacewrightError(f"'{self.name}' has no polygons. Export it with its faces.")
        for count, limit, what, remedy in (
            (self.frame_count, MOST_FRAMES, "frames", "Solve it in parts"),
            (len(self.first.positions), MOST_VERTICES, "vertices", "Use a lighter mesh"),
        ):
            if count > limit:
                raise FacewrightError(
                    f"'{self.name}' has {count:,} {what}, past the limit of {limit:,}. {remedy}."
                )

    def positions(self, frames: Sequence[int]) -> Frames:
        """Yield each frame's positions (V, 3), refusing one that is not of the same mesh."""
        count = len(self.first.positions)
        with closing(self.read(frames)) as source:
            for frame, positions in zip(frames, source, strict=True):
                label = self.frame_names[frame] if self.frame_names else f"frame {frame}"
                if len(positions) != count:
                    raise FacewrightError(
                        f"'{self.name}' starts with {count:,} vertices but has {len(positions):,} "
                        f"in {label}. Register (wrap) all the frames to one mesh first."
                    )
                if not np.isfinite(positions).all() or not np.ptp(positions[:, 0]):
                    raise FacewrightError(
                        f"The vertices of '{self.name}' are collapsed or not numbers in {label}. "
                        "Export it again."
                    )
                yield positions
