"""From the timings of phones to curves on a rig. The panel and the command share it."""

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Bools, Floats
from ..errors import FacewrightError
from ..rig.curves import ControlCurves
from ..rig.face_rig import FaceRig
from ..rig.name_matching import listed
from ..rig.poses import Poses, carry_poses
from .coarticulation import JAW, coarticulate
from .contact import Contact, keep_apart, open_vowels
from .contact_fit import ContactFit
from .loudness import jaw_gains
from .mouth import Mouth, find_mouth
from .settings import RATE, LipSyncSettings
from .timings import SILENCE, Timings
from .visemes import BITTEN, CLOSED, MAX_SECONDS, NAMES, REST, Segments, VisemeSet, to_segments
from .visemes_default import default_visemes

_NEAR_ENOUGH = 1.0  # millimeters from contact


@dataclass(frozen=True, eq=False)
class LipSyncResult:
    curves: ControlCurves  # all the rig's controls, 60 rows a second from the audio's time zero
    controls: tuple[str, ...]  # those that speech takes over; a layer needs no others
    phones: int
    widest_closure: float | None  # millimeters between the lips on p, b and m, on a human scale
    warnings: tuple[str, ...]

    def summary(self) -> str:
        return (
            f"Lip-synced {self.phones} phones ({self.curves.duration:.1f} s) "
            f"on {len(self.controls)} controls"
        )


def lip_sync(
    rig: FaceRig,
    timings: Timings,
    visemes: VisemeSet | None = None,
    sound: tuple[Floats, float] | None = None,
    settings: LipSyncSettings = LipSyncSettings(),
    *,
    over: ControlCurves | None = None,
) -> LipSyncResult:
    """Return curves that speak the phones.

    Visemes that `visemes` lacks are the rig's defaults. `sound` is mono samples and their rate.
    `over` is a performance on this rig, timed from the audio's zero: it keeps everything but the
    mouth, and its smiles and frowns, through which the lips still meet.
    """
    segments, mouth, warnings = to_segments(timings), find_mouth(rig), list[str]()
    poses = _poses(rig, mouth, visemes, warnings)
    times = _times(timings, sound, over)
    used = poses.any(axis=0)
    driven = used | (mouth.owned & ~mouth.moods)

    # Speech departs from the resting viseme, which need not be the neutral.
    departures = segments.amounts[:, None] * (poses[segments.visemes] - poses[REST])
    departures[~np.isin(segments.visemes, [CLOSED, BITTEN])] *= settings.strength
    if sound is not None:
        gains = jaw_gains(segments, *sound, settings.loudness)
        departures[:, mouth.articulators == JAW] *= gains[:, None]
    targets = mouth.tidy(poses[REST] + departures)
    values = np.zeros((len(times), len(driven)))
    if over is not None:
        values += over.resampled(rig.control_names, times) * ~driven
    values[:, used] = coarticulate(
        segments, targets[:, used], mouth.articulators[used], times, settings.coarticulation
    )
    values = mouth.tidy(values)

    widest = None
    if settings.contact:
        widest = _make_contacts(values, segments, poses, targets, mouth, driven, warnings)
    phones = sum(phone.name != SILENCE for phone in timings.phones)
    if not phones:
        warnings.append("There is no speech, so the mouth rests.")
    if sound is not None and segments.starts[-1] > len(sound[0]) / sound[1] + 0.25:
        warnings.append(
            f"The phones run to {segments.starts[-1]:.1f} s, but the sound ends at "
            f"{len(sound[0]) / sound[1]:.1f} s. Check that they belong together."
        )
    values = mouth.tidy(values).astype(np.float32)
    values[(np.abs(values) < 1e-5) & driven] = 0
    curves = ControlCurves(rig.control_names, times, values, over.start_timecode if over else None)
    controls = tuple(name for name, own in zip(rig.control_names, driven, strict=True) if own)
    return LipSyncResult(curves, controls, phones, widest, tuple(warnings))


def _poses(rig: FaceRig, mouth: Mouth, visemes: VisemeSet | None, warnings: list[str]) -> Floats:
    """Return values (visemes, C). A set made on another rig carries over by its controls' names."""
    if visemes is None:
        return default_visemes(rig).values(rig.control_names)
    carried, lost = carry_poses(Poses(visemes.poses, ()), rig.control_names)
    if lost and not any(carried.values.values()):
        raise FacewrightError(
            f"The visemes use no control of '{rig.name}', only {listed(lost, 4)}. Give visemes "
            "that were made for this rig, or leave them out."
        )
    if lost:
        warnings.append(f"The visemes use controls that the rig lacks: {listed(lost)}.")
    defaults = default_visemes(rig).poses if set(NAMES) - set(carried.values) else {}
    return mouth.tidy(VisemeSet({**defaults, **carried.values}).values(rig.control_names))


def _times(
    timings: Timings, sound: tuple[Floats, float] | None, over: ControlCurves | None
) -> Floats:
    ends = [0.0, timings.duration]
    if sound is not None:
        if np.ndim(sound[0]) != 1 or not sound[1] > 0 or not np.isfinite(sound[0]).all():
            raise FacewrightError("The sound must be one channel of finite samples, and its rate.")
        ends.append(len(sound[0]) / sound[1])
    if over is not None:
        if not len(over.times) or not np.isfinite(over.values).all():
            raise FacewrightError(
                "The curves under the lip sync are empty or have gaps. Fill them."
            )
        ends.append(float(over.times[-1]))
    if max(ends) > MAX_SECONDS:
        raise FacewrightError(
            f"Lip sync is limited to {MAX_SECONDS // 3600} hours at a time. Split the recording."
        )
    return np.arange(math.ceil(max(ends) * RATE - 1e-6) + 1) / RATE


def _make_contacts(
    values: Floats,
    segments: Segments,
    poses: Floats,
    targets: Floats,
    mouth: Mouth,
    driven: Bools,
    warnings: list[str],
) -> float | None:
    """Change the values in place, and return the widest gap that is left on p, b and m."""
    bites, closures = (Contact(segments, viseme, len(values)) for viseme in (BITTEN, CLOSED))
    fit = ContactFit(mouth, mouth.lips) if mouth.lips else None
    for contact in (bites, closures):  # closures come last, to win a row that both want
        pose = np.where(driven, poses[contact.viseme], values)
        contact.approach(values, pose, mouth.articulators)
        if fit:
            contact.settle(values, fit)
    if fit is None:
        warnings.append(
            "No lips that part were found on the mesh, so p, b, m, f and v reach their visemes "
            "but their contact is not measured."
        )
        return None
    loose = 1 - np.maximum(bites.pull, closures.pull)
    open_vowels(values, segments, targets, fit, loose)
    keep_apart(values, fit, loose > 0)

    if not closures.held.any():
        return None
    gaps = fit.lips.gap(values[closures.held])
    if gaps.max() > _NEAR_ENOUGH:
        when = np.flatnonzero(closures.held)[gaps.argmax()] / RATE
        warnings.append(
            f"The rig cannot close its lips: they stay {gaps.max():.1f} mm apart at {when:.2f} s. "
            "Give it a shape that presses them together."
        )
    return max(float(gaps.max()), 0.0)
