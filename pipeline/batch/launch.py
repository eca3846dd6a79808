"""Starting a batch run from Blender, as a process of its own that Blender only watches.

The run uses Blender's Python without Blender. There the package has its plain name, so that
Dask's workers can import what they are sent; inside Blender an extension's name is another.
"""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from ...core.errors import FacewrightError

_PACKAGE = Path(__file__).parents[2]  # not resolved: a link may be what gives it its name
_ERROR = "facewright: error: "


class Launch:
    """A `facewright` command in the background, whose output goes to a log."""

    def __init__(self, arguments: Sequence[str], log: Path) -> None:
        self.log, self.canceled = log, False
        try:
            with log.open("wb") as output:
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-m", _PACKAGE.name, *arguments],
                    env=os.environ | {"PYTHONPATH": _module_path(), "PYTHONUTF8": "1"},
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=subprocess.STDOUT,
                    start_new_session=True,  # a group, so that its workers can be ended with it
                    creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
                )
        except OSError as error:
            raise FacewrightError(
                f"Cannot start the batch: {error.strerror or error} ('{error.filename}')."
            ) from None

    @property
    def status(self) -> int | None:
        """The exit status, or None while it runs."""
        return self._process.poll()

    def wait(self) -> int:
        return self._process.wait()

    def cancel(self) -> None:
        """End the run and its workers at once. A run is made to lose nothing finished by that."""
        if self.status is not None:
            return
        self.canceled = True
        if sys.platform == "win32":
            tree = ["taskkill", "/F", "/T", "/PID", str(self._process.pid)]
            subprocess.run(tree, capture_output=True, creationflags=subprocess.CREATE_NO_WINDOW)
        else:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

    @cached_property
    def printed(self) -> list[str]:
        """The log's lines. Ask only once the command has ended."""
        try:
            return self.log.read_text(encoding="utf-8", errors="replace").strip().splitlines()
        except OSError:
            return []

    def last_words(self) -> str:
        """Return the command's first and last errors, or else the last line that it printed."""
        lines = self.printed
        errors = [line.removeprefix(_ERROR) for line in lines if line.startswith(_ERROR)]
        return " ".join(dict.fromkeys([*errors[:1], *errors[-1:]] or lines[-1:]))


def _module_path() -> str:
    """Return the folders with the extension's wheels, and last the one with the package."""
    wheels = [entry for entry in sys.path if Path(entry).name == "site-packages"]
    inherited = filter(None, [os.environ.get("PYTHONPATH")])
    return os.pathsep.join([*inherited, *wheels, str(_PACKAGE.parent)])
