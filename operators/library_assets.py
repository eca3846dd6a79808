"""Getting clips out of the library: as files, as assets, and onto a face."""

from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty, StringProperty
from bpy.types import Context

from ..core.errors import FacewrightError
from ..core.motion.clips import Clip, Library
from ..core.progress import Steps
from ..core.rig.curves import ControlCurves
from ..core.rig.name_matching import listed
from ..facial_addon.library_properties import REGIONS, clip_of, library_of
from ..facial_addon.library_session import scene_library
from ..facial_addon.pose_properties import MODES
from ..facial_addon.scene.face_parts import scene_in
from ..formats.library_files import clip_names, export_clips
from .base import FacewrightOperator, FolderOperator, LongOperator, need_face
from .library import need_clip, result_flag


class _OnClips:
    """Works on the list or the search's results, or on the chosen one of them."""

    result: result_flag()
    only_chosen: BoolProperty(
        name="Only the Chosen Clip",
        description="Otherwise every clip in the list",
        options={"SKIP_SAVE"},
    )

    def clips(self: Any, context: Context, library: Library) -> list[Clip]:
        if self.only_chosen:
            return [need_clip(context, self.result)]
        options = library_of(context)
        clips = [clip_of(row) for row in (options.results if self.result else options.clips)]
        if not clips:
            raise FacewrightError("There are no clips. Mark or find some first.")
        present, warnings = library.usable(clips)
        self.warn(warnings)
        return present


class FACEWRIGHT_OT_export_clips(_OnClips, FolderOperator):
    """Write each clip's curves to a folder, named after its take and frames"""

    bl_idname = "facewright.export_clips"
    bl_label = "Export Clips"
    bl_options = set()
    needs = (library_of,)

    def run(self, context: Context) -> str:
        folder, library = self.folder(), scene_library(context)
        written = export_clips(library, self.clips(context, library), folder)
        return f"Wrote {listed([path.name for path in written], 3)}"


class FACEWRIGHT_OT_make_clip_assets(_OnClips, LongOperator):
    """Make an asset of each clip, with its tags, note and a picture, or bring it up to date"""

    bl_idname = "facewright.make_clip_assets"
    bl_label = "Make Assets"
    needs = (library_of, need_face)

    def steps(self, context: Context) -> Steps[str]:
        from ..facial_addon.scene.library_assets import asset_steps

        library = scene_library(context)
        named = clip_names(self.clips(context, library))
        actions, warnings = yield from asset_steps(library, named, need_face(context))
        self.warn(warnings)
        return f"Made {len(actions)} assets. They are in the Asset Browser, under Current File"


class _Placing:
    bl_options: Any = {"REGISTER", "UNDO"}

    frame: IntProperty(name="Frame", description="By default, the present", options={"SKIP_SAVE"})
    fade: IntProperty(
        name="Fade", description="Frames of easing before and after", default=4, min=0, max=10_000
    )
    region: EnumProperty(name="Region", items=REGIONS, options={"SKIP_SAVE"})
    mode: EnumProperty(name="Mode", items=MODES, default="REPLACE")

    def place(self: Any, context: Context, name: str, curves: ControlCurves) -> str:
        from ..facial_addon.scene.library_placing import place_curves

        if not self.properties.is_property_set("frame"):
            self.frame = scene_in(context).frame_current
        layer, warnings = place_curves(
            need_face(context), name, curves, self.frame, self.fade, self.region.lower(), self.mode
        )
        self.warn(warnings)
        return f"Placed at frame {self.frame}, as the layer '{layer}'"


class FACEWRIGHT_OT_place_clip(_Placing, FacewrightOperator):
    """Play the chosen clip on the face from the present frame, as a layer over its take"""

    bl_idname = "facewright.place_clip"
    bl_label = "Place Clip"
    needs = (need_face,)

    result: result_flag()

    def run(self, context: Context) -> str:
        clip = need_clip(context, self.result)
        return self.place(context, clip.name, scene_library(context).curves(clip))


class FACEWRIGHT_OT_place_clip_asset(_Placing, FacewrightOperator):
    """Play this asset on the face from the present frame, as a layer over its take"""

    bl_idname = "facewright.place_clip_asset"
    bl_label = "Place Clip on Face"
    needs = (need_face,)

    name: StringProperty(name="Asset", options={"HIDDEN", "SKIP_SAVE"})
    filepath: StringProperty(
        name="File", description="By default, this one", options={"HIDDEN", "SKIP_SAVE"}
    )

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.library_assets import opened_asset, read_asset

        if not self.name:
            if (asset := getattr(context, "asset", None)) is None:
                raise FacewrightError("No asset is chosen. Click a clip in the Asset Browser.")
            self.name, self.filepath = asset.name, asset.full_library_path
        with opened_asset(self.name, self.filepath and bpy.path.abspath(self.filepath)) as action:
            curves = read_asset(action)
        return self.place(context, self.name, curves)


def _asset_entry(menu: Any, context: Context) -> None:
    asset = getattr(context, "asset", None)
    if asset and asset.id_type == "ACTION":
        menu.layout.separator()
        menu.layout.operator("facewright.place_clip_asset")


CLASSES = (
    FACEWRIGHT_OT_export_clips,
    FACEWRIGHT_OT_make_clip_assets,
    FACEWRIGHT_OT_place_clip,
    FACEWRIGHT_OT_place_clip_asset,
)
MENU_ENTRIES = ((bpy.types.ASSETBROWSER_MT_context_menu, _asset_entry),)
