"""Where a take's seconds fall on the scene's timeline."""

from typing import NamedTuple

import numpy as np
from bpy.types import Scene

from ...core.arrays import Floats


class Timing(NamedTuple):
    """The frame of time zero, and the scene's frames a second."""

    start_frame: float
    fps: float

    @classmethod
    def of(cls, scene: Scene, start_frame: float | None = None) -> "Timing":
        """Return the scene's own rate, starting by default at its first frame."""
        start = scene.frame_start if start_frame is None else start_frame
        return cls(start, scene.render.fps / scene.render.fps_base)

    def frames(self, times: Floats) -> Floats:
        """Return the frames, with fractions, exactly as Blender will store them."""
        return (self.start_frame + times * self.fps).astype(np.float32).astype(np.float64)

    def seconds(self, frame: float) -> float:
        return (frame - self.start_frame) / self.fps
