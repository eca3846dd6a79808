"""Blinks and gaze, from the iris model's points."""

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter

from ..arrays import Floats
from ..signals import runs, smoothstep
from .clip_head import FLIP, Head
from .clip_landmarks import EYE_ROWS
from .clip_signals import Timeline

# The gap between the lids, over the eye's width. The model leaves a shut eye a little open.
_SHUT, _USUALLY_OPEN = 0.09, (0.22, 0.5)
_FLUTTER = 0.12  # of a blink; less is the model's noise
_WHOLE_BLINK = (0.5, 0.75)  # a quick dip this deep was a full blink between two frames
_BLINK_SECONDS = 0.25
# In eye widths: the eyeball's radius at the iris, and its center behind and above the corners.
# The model's corners slide with the iris, so they count as further forward than they are.
_RADIUS, _DEPTH, _RISE = 0.42, 0.38, 0.09
_LARGEST_BIAS = np.radians(12)  # of where an actor's eyes seem to point when they look ahead
_LID_FOLLOWING = 0.8  # of a blink, for each radian that the eye looks down


def eye_signals(samples: Floats, head: Head, timeline: Timeline) -> tuple[Floats, Floats]:
    """Return each eye's closure (F, 2) and gaze (F, 2, 2), as `standard_face.pose_eyes` takes."""
    points = (samples[:, EYE_ROWS] * FLIP)[..., :2] / head.sizes[:, None, None, None]
    outer, inner, upper, lower, iris = np.moveaxis(points, 2, 0)
    # How much of the face's width and height the camera sees.
    across, up = (np.linalg.norm(head.rotations[:, :2, axis], axis=1).clip(0.6) for axis in (0, 1))
    width = float(np.median(np.linalg.norm(outer - inner, axis=2) / across[:, None]))
    openings = np.einsum("fed,fd->fe", upper - lower, head.rotations[:, :2, 1])
    openings /= width * up[:, None] ** 2
    # The far eye of a turned head is small, and soon behind the nose.
    trust = 1 - smoothstep(0.3, 0.55, head.turns[:, :1] * [-1, 1])

    closures = _closures(openings, trust, timeline)
    gaze = _gaze((iris - (outer + inner) / 2) / width, closures, trust, head, timeline)
    # A rig's own look down lowers its lids.
    following = (_LID_FOLLOWING * gaze[:, 1:]).clip(0, 0.5)
    closures = np.where(closures > 0, ((closures - following) / (1 - following)).clip(0), closures)
    return closures, np.repeat(gaze[:, None], 2, axis=1)


def _closures(openings: Floats, trust: Floats, timeline: Timeline) -> Floats:
    usual = np.quantile(openings, 0.8, axis=0)
    levels = [
        np.median(each[each >= 0.8 * top - 0.01])
        for each, top in zip(openings.T, usual, strict=True)
    ]
    level = np.clip(levels, *_USUALLY_OPEN)
    closures = (level - openings) / (level - _SHUT)
    closures += (1 - trust) * (closures[:, ::-1] - closures)

    # Eyes blink together, though the model often sees one less. Only a wink leaves one open.
    most, least = closures.max(axis=1, keepdims=True), closures.min(axis=1, keepdims=True)
    wink = smoothstep(0.4, 0.6, most - least) * (1 - smoothstep(0.35, 0.55, least))
    wink = timeline.each_visit(
        lambda part: median_filter(part, (round(0.15 * timeline.rate) | 1, 1), mode="nearest"), wink
    )
    both = (most + least) / 2 + smoothstep(0.3, 0.7, most) * (most - least) / 2
    closures = timeline.steadied(both + wink * (closures - both), 0.04)
    closures = timeline.each_visit(lambda part: _completed(part, timeline.rate), closures)
    return np.interp(closures, [-0.35, -_FLUTTER, _FLUTTER, 0.9], [-0.3, 0, 0, 1])


def _completed(closures: Floats, rate: float) -> Floats:
    """Deepen quick blinks until they shut. Lids that stay half down are left alone."""
    window = round(_BLINK_SECONDS * rate) | 1
    slow = median_filter(closures, (4 * window + 1, 1), mode="reflect").clip(0, 0.5)
    peaks = maximum_filter1d(closures, window, axis=0)
    dips = np.maximum(peaks - slow, 1e-3)
    gains = 1 + smoothstep(*_WHOLE_BLINK, dips) * ((1 - slow) / dips - 1).clip(0)
    return np.where(closures > slow, slow + gains * (closures - slow), closures)


def _gaze(
    offsets: Floats, closures: Floats, trust: Floats, head: Head, timeline: Timeline
) -> Floats:
    """Return one yaw and pitch (F, 2) for both eyes, from the irises' offsets (F, 2, 2)."""
    center = (head.rotations @ [0, _RISE, -_DEPTH])[:, :2]
    # Neither eye may bring a squint of its own when the other goes out of sight.
    squint = np.median(offsets[:, 0] - offsets[:, 1], axis=0) / 2
    offsets = offsets - [squint, -squint]
    weights = (trust * (1 - smoothstep(0.4, 0.7, closures)) + 1e-6)[..., None]
    flat = ((offsets * weights).sum(axis=1) / weights.sum(axis=1) - center) / _RADIUS
    toward = np.sqrt((1 - np.square(flat).sum(axis=1)).clip(0.1))
    x, y, z = np.einsum("fde,fd->ef", head.rotations, np.column_stack([flat, toward]))
    gaze = np.column_stack([np.arctan2(x, z), -np.arctan2(y, np.hypot(x, z))])

    # A moving lid drags the model's iris with it.
    window = round(0.12 * timeline.rate) | 1
    hidden = maximum_filter1d(closures.min(axis=1), window) > 0.45
    if hidden.all():
        return np.zeros_like(gaze)
    frames = np.arange(len(gaze))
    for column in gaze.T:
        column -= np.clip(np.median(column[~hidden]), -_LARGEST_BIAS, _LARGEST_BIAS)
        column[hidden] = np.interp(frames[hidden], frames[~hidden], column[~hidden])
    # A median keeps the jump of a glance sharp.
    window = round(0.2 * timeline.rate) | 1
    gaze = timeline.each_visit(lambda part: median_filter(part, (window, 1), mode="nearest"), gaze)
    return timeline.blurred(timeline.steadied(gaze, 0.03), 0.02).clip(-0.7, 0.7)


def blink_frames(closures: Floats) -> list[slice]:
    """Return the frames of each blink, from closures (F, 2) that may have gaps."""
    most = np.nan_to_num(closures).max(axis=1)
    return [run for run in runs(most > 0.5) if most[run].max() > 0.8]
