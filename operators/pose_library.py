"""Save poses with their pictures, dial them in, and move them between characters."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, StringProperty
from bpy.types import Context, Event, Object

from ..core.errors import FacewrightError
from ..core.progress import Progress, Steps, finish
from ..core.rig.name_matching import listed
from ..core.rig.poses import AT_REST, Poses, carry_poses, starter_poses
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
from ..formats.pose_file import MAX_POSES, read_poses, write_poses
from .base import FacewrightOperator, FileOperator, LongOperator, need_face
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


def _picture(face: Object, values: Mapping[str, float], problems: set[str]) -> bytes:
    from ..facial_addon.scene.pose_pictures import render_pose

    try:
        return render_pose(face, values)
    except FacewrightError as error:
        problems.add(f"Saved without a picture. {error}")
        return b""


def _check_room(face: Object, count: int) -> None:
    if len(pose_store.stored_poses(face)) + count > MAX_POSES:
        raise FacewrightError(f"A library holds up to {MAX_POSES} poses. Remove some first.")


def _add_poses(face: Object, sliders: SliderList, poses: Poses, problems: set[str]) -> Steps[int]:
    """Add those that the library does not have yet, and return how many that is."""
    present = {pose.name: pose.values for pose in pose_store.stored_poses(face)}
    within_limits = {
        name: {c: sorted((*sliders.limits(c), value))[1] for c, value in values.items()}
        for name, values in poses.values.items()
    }
    new = {name: values for name, values in within_limits.items() if present.get(name) != values}
    _check_room(face, len(new))
    pictures: list[bytes] = []
    for values in new.values():
        yield Progress(len(pictures) / len(new), "Rendering poses")
        pictures.append(_picture(face, values, problems))
    for (name, values), picture in zip(new.items(), pictures, strict=True):
        pose_store.add_pose(face, name, values, picture)
    return len(new)


def _counted(count: int) -> str:
    return f"{count} pose{'' if count == 1 else 's'}"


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
        _check_room(face, 1)
        name, values = pose_store.free_name(face, self.name), _present_pose(face, sliders)
        problems: set[str] = set()
        pose_store.add_pose(face, name, values, _picture(face, values, problems))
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
        picture = _picture(face, values, problems)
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
        return f"Rendered {_counted(len(poses))}."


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
        given = filter(self.properties.is_property_set, _DIAL_FIELDS)
        changes = {field: getattr(self, field) for field in given}
        if any(isinstance(value, float) and math.isnan(value) for value in changes.values()):
            raise FacewrightError("A dial needs a number from 0 to 1.")
        dialing = turned(face, present_dialing(pose, dialed_poses(face)), changes)
        dial_in(face, pose, dialing, sliders.places)
        pose_store.choose_pose(face, pose.name)
        if gone := [name for name in pose.values if name not in sliders.places]:
            self.warn([f"'{face.name}' no longer has these sliders of the pose: {listed(gone)}."])
        return f"Dialed '{pose.name}' {'in' if dialing.shows else 'out'}."


class FACEWRIGHT_OT_add_starter_poses(LongOperator):
    """Add common expressions, for a rig whose shapes are named like ARKit's or another preset's"""

    bl_idname = "facewright.add_starter_poses"
    bl_label = "Add Starter Poses"
    needs = (need_face,)

    def steps(self, context: Context) -> Steps[str]:
        face, sliders = face_sliders(context)
        poses = starter_poses(sliders.names)
        if not poses.values:
            raise FacewrightError(
                f"The sliders of '{face.name}' are not named like ARKit's or another preset's, so "
                "no starter pose fits. Pose the face and press Save Pose."
            )
        present = {pose.name for pose in pose_store.stored_poses(face)}
        missing = {name: values for name, values in poses.values.items() if name not in present}
        problems: set[str] = set()
        count = yield from _add_poses(face, sliders, poses._replace(values=missing), problems)
        self.warn(problems)
        return f"Added {_counted(count)}."


class PoseFileOperator(FileOperator):
    needs = (need_face,)
    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})


class FACEWRIGHT_OT_import_poses(PoseFileOperator):
    """Add the poses of a library file, matching its sliders to this face's by name"""

    bl_idname = "facewright.import_poses"
    bl_label = "Import Poses"

    def run(self, context: Context) -> str:
        source, (face, sliders) = read_poses(self.path()), face_sliders(context)
        poses, unmatched = carry_poses(source, sliders.names)
        if unmatched and not any(poses.values.values()):
            raise FacewrightError(
                f"None of the sliders in '{Path(self.path()).name}' matches one of '{face.name}': "
                f"{listed(unmatched)}. Rename them in the file, or choose another library."
            )
        problems: set[str] = set()
        count = finish(_add_poses(face, sliders, poses, problems))
        if unmatched:
            problems.add(f"'{face.name}' has no match for: {listed(unmatched, 100)}.")
        if dropped := [name for name in source.values if name not in poses.values]:
            problems.add(f"These poses move nothing on it, and were left out: {listed(dropped)}.")
        self.warn(sorted(problems))
        return f"Imported {_counted(count)}."


class FACEWRIGHT_OT_export_poses(PoseFileOperator):
    """Write the library to a file, for another character or another .blend"""

    bl_idname = "facewright.export_poses"
    bl_label = "Export Poses"
    bl_options: set[Any] = set()
    check_existing: BoolProperty(default=True, options={"HIDDEN"})

    def suggested_name(self, context: Context) -> str:
        return "poses.json"

    def run(self, context: Context) -> str:
        face, sliders = face_sliders(context)
        poses = {pose.name: pose.values for pose in pose_store.stored_poses(face)}
        if not poses:
            raise FacewrightError(f"'{face.name}' has no poses to export. Save one first.")
        path = Path(self.path())
        if path.suffix.lower() != ".json":
            path = Path(f"{path}.json")
        write_poses(path, Poses(poses, sliders.names))
        return f"Wrote {_counted(len(poses))} to '{path.name}'."


CLASSES = (
    pose_properties.FACEWRIGHT_PG_poses,
    FACEWRIGHT_OT_save_pose,
    FACEWRIGHT_OT_update_pose,
    FACEWRIGHT_OT_render_pose_pictures,
    FACEWRIGHT_OT_rename_pose,
    FACEWRIGHT_OT_remove_pose,
    FACEWRIGHT_OT_choose_pose,
    FACEWRIGHT_OT_dial_pose,
    FACEWRIGHT_OT_add_starter_poses,
    FACEWRIGHT_OT_import_poses,
    FACEWRIGHT_OT_export_poses,
)
POINTERS = ((bpy.types.Scene, "facewright_poses", pose_properties.FACEWRIGHT_PG_poses),)
