"""`facewright track --markerless`: stereo footage of bare skin to a marker take."""

from argparse import Namespace
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from ..core.errors import FacewrightError
from ..core.markers.take import MarkerTake, Sample
from ..core.progress import Progress, Steps, portion
from ..core.rig.face_rig import FaceRig
from ..core.settings import did_you_mean
from ..core.vision.depth.anchors import tracked_frames
from ..core.vision.depth.constraints import (
    MARKER_COUNT,
    MARKER_NAMES,
    Constraint,
    Pins,
    pins_by_frame,
)
from ..core.vision.depth.neutral import Neutral, neutral_steps
from ..core.vision.depth.overlay import neutral_picture, overlay
from ..formats.constraints_csv import read_constraints
from ..formats.face_models import load_face_models
from ..formats.film import film_writer
from ..formats.output import whole_file
from ..formats.takes import write_take
from ..sample_scenes.head import sample_rig
from .paths import check_output
from .progress_line import finish_with_progress
from .report import Report
from .rigs import open_rig
from .shoot import SyncedShoot, cameras_of, open_shoot
from .track_job import Tracked, TrackOptions, end_to_end

_SET_UP = 30  # costs as much as this many frames
_MANY_FILLED = 0.25
_POOR_FIT = 0.001  # meters from the depth; a human head bends to within half of this


@dataclass(frozen=True, eq=False)
class SkinShoot:
    """Footage with its registered neutral frame, ready to track."""

    shoot: SyncedShoot
    neutral: Neutral
    pins: dict[int, Pins]


def run(arguments: Namespace) -> Report:
    if arguments.depth_picture:
        check_output(arguments.depth_picture, "a picture", (".png",), arguments.videos)
    constraints = read_constraints(arguments.constraints) if arguments.constraints else []
    options = TrackOptions(
        "depth",
        arguments.rate,
        str(arguments.models) if arguments.models else None,
        cameras=str(arguments.cameras),
        settings={"neutral_frame": arguments.neutral_frame},
    )
    rig = open_rig(arguments.rig).rig if arguments.rig else None
    skin = finish_with_progress(skin_shoot_steps(arguments.videos, options, rig, constraints))
    chunk = finish_with_progress(chunk_steps(skin, film=arguments.overlay))
    tracked = join_tracked([chunk])
    write_take(arguments.output, tracked.take)
    if arguments.depth_picture:
        with whole_file(arguments.depth_picture) as temporary:
            temporary.write_bytes(cv2.imencode(".png", neutral_picture(skin.neutral))[1].tobytes())
    paths = arguments.output, arguments.overlay, arguments.depth_picture
    written = [str(path) for path in paths if path]
    figures = {**tracked.figures, "outputs": written, "warnings": tracked.warnings}
    lines = [summary(tracked), *(f"Wrote {path}" for path in written)]
    return Report(lines, figures, tracked.warnings)


def markerless_steps(
    sources: Sequence[Path | str],
    options: TrackOptions,
    rig: FaceRig | None = None,
    constraints: Sequence[Constraint] = (),
    film: Path | None = None,
) -> Steps[Tracked]:
    """Track all the footage, one source for each camera. With no rig, the sample head serves."""
    skin = yield from portion(skin_shoot_steps(sources, options, rig, constraints), 0, 0.08)
    return join_tracked([(yield from portion(chunk_steps(skin, film=film), 0.08, 1))])


def track_steps(
    sources: Sequence[Path | str], options: TrackOptions, frames: range | None
) -> Steps[Tracked]:
    """Every chunk registers the same neutral frame, and so has the same markers."""
    rig = open_rig(Path(options.rig)).rig if options.rig else None
    if frames is None:
        return (yield from markerless_steps(sources, options, rig))
    share = _SET_UP / (_SET_UP + len(frames))
    skin = yield from portion(skin_shoot_steps(sources, options, rig), 0, share)
    return (yield from portion(chunk_steps(skin, frames), share, 1))


