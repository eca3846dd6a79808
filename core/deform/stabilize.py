"""Bring scans onto the neutral's skull."""

from dataclasses import replace

import numpy as np

from ..arrays import Bools, Floats
from ..errors import FacewrightError
from ..geometry.rigid import move_frames, squared_lengths
from ..progress import Progress, Steps, finish
from .scan_checks import check_positions
from .scan_set import ScanSet
from .stabilize_fits import LIKELY, Motions, fit_best_region, fit_still_blends, fit_still_skin
from .stabilize_patches import Patches, cranium_likelihood, noise_variances

_AT_ONCE = 100  # scans; the joint fit's cost grows with the cube of this
_FEWEST_TO_BLEND = 8
# There is a rigid part if this share of the skin moves by less than this many times the noise.
_RIGID_ON_A_HEAD, _RIGID_ON_A_MASK = (0.1, 2.0), (0.03, 0.7)
_STILL, _BROAD = 0.01, 0.3  # shares of the skin
_RESTLESS = 3e-4  # meters: if even the stillest skin moves this far, no small part is to be trusted
_ROUNDING = 1e-5  # meters


def stabilize_scans(scans: ScanSet, skull: Floats | None = None) -> ScanSet:
    """Return the scans, each moved rigidly so that its skull lies on the neutral's.

    They may start in any pose. `skull` (V,) is a mask of the skin to go by, which is otherwise
    found; without it, scans that are aligned as well as can be told stay exactly where they are.
    """
    return finish(stabilize_scans_steps(scans, skull))


def stabilize_scans_steps(scans: ScanSet, skull: Floats | None = None) -> Steps[ScanSet]:
    motions = yield from skull_motions_steps(scans, skull)
    return replace(scans, positions=moved_scans(scans.positions, motions))


def moved_scans(positions: Floats, motions: Motions) -> Floats:
    moved = np.empty_like(positions)
    for row, scan, rotation, translation in zip(moved, positions, *motions, strict=True):
        row[:] = scan @ rotation.T + translation  # in doubles: a scan may lie far from the origin
    return moved


def skull_motions_steps(scans: ScanSet, skull: Floats | None = None) -> Steps[Motions]:
    """Return the rotations (S, 3, 3) and translations (S, 3) that stabilize the scans."""
    yield Progress(0.0, "Finding the skull")
    count, rest = len(scans.names), scans.neutral.positions
    for name, positions in zip(scans.names, scans.positions, strict=True):
        check_positions(name, positions, len(rest))
    rotations, translations = np.tile(np.eye(3), (count, 1, 1)), np.zeros((count, 3))
    if not count:
        return rotations, translations
    patches = Patches(scans.neutral, _chosen(rest, skull))
    moving = np.array([patches.mean(each) for each in scans.positions])
    prior = cranium_likelihood(patches, moving) if skull is None else patches.mean(skull)
    prior, noise = prior / prior.max(), noise_variances(patches, scans)

    groups = -(-count // _AT_ONCE)
    for number in range(groups):
        rows = np.arange(number, count, groups)
        yield Progress((number + 0.2) / groups, "Stabilizing")
        start = fit_best_region(patches, moving[rows], prior)
        yield Progress((number + 0.4) / groups, "Stabilizing")
        motions = fit_still_skin(patches, moving[rows], prior, noise[rows], start, _STILL)
        yield Progress((number + 0.8) / groups, "Stabilizing")
        left = _offsets(patches, moving[rows], motions)[:, prior > LIKELY]
        floors = np.sqrt(3 * noise[rows][:, prior > LIKELY]) + _ROUNDING
        share, limit = _RIGID_ON_A_MASK if patches.is_mask else _RIGID_ON_A_HEAD
        is_rigid = np.median(np.quantile(left / floors, share, axis=1)) < limit
        if not is_rigid:
            if len(rows) >= _FEWEST_TO_BLEND:
                motions = fit_still_blends(patches, moving[rows], prior, noise[rows], motions)
            elif np.median(np.quantile(left, share, axis=1)) > _RESTLESS:
                motions = fit_still_skin(patches, moving[rows], prior, noise[rows], start, _BROAD)
            left = _offsets(patches, moving[rows], motions)[:, prior > LIKELY]
        fraction = 0.35 if is_rigid and not patches.is_one_sided else 0.7
        # The skull's place is known to a fraction of what the stillest skin moves.
        doubts = np.quantile(left, 0.1, axis=1) * fraction + _ROUNDING / 10
        moves = ~_are_aligned(moving[rows], motions, doubts) | (skull is not None)
        rotations[rows[moves]], translations[rows[moves]] = (each[moves] for each in motions)
    return rotations, translations


def _chosen(rest: Floats, skull: Floats | None) -> Bools:
    if skull is None:
        return np.ones(len(rest), bool)
    if skull.shape != (len(rest),) or not np.isfinite(skull).all():
        raise FacewrightError(
            f"The skull mask needs one number for each of the neutral's {len(rest):,} vertices."
        )
    points = rest[skull > LIKELY * max(skull.max(), 0)]
    if len(points) < 3 or np.linalg.matrix_rank(points - points.mean(axis=0), 1e-6) < 2:
        raise FacewrightError(
            "The skull mask is empty or a single line. Paint the forehead, the temples and the "
            "bridge of the nose, or use no mask."
        )
    return skull > 0


def _offsets(patches: Patches, moving: Floats, motions: Motions) -> Floats:
    """Return how far (S, P) the skin around each patch is from the neutral, once stabilized."""
    return np.sqrt(patches.blur(squared_lengths(move_frames(moving, *motions) - patches.centers)))


def _are_aligned(moving: Floats, motions: Motions, doubts: Floats) -> Bools:
    """One scan's small correction may be chance; most scans' being small is not."""
    shifts = np.sqrt(squared_lengths(move_frames(moving, *motions) - moving)).mean(axis=1)
    aligned: Bools = shifts < doubts * (4 if np.median(shifts / doubts) < 1 else 0.25)
    return aligned
