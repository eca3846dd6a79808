"""Save poses with their pictures, and dial them in."""

import math
from collections.abc import Mapping
from typing import Any

import bpy
from bpy.props import StringProperty
from bpy.types import Context, Event, Object

from ..core.errors import FacewrightError
from ..core.progress import Progress, Steps
from ..core.rig.name_matching import listed
from ..core.rig.poses import AT_REST
from ..facial_addon import pose_properties
from ..facial_addon.scene import layers, pose_store
from ..facial_addon.scene.live_pose import read_pose
from ..facial_addon.scene.pose_dialing import (
    dial_in,
    dialed_poses,
    layer_name,
    present_dialing,
    turned,
)
from ..facial_addon.scene.pose_store import Dialing, StoredPose
from ..facial_addon.scene.slider_list import SliderList
from ..formats.pose_file import MAX_POSES
from .base import FacewrightOperator, LongOperator, counted, need_face
from .sliders import face_sliders

_DIAL_FIELDS = pose_properties.dial_fields("SKIP_SAVE")


def _present_pose(face: Object, sliders: SliderList) -> dict[str, float]:
    """Return what the face shows, without the shapes of its body."""
    values = zip(sliders.names, read_pose(face, sliders.names).tolist(), strict=True)
    return {
        name: round(value, 6)
        for name, value in values
        if abs(value) > AT_REST and sliders.places[name].dials
    }


def pose_picture(face: Object, values: Mapping[str, float], problems: set[str]) -> bytes:
    from ..facial_addon.scene.pose_pictures import render_pose

    try:
        return render_pose(face, values)
    except FacewrightError as error:
        problems.add(f"Saved without a picture. {error}")
        return b""


def check_room(face: Object, count: int) -> None:
    if len(pose_store.stored_poses(face)) + count > MAX_POSES:
        raise FacewrightError(f"A library holds up to {MAX_POSES} poses. Remove some first.")


class PoseOperator(FacewrightOperator):
    """Acts on the pose of a name, or on the chosen one."""

    needs = (need_face,)
    name: StringProperty(
        name="Pose", description="The pose's name in the library", options={"SKIP_SAVE", "HIDDEN"}
    )

    def pose(self, context: Context) -> tuple[Object, SliderList, StoredPose]:
        face, sliders = face_sliders(context)
        pose_properties.drawn.clear()  # it is about to be out of date
        return face, sliders, pose_store.find_pose(face, self.name)


class FACEWRIGHT_OT_save_pose(FacewrightOperator):
    """Save what the face shows now in its library, with a picture"""

    bl_idname = "facewright.save_pose"
    bl_label = "Save Pose"
    needs = (need_face,)
    name: StringProperty(
        name="Name",
        description="The pose's name in the library",
        default="Pose",
        options={"SKIP_SAVE"},
    )

    def invoke(self, context: Context, event: Event) -> Any:
        if self.properties.is_property_set("name"):
            return self.execute(context)
        return context.window_manager.invoke_props_dialog(self, confirm_text="Save")

    def run(self, context: Context) -> str:
        face, sliders = face_sliders(context)
        check_room(face, 1)
        name, values = pose_store.free_name(face, self.name), _present_pose(face, sliders)
        problems: set[str] = set()
        pose_store.add_pose(face, name, values, pose_picture(face, values, problems))
        pose_store.choose_pose(face, name)
        self.warn(problems)
        return f"Saved the pose '{name}'."


class FACEWRIGHT_OT_update_pose(PoseOperator):
    """Replace the pose and its picture with what the face shows now, and dial it out"""

    bl_idname = "facewright.update_pose"
    bl_label = "Update Pose"

    def run(self, context: Context) -> str:
        face, sliders, pose = self.pose(context)
        values, problems = _present_pose(face, sliders), set[str]()
        picture = pose_picture(face, values, problems)
        # What shows includes the pose itself, which would otherwise count twice.
        dial_in(face, pose, turned(face, pose.dialing, {"amount": 0.0}), sliders.places)
        pose.set_pose(values, picture)
        self.warn(problems)
        return f"Updated the pose '{pose.name}'."


