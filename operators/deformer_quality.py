"""See how good a deformer is, and sculpt fixes where it is not."""

from typing import Any

import bpy
import numpy as np
from bpy.props import FloatProperty, IntProperty, StringProperty
from bpy.types import Context, Object

from ..core.errors import FacewrightError
from ..core.progress import Steps, finish
from ..facial_addon.scene.deformer_rig_parts import need_armature
from ..facial_addon.scene.deformer_storage_info import deformer_head, open_fix, stored_holes
from ..facial_addon.scene.face_parts import scene_in
from ..facial_addon.scene.heat_map_legend import shown_heat_map
from ..facial_addon.scene.timing import Timing
from .base import FacewrightOperator, LongOperator
from .deformer import key_on_rig, need_no_fix, need_trained, staleness


def _need_rig(context: Context) -> Object:
    need_armature(head := need_trained(context))
    return head


def _need_fix(context: Context) -> Object:
    head = deformer_head(context)
    if head is None or open_fix(head) is None:
        raise FacewrightError("No fix is open. Press Sculpt a Fix Here first.")
    return head


def _need_heat_map(context: Context) -> Object:
    head = deformer_head(context)
    if head is None or shown_heat_map(head) is None:
        raise FacewrightError("No heat map is shown.")
    return head


def _go_to_hole(context: Context, index: int) -> Any:
    head = _need_rig(context)
    holes, animation = stored_holes(head), need_armature(head).animation_data
    if holes is None or str(index) not in holes["found"]:
        raise FacewrightError(f"There is no hole {index} in the list. Press Find Holes.")
    if holes["action"] != (animation.action.name if animation and animation.action else ""):
        raise FacewrightError("The holes are of another action. Press Find Holes.")
    hole = holes["found"][str(index)]
    scene_in(context).frame_set(hole["frame"])
    return hole


class FACEWRIGHT_OT_show_error_map(FacewrightOperator):
    """Color the face by how far it is from a scan that is left out of training"""

    bl_idname = "facewright.show_error_map"
    bl_label = "Show Heat Map"
    bl_options = {"REGISTER", "UNDO"}
    needs = (need_trained,)

    scan: StringProperty(
        name="Scan", description="With none, the mean of all scans", options={"SKIP_SAVE"}
    )
    top: FloatProperty(
        name="Red At (mm)", description="At 0, the scale fits the errors", min=0.0, max=1000.0
    )

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.deformer_storage import load_deformer
        from ..facial_addon.scene.heat_map import show_heat_map

        head = need_trained(context)
        top = show_heat_map(head, load_deformer(head).deformer, self.scan, self.top / 1000)
        self.warn(staleness(head))
        return f"Blue is no error, and red is {1000 * top:g} mm or more."


class FACEWRIGHT_OT_remove_error_map(FacewrightOperator):
    """Remove the heat map's colors from the face"""

    bl_idname = "facewright.remove_error_map"
    bl_label = "Remove Heat Map"
    needs = (_need_heat_map,)

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.heat_map import remove_heat_map

        remove_heat_map(_need_heat_map(context))
        return "Removed the heat map."


class FACEWRIGHT_OT_key_random_blends(FacewrightOperator):
    """Animate the rig through random blends of the scans, as a new action"""

    bl_idname = "facewright.key_random_blends"
    bl_label = "Random Blends"
    bl_options = {"REGISTER", "UNDO"}
    needs = (need_trained, need_no_fix)

    frames: IntProperty(
        name="Frames", description="The length of the action", default=240, min=2, max=20_000
    )
    frames_per_pose: IntProperty(
        name="Frames per Pose",
        description="How long one blend takes to become the next",
        default=20,
        min=1,
    )
    seed: IntProperty(name="Seed", description="Another number gives other blends", min=0)

    def run(self, context: Context) -> str:
        from ..core.deform.quality import random_blends
        from ..facial_addon.scene.deformer_storage import load_deformer

        head = need_trained(context)
        deformer = load_deformer(head).deformer
        markers = random_blends(deformer, self.frames, self.frames_per_pose, self.seed)
        times = np.arange(self.frames) / Timing.of(scene_in(context)).fps
        return key_on_rig(head, times, markers, "Random Blends")


