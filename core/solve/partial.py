"""Solving some controls or some frames again, and leaving the rest as it was."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Floats
from ..markers.take import MarkerTake
from ..progress import Steps, finish, portion
from ..rig.curves import ControlCurves
from ..rig.face_rig import FaceRig
from ..signals import eased
from .result import SolveResult
from .settings import SolveSettings
from .teaching import WARNING_PREFIX
from .workflow import (
    SolveInputs,
    check_control_names,
    checked_frames,
    skipped_controls,
    solve_take_steps,
)

_BLEND = 0.15  # seconds, inside the range


def solve_part(
    rig: FaceRig,
    take: MarkerTake,
    previous: ControlCurves,
    controls: Sequence[str] | None = None,
    settings: SolveSettings = SolveSettings(),
    inputs: SolveInputs = SolveInputs(),
) -> SolveResult:
    """Solve `controls` (all if None) over `inputs.frames`; elsewhere the result is `previous`."""
    return finish(solve_part_steps(rig, take, previous, controls, settings, inputs))


def solve_part_steps(
    rig: FaceRig,
    take: MarkerTake,
    previous: ControlCurves,
    controls: Sequence[str] | None = None,
    settings: SolveSettings = SolveSettings(),
    inputs: SolveInputs = SolveInputs(),
) -> Steps[SolveResult]:
    """Do `solve_part` in short steps."""
    check_control_names(rig, (*previous.names, *(controls or ())))
    frames, names = checked_frames(take, inputs.frames), rig.control_names
    values = previous.resampled(names, take.times)
    solved = np.isin(names, names if controls is None else controls)
    # A control that solves skip is still set where an example asks for it.
    corrected = {name for each in inputs.examples if not each.muted for name in each.controls}
    skipped = set(skipped_controls(rig, settings)) - corrected
    solved &= ~np.isin(names, (*settings.sliders.locked, *skipped))
    given, held = values.copy(), ~solved
    if inputs.supplied:
        supplied = solved & np.isin(names, inputs.supplied.names)
        given[:, supplied] = inputs.supplied.resampled(names, take.times)[:, supplied]
        held = held | supplied

    held_names = tuple(name for name, is_held in zip(names, held, strict=True) if is_held)
    others = ControlCurves(held_names, take.times, given[:, held])
    steps = solve_take_steps(rig, take, settings, replace(inputs, supplied=others))
    part = yield from portion(steps, 0, 0.6)
    rows = slice(frames.start, frames.stop)
    share = _fade(frames, take)[:, None] * solved
    values[rows] += share * (part.curves.values - values[rows])

    # With every control supplied, a solve only measures the joined curves against the markers.
    joined = ControlCurves(names, take.times, values)
    measuring = SolveInputs(part.binding, training_takes=inputs.training_takes, supplied=joined)
    whole = yield from portion(solve_take_steps(rig, take, settings, measuring), 0.6, 1)
    if part.taught is None:
        return whole
    taught = np.zeros_like(values)
    taught[rows] = share * part.taught.values
    doubts = (each for each in part.warnings if each.startswith(WARNING_PREFIX))
    return replace(
        whole, warnings=(*whole.warnings, *doubts), taught=ControlCurves(names, take.times, taught)
    )


def _fade(frames: range, take: MarkerTake) -> Floats:
    """Return the new solve's share in each frame; it eases in except at the take's own ends."""
    steps = np.arange(1, len(frames) + 1) / max(min(_BLEND * take.rate, len(frames) / 2), 1)
    rising = steps if frames.start > 0 else np.ones(len(frames))
    falling = steps[::-1] if frames.stop < take.frame_count else np.ones(len(frames))
    return eased(np.minimum(np.minimum(rising, falling), 1))
