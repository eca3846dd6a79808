"""Dotted faces: footage, the model, and checking the tracks."""

from typing import Any

from bpy.types import Context

from ..facial_addon.dots_properties import dots_of
from ..facial_addon.scene.dots_record import model_info, tracks_info
from ..facial_addon.scene.face_parts import scene_in
from .base import SidebarPanel, fields, footage_fields, paragraph


class FACEWRIGHT_PT_dots(SidebarPanel):
    bl_label = "Dots"

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        options = dots_of(context)
        paragraph(layout, context, "Track painted dots into a marker take.")
        footage_fields(layout, options)
        layout.operator("facewright.track_dots", icon="TRACKER")
        tracks = tracks_info(scene_in(context))
        if not tracks:
            return
        paragraph(layout, context, f"{tracks['summary']}. Places to check: {tracks['flagged']}.")
        row = layout.row(align=True)
        row.operator("facewright.show_dots", text="", icon="IMAGE")
        row.operator("facewright.next_doubtful_dot", text="", icon="TRIA_LEFT").backward = True
        row.operator("facewright.next_doubtful_dot", icon="TRIA_RIGHT")
        fields(layout, options, ("frame", "marker"))
        buttons = layout.column(align=True)
        buttons.operator("facewright.pick_dot", icon="TRACKING_FORWARDS")
        buttons.operator("facewright.export_dot_film", icon="FILE_MOVIE")


class FACEWRIGHT_PT_dot_model(SidebarPanel):
    bl_label = "Model"

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        model, options = model_info(scene_in(context)), dots_of(context)
        known = f"{model['dots']} dots, from '{model['source']}'" if model else "None yet"
        paragraph(layout, context, known)
        row = layout.row(align=True)
        row.operator("facewright.train_dots")
        if model:
            row.operator("facewright.train_dots", text="Carry Over").carry_over = True
        row.operator("facewright.load_dot_model", text="", icon="IMPORT")
        row.operator("facewright.save_dot_model", text="", icon="EXPORT")
        fields(layout, options.settings, ("rest_frame", "examples", "dot_radius"))
        fields(layout, options, ("rate",))
        layout.prop(options, "use_head")


CLASSES = (FACEWRIGHT_PT_dots, FACEWRIGHT_PT_dot_model)
