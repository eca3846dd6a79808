"""Witness cameras, and the props that they track."""

from typing import Any

from bpy.types import Context, UILayout, UIList

from ..facial_addon.scene.face_parts import scene_in
from ..facial_addon.scene.props_record import prop_object
from ..facial_addon.witness_properties import active, click_of, witness_of
from .base import SidebarPanel, fields, form_column, paragraph, result_box


class FACEWRIGHT_UL_witness(UIList):
    """Lists the cameras with their counts of clicks, or the points with a tick if clicked."""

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
        if active_property == "camera_index":
            row = layout.split(factor=0.65)
            row.prop(item, "name", text="", emboss=False, icon="CAMERA_DATA")
            row.label(text=f"{len(item.clicks)} of {len(data.points)}")
        else:
            clicked = click_of(active(data.cameras, data.camera_index), item)
            layout.prop(item, "name", text="", emboss=False, icon="CHECKMARK" if clicked else "DOT")


class FACEWRIGHT_PT_witness_cameras(SidebarPanel):
    bl_label = "Witness Cameras"

    def draw(self, context: Context) -> None:
        choices = witness_of(context)
        layout = self.layout
        if (camera := active(choices.cameras, choices.camera_index)) is None:
            paragraph(layout, context, "Track a prop in footage from two cameras or more.")
            layout.operator("facewright.add_witness_camera", icon="ADD")
            return
        _list(layout, choices, "witness_camera", "cameras", "camera_index", 2)
        form = form_column(layout)
        form.prop(camera, "path")
        form.prop(camera, "frame")
        layout.label(text="Known Points")
        buttons = _list(layout, choices, "set_point", "points", "point_index", 3)
        buttons.operator("facewright.import_set_points", text="", icon="IMPORT")
        if point := active(choices.points, choices.point_index):
            layout.row(align=True).prop(point, "position", text="")
            if click := click_of(camera, point):
                form_column(layout).row(align=True).prop(click, "pixel")
        row = layout.row(align=True)
        row.operator("facewright.click_set_points", icon="RESTRICT_SELECT_OFF")
        row.operator("facewright.calibrate_witness_cameras", icon="OUTLINER_OB_CAMERA")
        if choices.summary:
            box = result_box(layout, context, choices.summary, choices.notes.splitlines())
            row = box.row(align=True)
            row.operator("facewright.look_through_witness", icon="VIEW_CAMERA")
            row.operator("facewright.export_witness_cameras", text="Export...", icon="EXPORT")


class FACEWRIGHT_PT_witness_options(SidebarPanel):
    bl_label = "Sync and Lens"

    @classmethod
    def applies(cls, context: Context) -> bool:
        return len(witness_of(context).cameras) > 0

    def draw(self, context: Context) -> None:
        choices = witness_of(context)
        form, camera = form_column(self.layout), active(choices.cameras, choices.camera_index)
        form.prop(choices, "sync")
        form.label(text=camera.name, icon="CAMERA_DATA", translate=False)
        if choices.sync in ("AUTO", "CLAP"):
            form.prop(camera, "clap")
        form.prop(camera, "rate")
        form.prop(camera, "focal")


class FACEWRIGHT_PT_props(SidebarPanel):
    bl_label = "Props"

    @classmethod
    def applies(cls, context: Context) -> bool:
        return len(witness_of(context).cameras) > 0

    def draw(self, context: Context) -> None:
        choices = witness_of(context)
        layout = self.layout
        form_column(layout).prop(choices, "prop_name")
        row = layout.row(align=True)
        row.operator("facewright.pick_prop", icon="EYEDROPPER")
        row.operator("facewright.track_prop", icon="TRACKER")
        if prop_object(scene_in(context), choices.prop_name or "Prop"):
            result_box(layout, context, choices.prop_summary, choices.prop_notes.splitlines())
            row = layout.row(align=True)
            row.label(text="Follow With")
            row.operator("facewright.follow_prop", text="Eyes").follower = "EYES"
            row.operator("facewright.follow_prop", text="Camera").follower = "CAMERA"


class FACEWRIGHT_PT_prop_options(SidebarPanel):
    bl_label = "Color and Options"

    def draw(self, context: Context) -> None:
        choices = witness_of(context)
        form = form_column(self.layout)
        colors = form.column(align=True)
        for name in type(choices.color).__annotations__:
            colors.prop(choices.color, name, slider=True)
        form.operator("facewright.show_prop_color", icon="HIDE_OFF")
        fields(self.layout, choices.settings)
        fields(self.layout, choices, ("physics", "overlay"))


def _list(layout: UILayout, choices: Any, kind: str, items: str, index: str, rows: int) -> UILayout:
    """Draw a list, and return the column of its buttons."""
    row = layout.row()
    row.template_list("FACEWRIGHT_UL_witness", items, choices, items, choices, index, rows=rows)
    buttons = row.column(align=True)
    buttons.operator(f"facewright.add_{kind}", text="", icon="ADD")
    buttons.operator(f"facewright.remove_{kind}", text="", icon="REMOVE")
    return buttons


CLASSES = (
    FACEWRIGHT_UL_witness,
    FACEWRIGHT_PT_witness_cameras,
    FACEWRIGHT_PT_witness_options,
    FACEWRIGHT_PT_props,
    FACEWRIGHT_PT_prop_options,
)
