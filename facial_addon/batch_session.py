"""The batch run that this Blender started, and what an output folder says of each take.

A timer watches the run, so the user keeps working. If Blender quits, the run goes on.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import bpy

from ..core.errors import FacewrightError
from ..pipeline.batch.launch import Launch
from ..pipeline.batch.run_progress import PROGRESS_FILE
from ..pipeline.batch.tasks import STATE_FOLDER

PAGE, _FIGURES = "report.html", "report.json"  # the module that writes them would load SciPy
_INTERVAL = 0.5  # seconds


class TakeState(NamedTuple):
    status: str  # the report's, or while a run is on, the engine's
    reason: str = ""


@dataclass(frozen=True)
class Run:
    launch: Launch
    out: Path

    @property
    def is_active(self) -> bool:
        return self.launch.status is None

    def progress(self) -> Mapping[str, Any]:
        return _current(self.out / STATE_FOLDER / PROGRESS_FILE, dict)

    def bar(self) -> tuple[float, str]:
        """Return the share of takes that have ended, and words for it."""
        if not (progress := self.progress()):
            return 0.0, "Checking the takes"
        done, total = progress["done"], progress["total"]
        words = "Writing the report" if done == total else f"{done:,} of {total:,} takes"
        return done / total, words

    @property
    def has_reported(self) -> bool:
        """The exit status cannot tell: a failed take and an unwritten report both give 1."""
        return not self.is_active and any(each.endswith(PAGE) for each in self.launch.printed)

    def outcome(self) -> tuple[bool, str]:
        """Return whether the ended run went well, and what to tell the user."""
        progress = self.progress()
        if self.launch.canceled:
            return True, "Canceled. Finished takes are kept, and Run Batch does the rest."
        if not self.has_reported:
            return False, self.launch.last_words() or f"The run died. See '{self.launch.log}'."
        if not progress:
            return self.launch.status == 0, "The run has ended. See its report."
        if failed := progress["failed"]:
            return False, f"{failed:,} of {progress['total']:,} takes failed."
        return True, f"{progress['total']:,} of {progress['total']:,} takes are done."


_runs: list[Run] = []  # the last one


def last_run() -> Run | None:
    return _runs[-1] if _runs else None


def active_run() -> Run | None:
    return run if (run := last_run()) and run.is_active else None


def start_run(recipe: Path, out: Path, options: Sequence[str]) -> Run:
    try:
        (out / STATE_FOLDER / PROGRESS_FILE).unlink(missing_ok=True)  # an earlier run's
    except OSError as error:
        raise FacewrightError(f"Cannot write in '{out}': {error.strerror}.") from None
    _runs[:] = [Run(Launch(["batch", str(recipe), *options], recipe.with_name("log.txt")), out)]
    if not bpy.app.background and not bpy.app.timers.is_registered(_watch):
        bpy.app.timers.register(_watch, persistent=True)
    return _runs[0]


def take_states(out: Path | None) -> Mapping[str, TakeState]:
    """Return the state of each take that has ended, by name."""
    if out is None:
        return {}
    if (run := last_run()) and run.out == out and not run.has_reported:
        return _current(out / STATE_FOLDER / PROGRESS_FILE, _running_states)
    return _current(out / _FIGURES, _reported_states)


def _running_states(progress: Any) -> dict[str, TakeState]:
    return {name: TakeState(status) for name, status in progress["takes"].items()}


def _reported_states(report: Any) -> dict[str, TakeState]:
    states = {}
    for take in report["takes"]:
        reasons = [failure["message"] for failure in take["failures"]]
        reasons += [fault["text"] for fault in take["faults"]]
        states[take["name"]] = TakeState(take["status"], "".join(reasons[:1]))
    return states


def _current(path: Path, digest: Callable[[Any], Mapping[str, Any]]) -> Mapping[str, Any]:
    """Return what `digest` makes of a JSON file, which is read only when it has changed."""
    with suppress(OSError):
        status = path.stat()
        return _read(path, digest, (status.st_mtime_ns, status.st_size, status.st_ino))
    return {}


@lru_cache(maxsize=4)
def _read(path: Path, digest: Callable[[Any], Mapping[str, Any]], _: object) -> Mapping[str, Any]:
    try:
        return digest(json.loads(path.read_bytes()))
    except (ValueError, LookupError, TypeError):  # someone else's file, which a panel must survive
        return {}


def _watch() -> float | None:
    is_active = active_run() is not None
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            for region in area.regions:
                if area.type == "VIEW_3D" and region.type == "UI":
                    region.tag_redraw()
    return _INTERVAL if is_active else None
