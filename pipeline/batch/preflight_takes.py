"""Preflight of each take: whether it can be read, and fits its binding and its settings."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.errors import FacewrightError
from ...core.markers.survey import FEWEST_FACE_MARKERS
from ...core.settings import did_you_mean
from ...core.solve.actor import FEWEST_SHARED
from ...core.solve.binding import MarkerBinding, Role
from ...formats.raw_take import marker_names, subject_markers, subject_of
from ...formats.takes import read_take_header
from ..paths import either
from .preflight_files import RigFacts, SharedFiles
from .recipe_sources import source_kind
from .stages import Kind, is_custom
from .tasks import Plan, Problem, TakePlan, Task

_TEXT_PER_MARKER, _TEXT_PER_ROW = 30, 800  # bytes, to guess a table's frames from its size


@dataclass(frozen=True)
class Glance:
    """What a take's header says."""

    kind: Kind
    markers: tuple[str, ...] = ()  # empty if they are not known
    frames: int = 0
    counted: bool = False  # or else `frames` is a guess, good enough for disk space


def glance_at(take: TakePlan, files: SharedFiles) -> Glance | Problem:
    for source in take.sources:
        if not os.path.exists(source):
            return Problem(take.name, f"There is no file '{source}'.", files.hint(source))
    try:
        return _glance(take)
    except FacewrightError as error:
        return Problem(take.name, str(error))
    except OSError as error:
        message = f"Cannot read '{error.filename}': {error.strerror}."
        return Problem(take.name, message, "Check its permissions.")


