"""Whether a run is worth worker processes, and how many."""

import sys
from collections.abc import Sequence
from contextlib import suppress

from .cache_keys import CHUNK, Step
from .stages import is_custom
from .tasks import TakePlan
from .worker import Job

# Rough seconds on one core. They need only tell a moment's work from a minute's.
_START = 3.0  # a cluster's start, and each worker's imports
_BINDING, _SOLVE_PER_BYTE = 2.0, 1e-7
_STAGES = {"track": 20.0, CHUNK: 20.0, "upres": 2.0, "export": 0.01, "report": 0.02}
_SCENE = 2.0
_WORKER_BYTES = 1_000_000_000


def seconds_for(job: Job) -> float:
    return sum(_seconds(job.take, step) for step in job.steps) + _SCENE * job.needs_blender


def _seconds(take: TakePlan, step: Step) -> float:
    if step.task.stage not in ("solve", "clean"):
        return _STAGES.get(step.task.stage, 0.1)
    source, size = take.sources[0], 0
    with suppress(OSError):
        size = min(source.stat().st_size, 10**8)
    is_marked = source.suffix.lower() in (".c3d", ".trc") or step.task.needs
    binds = is_marked and not step.task.files.get("binding")
    return 0.1 + _SOLVE_PER_BYTE * size + _BINDING * bool(binds)


def local_workers(jobs: Sequence[Job], asked: int | None, was_killed: bool) -> int:
    """Return how many worker processes to start; with none, the run stays in this process.

    One worker is no faster than none, but takes a crash upon itself. That is worth its start for
    a user's code, for a long run on one core, and after a run that died.
    """
    bpy = sys.modules.get("bpy")
    if bpy and bpy.app.binary_path and any(job.needs_blender for job in jobs):
        return 0  # in the Blender application only this process has bpy
    if asked == 0 or not jobs:
        return 0
    seconds = sum(map(seconds_for, jobs))
    count = min(asked or (_room() if seconds > _START else 1), len(jobs))
    if count > 1 and (asked or seconds * (1 - 1 / count) > _START):
        return count
    is_risky = any(is_custom(step.task.stage) for job in jobs for step in job.steps)
    is_long = asked is None and len(jobs) > 1 and seconds > 10 * _START
    return int(is_risky or is_long or was_killed)


def _room() -> int:
    import psutil
    from dask.system import CPU_COUNT

    return max(min(CPU_COUNT, int(psutil.virtual_memory().available) // _WORKER_BYTES), 1)
