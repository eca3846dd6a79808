"""`facewright transition`: train a model, use it, test it, and replay what the test found."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from ..core.errors import FacewrightError
from ..core.motion.harness.scenarios import Scenario, draw_scenarios
from ..core.motion.harness.settings import HarnessSettings
from ..core.motion.harness.trial import numbered, recorded_stretches, replay
from ..core.motion.transitions import workflow
from ..core.motion.transitions.face_trial import face_trial_steps
from ..core.motion.transitions.model import TransitionModel
from ..core.motion.transitions.recordings import FaceRecordings, face_recordings
from ..core.motion.transitions.settings import TransitionSettings
from ..core.rig.curves import ControlCurves
from ..core.rig.face_rig import FaceRig
from ..formats.captured import read_capture
from ..formats.curves_csv import write_curves
from ..formats.library_files import clip_names, open_library
from ..formats.transition_file import read_transition_model, write_transition_model
from ..formats.trial_file import TrialRecord, layout_of
from .grammar.transition import settings_from
from .paths import check_output
from .progress_line import finish_with_progress
from .report import Report
from .rigs import open_rig
from .transition_trial import check_trial_outputs, model_labels, read_test, report_trial

_KEY_RATE, _SLOWEST_TAKE = 60.0, 20.0  # rows a second


def run(arguments: Namespace) -> Report:
    actions = {"train": _train, "join": _join, "fill": _fill, "test": _test, "replay": _replay}
    return actions[arguments.action](arguments)


def _train(arguments: Namespace) -> Report:
    from ..core.motion.transitions.training import train_transitions_steps

    check_output(arguments.output, "a model", [".npz"], arguments.library)
    segments = _open(arguments.library)[0]
    added: list[ControlCurves] = []
    for path, numbers in arguments.add:
        _, recordings, scenarios = _reopen(path)
        for number in numbers:
            stretches = recorded_stretches(recordings, numbered(scenarios, number))
            added += map(recordings.curves, stretches)
    settings = settings_from(arguments, TransitionSettings)
    model = finish_with_progress(train_transitions_steps(segments, settings, added))
    write_transition_model(arguments.output, model)
    figures = {"controls": list(model.names), "seconds": model.seconds, "gain": model.gain}
    return Report([f"{model.summary()}.", f"Wrote {arguments.output}"], figures)


def _join(arguments: Namespace) -> Report:
    opened = [_open([path]) for path in arguments.clips]  # apart, to keep order and repeats
    clips = [clip for own, _, _ in opened for clip in own]
    files = [file for _, _, own in opened for file in own]
    check_output(arguments.output, "curves", [".csv"], files)
    model, rig = _model(arguments.model), _rig(arguments)
    return _write(arguments.output, workflow.join_clips(clips, model, arguments.duration, rig))


def _fill(arguments: Namespace) -> Report:
    check_output(arguments.output, "curves", [".csv"], [arguments.keys])
    keys, model, rig = read_capture(arguments.keys).curves, _model(arguments.model), _rig(arguments)
    if arguments.range:
        first, last = arguments.range
        return _write(arguments.output, workflow.replace_range(keys, first, last, model, rig))
    own = workflow.rate_of(keys)
    rate = arguments.rate or (own if own >= _SLOWEST_TAKE else _KEY_RATE)
    return _write(arguments.output, workflow.fill_between_keys(keys, rate, model, rig))


def _test(arguments: Namespace) -> Report:
    segments, labels, files = _open(arguments.library)
    check_trial_outputs(arguments.output, files)
    recordings = face_recordings(segments, labels)
    settings = settings_from(arguments, HarnessSettings)
    labeled = model_labels(arguments.model)
    models = {name: read_transition_model(path) for name, path in labeled.items()}
    trial = finish_with_progress(face_trial_steps(recordings, models, settings))
    sources = tuple(arguments.library), tuple(arguments.model)
    record = TrialRecord(*sources, settings, layout_of(recordings))
    replay = f"facewright transition replay {arguments.output.stem}.json N -o case.csv"
    how = f"Write scenario N as curves with: {replay}"
    return report_trial(arguments.output, record, trial, recordings.names, how)


def _replay(arguments: Namespace) -> Report:
    record, recordings, scenarios = _reopen(arguments.test)
    check_output(arguments.output, "curves", [".csv"], _open(record.library)[2])
    scenario = numbered(scenarios, arguments.scenario)
    model = _model(arguments.model or next(iter(record.models), None))
    poses, first = replay(recordings, scenario, recordings.method(model))
    write_curves(arguments.output, recordings.curves(poses))
    span = [row / recordings.rate for row in (first, first + scenario.steps)]
    line = f"Wrote {arguments.output}; the transition is from {span[0]:.2f} to {span[1]:.2f} s"
    return Report([line], {"transitions": [span]})


def _reopen(path: Path) -> tuple[TrialRecord, FaceRecordings, list[Scenario]]:
    record = read_test(path)
    recordings = face_recordings(*_open(record.library)[:2])
    if layout_of(recordings) != record.layout:
        raise FacewrightError(f"The library has changed since '{path.name}'. Run the test again.")
    return record, recordings, draw_scenarios(recordings, record.settings)


def _open(paths: Sequence[Path]) -> tuple[list[ControlCurves], list[str], list[Path]]:
    """Return the library's clips, their names, and the files that they came from."""
    library = open_library(*paths)
    clips = clip_names(library.marked())
    if not clips:
        raise FacewrightError(f"There are no curves in '{paths[0]}'. Give takes or a clip list.")
    files = [*paths, *library.takes.paths.values()]
    return [library.curves(clip) for clip in clips.values()], list(clips), files


def _model(path: Path | None) -> TransitionModel | None:
    return read_transition_model(path) if path else None


def _rig(arguments: Namespace) -> FaceRig | None:
    return open_rig(arguments.rig).rig if arguments.rig else None


def _write(path: Path, filled: workflow.Filled) -> Report:
    write_curves(path, filled.curves)
    figures = {
        "transitions": [[float(time) for time in span] for span in filled.spans],
        "by_model": [not reason for reason in filled.plain_because],
        "warnings": filled.warnings,
    }
    return Report([f"{filled.summary()}.", f"Wrote {path}"], figures, filled.warnings)
