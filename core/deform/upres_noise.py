"""Taking the capture's noise out of a stabilized take."""

import numpy as np
from scipy.ndimage import correlate1d

from ..arrays import Floats
from ..geometry.rigid import rigid_modes, squared_lengths
from ..markers.prior import MM
from ..solve.denoise import denoise, noise_level
from .layout_motion import ScanMotion

_LEAST_NOISE, _MOST_NOISE = 1e-4 * MM, 0.5 * MM
_FEWEST_FRAMES, _SAMPLED_FRAMES = 20, 2000
_MOMENT = np.array([1, 4, 6, 4, 1]) / 16
_STANDS_OUT = 3.0  # times the noise's variance, over a moment


def without_noise(offsets: Floats, rate: float, motion: ScanMotion) -> Floats:
    """Return offsets (F, M, 3) less what is random from frame to frame and marker to marker."""
    if len(offsets) < _FEWEST_FRAMES:
        return offsets
    rows = offsets.reshape(len(offsets), -1)
    noise = min(noise_level(rows), 1.2 * motion.noise, _beyond_scans(rows, motion), _MOST_NOISE)
    if noise < _LEAST_NOISE:
        return offsets
    # Along the take's principal axes motion stands far above the noise, or is absent.
    doubles = rows.astype(np.float64)
    energies, axes = np.linalg.eigh(doubles.T @ doubles)
    gains = _gains(energies / noise**2, *rows.shape)
    axes, gains = axes[:, gains > 0].astype(np.float32), gains[gains > 0].astype(np.float32)
    smooth = (denoise(rows @ axes, rate, noise) * gains @ axes.T).reshape(offsets.shape)
    # One marker's brief twitch is too little to make an axis, but stands out when it happens.
    left = offsets - smooth
    variances = correlate1d(squared_lengths(left) / 3, _MOMENT, axis=0, mode="mirror")
    usual = _STANDS_OUT * noise**2
    left *= 1 - np.square(usual / np.maximum(variances, usual))[..., None]
    kept: Floats = smooth + left
    return kept


def _gains(energies: Floats, frames: int, columns: int) -> Floats:
    """Return the share to keep of each principal axis, given its energy in noise variances.

    This is Gavish and Donoho's shrinkage. It is 0 up to the most that pure noise puts on an axis.
    """
    edge = (np.sqrt(frames) + np.sqrt(columns)) ** 2
    energies = np.maximum(energies, edge)
    excess = (energies - edge) * (energies - edge + 4 * np.sqrt(frames * columns))
    gains: Floats = np.sqrt(excess) / energies
    return gains


def _beyond_scans(rows: Floats, motion: ScanMotion) -> float:
    """Return the size of what no blend of scans explains, which noise cannot exceed.

    Time cannot tell noise from motion in a take of unrelated poses, such as the scans' own.
    """
    rigid = rigid_modes(motion.rest - motion.rest.mean(axis=0))
    shapes = np.concatenate([motion.deltas, rigid]).reshape(-1, rows.shape[1])
    spare = rows.shape[1] - len(shapes)
    if spare < 0.2 * rows.shape[1]:
        return np.inf
    some = rows[:: 1 + len(rows) // _SAMPLED_FRAMES].astype(np.float64)
    some -= some.mean(axis=0)
    basis = np.linalg.qr(shapes.T)[0]
    return float(np.sqrt(np.square(some - some @ basis @ basis.T).sum() / (len(some) * spare)))
