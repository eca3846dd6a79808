"""What `facewright batch` says while it runs, and when it is done."""

import shlex
import shutil
import sys
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Self

from .batch.report import PAGE
from .batch.run_progress import RunProgress
from .batch.run_record import RunRecord
from .batch.wording import counted, time_text
from .report import Report

_LOG_INTERVAL = 60.0  # seconds between lines where one cannot be rewritten
_FEWEST_TIMED = 3  # takes, before the time left is guessed
_INSTANT = 0.02  # seconds; a take that ends this soon after the last was reused or refused


class ProgressLine:
    """One line on a terminal, rewritten as takes end; in a log, a new line each minute."""

    def __init__(self) -> None:
        self._on_terminal = bool(sys.stderr and sys.stderr.isatty())
        self._logged = self._began = self._last = time.monotonic()
        self._done = self._untimed = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._on_terminal:
            self.say("")

    def show(self, progress: RunProgress) -> None:
        now = time.monotonic()
        if self._done == self._untimed and (now - self._last < _INSTANT or not progress.done):
            self._began, self._untimed = now, progress.done
        self._last, self._done = now, progress.done
        parts = [f"{progress.done:,} of {counted(progress.total, 'take')}"]
        if progress.failed:
            parts.append(f"{progress.failed:,} failed")
        if (timed := progress.done - self._untimed) >= _FEWEST_TIMED:
            left = (now - self._began) / timed * (progress.total - progress.done)
            parts.append(f"about {time_text(left)} left")
        self.say(f"{', '.join(parts)}: {progress.message}")

    def say(self, text: str) -> None:
        if self._on_terminal:
            width = shutil.get_terminal_size().columns - 1
            print(f"{text:{width}.{width}}", end="\r", file=sys.stderr, flush=True)
        elif time.monotonic() - self._logged > _LOG_INTERVAL:
            self._logged = time.monotonic()
            print(f"facewright: {text}", file=sys.stderr, flush=True)


def summary(record: RunRecord, worst: Sequence[str], seconds: float) -> Report:
    """`worst` has a line on each take to look at first. `seconds` includes the report."""
    counts = Counter[str](take.status for take in record.takes)
    words = {"done": "done", "reused": "up to date", "failed": "failed"}
    tally = ", ".join(
        f"{counts[status]:,} {word}" for status, word in words.items() if counts[status]
    )
    line = f"{counted(len(record.takes), 'take')}: {tally}, in {time_text(seconds)}"
    if capture := sum(take.duration for take in record.takes if take.status == "done"):
        line += f" ({time_text(capture)} of capture, {counted(record.workers, 'worker')})"
    lines = [line, *(["Look first at:", *worst] if worst else [])]
    failures = [failure for take in record.takes for failure in take.failures]
    if folder := next((f.folder for f in failures if f.folder and f.kind != "refused"), None):
        lines.append(f"To see a failure again: facewright replay {shlex.quote(str(folder))}")
    if failures:
        lines.append("Mend what failed and run the same command again; finished takes are reused.")
    page = record.plan.out / PAGE
    lines.append(f"Report: {page}")
    figures = {
        "out": str(record.plan.out),
        "report": str(page),
        **{status: counts[status] for status in words},
        "seconds": record.seconds,
        "capture_seconds": capture,
        "workers": record.workers,
        "takes": [
            {
                "name": take.take.name,
                "status": take.status,
                "ran": [name for name, node in take.nodes.items() if node.ran],
                "deliveries": list(map(str, take.deliveries)),
                "errors": [failure.message for failure in take.failures],
            }
            for take in record.takes
        ],
        "problems": [asdict(problem) for problem in record.problems],
    }
    return Report(lines, figures, failed=bool(failures))