class FACEWRIGHT_OT_find_pose_holes(LongOperator):
    """List the poses in the rig's animation that no scan is near"""

    bl_idname = "facewright.find_pose_holes"
    bl_label = "Find Holes"
    needs = (_need_rig,)

    def steps(self, context: Context) -> Steps[str]:
        from ..facial_addon.scene.sculpted_fixes_holes import animation_steps, store_holes

        head = _need_rig(context)
        frames, markers = yield from animation_steps(head)
        return f"Holes in the pose space: {store_holes(head, frames, markers)}."


class FACEWRIGHT_OT_jump_to_hole(FacewrightOperator):
    """Go to the frame that is deepest in this hole"""

    bl_idname = "facewright.jump_to_hole"
    bl_label = "Jump to Hole"
    needs = (_need_rig,)

    hole: IntProperty(name="Hole", description="Its place in the list, from 0", min=0)

    def run(self, context: Context) -> str:
        hole = _go_to_hole(context, self.hole)
        nearest = f"'{hole['nearest']}'" if hole["nearest"] else "the neutral"
        return f"'{hole['marker']}' is {1000 * hole['gap']:.1f} mm from its place in {nearest}."


class FACEWRIGHT_OT_sculpt_fix(FacewrightOperator):
    """Sculpt a copy of the face as it looks in this pose"""

    bl_idname = "facewright.sculpt_fix"
    bl_label = "Sculpt a Fix Here"
    needs = (_need_rig, need_no_fix)

    hole: IntProperty(
        name="Hole",
        description="Its place in the list, from 0. At -1, the present pose",
        default=-1,
        min=-1,
        options={"SKIP_SAVE"},
    )

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.sculpted_fixes import start_fix

        if self.hole >= 0:
            _go_to_hole(context, self.hole)
        copy = start_fix(_need_rig(context))
        if not bpy.app.background:
            bpy.ops.object.mode_set(mode="SCULPT")
        return f"Sculpt '{copy.name}', and then press Add Fix."


class FACEWRIGHT_OT_add_sculpted_fix(LongOperator):
    """Add the sculpt to the scans and train again. The animation is kept"""

    bl_idname = "facewright.add_sculpted_fix"
    bl_label = "Add Fix"
    needs = (_need_fix, _need_rig)

    name: StringProperty(name="Name", description="Of the new scan", options={"SKIP_SAVE"})

    def steps(self, context: Context) -> Steps[str]:
        from ..facial_addon.scene.sculpted_fixes import EXACT, add_fix_steps
        from ..facial_addon.scene.sculpted_fixes_holes import animation_steps, store_holes

        head = _need_fix(context)
        listed, animation = stored_holes(head) is not None, need_armature(head).animation_data
        name, miss = yield from add_fix_steps(head, self.name)
        if listed and animation and animation.action:
            store_holes(head, *finish(animation_steps(head)))
        if miss is None:
            return f"Added '{name}'. The rig is no longer in its pose."
        if miss > EXACT:
            self.warn(
                [
                    f"The face is up to {1000 * miss:.2f} mm from the sculpt. Set Correction to 1, "
                    "and release the pull of the markers that you sculpted over."
                ]
            )
        return f"Added '{name}'. The face is within {1000 * miss:.3f} mm of it."


class FACEWRIGHT_OT_discard_sculpted_fix(FacewrightOperator):
    """Delete the sculpt, and show the head again"""

    bl_idname = "facewright.discard_sculpted_fix"
    bl_label = "Discard"
    needs = (_need_fix,)

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.sculpted_fixes import discard_fix

        discard_fix(_need_fix(context))
        return "Discarded the fix."


CLASSES = (
    FACEWRIGHT_OT_show_error_map,
    FACEWRIGHT_OT_remove_error_map,
    FACEWRIGHT_OT_key_random_blends,
    FACEWRIGHT_OT_find_pose_holes,
    FACEWRIGHT_OT_jump_to_hole,
    FACEWRIGHT_OT_sculpt_fix,
    FACEWRIGHT_OT_add_sculpted_fix,
    FACEWRIGHT_OT_discard_sculpted_fix,
)
