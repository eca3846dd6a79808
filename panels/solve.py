"""The one-button path: a take, and Solve."""

from bpy.types import Context, UILayout

from ..core.errors import FacewrightError
from ..core.solve.binding import LOW_CONFIDENCE
from ..facial_addon import properties
from ..facial_addon.scene import storage
from .base import SidebarPanel, main_button, paragraph

_SHOWN_WARNINGS = 3


class FACEWRIGHT_PT_solve(SidebarPanel):
    bl_label = "Solve"
    bl_options = set()

    @classmethod
    def poll(cls, context: Context) -> bool:
        try:
            return bool(properties.current_face(context) or properties.current_take(context))
        except FacewrightError:  # data from a newer version, which drawing reports
            return True

    def draw(self, context: Context) -> None:
        try:
            _draw_take(self.layout, context)
            _draw_solve(self.layout, context)
        except FacewrightError as error:
            paragraph(self.layout, context, str(error), "ERROR")


def fit_is_unsure(context: Context) -> bool:
    """Whether binding failed, or is doubtful enough to ask for landmarks."""
    take, binding = properties.current_take(context), properties.current_binding(context)
    if take and take.token == properties.session_of(context).unbindable_take:
        return True
    return binding is not None and binding.fit_confidence < LOW_CONFIDENCE


def _draw_take(layout: UILayout, context: Context) -> None:
    take = properties.current_take(context)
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
    face, take = properties.current_face(context), properties.current_take(context)
    main_button(layout, context, "facewright.solve_take", icon="PLAY")
    if properties.session_of(context).progress_label:
        layout.label(text="Esc cancels")
        return
    if face is None or take is None:
        return
    if fit_is_unsure(context):
        paragraph(layout, context, "The fit is unsure. Add landmarks under Markers.", "ERROR")
    if properties.current_binding(context):
        if (origin := storage.binding_origin(face)) != take.name:
            paragraph(layout, context, f"Reusing the binding from {origin}", "LINKED")
    elif storage.load_binding(face):
        paragraph(layout, context, "These markers are new, so Solve will bind again.", "INFO")
    if solve := properties.current_solve(context):
        box = layout.box().column(align=True)
        box.label(text=f"Mean residual {1000 * solve.mean_residual:.2f} mm", icon="CHECKMARK")
        box.label(text=f"{solve.mean_active_controls:.1f} sliders on at a time", icon="BLANK1")
        for warning in solve.warnings[:_SHOWN_WARNINGS]:
            box.separator()
            paragraph(box, context, warning, "ERROR")
        if hidden := len(solve.warnings[_SHOWN_WARNINGS:]):
            box.label(text=f"{hidden} more in the Info editor", icon="BLANK1")


CLASSES = (FACEWRIGHT_PT_solve,)
