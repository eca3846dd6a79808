"""Correct a suit's drift, and put performers on their start marks."""

from typing import Any

import bpy
from bpy.props import FloatProperty, StringProperty
from bpy.types import Context, Object

from ..core.errors import FacewrightError
from ..core.progress import Steps
from ..facial_addon.scene.face_parts import scene_in
from ..facial_addon.scene.start_marks import mark_of
from .base import BrowsingOperator, FacewrightOperator, need_object


def _need_performer(context: Context) -> Object:
    active = context.view_layer.objects.active
    if active and active.type == "ARMATURE" and _is_animated(active):
        return active
    raise FacewrightError("Select an armature that has an action.")


def _need_performers(context: Context) -> list[Object]:
    chosen = [o for o in context.view_layer.objects.selected if o.type == "ARMATURE"]
    return [each for each in chosen if _is_animated(each)] or [_need_performer(context)]


def _need_marked(context: Context) -> list[Object]:
    armatures = (each for each in scene_in(context).objects if each.type == "ARMATURE")
    if marked := [each for each in armatures if mark_of(each) and _is_animated(each)]:
        return marked
    raise FacewrightError("No performer has a start mark. Select armatures and add marks first.")


def _is_animated(armature: Object) -> bool:
    return bool(armature.animation_data and armature.animation_data.action)


def _search_bones(_: Any, context: Context, __: str) -> list[str]:
    active = context.view_layer.objects.active
    return list(active.pose.bones.keys()) if active and active.pose else []


def _search_tracks(_: Any, context: Context, __: str) -> list[str]:
    return [o.name for o in scene_in(context).objects if o.type != "ARMATURE" and _is_animated(o)]


class FACEWRIGHT_OT_correct_drift(BrowsingOperator):
    """Make the active armature's root follow a position track, in a new action"""

    bl_idname = "facewright.correct_drift"
    bl_label = "Correct Drift"
    needs = (_need_performer,)

    filter_glob: StringProperty(default="*.csv;*.tsv;*.txt", options={"HIDDEN"})
    track: StringProperty(
        name="Track Object",
        description="An object with location keys, such as a tracked prop, in place of a file",
        search=_search_tracks,
        options={"SKIP_SAVE"},
    )
    bone: StringProperty(
        name="Worn On",
        description="The bone that wears the track's sensor. If empty, the hips",
        search=_search_bones,
        options={"SKIP_SAVE"},
    )
    start: FloatProperty(
        name="Start",
        description="The file's time at the action's first frame, in seconds",
        options={"SKIP_SAVE"},
    )
    rate: FloatProperty(
        name="Capture Rate",
        description="The action's frames a second, if it was imported at another rate than the "
        "scene's. At 0, the scene's",
        min=0,
        max=10_000,
        options={"SKIP_SAVE"},
    )

    def has_input(self, context: Context) -> bool:
        return bool(self.filepath or self.track)

    def steps(self, context: Context) -> Steps[str]:
        from ..facial_addon.scene import drift_correction, flight_paths
        from ..facial_addon.scene.armature_motion import ignored_motion
        from ..formats.position_table import read_position_table

        scene, armature = scene_in(context), _need_performer(context)
        if self.track:
            track = flight_paths.keyed_track(scene, need_object(context, self.track))
        elif self.filepath:
            track = read_position_table(bpy.path.abspath(self.filepath))
        else:
            raise FacewrightError("No track was chosen. Give a file, or an object with keys.")
        start = self.start if self.properties.is_property_set("start") else None
        result = yield from drift_correction.correct_armature_steps(
            armature, track, bool(self.track), start, self.bone, self.rate
        )
        self.warn([*result.warnings, *ignored_motion(armature)])
        return result.summary()


class FACEWRIGHT_OT_add_start_marks(FacewrightOperator):
    """Give each selected armature an arrow where it starts. Move and turn it to the real mark"""

    bl_idname = "facewright.add_start_marks"
    bl_label = "Add Start Marks"
    needs = (_need_performers,)

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.drift_correction import add_marks

        added = add_marks(scene_in(context), _need_performers(context))
        return f"Start marks added: {added}. Move and turn them, then press Merge on Marks"


class FACEWRIGHT_OT_merge_performers(FacewrightOperator):
    """Make every armature that has a start mark begin on it, each in a new action"""

    bl_idname = "facewright.merge_performers"
    bl_label = "Merge on Marks"
    needs = (_need_marked,)

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.drift_correction import move_to_marks

        context.view_layer.update()
        return f"Performers moved to their marks: {move_to_marks(_need_marked(context))}"


CLASSES = (
    FACEWRIGHT_OT_correct_drift,
    FACEWRIGHT_OT_add_start_marks,
    FACEWRIGHT_OT_merge_performers,
)
