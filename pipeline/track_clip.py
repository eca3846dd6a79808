"""`facewright track` for ordinary video."""

import math
from argparse import Namespace
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from ..core.arrays import Floats
from ..core.errors import FacewrightError
from ..core.markers.take import MarkerTake
from ..core.progress import Progress, Steps, portion
from ..core.solve.standard_face import in_face_frame
from ..core.vision.clip_expression import reference_shapes
from ..core.vision.clip_landmarks import SAMPLE_NAMES
from ..core.vision.clip_overlay import overlay
from ..core.vision.clip_signals import resampled
from ..core.vision.clip_subject import choose_subject
from ..core.vision.clip_take import clip_take
from ..core.vision.clip_tracking import follow
from ..formats.face_models import load_face_models
from ..formats.film import film_writer
from ..formats.footage import Footage, open_footage
from ..formats.takes import write_take
from ..sample_scenes.head import sample_rig
from .progress_line import finish_with_progress
from .report import Report
from .track_job import Tracked, TrackOptions, end_to_end

_SURVEYED = (3, 12)  # frames, about one a second
_LEAD_IN = 12  # tracked frames before a chunk, after which its crop is the whole clip's
_FASTEST = 45.0  # frames a second that are looked at; faster footage is thinned


def run(arguments: Namespace) -> Report:
    models = str(arguments.models) if arguments.models else None
    options = TrackOptions(rate=arguments.rate, models=models, face=arguments.face)
    tracked = finish_with_progress(clip_steps(arguments.videos, options, arguments.overlay))
    write_take(arguments.output, tracked.take)
    written = [str(path) for path in (arguments.output, arguments.overlay) if path]
    figures = {**tracked.figures, "outputs": written, "warnings": tracked.warnings}
    lines = [summary(tracked), *(f"Wrote {path}" for path in written)]
    return Report(lines, figures, tracked.warnings)


def summary(tracked: Tracked) -> str:
    take, blinks = tracked.take, tracked.figures["blinks"]
    starts = ", ".join(f"{start:.2f}" for start, _ in blinks[:6]) + ", ..." * (len(blinks) > 6)
    return (
        f"Tracked {take.frame_count} frames ({take.duration:.1f} s): "
        f"{'an eye' if tracked.figures['close_up'] else 'a face'} in {1 - take.missing_share:.0%}, "
        f"{len(blinks)} blink{'s' * (len(blinks) != 1)}" + f" (at {starts} s)" * bool(blinks)
    )


def clip_steps(
    sources: Sequence[Path | str], options: TrackOptions, film: Path | None = None
) -> Steps[Tracked]:
    """Track a whole clip, and write its overlay film if a path is given."""
    yield Progress(0.0, "Opening the video")
    footage = _open(sources, options)
    end = 0.75 if film else 0.98
    chunk = yield from portion(_chunk_steps(footage, options, range(footage.frame_count)), 0, end)
    yield Progress(end, "Reading the expression")
    tracked = join_tracked([chunk])
    if film:
        yield from portion(_film_steps(footage, chunk.take, tracked.take, film), end, 1)
    return tracked


def track_steps(
    sources: Sequence[Path | str], options: TrackOptions, frames: range | None
) -> Steps[Tracked]:
    if frames is None:
        return (yield from clip_steps(sources, options))
    return (yield from _chunk_steps(_open(sources, options), options, frames))


def join_tracked(chunks: Sequence[Tracked]) -> Tracked:
    """The neutral and the open eye are the whole clip's, so chunks hold only raw landmarks."""
    whole = end_to_end(chunks)
    times, (width, height) = whole.arrays["times"], whole.figures["size"]
    found = clip_take(whole.take, times, (width, height), _sample_shapes())
    take, warnings = found.take.starting_later(float(times[0])), list(whole.warnings)
    if found.close_up:
        warnings.append(
            f"'{take.name}' shows one eye and no face. Both eyes follow it; the rest stays still."
        )
    if found.gaps:
        spans = ", ".join(f"{start:.2f} to {end:.2f}" for start, end in found.gaps[:4])
        more = f" and in {len(found.gaps) - 4} more gaps" * (len(found.gaps) > 4)
        warnings.append(f"The face is not seen from {spans} s{more}.")
    figures = {
        "frames": take.frame_count,
        "rate": take.rate,
        "missing": take.missing_share,
        "faces": max(chunk.figures["faces"] for chunk in chunks),
        "close_up": found.close_up,
        "blinks": found.blinks,
        "gaps": found.gaps,
    }
    return Tracked(take, whole.method, whole.first_frame, tuple(warnings), figures)


