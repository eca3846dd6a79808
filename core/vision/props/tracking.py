"""From each camera's sightings to one prop's track."""

from collections.abc import Callable, Sequence

import numpy as np

from ...arrays import Bools, Floats
from ...errors import FacewrightError
from ...markers.take import Sample
from ...progress import Progress, Steps, finish
from ..camera import Camera
from ..triangulation import triangulate
from .choosing import Pick, choose_prop, picked_row
from .matching import match_views, onto_rays
from .paths import Motion
from .settings import PropSettings
from .sightings import Sightings, View
from .timing import find_drift, refine_offset
from .track import PropTrack

Bridge = Callable[[Floats, Floats], Floats]  # times and positions with NaN, to positions
_SYNC_DOUBT = 1.5  # frames, of timecode or a clap
_UNSYNCED_DOUBT = 2.0  # seconds
_PICK_REACH = 0.08  # of the picture's width
_ODD_SIZE, _ODD_ERROR = 0.15, 1.0  # the least that can count as odd: a share, and pixels
_SPIKE = 0.03  # meters


def track_prop(
    cameras: Sequence[Camera],
    sightings: Sequence[Sightings],
    offsets: Sequence[float] | None = None,
    settings: PropSettings = PropSettings(),
    pick: Pick | None = None,
    bridge: Bridge | None = None,
) -> PropTrack:
    """Return the prop's track, at the frames of the fastest camera.

    `offsets` are the seconds by which each camera starts after the first; without them the
    cameras must have started within two seconds. `bridge` fills gaps in place of a smooth curve.
    """
    return finish(track_prop_steps(cameras, sightings, offsets, settings, pick, bridge))


def track_prop_steps(
    cameras: Sequence[Camera],
    sightings: Sequence[Sightings],
    offsets: Sequence[float] | None,
    settings: PropSettings,
    pick: Pick | None,
    bridge: Bridge | None,
) -> Steps[PropTrack]:
    _check(cameras, sightings, offsets)
    views: list[View] = []
    for camera, each in zip(cameras, sightings, strict=True):
        yield Progress(0.3 * len(views) / len(cameras), f"Following patches in {camera.name}")
        views.append(View(camera, each))
    starts = np.zeros(len(views)) if offsets is None else np.array(offsets, float) - offsets[0]
    for at in range(1, len(views) if settings.refine_sync else 0):
        yield Progress(0.3 + 0.3 * at / len(views), f"Syncing {cameras[at].name}")
        frame = max(sightings[0].step, sightings[at].step)
        doubt = _UNSYNCED_DOUBT if offsets is None else _SYNC_DOUBT * frame
        starts[at] = refine_offset(views[0], views[at], starts[at], doubt)

    yield Progress(0.6, "Triangulating")
    times = _clock(sightings, starts)
    shifts = np.repeat(starts[:, None], len(times), axis=1)
    for at in range(1, len(views) if settings.refine_sync else 0):
        shifts[at] += find_drift(views[0], views[at], starts[at], times)
    own_times = np.maximum.accumulate(times - shifts, axis=1)
    seen = [view.at(own) for view, own in zip(views, own_times, strict=True)]
    found, picked = match_views(cameras, seen), None
    if pick:
        if not 0 <= pick.frame < len(sightings[pick.camera].times):
            raise FacewrightError(
                f"Camera '{cameras[pick.camera].name}' has no frame {pick.frame}. Pick again."
            )
        time = sightings[pick.camera].times[pick.frame] + starts[pick.camera]
        picked = picked_row(found, times, pick, time, _PICK_REACH * max(cameras[pick.camera].size))
    yield Progress(0.8, "Rejecting false detections")
    rows, rivals = choose_prop(found, times, settings, picked)
    if not (rows >= 0).any():
        sized = " and the prop's size" if settings.size else ""
        raise FacewrightError(
            "The cameras never agree on where the prop is. Check that their footage is in the "
            f"camera file's order, their sync, the color{sized}."
        )
    pixels = np.where((rows >= 0)[:, None, None], found.pixels[rows], np.nan)
    widths = np.where((rows >= 0)[:, None], found.widths[rows], np.nan)
    pixels[_odd_sizes(widths)] = np.nan
    positions, errors = _agreed(cameras, pixels)
    positions[_spikes(times, positions)] = np.nan
    # A point that rests on a guessed pixel is a better bridge than any other, but is no more.
    pixels[found.guessed[rows]] = np.nan
    measured = np.isfinite(positions[:, 0]) & (np.isfinite(pixels[..., 0]).sum(axis=1) > 1)
    if not measured.any():
        raise FacewrightError("The prop is never seen clearly by two cameras. Check its color.")
    pixels[~measured], errors[~measured] = np.nan, np.nan

    yield Progress(0.9, "Bridging gaps")
    width = float(np.nanmedian(widths)) if np.isfinite(widths).any() else np.nan
    bridged = _bridged(times, positions, settings.max_gap, bridge)
    positions = onto_rays(cameras, seen, bridged, np.isnan(positions[:, 0]), width)
    filled = np.where(np.isfinite(positions[:, 0]), Sample.FILLED, Sample.MISSING)
    return PropTrack(
        times,
        positions,
        np.where(measured, Sample.MEASURED, filled).astype(np.uint8),
        pixels,
        errors,
        shifts.T,
        width,
        _warnings(cameras, pixels, errors, 0 if pick else rivals),
    )


