"""Drawn dots on the sample head's markers, quick enough for tests, and one model of them."""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import cv2
import numpy as np

from facewright.benchmarks.head_camera import Shoot
from facewright.core.progress import finish
from facewright.core.vision.dots.settings import DotSettings
from facewright.core.vision.dots.training import train_dots_steps
from facewright.core.vision.recording import Recording
from facewright.formats.camera_file import write_cameras


def draw_dots(size, pixels, radius, dark=True, gain=1.0, seed=0):
    """Return shaded, noisy skin with discs at the pixels."""
    cover = np.zeros(size[::-1], np.float32)
    steps = np.arange(-int(radius) - 2, int(radius) + 3)
    for x, y in pixels:
        xs, ys = round(x) + steps, round(y) + steps[:, None]
        cover[ys, xs] += np.clip(radius + 0.5 - np.hypot(xs - x, ys - y), 0, 1)
    skin = gain * np.linspace(90, 150, size[0], dtype=np.float32)
    picture = cv2.GaussianBlur(skin * (1 + (-0.7 if dark else 0.6) * cover.clip(0, 1)), (0, 0), 0.6)
    noise = np.random.default_rng(seed).standard_normal(picture.shape, np.float32)
    return (picture + 2 * noise).clip(0, 255).astype(np.uint8)


@dataclass(frozen=True)
class Drawn:
    """The simulated shoot's cameras and dots, without its rendering."""

    start: int = 0
    frames: int = 12
    step: int = 3
    day: int = 1

    @cached_property
    def shoot(self):
        return Shoot("sample", "scripted", self.frames, self.step, self.start, 400, self.day)

    @cached_property
    def truth(self):
        """The 48 frontmost dots, which never overlap."""
        depths = replace(self.shoot, start=0, frames=1, dots=1).dot_positions[0]
        middle = np.mean([camera.center for camera in self.shoot.cameras], axis=0)
        off_center = np.abs(self.shoot.head_poses[0].inverse().apply(depths)[:, 0])
        order = np.argsort(np.linalg.norm(depths - middle, axis=1) + off_center.round(2))
        apart = np.ones(len(order), bool)
        for camera in self.shoot.cameras:
            pixels = camera.project(depths[order])
            apart &= ~np.tril(np.linalg.norm(pixels[:, None] - pixels, axis=2) < 14, -1).any(axis=1)
        return self.shoot.dot_positions[:, np.sort(order[apart][:48])]

    @cached_property
    def images(self):
        return [
            [
                draw_dots(camera.size, camera.project(dots), 2.6, gain=1 + 0.2 * np.sin(f), seed=f)
                for camera in self.shoot.cameras
            ]
            for f, dots in enumerate(self.truth)
        ]

    def recording(self, images=None):
        images = images or self.images
        return Recording("drawn", len(images), 20.0, lambda frames: (images[f] for f in frames))

    def files(self, folder):
        """Write two image sequences and their calibration, and return the three paths."""
        for number, camera in enumerate(self.shoot.cameras):
            (folder / camera.name).mkdir()
            for frame, images in enumerate(self.images):
                cv2.imwrite(
                    str(folder / camera.name / f"{camera.name}.{frame}.png"), images[number]
                )
        write_cameras(folder / "cameras.json", self.shoot.cameras)
        return folder / "left", folder / "right", folder / "cameras.json"


TRAINING, PERFORMANCE = Drawn(0, 12, 12), Drawn(150, 24, 3)


@cache
def trained():
    shoot = TRAINING.shoot
    settings = DotSettings(examples=6)
    return finish(train_dots_steps(TRAINING.recording(), shoot.cameras, shoot.rig, settings))


def dots_of(model, drawn=TRAINING):
    """Return the drawn dot that each marker is."""
    return np.linalg.norm(model.rest[:, None] - drawn.truth[0], axis=2).argmin(axis=1)
