"""The gaze that was tracked for the scene's take."""

import numpy as np
from bpy.types import Scene

from ...core.rig.curves import ControlCurves
from .array_blocks import block_arrays, new_block, release_block
from .record import stored_record
from .storage import take_infos

_KEY = "gaze"


def store_gaze(scene: Scene, gaze: ControlCurves, summary: str) -> None:
    """Keep the gaze of the take that has just been stored."""
    forget_gaze(scene)
    block = new_block({"names": np.array(gaze.names), "times": gaze.times, "values": gaze.values})
    block["info"] = {"take_token": take_infos(scene)[0].token, "summary": summary}
    stored_record(scene)[_KEY] = block


def forget_gaze(scene: Scene) -> None:
    if block := stored_record(scene, create=False).get(_KEY):
        del stored_record(scene)[_KEY]
        release_block(block)


def gaze_summary(scene: Scene) -> str:
    """Return what the panel says of the present take's gaze; nothing if it has none."""
    block, takes = stored_record(scene, create=False).get(_KEY), take_infos(scene)
    current = block and takes and block["info"]["take_token"] == takes[0].token
    return str(block["info"]["summary"]) if current else ""


def load_gaze(scene: Scene) -> ControlCurves | None:
    if not gaze_summary(scene):
        return None
    arrays = block_arrays(stored_record(scene)[_KEY])
    return ControlCurves(tuple(arrays["names"].tolist()), arrays["times"], arrays["values"])
