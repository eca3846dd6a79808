"""Choosing the frame in which the actor is at rest."""

import numpy as np

from ...arrays import Bools, Floats
from ...geometry.rigid import squared_lengths
from .motion import StrokeFit, key_frames

P = dict(effort=0.3, first=0.05)


def rest_pose(positions: Floats, measured: Bools, frame: int) -> Floats:
    """Return the frame's pose (M, 3), averaged with the frames that only noise sets apart."""
    distances = squared_lengths(positions - positions[frame])
    both = measured & measured[frame]
    # The tenth-worst share of markers tells a blink from noise better than the mean does.
    apart = np.square(distances * both).sum(axis=1) / np.maximum(both.sum(axis=1), 1)
    nearest = np.partition(apart, min(2, len(apart) - 1))[min(2, len(apart) - 1)]
    alike = apart <= min(3 * nearest, 1.0)
    weights = (measured[alike] + 1e-3)[..., None]
    pose: Floats = (positions[alike] * weights).sum(axis=0) / weights.sum(axis=0)
    return pose


def choose_neutral(positions: Floats, measured: Bools, fit: StrokeFit, guess: Floats) -> int:
    """Return the frame from which the rig's strokes, which only add, best explain the others."""
    typical = positions[key_frames(positions, 60)]
    sizes = np.linalg.norm(fit.basis, axis=1)
    candidates = _candidates(positions, fit, guess, sizes)
    poses = np.array([rest_pose(positions, measured, frame) for frame in candidates])
    offsets = typical - poses[:, None]
    explanation = fit.explain(offsets.reshape(-1, *guess.shape))
    errors = np.sqrt(squared_lengths(explanation.residuals)).reshape(len(poses), -1).mean(axis=1)
    efforts = (explanation.weights @ sizes).reshape(len(poses), -1).mean(axis=1)
    scores = np.log(errors + 0.02) + P["effort"] * np.log(efforts + 1)
    scores[0] -= P["first"]  # actors are asked to begin at rest
    return candidates[int(scores.argmin())]


def _candidates(positions: Floats, fit: StrokeFit, guess: Floats, sizes: Floats) -> list[int]:
    """Return the first frame, the frames that use the strokes least, and common poses."""
    rows = (positions - guess).reshape(len(positions), -1)
    hessian = fit.basis @ fit.basis.T
    signed = rows @ fit.basis.T @ np.linalg.inv(hessian + 10 * np.eye(len(hessian)))
    effort = np.abs(signed - np.quantile(signed, 0.02, axis=0)) @ sizes
    central = np.linalg.norm(rows - np.median(rows, axis=0), axis=1)
    chosen = [0]
    for measure in (effort, central):
        for part in np.array_split(np.arange(len(rows)), min(10, len(rows))):
            chosen.append(int(part[measure[part].argmin()]))
    return list(dict.fromkeys(chosen))
