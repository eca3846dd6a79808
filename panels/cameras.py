"""Calibrating cameras, and the preview of their footage on the head."""

from typing import Any

from bpy.types import Context, UILayout

from ..facial_addon.camera_properties import BoardChoices, choices_of
from ..facial_addon.scene.face_parts import scene_in
from ..facial_addon.scene.footage_record import preview_object, scene_cameras, tracked_footage
from .base import SidebarPanel, fields, form_column, paragraph, result_box


class FACEWRIGHT_PT_cameras(SidebarPanel):
    bl_label = "Cameras"

    def draw(self, context: Context) -> None:
        choices = choices_of(context)
        layout, form = self.layout, form_column(self.layout)
        _footage_fields(form, choices.board, "The board")
        counts = form.column(align=True)
        counts.prop(choices, "columns", text="Squares" if choices.charuco else "Inner Corners")
        counts.prop(choices, "rows", text="By")
        fields(layout, choices, ("square", "charuco", "overlay"))
        if choices.board.left:
            button = _button(layout, "calibrate_cameras", "OUTLINER_OB_CAMERA", choices.board)
            for name in BoardChoices.__annotations__:
                setattr(button, name, getattr(choices, name))
        else:
            paragraph(layout, context, "To calibrate, choose footage of a board.", "INFO")
        if choices.summary:
            box = result_box(layout, context, choices.summary, choices.notes.splitlines())
            box.operator("facewright.show_coverage", icon="IMAGE_DATA")
        views = layout.grid_flow(columns=2, row_major=True, align=True)
        for camera in scene_cameras(scene_in(context)):
            look: dict[str, Any] = {"text": camera.name, "depress": camera == context.scene.camera}
            views.operator(
                "facewright.look_through_camera", icon="VIEW_CAMERA", translate=False, **look
            ).camera = camera.name


class FACEWRIGHT_PT_size_check(SidebarPanel):
    bl_label = "Check Size"

    @classmethod
    def applies(cls, context: Context) -> bool:
        return len(scene_cameras(scene_in(context))) > 1

    def draw(self, context: Context) -> None:
        choices = choices_of(context)
        form_column(self.layout).prop(choices, "length")
        row = self.layout.row(align=True)
        row.operator("facewright.add_size_marks", icon="EMPTY_AXIS")
        row.operator("facewright.check_size", icon="DRIVER_DISTANCE").length = choices.length
        if choices.size_summary:
            paragraph(self.layout, context, choices.size_summary)


class FACEWRIGHT_PT_footage_preview(SidebarPanel):
    bl_label = "Preview"

    def draw(self, context: Context) -> None:
        choices = choices_of(context)
        scene, row, footage = scene_in(context), self.layout.row(align=True), choices.performance
        tracked = tracked_footage(scene) and not footage.left
        for place, name, icon in (
            (row, "project_footage", "TEXTURE"),
            (self.layout, "add_cameras", "ADD"),
        ):
            # Fields that are hidden must have no effect.
            button = _button(
                place, name, icon, footage if choices.cameras and not tracked else None
            )
            button.left, button.cameras = footage.left, "" if tracked else choices.cameras
        if preview := preview_object(scene):
            row.prop(preview, "hide_viewport", text="")
            row.prop(preview, "hide_render", text="")
            row.operator("facewright.remove_projection", text="", icon="X")
        form = form_column(self.layout)
        if tracked:
            form.prop(footage, "left", text="Footage", placeholder="As tracked")
            return
        form.prop(choices, "cameras", placeholder="Optional")
        if choices.cameras:
            _footage_fields(form, footage, "The face")
        else:
            form.prop(footage, "left", text="Video")


def _footage_fields(form: UILayout, footage: Any, hint: str) -> None:
    form.prop(footage, "count")
    paths = form.column(align=True)
    for name in ("left", "right"):
        paths.prop(footage, name, placeholder=hint)
    for number, each in enumerate(footage.others, 3):
        paths.prop(each, "path", text=f"Camera {number}", placeholder=hint)


def _button(layout: UILayout, name: str, icon: Any, footage: Any) -> Any:
    button: Any = layout.operator(f"facewright.{name}", icon=icon)
    if footage:
        button.left, button.right = footage.left, footage.right
        for each in footage.others:
            button.others.add().path = each.path
    return button


CLASSES = (FACEWRIGHT_PT_cameras, FACEWRIGHT_PT_size_check, FACEWRIGHT_PT_footage_preview)
