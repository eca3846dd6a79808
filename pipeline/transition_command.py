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
from ..formats.trial_file import TrialRecord, layout_of, read_trial, trial_figures, write_trial
from .grammar.transition import settings_from
from .paths import check_output
from .progress_line import finish_with_progress
from .report import Report
from .reports.page import write_page
from .reports.parts import Remark
from .rigs import open_rig
from .transition_page import SEEN_CLIPS, trial_page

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
    page, beside = arguments.output, arguments.output.with_suffix(".json")
    segments, labels, files = _open(arguments.library)
    check_output(page, "a page", [".html"], files)
    check_output(beside, "the test's record", [".json"], files)
    if beside.exists():
        try:
            read_trial(beside)
        except FacewrightError as error:
            raise FacewrightError(
                f"The test's record would replace '{beside}', which is something else. "
                "Give the page another name."
            ) from error
    recordings, settings = (
        face_recordings(segments, labels),
        settings_from(arguments, HarnessSettings),
    )
    models: dict[str, TransitionModel] = {}
    for path in arguments.model:
        models[f"{path.name} (2)" if path.name in models else path.name] = read_transition_model(
            path
        )
    trial = finish_with_progress(face_trial_steps(recordings, models, settings))
    how = (
        f"Write scenario N as curves with: facewright transition replay {beside.name} N -o case.csv"
    )
    remarks = [Remark("Replay", how), *[SEEN_CLIPS] * bool(models)]
    subtitle = f"{' against '.join(trial.methods)}; seed {settings.seed}"
    write_page(page, trial_page(trial, recordings.names, subtitle, remarks))
    sources = tuple(arguments.library), tuple(arguments.model)
    write_trial(beside, TrialRecord(*sources, settings, layout_of(recordings)), trial)
    lines = [
        f"{method}: {row['Faulty']:,} of {len(trial.scenarios):,} faulty; "
        + ", ".join(f"{m.name.lower()} {row[m.name]:.3g}" for m in trial.measures if row[m.name])
        for method, row in trial.summary().items()
    ]
    return Report([*lines, f"Wrote {page} and {beside}"], trial_figures(trial))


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
    record = read_trial(path.with_suffix(".json") if path.suffix.lower() == ".html" else path)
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