def _glance(take: TakePlan) -> Glance:
    source = take.sources[0]
    kind = source_kind(source)
    if kind == "video":
        from ...formats.footage import open_footage  # which loads OpenCV

        return Glance(kind, frames=min(open_footage(each).frame_count for each in take.sources))
    size = source.stat().st_size
    if kind != "markers":
        return Glance(kind, frames=size // _TEXT_PER_ROW if kind == "curves" else 0)
    labels, frames = read_take_header(source)
    subject = next((t.options["subject"] for t in take.tasks if "subject" in t.options), None)
    if subject and labels:
        labels = [labels[index] for index in subject_markers(source.name, labels, subject)]
    sizes = Counter(filter(None, map(subject_of, labels)))
    if len(rivals := [name for name, count in sizes.items() if count >= FEWEST_FACE_MARKERS]) > 1:
        raise FacewrightError(
            f"'{source.name}' has several subjects. Choose {either(rivals)} with --subject, or "
            "with subject in a recipe."
        )
    guess = size // (_TEXT_PER_MARKER * max(len(labels), FEWEST_FACE_MARKERS))
    return Glance(kind, marker_names(labels), frames or guess, frames is not None)


def take_problems(take: TakePlan, glance: Glance, files: SharedFiles) -> Iterator[Problem]:
    rig_makers = {task.node for task in take.tasks if task.stage == "transfer"}
    for task in take.tasks:
        if is_custom(task.stage) or task.stage == "transfer":
            continue
        rig, binding = files.facts(task, "rig"), files.facts(task, "binding")
        problems = list(_against_rig(task, rig, binding)) if rig else []
        if rig_makers.issuperset(task.needs):  # after another stage, the take may be anything
            problems += _against_source(task, glance, binding, files)
        for message, remedy, fatal in problems:
            yield Problem(take.name, message, remedy.strip(), fatal)


_Finding = tuple[str, str, bool]  # a message, a remedy, and whether it is fatal


def _against_rig(task: Task, rig: RigFacts, binding: MarkerBinding | None) -> Iterator[_Finding]:
    name = task.files["rig"][0].name
    if binding and binding.vertex_count != rig.vertices and not task.options.get("refit"):
        yield (
            f"'{task.files['binding'][0].name}' was made for a mesh of {binding.vertex_count} "
            f"vertices, but '{name}' has {rig.vertices}.",
            "Give each rig a binding of its own.",
            True,
        )
    for marker, vertex in task.options.get("landmark", {}).items():
        if vertex >= rig.vertices:
            message = f"'{name}' has no vertex {vertex} for the landmark '{marker}'."
            yield message, f"Choose one from 0 to {rig.vertices - 1}.", True
    if "rig_table" not in task.files:  # which changes the controls
        for control in task.options.get("sliders", {}).get("locked", ()):
            if control not in rig.controls:
                remedy = did_you_mean(control, rig.controls) or "'facewright info' lists them."
                yield f"'{name}' has no control '{control}' to lock.", remedy, True


def _against_source(
    task: Task, glance: Glance, binding: MarkerBinding | None, files: SharedFiles
) -> Iterator[_Finding]:
    wanted = [*task.options.get("frames", ())]
    if "neutral_take" not in task.files:
        wanted.append(task.options.get("neutral_frame", 0))
    if glance.counted and (last := max(wanted, default=0)) >= glance.frames:
        remedy = f"Keep frames and neutral_frame within 0 to {glance.frames - 1}."
        yield f"The take has no frame {last}.", remedy, True
    for role in ("neutral_take", "training_take"):
        if (kind := files.facts(task, role)) and kind != glance.kind:
            message = f"'{task.files[role][0].name}' holds {kind}, but the take {glance.kind}."
            yield message, f"Set {role} only for the actor, day or takes that it is of.", True
    if not glance.markers:
        return
    if len(glance.markers) < FEWEST_FACE_MARKERS:
        message = f"The take has {len(glance.markers)} markers; a face needs {FEWEST_FACE_MARKERS}."
        yield message, "Export it again with the face's markers.", True
    elif binding and not task.options.get("refit"):
        yield from _against_binding(glance.markers, binding, task.files["binding"][0].name)
    known = binding.names if binding and not task.options.get("refit") else glance.markers
    for marker in task.options.get("bind", {}).get("excluded", ()):
        if marker not in known:
            remedy = did_you_mean(marker, known) or "Exclude it only in the takes that have it."
            yield f"There is no marker '{marker}' to exclude.", remedy, True


def _against_binding(
    markers: Sequence[str], binding: MarkerBinding, name: str
) -> Iterator[_Finding]:
    have = set(map(_bare, markers))
    used = (binding.roles != Role.EXCLUDED) & (binding.confidences > 0)
    bound = [binding.names[i] for i in np.flatnonzero(used & np.isfinite(binding.neutral[:, 0]))]
    if absent := [marker for marker in bound if _bare(marker) not in have]:
        message = f"The take lacks {len(absent)} of the {len(bound)} markers of '{name}', such as "
        message += f"'{absent[0]}'."
        if len(bound) - len(absent) < FEWEST_SHARED * len(bound):
            yield message, "It has another marker set: give it a binding of its own, or none.", True
        else:
            yield message, "They will be filled in; if they were renamed, bind again.", False


def odd_marker_sets(plan: Plan, glances: Mapping[str, Glance]) -> Iterator[Problem]:
    """Name the takes without a binding whose markers are unlike most of that actor's that day."""
    groups: dict[object, dict[str, frozenset[str]]] = defaultdict(dict)
    for take in plan.takes:
        glance = glances.get(take.name)
        if glance and glance.markers and not any("binding" in task.files for task in take.tasks):
            groups[frozenset(take.labels.items())][take.name] = frozenset(
                map(_bare, glance.markers)
            )
    for sets in groups.values():
        usual, count = Counter(sets.values()).most_common(1)[0]
        example = next(name for name, markers in sets.items() if markers == usual)
        for name, markers in sets.items():
            if 2 * count > len(sets) and (absent := usual - markers):
                yield Problem(
                    name,
                    f"Its marker set is not that of '{example}' and most others: it lacks "
                    f"{len(absent)} of their {len(usual)} markers, such as '{min(absent)}'.",
                    "It is bound by itself; check that it belongs here.",
                    fatal=False,
                )


def _bare(marker: str) -> str:
    return marker.rpartition(":")[2]
