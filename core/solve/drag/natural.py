"""How a character's controls move together in its takes."""

from collections.abc import Sequence

import numpy as np

from ...arrays import Floats, Ints
from ...errors import FacewrightError
from ...rig.curves import ControlCurves
from ...rig.face_rig import FaceRig

_STILL = 0.02  # the deviation that every control is granted, so that unused ones stay usable
_OWN_SHARE = 0.1  # of a control's variance that counts as independent of all others
_STIFFNESS = 0.04  # a typical variance, so that a change costs about as much as in a plain drag


def pose_covariance(rig: FaceRig, curves: Sequence[ControlCurves]) -> Floats:
    """Return the covariance (C, C) of the rig's controls over all frames of the takes."""
    names = rig.control_names
    takes = [take.resampled(names, take.times) for take in curves if len(take.times)]
    poses = np.concatenate([np.zeros((0, len(names))), *takes])
    poses = poses[np.isfinite(poses).all(axis=1)]
    if len(poses) < 2 or not np.ptp(poses, axis=0).any():
        raise FacewrightError(
            f"Natural mode learns from takes, and none moves the controls of '{rig.name}'. "
            "Solve or import a take first, or switch Natural off."
        )
    poses -= poses.mean(axis=0)
    covariance: Floats = poses.T @ poses / (len(poses) - 1)
    return covariance


def split_precision(covariance: Floats, spans: Floats) -> tuple[Floats, Ints, Floats]:
    """Write the regularized inverse covariance as `diag(own) + rows.T @ rows`.

    Returns `own` (C,), the controls (K,) that move in the takes, and the rows (K, K) over those.
    """
    relative = covariance / np.outer(spans, spans)
    variances = np.diag(relative)
    seen = np.flatnonzero(variances > (_STILL / 4) ** 2)
    # A subdued actor is as good a guide as a lively one.
    gain = _STIFFNESS / np.quantile(variances[seen], 0.75) if len(seen) else 1.0
    regular = gain * (variances * (1 + _OWN_SHARE)) + 4 * _STILL**2
    block = gain * relative[np.ix_(seen, seen)]
    np.fill_diagonal(block, regular[seen])
    deviations = np.sqrt(regular[seen])
    values, vectors = np.linalg.eigh(block / np.outer(deviations, deviations))
    precisions = 1 / np.maximum(values, _OWN_SHARE / 2)
    shared = 0.9 * precisions.min(initial=1.0)
    own = 1 / regular
    own[seen] *= shared
    rows = np.sqrt(_STIFFNESS * (precisions - shared))[:, None] * vectors.T
    return _STIFFNESS * own / spans**2, seen, rows / (deviations * spans[seen])
