"""Lines of speech, their settings, and the face's visemes."""

import math
from typing import Any

from bpy.types import Context

from ..core.errors import FacewrightError
from ..core.speech.visemes import VISEMES
from ..facial_addon.drag_properties import posed_face
from ..facial_addon.scene import speech_record
from ..facial_addon.scene.face_parts import scene_in
from ..facial_addon.scene.layers import list_layers
from ..facial_addon.scene.speech_markers import marked_lines
from ..facial_addon.scene.timing import Timing
from ..facial_addon.speech_properties import options_of
from .base import FacePanel, main_button, paragraph

_PAUSE = 0.25  # seconds, so that a line's fade leaves the frames before it alone


class FACEWRIGHT_PT_lip_sync(FacePanel):
    bl_label = "Lip Sync"

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        face: Any = posed_face(context)
        scene, lines = scene_in(context), speech_record.line_entries(face)
        main_button(
            layout, context, "facewright.lip_sync", text="Line at Playhead...", icon="SPEAKER"
        )
        after = layout.operator("facewright.lip_sync", text="Line at the End...", icon="FF")
        after.frame = scene.frame_end + math.ceil(_PAUSE * Timing.of(scene).fps)
        if not lines:
            text = "Choose a sound or its timings. It takes over only the mouth, on a layer."
            paragraph(layout, context, text)
            return
        column = layout.column(align=True)
        marked = marked_lines(scene)
        playing = {layer.name for layer in list_layers(face) if not layer.muted}
        for line in lines:
            name, row = line["name"], column.box().row(align=True)
            icon = "NONE" if speech_record.layer_name(name) in playing else "HIDE_ON"
            row.label(text=f"{line['start']:.0f}  {name}", icon=icon, translate=False)
            shown = line["key"] in marked
            icon = "MARKER_HLT" if shown else "MARKER"
            toggle = row.operator("facewright.update_lip_sync", text="", icon=icon, depress=shown)
            toggle.name, toggle.markers = name, not shown
            move = row.operator("facewright.update_lip_sync", text="", icon="TRACKING_FORWARDS")
            move.name, move.frame = name, scene.frame_current
            row.operator("facewright.remove_lip_sync", text="", icon="X").name = name
        layout.operator("facewright.update_lip_sync", icon="FILE_REFRESH")


class FACEWRIGHT_PT_lip_sync_visemes(FacePanel):
    bl_label = "Visemes"

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        face: Any = posed_face(context)
        try:
            edited, own = speech_record.edited_viseme(face), speech_record.stored_visemes(face)
        except FacewrightError:  # the parent panel says why
            return
        grid = layout.grid_flow(row_major=True, columns=5, even_columns=True, align=True)
        for name in VISEMES:
            text = f"{name}*" if own and name in own.poses else name
            button = grid.operator(
                "facewright.edit_viseme", text=text, depress=name == edited, translate=False
            )
            button.viseme = name
        if edited:
            paragraph(layout, context, f"{VISEMES[edited]}. Drag the face, then store it.")
            row = layout.row(align=True)
            row.operator("facewright.store_viseme", icon="CHECKMARK")
            row.operator("facewright.reset_visemes")
            row.operator("facewright.cancel_viseme")
            return
        layout.operator("facewright.learn_visemes", text="Learn from Take...")
        row = layout.row(align=True)
        row.operator("facewright.import_visemes", text="Import")
        row.operator("facewright.export_visemes", text="Export")
        if own:
            row.operator("facewright.reset_visemes", text="Reset All")


class FACEWRIGHT_PT_lip_sync_settings(FacePanel):
    bl_label = "Settings"

    def draw(self, context: Context) -> None:
        form, options = self.form(), options_of(context)
        for name in type(options).__annotations__:
            form.prop(options, name)


CLASSES = (FACEWRIGHT_PT_lip_sync, FACEWRIGHT_PT_lip_sync_visemes, FACEWRIGHT_PT_lip_sync_settings)
