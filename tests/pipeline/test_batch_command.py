# ruff: noqa: F811
import json
import sys
from pathlib import Path

import numpy as np
import pytest

from facewright.formats.curves_csv import read_curves
from facewright.pipeline.batch.run_progress import RunProgress
from facewright.pipeline.batch_summary import ProgressLine
from facewright.tests.recipe_fixtures import studio  # noqa: F401

QUICK = ("--pictures", 0)
RECIPE = """
takes = "takes"
rig = "rig.npz"
out = "out"
stages = ["solve", "fx.py:scale", "export"]
stage.scale.factor = {factor}
gain.jawOpen = {gain}
"""
SCALE = "def scale(curves, factor):\n    curves.values[:] *= factor\n    return curves\n"


@pytest.fixture(autouse=True)
def in_this_process(monkeypatch):
    """A user's stage would start a cluster for each run; test_cluster.py covers that."""
    monkeypatch.setattr("facewright.pipeline.batch.run.local_workers", lambda *_: 0)


def test_good_takes_equal_a_solve_and_a_broken_one_fails_alone(facewright, studio, solved):
    studio.takes("phone.csv")
    studio.write("broken.c3d", "not a take")
    takes = (solved / "take.c3d", "broken.c3d", "phone.csv")
    line = ("batch", *takes, "--rig", "rig.npz", "--out", "out", *QUICK)
    strict = facewright(*line, "--strict")
    assert strict.status == 1 and not (studio.folder / "out").exists()

    done = facewright(*line)
    assert done.status == 1 and "error: broken: 'broken.c3d' is not a C3D" in done.err
    assert done.out.startswith("3 takes: 2 done, 1 failed") and "1. broken" in done.out
    assert (studio.folder / "out/take.csv").read_text() == (solved / "solved.csv").read_text()
    facewright("solve", "phone.csv", "--rig", "rig.npz", "-o", "alone.csv")
    assert (studio.folder / "out/phone.csv").read_text() == (
        studio.folder / "alone.csv"
    ).read_text()

    again = facewright(*line, "--take", "phone", "--json").json
    assert [(take["name"], take["status"]) for take in again["takes"]] == [("phone", "reused")]


def test_several_rigs_are_characters_named_after_their_files_or_folders(facewright, studio):
    def folders(*rigs):
        line = [word for rig in rigs for word in ("--rig", rig)]
        (take,) = facewright("batch", "a.csv", *line, "-o", "out", "--plan", "--json").json["takes"]
        return [task["options"]["folder"] for task in take["tasks"] if task["stage"] == "export"]

    studio.takes("a.csv")
    for copy in map(Path, ("wolf.v2.npz", "ann/rig.npz", "bo/rig.npz")):
        copy.parent.mkdir(exist_ok=True)
        copy.hardlink_to("rig.npz")
    assert folders("rig.npz", "wolf.v2.npz") == ["rig", "wolf.v2"]
    assert folders("ann/rig.npz", "bo/rig.npz") == ["ann", "bo"]
    twice = facewright("batch", "a.csv", "--rig", "rig.npz", "--rig", "rig.npz", "-o", "out")
    assert twice.status == 1 and "same name" in twice.err


def test_the_plan_says_what_a_run_then_does_and_why(facewright, studio):
    def run(*options):
        return facewright("batch", "show.toml", *QUICK, *options, "--json").json["takes"][0]["ran"]

    def why(*options):
        (take,) = facewright("batch", "show.toml", "--plan", "--json", *options).json["takes"]
        return {task["node"]: task["run"] for task in take["tasks"] if task["run"]}

    def jaw():
        curves = read_curves(studio.folder / "out/a.csv")
        return curves.values[-1, curves.names.index("jawOpen")]

    studio.takes("takes/a.csv")
    studio.write("fx.py", SCALE)
    studio.write("show.toml", RECIPE.format(factor=0.5, gain=1))
    text = facewright("batch", "show.toml", "--plan").out
    assert "scale   <- solve  fx.py    run: new" in text and not (studio.folder / "out").exists()
    assert run() == ["solve", "scale", "export"] and np.isclose(jaw(), 0.5)
    assert why() == {} and run() == []

    studio.write("show.toml", RECIPE.format(factor=0.25, gain=0.5))
    assert why("--from", "scale") == {"scale": "factor changed", "export": "follows"}
    assert run("--from", "scale") == ["scale", "export"] and np.isclose(jaw(), 0.25)
    assert why()["solve"] == "gain.jawOpen changed"
    assert run() == ["solve", "scale", "export"] and np.isclose(jaw(), 0.125)

    studio.write("fx.py", f"{SCALE}# edited")
    assert why("--only", "scale") == {"scale": "'fx.py' changed"}
    studio.write("fx.py", SCALE)
    assert facewright("batch", "show.toml", "--prune", "--json").json["results"] > 0
    (studio.folder / "out/a.csv").unlink()
    assert why() == {"export": "a delivery is missing or was edited"} and run() == ["export"]
    assert run("--only", "solve", "--force") == ["solve"]


def test_a_failure_while_running_is_named_with_its_replay(facewright, studio):
    studio.takes("takes/a.csv")
    studio.write("fx.py", "def scale(curves, factor):\n    raise ValueError('no luck')")
    studio.write("show.toml", RECIPE.format(factor=1, gain=1))
    done = facewright("batch", "show.toml", *QUICK)
    assert done.status == 1 and "no luck" in done.err and "Traceback" not in done.err
    assert "facewright replay" in done.out


def test_deliveries_beside_their_takes_do_not_become_takes(facewright, studio):
    studio.takes("takes/a.c3d")
    line = ("batch", "takes", "--rig", "rig.npz", "--binding", "binding.json", "--out", "takes")
    assert facewright(*line, *QUICK).status == 0
    again = facewright(*line, *QUICK)
    assert again.out.startswith("1 take: 1 up to date") and not again.err


def test_a_farm_gets_only_the_good_takes(facewright, studio):
    studio.takes("a.c3d")
    line = ("batch", "a.c3d", "b.c3d", "--rig", "rig.npz", "--out", "out", "--openjd", "job.json")
    done = facewright(*line, "--json")
    assert done.status == 1 and json.loads(done.out)["takes"] == ["a"]
    assert json.loads((studio.folder / "job.json").read_text())["steps"]
    assert not (studio.folder / "out/a.csv").exists()


def test_a_missing_rig_runs_nothing(facewright, studio):
    studio.takes("a.c3d")
    done = facewright("batch", "a.c3d", "--rig", "no.npz", "--out", "out")
    assert done.status == 1 and "There is no rig" in done.err
    assert not (studio.folder / "out").exists()


@pytest.mark.parametrize(
    "line",
    [
        "a.c3d --rig rig.npz",
        "a.toml b.c3d",
        "a.toml --workers 0",
        "a.toml --plan --prune",
        "a.toml --prune --take a",
        "a.toml --openjd job.json --workers 2",
    ],
)
def test_contradictions_are_bad_usage(facewright, line):
    assert facewright("batch", *line.split()).status == 2


def test_the_time_left_is_guessed_from_takes_that_really_ran(capsys, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr("time.monotonic", lambda: clock[0])
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with ProgressLine() as line:
        for done in range(1, 55):
            clock[0] += 0 if done <= 50 else 2  # the first 50 were up to date
            line.show(RunProgress(64, done, 1, "sc12"))
    shown = capsys.readouterr().err.split("\r")
    assert shown[-3].strip() == "54 of 64 takes, 1 failed, about 20 s left: sc12"
    assert not shown[-2].strip()
