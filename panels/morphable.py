"""Building a morphable model, its sliders, and fitting it."""

from bpy.types import Context, Object, UILayout

from ..facial_addon.morphable_properties import morphable_options
from ..facial_addon.scene.morphable_parts import (
    landmark_empties,
    mean_slider,
    model_head,
    picture_camera,
    sliders,
)
from .base import SidebarPanel, form_column, paragraph, progress_bar

_SHOWN = 8


class FACEWRIGHT_PT_morphable(SidebarPanel):
    bl_label = "Morphable Model"

    def draw(self, context: Context) -> None:
        layout, head = self.layout, model_head(context)
        progress_bar(layout, context)
        if head is None:
            paragraph(layout, context, "Make identity sliders from heads in one topology.")
            _draw_building(layout, context)
            return
        _draw_sliders(layout, head)
        _draw_fitting(layout, context, head)
        header, body = layout.panel("facewright_morphable_build", default_closed=True)
        header.label(text="Another Model")
        if body:
            _draw_building(body, context)


def _draw_building(layout: UILayout, context: Context) -> None:
    form, settings = form_column(layout), morphable_options(context).build
    form.prop(settings, "components")
    if not settings.components:
        form.prop(settings, "variance")
    form.prop(settings, "keep_size")
    column = layout.column(align=True)
    column.operator("facewright.build_morphable", text="From Folder...", icon="FILE_FOLDER")
    column.operator(
        "facewright.morphable_from_selection", text="From Selection", icon="RESTRICT_SELECT_OFF"
    )
    column.operator("facewright.load_morphable", text="Load Model...", icon="IMPORT")


def _draw_sliders(layout: UILayout, head: Object) -> None:
    layout.label(text=head.name, icon="USER", translate=False)
    blocks, column = [*filter(None, [mean_slider(head)]), *sliders(head)], layout.column(align=True)
    for block in blocks[:_SHOWN]:
        column.prop(block, "value", text=block.name, translate=False)
    if rest := blocks[_SHOWN:]:
        header, body = layout.panel("facewright_morphable_sliders", default_closed=True)
        header.label(text=f"{len(rest)} More")
        if body:
            column = body.column(align=True)
            for block in rest:
                column.prop(block, "value", text=block.name, translate=False)
    column = layout.column(align=True)
    row = column.row(align=True)
    row.operator("facewright.random_head", text="Random")
    row.operator("facewright.reset_identity", text="Reset")
    column.operator("facewright.apply_identity", icon="CHECKMARK")
    column.operator("facewright.save_morphable", text="Save Model...", icon="EXPORT")


def _draw_fitting(layout: UILayout, context: Context, head: Object) -> None:
    options, camera = morphable_options(context), picture_camera(head)
    form_column(layout).prop(options.fit, "prior")
    column = layout.column(align=True)
    column.operator("facewright.fit_morphable_scan", icon="MOD_SHRINKWRAP")
    column.operator("facewright.fit_morphable_take", icon="TRACKER")
    column.operator("facewright.load_morphable_picture", text="Load Picture...", icon="IMAGE_DATA")
    if camera:
        active, empties = context.view_layer.objects.active, landmark_empties(camera)
        text = f"Drag the {len(empties)} landmarks onto the picture. Delete hidden ones."
        paragraph(layout, context, f"Landmark: {active.name}" if active in empties else text)
        form_column(layout).prop(options, "lens")
        column = layout.column(align=True)
        column.operator("facewright.add_picture_landmark", icon="EMPTY_AXIS")
        column.operator("facewright.fit_morphable_picture", icon="CAMERA_DATA")


CLASSES = (FACEWRIGHT_PT_morphable,)
