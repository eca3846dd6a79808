"""Sculpt fixes on a transferred head."""

from bpy.props import StringProperty
from bpy.types import Context, Object

from ..core.errors import FacewrightError
from ..facial_addon.scene.object_mode import leave_mode
from ..facial_addon.scene.transfer_marks import fix_poses, transfer_mark
from ..facial_addon.transfer_properties import transfer_options
from .base import FacewrightOperator, need_object, select_only
from .transfer import need_target


def _need_transferred(context: Context) -> Object:
    face = need_target(context)
    if "rig" not in (transfer_mark(face) or {}):
        raise FacewrightError("Click a head that a transfer gave its shapes.")
    return face


class _FixOperator(FacewrightOperator):
    needs = (_need_transferred,)


class FACEWRIGHT_OT_sculpt_transfer_fix(_FixOperator):
    """Put a copy of the posed head in its place, to sculpt what the transfer got wrong"""

    bl_idname = "facewright.sculpt_transfer_fix"
    bl_label = "Sculpt This Pose"

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.transfer_fixes import start_fix

        face = _need_transferred(context)
        leave_mode()
        copy = start_fix(face)
        transfer_options(context).last_target = face
        select_only(context, copy)
        return f"Sculpt or edit '{copy.name}', then press Keep Fix."


class FACEWRIGHT_OT_keep_transfer_fix(_FixOperator):
    """Make this pose look like the sculpt. Similar shapes and poses take the fix too"""

    bl_idname = "facewright.keep_transfer_fix"
    bl_label = "Keep Fix"

    sculpt: StringProperty(
        name="Sculpt",
        description="A mesh with the head's topology. Empty: the open sculpt copy",
        options={"SKIP_SAVE"},
    )
    name: StringProperty(name="Name", options={"SKIP_SAVE"})

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.correctives import discard_sculpt
        from ..facial_addon.scene.pose_correctives import sculpted_targets
        from ..facial_addon.scene.transfer_fixes import add_fix

        face = _need_transferred(context)
        sculpt = need_object(context, self.sculpt) if self.sculpt else None
        leave_mode()
        name, count = add_fix(face, sculpted_targets(face, sculpt), self.name)
        discard_sculpt(face)
        select_only(context, face)
        return f"Kept '{name}', which reached {count} of the shapes."


class FACEWRIGHT_OT_discard_transfer_fix(_FixOperator):
    """Delete the sculpt copy and show the head again"""

    bl_idname = "facewright.discard_transfer_fix"
    bl_label = "Discard"

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.correctives import discard_sculpt

        face = _need_transferred(context)
        leave_mode()
        discard_sculpt(face)
        select_only(context, face)
        return "Discarded the sculpt."


class FACEWRIGHT_OT_show_transfer_fix(_FixOperator):
    """Set the sliders to this fix's pose"""

    bl_idname = "facewright.show_transfer_fix"
    bl_label = "Go to Fix"

    name: StringProperty(name="Name", options={"SKIP_SAVE"})

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.face_parts import free_keys
        from ..facial_addon.scene.transfer_fixes import check_fix

        face = _need_transferred(context)
        check_fix(face, self.name)
        pose = fix_poses(face)[self.name]
        for block in free_keys(face):
            block.value = pose.get(block.name, 0.0)
        return f"Showing '{self.name}'."


class FACEWRIGHT_OT_remove_transfer_fix(_FixOperator):
    """Take a fix out of the shapes again"""

    bl_idname = "facewright.remove_transfer_fix"
    bl_label = "Remove Fix"

    name: StringProperty(name="Name", description="Empty: all fixes", options={"SKIP_SAVE"})

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.transfer_fixes import remove_fixes

        remove_fixes(_need_transferred(context), self.name)
        return f"Removed '{self.name}'." if self.name else "Removed all fixes."


CLASSES = (
    FACEWRIGHT_OT_sculpt_transfer_fix,
    FACEWRIGHT_OT_keep_transfer_fix,
    FACEWRIGHT_OT_discard_transfer_fix,
    FACEWRIGHT_OT_show_transfer_fix,
    FACEWRIGHT_OT_remove_transfer_fix,
)
