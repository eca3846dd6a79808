"""How far a run is: for its caller, and in a file that other programs can poll."""

import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from .cache_store import Store

PROGRESS_FILE = "progress.json"
_VERSION = 1
_INTERVAL = 0.5  # seconds between writes


@dataclass(frozen=True)
class RunProgress:
    total: int  # takes
    done: int  # with the reused and the failed ones
    failed: int
    message: str = ""  # the take that has just ended, or what the run is waiting for


class ProgressLog:
    def __init__(
        self,
        store: Store,
        run: str,
        total: int,
        listener: Callable[[RunProgress], object] | None,
        is_kept: bool,
    ) -> None:
        self._store, self._run, self._total = store, run, total
        self._listener, self._is_kept = listener, is_kept
        self._takes: dict[str, str] = {}
        self._failed, self._written, self._message = 0, 0.0, ""

    def ended(self, take: str, status: str) -> None:
        self._takes[take] = status
        self._failed += status == "failed"
        self.say(take)

    def say(self, message: str) -> None:
        self._message = message
        if time.monotonic() - self._written > _INTERVAL:
            self.write("running")
        if self._listener:
            self._listener(RunProgress(self._total, len(self._takes), self._failed, message))

    def write(self, state: str) -> None:
        if not self._is_kept:
            return
        self._written = time.monotonic()
        progress = {
            "version": _VERSION,
            "state": state,
            "pid": os.getpid(),
            "total": self._total,
            "done": len(self._takes),
            "failed": self._failed,
            "message": self._message,
            "takes": self._takes,
        }
        # Neither a full disk nor a reader that holds the file on Windows is this log's to report.
        with suppress(OSError):
            temporary = self._store.scratch(self._run) / PROGRESS_FILE
            temporary.write_text(json.dumps(progress))
            temporary.replace(self._store.state / PROGRESS_FILE)
