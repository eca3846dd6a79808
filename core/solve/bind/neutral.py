"""Choosing the frame in which the actor is at rest."""

import numpy as np

from ...arrays import Bools, Floats
from ...geometry.rigid import squared_lengths
from .motion import StrokeFit

_AT_REST = 2.0  # millimeters: a marker that the strokes move less is resting
_HELD = 1e-4  # meters a second: held poses are all still, and must not be ranked by their rounding


def rest_pose(positions: Floats, measured: Bools, frame: int) -> Floats:
    """Return the frame's pose (M, 3), averaged with the frames that only noise sets apart."""
    glance = positions[:, :: max(positions.shape[1] // 12, 1)]
    nearest = np.argsort(squared_lengths(glance - glance[frame]).sum(axis=1), kind="stable")[:100]
    nearest = np.append(frame, nearest[nearest != frame])
    positions, measured = positions[nearest], measured[nearest]
    both = measured & measured[0]
    squares = squared_lengths(positions - positions[0]) * both
    # Fourth powers let one blinking lid count for more than noise on every marker.
    apart = np.square(squares).sum(axis=1) / np.maximum(both.sum(axis=1), 1)
    noise = np.median(np.sort(np.median(squares, axis=1))[:4])
    alike = (apart <= min(10 * noise**2, 1.0)) & both.any(axis=1)
    alike[0] = True
    weights = (measured[alike] + 1e-3)[..., None]
    pose: Floats = (positions[alike] * weights).sum(axis=0) / weights.sum(axis=0)
    return pose


def choose_neutral(
    positions: Floats, measured: Bools, speeds: Floats, fit: StrokeFit, guess: Floats
) -> dict[int, float]:
    """Return the frames from which the strokes, which only add, best explain the others.

    Each comes with its share of the neutral."""
    typical = positions[np.linspace(0, len(positions) - 1, min(len(positions), 64)).astype(int)]
    sizes = np.linalg.norm(fit.basis, axis=1)
    candidates = _candidates(positions, speeds, fit, guess, sizes)
    poses = np.array([rest_pose(positions, measured, frame) for frame in candidates])
    explanation = fit.explain((typical - poses[:, None]).reshape(-1, *guess.shape))
    errors = (
        squared_lengths(explanation.residuals).reshape(len(poses), len(typical), -1).mean(axis=1)
    )
    # A few markers that no neutral can explain must not outvote the rest.
    floors = errors.min(axis=0)
    trust = np.minimum(3 * np.median(floors) / (floors + 1e-9), 1)
    # Noise and the rig's own shortcomings cost every candidate alike, and would hide the best.
    common = squared_lengths(fit.beyond_reach(typical - typical.mean(axis=0))).mean(axis=0)
    excess = np.maximum(((errors - 0.9 * common) * trust).mean(axis=1), 0) + 1e-3
    # Least effort only settles what a rig unlike the actor leaves open.
    thrift = 0.5 * min(excess.min() / 0.5, 1) ** 2
    efforts = (explanation.weights @ sizes).reshape(len(poses), -1).mean(axis=1)
    scores = np.log(excess) / 2 + thrift * np.log(efforts + 1)

    scores[0] -= 0.05  # actors are asked to begin at rest
    # Averaging near ties keeps a small change to the rig from jumping to another frame.
    shares = np.square(np.maximum(1 - (scores - scores.min()) / 0.1, 0))
    return {
        frame: float(share / shares.sum())
        for frame, share in zip(candidates, shares, strict=True)
        if share
    }


def settle_neutral(positions: Floats, measured: Bools, fit: StrokeFit, neutral: Floats) -> Floats:
    """Return the neutral with each marker averaged over the frames in which nothing moves it.

    Skin does not come back to exactly the same place, so any one frame is a little off.
    """
    some = slice(None, None, max(len(positions) // 300, 1))
    positions, measured = positions[some], measured[some]
    offsets = positions - neutral
    moved = squared_lengths((fit.explain(offsets).weights @ fit.basis).reshape(offsets.shape))
    weights = (measured / np.square(1 + moved / _AT_REST**2))[..., None]
    drift = (weights * fit.beyond_reach(offsets)).sum(axis=0) / (weights.sum(axis=0) + 1)
    # Leave alone what the strokes can make, so that they still rest in the chosen frame.
    return neutral + fit.beyond_reach(drift[None])[0]


def _candidates(
    positions: Floats, speeds: Floats, fit: StrokeFit, guess: Floats, sizes: Floats
) -> list[int]:
    """Return the first frame, and still frames that use the strokes least or are common poses."""
    still = np.flatnonzero(speeds <= np.maximum(np.quantile(speeds, 0.4), _HELD))
    rows = (positions[still] - guess).reshape(len(still), -1)
    hessian = fit.basis @ fit.basis.T
    signed = rows @ fit.basis.T @ np.linalg.inv(hessian + 10 * np.eye(len(hessian)))
    effort = np.abs(signed - np.quantile(signed, 0.02, axis=0)) @ sizes
    central = np.linalg.norm(rows - np.median(rows, axis=0), axis=1)
    chosen = [0]
    for measure in (effort, central):
        for part in np.array_split(np.arange(len(rows)), min(10, len(rows))):
            chosen.append(int(still[part[measure[part].argmin()]]))
    return list(dict.fromkeys(chosen))
