"""Registering scans in other topologies."""

from bpy.types import Context

from ..facial_addon.properties import current_take
from ..facial_addon.scan_registration_properties import register_options
from ..facial_addon.scene.scan_landmarks import landmark_empties
from ..facial_addon.scene.scans import scan_head
from .base import SidebarPanel, fields, form_column, paragraph


class FACEWRIGHT_PT_scan_registration(SidebarPanel):
    bl_label = "Register"

    @classmethod
    def applies(cls, context: Context) -> bool:
        return scan_head(context) is not None

    def draw(self, context: Context) -> None:
        layout, head, options = self.layout, scan_head(context), register_options(context)
        if head is None:
            return
        paragraph(layout, context, f"Fit '{head.name}' to scans in other topologies.")
        column = layout.column(align=True)
        column.operator("facewright.register_scans", icon="MOD_SHRINKWRAP")
        column.operator("facewright.register_scan_files", text="Register Files...", icon="FILE")
        form_column(layout).prop_search(options, "mask", head, "vertex_groups")
        fields(layout, options.settings)

        layout.operator("facewright.add_scan_landmark", icon="EMPTY_AXIS")
        active = context.view_layer.objects.active
        if (names := landmark_empties(head).keys()) and active and active != head:
            shared = len(names & landmark_empties(active).keys())
            paragraph(layout, context, f"'{active.name}' has {shared} of {len(names)} landmarks.")
        elif not (names or options.use_markers):
            paragraph(layout, context, "Without any, a wide smile's corners can fall short.")
        if options.use_markers or current_take(context):
            layout.prop(options, "use_markers")
            if options.use_markers:
                layout.prop(options, "marker_frame")


CLASSES = (FACEWRIGHT_PT_scan_registration,)
