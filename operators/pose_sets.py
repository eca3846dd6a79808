"""Whole sets of poses: the starter set, and library files for other characters."""

from pathlib import Path

from bpy.props import StringProperty
from bpy.types import Context, Object

from ..core.errors import FacewrightError
from ..core.progress import Progress, Steps, finish
from ..core.rig.name_matching import listed
from ..core.rig.poses import Poses, carry_poses, starter_poses
from ..facial_addon.scene import pose_store
from ..facial_addon.scene.slider_list import SliderList
from ..formats.pose_file import read_poses, write_poses
from .base import FileOperator, LongOperator, SaveOperator, counted, need_face
from .pose_library import check_room, pose_picture
from .sliders import face_sliders


def _add_poses(face: Object, sliders: SliderList, poses: Poses, problems: set[str]) -> Steps[int]:
    """Add those that the library does not have yet, and return how many that is."""
    present = {pose.name: pose.values for pose in pose_store.stored_poses(face)}
    within_limits = {
        name: {c: sorted((*sliders.limits(c), value))[1] for c, value in values.items()}
        for name, values in poses.values.items()
    }
    new = {name: values for name, values in within_limits.items() if present.get(name) != values}
    check_room(face, len(new))
    pictures: list[bytes] = []
    for values in new.values():
        yield Progress(len(pictures) / len(new), "Rendering poses")
        pictures.append(pose_picture(face, values, problems))
    for (name, values), picture in zip(new.items(), pictures, strict=True):
        pose_store.add_pose(face, name, values, picture)
    return len(new)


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
        return f"Added {counted(count, 'pose')}."


class FACEWRIGHT_OT_import_poses(FileOperator):
    """Add the poses of a library file, matching its sliders to this face's by name"""

    bl_idname = "facewright.import_poses"
    bl_label = "Import Poses"
    needs = (need_face,)

    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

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
        return f"Imported {counted(count, 'pose')}."


class FACEWRIGHT_OT_export_poses(SaveOperator):
    """Write the library to a file, for another character or another .blend"""

    bl_idname = "facewright.export_poses"
    bl_label = "Export Poses"
    needs = (need_face,)

    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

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
        return f"Wrote {counted(len(poses), 'pose')} to '{path.name}'."


CLASSES = (FACEWRIGHT_OT_add_starter_poses, FACEWRIGHT_OT_import_poses, FACEWRIGHT_OT_export_poses)
