"""Captured curves: the import's options, and what the last one matched."""

from pathlib import PurePath
from typing import Any

from bpy.types import Context, UILayout

from ..facial_addon.capture_properties import capture_options, draw_switches
from .base import FacePanel, paragraph
from .solve_options import draw_head_target

_SHOWN_NAMES = 40


class FACEWRIGHT_PT_captures(FacePanel):
    bl_label = "Captured Curves"

    def draw(self, context: Context) -> None:
        layout, options = self.layout, capture_options(context)
        row = layout.row(align=True)
        row.operator("facewright.import_capture", text="Import Curves...", icon="IMPORT")
        if options.source_path:
            again = row.operator("facewright.import_capture", text="", icon="FILE_REFRESH")
            again.filepath = options.source_path

        form = layout.column()
        draw_switches(form, context)
        if options.use_head:
            draw_head_target(form, context)
        form.prop(options, "neutral_path", text="Neutral File")
        row = form.row(align=True)
        row.prop(options, "name_map_path")
        row.operator("facewright.save_name_map", text="", icon="FILE_TICK")
        for entry in options.gains:
            row = layout.row(align=True)
            row.prop(entry, "gain", text=entry.name, translate=False)
            remove = row.operator("facewright.set_capture_gain", text="", icon="X")
            remove.channel, remove.gain = entry.name, 1
        layout.operator("facewright.set_capture_gain", text="Add a Gain...")

        if options.source_path:
            box = layout.box()
            box.label(text=PurePath(options.source_path).name, icon="CHECKMARK", translate=False)
            paragraph(box, context, options.summary)
            _draw_names(box, "channels", "Unused channels", options.unmatched_channels)
            _draw_names(box, "controls", "Controls not driven", options.unmatched_controls)


def _draw_names(layout: UILayout, key: str, title: str, rows: Any) -> None:
    if not rows:
        return
    header, body = layout.panel(f"facewright_unmatched_{key}", default_closed=len(rows) > 6)
    header.label(text=f"{title}: {len(rows)}")
    if body:
        column = body.column(align=True)
        for row in rows[:_SHOWN_NAMES]:
            unit = f"  ({row.action_unit})" if row.action_unit else ""
            column.label(text=row.name + unit, translate=False)
        if hidden := len(rows[_SHOWN_NAMES:]):
            column.label(text=f"and {hidden} more")


CLASSES = (FACEWRIGHT_PT_captures,)
