"""Calibrate cameras, look through them, and check them against an object of known size."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.props import FloatProperty, StringProperty
from bpy.types import Context, Object

from ..core.errors import FacewrightError
from ..core.progress import Steps
from ..core.settings import did_you_mean
from ..core.vision.boards import Board
from ..core.vision.calibration_check import check_size
from ..facial_addon import camera_properties
from ..facial_addon.camera_properties import BoardChoices, FootageChoices, choices_of
from ..facial_addon.scene import cameras, cameras_marks
from ..facial_addon.scene.face_parts import scene_in
from ..facial_addon.scene.footage_record import scene_cameras
from ..facial_addon.scene.timing import Timing
from .base import FacewrightOperator, PromptedOperator, SaveOperator


def _need_cameras(context: Context) -> list[Object]:
    if found := scene_cameras(scene_in(context)):
        return found
    raise FacewrightError("The scene has no calibrated cameras. Calibrate, or add them, first.")


def _need_pair(context: Context) -> None:
    if len(_need_cameras(context)) < 2:
        raise FacewrightError("Measuring takes two cameras or more. Calibrate a pair first.")


def _need_marks(context: Context) -> None:
    if sum(bool(cameras_marks.marks_of(camera)) for camera in _need_cameras(context)) < 2:
        raise FacewrightError("Press Add Marks, and put them on the object's ends in each camera.")


def _need_coverage(context: Context) -> None:
    if choices_of(context).coverage is None:
        raise FacewrightError("There is no coverage picture. Calibrate first.")


class FACEWRIGHT_OT_calibrate_cameras(FootageChoices, BoardChoices, SaveOperator, PromptedOperator):
    """Calibrate the cameras from footage of a board, save them, and add them to the scene"""

    bl_idname = "facewright.calibrate_cameras"
    bl_label = "Calibrate"
    bl_options = {"UNDO"}

    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

    def draw(self, context: Context) -> None:
        """The choices are made in the sidebar, where footage can be browsed for."""

    def suggested_name(self, context: Context) -> str:
        return "cameras.json"

    def steps(self, context: Context) -> Steps[str]:
        from ..pipeline.calibrate_job import Outputs, calibrate_footage, dropped_lines
        from ..pipeline.project_job import open_shot
        from ..pipeline.project_scene import show_shot

        scene, sources, path = scene_in(context), self.sources(), Path(self.path()).absolute()
        names = ["left", "right", *(f"camera{n}" for n in range(3, len(sources) + 1))]
        board = Board(self.columns, self.rows, round(self.square, 7), self.charuco)
        outputs = Outputs.beside(path, path.with_suffix(".mp4") if self.overlay else None)
        named = dict(zip(names, sources, strict=False))
        found = (yield from calibrate_footage(named, board, outputs)).calibration

        timing, choices = Timing.of(scene), choices_of(context)
        _, warnings = show_shot(scene, open_shot(found.cameras, sources, timing.fps), timing)
        choices.cameras, choices.summary, choices.size_summary = str(path), found.summary(), ""
        choices.notes = "\n".join([*found.warnings, *dropped_lines(found)])
        choices.coverage = bpy.data.images.load(str(outputs.coverage), check_existing=True)
        choices.coverage.reload()
        self.warn([*choices.notes.splitlines(), *warnings])
        return found.summary()


class FACEWRIGHT_OT_show_coverage(FacewrightOperator):
    """Show where the board has been in each camera's picture, and the errors there"""

    bl_idname = "facewright.show_coverage"
    bl_label = "Show Coverage"
    bl_options = {"INTERNAL"}
    needs = (_need_coverage,)

    def run(self, context: Context) -> str:
        image = choices_of(context).coverage
        if not bpy.app.background:
            bpy.ops.wm.window_new()
            area: Any = context.window_manager.windows[-1].screen.areas[0]
            area.ui_type = "IMAGE_EDITOR"
            area.spaces.active.image = image
        return f"The coverage picture is '{image.filepath}'"


class FACEWRIGHT_OT_look_through_camera(FacewrightOperator):
    """Make this the scene's camera, and give the render its picture's size"""

    bl_idname = "facewright.look_through_camera"
    bl_label = "Look Through"
    needs = (_need_cameras,)

    camera: StringProperty(name="Camera", description="By default the first", options={"SKIP_SAVE"})

    def run(self, context: Context) -> str:
        found = {each.name: each for each in _need_cameras(context)}
        name = self.camera or next(iter(found))
        if name not in found:
            raise FacewrightError(
                f"'{name}' is not a calibrated camera.{did_you_mean(name, found)}"
            )
        cameras.look_through(scene_in(context), found[name])
        if view := getattr(context.space_data, "region_3d", None):
            view.view_perspective = "CAMERA"
        return f"Looking through '{name}'"


class FACEWRIGHT_OT_add_size_marks(FacewrightOperator):
    """Add two marks in front of each camera, to move onto the ends of an object of known size"""

    bl_idname = "facewright.add_size_marks"
    bl_label = "Add Marks"
    needs = (_need_pair,)

    def run(self, context: Context) -> str:
        for camera in _need_cameras(context):
            cameras_marks.add_marks(camera)
        return "Look through each camera, and move its marks A and B onto the object's ends"


class FACEWRIGHT_OT_check_size(FacewrightOperator):
    """Measure between the marks, and compare that with the known length"""

    bl_idname = "facewright.check_size"
    bl_label = "Measure"
    needs = (_need_marks,)

    length: FloatProperty(name="Length", description="The known length, in meters")

    def run(self, context: Context) -> str:
        found = _need_cameras(context)
        ends = np.array([cameras_marks.marked_pixels(camera) for camera in found])
        check = check_size([cameras.calibration_of(each) for each in found], ends, self.length)
        self.warn(check.warnings)
        choices_of(context).size_summary = check.summary()
        return check.summary()


CLASSES = (
    *camera_properties.CLASSES,
    FACEWRIGHT_OT_calibrate_cameras,
    FACEWRIGHT_OT_show_coverage,
    FACEWRIGHT_OT_look_through_camera,
    FACEWRIGHT_OT_add_size_marks,
    FACEWRIGHT_OT_check_size,
)
