"""`facewright track --dots`: dotted footage to a marker take."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..core.errors import FacewrightError
from ..core.markers.take import MarkerTake
from ..core.progress import Steps, portion
from ..core.rig.face_rig import FaceRig
from ..core.vision.dots.model import DotModel
from ..core.vision.dots.one_camera import with_rig_depth_steps
from ..core.vision.dots.tracking import track_dots_steps
from ..core.vision.dots.tracks import DotState, DotTracks
from ..formats.camera_file import read_cameras
from ..formats.dot_model_file import read_dot_model
from ..formats.dot_tracks_csv import write_dot_tracks
from ..formats.takes import write_take
from .grammar.track_dots import AUTO
from .paths import check_output
from .progress_line import finish_with_progress
from .report import Report
from .rigs import open_rig
from .shoot import SyncedShoot, open_shoot
from .track_dots_shoot import film_steps, model_for, train_steps
from .track_job import Tracked, TrackOptions, end_to_end


def run(arguments: Namespace) -> Report:
    if arguments.pixels:
        check_output(arguments.pixels, "the dots' pixels", (".csv",), arguments.videos)
    shoot = open_shoot(arguments.videos, arguments.rate)
    rig = open_rig(arguments.rig).rig if arguments.rig else None
    lines, warnings = [], shoot.warnings
    if arguments.dots == AUTO:
        training = train_steps(shoot, arguments.cameras, rig, face_models=arguments.models)
        trained = finish_with_progress(training)
        model, lines, warnings = trained.model, [trained.summary()], warnings + trained.warnings
    else:
        model = stored_model(shoot, arguments.dots, arguments.cameras)
    tracks = finish_with_progress(dots_steps(shoot, model, rig))
    if arguments.overlay:
        finish_with_progress(film_steps(shoot, model, tracks, arguments.overlay))
    tracked = finished(tracks, shoot.recording.name, shoot.start_timecode, warnings)
    write_take(arguments.output, tracked.take)
    if arguments.pixels:
        write_dot_tracks(arguments.pixels, tracks, model.cameras)
    written = [
        str(path) for path in (arguments.output, arguments.pixels, arguments.overlay) if path
    ]
    figures = {**tracked.figures, "outputs": written, "warnings": tracked.warnings}
    lines += [tracks.summary(), *(f"Wrote {path}" for path in written)]
    return Report(lines, figures, tracked.warnings)


def stored_model(shoot: SyncedShoot, path: Path | str, calibration: Path | str | None) -> DotModel:
    """Read a model for the shoot. A calibration, if given, replaces the one in the model."""
    model = read_dot_model(path)
    if calibration:
        cameras = read_cameras(calibration)
        if len(cameras) != len(model.cameras):
            raise FacewrightError(
                f"'{Path(path).name}' was trained with {len(model.cameras)} of the cameras, and "
                f"'{Path(calibration).name}' has {len(cameras)}. Leave the camera file out."
            )
        sized = model.seen_by(range(len(cameras)), [camera.size for camera in cameras])
        model = replace(sized, cameras=cameras)
    return model_for(shoot, model)


def dots_steps(shoot: SyncedShoot, model: DotModel, rig: FaceRig | None) -> Steps[DotTracks]:
    """Track all the footage. One camera takes its depth from the rig, if there is one."""
    if len(model.cameras) > 1 or rig is None:
        return (yield from track_dots_steps(model, shoot.recording))
    tracks = yield from portion(track_dots_steps(model, shoot.recording), 0, 0.6)
    return (yield from portion(with_rig_depth_steps(model, tracks, rig), 0.6, 1))


def finished(
    tracks: DotTracks, name: str, timecode: float | None, warnings: Sequence[str] = ()
) -> Tracked:
    """Return the tracks' take, with what the user should know about it."""
    take = tracks.take(name, timecode)
    lost = (tracks.states == DotState.HIDDEN).all(axis=1)
    if not take.names:
        raise FacewrightError(
            f"The model's dots were not found in '{name}'. Check the order of the clips; if the "
            "dots were painted anew, carry the model over to them."
        )
    if lost.any():
        first = tracks.first_frame + int(lost.argmax())
        warnings = (*warnings, f"The dots are lost in {lost.sum()} frames, first in frame {first}.")
    doubts = np.mean(tracks.states[~lost] == DotState.DOUBTFUL)
    if doubts > 0.08:
        warnings = (
            *warnings,
            f"{doubts:.0%} of the samples are doubtful. Check the calibration and the cameras' "
            "sync, and that the model is of this day's dots.",
        )
    figures = {
        "frames": take.frame_count,
        "rate": take.rate,
        "markers": take.names,
        "missing": take.missing_share,
        **{state.name.lower(): float(np.mean(tracks.states == state)) for state in DotState},
    }
    return Tracked(take, "dots", tracks.first_frame, tuple(warnings), figures)


def track_steps(
    sources: Sequence[Path | str], options: TrackOptions, frames: range | None
) -> Steps[Tracked]:
    """`options.settings["model"]` is the dot model's path."""
    if not options.settings.get("model"):
        raise FacewrightError("Dots need a model. Train one with 'facewright dots'.")
    shoot = open_shoot(sources, options.rate)
    model = stored_model(shoot, options.settings["model"], options.cameras)
    name, timecode = shoot.recording.name, shoot.start_timecode
    if frames is None:
        rig = open_rig(Path(options.rig)).rig if options.rig and len(sources) == 1 else None
        return finished((yield from dots_steps(shoot, model, rig)), name, timecode, shoot.warnings)
    tracks = yield from track_dots_steps(model, shoot.recording, frames)
    raw = MarkerTake.measured(tracks.names, tracks.positions, tracks.rate, timecode, name)
    raw = raw.starting_later(frames.start / tracks.rate)
    return Tracked(raw, "dots", frames.start, shoot.warnings, arrays={"states": tracks.states})


def join_tracked(chunks: Sequence[Tracked]) -> Tracked:
    """Which markers the take has depends on all of it, so chunks hold every one."""
    whole = end_to_end(chunks)
    raw, states = whole.take, whole.arrays["states"]
    pixels = np.zeros((len(states), 0, len(raw.names), 2))
    tracks = DotTracks(raw.names, pixels, raw.positions, states, raw.rate, whole.first_frame)
    return finished(tracks, raw.name, raw.start_timecode, whole.warnings)
