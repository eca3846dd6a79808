"""Settings, keying, and what can be done with a finished solve."""

from bpy.types import Context, UILayout

from ..facial_addon.properties import current_solve, options_of
from .base import FacePanel, TakePanel, fields


class FACEWRIGHT_PT_settings(TakePanel):
    bl_label = "Settings"

    def draw(self, context: Context) -> None:
        layout, options = self.layout, options_of(context)
        for stage in type(options.settings).__annotations__:
            layout.label(text=stage.title())
            fields(layout, getattr(options.settings, stage))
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
        if draw_head_target(layout, context):
            layout.prop(options, "head_follows_body")


def draw_head_target(form: UILayout, context: Context) -> bool:
    """Draw where the head's motion goes, and return whether that is a bone."""
    options = options_of(context)
    form.prop(options, "head_target", placeholder="Own empty")
    if not (options.head_target and options.head_target.type == "ARMATURE"):
        return False
    form.prop_search(options, "head_bone", options.head_target.data, "bones")
    return bool(options.head_bone)


class FACEWRIGHT_PT_part(TakePanel):
    bl_label = "Solve a Part Again"

    @classmethod
    def applies(cls, context: Context) -> bool:
        return super().applies(context) and current_solve(context) is not None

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
