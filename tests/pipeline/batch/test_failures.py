# ruff: noqa: F811
import errno
import json
import shutil
from types import SimpleNamespace

import pytest

from facewright.core.errors import FacewrightError
from facewright.pipeline.batch.run import run_plan
from facewright.pipeline.batch.stages import export as export_stage
from facewright.pipeline.batch.tasks import Problem
from facewright.tests.engine_fixtures import export, ran, shoot, tables  # noqa: F401


def test_a_bad_take_fails_alone_and_is_replayed_from_its_copies(shoot, facewright):
    sources = shoot.takes(2)
    sources[0].write_bytes(sources[0].read_bytes()[:700])
    plan = shoot.plan([*sources, shoot.folder / "absent.c3d"])
    record = run_plan(plan)
    assert [take.status for take in record.takes] == ["failed", "done", "failed"]
    assert set(tables(shoot.out)) == {"t1.csv"}
    (failure,) = record.takes[0].failures
    assert (failure.node, failure.folder) == ("solve", shoot.out / "failures" / "t0")
    assert failure.message in (failure.folder / "error.txt").read_text()
    progress = json.loads((shoot.out / ".facewright" / "progress.json").read_text())
    assert (progress["state"], progress["done"], progress["failed"]) == ("done", 3, 2)

    shoot.take("t0")
    elsewhere = shutil.copytree(failure.folder, shoot.folder / "sent" / "to" / "t0")
    for folder in (failure.folder, elsewhere):
        replayed = facewright("replay", folder)
        assert replayed.status == 1 and failure.message in replayed.err
    assert facewright("replay", failure.folder, "--originals").status == 0
    assert (failure.folder / "replay" / "t0.csv").exists() and not (shoot.out / "t0.csv").exists()
    assert not run_plan(shoot.plan(sources)).failed
    assert not failure.folder.exists()


def test_a_bug_in_one_branch_leaves_the_other(shoot, facewright):
    mine = shoot.own("def stage(curves):\n    return 1 / 0", ("solve",))
    tasks = shoot.solve(), mine, export("mine", "late", suffix="_b"), export()
    (take,) = run_plan(shoot.plan(shoot.captures(1), *tasks), workers=0).takes
    (failure,) = take.failures
    assert failure.kind == "bug" and "mine.py, line 2" in failure.message
    assert list(take.nodes) == ["solve", "export"]
    assert "Traceback" not in facewright("replay", failure.folder).err
    assert "return 1 / 0" in facewright("replay", failure.folder, "--traceback").err


def test_a_bad_rig_is_kept_once_for_all_its_takes(shoot):
    shoot.rig.write_bytes(b"nothing")
    record = run_plan(shoot.plan(shoot.takes(2)))
    assert all("'rig.npz' is cut off" in take.failures[0].message for take in record.takes)
    first, second = shoot.out.glob("failures/*/inputs/*/rig.npz")
    assert first.samefile(second) and not first.samefile(shoot.rig)


def test_only_fatal_problems_stop_takes(shoot, facewright):
    plan = shoot.plan(shoot.captures(2))
    problems = [Problem("t0", "No.", "Fix it."), Problem("t1", "Odd.", fatal=False)]
    record = run_plan(plan, problems)
    assert ran(record) == [[], ["solve", "export"]]
    assert record.takes[0].failures[0].message == "No. Fix it."
    assert "No. Fix it." in facewright("replay", shoot.out / "failures" / "t0").err
    with pytest.raises(FacewrightError, match="Never"):
        run_plan(plan, [Problem(None, "Never.")])


def test_an_input_that_changes_meanwhile_is_not_cached(shoot):
    (source,) = shoot.takes(1)
    mine = shoot.own("def stage(take, path): open(path, 'ab').write(bytes(512))", path=str(source))
    (take,) = run_plan(shoot.plan([source], mine), workers=0).takes
    assert "changed during the run" in take.failures[0].message and not take.nodes


def test_a_full_disk_is_called_that_and_stops_the_run(shoot, monkeypatch):
    def fill(path, curves):
        path.write_text("time,")
        raise OSError(errno.ENOSPC, "No space left on device")

    plan = shoot.plan(shoot.captures(2))
    with monkeypatch.context() as patch:
        patch.setattr(export_stage, "write_curves", fill)
        (failure,) = run_plan(plan).takes[0].failures
        assert failure.kind == "disk full" and "disk is full" in failure.message
        patch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
        with pytest.raises(FacewrightError, match="is full"):
            run_plan(plan)
    assert all("inputs" in path.parts for path in shoot.out.rglob("*.csv"))
    assert ran(run_plan(plan)) == [["export"], ["export"]]


def test_replay_refuses_what_is_not_a_failure(tmp_path, facewright):
    for record, message in ((None, "not a take's"), ("{", "damaged"), ('{"version": 9}', "Update")):
        if record:
            (tmp_path / "failure.json").write_text(record)
        refused = facewright("replay", tmp_path)
        assert refused.status == 1 and message in refused.err
