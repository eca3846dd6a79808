import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]


@pytest.fixture(scope="session")
def run_blender():
    blender = os.environ.get("FACEWRIGHT_BLENDER")
    if not blender:
        pytest.skip("set FACEWRIGHT_BLENDER to a Blender application")

    def run(resources, *arguments):
        resources.mkdir(exist_ok=True)
        done = subprocess.run(
            [blender, "--factory-startup", *map(str, arguments)],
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
    """Return a function that runs a scenario on the released zip and returns what it saw."""
    archive = os.environ.get("FACEWRIGHT_ZIP")
    if not archive:
        out = tmp_path_factory.mktemp("zip")
        build = ["tools/dev.py", "build", "--platform", "linux-x64", "--out", str(out)]
        subprocess.run([sys.executable, *build], cwd=ROOT, check=True, timeout=600)
        (archive,) = out.glob("*.zip")

    def run(script, folder, *options):
        arguments = [*options, "-P", HERE / script, "--", Path(archive).resolve(), folder]
        log = run_blender(folder / "user", "--enable-event-simulate", *arguments)
        return json.loads((folder / "seen.json").read_text()) | {"log": log}

    return run
