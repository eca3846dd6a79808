import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from facewright.formats.c3d import write_c3d
from facewright.formats.curves_csv import read_curves
from facewright.pipeline.batch.job_template import write_job_template
from facewright.pipeline.batch.tasks import Plan, TakePlan

ODD = (
    "{{Param.Plan}} $(touch ran) 'é\U0001f600; --x" if os.name == "posix" else "{{Param.Plan}} %x%"
)


def openjd(*arguments, cwd):
    command = [sys.executable, "-m", "openjd", *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", timeout=300)
    return done.returncode, done.stdout + done.stderr


@pytest.fixture
def batch(facewright, solved, tmp_path):
    """Return a function that writes a job of these takes with a saved binding."""

    def write(takes, out, template, *more):
        options = ["--rig", solved / "rig.npz", "--binding", solved / "binding.json", *more]
        outcome = facewright("batch", *takes, *options, "--out", out, "--openjd", template)
        assert outcome.status == 0, outcome.err

    return write


def test_a_farm_delivers_the_good_takes_and_reports_the_bad(batch, solved, take, tmp_path):
    folder = tmp_path / ODD
    folder.mkdir()
    good, bad, out = folder / f"{ODD}.c3d", folder / "bad.c3d", folder / "out"
    shutil.copy(solved / "take.c3d", good)
    write_c3d(bad, take)
    template = folder / f"{ODD}.yaml"
    batch([bad, good], out, template, "--pictures", "0")
    bad.write_bytes(bad.read_bytes()[:5000])  # after preflight has passed it

    assert openjd("check", template, cwd=tmp_path)[0] == 0
    status, log = openjd("run", template, cwd=tmp_path)
    assert status == 1 and "1 of 2 takes failed" in log, log
    delivered, alone = read_curves(out / f"{ODD}.csv"), read_curves(solved / "solved.csv")
    np.testing.assert_allclose(delivered.values, alone.values, atol=0.02)
    first, second = json.loads((out / "report.json").read_text())["takes"]
    assert (first["name"], second["name"], second["failures"]) == ("bad", ODD, [])
    assert "cut off" in first["failures"][0]["message"]
    assert (out / "report.html").exists() and (out / "failures/bad/failure.json").exists()
    assert not list(tmp_path.rglob("ran"))


def test_steps_can_be_repeated_and_share_the_rig(batch, facewright, solved, tmp_path):
    batch([solved / "solved.csv"], "out", "job.json")
    plan = tmp_path / "job.plan.json"
    assert "prepared: 1" in facewright("job", "prepare", plan).out
    assert "prepared: 0" in facewright("job", "prepare", plan).out
    assert "done" in facewright("job", "takes", plan).out
    assert "reused" in facewright("job", "takes", plan).out
    assert facewright("job", "report", plan, "--pictures", "0").status == 0
    assert "no take 2" in facewright("job", "takes", plan, "--first", "2").err
    assert "not a job's plan" in facewright("job", "takes", "job.json").err
    shutil.rmtree(tmp_path / "out")
    assert "cannot see" in facewright("job", "takes", plan).err


@pytest.mark.parametrize("count", [1, 257, 4510])
def test_every_take_is_in_exactly_one_task(tmp_path, count):
    from openjd.model import (
        ParameterValue,
        StepParameterSpaceIterator,
        create_job,
        decode_job_template,
    )

    take = TakePlan("a", (tmp_path / "a.c3d",))
    plan = Plan(tmp_path, tuple(replace(take, name=str(n)) for n in range(count)), name=ODD * 20)
    write_job_template(plan, tmp_path / "job.json")
    stored = json.loads((tmp_path / "job.json").read_text(encoding="utf-8"))
    template = decode_job_template(template=stored)
    values = {
        each.name: ParameterValue(type=each.type.value, value=str(each.default))
        for each in template.parameterDefinitions
    }
    step = create_job(job_template=template, job_parameter_values=values).steps[1]
    size = int(step.script.actions.onRun.args[-1])
    tasks = StepParameterSpaceIterator(space=step.parameterSpace)
    firsts = [int(task["FirstTake"].value) for task in tasks]
    numbers = [n for first in firsts for n in range(first, min(first + size, count + 1))]
    assert numbers == list(range(1, count + 1)) and len(firsts) < 200
