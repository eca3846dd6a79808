"""A face's curves as the pose vectors that training and the harness work on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Floats
from ...errors import FacewrightError
from ...rig.curves import ControlCurves
from ...rig.face_rig import FaceRig
from ...rig.names import name_words
from ..harness.scenarios import Attempt, Batch, Recordings
from ..harness.trial import Method
from ..renaming import on_controls
from .blends import Ends
from .model import TransitionModel, transitions, usual_limits
from .settings import RATE

MAX_CONTROLS = 1000
MAX_HOURS = 30


@dataclass(frozen=True, eq=False)
class FaceRecordings(Recordings):
    names: tuple[str, ...]
    limits: Floats  # (2, C)

    def curves(self, poses: Floats) -> ControlCurves:
        return ControlCurves(self.names, np.arange(len(poses)) / self.rate, poses)

    def method(self, model: TransitionModel | None) -> Method:
        """Return the harness's form of a model, or of the plain blend."""

        def attempt(batch: Batch) -> Attempt:
            ends = Ends.between(batch.lead, batch.tail, batch.steps / batch.rate)
            shares = np.linspace(0, 1, batch.steps + 1)
            paths, reasons = transitions(model, self.names, ends, shares, self.limits)
            return Attempt(paths, np.array(reasons) == "" if model else None)

        return attempt


def face_recordings(
    segments: Sequence[ControlCurves], labels: Sequence[str] = ()
) -> FaceRecordings:
    """Put all segments on one rate and one list of controls. An absent control rests."""
    if not any(len(each.times) for each in segments):
        raise FacewrightError("The library has no clips. Add some first.")
    names, segments = spelled_alike(segments)
    hours = sum(each.duration for each in segments) / 3600
    if len(names) > MAX_CONTROLS or hours > MAX_HOURS:
        raise FacewrightError(
            f"The clips have {len(names):,} controls and last {hours:.1f} hours; transitions take "
            f"up to {MAX_CONTROLS:,} and {MAX_HOURS}. Choose fewer clips."
        )
    labels = labels or [f"Clip {number}" for number in range(1, len(segments) + 1)]
    poses = {}
    for index, each in enumerate(segments):
        if not np.isfinite(each.values).all():
            raise FacewrightError(f"'{labels[index]}' has values that are not numbers. Remove it.")
        if len(each.times):
            times = each.times[0] + np.arange(int(each.duration * RATE + 1e-3) + 1) / RATE
            poses[index] = each.resampled(names, times)
    extremes = np.array([bound(p, axis=0) for p in poses.values() for bound in (np.min, np.max)])
    return FaceRecordings(
        tuple(labels[index] for index in poses),
        tuple(poses.values()),
        RATE,
        names,
        usual_limits(extremes),
    )


def spelled_alike(clips: Sequence[ControlCurves]) -> tuple[tuple[str, ...], list[ControlCurves]]:
    """Return all the controls, and the clips with the first spelling of each, such as `JawOpen`."""
    names: dict[str, None] = {}
    spellings: dict[tuple[str, ...], tuple[str, ...]] = {}
    for own in dict.fromkeys(clip.names for clip in clips):
        unclaimed = {tuple(name_words(name)): name for name in names if name not in own}
        unclaimed.pop((), None)  # names in other alphabets have no words
        spellings[own] = tuple(
            name if name in names else unclaimed.pop(tuple(name_words(name)), name) for name in own
        )
        names |= dict.fromkeys(spellings[own])
    return tuple(names), [replace(clip, names=spellings[clip.names]) for clip in clips]


def on_rig(curves: ControlCurves, rig: FaceRig | None) -> ControlCurves:
    """Return the curves for those of the rig's controls that they drive, under its names."""
    if rig is None or set(curves.names) <= set(rig.control_names):
        return curves
    own = on_controls(curves, rig.control_names)
    if not own.names:
        raise FacewrightError(
            f"Curves such as '{curves.names[0]}' move none of the controls of '{rig.name}'. "
            "Solve them onto it first."
        )
    return own


def limits_of(names: Sequence[str], values: Floats, rig: FaceRig | None) -> Floats:
    """Return the rig's limits (2, C), and the usual ones for controls that it does not have."""
    limits = usual_limits(values)
    for control in rig.controls if rig else ():
        if control.name in names:
            limits[:, names.index(control.name)] = control.minimum, control.maximum
    return limits
