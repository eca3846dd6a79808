# ruff: noqa: F811
import json
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import psutil
import pytest

from facewright.core.errors import FacewrightError
from facewright.pipeline.batch import cluster, cluster_size
from facewright.pipeline.batch.cache_keys import Planner
from facewright.pipeline.batch.cache_store import Store
from facewright.pipeline.batch.run import run_plan
from facewright.pipeline.batch.worker import Job
from facewright.tests.engine_fixtures import export, ran, shoot, tables  # noqa: F401

# Holds one take in the middle of its work, the first time, and says in which process.
HELD = """
import os, pathlib, time
def stage(curves, take, sign):
    sign = pathlib.Path(sign)
    if take == "t2" and not sign.exists():
        sign.with_suffix(".new").write_text(str(os.getpid()))
        sign.with_suffix(".new").rename(sign)
        time.sleep(120)
"""
CRASHING = """
import json, os, psutil, threadpoolctl
def stage(curves, take, notes):
    if take == "t1":
        os._exit(1)
    ours = psutil.Process(), psutil.Process().parent()
    hosts = [c.laddr.ip for p in ours for c in p.net_connections() if c.status == "LISTEN"]
    threads = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
    with open(notes, "w") as file:
        json.dump([hosts, threads], file)
"""


def held_plan(shoot, sources):
    mine = shoot.own(HELD, ("solve",), sign=str(shoot.folder / "held"))
    return shoot.plan(sources, shoot.solve(), mine, export("mine"))


def text_of(path):
    deadline = time.monotonic() + 120
    while not (path.exists() and path.stat().st_size):
        assert time.monotonic() < deadline, f"{path.name} never appeared"
        time.sleep(0.05)
    return path.read_text()


@pytest.fixture
def start(tmp_path):
    """Start Pythons that end with the test."""
    started = []

    def python(*arguments):
        command = [sys.executable, *map(str, arguments)]
        started.append(subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL))
        return started[-1]

    yield python
    for process in started:
        process.kill()
        process.wait()


def test_a_worker_killed_mid_run_changes_no_result(shoot, start, monkeypatch):
    plan, file = held_plan(shoot, shoot.takes(4)), shoot.folder / "scheduler.json"
    local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    start("-m", "dask", "scheduler", *local, "--port", 0, "--scheduler-file", file)
    address = json.loads(text_of(file))["address"]
    with monkeypatch.context() as patch, pytest.raises(FacewrightError, match="no workers"):
        patch.setattr(cluster, "_WORKERLESS_SECONDS", 0)
        run_plan(plan, scheduler=address)

    line = "-m", "dask", "worker", address, *local, "--nthreads", 1, "--no-nanny"
    workers = {worker.pid: worker for worker in (start(*line), start(*line))}
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(run_plan, plan, scheduler=address)
        workers[int(text_of(shoot.folder / "held"))].kill()
        assert not running.result().failed
    here = run_plan(replace(plan, out=shoot.folder / "here"), workers=0)
    assert len(tables(shoot.out)) == 4 and tables(shoot.out) == tables(here.plan.out)
    assert not list((shoot.out / ".facewright" / "scratch").iterdir())


def test_a_take_that_crashes_its_worker_fails_alone(shoot):
    mine = shoot.own(CRASHING, ("solve",), notes=str(shoot.folder / "notes"))
    record = run_plan(shoot.plan(shoot.captures(3), shoot.solve(), mine, export("mine")))
    assert [take.status for take in record.takes] == ["done", "failed", "done"]
    (failure,) = record.takes[1].failures
    assert (failure.node, failure.kind) == ("mine", "crash")
    assert list(failure.folder.glob("inputs/*/t1.csv")) and "solve" in record.takes[1].nodes
    hosts, threads = json.loads((shoot.folder / "notes").read_text())
    assert set(hosts) == {"127.0.0.1"} and set(threads) == {1}


def test_a_killed_run_takes_its_workers_along_and_is_resumed(shoot, start):
    plan = held_plan(shoot, shoot.captures(4))
    script = (
        "import json, sys; from facewright.pipeline.batch import run, tasks;"
        "run.run_plan(tasks.Plan.from_json(json.load(open(sys.argv[1]))), workers=1)"
    )
    process = start("-c", script, shoot.saved(plan))
    worker = psutil.Process(int(text_of(shoot.folder / "held")))
    process.kill()
    process.wait()
    deadline = time.monotonic() + 60
    with pytest.raises(psutil.NoSuchProcess):
        while time.monotonic() < deadline:
            if worker.status() == psutil.STATUS_ZOMBIE:
                raise psutil.NoSuchProcess(worker.pid)
            time.sleep(0.05)
    before = tables(shoot.out)
    left = {path.name for path in shoot.out.iterdir()} - {".facewright"}
    assert before and left == {*before, *(f"{name}.json" for name in before)}

    record = run_plan(plan, workers=0)
    assert {f"{t.take.name}.csv" for t in record.takes if t.status == "reused"} == set(before)
    assert ran(record)[2] == ["mine", "export"]
    assert len(tables(shoot.out)) == 4 and before.items() <= tables(shoot.out).items()
    assert not list((shoot.out / ".facewright" / "scratch").iterdir())


def test_a_scheduler_that_is_not_there_is_named(shoot, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        port = unanswered.getsockname()[1]
        for address in (f"tcp://127.0.0.1:{port}", f"pigeon://127.0.0.1:{port}", "127.0.0.1:x"):
            with pytest.raises(FacewrightError, match=f"No Dask scheduler answers at '{address}'"):
                run_plan(shoot.plan(shoot.takes(1)), scheduler=address)


def test_workers_start_only_when_they_pay(shoot, monkeypatch):
    monkeypatch.setattr(cluster_size, "_room", lambda: 4)
    plan, store = shoot.plan(shoot.takes(1)), Store.of(shoot.out)
    (work,) = Planner(plan, store).works(plan.takes)
    job, count = Job(work.take, tuple(work.steps), store, "run"), cluster_size.local_workers
    assert [count([job] * takes, None, False) for takes in (0, 5, 500)] == [0, 0, 4]
    assert [count([job] * 2, asked, False) for asked in (0, 1, 8)] == [0, 0, 2]
    assert count([job], None, was_killed=True) == 1
    monkeypatch.setattr(cluster_size, "_room", lambda: 1)
    assert [count([job] * 500, asked, False) for asked in (None, 1)] == [1, 0]
