"""Three estimates of the skull's motion, each starting from the one before.

All take the patches' positions in each scan (S, P, 3) and a prior (P,) for lying on the skull.
They return rotations (S, 3, 3) and translations (S, 3) onto the neutral.
"""

from typing import TypeAlias

import numpy as np
from scipy.spatial.distance import cdist

from ..arrays import Floats
from ..geometry.rigid import fit_rigid_frames, move_frames, rigid_modes, squared_lengths, undoing
from .stabilize_patches import Patches

Motions: TypeAlias = tuple[Floats, Floats]
LIKELY = 0.3  # the prior above which a patch counts as a candidate for the skull
_ROUNDS, _ROUNDS_ALONE = 22, 5
_REGIONS, _REGION_SHARE = 40, 0.1
_SHARPNESS = 3.5
_EXACT, _NEGLIGIBLE = 1e-14, 1e-10  # squared meters


def fit_best_region(patches: Patches, scans: Floats, prior: Floats) -> Motions:
    """Align each scan by whichever small region leaves the most skin still. Needs no start."""
    rest = patches.centers
    squares = _squares_from_seeds(rest, prior, 24)
    widths = np.quantile(squares, 0.06, axis=1, keepdims=True) + _EXACT
    least = np.full(len(scans), np.inf)
    rotations, translations = np.empty((len(scans), 3, 3)), np.empty((len(scans), 3))
    for weights in (prior, *(prior * (np.exp(-squares / widths) + 1e-9))):
        turns, shifts = fit_rigid_frames(scans, rest, weights[None])
        costs = np.log(squared_lengths(move_frames(scans, turns, shifts) - rest) + 1e-9) @ prior
        better = costs < least
        least[better] = costs[better]
        rotations[better], translations[better] = turns[better], shifts[better]
    return rotations, translations


def fit_still_skin(
    patches: Patches, scans: Floats, prior: Floats, noise: Floats, motions: Motions, still: float
) -> Motions:
    """Reweight toward the skin that is still, in this scan and in most others.

    Offsets along the normal and across it have weights of their own, since skin that slides
    over bone still tells how far out the bone is. `noise` (S, P) is a variance, and `still` is the
    share of the skin whose motion counts as none.
    """
    rest, normals = patches.centers, patches.normals
    center = prior @ rest / prior.sum()
    modes = rigid_modes(rest - center)
    outward_modes = (modes * normals).sum(axis=2)
    whole = np.einsum("apd,bpd->pab", modes, modes).reshape(-1, 36)
    outward = np.einsum("ap,bp->pab", outward_modes, outward_modes).reshape(-1, 36)
    for number in range(_ROUNDS):
        offsets = move_frames(scans, *motions) - rest
        heights = np.einsum("spd,pd->sp", offsets, normals)
        slides = np.maximum(squared_lengths(offsets) - heights**2, 0) / 2
        variances = np.array([(each + patches.blur(each)) / 2 for each in (heights**2, slides)])
        share = max(0.2 * 0.75**number, still)
        totals = (variances[0] + 2 * variances[1])[:, prior > LIKELY] / 3
        scales = np.quantile(totals, share, axis=1, keepdims=True) + 3 * noise + _EXACT
        surprises = np.log1p(variances / scales)
        usual = surprises.mean(axis=1, keepdims=True) * (number >= _ROUNDS_ALONE)
        along, across = prior * np.exp(-2 * surprises - 1.5 * usual) / scales
        matrices = (across @ whole + (along - across) @ outward).reshape(-1, 6, 6)
        pulls = (across[..., None] * offsets).reshape(len(scans), -1) @ modes.reshape(6, -1).T
        pulls += ((along - across) * heights) @ outward_modes.T
        steps = np.linalg.pinv(matrices, 1e-12, hermitian=True) @ pulls[..., None]
        motions = _corrected(motions, steps[..., 0], center)
    return motions


def fit_still_blends(
    patches: Patches, scans: Floats, prior: Floats, noise: Floats, motions: Motions
) -> Motions:
    """Fit all scans at once, for faces of which no part is still in any one scan.

    A blend of scans may leave a region undeformed though each of them deforms it, and then it
    should leave it in place too. So each region asks that its offsets be small, weighted across
    the scans by an inverse power of the covariance (S, S) of its own deformation.
    """
    count, likely = len(scans), prior > LIKELY
    rest, prior, noise = patches.centers[likely], prior[likely], noise[:, likely]
    center = rest.mean(axis=0)
    modes, offsets = rigid_modes(rest - center), move_frames(scans[:, likely], *motions) - rest
    size = max(round(_REGION_SHARE * len(rest)), 12)
    matrix, pulls = np.zeros((6 * count, 6 * count)), np.zeros((count, 6))
    for region in np.argsort(_squares_from_seeds(rest, prior, _REGIONS), axis=1)[:, :size]:
        moved, rigid = offsets[:, region].reshape(count, -1), modes[:, region].reshape(6, -1)
        deformed = moved - moved @ np.linalg.pinv(rigid) @ rigid
        variances, blends = np.linalg.eigh(deformed @ deformed.T / deformed.shape[1])
        variances = 1 + (np.maximum(variances, 0) + 3 * noise[:, region].mean()) / _NEGLIGIBLE
        # The floor keeps the system well enough conditioned to be solved.
        trust = prior[region].mean() * (blends * (variances**-_SHARPNESS + 1e-13)) @ blends.T
        matrix += np.kron(trust, rigid @ rigid.T)
        pulls += trust @ moved @ rigid.T
    matrix += np.diag(1e-14 * np.diag(matrix) + 1e-40)
    return _corrected(motions, np.linalg.solve(matrix, pulls.ravel()).reshape(-1, 6), center)


def _squares_from_seeds(points: Floats, prior: Floats, count: int) -> Floats:
    """Return the squared distances (count, P) from points spread over the likely skull."""
    seeds, gaps = [int(prior.argmax())], np.full(len(points), np.inf)
    for _ in range(count - 1):
        gaps = np.minimum(gaps, squared_lengths(points - points[seeds[-1]]))
        seeds.append(int((gaps * prior).argmax()))
    squares: Floats = cdist(points[seeds], points, "sqeuclidean")
    return squares


def _corrected(motions: Motions, left_over: Floats, center: Floats) -> Motions:
    """Return the motions followed by the undoing of small ones (S, 6) about a center."""
    turns, shifts = undoing(left_over, center)
    return turns @ motions[0], (turns @ motions[1][..., None])[..., 0] + shifts
