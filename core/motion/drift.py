"""Correct the slow drift of an inertial suit's root against a position track."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..arrays import Floats
from ..errors import FacewrightError
from ..progress import Progress, Steps, finish
from ..settings import did_you_mean
from .body.feet import find_feet
from .body.skeleton import BodyMotion, about_axis
from .drift_smoother import Evidence, Smoothed, smooth_drift
from .drift_stance import find_stance, walked_path
from .drift_track import likely_unit, likely_up, samples_during
from .position_track import PositionTrack

_FEWEST_FRAMES = 10
_LEAST_NOISE = 0.005  # meters
_SIGNIFICANT = 16.0  # gain in chi-squared for which heading or height is touched
_SAME_HEIGHT = 0.1  # meters
_STRIDE = 1.0  # seconds over which the suit's and the track's travel are compared
_LEVEL, _HEIGHT = np.array([1, 1j, 0]), np.array([0, 0, 1 + 0j])
_RAYLEIGH, _NORMAL = 1.177, 0.6745  # median sizes of unit noise, in a plane and on a line
_CHUNK = 5_000  # frames posed at once


@dataclass(frozen=True)
class DriftCorrection:
    motion: BodyMotion
    shift: float  # the root's largest correction, in meters
    turn: float  # the heading's, in radians
    noise: float  # RMS distance in the level plane to the samples that were kept
    rejected: int
    warnings: tuple[str, ...]

    def summary(self) -> str:
        turned = f" and {np.degrees(self.turn):.0f} degrees" if self.turn else ""
        return (
            f"Corrected up to {self.shift:.2f} m{turned} of drift. The track lies "
            f"{self.noise * 100:.1f} cm from the result; outliers left out: {self.rejected:,}"
        )


def correct_drift(
    motion: BodyMotion,
    track: PositionTrack,
    start: float | None = None,
    joint: str = "",
    up: str | None = None,
) -> DriftCorrection:
    """Return the motion with its root's path and heading following the track. Poses stay.

    `start` is the track's time at the first frame, and `joint` wears the sensor (by default the
    root). The motion is in meters. A track's unit and up axis are inferred unless given.
    """
    return finish(correct_drift_steps(motion, track, start, joint, up))


def correct_drift_steps(
    motion: BodyMotion,
    track: PositionTrack,
    start: float | None = None,
    joint: str = "",
    up: str | None = None,
    take_unit: float = 1.0,
) -> Steps[DriftCorrection]:
    """`take_unit` is that of the take's file, which a track with no unit may share."""
    if len(motion) < _FEWEST_FRAMES:
        raise FacewrightError(
            f"The take has {len(motion)} frames, too few to drift. Give at least {_FEWEST_FRAMES}."
        )
    warnings: list[str] = []
    track = samples_during(track, motion.duration, start, warnings)
    yield Progress(0.0, "Finding planted feet")
    sensor, feet, leg = _body_points(motion, joint, warnings)
    if track.unit is None:
        track = replace(track, unit=likely_unit(track, motion, feet, leg, take_unit))
        if track.unit != 1:
            warnings.append(
                f"By how far it moves, the unit of '{track.name}' is {track.unit:.3g} m."
            )
    track = track.converted(up or likely_up(track, motion, sensor), track.unit or 1)
    level = _evidence(motion, track, sensor, _LEVEL)
    # Feet are found again once most of the drift is gone, since fast drift hides some.
    best = Smoothed(level.root, np.zeros(len(motion)), level.track, np.inf)
    for rounds in (2, 3):
        shift = best.root - level.root
        moved = np.column_stack([shift.real, shift.imag, 0 * shift.real])
        if leg:
            stance, lever = find_stance(
                feet + moved[:, None], motion.root + moved, motion.rate, leg
            )
            stance = stance @ _LEVEL - np.diff(shift) * motion.rate
            level = replace(level, stance=stance, lever=lever @ _LEVEL)
        yield Progress(0.1 * rounds, "Fitting the path")
        best = smooth_drift(level, rounds=rounds)
        spread = float(np.median(np.abs(best.misses))) / _RAYLEIGH
        level = replace(level, noise=float(np.clip(1.1 * spread, _LEAST_NOISE, level.noise)))
    yield Progress(0.4, "Fitting the heading")
    guess, stride_ratio = _first_heading(level, best)
    turned = smooth_drift(level, guess, rounds=5)
    best = turned if turned.cost < best.cost - _SIGNIFICANT else best
    yield Progress(0.8, "Fitting the height")
    root = np.column_stack([best.root.real, best.root.imag, motion.root[:, 2]])
    root[:, 2] += _height_correction(motion, track, sensor)
    corrected = replace(motion.moved(about_axis(2, best.heading), np.zeros(3)), root=root)

    distances = np.abs(best.misses)
    kept = distances < 5 * level.noise
    if kept.mean() < 0.7 or abs(np.log(stride_ratio)) > 0.15:
        warnings.append(
            f"'{track.name}' does not move like this take: it travels {stride_ratio:.2f} times as "
            f"far as the feet do, and {kept.mean():.0%} of it fits. Check the performer, the start "
            "time, both units and the up axis."
        )
    return DriftCorrection(
        corrected,
        float(np.linalg.norm(root - motion.root, axis=1).max()),
        float(np.abs(np.angle(np.exp(1j * best.heading))).max()),
        float(np.sqrt(np.mean(distances[kept if kept.any() else ~kept] ** 2))),
        int((~kept).sum()),
        tuple(warnings),
    )


