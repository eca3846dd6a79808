"""Run scenarios in the Blender application. window/driving.py is their other half."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture(scope="session")
def run_blender():
    blender = os.environ.get("FACEWRIGHT_BLENDER")
    if not blender:
        pytest.skip("set FACEWRIGHT_BLENDER to a Blender application")

    def run(resources, *arguments):
        resources.mkdir(exist_ok=True)
        done = subprocess.run(
            [blender, *map(str, arguments)],
            cwd=ROOT,
            env=os.environ | {"BLENDER_USER_RESOURCES": str(resources)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
        )
        assert done.returncode == 0, done.stdout
        return done.stdout

    return run


@pytest.fixture(scope="session")
def play(run_blender, tmp_path_factory):
    """Return a function that runs a scenario on the released zip and returns what it saw.

    The script is a name in tests/window, or a whole path. The first scenario installs the zip,
    and later ones start with that installation, unless they ask for a `fresh` Blender.
    """
    archive = os.environ.get("FACEWRIGHT_ZIP")
    if not archive:
        out = tmp_path_factory.mktemp("zip")
        build = ["tools/dev.py", "build", "--platform", "linux-x64", "--out", str(out)]
        subprocess.run([sys.executable, *build], cwd=ROOT, check=True, timeout=600)
        (archive,) = out.glob("*.zip")

    installed = []

    def run(script, folder, *options, fresh=False):
        user = installed[0] if installed and not fresh else folder / "user"
        arguments = ["-P", ROOT / "tests/window" / script, "--", Path(archive).resolve(), folder]
        log = run_blender(user, "--enable-event-simulate", *options, *arguments)
        installed.append(user)
        return json.loads((folder / "seen.json").read_text()) | {"log": log}

    return run
