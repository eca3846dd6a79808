"""The pretrained networks, and the square crops of a picture that they look at."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from ..arrays import Floats

_DIM = 80  # of 255; in a darker patch the models miss blinks, so it is brightened to this
_LARGEST_GAIN = 6


@dataclass(frozen=True, eq=False)
class Network:
    net: Any  # cv2.dnn.Net
    side: int  # of its square input, in pixels
    content: np.ndarray  # the file's bytes, which the net's weights may point into

    def __call__(self, patch: np.ndarray, darkest: float = 0.0) -> list[Floats]:
        """Return the flat outputs, smallest first, for a BGR patch scaled to `darkest`..1."""
        gain = float(np.clip(_DIM / max(sum(cv2.mean(patch)[:3]) / 3, 1), 1, _LARGEST_GAIN))
        blob = cv2.dnn.blobFromImage(patch, gain / 255, swapRB=True).clip(max=1)
        self.net.setInput(blob * np.float32(1 - darkest) + np.float32(darkest))
        outputs = self.net.forward(self.net.getUnconnectedOutLayersNames())
        return sorted((output.ravel().astype(float) for output in outputs), key=len)


@dataclass(frozen=True, eq=False)
class FaceModels:
    detector: Network
    mesh: Network
    iris: Network


@dataclass(frozen=True)
class Crop:
    """A square of a picture, in pixels. Its x axis is turned clockwise by `angle` radians."""

    x: float
    y: float
    size: float
    angle: float = 0.0
    mirrored: bool = False

    def matrix(self, side: int) -> Floats:
        """Return the map (2, 3) from the pixels of a patch to those of the picture."""
        cos, sin = np.cos(self.angle), np.sin(self.angle)
        linear = self.size / side * np.array([[cos, -sin], [sin, cos]])
        linear[:, 0] *= -1 if self.mirrored else 1
        return np.column_stack([linear, [self.x, self.y] - linear.sum(axis=1) * (side - 1) / 2])

    def patch(self, image: np.ndarray, side: int) -> np.ndarray:
        """Return the crop of a gray or BGR picture as a BGR patch."""
        # Single samples of a large picture would shimmer, so take several and average them.
        halvings = int(np.searchsorted([1.5, 9], self.size / side))
        fine = side << halvings
        flags = cv2.WARP_INVERSE_MAP | (cv2.INTER_CUBIC if self.size < side else cv2.INTER_LINEAR)
        patch = cv2.warpAffine(
            image, self.matrix(fine), (fine, fine), flags=flags, borderMode=cv2.BORDER_REPLICATE
        )
        for _ in range(halvings):
            patch = cv2.resize(patch, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        return patch if patch.ndim == 3 else cv2.cvtColor(patch, cv2.COLOR_GRAY2BGR)

    def to_picture(self, points: Floats, side: int) -> Floats:
        """Return a network's points (N, 2), measured from its patch's corner, in the picture."""
        matrix = self.matrix(side)
        placed: Floats = (points - 0.5) @ matrix[:, :2].T + matrix[:, 2]
        return placed
