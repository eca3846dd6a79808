"""Settings, keying, and what can be done with a finished solve."""

from bpy.types import Context

from ..facial_addon.properties import current_solve, options_of
from .base import FacePanel, TakePanel


class FACEWRIGHT_PT_settings(TakePanel):
    bl_label = "Settings"

    def draw(self, context: Context) -> None:
        layout, options = self.form(), options_of(context)
        for stage in type(options.settings).__annotations__:
            group, column = getattr(options.settings, stage), layout.column(align=True)
            column.label(text=stage.title())
            for name in type(group).__annotations__:
                column.prop(group, name)
        layout.use_property_split = False
        for control in options.controls:
            row = layout.row(align=True)
            row.label(text=control.name, translate=False)
            row.prop(control, "mode", text="", icon_only=True)
            release = row.operator("facewright.set_control_mode", text="", icon="X")
            release.control, release.mode = control.name, "SOLVE"
        hold = layout.operator("facewright.set_control_mode", text="Lock or Keep a Slider...")
        hold.mode = "LOCK"


class FACEWRIGHT_PT_keys(FacePanel):
    bl_label = "Keys and Head Motion"

    def draw(self, context: Context) -> None:
        layout, options = self.form(), options_of(context)
        layout.prop(options, "key_tolerance")
        layout.prop(options, "head_target", placeholder="Own empty")
        if options.head_target and options.head_target.type == "ARMATURE":
            layout.prop_search(options, "head_bone", options.head_target.data, "bones")
            if options.head_bone:
                layout.prop(options, "head_follows_body")


class FACEWRIGHT_PT_part(TakePanel):
    bl_label = "Solve a Part Again"

    @classmethod
    def applies(cls, context: Context) -> bool:
        return current_solve(context) is not None

    def draw(self, context: Context) -> None:
        layout, options = self.form(), options_of(context)
        layout.prop(options, "part_limited")
        if options.part_limited:
            frames = layout.column(align=True)
            frames.prop(options, "part_start")
            frames.prop(options, "part_end")
        button = layout.operator_menu_enum("facewright.solve_part", "region", text="Solve Region")
        if options.part_limited:
            button.frame_start, button.frame_end = options.part_start, options.part_end


CLASSES = (FACEWRIGHT_PT_settings, FACEWRIGHT_PT_keys, FACEWRIGHT_PT_part)
