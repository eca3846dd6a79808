"""The clean stage: markers with swaps undone, spikes removed and gaps filled."""

from dataclasses import replace

import numpy as np

from ....core.geometry.rigid import move_frames
from ....core.markers.take import Sample
from ..products import Product
from .call import Call, Made
from .solve import solve


def run(call: Call) -> Made:
    """Cleaning ends with a solve, since the solved face is what places the skull best."""
    given = call.input()
    solved = solve(call, given)
    assert solved.markers
    result = solved.markers[1]
    positions = result.markers.positions
    if not call.task.options.get("stabilize"):
        positions = move_frames(positions, result.head.rotations, result.head.translations)
    positions = (positions / result.binding.scale).astype(np.float32)
    take = replace(result.cleaned_take(), positions=positions)
    filled = float((take.status != Sample.MEASURED).mean())
    figures = {"frames": take.frame_count, "duration": take.duration, "filled": filled}
    summary = f"Cleaned {take.frame_count} frames; {filled:.1%} of the samples were filled"
    warnings = (*given.warnings, *solved.warnings)
    return Made(Product("markers", markers=take), summary, figures, warnings)
