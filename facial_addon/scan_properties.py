"""Choices about scans, in `scene.facewright_scans`, and their list. The scans are on the head."""

from typing import Any

from bpy.props import CollectionProperty, IntProperty, PointerProperty, StringProperty
from bpy.types import Context, Object, PropertyGroup

from .properties import current_face
from .scene.life_size import has_odd_size
from .scene.scans import scan_head, scan_names


def scan_options(context: Context) -> Any:
    return context.scene.facewright_scans


def oddly_sized_head(context: Context) -> Object | None:
    head = current_face(context) or scan_head(context)
    return head if head and has_odd_size(head) else None


def scan_list(context: Context) -> Any:
    return context.window_manager.facewright_scans


def active_scan(context: Context) -> str:
    """Return the name that is highlighted in the list, if any."""
    head, index = scan_head(context), scan_list(context).index
    names = scan_names(head) if head else ()
    return names[min(max(index, 0), len(names) - 1)] if names else ""


class FACEWRIGHT_PG_scan_options(PropertyGroup):
    head: PointerProperty(
        type=Object,
        name="Neutral",
        description="The face at rest, whose vertices the scans share",
        poll=lambda _, candidate: candidate.type == "MESH",
    )
    skull_mask: StringProperty(
        name="Skull Mask",
        description="A vertex group of the skin that stays on the skull. With none, it is found",
    )


class FACEWRIGHT_PG_scan_row(PropertyGroup):
    """A row of the list; it has only a name."""


class FACEWRIGHT_PG_scan_list(PropertyGroup):
    rows: CollectionProperty(type=FACEWRIGHT_PG_scan_row)  # a list widget needs a collection
    index: IntProperty(name="Scan", description="Click a scan to rename or remove it")
    previewed: StringProperty()
