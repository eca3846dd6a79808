"""Track a clip from the installed zip: cancel it with Esc, then let it run."""

import sys
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
from driving import (
    OUT,
    call,
    finished,
    in_view,
    install,
    module,
    open_panels,
    play,
    press,
    screenshot,
    seen,
)


def start():
    call("track_video", "INVOKE_DEFAULT", filepath=str(OUT / "clip.avi"))


def state(name):
    with in_view():
        return getattr(module("facial_addon.properties"), name)(bpy.context)


def track():
    call("open_sample_scene")
    yield from open_panels("track_clip", alone=True)
    seen["before"] = state("current_take").name

    start()
    yield from press("ESC")
    yield from finished()
    seen["after_esc"] = state("current_take").name

    start()
    yield from finished()
    seen["after"], seen["solved"] = state("current_take").name, bool(state("current_solve"))
    yield from screenshot("tracked")


play(install, track)