def _body_points(
    motion: BodyMotion, joint: str, warnings: list[str]
) -> tuple[Floats, Floats, float]:
    """Return the sensor's place from the root, the feet's points, and a leg's length or zero."""
    names = motion.skeleton.names
    if joint and joint not in names:
        hint = did_you_mean(joint, names) or f" Its joints are: {', '.join(names[:40])}."
        raise FacewrightError(f"The body has no joint '{joint}' to wear the sensor.{hint}")
    try:
        feet = find_feet(motion)
    except FacewrightError:
        feet = None
        warnings.append("No feet were found, so only the track guides the correction.")
    wanted = [names.index(joint) if joint else 0, *(feet.points if feet else ())]
    parts = (motion.cut(slice(at, at + _CHUNK)) for at in range(0, len(motion), _CHUNK))
    points = np.concatenate([part.points()[:, wanted] for part in parts])
    return points[:, 0] - motion.root, points[:, 1:], feet.leg if feet else 0.0


def _evidence(motion: BodyMotion, track: PositionTrack, sensor: Floats, to: Any) -> Evidence:
    """Return the level plane or the height, as yet with no planted feet."""
    root, worn, seen = motion.root @ to, sensor @ to, track.positions @ to
    apart = seen - np.interp(track.times, motion.times, root + worn)
    noise = _noise(track.times, apart, _RAYLEIGH if to.imag.any() else _NORMAL)
    unknown = np.full(len(motion) - 1, np.nan)
    return Evidence(motion.times, root, worn, unknown, unknown, track.times, seen, noise)


def _noise(times: Floats, apart: Any, usual: float) -> float:
    # Trackers filter their output, so neighbors alone would understate the noise.
    lag = int(np.clip(0.2 / np.median(np.diff(times)), 1, len(times) // 8 or 1))
    jitter = np.abs(apart[2 * lag :] - 2 * apart[lag:-lag] + apart[: -2 * lag]) / 6**0.5
    return max(float(np.median(jitter)) / usual, _LEAST_NOISE)


def _first_heading(level: Evidence, unturned: Smoothed) -> tuple[Floats, float]:
    """Return the turn from the feet's travel to the track's, and the ratio of their lengths."""
    times, down = level.times, np.isfinite(level.stance)
    step, lag = times[1], int(min(_STRIDE / times[1], len(times) // 2))
    walked = walked_path(times, level.root, level.stance)
    suit, seen = (path[lag:] - path[:-lag] for path in (walked, unturned.root))
    every = max(round(0.1 / step), 1)
    agreement = gaussian_filter1d((seen * suit.conj())[::every], 3 / (step * every)) + 1e-3
    middles = (times[lag:] - lag * step / 2)[::every]
    moving = np.abs(suit) > 0.5
    ratio = np.median(np.abs(seen[moving] / suit[moving])) if moving.any() and down.any() else 1.0
    return np.interp(times, middles, np.unwrap(np.angle(agreement))), max(float(ratio), 1e-3)


def _height_correction(motion: BodyMotion, track: PositionTrack, sensor: Floats) -> Floats | float:
    """Return what to add to the height: nothing, unless the track shows that it drifts."""
    if not np.ptp(track.positions[:, 2]):
        return 0.0
    # A foot sinks as it takes the weight, which would read as drift, so feet are left out.
    height = _evidence(motion, track, sensor, _HEIGHT)
    smoothed = smooth_drift(height, rounds=3)
    change: Floats = (smoothed.root - height.root).real
    at_track = np.interp(track.times, motion.times, change)
    if at_track.var() * len(at_track) < _SIGNIFICANT * height.noise**2 or np.ptp(change) < 0.02:
        return 0.0
    # A sensor is worn above or below its joint, and a suit starts out on the floor.
    return change - change[0] * (abs(change[0]) > _SAME_HEIGHT)