class FACEWRIGHT_OT_render_pose_pictures(LongOperator):
    """Render every pose's picture again, as after changing the head or its materials"""

    bl_idname = "facewright.render_pose_pictures"
    bl_label = "Render Pictures Again"
    needs = (need_face,)

    def steps(self, context: Context) -> Steps[str]:
        from ..facial_addon.scene.pose_pictures import render_pose

        face = face_sliders(context)[0]
        poses = {pose.name: pose.values for pose in pose_store.stored_poses(face)}
        pictures: dict[str, bytes] = {}
        for name, values in poses.items():
            yield Progress(len(pictures) / len(poses), "Rendering poses")
            pictures[name] = render_pose(face, values)
        for name, picture in pictures.items():
            pose_store.find_pose(face, name).set_pose(poses[name], picture)
        return f"Rendered {counted(len(poses), 'pose')}."


class FACEWRIGHT_OT_rename_pose(PoseOperator):
    """Give the pose another name"""

    bl_idname = "facewright.rename_pose"
    bl_label = "Rename Pose"
    new_name: StringProperty(name="Name", description="The pose's new name", options={"SKIP_SAVE"})

    def invoke(self, context: Context, event: Event) -> Any:
        if self.new_name:
            return self.execute(context)
        self.new_name = self.name
        return context.window_manager.invoke_props_dialog(self, confirm_text="Rename")

    def run(self, context: Context) -> str:
        face, _, pose = self.pose(context)
        old = pose.name
        new = old if self.new_name.strip() == old else pose_store.free_name(face, self.new_name)
        if old in dialed_poses(face):
            layers.change_layer(face, layer_name(old), new_name=layer_name(new))
        pose.name = new
        pose_store.choose_pose(face, new)
        return f"Renamed '{old}' to '{new}'."


class FACEWRIGHT_OT_remove_pose(PoseOperator):
    """Remove the pose from the library, and its layer from the animation"""

    bl_idname = "facewright.remove_pose"
    bl_label = "Remove Pose"

    def run(self, context: Context) -> str:
        face, sliders, pose = self.pose(context)
        name = pose.name
        dial_in(face, pose, Dialing(), sliders.places)
        pose_store.delete_pose(face, name)
        return f"Removed the pose '{name}'."


class FACEWRIGHT_OT_choose_pose(PoseOperator):
    """Show this pose's dials"""

    bl_idname = "facewright.choose_pose"
    bl_label = "Choose Pose"

    @classmethod
    def description(cls, context: Context, properties: Any) -> str:
        return f"Show the dials of '{properties.name}'"

    def run(self, context: Context) -> str:
        face, _, pose = self.pose(context)
        pose_store.choose_pose(face, pose.name)
        return f"Chose the pose '{pose.name}'."


class FACEWRIGHT_OT_dial_pose(PoseOperator):
    """Dial a pose in. Dials that are not given stay as they are"""

    bl_idname = "facewright.dial_pose"
    bl_label = "Dial Pose"
    __annotations__ = _DIAL_FIELDS

    @classmethod
    def description(cls, context: Context, properties: Any) -> str:
        return "Dial the whole pose in" if properties.amount else "Dial the pose out"

    def run(self, context: Context) -> str:
        face, sliders, pose = self.pose(context)
        changes = self.given(*_DIAL_FIELDS)
        if any(isinstance(value, float) and math.isnan(value) for value in changes.values()):
            raise FacewrightError("A dial needs a number from 0 to 1.")
        dialing = turned(face, present_dialing(pose, dialed_poses(face)), changes)
        dial_in(face, pose, dialing, sliders.places)
        pose_store.choose_pose(face, pose.name)
        if gone := [name for name in pose.values if name not in sliders.places]:
            self.warn([f"'{face.name}' no longer has these sliders of the pose: {listed(gone)}."])
        return f"Dialed '{pose.name}' {'in' if dialing.shows else 'out'}."


CLASSES = (
    pose_properties.FACEWRIGHT_PG_poses,
    FACEWRIGHT_OT_save_pose,
    FACEWRIGHT_OT_update_pose,
    FACEWRIGHT_OT_render_pose_pictures,
    FACEWRIGHT_OT_rename_pose,
    FACEWRIGHT_OT_remove_pose,
    FACEWRIGHT_OT_choose_pose,
    FACEWRIGHT_OT_dial_pose,
)
POINTERS = ((bpy.types.Scene, "facewright_poses", pose_properties.FACEWRIGHT_PG_poses),)
