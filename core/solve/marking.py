"""Making an example of a corrected frame."""

from collections.abc import Mapping

import numpy as np

from ..arrays import Floats, Ints
from ..errors import FacewrightError
from ..rig.face_rig import FaceRig
from ..rig.regions import control_regions
from .example_matching import control_signature, rows_at
from .examples import Example, Wanted
from .result import SolveResult
from .workflow import check_control_names

SMALLEST_EDIT = 0.01  # of a control's span; a region changed by less counts as untouched
_ROUNDING = 1e-4
_PEAK_SPACING = 0.1  # seconds


def make_example(
    rig: FaceRig, result: SolveResult, time: float, wanted: Mapping[str, float]
) -> Example:
    """Return the example that says: at `time` in this solve, these controls want these values."""
    example = corrected_example(rig, control_regions(rig), result, time, wanted, {})
    if example is None:
        raise FacewrightError(
            f"The solve already has these values at {time:.2f} s. Correct the frame first."
        )
    return example


def corrected_example(
    rig: FaceRig,
    regions: Mapping[str, str],
    result: SolveResult,
    time: float,
    shown: Mapping[str, float],
    layered: Mapping[str, float],
    tolerance: float = 0.0,
) -> Example | None:
    """Return the example of the regions in which `shown` is not the solve, if there are any.

    `layered` is the part of `shown` that layers add, and `tolerance` that of the solve's keys.
    """
    check_control_names(rig, tuple(shown))
    curves, names = result.curves, rig.control_names
    if not curves.times[0] - _ROUNDING <= time <= curves.times[-1] + _ROUNDING:
        raise FacewrightError(
            f"{time:.2f} s is outside the solve, which runs from {curves.times[0]:.2f} to "
            f"{curves.times[-1]:.2f} s. Choose a solved frame."
        )
    solved = curves.resampled(names, np.array([time]))[0]
    values = np.array([shown.get(name, solved[at]) for at, name in enumerate(names)], float)
    if not np.isfinite(values).all():
        raise FacewrightError("A wanted value is not a number. Give each control a finite value.")
    values = np.clip(values, *rig.limits)
    edits = edit_sizes(rig, values - solved, tolerance)
    edited = {regions[names[at]] for at in np.flatnonzero(edits > SMALLEST_EDIT)}
    if not edited:
        return None
    # What earlier examples did here is part of the pose that the animator approved.
    matters = edits > _ROUNDING
    if result.taught:
        matters |= np.abs(result.taught.resampled(names, np.array([time]))[0]) > _ROUNDING
    controls = {
        name: Wanted(float(values[at]), float(layered.get(name, 0)), control_signature(rig, at))
        for at, name in enumerate(names)
        if matters[at] and regions[name] in edited
    }
    binding = result.binding
    motion = rows_at(result.markers.positions, curves.times, time) - binding.neutral
    known = np.flatnonzero(binding.on_face & np.isfinite(motion[:, 0]))
    return Example(
        result.markers.name,
        max(float(time), 0.0),
        tuple(binding.names[marker] for marker in known),
        binding.neutral[known] / binding.scale,
        motion[known] / binding.scale,
        controls,
    )


def edit_sizes(rig: FaceRig, changes: Floats, tolerance: float) -> Floats:
    """Return changes (..., C) past the tolerance, as shares of the controls' spans."""
    spans = np.maximum(np.abs(rig.limits).max(axis=0), 1e-6)
    sizes: Floats = np.maximum(np.abs(changes) - tolerance, 0) / spans
    return sizes


def edit_peaks(rig: FaceRig, changes: Floats, rate: float, tolerance: float) -> Ints:
    """Return the rows of changes (F, C) at which an edit is strongest; of a hold, its middle."""
    from scipy.signal import find_peaks  # slow to import, and only this needs it

    sizes = np.pad(edit_sizes(rig, changes, tolerance), ((1, 1), (0, 0))).round(4)
    sizes = sizes[:, sizes.max(axis=0) > SMALLEST_EDIT]
    peaks = np.zeros(len(sizes))
    for size in sizes.T:
        rows = find_peaks(size, prominence=2 * SMALLEST_EDIT)[0]
        peaks[rows] = np.maximum(peaks[rows], size[rows])
    found: Ints = find_peaks(peaks, distance=max(_PEAK_SPACING * rate, 1))[0] - 1
    return found
