"""Track dots from the installed zip, go to the doubtful one, and fix it with a click."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))
from driving import (
    OUT,
    call,
    click,
    install,
    module,
    open_panels,
    play,
    screenshot,
    seen,
    wait_for,
    window,
)


def tracks():
    return module("facial_addon.scene.dots_record").load_tracks(window().scene)


def track():
    options = window().scene.facewright_dots
    options.left, options.right = str(OUT / "left"), str(OUT / "right")
    call("load_dot_model", filepath=str(OUT / "dots.npz"))
    call("track_dots")
    yield from open_panels("dot_model", alone=True)
    call("next_doubtful_dot", "INVOKE_DEFAULT")
    yield from screenshot("doubtful")
    seen["flagged_before"] = int(tracks().flagged.sum())


def fix():
    call("pick_dot", "INVOKE_DEFAULT")
    yield from (None, None)
    area = next(area for area in window().screen.areas if area.type == "IMAGE_EDITOR")
    region = next(region for region in area.regions if region.type == "WINDOW")
    across, down = map(float, (OUT / "click.txt").read_text().split())
    x, y = region.view2d.view_to_region(across, 1 - down, clip=False)
    yield from click(region.x + x, region.y + y)
    yield from wait_for(lambda: tracks().fixes, "the fix")
    yield from screenshot("fixed")
    seen["flagged_after"] = int(tracks().flagged.sum())
    seen["last"] = tracks().positions[-1, tracks().fixes[0].marker].tolist()


play(install, track, fix)
