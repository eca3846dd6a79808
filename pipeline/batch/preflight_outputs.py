"""Preflight of what a run would write: clashing names, inputs in the way, and disk space."""

import os
import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from .deliveries import sidecar_of
from .plan import Draft, folded
from .preflight_files import SharedFiles
from .preflight_takes import Glance
from .report import FIGURES, PAGE
from .stages import SCENE_FORMATS, delivery_names, export_formats
from .tasks import FAILURES_FOLDER, Plan, Problem, TakePlan
from .wording import size_text

_USUAL_CONTROLS, _FEW_VERTICES = 52, 2_000  # for a rig that preflight does not open
_SMALL_FILES = 50_000  # bytes a take: sidecars, figures and its part of the report
_MARGIN = 2  # the estimate leans low, since it stops the run
_ELSEWHERE = "Choose another output folder."


def output_problems(
    plan: Plan, glances: Mapping[str, Glance], files: SharedFiles
) -> Iterator[Problem]:
    """`glances` are of the takes that have not been refused."""
    existing = next(each for each in (plan.out, *plan.out.parents) if os.path.lexists(each))
    if not existing.is_dir():
        yield Problem(None, f"Cannot write into '{existing}': it is not a folder.", _ELSEWHERE)
        return
    if not os.access(existing, os.W_OK | os.X_OK):
        yield Problem(None, f"Cannot write into '{existing}': it is read-only.", _ELSEWHERE)
        return
    inputs = _inputs(plan)
    for page in (PAGE, FIGURES):
        if source := inputs.get(_identity(plan.out / page)):
            yield Problem(None, f"The report would replace the input '{source}'.", _ELSEWHERE)

    writers: dict[str, list[tuple[str, str, Path]]] = defaultdict(list)
    needed = 0
    for take in (take for take in plan.takes if take.name in glances):
        delivered = True
        for task in (task for task in take.tasks if task.stage == "export"):
            for name in delivery_names(take, task).values():
                writers[folded(name.as_posix())].append((take.name, task.node, name))
                yield from _in_the_way(take, plan.out, name, inputs)
                delivered &= os.path.exists(plan.out / name)
        needed += 0 if delivered else _bytes_needed(take, glances[take.name], files)
    for group in (group for group in writers.values() if len(group) > 1):
        for index, (writer, node, path) in enumerate(group):
            other, other_node, _ = group[index - 1]
            if other == writer:
                first, second = sorted((node, other_node))
                message = f"The stages '{first}' and '{second}' would write the same {path.suffix}."
                yield Problem(writer, message, "Give one a suffix or a folder.")
            else:
                message = f"The take '{other}' would also write '{path}'."
                yield Problem(writer, message, "Rename one, or give it a folder.")
    yield from _disk_problems(existing, needed)


def _in_the_way(
    take: TakePlan, out: Path, name: Path, inputs: Mapping[object, Path]
) -> Iterator[Problem]:
    if folded(name.parts[0]) == FAILURES_FOLDER:
        message = f"The folder '{FAILURES_FOLDER}' is for failed takes."
        yield Problem(take.name, message, "Give the export another folder.")
    for path in (out / name, sidecar_of(out / name)):
        if (identity := _identity(path)) is None:
            continue
        if identity in inputs:
            message = f"Writing '{path}' would replace an input of this run."
            yield Problem(take.name, message, "Choose another output folder, or set a suffix.")
        elif path.is_dir():
            yield Problem(take.name, f"Cannot write '{path}': it is a folder.", "Move it away.")


def _identity(path: Path) -> tuple[int, int] | None:
    """Return what is the same through links, and in any case on a disk that ignores case."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _inputs(plan: Plan) -> dict[object, Path]:
    paths = set(plan.protected if isinstance(plan, Draft) else ())
    for take in plan.takes:
        paths.update(take.sources)
        paths.update(path for task in take.tasks for each in task.files.values() for path in each)
    return {identity: path for path in paths if (identity := _identity(path))}


def _bytes_needed(take: TakePlan, glance: Glance, files: SharedFiles) -> int:
    """Estimate what a take adds to the cache and the deliveries."""
    rigs = [rig for task in take.tasks if (rig := files.facts(task, "rig"))]
    controls = min((len(rig.controls) for rig in rigs), default=_USUAL_CONTROLS)
    vertices = min((rig.vertices for rig in rigs), default=_FEW_VERTICES)
    markers, frames = len(glance.markers), glance.frames
    per_frame = {
        **dict.fromkeys(("track", "clean", "upres"), 12 * markers),
        **dict.fromkeys(("csv", "live_link", *SCENE_FORMATS), 4 * controls),
        **dict.fromkeys(("pc2", "abc"), 12 * vertices),
        "solve": 16 * markers + 4 * controls,
        "c3d": 16 * markers,
        "trc": 24 * markers,
    }
    total = _SMALL_FILES
    for task in take.tasks:
        if (
            task.stage != "export"
            and (ends := task.options.get("frames"))
            and task.stage in per_frame
        ):
            frames = min(frames, ends[1] - ends[0] + 1)
        made = export_formats(take, task) if task.stage == "export" else (task.stage,)
        total += frames * sum(per_frame.get(name, 0) for name in made)
    return total


def _disk_problems(folder: Path, needed: int) -> Iterator[Problem]:
    free = shutil.disk_usage(folder).free
    if _MARGIN * needed > free:
        yield Problem(
            None,
            f"The disk of '{folder}' {'is' if needed > free else 'may be'} too full: it has "
            f"{size_text(free)} free, and the run needs at least {size_text(needed)}.",
            "Free some space (--prune drops results that are out of date), choose another output "
            "folder, or run fewer takes or formats.",
            fatal=needed > free,
        )
