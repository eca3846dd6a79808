"""Lip-sync a recording with the installed zip, and store a viseme."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))
from driving import (
    OUT,
    call,
    face,
    install,
    module,
    open_panels,
    play,
    screenshot,
    seen,
    wait_for,
    window,
)


def speak():
    call("open_sample_scene")
    yield from (None, None)
    yield from open_panels("lip_sync_visemes", "lip_sync_settings", alone=True)
    call("lip_sync", "INVOKE_DEFAULT", filepath=str(OUT / "line.wav"), text="Mary rolled 1 barrel")
    yield from wait_for(lambda: len(window().scene.timeline_markers), "the markers")
    seen["markers"] = [marker.name for marker in window().scene.timeline_markers]
    window().scene.frame_set(13)
    yield from screenshot("line")


def edit():
    call("edit_viseme", viseme="OH")
    yield from screenshot("viseme")
    call("store_viseme")
    yield from (None, None)
    seen["visemes"] = list(module("facial_addon.scene.speech_record").stored_visemes(face()).poses)


play(install, speak, edit)
