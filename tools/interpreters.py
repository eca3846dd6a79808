"""Find a Python that bpy is built for. Runs on Python 3.6, so that it can say what is wrong."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

BLENDER_FOR_PYTHON = {"3.11": "4.5", "3.13": "5.2"}
RUNNING = f"{sys.version_info[0]}.{sys.version_info[1]}"
_SUPPORTED = " or ".join(
    f"{python} (Blender {blender})" for python, blender in BLENDER_FOR_PYTHON.items()
)
_REMEDY = (
    "Install one (Debian: apt-get install python3 python3-venv; or use python.org, pyenv or "
    "conda), and name it with --python if it is not on PATH."
)


class DevError(Exception):
    """A problem with the machine or the checkout, shown without a traceback."""


def find_python(wanted: "str | None") -> str:
    """Return the executable for `wanted`: a version, a command or path, or None for any."""
    if wanted is not None and wanted not in BLENDER_FOR_PYTHON:
        return _named_python(wanted)
    versions = [wanted] if wanted else list(BLENDER_FOR_PYTHON)
    if RUNNING in versions:
        return sys.executable
    for version in versions:
        for command in _candidates(version):
            found = probe(command)
            if found and found[0] == version:
                return found[1]
    if wanted:
        raise DevError(f"Found no Python {wanted}. {_REMEDY}")
    raise DevError(
        f"This is Python {RUNNING}, but bpy needs {_SUPPORTED}, and neither was found. {_REMEDY}"
    )


def probe(command: "list[str]") -> "tuple[str, str] | None":
    """Return a Python's version and executable, or None if it does not run.

    Being on PATH proves nothing: pyenv's shims and Windows' store aliases exist but may fail.
    """
    script = "import sys; print('%d.%d' % sys.version_info[:2]); print(sys.executable)"
    try:
        output = subprocess.check_output(
            [*command, "-c", script],
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=60,
        )
        version, executable = os.fsdecode(output).splitlines()
    except (OSError, ValueError, subprocess.SubprocessError):
        return None
    return version, executable


def _named_python(name: str) -> str:
    found = probe([name])
    if found is None:
        raise DevError(
            f"--python {name} is not a Python that runs here. Give the path of one, or a version: "
            f"{_SUPPORTED}."
        )
    if found[0] not in BLENDER_FOR_PYTHON:
        raise DevError(f"{name} is Python {found[0]}, but bpy needs {_SUPPORTED}. {_REMEDY}")
    return found[1]


def _candidates(version: str) -> "list[list[str]]":
    # Every folder on PATH is tried, since a dead shim may hide a working Python behind it.
    on_path = [
        shutil.which(name, path=folder)
        for name in ("python" + version, "python3", "python")
        for folder in os.get_exec_path()
    ]
    pyenv = Path(os.environ.get("PYENV_ROOT") or os.path.expanduser("~/.pyenv"))
    in_pyenv = sorted(pyenv.glob(f"versions/{version}.*[0-9]/bin/python"), reverse=True)
    commands = [[str(path)] for path in (*on_path, *in_pyenv) if path]
    return [*commands, ["py", "-" + version]] if os.name == "nt" else commands


if __name__ == "__main__":
    # .ci/run asks whether it has to install a Python.
    try:
        print(find_python(sys.argv[1]))
    except DevError as error:
        sys.exit(str(error))
