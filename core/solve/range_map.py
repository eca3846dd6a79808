"""Mapping the actor's range of motion to the character's."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Bools, Floats

OVERSHOOT = 3.0  # how far past its limits a control may go while the actor's range is measured
_ADULT_SPREAD = 1.12
_OVER = 1.02
_KNEE = 0.8  # of the limit; motion below it is never scaled down
_SMALLEST_EXPANDED, _LARGEST_GAIN = 0.15, 3.0


def motion_scale(size_ratio: float, character_size: float) -> float:
    """Return how far the character moves for each meter that the actor's skin does.

    `size_ratio` is the character's size over the actor's, and `character_size` its size over a
    typical adult's. Among adults a larger face does not move much further, so a life-size
    character copies the motion as it is, and any other copies it in proportion to its own size.
    """
    unit = 10.0 ** round(np.log10(character_size))  # a head modeled in centimeters is life-size
    life_size = unit if abs(np.log(character_size / unit)) < 0.2 else character_size
    scale = np.median([life_size, character_size, size_ratio])
    return float(np.clip(scale, size_ratio / _ADULT_SPREAD, size_ratio * _ADULT_SPREAD))


@dataclass(frozen=True, eq=False)
class RangeMap:
    """Each control's limits and the actor's peaks, (2, C): the negative side, then the positive."""

    limits: Floats
    peaks: Floats  # as shares of the limits

    @classmethod
    def measure(cls, values: Floats, lower: Floats, upper: Floats) -> "RangeMap":
        """Return the map for control values (F, C) that were solved with room to overshoot."""
        limits = np.array([lower, upper])
        extremes = np.quantile(values, [0.001, 0.999], axis=0)
        peaks = np.divide(extremes, limits, out=np.zeros_like(limits), where=limits != 0)
        return cls(limits, peaks)

    @property
    def compressed(self) -> Bools:
        """Which controls (C,) the actor takes past a limit."""
        return np.asarray((self.peaks > _OVER).any(axis=0))

    def compress(self, values: Floats) -> Floats:
        """Bend the top of each overshooting range, so that its peak just reaches the limit."""
        compressed = values.copy()
        for side, control in np.argwhere(self.peaks > _OVER):
            limit, reach = self.limits[side, control], self.peaks[side, control] - _KNEE
            excess = np.maximum(values[:, control] / limit - _KNEE, 0)
            # This hyperbola leaves the knee at slope one, so the curve has no corner there.
            bent = excess / (1 + excess * (1 / (1 - _KNEE) - 1 / reach))
            compressed[:, control] += limit * (bent - excess)
        return compressed

    def bounds(self, compressed: Floats, lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
        """Return bounds (F, C) that keep controls from climbing back above their bent values."""
        bent = self.peaks > _OVER
        knees = (np.where(bent, _KNEE, 1) * [lower, upper]).astype(np.float32)
        if not bent.any():
            return lower, upper
        floors = np.clip(np.minimum(compressed, knees[0]), lower.astype(np.float32), None)
        return floors, np.clip(np.maximum(compressed, knees[1]), None, upper.astype(np.float32))

    def expand(self, values: Floats, amount: float) -> Floats:
        """Scale up ranges that fall short of the limits; an amount of 1 goes all the way."""
        if not amount:
            return values
        short = (self.peaks > _SMALLEST_EXPANDED) & (self.peaks < 1)
        gains = np.minimum(1 / np.where(short, self.peaks, 1), _LARGEST_GAIN) ** amount
        expanded: Floats = np.clip(values * np.where(values < 0, *gains), *self.limits)
        return expanded.astype(values.dtype)
