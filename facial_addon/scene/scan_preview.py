"""One scan shown in the head's place.

It is an object of its own that never renders, so the head's keys and modifiers stay as they are.
The head is drawn as its bounds meanwhile, which keeps it selectable.
"""

import bpy
import numpy as np
from bpy.types import Object

from .editable import link_beside
from .part_meshes import read_neutral
from .scans import local_to_rig, read_scan_set, scan_names
from .still_mesh import still_mesh

_MARK = "facewright_scan_preview"
_HEAD_DISPLAY = "facewright_display_before_preview"


def previewed_scan(head: Object) -> str:
    return next((str(each[_MARK]) for each in _previews(head)), "")


def show_preview(head: Object, name: str) -> None:
    positions = read_scan_set(head, [name]).positions[0] / np.diag(local_to_rig(head))[:3]
    end_preview(head)
    neutral = read_neutral([head], [np.eye(4)])
    mesh = still_mesh([head], neutral, positions)
    mesh.name = "Scan Preview"
    preview = bpy.data.objects.new("Scan Preview", mesh)
    preview.parent, preview.hide_render, preview.hide_select = head, True, True
    preview[_MARK] = name
    link_beside(head, preview)
    if not head.library:
        head[_HEAD_DISPLAY], head.display_type = head.display_type, "BOUNDS"


def end_preview(head: Object) -> None:
    for preview in _previews(head):
        bpy.data.batch_remove([preview, preview.data])
    if head.get(_HEAD_DISPLAY):
        head.display_type = head.pop(_HEAD_DISPLAY)


def refresh_preview(head: Object) -> None:
    """Follow a change to the scans."""
    if (name := previewed_scan(head)) in scan_names(head):
        show_preview(head, name)
    else:
        end_preview(head)


def _previews(head: Object) -> list[Object]:
    return [each for each in head.children if each.get(_MARK)]
