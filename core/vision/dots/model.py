"""What is learned about one day's dots."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...arrays import Bools, Floats
from ..camera import Camera
from .detection import DotLook
from .prior import DotPrior

MOST_DOTS = 400


@dataclass(frozen=True, eq=False)
class DotModel:
    """One actor's dots, as one set of cameras saw them on one day."""

    names: tuple[str, ...]
    rest: Floats  # (M, 3): the dots in the frame in which they were found
    prior: DotPrior
    cameras: tuple[Camera, ...]
    looks: tuple[DotLook, ...]  # one for each camera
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