def _check(
    cameras: Sequence[Camera], sightings: Sequence[Sightings], offsets: Sequence[float] | None
) -> None:
    if len(cameras) < 2 or len(sightings) != len(cameras):
        raise FacewrightError(
            f"There are {len(cameras)} cameras and {len(sightings)} clips or tracks. A prop needs "
            "two cameras or more, and one clip or track for each."
        )
    if offsets is not None and (len(offsets) != len(cameras) or not np.isfinite(offsets).all()):
        raise FacewrightError(f"Give one offset in seconds for each of the {len(cameras)} cameras.")
    for camera, each in zip(cameras, sightings, strict=True):
        if len(each.times) < 2 or not (np.diff(each.times) > 0).all():
            raise FacewrightError(f"Camera '{camera.name}' needs several frames, in time order.")
    blind = [c.name for c, each in zip(cameras, sightings, strict=True) if not len(each.frames)]
    if len(cameras) - len(blind) < 2:
        raise FacewrightError(
            f"Camera '{blind[0]}' never sees the prop. Pick its color again, or widen the ranges."
        )


def _clock(sightings: Sequence[Sightings], starts: Floats) -> Floats:
    """Return the fastest camera's moments, carried on for as long as two cameras run."""
    steps = np.array([each.step for each in sightings])
    lead = int(np.flatnonzero(steps < 1.01 * steps.min())[0])
    own, step = sightings[lead].times + starts[lead], steps[lead]
    spans = np.sort(starts[:, None] + [each.times[[0, -1]] for each in sightings], axis=0)
    before = np.arange(1, (own[0] - spans[1, 0]) / step)[::-1]
    after = np.arange(1, (spans[-2, 1] - own[-1]) / step)
    return np.concatenate([own[0] - step * before, own, own[-1] + step * after])


def _odd_sizes(widths: Floats) -> Bools:
    """Return the views (F, C) in which the prop is partly hidden, or merged with something."""
    odd = np.zeros(widths.shape, bool)
    for camera, column in enumerate(np.log(widths).T):
        if np.isfinite(column).any():
            away = np.abs(column - np.nanmedian(column))
            odd[:, camera] = away > max(_ODD_SIZE, 5 * np.nanmedian(away))
    return odd


def _agreed(cameras: Sequence[Camera], pixels: Floats) -> tuple[Floats, Floats]:
    """Triangulate. Where the error is unusual, blank the camera without which it is least."""
    positions, errors = triangulate(cameras, pixels.swapaxes(0, 1))
    if np.isnan(errors).all():
        return positions, errors
    limit = max(_ODD_ERROR, 6 * float(np.nanmedian(errors)))
    without = np.eye(len(cameras), dtype=bool)
    while len(poor := np.flatnonzero(errors > limit)):
        trials = np.where(without[:, :, None, None], np.nan, pixels[poor].swapaxes(0, 1)[:, None])
        points, misses = triangulate(cameras, trials)
        worst, each = np.nan_to_num(misses, nan=np.inf).argmin(axis=0), np.arange(len(poor))
        pixels[poor, worst] = np.nan
        positions[poor], errors[poor] = points[worst, each], misses[worst, each]
    return positions, errors


def _spikes(times: Floats, positions: Floats) -> Bools:
    """Return the samples that lie off the way from both sides, where a bounce lies on one."""
    known, spikes = np.flatnonzero(np.isfinite(positions[:, 0])), np.zeros(len(times), bool)
    if len(known) < 5:
        return spikes
    at, points, inner = times[known, None], positions[known], np.arange(2, len(known) - 2)

    def miss(one: int, other: int) -> Floats:
        first, second = inner + one, inner + other
        share = (at[inner] - at[first]) / (at[second] - at[first])
        expected = points[first] + share * (points[second] - points[first])
        return np.linalg.norm(expected - points[inner], axis=1)

    least = np.min([miss(-2, -1), miss(-1, 1), miss(1, 2)], axis=0)
    spikes[known[inner]] = least > max(_SPIKE, 8 * np.median(least))
    return spikes & np.isin(np.arange(len(times)), known[inner][np.diff(known)[inner] < 4])


def _bridged(times: Floats, positions: Floats, longest: float, bridge: Bridge | None) -> Floats:
    known = np.flatnonzero(np.isfinite(positions[:, 0]))
    lost = times[known[1:] - 1] - times[known[:-1]]
    joined = np.append(lost <= longest + 1e-6, False)
    gaps = np.setdiff1d(np.arange(known[0], known[-1]), known)
    steps = np.searchsorted(known, gaps) - 1
    gaps, steps = gaps[joined[steps]], steps[joined[steps]]
    filled = positions.copy()
    motion = Motion(times[known], positions[known], joined)
    filled[gaps] = motion.at(steps, times[gaps] - times[known[steps]])
    if bridge and len(gaps):
        flown = bridge(times, positions)[gaps]
        filled[gaps] = np.where(np.isfinite(flown), flown, filled[gaps])
    return filled


def _warnings(
    cameras: Sequence[Camera], pixels: Floats, errors: Floats, rivals: int
) -> tuple[str, ...]:
    measured, error = np.isfinite(errors).sum(), np.nanmedian(errors)
    warnings = [
        f"Camera '{camera.name}' never agrees with the others. Check its calibration and sync."
        for camera, view in zip(cameras, pixels.swapaxes(0, 1), strict=True)
        if np.isnan(view).all()
    ]
    if rivals > measured / 4:
        warnings.append("Something else of this color and size moves too. Pick the prop itself.")
    if measured < len(errors) / 4:
        warnings.append(
            f"The prop was found in only {measured / len(errors):.0%} of the frames. If it is in "
            "view for longer, check the color, the cameras' order and their sync."
        )
    if error > 0.003 * max(max(camera.size) for camera in cameras):
        warnings.append(
            f"The cameras disagree by {error:.1f} pixels. Check their calibration and sync."
        )
    return tuple(warnings)
