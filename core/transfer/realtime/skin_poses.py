"""The poses from which skin weights are learned, and a compact form of them."""

import numpy as np

from ...arrays import Floats, Ints
from ...rig.face_rig import FaceRig
from ...rig.rules import shape_weights
from ...rig.skin import stroke_controls

_MAX_FRAMES = 200
_MAX_MODES = 96
_NEGLIGIBLE = 1e-8  # of the strongest mode's energy
_MIXTURES = 100
_MIXED = 5  # controls in each


def varied_rows(rows: Floats) -> Ints:
    """Return a few frames that stand for all: half evenly spaced, and half the least like those."""
    if len(rows) <= _MAX_FRAMES:
        return np.arange(len(rows))
    squares, distances = (rows**2).sum(axis=1), np.full(len(rows), np.inf)
    chosen = list(np.linspace(0, len(rows) - 1, _MAX_FRAMES // 2).astype(int))
    for index in range(_MAX_FRAMES):
        if index == len(chosen):
            chosen.append(distances.argmax())
        row = chosen[index]
        distances = np.minimum(distances, squares - 2 * rows @ rows[row] + squares[row])
    return np.unique(chosen)


def training_weights(rig: FaceRig, deltas: Floats, played: Floats | None) -> Floats:
    """Return shape weights (F, S): each control alone, and a performance or else seeded mixtures.

    The controls keep apart what one performance happens to move together, such as the two lids.
    """
    strokes = stroke_controls(rig)
    if played is None:
        random = np.random.default_rng(0)
        shares = random.random((_MIXTURES, len(strokes)))
        shares *= random.random(shares.shape) < min(_MIXED / max(len(strokes), 1), 0.5)
        played = shape_weights(rig.rules, np.clip(shares @ strokes, *rig.limits))
    probes = deltas[:, :: max(deltas.shape[1] // 1000, 1)].reshape(len(deltas), -1).astype(float)
    energies, axes = np.linalg.eigh(probes @ probes.T)
    metric = axes * np.sqrt(np.maximum(energies, 0))
    groups = shape_weights(rig.rules, strokes), played
    return np.concatenate([group[varied_rows(group @ metric)] for group in groups])


def factored(offsets: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
    """Return modes (V, 3, K) and orthonormal rows (K, F) whose product is the frames' offsets.

    The frames are the offsets (S, V, 3) themselves, or their mixtures by weights (F, S).
    """
    flat = offsets.reshape(len(offsets), -1)
    weights = np.eye(len(flat)) if weights is None else weights
    energies, axes = np.linalg.eigh(weights @ (flat @ flat.T) @ weights.T)
    count = np.clip((energies > _NEGLIGIBLE * energies[-1]).sum(), 1, _MAX_MODES)
    mix = np.ascontiguousarray(axes.T[::-1][:count])
    modes = flat.T @ (mix @ weights).T.astype(flat.dtype)
    return modes.reshape(-1, 3, count).astype(float), mix
