"""Sound and reference video."""

from typing import Any

from bpy.types import Context, UILayout

from ..facial_addon.sync_properties import SyncChoices
from .base import SidebarPanel


class FACEWRIGHT_PT_media(SidebarPanel):
    bl_label = "Sound and Video"

    def draw(self, context: Context) -> None:
        layout, choices = self.form(), context.scene.facewright_sync
        layout.prop(choices, "reference", placeholder="The scene's take")
        layout.prop(choices, "method")
        if choices.method == "TIMECODE":
            column = layout.column(align=True)
            for name in ("take_timecode", "media_timecode", "rate"):
                column.prop(choices, name, placeholder="From the file")
        elif choices.method == "CLAP":
            _optional(layout, choices, "clap_frame", "In Take")
            _optional(layout, choices, "clap_time", "In Media")
        buttons = layout.column(align=True)
        for name, icon in (("add_sound", "SOUND"), ("add_reference_video", "FILE_MOVIE")):
            button = buttons.operator(f"facewright.{name}", icon=icon)
            # Fields that are hidden must have no effect.
            shown = ("reference",) if choices.method == "AUTO" else SyncChoices.__annotations__
            for field in shown:
                setattr(button, field, getattr(choices, field))


def _optional(layout: UILayout, choices: Any, name: str, heading: str) -> None:
    row = layout.row(heading=heading)
    row.prop(choices, f"use_{name}", text="")
    value = row.row()
    value.active = getattr(choices, f"use_{name}")
    value.prop(choices, name, text="")


CLASSES = (FACEWRIGHT_PT_media,)
