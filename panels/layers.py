"""The Layers panel: the fade of the next drag, the layers, and the edited frames of one."""

from typing import Any

from bpy.types import Context

from ..facial_addon.properties import current_face
from ..facial_addon.scene.layer_fades import SAME_FRAME
from ..facial_addon.scene.layers import Layer, list_layers
from ..facial_addon.slider_properties import sliders_to_draw
from .base import FacePanel, paragraph

_ICONS = {"EDIT": "KEYFRAME_HLT", "ADD": "SELECT_EXTEND", "REPLACE": "SELECT_SET"}
_SHOWN_EDITS = 8  # around the current frame


class FACEWRIGHT_PT_layers(FacePanel):
    bl_label = "Layers"

    def draw(self, context: Context) -> None:
        layout, face = self.form(), current_face(context)
        options = context.scene.facewright_layers
        if face:
            sliders_to_draw(context, face)  # with that list, the layers are found quickly
        layers = list_layers(face) if face else []
        column = layout.column(align=True)
        column.prop(options, "fade_before", text="Fade Before")
        column.prop(options, "fade_after")
        if layers:
            rows = layout.box().column(align=True)
            for layer in reversed(layers):
                _draw_row(rows.row(align=True), layer)
        else:
            paragraph(layout, context, "A drag on a solved take goes on a layer.", "INFO")
        layout.operator("facewright.add_layer", icon="ADD")
        for layer in (each for each in layers if each.active):
            layout.prop(options, "layer_name")
            layout.prop(options, "strength")
            _draw_edits(layout, layer, context.scene.frame_current_final)
        for take in dict.fromkeys(layer.other_take for layer in layers if layer.other_take):
            text = f"Marked layers were made on '{take}', and not on this take."
            paragraph(layout, context, text, "ERROR")
        if layers:
            row = layout.row(align=True)
            row.operator("facewright.update_layers", text="Update", icon="FILE_REFRESH")
            row.operator("facewright.flatten_layers", icon="NLA_PUSHDOWN")


def _draw_row(row: Any, layer: Layer) -> None:
    icon = "HIDE_ON" if layer.muted else "HIDE_OFF"
    mute = row.operator("facewright.set_layer", text="", icon=icon, emboss=False)
    mute.layer, mute.mute = layer.name, not layer.muted
    row.operator(
        "facewright.select_layer",
        text=layer.name,
        translate=False,
        icon="ERROR" if layer.other_take else _ICONS[layer.mode],
        emboss=layer.active,
        depress=layer.active,
    ).layer = layer.name
    row.operator("facewright.remove_layer", text="", icon="X", emboss=False).layer = layer.name


def _draw_edits(layout: Any, layer: Layer, now: float) -> None:
    earlier = sum(edit.frame < now for edit in layer.edits)
    start = max(min(earlier - _SHOWN_EDITS // 2, len(layer.edits) - _SHOWN_EDITS), 0)
    column = layout.column(align=True)
    for edit in layer.edits[start : start + _SHOWN_EDITS]:
        row, here = column.row(align=True), abs(edit.frame - now) < SAME_FRAME
        text = f"{edit.frame:g}  ({edit.first:g} to {edit.last:g})"
        for button in (
            row.operator("facewright.jump_to_edit", text=text, depress=here),
            row.operator("facewright.refade_edit", text="", icon="SMOOTHCURVE"),
            row.operator("facewright.remove_edit", text="", icon="X"),
        ):
            button.layer, button.frame = layer.name, edit.frame
    if len(layer.edits) > _SHOWN_EDITS:
        column.label(text=f"The nearest {_SHOWN_EDITS} of {len(layer.edits)} edits")


CLASSES = (FACEWRIGHT_PT_layers,)
