"""Laying a captured mesh on the posed rig, whatever its axes, unit and head motion."""

from collections.abc import Callable, Sequence

import numpy as np

from ..arrays import Floats, Ints
from ..errors import FacewrightError
from ..geometry.rigid import fit_rigid_frames, fit_similarity, squared_lengths

# A frame's number, its captured vertices (N, 3) and the rig's, to the former in rig space.
Aligner = Callable[[int, Floats, Floats], Floats]

_UNITS = np.array([1, 0.1, 0.01, 0.001, 0.0254, 0.3048])
_IN_PLACE, _NEAR = 1.5e-3, 0.015  # of the face's size, for the stillest vertices
_UNLIKE = 0.08  # of the face's size, for most vertices
_FITTED = 1500  # vertices


def in_place(captured: Floats, posed: Floats, spaces: Sequence[Floats]) -> Aligner | None:
    """Use whichever matrix (4, 4) already lays the frames (F, N, 3) on the rig's, if one does."""
    step, size = len(posed[0]) // _FITTED + 1, np.ptp(posed[0], axis=0).max()
    captured, posed = captured[:, ::step], posed[:, ::step]

    def stillest(gaps: Floats) -> float:
        return float(np.sqrt(np.quantile(squared_lengths(gaps), 0.15, axis=1).max()) / size)

    placed = [captured @ matrix[:3, :3].T + matrix[:3, 3] for matrix in spaces]
    misses = [stillest(frames - posed) for frames in placed]
    best = int(np.argmin(misses))
    has_still_head = len(posed) > 1 and stillest(placed[best] - placed[best][0]) < _IN_PLACE
    return (
        _moved_by(spaces[best]) if misses[best] < (_NEAR if has_still_head else _IN_PLACE) else None
    )


def by_tracked_points(columns: Ints, stabilized: Floats, first: Floats) -> Aligner:
    """Take out the head motion that a solve did, which put these vertices at (F, M, 3)."""
    flip = _handedness(first[columns], stabilized[0])

    def align(frame: int, captured: Floats, _: Floats) -> Floats:
        seen = np.isfinite(stabilized[frame, :, 0])
        captured, wanted = captured * flip, stabilized[frame, seen].astype(np.float64)
        return fit_similarity(captured[columns[seen]], wanted).apply(captured)

    return align


def by_skull(captured: Floats, posed: Floats, name: str) -> Aligner:
    """Fit each frame rigidly where it is most like the rig. Frames (F, N, 3) give the unit."""
    step, size = len(posed[0]) // _FITTED + 1, np.ptp(posed[0], axis=0).max()
    flip = _handedness(captured[0, ::step], posed[0, ::step])
    pairs = list(zip(captured[:, ::step] * flip, posed[:, ::step], strict=True))
    fits = [fit_similarity(*pair) for pair in pairs]
    misses = [squared_lengths(fit.apply(a) - b) for fit, (a, b) in zip(fits, pairs, strict=True)]
    if not np.sqrt(np.median(misses)) < _UNLIKE * size:
        raise FacewrightError(
            f"'{name}' is not shaped like the face. It needs the same vertices in the same order."
        )
    scale = float(np.median([fit.scale for fit in fits]))
    nearest = float(_UNITS[np.abs(np.log(_UNITS / scale)).argmin()])
    scale = nearest if abs(np.log(nearest / scale)) < 0.03 else scale

    def align(_: int, frame: Floats, rig: Floats) -> Floats:
        frame = scale * flip * frame
        some, wanted = frame[::step], rig[::step].astype(np.float64)
        weights = np.ones(len(some))
        for _ in range(12):
            (turn,), (shift,) = fit_rigid_frames(some[None], wanted, weights[None])
            errors = squared_lengths(some @ turn.T + shift - wanted)
            weights = 1 / np.square(1 + errors / (np.quantile(errors, 0.3) + 1e-18))
        aligned: Floats = frame @ turn.T + shift
        return aligned

    return align


def _moved_by(matrix: Floats) -> Aligner:
    return lambda _, captured, __: captured @ matrix[:3, :3].T + matrix[:3, 3]


def _handedness(points: Floats, wanted: Floats) -> Floats:
    """Return the factors (3,) that mirror the points if they are mirrored."""
    seen = np.isfinite(wanted[:, 0])
    moments = (points[seen] - points[seen].mean(axis=0)).T @ wanted[seen]
    return np.array([-1.0 if np.linalg.det(moments) < 0 else 1.0, 1.0, 1.0])
