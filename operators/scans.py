"""Load, stabilize, preview, rename and remove a head's scans."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty, StringProperty
from bpy.types import Context, Event, Menu, Object, TOPBAR_MT_file_import

from ..core.errors import FacewrightError
from ..core.progress import Progress, Steps
from ..facial_addon import scan_properties
from ..facial_addon.scan_properties import active_scan, scan_options
from ..facial_addon.scene import scan_preview, scans
from ..facial_addon.scene.face_parts import has_shapes, scene_in
from ..facial_addon.scene.scan_frames import animated_frames
from ..formats.mesh_file import INCH, MESH_EXTENSIONS, TO_Z_UP
from ..formats.scan_folder import read_sequence
from .base import (
    FacewrightOperator,
    FolderOperator,
    LongOperator,
    PromptedOperator,
    given_frames,
    need_object,
    search_meshes,
)

if TYPE_CHECKING:
    from ..facial_addon.scene.scan_loading import Loaded

_UNITS = {"AUTO": None, "MM": 0.001, "CM": 0.01, "M": 1.0, "INCH": INCH}
_UNIT_LABELS = ("From the Head's Size", "Millimeters", "Centimeters", "Meters", "Inches")
_OTHER_HEAD = (
    "The folder's neutral is not '{}', so the scans went to a new head, '{}'. If they show the "
    "same face, undo and press Register Files."
)


def need_head(context: Context) -> Object:
    if head := scans.scan_head(context):
        return head
    raise FacewrightError(
        "There is no neutral. Load a folder of scans, or select the face at rest."
    )


def need_scans(context: Context) -> Object:
    if not scans.scan_names(head := need_head(context)):
        raise FacewrightError(f"'{head.name}' has no scans. Load some first.")
    return head


def _skull_mask(context: Context, head: Object | None) -> str:
    """The choice is the scene's, so it may be another head's group."""
    name: str = scan_options(context).skull_mask
    return name if head and name in head.vertex_groups else ""


class _LoadOperator(PromptedOperator):
    def summary(self, loaded: "Loaded") -> str:
        self.warn(loaded.warnings)
        count = len(loaded.names)
        text = f"Added {count} scan{'s' * (count != 1)} to '{loaded.head.name}'."
        if loaded.raw:
            text += f" {len(loaded.raw)} more, in Raw Scans, must be registered first."
        return text


class FACEWRIGHT_OT_load_scans(FolderOperator, _LoadOperator):
    """Load a folder of OBJ or PLY scans and stabilize them to the neutral's skull"""

    bl_idname = "facewright.load_scans"
    bl_label = "Load Scans"
    wanted = "the folder with the scans"

    filter_glob: StringProperty(default="*.obj;*.ply", options={"HIDDEN"})
    neutral: StringProperty(
        name="Neutral",
        description="The neutral's file: its name in the folder, or a path. By default the file "
        "named neutral, or else the head in the scene",
        options={"SKIP_SAVE"},
    )
    up: EnumProperty(
        name="Up",
        description="The axis that points up in the files",
        items=[(axis, axis, "") for axis in TO_Z_UP],
        default="Y",
    )
    unit: EnumProperty(
        name="Unit",
        description="The unit of length in the files",
        items=[(*pair, "") for pair in zip(_UNITS, _UNIT_LABELS, strict=True)],
    )

    def steps(self, context: Context) -> Steps[str]:
        yield Progress(0.0, "Reading the scans")
        from ..facial_addon.scene.scan_loading import FolderChoice, load_folder_steps

        folder, head = self.folder(), scans.scan_head(context)
        neutral = folder / bpy.path.abspath(self.neutral) if self.neutral else None
        choice = FolderChoice(folder, neutral, TO_Z_UP[self.up], _UNITS[self.unit])
        mask = _skull_mask(context, head)
        loaded = yield from load_folder_steps(scene_in(context), head, choice, mask)
        if head and loaded.head != head and has_shapes(head):
            self.warn([_OTHER_HEAD.format(head.name, loaded.head.name)])
        if context.mode == "OBJECT" and (loaded.head != head or loaded.raw):
            for each in context.view_layer.objects:
                each.select_set(each == loaded.head or each in loaded.raw)
            if loaded.head.name in context.view_layer.objects:
                context.view_layer.objects.active = loaded.head
        if scans.scan_head(context) != loaded.head or loaded.raw:
            scan_options(context).head = loaded.head
        return self.summary(loaded)


