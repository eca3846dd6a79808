"""A small shoot of simulated takes, and plans for it that need no recipe."""

import json
import shutil
from dataclasses import replace

import pytest

from facewright.formats.c3d import write_c3d
from facewright.pipeline.batch.tasks import Plan, TakePlan, Task


class Shoot:
    def __init__(self, folder, solved, take):
        self.folder, self.out, self._take = folder, folder / "out", take
        self.rig = shutil.copyfile(solved / "rig.npz", folder / "rig.npz")
        self.binding = shutil.copyfile(solved / "binding.json", folder / "binding.json")

    def takes(self, count):
        return [self.take(f"t{index}", 120 + 10 * index) for index in range(count)]

    def captures(self, count):
        """Return takes of captured curves, which cost next to nothing to solve."""
        paths = [self.folder / f"t{index}.csv" for index in range(count)]
        for index, path in enumerate(paths):
            path.write_text(f"time,jawOpen\n0,0\n0.1,0.{index}1\n0.2,1\n")
        return paths

    def take(self, name, first=120):
        rows, path = slice(first, first + 40), self.folder / f"{name}.c3d"
        whole = self._take
        write_c3d(path, replace(whole, positions=whole.positions[rows], status=whole.status[rows]))
        return path

    def solve(self, needs=(), **options):
        return Task(
            "solve", "solve", needs, options, {"rig": (self.rig,), "binding": (self.binding,)}
        )

    def own(self, code, needs=(), **options):
        """Return a task of the function `stage` in this code."""
        (file := self.folder / "mine.py").write_text(code)
        return Task("mine", "mine.py:stage", needs, options, {"code": (file,)})

    def saved(self, plan):
        (file := self.folder / "plan.json").write_text(json.dumps(plan.to_json()))
        return file

    def plan(self, sources, *tasks, **fields):
        tasks = tasks or (self.solve(), export())
        takes = tuple(TakePlan(path.stem, (path,), {}, tasks) for path in sources)
        return Plan(fields.pop("out", self.out), takes, **fields)


def export(need="solve", node="export", **options):
    return Task(node, "export", (need,), options)


def ran(record):
    return [[name for name, node in take.nodes.items() if node.ran] for take in record.takes]


def tables(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.csv")}


@pytest.fixture
def shoot(tmp_path, solved, take):
    return Shoot(tmp_path, solved, take)
