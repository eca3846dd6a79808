"""What is known of a head's deformer without decoding it. Quick, and safe in draw code."""

import zlib
from typing import Any

from bpy.types import Context, Object

from .bulk import read_floats
from .deformer_rig_parts import rigged_head
from .face_parts import scene_of
from .record import check_version, stored_record
from .scans import scan_head, scans_token

VERSION = 1
FIX = "facewright_fix"  # on the copy of a head that is being sculpted


def deformer_head(context: Context) -> Object | None:
    """Return the head whose rig or fix is active, or else the neutral being worked on."""
    active: Any = context.view_layer.objects.active
    if active and FIX in active and (head := active[FIX].get("head")):
        found: Object = head
        return found
    return rigged_head(active) or scan_head(context)


def deformer_block(head: Object) -> Any:
    """Return the text block that holds the model and its `info`, or None."""
    block = stored_record(head, create=False).get("deformer")
    if block is not None:
        check_version(block, VERSION, head)
    return block


def why_out_of_date(head: Object) -> str:
    """Return what has changed since the head's deformer was trained, if anything."""
    info = deformer_block(head)["info"]
    if info["scans_token"] != scans_token(head):
        return "The scans have changed since training."
    if head.mode != "EDIT" and info["neutral_token"] != neutral_token(head):
        return "The head's mesh has changed since training."
    return ""


def neutral_token(head: Any) -> str:
    return str(zlib.crc32(read_floats(head.data.vertices, "co", 3).tobytes()))


def stored_holes(head: Object) -> Any:
    """Return the `action` that was searched and the holes `found`, unless the model is newer."""
    holes, block = stored_record(head, create=False).get("deformer_holes"), deformer_block(head)
    return holes if holes and block and holes["model"] == block["token"] else None


def open_fix(head: Object) -> Object | None:
    """Return the copy of the head that is being sculpted."""
    copies = (each for each in scene_of(head).objects if each.get(FIX))
    return next((each for each in copies if each[FIX].get("head") == head), None)
