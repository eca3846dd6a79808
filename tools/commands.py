"""What each command of dev.py does. Each returns an exit status."""

import os
from collections.abc import Sequence
from pathlib import Path

from environment import LINKS, ROOT, STATE, prepare, run, say
from extension_zips import build_zip
from interpreters import RUNNING, DevError
from system_libraries import check_libraries

_SECONDS_BEFORE_A_TEST_COUNTS_AS_HUNG = 600


def demo(arguments: list[str]) -> int:
    _prepare_blender()
    return run("-m", "facewright", "demo", *arguments)


def test(arguments: list[str]) -> int:
    _prepare_blender("test")
    timeout = f"--timeout={_SECONDS_BEFORE_A_TEST_COUNTS_AS_HUNG}"
    cache = f"cache_dir={STATE / f'pytest{RUNNING}'}"
    return run("-m", "pytest", timeout, "-o", cache, *arguments, cwd=ROOT)


def lint() -> int:
    prepare("lint")
    # No cache: with one, mypy goes on reporting a module as missing after it has been added.
    mypy_files = ["--config-file", ROOT / "pyproject.toml", "--cache-dir", os.devnull]
    lint_imports = "from importlinter.cli import lint_imports_command; lint_imports_command()"
    statuses = {
        "ruff check": run("-m", "ruff", "check", cwd=ROOT),
        "ruff format": run("-m", "ruff", "format", "--check", cwd=ROOT),
        "mypy": run("-m", "mypy", *mypy_files, "-p", "facewright", cwd=LINKS),
        "import rules": run("-c", lint_imports, "--no-cache", "--no-logo", cwd=ROOT),
    }
    return _report(statuses)


def build(platforms: Sequence[str], out: str | None) -> int:
    prepare()
    for platform in platforms:
        build_zip(platform, Path(out).resolve() if out else ROOT / "dist")
    return 0


def bench(arguments: list[str]) -> int:
    names = [
        path.stem
        for path in sorted((ROOT / "benchmarks").glob("*.py"))
        if '__name__ == "__main__"' in path.read_text(encoding="utf-8")
    ]
    if arguments:
        if arguments[0] not in names:
            raise DevError(f"No benchmark is called {arguments[0]}. There are: {', '.join(names)}.")
        names = arguments[:1]
    prepare("bench")
    statuses = {}
    for name in names:
        say(f"benchmark {name}")
        statuses[name] = run("-m", f"facewright.benchmarks.{name}", *arguments[1:])
    return _report(statuses)


def _prepare_blender(*groups: str) -> None:
    # Libraries first: nobody should wait for the download to learn that one is missing.
    check_libraries()
    prepare(*groups)
    if run("-c", "import bpy"):
        raise DevError(f"bpy does not load; the cause is above. To reinstall it, delete {STATE}.")


def _report(statuses: dict[str, int]) -> int:
    failed = [name for name, status in statuses.items() if status]
    if failed:
        say("failed: " + ", ".join(failed))
    return 1 if failed else 0
