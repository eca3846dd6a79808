"""The `facewright` command: run one request and turn its outcome into an exit status."""

import ctypes
import importlib
import io
import json
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from typing import NoReturn

from ..core.errors import FacewrightError
from .arguments import parse_arguments
from .report import Report

_DONE, _FAILED = 0, 1
_STDOUT = 1


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return 0 when done, 1 for bad input or a failure, 2 for bad usage."""
    try:
        arguments = parse_arguments(argv)
    except SystemExit as stop:  # argparse's way to end, which must not end Blender
        return int(stop.code or _DONE)
    try:
        with _stdout_silenced():
            # Each command loads only what it needs: `info` starts without SciPy or bpy.
            command = importlib.import_module(f".{arguments.command}_command", __package__)
            report: Report = command.run(arguments)
        _show(report, as_json=getattr(arguments, "json", False))
        return _FAILED if report.failed else _DONE
    except FacewrightError as error:
        message = str(error)
    except BrokenPipeError:  # the reader has seen enough, as with `| head`
        return _DONE
    except OSError as error:
        message = f"{error.strerror}: '{error.filename}'." if error.filename else f"{error}."
    except MemoryError:
        message = "There is not enough memory. Work on fewer frames, or close other programs."
    except KeyboardInterrupt:
        message = "Interrupted. No partial file was left."
    print(f"facewright: error: {message}", file=sys.stderr)
    return _FAILED


def run() -> NoReturn:
    """Run the command line of this process and end it."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # names may not fit the console
    status = _FAILED
    try:
        status = main()
    except Exception:  # our own bug: show it, and still end
        sys.excepthook(*sys.exc_info())
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError):
            stream.flush()
    if bpy := sys.modules.get("bpy"):
        # bpy 4.5 can hang in its shutdown, so skip that. Every output is closed by now.
        with suppress(OSError):
            os.rmdir(bpy.app.tempdir)
        os._exit(status)
    sys.exit(status)


def _show(report: Report, as_json: bool) -> None:
    for warning in report.warnings:
        print(f"facewright: warning: {warning}", file=sys.stderr)
    text = json.dumps(report.figures, indent=2) if as_json else "\n".join(report.lines)
    print(text, flush=True)


@contextmanager
def _stdout_silenced() -> Iterator[None]:
    """Drop what Blender prints from C and from its importers, so that stdout holds our answer."""
    _flush_stdout()
    saved = os.dup(_STDOUT)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), _STDOUT)
        with redirect_stdout(io.StringIO()):
            yield
    finally:
        _flush_stdout()
        os.dup2(saved, _STDOUT)
        os.close(saved)


def _flush_stdout() -> None:
    if sys.stdout:
        sys.stdout.flush()
    ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).fflush(None)
