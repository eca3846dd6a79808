"""Drift: correct a suit's root, and merge performers."""

from bpy.types import Context

from .base import SidebarPanel, paragraph


class FACEWRIGHT_PT_drift(SidebarPanel):
    bl_label = "Drift"

    def draw(self, context: Context) -> None:
        layout = self.layout
        paragraph(layout, context, "Put a suit's root back where the performer was.")
        layout.operator("facewright.correct_drift", text="Correct Drift...", icon="FILEBROWSER")
        # A second selected object with keys is offered as the track.
        active = context.view_layer.objects.active
        others = [each for each in context.selected_objects if each != active]
        if len(others) == 1 and others[0].type != "ARMATURE" and others[0].animation_data:
            text = f"Correct Against '{others[0].name}'"
            button = layout.operator("facewright.correct_drift", text=text, translate=False)
            button.track = others[0].name
        column = layout.column(align=True)
        column.operator("facewright.add_start_marks", icon="EMPTY_SINGLE_ARROW")
        column.operator("facewright.merge_performers", icon="COMMUNITY")


CLASSES = (FACEWRIGHT_PT_drift,)
