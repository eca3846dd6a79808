"""Add and remove the finishing controls."""

from bpy.props import EnumProperty
from bpy.types import Context

from ..facial_addon.scene.finishing.installed import KINDS, remove_control
from .base import FacewrightOperator, need_face


class FACEWRIGHT_OT_add_sticky_lips(FacewrightOperator):
    """Keep the lips sealed as the mouth starts to open, then peel them toward the corners"""

    bl_idname = "facewright.add_sticky_lips"
    bl_label = "Add Sticky Lips"
    needs = (need_face,)

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.finishing.sticky_lips import add_sticky_lips

        return add_sticky_lips(need_face(context))


class FACEWRIGHT_OT_add_lid_follow(FacewrightOperator):
    """Have the eyelids follow the gaze up and down, and still close in a blink"""

    bl_idname = "facewright.add_lid_follow"
    bl_label = "Add Lid Follow"
    needs = (need_face,)

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.finishing.lid_follow import add_lid_follow

        return add_lid_follow(need_face(context))


class FACEWRIGHT_OT_add_look_at(FacewrightOperator):
    """Add a target that can take over the eyes from the captured gaze"""

    bl_idname = "facewright.add_look_at"
    bl_label = "Add Look-At Target"
    needs = (need_face,)

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.finishing.look_at import add_look_at

        return add_look_at(need_face(context))


class FACEWRIGHT_OT_add_jaw_bone(FacewrightOperator):
    """Add a bone that follows the chin, and a control that offsets the jaw and lower teeth"""

    bl_idname = "facewright.add_jaw_bone"
    bl_label = "Add Jaw Bone"
    needs = (need_face,)

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.finishing.jaw_bone import add_jaw_bone

        return add_jaw_bone(need_face(context))


class FACEWRIGHT_OT_remove_finishing(FacewrightOperator):
    """Remove this finishing control, with its objects and keys"""

    bl_idname = "facewright.remove_finishing"
    bl_label = "Remove Finishing Control"
    needs = (need_face,)

    control: EnumProperty(
        name="Control", items=[(name, kind.title, "") for name, kind in KINDS.items()]
    )

    def run(self, context: Context) -> str:
        remove_control(need_face(context), self.control)
        return f"Removed {KINDS[self.control].title}."


CLASSES = (
    FACEWRIGHT_OT_add_sticky_lips,
    FACEWRIGHT_OT_add_lid_follow,
    FACEWRIGHT_OT_add_look_at,
    FACEWRIGHT_OT_add_jaw_bone,
    FACEWRIGHT_OT_remove_finishing,
)
