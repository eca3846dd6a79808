"""`facewright track --eyes`: head-camera footage to lid markers and gaze."""

import math
from argparse import Namespace
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..core.arrays import Bools, Floats
from ..core.errors import FacewrightError
from ..core.markers.take import MarkerTake
from ..core.progress import Progress, Steps, portion
from ..core.rig.face_rig import FaceRig
from ..core.solve.standard_face import is_standard
from ..core.vision.eyes.overlay import overlay
from ..core.vision.eyes.track import (
    LID_NAMES,
    EyeTrack,
    check_same_frames,
    distance_ratio,
    eye_track,
    is_seen,
    with_lids,
)
from ..core.vision.eyes.tracker import EyeTracker
from ..formats.curves_csv import write_curves
from ..formats.face_models import load_face_models
from ..formats.film import film_writer
from ..formats.takes import read_take, write_take
from ..sample_scenes.head import sample_rig
from .paths import check_output
from .progress_line import finish_with_progress
from .report import Report
from .rigs import open_rig
from .shoot import SyncedShoot, cameras_of, open_shoot
from .track_job import Tracked, TrackOptions, end_to_end

_SAMPLES = 60  # frames that place the eyeballs
_NARROW_RANGE = np.radians(10)


class TrackedEyes(NamedTuple):
    eyes: EyeTrack
    take: MarkerTake  # the lids, after any markers that were given
    warnings: tuple[str, ...]


def run(arguments: Namespace) -> Report:
    inputs = [*arguments.videos, *filter(None, [arguments.add_to])]
    check_output(arguments.eyes, "the gaze", (".csv",), inputs)
    markers = read_take(arguments.add_to) if arguments.add_to else None
    options = TrackOptions(
        "eyes",
        arguments.rate,
        str(arguments.models) if arguments.models else None,
        cameras=str(arguments.cameras) if arguments.cameras else None,
    )
    rig = open_rig(arguments.rig).rig if arguments.rig else None
    eyes, take, warnings = finish_with_progress(
        eyes_steps(arguments.videos, options, rig, markers, arguments.ahead, arguments.overlay)
    )
    write_take(arguments.output, take)
    write_curves(arguments.eyes, eyes.curves)
    written = [str(path) for path in (arguments.output, arguments.eyes, arguments.overlay) if path]
    figures = {**_figures(eyes), "outputs": written, "warnings": warnings}
    return Report([eyes.summary(), *(f"Wrote {path}" for path in written)], figures, warnings)


def eyes_steps(
    sources: Sequence[Path | str],
    options: TrackOptions = TrackOptions(),
    rig: FaceRig | None = None,
    markers: MarkerTake | None = None,
    ahead: int | None = None,
    film: Path | None = None,
) -> Steps[TrackedEyes]:
    """Track the eyes in all the footage, one source for each camera.

    `rig` is the actor's head and `markers` this footage's take. In the frame `ahead` the actor
    looks straight ahead.
    """
    yield Progress(0.0, "Opening the footage")
    shoot = open_shoot(sources, options.rate)
    recording = shoot.recording
    if ahead is not None:
        recording.check(ahead)
    if markers and is_standard(markers):
        raise FacewrightError(
            f"'{markers.name}' is from ordinary video and has its lids and gaze already. Solve it "
            "as it is."
        )
    if markers:
        check_same_frames(markers, recording.frame_count, recording.rate, recording.name)
    share = min(_SAMPLES / recording.frame_count, 0.5)
    tracker = yield from portion(_calibrated(shoot, options, rig), 0, share)
    ratio = 1.0
    if markers and tracker.head:
        face = tracker.head.rest.apply(tracker.head.landmarks)
        ratio = distance_ratio(markers, tracker.first_sample * _apart(shoot), face, tracker.cameras)
    elif markers:
        raise FacewrightError(
            f"'{recording.name}' shows one eye and no face, so its lids cannot join "
            f"'{markers.name}'. Track it without that take."
        )
    following = _follow(tracker, shoot, range(recording.frame_count), film)
    lids, gaze, seen = yield from portion(following, share, 1)
    center = tracker.cameras[0].center
    lids = replace(lids, positions=(center + ratio * (lids.positions - center)).astype(np.float32))
    eyes = eye_track(lids, gaze, seen, ahead)
    take = with_lids(markers or lids, lids)
    return TrackedEyes(eyes, take, (*shoot.warnings, *_doubts(tracker, eyes, rig, ahead)))


