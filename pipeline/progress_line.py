"""Progress on a terminal. Logs and pipes get none."""

import sys
from contextvars import ContextVar
from typing import TypeVar

from ..core.progress import Steps, finish

T = TypeVar("T")
_WIDTH = 60
QUIET = ContextVar("quiet", default=False)  # set where a batch has the line for itself


def finish_with_progress(steps: Steps[T]) -> T:
    """Run the work to its end, rewriting one line of stderr as it goes."""
    if QUIET.get() or not (sys.stderr and sys.stderr.isatty()):
        return finish(steps)
    try:
        while True:
            fraction, label = next(steps)
            _rewrite(f"{fraction:4.0%} {label}")
    except StopIteration as stop:
        result: T = stop.value
        return result
    finally:
        _rewrite("")


def _rewrite(text: str) -> None:
    print(f"{text:{_WIDTH}.{_WIDTH}}", end="\r", file=sys.stderr, flush=True)