class FACEWRIGHT_OT_scans_from_selection(_LoadOperator):
    """Take the selected meshes as scans of the neutral. Select the neutral last"""

    bl_idname = "facewright.scans_from_selection"
    bl_label = "Scans from Selection"
    needs = (need_head,)

    def steps(self, context: Context) -> Steps[str]:
        yield Progress(0.0, "Reading the scans")
        from ..facial_addon.scene.scan_loading import load_objects_steps

        head = need_head(context)
        chosen = [o for o in context.view_layer.objects.selected if o.type == "MESH" and o != head]
        if not chosen:
            raise FacewrightError(f"Select the scans' meshes, and then the neutral '{head.name}'.")
        chosen.sort(key=lambda each: each.name)
        loaded = yield from load_objects_steps(head, chosen, _skull_mask(context, head))
        return self.summary(loaded)


class FACEWRIGHT_OT_pick_scans(_LoadOperator):
    """Pick the most different frames of an animated mesh or a mesh sequence as scans"""

    bl_idname = "facewright.pick_scans"
    bl_label = "Pick Scans from Sequence"
    needs = (need_head,)

    count: IntProperty(
        name="Scans", description="The most to pick", default=30, min=1, soft_max=100
    )
    source: StringProperty(
        name="Mesh",
        description="An animated mesh in this scene; by default the neutral itself",
        search=search_meshes,
        options={"SKIP_SAVE"},
    )
    frame_start: IntProperty(
        name="First Frame", description="The first frame to pick from", options={"SKIP_SAVE"}
    )
    frame_end: IntProperty(
        name="Last Frame", description="The last frame to pick from", options={"SKIP_SAVE"}
    )
    filepath: StringProperty(
        name="Or Files",
        description="An Alembic file, or a folder of OBJ or PLY frames, instead of the mesh",
        subtype="FILE_PATH",
        options={"SKIP_SAVE"},
    )

    def invoke(self, context: Context, event: Event) -> Any:
        if self.source or self.filepath:
            return self.execute(context)
        self.source = need_head(context).name
        self.frame_start, self.frame_end = given_frames(self, context)
        return context.window_manager.invoke_props_dialog(self)

    def steps(self, context: Context) -> Steps[str]:
        yield Progress(0.0, "Reading the sequence")
        from ..facial_addon.scene.mesh_sequence import read_alembic
        from ..facial_addon.scene.scan_loading import load_examples_steps

        scene, head = scene_in(context), need_head(context)
        path = Path(bpy.path.abspath(self.filepath))
        if not self.filepath:
            source = need_object(context, self.source) if self.source else head
            sequence = animated_frames(scene, source, *given_frames(self, context))
        elif path.suffix.lower() == ".abc":
            sequence = read_alembic(path)
        else:
            sequence = read_sequence(
                path.parent if path.suffix.lower() in MESH_EXTENSIONS else path
            )
        loaded = yield from load_examples_steps(
            head, sequence, self.count, _skull_mask(context, head)
        )
        return self.summary(loaded)


class FACEWRIGHT_OT_stabilize_scans(LongOperator):
    """Align the scans to the neutral's skull again, by the skull mask if there is one"""

    bl_idname = "facewright.stabilize_scans"
    bl_label = "Stabilize Again"
    needs = (need_scans,)

    def steps(self, context: Context) -> Steps[str]:
        yield Progress(0.0, "Reading the scans")
        from ..facial_addon.scene.scan_loading import stabilize_again_steps

        head = need_scans(context)
        moved = yield from stabilize_again_steps(head, scan_options(context).skull_mask)
        if not moved.any():
            return "The scans are already on the skull."
        farthest = scans.scan_names(head)[int(moved.argmax())]
        return (
            f"The scans moved by {1000 * moved.mean():.2f} mm on average, and '{farthest}' by "
            f"{1000 * moved.max():.2f} mm."
        )


