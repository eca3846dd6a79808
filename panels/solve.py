"""The one-button path: a take, and Solve."""

from typing import Any

from bpy.types import Context, Menu, UILayout

from ..core.errors import FacewrightError
from ..core.solve.binding import LOW_CONFIDENCE
from ..facial_addon import properties
from ..facial_addon.scene import storage
from .base import SidebarPanel, main_button, paragraph, result_box


class FACEWRIGHT_MT_solve_sources(Menu):
    """Other things to animate the head from"""

    bl_label = "Other Sources"

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        layout.operator_context = "INVOKE_DEFAULT"
        for name, text, icon in (
            ("take_from_selection", "Markers from Selected Empties", "RESTRICT_SELECT_OFF"),
            ("import_capture", "Captured Curves...", "FCURVE"),
            ("track_video", "Ordinary Video...", "FILE_MOVIE"),
            ("solve_mesh_sequence", "Mesh Sequence...", "FILE_3D"),
            ("solve_animated_mesh", "Animated Mesh in the Scene...", "OUTLINER_OB_MESH"),
        ):
            layout.operator(f"facewright.{name}", text=text, icon=icon)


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
        _draw_take(self.layout, context)
        _draw_solve(self.layout, context)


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
    buttons.menu("FACEWRIGHT_MT_solve_sources", text="", icon="DOWNARROW_HLT")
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
        summary = (
            f"Mean marker distance {1000 * solve.mean_residual:.2f} mm\n"
            f"{solve.mean_active_controls:.1f} sliders on at a time"
        )
        result_box(layout, context, summary, solve.warnings)


CLASSES = (FACEWRIGHT_MT_solve_sources, FACEWRIGHT_PT_solve)
