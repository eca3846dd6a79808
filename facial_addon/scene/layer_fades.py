"""An edit on an F-curve: a change that is whole at one frame and eases out on both sides.

The ease is a cubic, so overlapping edits add up to Bezier segments exactly, with three keys each.
"""

from typing import NamedTuple

import numpy as np
from bpy.types import FCurve

from ...core.arrays import Floats
from .fcurves import read_fields

SAME_FRAME = 0.01  # Blender merges keys that are closer
_CONSTANT, _LINEAR, _BEZIER = 0, 1, 2  # interpolations, as `foreach_set` takes them


class Edit(NamedTuple):
    """The edited frame, and the frames before and after it at which nothing is left of it."""

    frame: float
    first: float
    last: float

    def moved(self, frames: float) -> "Edit":
        return Edit(*(each + frames for each in self))


def ease(share: Floats) -> Floats:
    share = np.clip(share, 0, 1)
    return np.asarray(share * share * (3 - 2 * share))


def add_fade(curve: FCurve, edit: Edit, change: float) -> None:
    """Add the change to the curve, which stays as it is outside the edit."""
    keys = _with_keys_at(curve, _read(curve), edit)
    frames = keys[:, 0]
    widths = np.where(frames < edit.frame, edit.first, edit.last) - edit.frame
    share = np.clip(1 - (frames - edit.frame) / widths, 0, 1)
    keys[:, 1] += change * ease(share)
    keys[:, 2:4] -= (change * 6 * share * (1 - share) / widths)[:, None]
    keys[(frames > edit.first - SAME_FRAME) & (frames < edit.last - SAME_FRAME), 4] = _BEZIER
    _write(curve, keys)


def clear_span(curve: FCurve, first: float, last: float) -> None:
    """Remove the keys from one frame to another."""
    points = curve.keyframe_points
    for number in reversed(range(len(points))):
        if first - SAME_FRAME < points[number].co.x < last + SAME_FRAME:
            points.remove(points[number], fast=True)
    curve.update()


def _read(curve: FCurve) -> Floats:
    """Return a row for each key: frame, value, slopes on its left and right, interpolation."""
    fields = read_fields(
        curve.keyframe_points, ("co", "handle_left", "handle_right", "interpolation")
    )
    keys, kinds = fields["co"].astype(float), fields["interpolation"][:, 0]
    arms = np.stack([fields["handle_left"], fields["handle_right"]], axis=1) - keys[:, None]
    slopes = np.divide(
        arms[..., 1], arms[..., 0], out=np.zeros((len(keys), 2)), where=arms[..., 0] != 0
    )
    for number in np.flatnonzero(kinds[:-1] <= _LINEAR):
        run, rise = keys[number + 1] - keys[number]
        slopes[number, 1] = slopes[number + 1, 0] = rise / run if kinds[number] and run else 0
    if len(keys):
        slopes[0, 0] = slopes[-1, 1] = 0
    return np.column_stack([keys, slopes, kinds])


def _with_keys_at(curve: FCurve, keys: Floats, frames: Edit) -> Floats:
    rows = [keys]
    for frame in frames:
        if (np.abs(keys[:, 0] - frame) < SAME_FRAME).any():
            continue
        after, slope, kind = int(np.searchsorted(keys[:, 0], frame)), 0.0, _BEZIER
        if 0 < after < len(keys):
            (start, low, _, leaving, kind), (end, high, arriving, _, _) = keys[
                after - 1 : after + 1
            ]
            t, mean = (frame - start) / (end - start), (high - low) / (end - start)
            slope = (
                6 * t * (1 - t) * mean
                + (1 - t) * (1 - 3 * t) * leaving
                + t * (3 * t - 2) * arriving
            )
            slope *= kind != _CONSTANT
        rows.append(
            np.array([[frame, curve.evaluate(frame) if len(keys) else 0, slope, slope, kind]])
        )
    joined = np.concatenate(rows)
    return np.asarray(joined[np.argsort(joined[:, 0])])


def _write(curve: FCurve, keys: Floats) -> None:
    points, thirds = curve.keyframe_points, np.diff(keys[:, 0]) / 3
    points.clear()
    points.add(len(keys))
    for side, arms, slopes in (
        ("left", -np.append(thirds[0], thirds), keys[:, 2]),
        ("right", np.append(thirds, thirds[-1]), keys[:, 3]),
    ):
        handles = keys[:, :2] + np.column_stack([arms, arms * slopes])
        points.foreach_set(f"handle_{side}_type", np.zeros(len(keys), np.int32))  # free
        points.foreach_set(f"handle_{side}", handles.astype(np.float32).ravel())
    points.foreach_set("co", keys[:, :2].astype(np.float32).ravel())
    points.foreach_set("interpolation", keys[:, 4].astype(np.int32))
    curve.update()
