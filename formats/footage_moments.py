"""Which frames of several cameras show the same moment."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..core.arrays import Ints
from ..core.errors import FacewrightError
from ..core.timecode import seconds_between
from ..core.vision.frame import Image
from .footage_images import ImageSequence, split_number
from .footage_source import Footage


def shared_moments(clips: Sequence[Footage]) -> Ints:
    """Return each camera's frame (C, V) at every moment, or -1 where it has none.

    Images are matched in order, or by their numbers if some are missing. Movies are matched by
    time: from their timecodes if all have one, and otherwise from their first frames.
    """
    stills = [clip for clip in clips if isinstance(clip, ImageSequence)]
    if len(stills) == len(clips):
        return _by_number(stills)
    if stills:
        return _in_order(clips)
    offsets = start_offsets(clips) or [0.0] * len(clips)
    rows = []
    for clip, offset in zip(clips, offsets, strict=True):
        times = clips[0].times - offset
        nearest = clip.nearest(times)
        rows.append(np.where(np.abs(clip.times[nearest] - times) < 0.51 / clip.rate, nearest, -1))
    return np.array(rows)


def start_offsets(clips: Sequence[Footage]) -> list[float] | None:
    """Return the seconds by which each clip starts after the first, where timecodes tell."""
    starts = [clip.start_timecode for clip in clips if clip.start_timecode]
    if len(starts) == len(clips):
        offsets = [seconds_between(starts[0], start) for start in starts]
        pairs = zip(clips, offsets, strict=True)
        if all(-clip.times[-1] <= offset <= clips[0].times[-1] for clip, offset in pairs):
            return offsets
    return None


def shared_starts(clips: Sequence[Footage]) -> list[int]:
    """Return each clip's frame at the moment when the last of them starts."""
    offsets = start_offsets(clips) or [0.0] * len(clips)
    pairs = zip(clips, offsets, strict=True)
    return [round((max(offsets) - offset) * clip.rate) for clip, offset in pairs]


def pictures_at(clips: Sequence[Footage], moments: Ints) -> Iterator[list[Image | None]]:
    """Yield every camera's gray picture at each of the moments (C, V), which are in order."""
    streams = [
        clip.frames_at(row[row >= 0].tolist(), gray=True)
        for clip, row in zip(clips, moments, strict=True)
    ]
    for indices in moments.T:
        pairs = zip(streams, indices, strict=True)
        yield [next(stream).image if index >= 0 else None for stream, index in pairs]


def frame_label(clip: Footage, index: int) -> str:
    """Return how the user knows a frame; nothing for -1."""
    if index < 0:
        return ""
    return clip.paths[index].name if isinstance(clip, ImageSequence) else f"frame {index}"


def _in_order(clips: Sequence[Footage]) -> Ints:
    for clip in clips:
        if clip.frame_count != clips[0].frame_count:
            raise FacewrightError(
                f"'{clips[0].name}' has {clips[0].frame_count} pictures and '{clip.name}' has "
                f"{clip.frame_count}, and they cannot be matched. Give pictures of the same "
                "moment the same number."
            )
    return np.tile(np.arange(clips[0].frame_count), (len(clips), 1))


def _by_number(clips: Sequence[ImageSequence]) -> Ints:
    places = [{split_number(path)[1]: at for at, path in enumerate(clip.paths)} for clip in clips]
    numbers = [[number for number in each if number is not None] for each in places]
    if any(len(each) < clip.frame_count for each, clip in zip(numbers, clips, strict=True)):
        return _in_order(clips)
    # Cameras that count on from different numbers, but in step.
    in_step = len({tuple(number - each[0] for number in each) for each in numbers}) == 1
    alike = all(
        2 * len({*each} & {*numbers[0]}) >= min(len(each), len(numbers[0])) for each in numbers
    )
    if in_step or not alike:
        return _in_order(clips)
    every = sorted({number for each in numbers for number in each})
    return np.array([[each.get(number, -1) for number in every] for each in places])
