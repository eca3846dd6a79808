"""What the user should know about a solve."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Bools, Floats
from ..markers.cleanup import CleanTake
from ..markers.labels import read_labels
from ..markers.prior import MM
from ..rig.name_matching import listed
from .binding import LOW_CONFIDENCE, MarkerBinding, Role
from .result import SolveResult

_POOR_FIT = 2.5 * MM


def findings(
    result: SolveResult,
    clean: CleanTake,
    compressed: Bools,
    weights: Floats,
    skipped: Sequence[str],
) -> tuple[str, ...]:
    """Return the warnings of a solve whose markers had `weights` (M,); `compressed` is (C,)."""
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
    if _is_mirrored(binding):
        found.append(
            "Markers named left are on the character's right. If the labels are right, the take "
            "was exported with one axis flipped."
        )
    absent = (binding.roles != Role.EXCLUDED) & (binding.confidences > 0) & (weights == 0)
    lists = (
        ("Left out, being hardly seen or not on the head", names[np.isnan(binding.neutral[:, 0])]),
        ("Left at rest as visemes or duplicates", np.array(skipped)),
        ("Bound, but never seen in this take", names[absent]),
        ("Swapped labels were put right", names[clean.swapped > 0]),
        ("Stray samples were replaced", names[clean.spikes > 0]),
        (
            "Scaled down to stay within limits",
            np.array(result.curves.names)[compressed],
        ),
    )
    found += [f"{heading}: {listed(items.tolist(), 6)}." for heading, items in lists if len(items)]
    if clean.blank_frames:
        found.append(f"Frames with too few markers were bridged in time: {clean.blank_frames}.")
    return tuple(found)


def _is_mirrored(binding: MarkerBinding) -> bool:
    """Whether named left, up and the face's bulge form a left-handed frame."""
    hints = read_labels(binding.names)[binding.on_face]
    places = binding.anchors[binding.on_face] - binding.anchors[binding.on_face].mean(axis=0)
    heights = hints.heights.mean(axis=1)
    if np.count_nonzero(hints.sides) < 4 or np.ptp(heights[hints.sides != 0]) < 30:
        return False
    left = hints.sides @ places
    up = ((heights - heights[hints.sides != 0].mean()) * (hints.sides != 0)) @ places
    # The middle of a face stands out in front of its sides.
    front = -np.square(places @ left) @ places
    return bool(np.cross(left, up) @ front < 0)
