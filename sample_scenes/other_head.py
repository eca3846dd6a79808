"""The sample head bent into very different proportions, as a bare head to transfer to."""

from dataclasses import replace

import numpy as np

from ..core.arrays import Floats
from ..core.geometry.mesh import Mesh
from .head import sample_rig


def stout_head() -> Mesh:
    """Return a squat head with a wide jaw, a large nose and large eyes, in the sample's order."""
    rig = sample_rig()
    points = rig.neutral.positions.copy()

    def middle_of(shape: str) -> Floats:
        says = np.linalg.norm(rig.deltas[rig.shape_names.index(shape)], axis=1) ** 4
        middle: Floats = says @ rig.neutral.positions / says.sum()
        return middle

    def swell(center: Floats, radius: float, gains: tuple[float, float, float]) -> None:
        arms = points - center
        points[:] += arms * gains * np.exp(-np.square(arms / radius).sum(axis=1, keepdims=True))

    nose, mouth = points[points[:, 1].argmin()].copy(), middle_of("mouthPucker")
    for side in ("Left", "Right"):
        swell(middle_of(f"eyeBlink{side}") + np.array([0, 0.008, -0.002]), 0.03, (0.4, 0.2, 0.7))
    swell(nose + np.array([0, 0.016, 0]), 0.024, (1.0, 1.0, 0.7))
    swell(mouth + np.array([0, 0.02, -0.015]), 0.085, (0.75, 0.15, 0.1))
    swell(mouth + np.array([0, 0.06, 0.14]), 0.09, (-0.25, 0.0, -0.3))
    return replace(rig.neutral, positions=mouth + (points - mouth) * (1.0, 1.0, 0.8))
