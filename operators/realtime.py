"""Compress the face for a real-time engine."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, StringProperty
from bpy.types import Context, Object

from ..core.errors import FacewrightError
from ..core.progress import Progress, Steps, finish, portion
from ..core.transfer.realtime.settings import CompressSettings
from ..facial_addon.realtime_properties import FACEWRIGHT_PG_CompressSettings
from ..facial_addon.scene.face_parts import scene_in
from ..facial_addon.settings_properties import setting_values
from ..formats.output import check_destination
from .base import FileOperator, LongOperator, SaveOperator, need_face

if TYPE_CHECKING:
    from ..core.transfer.realtime.compression import Compression


def _need_object_mode(context: Context) -> None:
    if context.mode.startswith("EDIT"):
        raise FacewrightError("Leave Edit Mode first.")


def _compress_steps(
    operator: LongOperator | FileOperator, context: Context, face: Object
) -> "Steps[Compression]":
    from ..core.transfer.realtime.compression import compress_steps
    from ..facial_addon.scene.layer_takes import solved_takes
    from ..facial_addon.scene.realtime import skeleton_notes
    from ..facial_addon.scene.rig_reader import read_face
    from ..sample_scenes.performance import sample_performance

    scene: Any = scene_in(context)
    settings = CompressSettings.from_mapping(setting_values(scene.facewright_compress))
    yield Progress(0.0, "Reading the rig")
    rig, warnings = read_face(face)
    steps = compress_steps(rig, [settings], solved_takes(face), sample_performance())
    (result,) = yield from portion(steps, 0.05, 0.8)
    operator.warn((*warnings, *result.warnings, *skeleton_notes(face)))
    return result


class FACEWRIGHT_OT_compress_rig(LongOperator):
    """Copy the face to a new scene with only a few shapes, which its sliders still drive"""

    bl_idname = "facewright.compress_rig"
    bl_label = "Compress Rig"
    needs = (need_face, _need_object_mode)

    def steps(self, context: Context) -> Steps[str]:
        from ..facial_addon.scene.realtime import build_compressed, played_curves

        face = need_face(context)
        result = yield from _compress_steps(self, context, face)
        if result.is_unchanged:
            return f"'{face.name}' has only {len(result.deltas)} shapes, so it stays as it is"
        yield Progress(0.8, "Building the shapes and their drivers")
        curves, start = played_curves(face, result.rig) or (None, None)
        scene, parts = build_compressed(result, face, curves, start)
        if context.window:
            context.window.scene = scene
        scene.view_layers[0].update()
        scene.view_layers[0].objects.active = parts[0]
        return f"'{parts[0].name}' is in a new scene, with {result.summary()}"


class FACEWRIGHT_OT_export_compressed(SaveOperator):
    """Compress the face and write it as glTF or FBX, with the map from its sliders as JSON"""

    bl_idname = "facewright.export_compressed"
    bl_label = "Export for Engine"
    needs = (need_face, _need_object_mode)

    animation: BoolProperty(name="Animation", description="Include what plays now", default=True)
    filter_glob: StringProperty(default="*.glb;*.gltf;*.fbx", options={"HIDDEN"})

    def suggested_name(self, context: Context) -> str:
        return f"{bpy.path.clean_name(need_face(context).name)}.glb"

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.realtime import played_curves
        from ..facial_addon.scene.realtime_export import check_engine_path, export_compressed

        face, path = need_face(context), Path(self.path())
        check_destination(path)
        check_engine_path(path := path if path.suffix else path.with_suffix(".glb"))
        result = finish(_compress_steps(self, context, face))
        played = played_curves(face, result.rig) if self.animation else None
        curves, start = played or (None, None)
        export_compressed(path, result, face, curves, start)
        return f"Exported '{path.name}' with {result.summary()}"


POINTERS = ((bpy.types.Scene, "facewright_compress", FACEWRIGHT_PG_CompressSettings),)
CLASSES = (
    FACEWRIGHT_PG_CompressSettings,
    FACEWRIGHT_OT_compress_rig,
    FACEWRIGHT_OT_export_compressed,
)