def track_steps(
    sources: Sequence[Path | str], options: TrackOptions, frames: range | None
) -> Steps[Tracked]:
    """The take is the lids, and `arrays["gaze"]` the gaze. Every chunk finds the same eyeballs."""
    shoot = open_shoot(sources, options.rate)
    wanted = frames or range(shoot.recording.frame_count)
    shoot.recording.check(wanted.start)
    wanted = range(wanted.start, min(wanted.stop, shoot.recording.frame_count))
    rig = open_rig(Path(options.rig)).rig if options.rig else None
    tracker = yield from portion(_calibrated(shoot, options, rig), 0, 0.2)
    lids, gaze, seen = yield from portion(_follow(tracker, shoot, wanted, None), 0.2, 1)
    chunk = Tracked(lids, "eyes", wanted.start, shoot.warnings, {}, {"gaze": gaze, "seen": seen})
    return chunk if frames else join_tracked([chunk])


def join_tracked(chunks: Sequence[Tracked]) -> Tracked:
    whole = end_to_end(chunks)
    eyes = eye_track(whole.take, whole.arrays["gaze"], whole.arrays["seen"])
    return replace(whole, figures=_figures(eyes), arrays={"gaze": eyes.gaze, "seen": eyes.seen})


def _apart(shoot: SyncedShoot) -> int:
    return math.ceil(shoot.recording.frame_count / _SAMPLES)


def _calibrated(
    shoot: SyncedShoot, options: TrackOptions, rig: FaceRig | None
) -> Steps[EyeTracker]:
    recording, rigs = shoot.recording, [*filter(None, [rig]), sample_rig()]
    cameras = cameras_of(shoot, options.cameras)
    tracker = EyeTracker(load_face_models(options.models), cameras, rigs, recording.name)
    samples = range(0, recording.frame_count, _apart(shoot))
    yield from tracker.calibrate(recording.read(samples), len(samples))
    return tracker


def _follow(
    tracker: EyeTracker, shoot: SyncedShoot, frames: range, film: Path | None
) -> Steps[tuple[MarkerTake, Floats, Bools]]:
    recording = shoot.recording
    lids = np.full((len(frames), len(LID_NAMES), 3), np.nan, np.float32)
    gaze, seen = np.zeros((len(frames), 2, 2)), np.zeros((len(frames), 2), bool)
    with film_writer(film, recording.rate) if film else nullcontext() as add:
        for row, images in enumerate(recording.read(frames)):
            yield Progress(row / len(frames), "Tracking the eyes")
            sights = tracker.sights(images)
            found = tracker.track(sights)
            if found.pose:
                lids[row] = found.pose.apply(found.lids.reshape(-1, 3))
                gaze[row], seen[row] = found.gaze, is_seen(found.lids, found.support)
            if add:
                add(overlay(tracker, sights, found, frames[row]))
    take = MarkerTake.measured(
        LID_NAMES, lids, recording.rate, shoot.start_timecode, recording.name
    )
    return take.starting_later(frames.start / recording.rate), gaze, seen


def _figures(eyes: EyeTrack) -> dict[str, object]:
    return {
        "frames": eyes.lids.frame_count,
        "rate": eyes.lids.rate,
        "gaze_seen": float(eyes.seen.any(axis=1).mean()),
        "blinks": eyes.blinks,
    }


def _doubts(
    tracker: EyeTracker, eyes: EyeTrack, rig: FaceRig | None, ahead: int | None
) -> list[str]:
    name, doubts = eyes.lids.name, []
    if not tracker.head:
        doubts.append(
            f"'{name}' shows one eye and no face. Both eyes take its gaze, and any motion of the "
            "camera counts as gaze."
        )
    elif rig and tracker.likeness != rig.name:
        doubts.append(
            f"The actor looks more like the sample head than like '{rig.name}', so that steadied "
            "the head. A rig of the actor gives a truer gaze."
        )
    if (lost := np.isnan(eyes.lids.positions[..., 0]).all(axis=1)).any():
        doubts.append(f"The eyes are lost in {lost.sum()} frames, first in frame {lost.argmax()}.")
    if ahead is None and (len(tracker.cameras) == 1 or np.ptp(eyes.gaze, 0).max() < _NARROW_RANGE):
        why = "With one camera" if len(tracker.cameras) == 1 else "As the eyes hardly move"
        doubts.append(
            f"{why}, all the gaze may be off by the same few degrees. Name a frame that looks "
            "straight ahead to correct it."
        )
    return doubts
