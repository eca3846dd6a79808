"""Run a batch on two workers from the installed zip: cancel it, finish it, and load a take."""

import sys
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))
from driving import (
    OUT,
    call,
    install,
    module,
    open_panels,
    play,
    screenshot,
    seen,
    vertices,
    wait_for,
    window,
)


def set_up():
    call("open_sample_scene")
    yield from (None, None, None)
    shoot, whole = OUT / "shoot", module("sample_scenes.take").sample_take()
    shoot.mkdir()
    for number in range(3):
        rows = slice(100 * number, 100 * number + 300)
        take = replace(whole, positions=whole.positions[rows], status=whole.status[rows])
        module("formats.c3d").write_c3d(shoot / f"sc0{number}.c3d", take)
    (shoot / "cut.c3d").write_bytes((shoot / "sc00.c3d").read_bytes()[:4000])
    call("add_batch_takes", directory=str(shoot))
    options = window().scene.facewright_batch
    options.out, options.workers = str(OUT / "out"), 2
    yield from open_panels("batch_options", alone=True)


def run():
    session = module("facial_addon.batch_session")
    call("run_batch")
    yield from wait_for(
        lambda: session.last_run().progress() or not session.active_run(), "a start"
    )
    yield from screenshot("running")
    call("cancel_batch")
    seen["canceled"] = session.last_run().outcome()[1]
    call("run_batch")
    yield from wait_for(lambda: not session.active_run(), "the batch")
    seen["outcome"] = session.last_run().outcome()[1]
    seen["printed"] = session.last_run().launch.log.read_text()
    yield from screenshot("finished")


def load():
    window().scene.frame_set(40)
    before = vertices()
    call("load_batch_take", take="sc01")
    seen["moved"] = float(abs(vertices() - before).max())
    yield from screenshot("loaded")


play(install, set_up, run, load)
