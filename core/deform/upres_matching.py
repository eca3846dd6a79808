"""Which of a take's markers is which of a model's, whatever their names and order.

Triangles of the model's stillest markers are looked for in the take, which gives head poses.
From each of the best, matches grow over the face: those made so far say where the expression
has taken the others.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import cKDTree

from ..arrays import Floats, Ints
from ..geometry.gaussian import inverse_covariance
from ..geometry.rigid import fit_rigid_frames, move_frames, rigid_modes, squared_lengths
from ..markers.prior import MM, ShapePrior

_TRIANGLES, _POSES_EACH, _GROWN = 40, 400, 6
_SIDE_ERROR = 3.5 * MM
_REPAINT, _FARTHEST = 1.2 * MM, 15 * MM
_GATE = 4.5**2  # squared standard deviations


@dataclass(frozen=True, eq=False)
class Match:
    """For each of the model's markers, the take's (M,) or -1, and how far off it lies (M,)."""

    columns: Ints
    misses: Floats  # from where the other markers expect it; infinite if it has no match
    cost: float


def match_markers(cloud: Floats, prior: ShapePrior, named: Ints) -> Match:
    """Match the take's usual layout (N, 3) to the prior's markers.

    `named` (M,) is the match that the names suggest, -1 for none. It is only one more start.
    """
    rigid = rigid_modes(prior.mean - prior.mean.mean(axis=0)).reshape(6, -1)
    rigid *= np.repeat([0.05, 5 * MM], 3)[:, None]
    covariance = prior.covariance + rigid.T @ rigid + _REPAINT**2 * np.eye(prior.mean.size)
    variances = np.diag(prior.covariance).reshape(-1, 3).sum(axis=1) + 3 * _REPAINT**2
    matches = []
    if (named >= 0).sum() >= 4:
        matches.append(_grown(cloud, prior.mean, covariance, variances, named))
        agreed = (matches[0].columns == named)[named >= 0]
        if agreed.mean() > 0.9 and np.median(matches[0].misses) < _REPAINT:
            return matches[0]
    for seeds in _seeds(cloud, prior.mean, variances):
        matches.append(_grown(cloud, prior.mean, covariance, variances, seeds))
        if np.quantile(np.minimum(matches[-1].misses, 1), 0.8) < _REPAINT:
            break
    nothing = Match(np.full(len(named), -1), np.full(len(named), np.inf), np.inf)
    return min(matches, key=lambda match: match.cost, default=nothing)


def _seeds(cloud: Floats, rest: Floats, variances: Floats) -> list[Ints]:
    """Return the sure matches (M,) under each of the likeliest head poses."""
    random, tree = np.random.default_rng(0), cKDTree(cloud)
    still = np.argsort(variances)[: max(len(rest) // 2, 8)]
    probes = still[:: max(len(still) // 30, 1)]
    lengths = np.sqrt(squared_lengths(cloud[:, None] - cloud))
    np.fill_diagonal(lengths, np.inf)
    found = []
    for _ in range(_TRIANGLES):
        choices = rest[random.choice(still, (6, 3))]
        areas = np.cross(choices[:, 1] - choices[:, 0], choices[:, 2] - choices[:, 0])
        corners = choices[squared_lengths(areas).argmax()]
        ab, bc, ca = np.linalg.norm(corners - np.roll(corners, -1, axis=0), axis=1)
        a, b = np.nonzero(np.abs(lengths - ab) < _SIDE_ERROR)
        errors = (lengths[a, b, None] - ab) ** 2 + (lengths[b] - bc) ** 2 + (lengths[a] - ca) ** 2
        pair, c = np.nonzero(errors < 2 * _SIDE_ERROR**2)
        best = np.argsort(errors[pair, c])[:_POSES_EACH]
        if not len(best):
            continue
        triples = cloud[np.column_stack([a[pair], b[pair], c])[best]]
        sources = np.broadcast_to(corners, triples.shape)
        turns, shifts = fit_rigid_frames(sources, triples, np.ones((len(best), 3)))
        posed = rest[probes] @ turns.transpose(0, 2, 1) + shifts[:, None]
        gaps = tree.query(posed, distance_upper_bound=6 * MM)[0]
        scores = np.exp(-np.square(gaps / (3 * MM))).mean(axis=1)
        top = scores.argmax()
        found.append((scores[top], rest @ turns[top].T + shifts[top]))
        if scores[top] > 0.75:
            break
    seeds = []
    for _, posed in sorted(found, key=lambda pose: -pose[0])[:_GROWN]:
        gaps, nearest = tree.query(posed)
        sure = (gaps < _SIDE_ERROR + MM) & np.isin(np.arange(len(rest)), still)
        seeds.append(np.where(sure, nearest, -1))
    return seeds


def _grown(
    cloud: Floats, rest: Floats, covariance: Floats, variances: Floats, columns: Ints
) -> Match:
    count = len(rest)
    misses, cost = np.full(count, np.inf), np.inf
    for round_ in range(12):
        known = np.flatnonzero(columns >= 0)
        if len(known) < 3:
            return Match(np.full(count, -1), np.full(count, np.inf), np.inf)
        pose = fit_rigid_frames(
            cloud[None, columns[known]], rest[known], 1 / variances[None, known]
        )
        placed = move_frames(cloud[None], *pose)[0]
        means, spreads = _expected(covariance, known, placed[columns[known]] - rest[known])
        gaps = placed - (rest + means)[:, None]
        surprises = np.einsum("mni,mni->mn", gaps @ np.linalg.inv(spreads), gaps)
        # Each marker may also go unmatched, at a price that favors the surer ones.
        vagueness = np.linalg.slogdet(spreads / _REPAINT**2)[1]
        prices = np.where(surprises < _GATE, surprises + vagueness[:, None], 1e6)
        absent = np.where(np.eye(count, dtype=bool), _GATE + vagueness.max(), 1e6)
        chosen = linear_sum_assignment(np.hstack([prices, absent]))[1]
        rows, matched = np.arange(count), chosen < len(cloud)
        chosen = np.where(matched, chosen, -1)
        misses = np.where(matched, np.sqrt(squared_lengths(gaps[rows, chosen])), np.inf)
        cost = float(np.where(matched, surprises[rows, chosen], _GATE).sum())
        if np.array_equal(chosen, columns):
            break
        # Early on, a match that has a close rival would only mislead the next round.
        rivals = np.partition(surprises, 1, axis=1)[:, 1]
        doubtful = (rivals < surprises[rows, chosen] + 6) & (round_ < 5)
        columns = np.where(doubtful, -1, chosen)
    # Motion that the scans lack can take a marker past the gate, but leaves it with no rival.
    lacking, spare = np.flatnonzero(columns < 0), np.setdiff1d(np.arange(len(cloud)), columns)
    distances = np.minimum(np.sqrt(squared_lengths(gaps[np.ix_(lacking, spare)])), _FARTHEST)
    columns = columns.copy()
    for row, column in zip(*linear_sum_assignment(distances), strict=True):
        if distances[row, column] < _FARTHEST:
            columns[lacking[row]], misses[lacking[row]] = spare[column], distances[row, column]
    return Match(columns, misses, cost)


def _expected(covariance: Floats, known: Ints, offsets: Floats) -> tuple[Floats, Floats]:
    """Return each marker's mean offset (M, 3) and covariance (M, 3, 3), given the other known."""
    count, rows = len(covariance) // 3, (3 * known[:, None] + np.arange(3)).ravel()
    precision = inverse_covariance(covariance[np.ix_(rows, rows)])
    pulls, links = precision @ offsets.ravel(), covariance[:, rows].reshape(count, 3, -1)
    means = links @ pulls
    spreads = own_blocks(covariance) - (links @ precision) @ links.transpose(0, 2, 1)
    spreads[known] = np.linalg.inv(own_blocks(precision))
    means[known] = offsets - (spreads[known] @ pulls.reshape(-1, 3, 1))[..., 0]
    return means, spreads


def own_blocks(matrix: Floats) -> Floats:
    """Return the blocks (M, 3, 3) on the diagonal of a matrix (3M, 3M)."""
    each = np.arange(len(matrix) // 3)
    blocks: Floats = matrix.reshape(len(each), 3, len(each), 3)[each, :, each]
    return blocks
