"""The known points of the set, and clicking them in the witness cameras' footage."""

from typing import Any

import bpy
import numpy as np
from bpy.props import FloatVectorProperty, StringProperty
from bpy.types import Context, Event

from ..core.errors import FacewrightError
from ..facial_addon import witness_session as session
from ..facial_addon.review_image import bring_up, on_the_image, set_picture
from ..facial_addon.scene.cameras import calibration_of
from ..facial_addon.scene.face_parts import scene_in
from ..facial_addon.scene.props_record import witness_objects
from ..facial_addon.witness_properties import witness_of
from ..facial_addon.witness_session import IMAGE_NAME, need_camera, need_point
from ..formats.camera_file import MAX_CAMERAS
from .base import NAVIGATION, FacewrightOperator, FileOperator, PickingOperator, redraw


class ClickingOperator(PickingOperator):
    """When invoked, shows the highlighted camera's frame and waits for clicks in it."""

    def show(self, context: Context) -> str:
        """Draw the picture, and return what to do, for the status bar."""
        raise NotImplementedError

    def respond(self, context: Context, event: Event, pixel: Any) -> str | None:
        """Handle a press, which has a pixel if it is a click. Return a message to end with."""
        raise NotImplementedError

    def stop(self, context: Context) -> set[str]:
        return {"CANCELLED"}

    def invoke(self, context: Context, event: Event) -> Any:
        from ..pipeline.prop_job import picture_of

        if bpy.app.background:
            return self.execute(context)
        try:
            camera = need_camera(context)
            self.picture = picture_of(session.footage_of(camera), camera.frame)
        except FacewrightError as error:
            return self.fail(context, error)
        prompt = self.show(context)
        bring_up(context, IMAGE_NAME)
        return self.wait_for_click(context, prompt)

    def modal(self, context: Context, event: Event) -> Any:
        if event.type in NAVIGATION or event.value != "PRESS":
            return {"PASS_THROUGH" if event.type in NAVIGATION else "RUNNING_MODAL"}
        if event.type in ("ESC", "RIGHTMOUSE", "RET"):
            self.cancel(context)
            return self.stop(context)
        place = on_the_image(context, event, IMAGE_NAME) if event.type == "LEFTMOUSE" else None
        pixel = place and tuple(np.multiply(place, self.picture.shape[1::-1]) - 0.5)
        if message := self.respond(context, event, pixel):
            self.cancel(context)
            return self.succeed(context, message)
        context.workspace.status_text_set(self.show(context))
        redraw(context)
        return {"RUNNING_MODAL"}


class FACEWRIGHT_OT_add_set_point(FacewrightOperator):
    """Add a point whose position on the set is known, such as a corner or a floor mark"""

    bl_idname = "facewright.add_set_point"
    bl_label = "Add Known Point"

    name: StringProperty(name="Name", options={"SKIP_SAVE"})
    position: FloatVectorProperty(name="Position", description="In meters", options={"SKIP_SAVE"})

    def run(self, context: Context) -> str:
        choices = witness_of(context)
        point = session.add_point(choices, self.name, self.position)
        choices.point_index = len(choices.points) - 1
        return f"Added '{point.name}'"


class FACEWRIGHT_OT_remove_set_point(FacewrightOperator):
    """Remove the highlighted point and its clicks"""

    bl_idname = "facewright.remove_set_point"
    bl_label = "Remove Known Point"
    needs = (need_point,)

    def run(self, context: Context) -> str:
        choices, point = witness_of(context), need_point(context)
        name, at = point.name, list(choices.points).index(point)
        for camera in choices.cameras:
            session.set_click(camera, point, None)
        choices.points.remove(at)
        choices.point_index = max(at - 1, 0)
        return f"Removed '{name}'"