class _ScanOperator(FacewrightOperator):
    needs = (need_scans,)

    name: StringProperty(
        name="Scan", description="By default the highlighted one", options={"SKIP_SAVE", "HIDDEN"}
    )


class FACEWRIGHT_OT_preview_scan(_ScanOperator):
    """Show the scan in the head's place, or the head again if it is shown already"""

    bl_idname = "facewright.preview_scan"
    bl_label = "Preview Scan"

    def run(self, context: Context) -> str:
        head, name = need_scans(context), self.name or active_scan(context)
        if scan_preview.previewed_scan(head) == name:
            scan_preview.end_preview(head)
            return f"Showing '{head.name}'."
        scan_preview.show_preview(head, name)
        scan_properties.scan_list(context).index = scans.scan_names(head).index(name)
        return f"Showing the scan '{name}'."


class FACEWRIGHT_OT_rename_scan(_ScanOperator):
    """Give the scan another name"""

    bl_idname = "facewright.rename_scan"
    bl_label = "Rename Scan"
    bl_property = "new_name"

    new_name: StringProperty(name="Name", description="The scan's new name", options={"SKIP_SAVE"})

    def invoke(self, context: Context, event: Event) -> Any:
        if self.new_name:
            return self.execute(context)
        self.new_name = self.name or active_scan(context)
        return context.window_manager.invoke_props_dialog(self)

    def run(self, context: Context) -> str:
        head, name = need_scans(context), self.name or active_scan(context)
        scans.rename_scan(head, name, self.new_name)
        if scan_preview.previewed_scan(head) == name:
            scan_preview.show_preview(head, self.new_name)
        return f"Renamed '{name}' to '{self.new_name}'."


class FACEWRIGHT_OT_remove_scan(_ScanOperator):
    """Remove the scan from the head. A trained deformer keeps it until it is trained again"""

    bl_idname = "facewright.remove_scan"
    bl_label = "Remove Scan"

    all: BoolProperty(name="All", description="Remove every scan", options={"SKIP_SAVE"})

    def run(self, context: Context) -> str:
        head = need_scans(context)
        names = scans.scan_names(head) if self.all else (self.name or active_scan(context),)
        for name in names:
            scans.remove_scan(head, name)
        if scan_preview.previewed_scan(head) not in scans.scan_names(head):
            scan_preview.end_preview(head)
        return f"Removed '{names[0]}'." if len(names) == 1 else f"Removed {len(names)} scans."


def _draw_import_entry(menu: Menu, _: Context) -> None:
    menu.layout.operator("facewright.load_scans", text="Facial Scans (.obj/.ply)")


MENU_ENTRIES = ((TOPBAR_MT_file_import, _draw_import_entry),)
POINTERS = (
    (bpy.types.Scene, "facewright_scans", scan_properties.FACEWRIGHT_PG_scan_options),
    (bpy.types.WindowManager, "facewright_scans", scan_properties.FACEWRIGHT_PG_scan_list),
)
CLASSES = (
    scan_properties.FACEWRIGHT_PG_scan_options,
    scan_properties.FACEWRIGHT_PG_scan_row,
    scan_properties.FACEWRIGHT_PG_scan_list,
    FACEWRIGHT_OT_load_scans,
    FACEWRIGHT_OT_scans_from_selection,
    FACEWRIGHT_OT_pick_scans,
    FACEWRIGHT_OT_stabilize_scans,
    FACEWRIGHT_OT_preview_scan,
    FACEWRIGHT_OT_rename_scan,
    FACEWRIGHT_OT_remove_scan,
)
