"""The markers and their binding, landmarks, and the neutral."""

from typing import Any

import bpy
from bpy.types import Context, UILayout

from ..core.solve.binding import MarkerBinding, Role
from ..facial_addon import properties
from ..facial_addon.scene import storage
from ..facial_addon.scene.face_parts import scene_in
from .base import TakePanel, mirror_names, paragraph
from .solve import fit_is_unsure

_LANDMARKS = 3
_ROLE_ICONS: dict[int, Any] = {
    Role.FACE: "RADIOBUT_ON",
    Role.HEAD: "SNAP_FACE",
    Role.EXCLUDED: "X",
}


class FACEWRIGHT_UL_markers(bpy.types.UIList):
    def draw_item(
        self,
        context: Context,
        layout: UILayout,
        data: Any,
        item: Any,
        icon: Any,
        active_data: Any,
        active_property: Any,
        index: Any,
        flt_flag: Any,
    ) -> None:
        face, binding = properties.current_face(context), properties.current_binding(context)
        if face is None or binding is None or item.name not in binding.names:
            layout.label(text=item.name, translate=False)
            return
        marker = binding.index(item.name)
        row = layout.split(factor=0.68)
        pin: Any = "PINNED" if binding.placed[marker] and binding.on_face[marker] else None
        row.label(text=item.name, icon=pin or _ROLE_ICONS[binding.roles[marker]], translate=False)
        solve = storage.load_solve(face) if properties.current_solve(context) else None
        if solve and item.name in solve.marker_residuals:
            figure = row.row()
            figure.alignment = "RIGHT"
            figure.label(text=f"{1000 * solve.marker_residuals[item.name]:.1f} mm")


class FACEWRIGHT_PT_markers(TakePanel):
    bl_label = "Markers"

    def draw(self, context: Context) -> None:
        layout, options = self.layout, properties.options_of(context)
        binding = properties.current_binding(context)
        unsure = fit_is_unsure(context)
        shown = layout.row(align=True)
        shown.prop(options, "show_markers", text="", icon="HIDE_OFF")
        details = shown.row(align=True)
        details.active = options.show_markers
        for name in ("show_places", "show_names", "show_raw"):
            details.prop(options, name, toggle=True)
        if binding or unsure or options.landmarks or options.show_raw:
            _draw_list(layout, context)
        if unsure or options.landmarks or options.show_raw:
            _draw_landmarks(layout.box(), context, unsure)
        if binding and (marker := properties.active_marker(context)):
            _draw_marker(layout, context, binding, marker)
        buttons = layout.row(align=True)
        buttons.operator("facewright.bind_markers", text="Bind Again" if binding else "Bind Only")
        if binding:
            buttons.operator("facewright.refit")
            buttons.operator("facewright.save_binding", text="", icon="FILE_TICK")
        buttons.operator("facewright.load_binding", text="", icon="FILEBROWSER")


class FACEWRIGHT_PT_actor(TakePanel):
    bl_label = "Neutral and Training"

    def draw(self, context: Context) -> None:
        layout, frame = self.layout, properties.options_of(context).neutral_frame
        binding = properties.current_binding(context)
        neutral_takes = storage.take_infos(scene_in(context), "NEUTRAL")
        if neutral_takes or frame >= 0:
            row = layout.row()
            chosen = [take.name for take in neutral_takes] + [f"frame {frame}"] * (frame >= 0)
            row.label(text=f"Neutral: {', '.join(chosen)}", translate=False)
            if neutral_takes:
                row.operator("facewright.remove_takes", text="", icon="X").use = "NEUTRAL"
            else:
                row.operator("facewright.set_neutral_frame", text="", icon="X").frame = -1
        elif binding:
            found = f"Neutral: frame {binding.neutral_frame} of {binding.neutral_take}"
            paragraph(layout, context, found)
        else:
            layout.label(text="Neutral: found when binding")
        row = layout.row(align=True)
        if not neutral_takes:
            row.operator("facewright.set_neutral_frame", text="This Frame", icon="TIME")
        row.operator("facewright.import_take", text="Take...", icon="IMPORT").use = "NEUTRAL"

        layout.separator()
        training = storage.take_infos(scene_in(context), "TRAINING")
        for take in training:
            layout.label(text=take.name, icon="FILE", translate=False)
        row = layout.row(align=True)
        row.operator("facewright.import_take", text="Add Training Take...").use = "TRAINING"
        if training:
            row.operator("facewright.remove_takes", text="", icon="X").use = "TRAINING"


def _draw_list(layout: UILayout, context: Context) -> None:
    session = properties.session_of(context)
    mirror_names(session.markers, properties.marker_names(context))
    layout.template_list(
        "FACEWRIGHT_UL_markers", "", session, "markers", session, "marker_index", rows=5
    )


def _draw_marker(layout: UILayout, context: Context, binding: MarkerBinding, marker: str) -> None:
    column = layout.column(align=True)
    roles = column.row(align=True)
    for role in Role:
        pressed = bool(binding.roles[binding.index(marker)] == role)
        button = roles.operator(
            "facewright.set_marker_role", text=role.name.title(), depress=pressed
        )
        button.role = role.name
    column.prop(properties.options_of(context), "marker_confidence")
    column.operator("facewright.move_marker", text="Move on Face", icon="EYEDROPPER")


def _draw_landmarks(layout: UILayout, context: Context, unsure: bool) -> None:
    landmarks = properties.options_of(context).landmarks
    if len(landmarks) >= _LANDMARKS:
        paragraph(layout, context, "Binding uses these landmarks.", "CHECKMARK")
    else:
        advice = "Select three markers far apart and click their places. Raw shows which is which."
        if unsure:
            paragraph(layout, context, f"The fit is unsure. {advice}", "ERROR")
        else:
            paragraph(layout, context, advice, "INFO")
    for landmark in landmarks:
        layout.label(text=landmark.name, icon="PINNED", translate=False)
    row = layout.row(align=True)
    row.operator("facewright.add_landmark", icon="EYEDROPPER")
    if landmarks:
        row.operator("facewright.clear_landmarks", text="", icon="X")


CLASSES = (FACEWRIGHT_UL_markers, FACEWRIGHT_PT_markers, FACEWRIGHT_PT_actor)
