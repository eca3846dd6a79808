"""Sliding a cloud of markers onto a face, with no names and no known axes."""

import numpy as np
from scipy.spatial import cKDTree

from ...arrays import Floats
from ...geometry.rigid import Similarity, rotation_matrices, squared_lengths
from ...geometry.vectors import farthest_first
from ...rig.skin import Skin

_SET_CENTERS = ((0, 42, -22), (0, 0, -20))  # of a whole face's markers, and a lower face's
_MOST_PROBES = 60


class SurfaceSearch:
    """Robust point-to-plane ICP of a cloud (M, 3) in millimeters, from many starts at once."""

    def __init__(self, skin: Skin, cloud: Floats) -> None:
        self._positions, self._normals = skin.positions[::10], skin.normals[::10]
        self._tree = cKDTree(self._positions)
        radii = np.sqrt(squared_lengths(cloud - np.median(cloud, axis=0)))
        core = cloud[radii < 1.9 * np.median(radii)]  # without headgear
        self._center = core.mean(axis=0)
        self._core = core - self._center
        outermost = int(squared_lengths(self._core).argmax())
        self._probes = self._core[farthest_first(self._core, _MOST_PROBES, outermost)]

    def from_every_side(self, count: int) -> list[Similarity]:
        """Return the `count` best distinct placements from 48 turns of the cloud's own axes."""
        axes = np.linalg.svd(self._core, full_matrices=False)[2]
        axes[2] = np.cross(axes[0], axes[1])
        fronts = [
            np.roll(axes, shift, axis=0) * [[1], [s], [s]] for shift in range(3) for s in (1, -1)
        ]
        rolls = rotation_matrices(np.arange(8)[:, None] * [0, 0, np.pi / 4])
        starts = [
            Similarity(roll @ front, np.array(center) - roll @ front @ self._center)
            for front in fronts
            for roll in rolls
            for center in _SET_CENTERS
        ]
        return self._distinct(self.settle(starts), count)

    def around(self, placement: Similarity, count: int) -> list[Similarity]:
        """Return the best distinct placements near one, which may be a feature too high or low."""
        middle = placement.apply(self._center)
        starts = [
            Similarity(np.eye(3), middle * (1 - scale) + [0, rise, 0], scale).after(placement)
            for rise in (-24, -12, 0, 12, 24)
            for scale in (0.88, 1.0, 1.12)
        ]
        return self._distinct(self.settle(starts), count)

    def settle(self, starts: list[Similarity], rounds: int = 14) -> list[Similarity]:
        """Return each start slid onto the skin."""
        rotations = np.array([start.rotation for start in starts])
        centers = np.array([start.apply(self._center) for start in starts])
        scales = np.array([start.scale for start in starts])
        for round_, softness in enumerate(np.geomspace(14, 3, rounds)):
            arms = scales[:, None, None] * self._probes @ rotations.transpose(0, 2, 1)
            distances, nearest = self._tree.query(arms + centers[:, None], eps=0.2)
            normals = self._normals[nearest]
            errors = np.einsum(
                "snd,snd->sn", arms + centers[:, None] - self._positions[nearest], normals
            )
            # Errors count in the actor's size, or shrinking the cloud would always help.
            growth = np.einsum("snd,snd->sn", arms, normals) - errors
            jacobians = np.concatenate(
                [np.cross(arms, normals), normals, growth[..., None]], axis=2
            )
            weighted = jacobians.transpose(0, 2, 1) / (1 + (distances[:, None] / softness) ** 2)
            stiffness = (
                1e9 if round_ < rounds // 3 else 1500.0
            )  # size waits until the pose is close
            damping = np.diag([300, 300, 300, 0.1, 0.1, 0.1, stiffness])
            pulls = -weighted @ errors[..., None]
            pulls[:, 6, 0] -= 1500.0 * np.log(scales)
            steps = np.linalg.solve(weighted @ jacobians + damping, pulls)[..., 0]
            rotations = rotation_matrices(steps[:, :3]) @ rotations
            centers, scales = centers + steps[:, 3:6], scales * np.exp(steps[:, 6])
        return [
            Similarity(rotation, center - scale * rotation @ self._center, float(scale))
            for rotation, center, scale in zip(rotations, centers, scales, strict=True)
        ]

    def gap(self, placement: Similarity) -> float:
        """Return the markers' typical distance from the skin, in the actor's millimeters."""
        points = placement.apply(self._probes + self._center)
        distances, nearest = self._tree.query(points)
        heights = np.einsum("nd,nd->n", points - self._positions[nearest], self._normals[nearest])
        gaps = np.maximum(np.abs(heights), distances - 4) / placement.scale
        return float(np.exp(np.log(gaps**2 + 2.0**2).mean() / 2))

    def _distinct(self, placements: list[Similarity], count: int) -> list[Similarity]:
        kept: list[Similarity] = []
        for placement in sorted(placements, key=self.gap):
            if len(kept) < count and all(self.apart(placement, other) > 3 for other in kept):
                kept.append(placement)
        return kept

    def apart(self, first: Similarity, second: Similarity) -> float:
        """Return how far, on average, two placements put the markers from each other."""
        points = self._probes + self._center
        return float(np.linalg.norm(first.apply(points) - second.apply(points), axis=1).mean())
