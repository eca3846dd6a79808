"""Head motion and residuals, once the face's controls are known."""

from dataclasses import replace

import numpy as np

from ..arrays import Floats
from ..geometry.rigid import Similarity, squared_lengths, undoing
from ..markers.cleanup import CleanTake
from ..markers.prior import MM
from ..markers.take import MarkerTake, Sample
from ..rig.curves import HeadMotion
from ..spill import blocks_of, long_array
from .binding import MarkerBinding
from .marker_rig import MarkerRig

_BLOCK_FRAMES = 1024


def restabilize(
    clean: CleanTake, markers: MarkerRig, binding: MarkerBinding, values: Floats
) -> Floats:
    """Correct the head's pose, in place, to suit the solved face; return the residuals (F, M)."""
    positions = clean.take.positions
    residuals = np.empty(positions.shape[:2], np.float32)
    for first in range(0, len(values), _BLOCK_FRAMES):
        block = slice(first, first + _BLOCK_FRAMES)
        solved = markers.pose(values[block]) * np.float32(MM)
        leftover = markers.space.head_motion((positions[block] - solved) / np.float32(MM))
        turn, shift = undoing(leftover, markers.space.center)
        clean.move(block, turn, MM * shift)
        residuals[block] = np.sqrt(squared_lengths(positions[block] - solved))
    residuals[clean.take.status != Sample.MEASURED] = np.nan
    residuals[:, ~(binding.on_face & (markers.weights > 0))] = np.nan
    return residuals


def remeasure(residuals: Floats, clean: CleanTake, markers: MarkerRig, values: Floats) -> None:
    """Update the residuals (F, M), in place, for other values. The head's pose stays."""
    for block in blocks_of(residuals, clean.take.positions, rows=_BLOCK_FRAMES):
        misses = clean.take.positions[block] - markers.pose(values[block]) * np.float32(MM)
        measured = np.isfinite(residuals[block])
        residuals[block] = np.where(measured, np.sqrt(squared_lengths(misses)), np.nan)


def head_motion(
    clean: CleanTake, resting: Similarity, scale: float, times: Floats, wanted: slice
) -> HeadMotion:
    """Return the head's motion away from its resting pose, over the wanted frames."""
    # A rig point goes out to the stage by each frame's pose, and back by the resting one.
    turns, moves = clean.rotations[wanted], clean.translations[wanted]
    rotations, shifts = long_array(turns.shape, float), long_array(moves.shape, float)
    for block in blocks_of(rotations, shifts, turns, moves):
        rotations[block] = resting.rotation @ turns[block].transpose(0, 2, 1)
        back = resting.translation - (rotations[block] @ moves[block, :, None])[..., 0]
        shifts[block] = scale * back
    return HeadMotion(times[wanted], rotations, shifts)


def in_rig_space(stabilized: MarkerTake, binding: MarkerBinding, wanted: slice) -> MarkerTake:
    """Return the wanted frames at the rig's size. To spare memory this reuses the take's arrays."""
    positions, status = stabilized.positions[wanted], stabilized.status[wanted]
    never_seen = np.isnan(binding.neutral[:, 0])
    for block in blocks_of(positions, status):
        positions[block] *= binding.scale
        positions[block, never_seen], status[block, never_seen] = np.nan, Sample.MISSING
    return replace(stabilized, positions=positions, status=status)
