"""The slow part of a suit's error, as a smoother on knots that picks its own stiffness.

The corrected path is the suit's steps, each turned by a heading, plus an offset. The offset's
velocity and the heading wander slowly. The track holds the path at long range; planted feet show
the offset's velocity directly, which also tells a turned heading from a sideways slide. How fast
each may wander is chosen by marginal likelihood. Level vectors are complex numbers.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.interpolate import CubicSpline
from scipy.linalg import cho_solve_banded, cholesky_banded

from ..arrays import Floats

KNOT_SPACING = 0.2  # seconds
_BANDS = 12
_STANCE_NOISE = 0.018  # m/s over one second of contact; real feet roll and creep
_OUTLYING = 3.5  # noise levels at which a sample counts half
_FASTEST_DRIFT = 3.0  # m/s over a second; only keeps an unobserved stretch solvable
_WANDERS = 10.0 ** np.arange(-3, 1.1, 0.5)
_TURN_WANDERS = 10.0 ** np.arange(-3, -0.9, 0.5)


@dataclass(frozen=True)
class Evidence:
    """One plane or axis of a take, and what is measured about it."""

    times: Floats  # (F,)
    root: Any  # (F,)
    sensor: Any  # (F,) from the root to where the track's sensor is worn
    stance: Any  # (F - 1,) velocity of the planted feet between frames; NaN with none
    lever: Any  # (F - 1,) from the root to the planted feet
    track_times: Floats  # (N,)
    track: Any  # (N,)
    noise: float  # of a coordinate of the track


class Smoothed(NamedTuple):
    root: Any  # (F,)
    heading: Floats  # (F,) radians
    misses: Any  # (N,) from the corrected sensor to the track
    cost: float  # twice the negative log likelihood of the measurements


def smooth_drift(evidence: Evidence, heading: Floats | None = None, rounds: int = 4) -> Smoothed:
    """Return the corrected path. The heading is fitted too if a first guess (F,) is given."""
    times, turns = evidence.times, heading is not None
    count = int(np.clip(np.ceil(times[-1] / KNOT_SPACING), 4, len(times) - 1))
    frames = np.linspace(0, len(times) - 1, count + 1).round().astype(int)
    knots, spans = times[frames], np.diff(times[frames])
    angles = np.zeros(count + 1) if heading is None else heading[frames]
    offset, slope = np.zeros(count + 1, complex), sparse.diags(1 / spans) @ _difference(count + 1)
    middle, at_track = abs(_difference(count + 1)) / 2, _between(knots, evidence.track_times)
    # Planted time, and the means over it, in each span between knots.
    down = np.isfinite(evidence.stance)
    planted = np.add.reduceat(down * np.diff(times), frames[:-1])
    stance, lever = (
        np.add.reduceat(np.where(down, each, 0) * np.diff(times), frames[:-1]) / planted.clip(1e-9)
        for each in (evidence.stance, evidence.lever)
    )
    trust, grip = _first_trust(evidence), np.ones(count)
    for remaining in range(rounds, -1, -1):
        angle = CubicSpline(knots, angles)(times)
        turn = np.exp(1j * angle)
        steps = np.diff(evidence.root) * np.exp(0.5j * (angle[1:] + angle[:-1]))
        path = evidence.root[0] + np.append(0, steps.cumsum())
        if not remaining:
            break
        arm = np.interp(evidence.track_times, times, turn * evidence.sensor)
        misses = evidence.track - np.interp(evidence.track_times, times, path) - arm
        # Each pair acts on the offsets and on the change of heading. A change of heading bends
        # the path; counting that bend into the offsets keeps the matrix banded.
        drift = (slope, _scaled(-1j * np.diff(path[frames]) / spans, middle))
        facing = np.exp(1j * (middle @ angles))
        slip = facing * (stance + 1j * lever * (slope @ angles))
        swing = _scaled(1j * facing * stance, middle) + _scaled(1j * facing * lever, slope)
        rows = _Rows(turns)
        measured = [
            rows.term(at_track, _scaled(1j * arm, at_track), misses, trust / evidence.noise**2),
            rows.term(drift[0], drift[1] + swing, -slip, grip * planted / _STANCE_NOISE**2),
            rows.term(*drift, 0, spans / _FASTEST_DRIFT**2),
        ]
        bend, wobble = _difference(count), _difference(count - 1) @ _difference(count)
        step = float(spans.mean())
        # In the suit's own axes, drift either wanders or curves steadily.
        veer = _scaled(-1j * (slope @ offset), middle)
        own = [_scaled(facing.conj(), each) for each in (drift[0], drift[1] + veer)]
        wandering = [
            rows.term(bend @ own[0], bend @ own[1], 0, 1 / step),
            rows.term(wobble @ own[0], wobble @ own[1], 0, 1 / step**3),
        ]
        turning = rows.term(0 * (bend @ slope), bend @ slope, -(bend @ slope @ angles), 1 / step)
        solution, cost = _likeliest(measured, wandering, turning if turns else None)
        offset = solution[:: rows.width] + 1j * solution[1 :: rows.width]
        change = solution[2::3] if turns else np.zeros(count + 1)
        misses = misses - at_track @ offset - 1j * arm * (at_track @ change)
        slip = slip + drift[0] @ offset + (drift[1] + swing) @ change
        trust = 1 / (1 + (np.abs(misses) / (_OUTLYING * evidence.noise)) ** 4)
        grip = 1 / (1 + np.abs(slip) ** 2 * planted / (_OUTLYING * _STANCE_NOISE) ** 2)
        angles = angles + change
        offset = offset[0] + np.append(
            0, ((drift[0] @ offset + drift[1] @ change) * spans).cumsum()
        )
    root = path + CubicSpline(knots, offset)(times)
    misses = evidence.track - np.interp(evidence.track_times, times, root + turn * evidence.sensor)
    robust = (
        np.log1p((np.abs(misses) / (_OUTLYING * evidence.noise)) ** 2).sum() - np.log(grip).sum()
    )
    return Smoothed(root, angle, misses, _OUTLYING**2 * robust + cost)


class _Term(NamedTuple):
    """A weighted sum of squares, and its normal equations with the matrix in lower bands."""

    matrix: Any
    target: Floats
    bands: Floats
    pull: Floats

    def cost(self, solution: Floats) -> float:
        return float(((self.matrix @ solution - self.target) ** 2).sum())


class _Rows:
    """Lays complex equations out over the unknowns x, y and perhaps heading, knot by knot."""

    def __init__(self, turns: bool) -> None:
        self.width = 2 + turns

    def term(self, offsets: Any, headings: Any, target: Any, weights: Any) -> _Term:
        count, knots = offsets.shape
        roots = np.sqrt(np.broadcast_to(weights, count))
        parts = [offsets, 1j * offsets, headings][: self.width]
        order = np.arange(self.width * knots).reshape(self.width, -1).T.ravel()
        mixed = _scaled(roots, sparse.hstack(parts, format="csr")[:, order])
        matrix = sparse.vstack([mixed.real, mixed.imag], format="csr")
        wanted = np.concatenate([(roots * target).real, (roots * target).imag])
        normal = sparse.tril(matrix.T @ matrix, format="coo")
        bands = np.zeros((_BANDS, len(order)))
        bands[normal.row - normal.col, normal.col] = normal.data
        return _Term(matrix, wanted, bands, matrix.T @ wanted)


def _likeliest(
    measured: Sequence[_Term], wandering: Sequence[_Term], turning: _Term | None
) -> tuple[Floats, float]:
    """Return the solution at the likeliest stiffness, and what its priors cost."""
    bands, pull = sum(t.bands for t in measured), sum(t.pull for t in measured)

    def attempt(kind: int, wander: float, turn: float) -> tuple[float, float, Floats]:
        priors = [(wandering[kind], wander, len(wandering[kind].target))]
        priors += [(turning, turn, len(turning.target) // 2)] if turning else []
        matrix: Any = bands + sum(term.bands / spread**2 for term, spread, _ in priors)
        matrix[0] += 1e-14 * matrix[0] + 1e-6
        factor = cholesky_banded(matrix, lower=True, check_finite=False)
        right = pull + sum(term.pull / spread**2 for term, spread, _ in priors)
        solution = cho_solve_banded((factor, True), right, check_finite=False)
        stiff = sum(term.cost(solution) / spread**2 for term, spread, _ in priors)
        volume = sum(2 * rank * np.log(spread) for _, spread, rank in priors)
        volume += 2 * np.log(factor[0]).sum()
        volume += len(wandering[kind].target) * (1 + 2 * kind) * np.log(KNOT_SPACING)
        return stiff + volume + sum(term.cost(solution) for term in measured), stiff, solution

    choices = [(kind, wander) for kind in (0, 1) for wander in _WANDERS]
    kind, wander = min(
        choices, key=lambda choice: attempt(choice[0], choice[1], _TURN_WANDERS[2])[0]
    )
    tried = [attempt(kind, wander, turn) for turn in _TURN_WANDERS[: None if turning else 1]]
    _, stiff, solution = min(tried, key=lambda each: each[0])
    return solution, stiff


def _first_trust(evidence: Evidence) -> Floats:
    """Distrust samples that leave the running median of the track's offset from the suit."""
    apart = evidence.track - np.interp(evidence.track_times, evidence.times, evidence.root)
    half = int(np.clip(0.7 / np.median(np.diff(evidence.track_times)), 2, 40))
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(apart, half, "reflect"), 2 * half + 1)
    jumps = np.abs(apart - np.median(windows.real, axis=1) - 1j * np.median(windows.imag, axis=1))
    trust: Floats = 1 / (1 + (jumps / (_OUTLYING * max(evidence.noise, np.median(jumps)))) ** 4)
    return trust


def _difference(count: int) -> Any:
    return sparse.diags([-1.0, 1.0], [0, 1], (count - 1, count), format="csr")


def _scaled(factors: Any, matrix: Any) -> Any:
    return sparse.diags(factors) @ matrix


def _between(knots: Floats, times: Floats) -> Any:
    """Return the matrix that interpolates the knots' values at these times."""
    place = np.interp(times, knots, np.arange(len(knots)))
    left = np.minimum(place.astype(int), len(knots) - 2)
    rows, shares = np.tile(np.arange(len(times)), 2), np.append(1 + left - place, place - left)
    return sparse.csr_matrix((shares, (rows, np.append(left, left + 1))), (len(times), len(knots)))
