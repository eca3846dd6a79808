"""A take, a stretch at a time: anchor frames that resemble the neutral, and flow between them.

Each stretch ends at its anchor, which is fitted with no regard to the frames before it. Flow runs
forward from the last anchor, and back from the new one for as long as that does better.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

import cv2
import numpy as np

from ...arrays import Bools, Floats
from ...progress import Progress, Steps
from ..frame import Image
from ..recording import Recording
from .constraints import MARKER_COUNT, Pins
from .neutral import Neutral
from .tracker import Fit, Pictures, SkinTracker

_STRETCH = 90  # the most frames that are held at once
_ANCHOR_LIKENESS, _ANCHOR_SHARE = 0.5, 0.7
_GOOD_SHARE, _SHAKY_SHARE, _LOST_SHARE = 0.8, 0.5, 0.2  # of the patches, those that must be seen
_SEARCH_EVERY, _FIND_EVERY = 3, 15  # frames
_SUDDEN_LOSS = 0.12
_PIN_REACH = 10  # frames before a pin that are tracked back from it
_THUMBNAIL = (48, 64)


@dataclass(eq=False)
class _Row:
    """A frame that is not yet handed out."""

    frame: int
    grays: Sequence[Image]
    likeness: float
    pins: Pins = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class TrackedFrame:
    frame: int
    grays: Sequence[Image]  # at the tracker's size
    positions: Floats  # (markers, 3); NaN if the face is lost
    seen: Bools  # (cameras, markers)
    pins: Pins
    depth_misfit: float  # in meters at an anchor, and otherwise NaN

    @property
    def is_anchor(self) -> bool:
        return bool(np.isfinite(self.depth_misfit))


def tracked_frames(
    neutral: Neutral, recording: Recording, frames: range, pins: Mapping[int, Pins]
) -> Iterator[TrackedFrame | Progress]:
    """Yield the frames in order, with progress between. Pins are in the footage's pixels."""
    tracker, target = neutral.tracker, _thumbnails(neutral, neutral.pictures.grays)
    stream = zip(frames, recording.read(frames), strict=False)
    rows: list[_Row] = []
    fit, before, done = None, neutral.pictures, 0
    while True:
        for frame, images in islice(stream, _STRETCH - len(rows)):
            yield Progress(done / len(frames), "Tracking the skin")
            grays = neutral.reduced(images)
            likeness = float(_thumbnails(neutral, grays) @ target)
            rows.append(_Row(frame, grays, likeness, _reduced(neutral, pins.get(frame, {}))))
        if not rows:
            return
        end = len(rows) - 1
        if len(rows) > _STRETCH // 2:
            end = max(range(_STRETCH // 2, len(rows)), key=lambda index: rows[index].likeness)
        stretch, rows = rows[: end + 1], rows[end + 1 :]

        fits = []
        for row in stretch:
            yield Progress((done := done + 1) / len(frames), "Tracking the skin")
            now = Pictures(row.grays)
            fit = _forward(tracker, fit, before, now, row)
            fits.append(fit)
            before = now

        misfit, last = np.nan, stretch[-1]
        if last.likeness > _ANCHOR_LIKENESS:
            anchor = tracker.find(before, last.pins)
            if anchor.share > max(_ANCHOR_SHARE, fits[-1].share - 0.03):
                fit, misfit = tracker.on_depth(anchor, before, last.pins)
                fits[-1] = fit
        for _ in _backward(neutral, stretch, fits):
            yield Progress(done / len(frames), "Tracking the skin")
        for row, each in zip(stretch, fits, strict=True):
            found = each.share >= _LOST_SHARE
            yield TrackedFrame(
                row.frame,
                row.grays,
                np.where(found, each.state.positions[:MARKER_COUNT], np.nan),
                each.seen[:, :MARKER_COUNT] & found,
                row.pins,
                misfit if row is last else np.nan,
            )


def _forward(
    tracker: SkinTracker, last: Fit | None, before: Pictures, now: Pictures, row: _Row
) -> Fit:
    """The less of the skin is seen, the more often the costlier searches run."""
    if last is None or last.share < _LOST_SHARE:
        return tracker.find(now, row.pins)
    fit = tracker.follow(last, before, now, row.pins)
    if row.frame % _SEARCH_EVERY == 0 or fit.share < _SHAKY_SHARE:
        fit = tracker.widen(fit, now, row.pins)
    sudden = fit.share < last.share - _SUDDEN_LOSS
    due = row.frame % (_SEARCH_EVERY if fit.share < _SHAKY_SHARE else _FIND_EVERY) == 0
    if fit.share < _GOOD_SHARE and (sudden or due):
        fit = _best(fit, tracker.find(now, row.pins))
    return fit


def _backward(neutral: Neutral, rows: Sequence[_Row], fits: list[Fit]) -> Steps[None]:
    """Retrack, in place, each frame that leads to a pin, or whose successor does better."""
    changed, since_pin = True, _PIN_REACH
    for index in reversed(range(len(rows) - 1)):
        row, later, own = rows[index], fits[index + 1], fits[index]
        since_pin = 0 if rows[index + 1].pins else since_pin + 1
        led = since_pin < _PIN_REACH
        if later.share >= _LOST_SHARE and (led or changed or later.share > own.share + 0.015):
            yield Progress(0.0, "")
            before, now = Pictures(rows[index + 1].grays), Pictures(row.grays)
            other = neutral.tracker.follow(later, before, now, row.pins)
            fits[index] = other if other.share > own.share - 0.02 * led else own
        changed = fits[index].share > own.share + 0.003


def _best(*fits: Fit) -> Fit:
    return max(fits, key=lambda fit: fit.share)


def _reduced(neutral: Neutral, pins: Pins) -> Pins:
    small, full = neutral.tracker.cameras, neutral.cameras
    return {
        (camera, marker): tuple(np.add(at, 0.5) * small[camera].size / full[camera].size - 0.5)
        for (camera, marker), at in pins.items()
    }


def _thumbnails(neutral: Neutral, grays: Sequence[Image]) -> Floats:
    """Return the face's coarse features in all cameras, as a unit vector."""
    parts = []
    for camera, gray in zip(neutral.tracker.cameras, grays, strict=True):
        pixels = np.nan_to_num(camera.project(neutral.tracker.model.rest))
        x, y, width, height = cv2.boundingRect(
            pixels.clip(0, np.subtract(camera.size, 1)).astype(np.int32)
        )
        face = gray[y : y + height, x : x + width].astype(np.float32)
        small = np.log(cv2.resize(face, _THUMBNAIL, interpolation=cv2.INTER_AREA) + 20)
        parts.append((small - cv2.blur(small, (7, 7))).ravel())
    joined = np.concatenate(parts)
    return joined / (np.linalg.norm(joined) + 1e-3)