def skin_shoot_steps(
    sources: Sequence[Path | str],
    options: TrackOptions,
    rig: FaceRig | None,
    constraints: Sequence[Constraint] = (),
) -> Steps[SkinShoot]:
    yield Progress(0.0, "Opening the footage")
    frame = _neutral_frame(options)
    if len(sources) < 2 or not options.cameras:
        raise FacewrightError(
            "Markerless tracking needs two or more cameras. Give each one's clip, and their "
            "calibration."
        )
    shoot = open_shoot(sources, options.rate)
    cameras, recording = cameras_of(shoot, options.cameras), shoot.recording
    pins = pins_by_frame(constraints, cameras, recording.frame_count)
    models = load_face_models(options.models)
    registering = neutral_steps(recording, cameras, rig or sample_rig(), models, frame)
    neutral = yield from portion(registering, 0, 0.8)
    if rig and (misfit := neutral.registration.misfit) > _POOR_FIT:
        registering = neutral_steps(recording, cameras, sample_rig(), models, neutral.frame)
        stand_in = yield from portion(registering, 0.8, 1)
        if stand_in.registration.misfit < misfit / 2:
            warning = (
                f"'{rig.name}' does not fit the actor's face, so the sample head was registered "
                "instead. The take still solves onto any head."
            )
            shoot, neutral = replace(shoot, warnings=(*shoot.warnings, warning)), stand_in
    return SkinShoot(shoot, neutral, pins)


def chunk_steps(
    skin: SkinShoot, frames: range | None = None, film: Path | None = None
) -> Steps[Tracked]:
    """A sample that no camera matched is `FILLED`, from its neighbors and the rig."""
    shoot, neutral, recording = skin.shoot, skin.neutral, skin.shoot.recording
    frames = range(recording.frame_count) if frames is None else frames
    recording.check(frames.start)
    frames = range(frames.start, min(frames.stop, recording.frame_count))
    positions = np.full((len(frames), MARKER_COUNT, 3), np.nan, np.float32)
    seen, misfits = np.zeros(positions.shape[:2], bool), np.full(len(frames), np.nan)
    with film_writer(film, recording.rate) if film else nullcontext() as add:
        for each in tracked_frames(neutral, recording, frames, skin.pins):
            if isinstance(each, Progress):
                yield each
                continue
            row = each.frame - frames.start
            positions[row], seen[row] = each.positions, each.seen.any(axis=0)
            misfits[row] = each.depth_misfit
            if add:
                add(overlay(neutral, each))
    take = MarkerTake.measured(
        MARKER_NAMES, positions, recording.rate, shoot.start_timecode, recording.name
    ).starting_later(frames.start / recording.rate)
    take.status[~seen & (take.status == Sample.MEASURED)] = Sample.FILLED
    figures = {
        "neutral_frame": neutral.frame,
        "registration_mm": round(1000 * neutral.registration.misfit, 3),
    }
    return Tracked(take, "depth", frames.start, shoot.warnings, figures, {"depth_misfit": misfits})


def join_tracked(chunks: Sequence[Tracked]) -> Tracked:
    whole = end_to_end(chunks)
    take, warnings = whole.take, list(whole.warnings)
    lost = (take.status == Sample.MISSING).all(axis=1)
    if lost.all():
        raise FacewrightError(
            f"The neutral frame's skin is not found in these frames of '{take.name}'. Name a "
            "neutral frame among them."
        )
    if lost.any():
        first = whole.first_frame + int(lost.argmax())
        warnings.append(f"The face is lost in {lost.sum()} frames, first in frame {first}.")
    filled = float(np.mean(take.status[~lost] == Sample.FILLED))
    if filled > _MANY_FILLED:
        warnings.append(
            f"{filled:.0%} of the samples match the neutral frame in no camera, and are estimates. "
            "Check that the neutral is at rest and sharp, and lit like the rest."
        )
    figures = {
        **whole.figures,
        "frames": take.frame_count,
        "rate": take.rate,
        "markers": take.names,
        "missing": take.missing_share,
        "filled": filled,
        "anchors": (
            whole.first_frame + np.flatnonzero(np.isfinite(whole.arrays["depth_misfit"]))
        ).tolist(),
    }
    return replace(whole, warnings=tuple(warnings), figures=figures)


def summary(tracked: Tracked) -> str:
    figures = tracked.figures
    return (
        f"Tracked {MARKER_COUNT} points of skin through {figures['frames']} frames, from neutral "
        f"frame {figures['neutral_frame']}; anchors: {len(figures['anchors'])}; "
        f"{1 - figures['filled']:.0%} matched"
    )


def _neutral_frame(options: TrackOptions) -> int | None:
    for name in options.settings.keys() - {"neutral_frame"}:
        hint = did_you_mean(name, ["neutral_frame"]) or " It has only 'neutral_frame'."
        raise FacewrightError(f"Markerless tracking has no setting '{name}'.{hint}")
    frame = options.settings.get("neutral_frame")
    if frame is not None and type(frame) is not int:
        raise FacewrightError(f"'neutral_frame' must be a frame's number, not {frame!r}.")
    return frame