@cache
def _sample_shapes() -> Floats:
    return reference_shapes(sample_rig())


def _open(sources: Sequence[Path | str], options: TrackOptions) -> Footage:
    """Several files are one clip only if they are images, as from a shell's pattern."""
    return open_footage(sources[0] if len(sources) == 1 else sources, options.rate)


def _chunk_steps(footage: Footage, options: TrackOptions, frames: range) -> Steps[Tracked]:
    count = footage.frame_count
    if frames.step != 1 or not 0 <= frames.start < min(frames.stop, count):
        raise FacewrightError(
            f"Frames {frames.start} to {frames.stop - 1} are not a part of '{footage.name}', "
            f"whose frames run from 0 to {count - 1}."
        )
    models = load_face_models(options.models)
    surveyed = int(np.clip(count / footage.rate, *_SURVEYED))
    apart = math.ceil(count / surveyed)
    images = (frame.image for frame in footage.frames(apart // 2, step=apart))
    choosing = choose_subject(models, images, surveyed, options.face, footage.name)
    subject = yield from portion(choosing, 0, 0.05)

    step = math.ceil(footage.rate / _FASTEST)
    first = max(frames.start // step - _LEAD_IN, 0) * step
    looked_at = range(first, min(frames.stop + step - 1, count), step)
    samples = np.full((len(looked_at), len(SAMPLE_NAMES), 3), np.nan, np.float32)
    pictures = footage.frames(first, looked_at.stop, step=step)
    for done, sample in enumerate(follow(models, pictures, subject)):
        samples[done] = sample
        yield Progress(0.05 + 0.95 * done / len(looked_at), "Tracking the face")

    times = footage.times[frames.start : frames.stop]
    samples = resampled(samples, footage.times[looked_at], times, footage.rate)
    warnings = list(footage.warnings)
    if subject.face_count > 1 and options.face is None:
        warnings.append(
            f"'{footage.name}' shows {subject.face_count} faces, and the largest was followed. "
            "For another, give its number from the left (--face)."
        )
    return Tracked(
        MarkerTake.measured(
            SAMPLE_NAMES, samples, _usual_rate(footage), footage.start_timecode, footage.name
        ),
        first_frame=frames.start,
        warnings=tuple(warnings),
        figures={"size": footage.size, "faces": subject.face_count},
        arrays={"times": times},
    )


def _usual_rate(footage: Footage) -> float:
    """Return the rate of most frames: a variable rate's mean would blur its fast stretches."""
    usual = 1 / float(np.median(np.diff(footage.times))) if footage.frame_count > 1 else 0.0
    return round(min(usual, 4 * footage.rate), 2) if usual > 1.05 * footage.rate else footage.rate


def _film_steps(footage: Footage, samples: MarkerTake, take: MarkerTake, path: Path) -> Steps[None]:
    """Write one picture for each frame of the take, so that the film keeps time with the sound."""
    shown = np.searchsorted((footage.times[1:] + footage.times[:-1]) / 2, take.times)
    with film_writer(path, take.rate) as add:
        for frame in footage.frames():
            for row in range(*np.searchsorted(shown, [frame.index, frame.index + 1])):
                face = in_face_frame(take, slice(row, row + 1))[0]
                caption = f"{row}  {row / take.rate:.2f} s"
                add(overlay(frame.image, samples.positions[frame.index], face, caption))
            yield Progress(frame.index / footage.frame_count, "Writing the overlay film")
