"""Wrinkle masks and maps: add, bake, wire in and export."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty, StringProperty
from bpy.types import Context, Object

from ..core.errors import FacewrightError
from ..core.progress import Progress, Steps
from ..facial_addon.scene import wrinkle_record as records
from ..facial_addon.scene.face_parts import has_shapes, scene_in
from ..facial_addon.scene.object_mode import leave_mode
from ..facial_addon.scene.scans import scan_names
from ..facial_addon.scene.wrinkle_material import unwire_materials, wire_materials, wired
from ..facial_addon.scene.wrinkle_stack import hide_masks, masks_shown, show_masks
from ..facial_addon.wrinkle_properties import FACEWRIGHT_PG_wrinkles, wrinkle_head
from .base import FacewrightOperator, FileOperator, LongOperator, PromptedOperator, select_only


def _need_head(context: Context) -> Object:
    if head := wrinkle_head(context):
        return head
    raise FacewrightError("There is no head to wrinkle. Select its mesh.")


def _need_masks(context: Context) -> Object:
    records.wrinkle_record(head := _need_head(context))
    return head


def _need_maps(context: Context) -> Object:
    records.need_maps(head := _need_head(context))
    return head


def _need_expressions(context: Context) -> Object:
    head = _need_head(context)
    if not (scan_names(head) or has_shapes(head)):
        raise FacewrightError(f"'{head.name}' has no scans or shape keys to bake from. Add some.")
    return head


def _size_property() -> Any:
    return IntProperty(name="Size", description="Pixels across", default=2048, min=64, max=8192)


class FACEWRIGHT_OT_add_wrinkles(LongOperator):
    """Add live masks, bake maps from the scans and put them in the material. Unwraps if need be"""

    bl_idname = "facewright.add_wrinkles"
    bl_label = "Add Wrinkles"
    needs = (_need_expressions,)

    size: _size_property()

    def steps(self, context: Context) -> Steps[str]:
        yield Progress(0.0, "Making the cage")
        from ..facial_addon.scene.wrinkle_workflow import add_wrinkles_steps

        summary, warnings = yield from add_wrinkles_steps(_need_expressions(context), self.size)
        self.warn(warnings)
        return summary


class FACEWRIGHT_OT_add_wrinkle_masks(FacewrightOperator):
    """Make a coarse cage on the head, in place of any other, and measure strain on it live"""

    bl_idname = "facewright.add_wrinkle_masks"
    bl_label = "Add Wrinkle Masks"
    bl_options = {"REGISTER", "UNDO"}
    needs = (_need_head,)

    vertices: IntProperty(
        name="Cage Vertices",
        description="About how many lie on the skin that moves",
        default=600,
        min=20,
        max=5000,
    )

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.wrinkle_masks import add_masks

        head = _need_head(context)
        cage = add_masks(head, self.vertices)
        return f"'{head.name}' has live masks, from a cage of {len(cage.data.vertices)} vertices"


class FACEWRIGHT_OT_edit_wrinkle_cage(FacewrightOperator):
    """Show the cage in Edit Mode. Move, add or delete its faces, then press Rebind"""

    bl_idname = "facewright.edit_wrinkle_cage"
    bl_label = "Edit Cage"
    needs = (_need_masks,)

    def run(self, context: Context) -> str:
        cage = records.cage_of(_need_masks(context))
        if cage is None or cage.name not in context.view_layer.objects:
            raise FacewrightError("The cage is not in this view layer. Make a new cage.")
        leave_mode()
        cage.hide_viewport = cage.hide_select = False
        cage.hide_set(False)
        if not cage.visible_get():
            raise FacewrightError(f"The collection of '{cage.name}' is hidden. Show it first.")
        cage.show_in_front = True  # its flat faces dip under the skin
        select_only(context, cage)
        bpy.ops.object.mode_set(mode="EDIT")
        bpy.ops.mesh.select_all(action="DESELECT")
        return "Edit the cage, then press Rebind"


class FACEWRIGHT_OT_rebind_wrinkle_cage(FacewrightOperator):
    """Have the masks follow changes to the cage, the head's mesh or its modifiers"""

    bl_idname = "facewright.rebind_wrinkle_cage"
    bl_label = "Rebind"
    bl_options = {"REGISTER", "UNDO"}
    needs = (_need_masks,)

    present_rest: BoolProperty(
        name="Present Shape Is Rest",
        description="Measure from the shape keys as they are set now, for a character whose "
        "identity is made of shape keys",
    )

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.wrinkle_masks import rebind_masks

        head = _need_masks(context)
        cage = records.cage_of(head)
        if cage and cage.mode == "EDIT":
            bpy.ops.object.mode_set(mode="OBJECT")
        rebind_masks(head, self.present_rest)
        if cage and cage == context.view_layer.objects.active and head.visible_get():
            select_only(context, head)
            cage.hide_set(True)
        return f"The masks of '{head.name}' follow the cage"


class FACEWRIGHT_OT_preview_wrinkle_masks(FacewrightOperator):
    """Show or hide compression in red and stretch in green, in the solid viewport"""

    bl_idname = "facewright.preview_wrinkle_masks"
    bl_label = "Preview Masks"
    needs = (_need_masks,)

    def run(self, context: Context) -> str:
        head = _need_masks(context)
        (hide_masks if masks_shown(head) else show_masks)(head)
        return "Compression is red and stretch is green" if masks_shown(head) else "Preview is off"


