"""A folder in which to write recipes and small takes, and ask what they would do."""

from dataclasses import replace

import pytest

from facewright.formats.takes import write_take
from facewright.pipeline.batch.preflight import preflight
from facewright.pipeline.batch.recipe import plan_from_recipe


class Studio:
    def __init__(self, folder, take):
        self.folder = folder
        self.short = replace(take, positions=take.positions[:60], status=take.status[:60])

    def write(self, name, text=""):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    def takes(self, *names, take=None):
        for name in names:
            if name.endswith(".csv"):
                self.write(name, "time,jawOpen\n0,0\n0.1,0.5\n0.2,1\n")
            else:
                write_take(self.write(name), take or self.short)

    def plan(self, text, head='takes = "takes"\nrig = "rig.npz"\n', **options):
        return plan_from_recipe(self.write("show.toml", head + text), **options)

    def tasks(self, text, **options):
        """Return each take's tasks by node, for a recipe that has nothing fatal."""
        plan = self.plan(text, **options)
        assert not [str(problem) for problem in plan.problems if problem.fatal]
        return {take.name: {task.node: task for task in take.tasks} for take in plan.takes}

    def found(self, text="", fatal=True, **options):
        """Return what preflight says of each take; None is the whole run."""
        said = {}
        for problem in preflight(self.plan(text, **options)):
            if problem.fatal == fatal:
                said[problem.take] = f"{said.get(problem.take, '')}{problem}\n"
        return said


@pytest.fixture
def studio(tmp_path, solved, take):
    for name in ("rig.npz", "binding.json"):
        (tmp_path / name).write_bytes((solved / name).read_bytes())
    return Studio(tmp_path.resolve(), take)
