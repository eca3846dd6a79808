"""The development environment: one per Python, under .dev/ in the checkout."""

import importlib.util
import json
import os
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path
from typing import Any

import face_model_files
from interpreters import RUNNING, DevError, probe

ROOT = Path(__file__).resolve().parents[1]
# The leading dot keeps pytest, mypy, import-linter and Blender's builder out, and so away from
# the link inside, which leads back to the checkout.
STATE = ROOT / ".dev"
LINKS = STATE / "link"
FOLDER = STATE / f"py{RUNNING}"

_SCHEME = sysconfig.get_paths("venv", vars={"base": FOLDER, "platbase": FOLDER})
SITE_PACKAGES = Path(_SCHEME["purelib"])
PYTHON = Path(_SCHEME["scripts"]) / ("python.exe" if os.name == "nt" else "python")


def say(message: str) -> None:
    print(f"dev.py: {message}", file=sys.stderr, flush=True)


def pyproject() -> dict[str, Any]:
    return tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))


def run(*arguments: str | Path, cwd: Path | None = None) -> int:
    """Run the environment's Python and return its exit status.

    Never run its scripts instead: they hold its path, which changes when the checkout moves.
    """
    # -P: the checkout's folders must not be importable as top-level packages.
    return subprocess.call([PYTHON, "-P", *arguments], cwd=cwd)


def prepare(*groups: str) -> None:
    """Make the environment hold Facewright, its face models, bpy and these dependency groups."""
    record = FOLDER / "installed.json"
    if not record.exists() or probe([str(PYTHON)]) is None:
        _create()
        record.write_text("{}", encoding="utf-8")
    _link_checkout()

    declared = pyproject()
    project = declared["project"]
    wanted = {"runtime": project["dependencies"] + project["optional-dependencies"]["blender"]}
    # The zips' versions, so that what is tested is what ships.
    wanted |= {group: declared["dependency-groups"][group] for group in ("bundled", *groups)}
    installed = json.loads(record.read_text(encoding="utf-8"))
    if installed | wanted != installed:
        _install([requirement for group in wanted.values() for requirement in group])
        record.write_text(json.dumps(installed | wanted), encoding="utf-8")
    face_model_files.provide_models(ROOT / face_model_files.FOLDER, PYTHON)


def _create() -> None:
    if not (importlib.util.find_spec("venv") and importlib.util.find_spec("ensurepip")):
        raise DevError(
            f"{sys.executable} cannot make environments: its venv or ensurepip module is missing. "
            f"On Debian or Ubuntu: apt-get install python{RUNNING}-venv"
        )
    say(f"making an environment in {FOLDER}")
    if subprocess.call([sys.executable, "-m", "venv", "--clear", FOLDER]):
        raise DevError(f"Could not make an environment in {FOLDER}; the cause is above.")


def _install(requirements: list[str]) -> None:
    say("installing packages; the first time, bpy is a download of about 400 MB")
    options = ["--quiet", "--no-compile", "--disable-pip-version-check", "--no-input"]
    if run("-m", "pip", "install", *options, *requirements):
        raise DevError(
            "pip could not install the requirements; its reason is above. If it found no bpy: "
            "that needs 64-bit Windows, macOS, or x86-64 Linux with glibc 2.28 or later."
        )


def _link_checkout() -> None:
    """Make the checkout importable as `facewright`, whatever its folder is called."""
    link = LINKS / "facewright"
    if link.resolve() != ROOT:
        LINKS.mkdir(exist_ok=True)
        if os.path.lexists(link):
            if link.is_dir() and link.resolve() == link.absolute():
                raise DevError(f"{link} should be a link, but is a folder. Delete {STATE}.")
            link.unlink()
        if sys.platform == "win32":
            import _winapi

            # A junction, because a symbolic link needs special rights.
            _winapi.CreateJunction(str(ROOT), str(link))
        else:
            link.symlink_to(os.path.relpath(ROOT, LINKS.resolve()))
    search_path = SITE_PACKAGES / "facewright.pth"
    if not search_path.exists():
        search_path.write_text(os.path.relpath(LINKS, SITE_PACKAGES) + "\n", encoding="utf-8")
