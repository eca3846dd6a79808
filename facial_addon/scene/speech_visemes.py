"""Show a viseme on the face, so that it can be edited with the drag tool or the sliders.

It is a layer that takes over the face, beneath an empty one that catches the edits. Both go when
the editing ends, so the animation is never touched.
"""

import json
from collections.abc import Mapping, Sequence

from bpy.types import Object

from ...core.rig.poses import AT_REST
from . import layers
from .controls import control_names
from .live_pose import read_pose, set_pose
from .speech_record import speech_record


def show_viseme(
    face: Object, viseme: str, pose: Mapping[str, float], controls: Sequence[str]
) -> None:
    """Show the pose alone on these controls."""
    end_editing(face)
    before, listed = read_pose(face, controls).tolist(), layers.list_layers(face)
    shown = f"Viseme: {viseme}"
    layers.set_pose_layer(face, shown, pose, dict.fromkeys(controls, 1.0), "REPLACE")
    muted = [each.name for each in listed if not each.muted and each.mode != "REPLACE"]
    for name in muted:
        layers.change_layer(face, name, mute=True)
    state = {
        "layers": [layers.new_edit_layer(face, "Viseme Edits"), shown],
        "muted": muted,
        "active": next((each.name for each in listed if each.active), ""),
        "pose": dict(zip(controls, before, strict=True)),
    }
    speech_record(face)["editing"] = {"viseme": viseme, "state": json.dumps(state)}


def shown_pose(face: Object, controls: Sequence[str]) -> dict[str, float]:
    values = zip(controls, read_pose(face, controls).tolist(), strict=True)
    return {name: round(value, 4) for name, value in values if abs(value) > AT_REST}


def end_editing(face: Object) -> None:
    """Put the face back as it was, if it shows a viseme."""
    editing = speech_record(face, create=False).get("editing")
    if not editing:
        return
    state = json.loads(editing["state"])
    for name in state["layers"]:
        layers.remove_layer(face, name)
    del speech_record(face)["editing"]
    present = {layer.name for layer in layers.list_layers(face)}
    for name in present.intersection(state["muted"]):
        layers.change_layer(face, name, mute=False)
    if state["active"] in present:
        layers.select_layer(face, state["active"])
    known = set(control_names(face))
    pose = {name: value for name, value in state["pose"].items() if name in known}
    set_pose(face, list(pose), list(pose.values()))  # for sliders that have no keys
