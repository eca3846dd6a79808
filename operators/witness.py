"""Witness cameras: their footage and their calibration."""

from pathlib import Path

import bpy
from bpy.props import StringProperty
from bpy.types import Context

from ..core.errors import FacewrightError
from ..facial_addon import witness_properties
from ..facial_addon import witness_session as session
from ..facial_addon.scene.cameras import calibration_of, look_through
from ..facial_addon.scene.face_parts import scene_in
from ..facial_addon.scene.names import numbered
from ..facial_addon.scene.props import add_witnesses
from ..facial_addon.scene.timing import Timing
from ..facial_addon.witness_properties import witness_of
from ..facial_addon.witness_session import need_camera, need_point
from ..formats.camera_file import MAX_CAMERAS, write_cameras
from .base import FacewrightOperator, FileOperator, SaveOperator


class FACEWRIGHT_OT_add_witness_camera(FileOperator):
    """Add a fixed camera that filmed the set, by its footage"""

    bl_idname = "facewright.add_witness_camera"
    bl_label = "Add Witness Camera"

    name: StringProperty(name="Name", description="By default the file's", options={"SKIP_SAVE"})

    def run(self, context: Context) -> str:
        from ..formats.footage import open_footage

        choices, clip = witness_of(context), open_footage(self.path())
        if len(choices.cameras) >= MAX_CAMERAS:
            raise FacewrightError(f"There are {MAX_CAMERAS} cameras, the limit. Remove one.")
        stem = Path(self.path()).stem
        if len(clip.files) > 1:
            stem = stem.rstrip("0123456789#*._- ") or clip.path.parent.name
        name, camera = numbered(self.name or stem, choices.cameras), choices.cameras.add()
        camera.name, camera.path = name, self.filepath
        choices.camera_index = len(choices.cameras) - 1
        return f"Added '{name}': {clip.frame_count:,} frames of {clip.size[0]} by {clip.size[1]}"


class FACEWRIGHT_OT_remove_witness_camera(FacewrightOperator):
    """Remove the highlighted camera and its clicks from the list"""

    bl_idname = "facewright.remove_witness_camera"
    bl_label = "Remove Witness Camera"
    needs = (need_camera,)

    def run(self, context: Context) -> str:
        choices, camera = witness_of(context), need_camera(context)
        name, at = camera.name, list(choices.cameras).index(camera)
        choices.cameras.remove(at)
        choices.camera_index, choices.summary = max(at - 1, 0), ""
        return f"Removed '{name}'"


class FACEWRIGHT_OT_calibrate_witness_cameras(FacewrightOperator):
    """Find each camera's place and focal length from its clicked points, and add it to the scene"""

    bl_idname = "facewright.calibrate_witness_cameras"
    bl_label = "Calibrate"
    needs = (need_camera, need_point)

    def run(self, context: Context) -> str:
        from ..core.vision.witness import calibrate_witness

        choices, scene = witness_of(context), scene_in(context)
        points, clips = session.set_points(choices), list(map(session.footage_of, choices.cameras))
        fits = [
            calibrate_witness(
                each.name,
                clip.size,
                points.positions,
                points.pixels[each.name],
                each.focal or None,
                points.names,
            )
            for each, clip in zip(choices.cameras, clips, strict=True)
        ]
        sync = session.synced(choices, clips)
        offsets = sync.offsets or [0.0] * len(clips)
        add_witnesses(scene, [fit.camera for fit in fits], clips, offsets, Timing.of(scene))
        lines = [fit.summary() for fit in fits]
        lines += [f"Synced by {sync.method}"] if sync.offsets and len(clips) > 1 else []
        notes = [*(note for fit in fits for note in fit.warnings), *sync.warnings]
        choices.summary, choices.notes = "\n".join(lines), "\n".join(notes)
        self.warn(notes)
        return "; ".join(lines)


class FACEWRIGHT_OT_export_witness_cameras(SaveOperator):
    """Write the camera file, for the command line, and beside it the points and their pixels"""

    bl_idname = "facewright.export_witness_cameras"
    bl_label = "Export Cameras"
    needs = (session.need_calibration,)

    def suggested_name(self, context: Context) -> str:
        return "witness.json"

    def run(self, context: Context) -> str:
        from ..formats.output_set import whole_files
        from ..formats.set_points import write_set_points

        path = Path(bpy.path.ensure_ext(self.path(), ".json"))
        with whole_files(path) as new:
            write_cameras(new, list(map(calibration_of, session.need_calibration(context))))
            points = session.set_points(witness_of(context))
            write_set_points(new.with_name(f"{path.stem}_points.csv"), points)
        return f"Wrote '{path.name}' and '{path.stem}_points.csv'"


class FACEWRIGHT_OT_look_through_witness(FacewrightOperator):
    """Make the highlighted camera the scene's, and give the render its picture's size"""

    bl_idname = "facewright.look_through_witness"
    bl_label = "Look Through"
    needs = (session.need_calibration,)

    def run(self, context: Context) -> str:
        at = list(witness_of(context).cameras).index(need_camera(context))
        look_through(scene_in(context), camera := session.need_calibration(context)[at])
        if view := getattr(context.space_data, "region_3d", None):
            view.view_perspective = "CAMERA"
        return f"Looking through '{camera.name}'"


CLASSES = (
    *witness_properties.CLASSES,
    FACEWRIGHT_OT_add_witness_camera,
    FACEWRIGHT_OT_remove_witness_camera,
    FACEWRIGHT_OT_calibrate_witness_cameras,
    FACEWRIGHT_OT_export_witness_cameras,
    FACEWRIGHT_OT_look_through_witness,
)
POINTERS = ((bpy.types.Scene, "facewright_witness", witness_properties.FACEWRIGHT_PG_witness),)
