"""Lining a take up with a binding: the same markers, the same unit and the same neutral."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Floats, Ints
from ..errors import FacewrightError
from ..geometry.rigid import squared_lengths
from ..markers.frame_repair import repair_frames
from ..markers.prior import MM, Inference, ShapePrior
from ..markers.survey import UNIT_MISTAKES, pair_distances, surveyed_frames
from ..markers.take import MarkerTake, Sample
from ..spill import blocks_of, long_array, rows_of
from .bind.neutral import rest_pose
from .binding import BindingGuide

FEWEST_SHARED = 0.5  # of the bound markers
_LARGEST_LAYOUT_CHANGE = 0.08  # of the distances between markers


def marker_columns(take: MarkerTake, names: Sequence[str]) -> Ints:
    """Return each named marker's column in the take, or -1 if it has none."""
    # The same dots often come under another subject's prefix.
    columns = {name.rpartition(":")[2]: column for column, name in enumerate(take.names)}
    columns |= {name: column for column, name in enumerate(take.names)}
    return np.array([columns.get(name, columns.get(name.rpartition(":")[2], -1)) for name in names])


def matched_take(take: MarkerTake, names: Sequence[str], neutral: Floats) -> MarkerTake:
    """Return the take with exactly the named markers, in true meters.

    `neutral` (M, 3) is the layout to expect, NaN for markers that do not matter.
    """
    found = marker_columns(take, names)
    needed = np.isfinite(neutral[:, 0])
    if (found[needed] >= 0).mean() < FEWEST_SHARED:
        absent = [name for name, lacks in zip(names, needed & (found < 0), strict=True) if lacks]
        raise FacewrightError(
            f"'{take.name}' lacks {len(absent)} of the {needed.sum()} bound markers, such as "
            f"'{absent[0]}'. It has another marker set, and needs a binding of its own."
        )
    sample = _columns(rows_of(take.positions, surveyed_frames(take)), found, np.nan)
    recorded = pair_distances(sample[:, needed])[0]
    expected = np.sqrt(squared_lengths(neutral[needed, None] - neutral[needed]))
    known = (recorded > 0) & (expected > 0)
    if not known.any():
        raise FacewrightError(f"'{take.name}' has no samples of the bound markers.")
    ratios = expected[known] / recorded[known]
    factor = min(UNIT_MISTAKES, key=lambda unit: abs(np.log(np.median(ratios) / unit)))
    if np.median(np.abs(np.log(ratios / factor))) > _LARGEST_LAYOUT_CHANGE:
        raise FacewrightError(
            f"The markers of '{take.name}' have the bound names but not the bound layout. "
            "It may be another actor, or the labels may differ; it needs a binding of its own."
        )
    if factor == 1 and np.array_equal(found, np.arange(len(take.names))):
        return replace(take, names=tuple(names))
    positions = long_array((take.frame_count, len(names), 3), take.positions.dtype)
    status = long_array(positions.shape[:2], take.status.dtype)
    for block in blocks_of(positions, status, take.positions, take.status):
        positions[block] = _columns(take.positions[block], found, np.nan) * factor
        status[block] = _columns(take.status[block], found, Sample.MISSING)
    return replace(take, names=tuple(names), positions=positions, status=status)


def _columns(frames: np.ndarray, found: Ints, absent: float) -> np.ndarray:
    """Return the frames' columns in the order found, with `absent` for those that were not."""
    picked = np.take(frames, found, axis=1)
    picked[:, found < 0] = absent
    return picked


def chosen_neutral(
    take: MarkerTake, guide: BindingGuide, names: Sequence[str], prior: ShapePrior
) -> tuple[Floats, int, str]:
    """Return the neutral (M, 3) that the user chose, stabilized, with its frame and take."""
    source = guide.neutral_take or take
    frame = guide.neutral_frame
    if frame is None:
        frames = surveyed_frames(source)
    elif 0 <= frame < source.frame_count:
        reach = max(round(0.1 * source.rate), 1)
        frames = np.arange(max(frame - reach, 0), min(frame + reach + 1, source.frame_count))
    else:
        raise FacewrightError(
            f"The neutral frame {frame} is not in '{source.name}', whose frames run from 0 to "
            f"{source.frame_count - 1}."
        )
    inference = Inference(prior)
    expected = np.where(inference.variances[:, None] < 1, prior.mean, np.nan)
    raw = rows_of(matched_take(source, names, expected).positions, frames)
    repaired = repair_frames(raw, inference)
    tracked = repaired.measured.any(axis=1)
    if frame is None:
        # The most ordinary frame of a take at rest is not a blink.
        oddness = squared_lengths(
            repaired.positions - np.median(repaired.positions[tracked], axis=0)
        )
        frame = int(frames[np.where(tracked, np.median(oddness, axis=1), np.inf).argmin()])
    row = int(np.searchsorted(frames, frame))
    if not tracked[row]:
        raise FacewrightError(
            f"Frame {frame} of '{source.name}' shows too few markers to be the neutral."
        )
    return MM * rest_pose(repaired.positions / MM, repaired.measured, row), frame, source.name
