"""See and correct how two heads are matched: landmarks and the checker."""

from typing import Any

import numpy as np
from bpy.props import StringProperty
from bpy.types import Context, Object

from ..core.errors import FacewrightError
from ..core.progress import Progress, Steps
from ..facial_addon.scene.face_parts import scene_in, transformed
from ..facial_addon.scene.transfer_checker import checkered, hide_checker
from ..facial_addon.scene.transfer_marks import landmarks_of
from ..facial_addon.scene.viewports import screen_shadings
from ..facial_addon.transfer_properties import chosen_source, transfer_options
from .base import FacewrightOperator, LongOperator
from .transfer import need_source, need_target, read_job, remember_target


def _heads(context: Context) -> list[Object]:
    return [head for head in (chosen_source(context), need_target(context)) if head]


class FACEWRIGHT_OT_add_transfer_source(FacewrightOperator):
    """Add the sample head beside this one as the source, to compare landmarks and the checker"""

    bl_idname = "facewright.add_transfer_source"
    bl_label = "Add Sample Head"
    needs = (need_target,)

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.rig_builder import build_face
        from ..sample_scenes.head import sample_rig
        from ..sample_scenes.materials import dress_sample_head

        face, rig, options = need_target(context), sample_rig(), transfer_options(context)
        context.view_layer.update()
        corners = transformed(np.array(face.matrix_world), np.array(face.bound_box))
        own, (width, _, height) = rig.neutral.positions, np.ptp(corners, axis=0)
        scale = float(height / np.ptp(own[:, 2])) or 1.0
        middle = scale * (own.min(axis=0) + own.max(axis=0)) / 2
        aside = 0.6 * (width + scale * np.ptp(own[:, 0]))
        source: Any = build_face(rig, "Sample Head")
        dress_sample_head(source.data)
        source.scale, source.location = (scale,) * 3, corners.mean(axis=0) - middle - (aside, 0, 0)
        options.source, options.last_target = source, face
        return f"'{source.name}' is now the source."


class FACEWRIGHT_OT_place_transfer_landmarks(LongOperator):
    """Put landmarks on both heads by the match, to move if they are wrong. Corrected ones stay"""

    bl_idname = "facewright.place_transfer_landmarks"
    bl_label = "Place Landmarks"
    needs = (need_target,)

    def steps(self, context: Context) -> Steps[str]:
        yield Progress(0.0, "Reading the heads")
        job = read_job(context, chosen_source(context))
        self.warn((yield from job.prefill_steps()))
        remember_target(context, job)
        return f"Placed {len(landmarks_of(job.target.face))} landmarks. Move any that are off."


class FACEWRIGHT_OT_add_transfer_landmark(FacewrightOperator):
    """Add a landmark at the 3D cursor on the nearer head, and its partner on the other"""

    bl_idname = "facewright.add_transfer_landmark"
    bl_label = "Add Pair at Cursor"
    needs = (need_target, need_source)

    name: StringProperty(
        name="Name", description="A landmark to move there, or a new name", options={"SKIP_SAVE"}
    )

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.transfer_landmarks import add_pair

        face, at = need_target(context), np.array(context.scene.cursor.location)
        name, head = add_pair(need_source(context), face, self.name, at)
        transfer_options(context).last_target = face
        return f"Placed '{name}' on '{head.name}'. Check its partner on the other head."


class FACEWRIGHT_OT_mirror_transfer_landmarks(FacewrightOperator):
    """Bring the twins of the moved landmarks to the same places on the other side now"""

    bl_idname = "facewright.mirror_transfer_landmarks"
    bl_label = "Mirror Moved"
    needs = (need_target,)

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.transfer_landmarks import settle_landmarks

        if not (count := sum(settle_landmarks(head, True) for head in _heads(context))):
            raise FacewrightError("No landmark has been moved. Select one and move it first.")
        return f"Updated {count} landmarks."


class FACEWRIGHT_OT_remove_transfer_landmarks(FacewrightOperator):
    """Delete both heads' landmarks, and go back to the automatic match"""

    bl_idname = "facewright.remove_transfer_landmarks"
    bl_label = "Remove Landmarks"
    needs = (need_target,)

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.transfer_landmarks import remove_landmarks

        for head in _heads(context):
            remove_landmarks(head)
        return "Removed the landmarks."


class FACEWRIGHT_OT_show_transfer_checker(LongOperator):
    """Paint one grid on both heads: matching places have the same cell"""

    bl_idname = "facewright.show_transfer_checker"
    bl_label = "Show Checker"
    needs = (need_target,)

    def steps(self, context: Context) -> Steps[str]:
        yield Progress(0.0, "Reading the heads")
        job, options = read_job(context, chosen_source(context)), transfer_options(context)
        found = yield from job.match_steps()
        job.settle()
        job.paint(found)
        remember_target(context, job)
        for shading in screen_shadings():
            if shading.type == "SOLID" and shading.color_type != "TEXTURE":
                options.shading_before, shading.color_type = shading.color_type, "TEXTURE"
        self.warn(found.warnings)
        return "Matching places have the same cell."


class FACEWRIGHT_OT_hide_transfer_checker(FacewrightOperator):
    """Take the grid off, and show the heads' own materials again"""

    bl_idname = "facewright.hide_transfer_checker"
    bl_label = "Hide Checker"

    def run(self, context: Context) -> str:
        options = transfer_options(context)
        hide_checker(checkered(scene_in(context)))
        for shading in screen_shadings() if options.shading_before else ():
            if shading.type == "SOLID" and shading.color_type == "TEXTURE":
                shading.color_type = options.shading_before
        options.shading_before = ""
        return "Removed the checker."


CLASSES = (
    FACEWRIGHT_OT_add_transfer_source,
    FACEWRIGHT_OT_place_transfer_landmarks,
    FACEWRIGHT_OT_add_transfer_landmark,
    FACEWRIGHT_OT_mirror_transfer_landmarks,
    FACEWRIGHT_OT_remove_transfer_landmarks,
    FACEWRIGHT_OT_show_transfer_checker,
    FACEWRIGHT_OT_hide_transfer_checker,
)
