"""Build, adjust and remove the marker rig that plays a trained deformer."""

from typing import TYPE_CHECKING, Any

from bpy.props import BoolProperty, EnumProperty, FloatProperty
from bpy.types import Context, Object

from ..core.errors import FacewrightError
from ..facial_addon.scene.deformer_rig_parts import (
    PULL,
    correction_modifier,
    in_marker_rig,
    marker_bones,
    need_armature,
    rig_record,
    rigged_head,
)
from ..facial_addon.scene.scans import scan_head
from .base import FacewrightOperator

if TYPE_CHECKING:
    from ..core.deform.model import Deformer


def _need_head(context: Context) -> Object:
    if head := rigged_head(context.view_layer.objects.active) or scan_head(context):
        return head
    raise FacewrightError("There is no head. Load scans and train a deformer first.")


def _need_rig(context: Context) -> Any:
    return need_armature(_need_head(context))


def _need_rig_modifiers(context: Context) -> None:
    if not any(map(in_marker_rig, _need_head(context).modifiers)):
        _need_rig(context)


def _stored_deformer(head: Object) -> "Deformer":
    from ..facial_addon.scene.deformer_storage import load_deformer

    return load_deformer(head).deformer


def _bones_error(armature: Object) -> str:
    record = rig_record(armature)
    return (
        f"The bones alone miss the scans by {1000 * record['mean_error']:.2f} mm on average, "
        f"and {1000 * record['worst_error']:.1f} mm at most."
    )


class FACEWRIGHT_OT_build_marker_rig(FacewrightOperator):
    """Give the head a bone for each marker, corrected live by the scans. Keeps its animation"""

    bl_idname = "facewright.build_marker_rig"
    bl_label = "Build Marker Rig"
    needs = (_need_head,)

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.deformer_rig import build_rig

        head = _need_head(context)
        armature = build_rig(head, _stored_deformer(head))
        return f"Built a rig of {len(marker_bones(armature))} markers. {_bones_error(armature)}"


class FACEWRIGHT_OT_remove_marker_rig(FacewrightOperator):
    """Remove the marker rig. The trained deformer and the takes' actions stay in the file"""

    bl_idname = "facewright.remove_marker_rig"
    bl_label = "Remove Marker Rig"
    needs = (_need_rig_modifiers,)

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.deformer_rig import remove_rig

        head = _need_head(context)
        remove_rig(head)
        return f"Removed the marker rig of '{head.name}'."


class FACEWRIGHT_OT_set_rig_detail(FacewrightOperator):
    """Play the bones alone, which is quicker, or with the scans' corrections"""

    bl_idname = "facewright.set_rig_detail"
    bl_label = "Set Level of Detail"
    needs = (_need_rig,)

    detail: EnumProperty(
        name="Detail",
        items=(
            ("FULL", "Full", "Bones and the scans' corrections"),
            ("BONES", "Bones Only", "Plain skinning, as an engine plays it"),
        ),
    )
    render: BoolProperty(
        name="In Renders Too", description="Otherwise renders have full detail", default=False
    )

    def run(self, context: Context) -> str:
        if (nodes := correction_modifier(_need_head(context))) is None:
            raise FacewrightError("The rig's Pose Space modifier was deleted. Rebuild the rig.")
        nodes.show_viewport = full = self.detail == "FULL"
        nodes.show_render = full or not self.render
        return "Playing full detail." if full else _bones_error(_need_rig(context))


class FACEWRIGHT_OT_pull_to_markers(FacewrightOperator):
    """Pull the surface exactly onto the markers: the selected ones in Pose Mode, or else all"""

    bl_idname = "facewright.pull_to_markers"
    bl_label = "Pull to Markers"
    bl_options = {"REGISTER", "UNDO"}
    needs = (_need_rig,)

    amount: FloatProperty(
        name="Amount",
        description="1 is onto the markers, and 0 lets go",
        default=1.0,
        min=0.0,
        max=1.0,
        subtype="FACTOR",
    )

    def run(self, context: Context) -> str:
        armature = _need_rig(context)
        bones = marker_bones(armature)
        if armature.mode == "POSE":
            bones = [each for each in bones if each in (context.selected_pose_bones or ())] or bones
        for bone in bones:
            bone[PULL] = self.amount
        armature.update_tag()
        return f"Set the pull of {len(bones)} markers to {self.amount:.2f}."


class FACEWRIGHT_OT_add_marker_handles(FacewrightOperator):
    """Add a few bones that pose the whole face as the scans do, also on top of a take"""

    bl_idname = "facewright.add_marker_handles"
    bl_label = "Add Key Handles"
    needs = (_need_rig,)

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.deformer_rig import add_key_handles

        head = _need_head(context)
        names = add_key_handles(head, _stored_deformer(head))
        return f"Added {len(names)} key handles. Move them in Pose Mode."


class FACEWRIGHT_OT_remove_marker_handles(FacewrightOperator):
    """Remove the key handles, and what they add to the pose"""

    bl_idname = "facewright.remove_marker_handles"
    bl_label = "Remove Key Handles"
    needs = (_need_rig,)

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.deformer_rig import remove_key_handles

        remove_key_handles(_need_head(context))
        return "Removed the key handles."


CLASSES = (
    FACEWRIGHT_OT_build_marker_rig,
    FACEWRIGHT_OT_remove_marker_rig,
    FACEWRIGHT_OT_set_rig_detail,
    FACEWRIGHT_OT_pull_to_markers,
    FACEWRIGHT_OT_add_marker_handles,
    FACEWRIGHT_OT_remove_marker_handles,
)
