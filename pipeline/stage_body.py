"""`facewright stage body`: train a body's model, use it, test it, and export it."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..core.errors import FacewrightError
from ..core.motion.body.body_trial import body_trial_steps, replayed, stretches_of
from ..core.motion.body.model import BodyModel
from ..core.motion.body.recordings import BodyRecordings, body_recordings
from ..core.motion.body.settings import BodyTransitionSettings
from ..core.motion.body.workflow import Bridged, join_takes, replace_ranges
from ..core.motion.harness.scenarios import Scenario, draw_scenarios
from ..core.motion.harness.settings import HarnessSettings
from ..core.motion.harness.trial import numbered
from ..formats.body_model_file import read_body_model, write_body_model
from ..formats.bvh import BvhStyle, read_bvh, write_bvh
from ..formats.onnx_file import write_onnx
from ..formats.trial_file import TrialRecord, layout_of
from .body_library import BodyTake, by_name, open_body_takes
from .grammar.transition import settings_from
from .paths import check_output
from .progress_line import finish_with_progress
from .report import Report
from .stage_body_clips import mark_clip, search_takes
from .transition_trial import check_trial_outputs, model_labels, read_test, report_trial

_EMPHASIS = 5  # times that an added stretch counts


def run(arguments: Namespace) -> Report:
    actions = {
        "mark": mark_clip,
        "search": search_takes,
        "train": _train,
        "join": _join,
        "fill": _fill,
        "test": _test,
        "replay": _replay,
        "export": _export,
    }
    return actions[arguments.action](arguments)


def _train(arguments: Namespace) -> Report:
    from ..core.motion.body.training import train_body_steps

    check_output(arguments.output, "a model", [".npz"], arguments.library)
    takes = by_name(open_body_takes(arguments.library))
    for path, numbers in arguments.add:
        recordings, scenarios, _ = _reopen(read_test(path), None)
        for number in numbers:
            stretches = stretches_of(recordings, numbered(scenarios, number)) * _EMPHASIS
            takes |= {f"{path}:{number}.{n}": each for n, each in enumerate(stretches)}
    settings = settings_from(arguments, BodyTransitionSettings)
    model = finish_with_progress(train_body_steps(body_recordings(takes), settings))
    write_body_model(arguments.output, model)
    skeleton = model.body.skeleton
    feet = [skeleton.names[joint] for joint in model.body.feet[::2]]
    figures = {"joints": list(skeleton.names), "feet": feet, "seconds": model.seconds}
    lines = [f"{model.summary()}. Feet: {', '.join(feet) or 'none'}.", f"Wrote {arguments.output}"]
    return Report(lines, figures)


def _join(arguments: Namespace) -> Report:
    takes = open_body_takes(arguments.library)
    check_output(arguments.output, "a take", [".bvh"], [take.file for take in takes])
    joined = join_takes([take[:2] for take in takes], _model(arguments.model), arguments.duration)
    return _write(arguments.output, joined, takes[0].style)


def _fill(arguments: Namespace) -> Report:
    check_output(arguments.output, "a take", [".bvh"], [arguments.take])
    motion, style = read_bvh(arguments.take)
    ranges = [
        (round(start * motion.rate), round(end * motion.rate)) for start, end in arguments.range
    ]
    filled = replace_ranges(motion, ranges, _model(arguments.model), arguments.path)
    return _write(arguments.output, filled, style)


def _test(arguments: Namespace) -> Report:
    check_trial_outputs(arguments.output, arguments.library)
    models = {name: read_body_model(path) for name, path in model_labels(arguments.model).items()}
    recordings = _recordings(open_body_takes(arguments.library), [*models.values()])
    settings = settings_from(arguments, HarnessSettings)
    trial = finish_with_progress(body_trial_steps(recordings, models, settings))
    sources = tuple(arguments.library), tuple(arguments.model)
    record = TrialRecord(*sources, settings, layout_of(recordings))
    replay = f"facewright stage body replay {arguments.output.stem}.json N -o case.bvh"
    how = f"Write scenario N as a take with: {replay}"
    return report_trial(arguments.output, record, trial, recordings.names, how)


def _replay(arguments: Namespace) -> Report:
    record = read_test(arguments.test)
    model = _model(arguments.model or next(iter(record.models), None))
    recordings, scenarios, takes = _reopen(record, model)
    check_output(arguments.output, "a take", [".bvh"], [take.file for take in takes])
    scenario = numbered(scenarios, arguments.scenario)
    motion, first = replayed(recordings, scenario, model)
    take = takes[scenario.start.recording]
    same_joints = take.motion.skeleton.names == motion.skeleton.names
    write_bvh(
        arguments.output, motion, take.style if same_joints else replace(take.style, channels=())
    )
    span = [frame / motion.rate for frame in (first, first + scenario.steps)]
    line = f"Wrote {arguments.output}; the transition is from {span[0]:.2f} to {span[1]:.2f} s"
    return Report([line], {"transitions": [span]})


def _export(arguments: Namespace) -> Report:
    check_output(arguments.output, "a network", [".onnx"], [arguments.model])
    model = read_body_model(arguments.model)
    write_onnx(arguments.output, model)
    return Report([f"Wrote {arguments.output}"], {"joints": list(model.body.skeleton.names)})


def _reopen(
    record: TrialRecord, model: BodyModel | None
) -> tuple[BodyRecordings, list[Scenario], list[BodyTake]]:
    takes = open_body_takes(record.library)
    recordings = _recordings(takes, [model] if model else [])
    if layout_of(recordings) != record.layout:
        raise FacewrightError("The library has changed since the test. Run the test again.")
    return recordings, draw_scenarios(recordings, record.settings), takes


def _recordings(takes: Sequence[BodyTake], models: Sequence[BodyModel]) -> BodyRecordings:
    if len({model.body.skeleton.names for model in models}) > 1:
        raise FacewrightError("The two models have different skeletons. Test each by itself.")
    return body_recordings(by_name(takes), models[0].body if models else None)


def _model(path: Path | None) -> BodyModel | None:
    return read_body_model(path) if path else None


def _write(path: Path, made: Bridged, style: BvhStyle) -> Report:
    write_bvh(path, made.motion, style)
    figures = {
        "transitions": [[frame / made.motion.rate for frame in span[:2]] for span in made.spans],
        "by_model": [span.contacts is not None for span in made.spans],
        "contacts": [
            None if s.contacts is None else s.contacts.round(2).tolist() for s in made.spans
        ],
        "warnings": made.warnings,
    }
    return Report([f"{made.summary()}.", f"Wrote {path}"], figures, made.warnings)
