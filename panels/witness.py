"""Witness cameras, and the props that they track."""

from typing import Any

from bpy.types import Context, UILayout, UIList

from ..core.errors import FacewrightError
from ..facial_addon.scene.face_parts import scene_in
from ..facial_addon.scene.props_record import prop_object
from ..facial_addon.witness_properties import active, click_of, witness_of
from .base import SidebarPanel, form_column, paragraph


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


class _WitnessPanel(SidebarPanel):
    def draw(self, context: Context) -> None:
        try:
            self.draw_choices(context, witness_of(context))
        except FacewrightError as error:  # data from a newer version
            paragraph(self.layout, context, str(error), "ERROR")

    def draw_choices(self, context: Context, choices: Any) -> None:
        raise NotImplementedError


class FACEWRIGHT_PT_witness_cameras(_WitnessPanel):
    bl_label = "Witness Cameras"

    def draw_choices(self, context: Context, choices: Any) -> None:
        layout = self.layout
        if (camera := active(choices.cameras, choices.camera_index)) is None:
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
            row = _result(layout, context, choices.summary, choices.notes).row(align=True)
            row.operator("facewright.look_through_witness", icon="VIEW_CAMERA")
            row.operator("facewright.export_witness_cameras", text="Export", icon="EXPORT")


class FACEWRIGHT_PT_witness_options(_WitnessPanel):
    bl_label = "Sync and Lens"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return len(witness_of(context).cameras) > 0

    def draw_choices(self, context: Context, choices: Any) -> None:
        form, camera = form_column(self.layout), active(choices.cameras, choices.camera_index)
        form.prop(choices, "sync")
        form.label(text=camera.name, icon="CAMERA_DATA", translate=False)
        if choices.sync in ("AUTO", "CLAP"):
            form.prop(camera, "clap")
        form.prop(camera, "rate")
        form.prop(camera, "focal")


class FACEWRIGHT_PT_props(_WitnessPanel):
    bl_label = "Props"

    def draw_choices(self, context: Context, choices: Any) -> None:
        layout = self.layout
        form_column(layout).prop(choices, "prop_name")
        row = layout.row(align=True)
        row.operator("facewright.pick_prop", icon="EYEDROPPER")
        row.operator("facewright.track_prop", icon="TRACKER")
        if prop_object(scene_in(context), choices.prop_name or "Prop"):
            _result(layout, context, choices.prop_summary, choices.prop_notes)
            row = layout.row(align=True)
            row.label(text="Follow With")
            row.operator("facewright.follow_prop", text="Eyes").follower = "EYES"
            row.operator("facewright.follow_prop", text="Camera").follower = "CAMERA"


class FACEWRIGHT_PT_prop_options(_WitnessPanel):
    bl_label = "Color and Options"

    def draw_choices(self, context: Context, choices: Any) -> None:
        form = form_column(self.layout)
        colors = form.column(align=True)
        for name in type(choices.color).__annotations__:
            colors.prop(choices.color, name, slider=True)
        form.operator("facewright.show_prop_color", icon="HIDE_OFF")
        for name in type(choices.settings).__annotations__:
            form.prop(choices.settings, name)
        form.prop(choices, "physics")
        form.prop(choices, "overlay")


def _list(layout: UILayout, choices: Any, kind: str, items: str, index: str, rows: int) -> UILayout:
    """Draw a list, and return the column of its buttons."""
    row = layout.row()
    row.template_list("FACEWRIGHT_UL_witness", items, choices, items, choices, index, rows=rows)
    buttons = row.column(align=True)
    buttons.operator(f"facewright.add_{kind}", text="", icon="ADD")
    buttons.operator(f"facewright.remove_{kind}", text="", icon="REMOVE")
    return buttons


def _result(layout: UILayout, context: Context, summary: str, notes: str) -> UILayout:
    box = layout.box()
    for text, icon in ((summary, "CHECKMARK"), (notes, "ERROR")):
        for line in text.splitlines():
            paragraph(box, context, line, icon)
    return box


CLASSES = (
    FACEWRIGHT_UL_witness,
    FACEWRIGHT_PT_witness_cameras,
    FACEWRIGHT_PT_witness_options,
    FACEWRIGHT_PT_props,
    FACEWRIGHT_PT_prop_options,
)
