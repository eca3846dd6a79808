"""Make correctives from sculpts, and split and mirror shapes."""

from typing import Any

from bpy.props import BoolProperty, EnumProperty, FloatProperty, StringProperty
from bpy.types import Context, Event, Object

from ..core.errors import FacewrightError
from ..facial_addon import properties
from ..facial_addon import rigging_properties as rigging
from ..facial_addon.scene import correctives
from ..facial_addon.scene.face_parts import has_shapes, key_of, keyed_parts, scene_in
from ..facial_addon.scene.object_mode import leave_mesh_mode, leave_mode
from ..facial_addon.scene.table_drivers import slider_keys, slider_of
from .base import (
    DialogOperator,
    FacewrightOperator,
    need_face,
    need_object,
    search_meshes,
    select_only,
)


def _need_sculpt(context: Context) -> None:
    if not correctives.sculpt_copies(need_face(context)):
        raise FacewrightError("No sculpt is open. Pose the face and start one.")


def _original_of(context: Context, duplicate: Object) -> Object:
    alike = [
        each
        for each in filter(has_shapes, scene_in(context).objects)
        if each != duplicate and len(each.data.vertices) == len(duplicate.data.vertices)
    ]
    if len(alike) != 1 or properties.options_of(context).face == duplicate:
        raise FacewrightError(
            f"'{duplicate.name}' is taken to be the face itself. Choose the face at the top of "
            "the panel, and a separate mesh as the sculpt."
        )
    return alike[0]


class FACEWRIGHT_OT_start_sculpt(FacewrightOperator):
    """Put a copy of the posed face in its place, to sculpt a corrective on"""

    bl_idname = "facewright.start_sculpt"
    bl_label = "Start Sculpt"
    needs = (need_face,)

    def run(self, context: Context) -> str:
        face = need_face(context)
        leave_mode()
        copy = correctives.start_sculpt(face)
        properties.options_of(context).face = face  # it is no longer the active object
        select_only(context, copy)
        return f"Sculpt or edit '{copy.name}', then make it a corrective."


class FACEWRIGHT_OT_discard_sculpt(FacewrightOperator):
    """Delete the sculpt copy and show the face again"""

    bl_idname = "facewright.discard_sculpt"
    bl_label = "Discard Sculpt"
    needs = (_need_sculpt,)

    def run(self, context: Context) -> str:
        face = need_face(context)
        leave_mesh_mode()
        correctives.discard_sculpt(face)
        select_only(context, face)
        return "Discarded the sculpt."


class FACEWRIGHT_OT_make_corrective(DialogOperator):
    """Add a shape that takes this pose to the sculpt, driven by the sliders that are on"""

    bl_idname = "facewright.make_corrective"
    bl_label = "Make Corrective"
    needs = (need_face,)

    sculpt: StringProperty(
        name="Sculpt",
        description="A mesh with the face's topology. Empty: the open sculpt copy",
        search=search_meshes,
        options={"SKIP_SAVE"},
    )
    name: StringProperty(
        name="Name", description="Empty: named after its sliders", options={"SKIP_SAVE"}
    )
    combine: EnumProperty(name="Combine", items=rigging.COMBINERS)

    def run(self, context: Context) -> str:
        face = need_face(context)
        sculpt = need_object(context, self.sculpt) if self.sculpt else None
        if sculpt == face:  # a duplicate keeps its shape keys, and is active after sculpting
            face = _original_of(context, face)
        rigging.table_group(face)  # refuses a newer table before anything changes
        leave_mesh_mode()
        row, warnings = correctives.make_corrective(face, sculpt, self.name, self.combine.lower())
        rigging.show_row(face, row)
        select_only(context, face)
        self.warn(warnings)
        return f"Added the corrective '{row.shape}'."


class _ShapeOperator(DialogOperator):
    bl_options = {"REGISTER", "UNDO"}
    needs = (need_face,)

    shape: StringProperty(
        name="Shape",
        description="Empty: the active shape key",
        search=rigging.search_shapes,
        options={"SKIP_SAVE"},
    )

    def invoke(self, context: Context, event: Event) -> Any:
        self.shape = self.chosen(context)
        return super().invoke(context, event)

    def chosen(self, context: Context) -> str:
        face, active = need_face(context), context.view_layer.objects.active
        is_part = face.data.shape_keys and active in keyed_parts(face)
        block = (active if is_part else face).active_shape_key
        return str(self.shape or (block.name if block else ""))

    def show(self, face: Object, *names: str) -> None:
        """List the new sliders in the table, and make the last the active key."""
        keys = slider_keys(keyed_parts(face))
        for name in names:
            if name in keys and name not in rigging.table_group(face).rows:
                rigging.show_row(face, slider_of(keys[name]))
        face.active_shape_key_index = key_of(face).key_blocks.find(names[-1])


class FACEWRIGHT_OT_split_shape(_ShapeOperator):
    """Add a shape's left and right halves, which sum to it, on all the face's objects"""

    bl_idname = "facewright.split_shape"
    bl_label = "Split Left and Right"

    falloff: FloatProperty(
        name="Falloff",
        description="The width over which the halves blend, as a share of the shape's width",
        default=0.3,
        min=0,
        max=1,
        subtype="FACTOR",
    )
    swap: BoolProperty(name="Swap Sides", description="Use this if left and right come out wrong")
    overwrite: BoolProperty(
        name="Overwrite", description="Replace keys of the same names", options={"SKIP_SAVE"}
    )

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.sided_shapes import split_shape

        face = need_face(context)
        rigging.table_group(face)
        leave_mesh_mode()
        names = split_shape(face, self.chosen(context), self.falloff, self.swap, self.overwrite)
        self.show(face, *names)
        return f"Made '{names[0]}' and '{names[1]}'."


class FACEWRIGHT_OT_mirror_shape(_ShapeOperator):
    """Add a shape's mirror image, on all the face's objects"""

    bl_idname = "facewright.mirror_shape"
    bl_label = "Mirror Shape"

    name: StringProperty(
        name="New Name", description="Empty: the name with its side swapped", options={"SKIP_SAVE"}
    )
    overwrite: BoolProperty(
        name="Overwrite", description="Replace a key of the same name", options={"SKIP_SAVE"}
    )

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.sided_shapes import mirror_shape

        face = need_face(context)
        rigging.table_group(face)
        leave_mesh_mode()
        name, row = mirror_shape(face, self.chosen(context), self.name, self.overwrite)
        if row:
            rigging.show_row(face, row)
        self.show(face, name)
        return f"Made '{name}'."


CLASSES = (
    FACEWRIGHT_OT_start_sculpt,
    FACEWRIGHT_OT_discard_sculpt,
    FACEWRIGHT_OT_make_corrective,
    FACEWRIGHT_OT_split_shape,
    FACEWRIGHT_OT_mirror_shape,
)
