"""Where a take's seconds fall on the scene's timeline, and moving along it."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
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


def set_rate(scene: Scene, rate: float) -> None:
    scene.render.fps = max(round(rate), 1)
    scene.render.fps_base = scene.render.fps / rate


def go_to_frame(scene: Scene, frame: float) -> None:
    whole = math.floor(frame)
    scene.frame_set(whole, subframe=frame - whole)


def refresh_frame(scene: Scene) -> None:
    """Play the animation over whatever was set by hand."""
    scene.frame_set(scene.frame_current, subframe=scene.frame_subframe)


@contextmanager
def frame_kept(scene: Scene) -> Iterator[None]:
    frame, subframe = scene.frame_current, scene.frame_subframe
    try:
        yield
    finally:
        scene.frame_set(frame, subframe=subframe)