class FACEWRIGHT_OT_import_set_points(FileOperator):
    """Read known points from a table, with their pixels if it has any. Those of the same name
    are updated"""

    bl_idname = "facewright.import_set_points"
    bl_label = "Import Points"

    filter_glob: StringProperty(default="*.csv;*.tsv;*.txt", options={"HIDDEN"})

    def run(self, context: Context) -> str:
        from ..core.vision.witness import MAX_POINTS
        from ..formats.set_points import read_set_points

        choices, table = witness_of(context), read_set_points(self.path())
        if not len(set(table.names)) == len(table.names) <= MAX_POINTS:
            raise FacewrightError(f"Give at most {MAX_POINTS} points, each with a name of its own.")
        if len({*table.pixels, *choices.cameras.keys()}) > MAX_CAMERAS:
            raise FacewrightError(f"That makes over {MAX_CAMERAS} cameras, the limit.")
        for name in table.pixels:
            if name not in choices.cameras:
                choices.cameras.add().name = name
        for at, (name, position) in enumerate(zip(table.names, table.positions, strict=True)):
            point = choices.points.get(name) or session.add_point(choices, name, position)
            point.position = position
            for camera, pixels in table.pixels.items():
                pixel = pixels[at] if np.isfinite(pixels[at]).all() else None
                session.set_click(choices.cameras[camera], point, pixel)
        return f"Read {len(table.names)} points"


class FACEWRIGHT_OT_click_set_points(ClickingOperator):
    """Click each known point in the highlighted camera's footage, from the highlighted one on"""

    bl_idname = "facewright.click_set_points"
    bl_label = "Click Points"
    needs = (need_camera, need_point)

    camera: StringProperty(
        name="Camera", description="The witness camera that the pixel is in", options={"SKIP_SAVE"}
    )
    point: StringProperty(
        name="Point", description="The known point to place", options={"SKIP_SAVE"}
    )
    pixel: FloatVectorProperty(name="Pixel", description="From the top left", size=2)

    def run(self, context: Context) -> str:
        choices = witness_of(context)
        camera = session.named(choices.cameras, self.camera, "witness camera")
        session.set_click(camera, session.named(choices.points, self.point, "point"), self.pixel)
        return f"Placed '{self.point}' in '{self.camera}'"

    def show(self, context: Context) -> str:
        from ..core.vision.props.overlay import points_picture

        choices, camera, point = witness_of(context), need_camera(context), need_point(context)
        clicks, objects = session.clicks_of(choices, camera), witness_objects(scene_in(context))
        fitted = None
        if choices.summary and len(objects) == len(choices.cameras):
            lens = calibration_of(objects[list(choices.cameras).index(camera)])
            fitted = lens.project(np.array([each.position for each in choices.points]))
        names, at = choices.points.keys(), choices.point_index
        set_picture(IMAGE_NAME, points_picture(self.picture, names, clicks, fitted, at))
        place = ", ".join(f"{each:.4g}" for each in point.position)
        return (
            f"Click '{point.name}' ({place}) in '{camera.name}'. Space: skip. X: not visible. "
            "Backspace: go back. Wheel: zoom. Esc: done."
        )

    def respond(self, context: Context, event: Event, pixel: Any) -> str | None:
        choices, camera = witness_of(context), need_camera(context)
        if event.type == "BACK_SPACE":
            choices.point_index = max(choices.point_index - 1, 0)
        elif pixel or event.type in ("X", "SPACE"):
            if event.type != "SPACE":
                session.set_click(camera, need_point(context), pixel)
            if choices.point_index >= len(choices.points) - 1:
                choices.point_index = 0
                self.show(context)
                return f"'{camera.name}' has {len(camera.clicks)} points"
            choices.point_index += 1
        return None

    def stop(self, context: Context) -> set[str]:
        return {"FINISHED"}  # the clicks so far stay, as one undo step


CLASSES = (
    FACEWRIGHT_OT_add_set_point,
    FACEWRIGHT_OT_remove_set_point,
    FACEWRIGHT_OT_import_set_points,
    FACEWRIGHT_OT_click_set_points,
)
