import json
import subprocess
import sys
from dataclasses import dataclass, replace

import pytest

from facewright.formats.c3d import write_c3d
from facewright.formats.rig_file import write_rig
from facewright.pipeline.cli import main
from facewright.sample_scenes.head import sample_rig
from facewright.sample_scenes.take import sample_take


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def facewright(capfd, tmp_path, monkeypatch):
    """Run the command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return Outcome(status, *capfd.readouterr())

    return run


@pytest.fixture
def python(tmp_path):
    """Run a new Python in an empty folder; Blender's state and its exit stay out of this one."""

    def run(*arguments):
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
        return Outcome(done.returncode, done.stdout, done.stderr)

    return run


@pytest.fixture
def without_bpy(monkeypatch):
    monkeypatch.setitem(sys.modules, "bpy", None)


@pytest.fixture(scope="session")
def rig():
    return sample_rig()


@pytest.fixture(scope="session")
def take():
    whole = sample_take()
    return replace(whole, positions=whole.positions[:240], status=whole.status[:240])


@pytest.fixture(scope="session")
def inputs(tmp_path_factory, rig, take):
    """A folder with take.c3d and rig.npz."""
    folder = tmp_path_factory.mktemp("inputs")
    write_c3d(folder / "take.c3d", take)
    write_rig(folder / "rig.npz", rig)
    return folder


@pytest.fixture(scope="session")
def solved(inputs):
    """The same folder, with solved.csv and binding.json from a solve with no options."""
    arguments = ["solve", inputs / "take.c3d", "--rig", inputs / "rig.npz"]
    arguments += ["-o", inputs / "solved.csv", "--save-binding", inputs / "binding.json"]
    assert main([str(argument) for argument in arguments]) == 0
    return inputs
