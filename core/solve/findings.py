"""What the user should know about a solve."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats
from ..markers.cleanup import CleanTake
from ..markers.prior import MM
from .binding import LOW_CONFIDENCE, Role
from .result import SolveResult
from .sliders import SliderSolver

_POOR_FIT = 2.5 * MM


def findings(
    result: SolveResult, clean: CleanTake, solver: SliderSolver, weights: Floats
) -> tuple[str, ...]:
    """Return the warnings of a solve whose markers had these weights (M,)."""
    binding = result.binding
    names = np.array(binding.names)
    found = []
    if binding.fit_confidence < LOW_CONFIDENCE:
        found.append(
            f"The automatic binding is doubtful (confidence {binding.fit_confidence:.2f}). "
            "Check it, and give three landmarks if it is wrong."
        )
    if result.mean_residual > _POOR_FIT:
        found.append(
            f"The rig follows the markers poorly ({result.mean_residual / MM:.1f} mm). Check the "
            "neutral frame, and refit the binding if the dots were repainted."
        )
    absent = (binding.roles != Role.EXCLUDED) & (binding.confidences > 0) & (weights == 0)
    lists = (
        ("Left out, being hardly seen or not on the head", names[np.isnan(binding.neutral[:, 0])]),
        ("Bound, but never seen in this take", names[absent]),
        ("Swapped labels were put right", names[clean.swapped > 0]),
        (f"{clean.spikes.sum()} stray samples were replaced", names[clean.spikes > 0]),
        (
            "Scaled down to stay within limits",
            np.array(result.curves.names)[solver.range_map.compressed],
        ),
    )
    found += [f"{heading}: {_some(items.tolist())}." for heading, items in lists if len(items)]
    if clean.blank_frames:
        found.append(f"{clean.blank_frames} frames had too few markers and were bridged in time.")
    return tuple(found)


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:6]) + (f" and {len(names) - 6} more" if len(names) > 6 else "")
