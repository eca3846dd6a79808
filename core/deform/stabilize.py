"""Bring scans onto the neutral's skull."""

from dataclasses import replace

import numpy as np

from ..arrays import Floats
from ..geometry.rigid import fit_rigid_frames, move_frames, squared_lengths
from ..progress import Progress, Steps, finish
from .scan_set import ScanSet


def stabilize_scans(scans: ScanSet, skull: Floats | None = None) -> ScanSet:
    """Return the scans, each moved rigidly so that its skull lies on the neutral's."""
    return finish(stabilize_scans_steps(scans, skull))


def stabilize_scans_steps(scans: ScanSet, skull: Floats | None = None) -> Steps[ScanSet]:
    motions = yield from skull_motions_steps(scans, skull)
    return replace(scans, positions=move_frames(scans.positions, *motions))


def skull_motions_steps(
    scans: ScanSet, skull: Floats | None = None
) -> Steps[tuple[Floats, Floats]]:
    yield Progress(0.0, "Stabilizing")
    step = len(scans.neutral.positions) // 3000 + 1
    frames, rest = scans.positions[:, ::step].astype(np.float64), scans.neutral.positions[::step]
    weights = prior = np.ones(frames.shape[:2]) * (1 if skull is None else skull[::step])
    for _ in range(40):
        motions = fit_rigid_frames(frames, rest, weights)
        squares = squared_lengths(move_frames(frames, *motions) - rest)
        weights = prior / (squares + np.quantile(squares, 0.15, axis=1)[:, None] + 1e-14) ** 2
    return motions
