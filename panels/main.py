"""The one-button path: head, take, Solve."""

from bpy.types import Context, UILayout

from ..core.errors import FacewrightError
from ..facial_addon import properties
from ..facial_addon.scene import storage
from .base import SidebarPanel, paragraph

_SHOWN_WARNINGS = 3


class FACEWRIGHT_PT_main(SidebarPanel):
    bl_label = "Facewright"

    def draw(self, context: Context) -> None:
        try:
            _draw_inputs(self.layout, context)
            _draw_solve(self.layout, context)
        except FacewrightError as error:
            paragraph(self.layout, context, str(error), "ERROR")


def _draw_inputs(layout: UILayout, context: Context) -> None:
    face, take = properties.current_face(context), properties.current_take(context)
    head = layout.split(factor=0.22)
    head.label(text="Head")
    hint = face.name if face else "A mesh with shape keys"
    head.prop(properties.options_of(context), "face", text="", placeholder=hint, translate=False)
    row = layout.split(factor=0.22)
    row.label(text="Take")
    text = take.name if take else "Import Markers..."
    buttons = row.row(align=True)
    buttons.operator("facewright.import_take", text=text, icon="IMPORT", translate=False)
    buttons.operator("facewright.take_from_selection", text="", icon="RESTRICT_SELECT_OFF")
    if take:
        seconds = take.frame_count / take.rate
        facts = layout.row()
        facts.alignment, facts.active = "RIGHT", False
        facts.label(text=f"{len(take.names)} markers, {seconds:.1f} s at {take.rate:.4g} Hz")


def _draw_solve(layout: UILayout, context: Context) -> None:
    session, solve = properties.session_of(context), properties.current_solve(context)
    face, take = properties.current_face(context), properties.current_take(context)
    button = layout.row()
    button.scale_y = 1.8
    if session.progress_label:
        button.progress(factor=session.progress, text=session.progress_label)
        layout.label(text="Esc cancels")
        return
    button.operator("facewright.solve_take", icon="PLAY")
    if face is None or take is None:
        layout.operator("facewright.open_sample_scene", icon="USER")
        return
    if properties.current_binding(context):
        if (origin := storage.binding_origin(face)) != take.name:
            paragraph(layout, context, f"Reusing the binding from {origin}", "LINKED")
    elif storage.load_binding(face):
        paragraph(layout, context, "These markers are new, so Solve will bind again.", "INFO")
    if solve:
        box = layout.box().column(align=True)
        box.label(text=f"Mean residual {1000 * solve.mean_residual:.2f} mm", icon="CHECKMARK")
        box.label(text=f"{solve.mean_active_controls:.1f} sliders on at a time", icon="BLANK1")
        for warning in solve.warnings[:_SHOWN_WARNINGS]:
            box.separator()
            paragraph(box, context, warning, "ERROR")
        if hidden := len(solve.warnings[_SHOWN_WARNINGS:]):
            box.label(text=f"{hidden} more in the Info editor", icon="BLANK1")


CLASSES = (FACEWRIGHT_PT_main,)