class FACEWRIGHT_OT_bake_wrinkle_maps(LongOperator):
    """Bake normal and displacement maps from the scans, or from the other selected meshes"""

    bl_idname = "facewright.bake_wrinkle_maps"
    bl_label = "Bake Maps"
    needs = (_need_masks,)

    size: _size_property()

    def steps(self, context: Context) -> Steps[str]:
        from ..facial_addon.scene.wrinkle_baking import bake_wrinkles_steps

        head = _need_masks(context)
        selected = [
            each
            for each in context.view_layer.objects.selected
            if each.type == "MESH" and each != head and not records.head_of_cage(each)
        ]
        summary, warnings = yield from bake_wrinkles_steps(head, self.size, selected)
        self.warn(warnings)
        return summary


class FACEWRIGHT_OT_wire_wrinkle_maps(FacewrightOperator):
    """Add the wrinkle maps to the head's materials, on top of what those have"""

    bl_idname = "facewright.wire_wrinkle_maps"
    bl_label = "Add to Material"
    bl_options = {"REGISTER", "UNDO"}
    needs = (_need_maps,)

    displace: BoolProperty(
        name="Displacement", description="Use the height maps, and not the normal maps"
    )

    def run(self, context: Context) -> str:
        head = _need_maps(context)
        self.warn(wire_materials(head, self.displace))
        return f"'{head.name}' wrinkles in Material Preview, EEVEE and Cycles"


class FACEWRIGHT_OT_unwire_wrinkle_maps(FacewrightOperator):
    """Take the wrinkle maps out of the head's materials"""

    bl_idname = "facewright.unwire_wrinkle_maps"
    bl_label = "Remove from Material"
    needs = (_need_head,)

    def run(self, context: Context) -> str:
        head = _need_head(context)
        if not wired(head):
            raise FacewrightError(f"No material of '{head.name}' has wrinkle maps to remove.")
        unwire_materials(head)
        return f"The materials of '{head.name}' are as they were"


class FACEWRIGHT_OT_remove_wrinkles(FacewrightOperator):
    """Remove the masks, the cage, the maps and their nodes in the materials"""

    bl_idname = "facewright.remove_wrinkles"
    bl_label = "Remove Wrinkles"
    needs = (_need_masks,)

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.wrinkle_masks import remove_wrinkles

        remove_wrinkles(head := _need_masks(context))
        return f"Removed the wrinkles of '{head.name}'"


class FACEWRIGHT_OT_export_wrinkles(FileOperator, PromptedOperator):
    """Write the maps and masks for an engine, with a JSON file that says how to combine them"""

    bl_idname = "facewright.export_wrinkles"
    bl_label = "Export Wrinkles"
    bl_options = set()
    needs = (_need_masks,)

    file_format: EnumProperty(
        name="Maps", items=(("PNG", "PNG", "16 bits"), ("EXR", "OpenEXR", "Floating point"))
    )
    green: EnumProperty(
        name="Green",
        items=(("OPENGL", "OpenGL", "Up, as in Unity and Godot"), ("DIRECTX", "DirectX", "Down")),
    )
    animation: BoolProperty(
        name="Animation", description="Also write the masks of each frame of the scene"
    )
    mask_size: IntProperty(
        name="Mask Size",
        description="The masks' width and height, in pixels",
        default=256,
        min=16,
        max=2048,
    )
    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})
    check_existing: BoolProperty(default=True, options={"HIDDEN"})

    def suggested_name(self, context: Context) -> str:
        return f"{bpy.path.clean_name(_need_head(context).name)}_wrinkles.json"

    def steps(self, context: Context) -> Steps[str]:
        yield Progress(0.0, "Reading the cage")
        from ..facial_addon.scene.wrinkle_export import export_wrinkles_steps

        path = Path(self.path())
        path = path if path.is_dir() else Path(bpy.path.ensure_ext(str(path), ".json"))
        options = self.file_format == "EXR", self.green == "DIRECTX", self.animation, self.mask_size
        count = yield from export_wrinkles_steps(_need_masks(context), path, *options)
        return f"Exported '{path}' and {count} textures"


class FACEWRIGHT_OT_add_sample_scans(LongOperator):
    """Add the sample head with a dozen simulated scans, and dense wrinkled versions of them"""

    bl_idname = "facewright.add_sample_scans"
    bl_label = "Add Simulated Scans"

    def steps(self, context: Context) -> Steps[str]:
        yield Progress(0.0, "Simulating scans")
        from ..sample_scenes.scan_scene import build_scanned_head

        if context.mode != "OBJECT":
            raise FacewrightError("Go to Object Mode first.")
        head = build_scanned_head(scene_in(context))
        select_only(context, head)
        return f"Added '{head.name}' with simulated scans"


POINTERS = ((Object, "facewright_wrinkles", FACEWRIGHT_PG_wrinkles),)
CLASSES = (
    FACEWRIGHT_PG_wrinkles,
    FACEWRIGHT_OT_add_wrinkles,
    FACEWRIGHT_OT_add_wrinkle_masks,
    FACEWRIGHT_OT_edit_wrinkle_cage,
    FACEWRIGHT_OT_rebind_wrinkle_cage,
    FACEWRIGHT_OT_preview_wrinkle_masks,
    FACEWRIGHT_OT_bake_wrinkle_maps,
    FACEWRIGHT_OT_wire_wrinkle_maps,
    FACEWRIGHT_OT_unwire_wrinkle_maps,
    FACEWRIGHT_OT_remove_wrinkles,
    FACEWRIGHT_OT_export_wrinkles,
    FACEWRIGHT_OT_add_sample_scans,
)
