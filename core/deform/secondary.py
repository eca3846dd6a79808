"""Skin that lags behind the animation on a damped spring."""

import numpy as np

from ..arrays import Floats
from ..geometry.rigid import squared_lengths
from ..signals import eased

# Soft places on a typical face, in its own frame: across, up, radius (mm) and softness.
_SOFT = ((50, 14, 24, 1.0), (44, -20, 22, 0.9), (0, -58, 24, 0.6), (0, 0, 18, 0.2))
_FAINT = 0.03
_SETTLED = 1e-3  # of a swing


class Spring:
    """Gives each point's offset from its animated place, sample by sample.

    The offset `y` obeys `y'' + 2 damping w y' + w^2 y = -acceleration`. Between samples the
    animation is a straight line, for which the step is exact, and so stable at any rate.
    """

    def __init__(self, frequency: float, damping: float, rate: float, limit: float) -> None:
        """`frequency` and `rate` are in hertz; `damping` is up to 1; `limit` is in meters."""
        self._rate, self._limit = rate, limit
        angular = 2 * np.pi * frequency
        decay, swing = damping * angular, angular * np.sqrt(max(1 - damping**2, 0.0))
        cosine, sine = np.cos(swing / rate), np.sinc(swing / rate / np.pi) / rate
        self._step = np.exp(-decay / rate) * np.array(
            [[cosine + decay * sine, sine], [-(angular**2) * sine, cosine - decay * sine]]
        )
        self.settling_time = float(-1.5 * np.log(_SETTLED) / decay)
        self._last: Floats | None = None
        self._speed: Floats | None = None
        self._state: Floats = np.zeros(0)

    def follow(self, positions: Floats) -> Floats:
        """Take the next sample (N, 3) and return its offsets. The first has none."""
        if self._last is None:
            self._state = np.zeros((2, *positions.shape))
        else:
            speed = (positions - self._last) * self._rate
            if self._speed is not None:  # what moves at the start has always been moving
                self._state[1] -= speed - self._speed
            self._state, self._speed = np.tensordot(self._step, self._state, axes=1), speed
        self._last = positions
        # Skin stiffens, so a cut or a whip of the head cannot throw it off the skull.
        stretch = squared_lengths(self._state[0])[:, None] / self._limit**2
        offsets: Floats = self._state[0] / np.sqrt(1 + stretch)
        return offsets


def soft_tissue(in_face_frame: Floats) -> Floats:
    """Return a mask (N,) of cheeks, jowls and throat, for points in an `Anatomy`'s frame."""
    x, y, z = in_face_frame.T
    firm = np.ones(len(x))
    for across, up, radius, softness in _SOFT:
        for side in {across, -across}:
            firm *= 1 - softness * np.exp(-((x - side) ** 2 + (y - up) ** 2) / radius**2)
    front = np.clip((z + 95) / 35, 0, 1)
    mask: Floats = np.maximum((1 - firm) * eased(front) - _FAINT, 0) / (1 - _FAINT)
    return mask
