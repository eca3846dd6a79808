"""The finishing controls: a button for each that is absent, and the settings of the others."""

from typing import Any

from bpy.types import Context, Object

from ..facial_addon.properties import current_face
from ..facial_addon.scene.finishing.installed import (
    KINDS,
    control_object,
    installed_kinds,
    setting_path,
)
from .base import FacePanel

_ROWS = {  # the operator that adds each, and the label of its setting
    "STICKY_LIPS": ("facewright.add_sticky_lips", "Amount"),
    "LID_FOLLOW": ("facewright.add_lid_follow", "Strength"),
    "LOOK_AT": ("facewright.add_look_at", "Influence"),
    "JAW": ("facewright.add_jaw_bone", ""),
}


class FACEWRIGHT_PT_finishing(FacePanel):
    bl_label = "Finishing"

    def draw(self, context: Context) -> None:
        face: Any = current_face(context)
        present = installed_kinds(face)
        for kind, (operator, label) in _ROWS.items():
            if kind not in present:
                self.layout.operator(operator, icon="ADD")
                continue
            box = self.layout.box()
            row = box.row(align=True)
            row.label(text=KINDS[kind].title)
            row.operator(operator, text="", icon="FILE_REFRESH", emboss=False)
            remove: Any = row.operator(
                "facewright.remove_finishing", text="", icon="X", emboss=False
            )
            remove.control = kind
            box.use_property_split = True
            if KINDS[kind].setting in face:
                box.prop(face, setting_path(kind), text=label, slider=True)
            if kind == "LOOK_AT":
                _draw_object(box, face, kind, "target", {"location": "Target"})
            elif kind == "JAW":
                fields = {"location": "Offset", "rotation_euler": "Turn"}
                _draw_object(box, face, kind, "offset", fields)


def _draw_object(box: Any, face: Object, kind: str, role: str, fields: dict[str, str]) -> None:
    control = control_object(face, kind, role)
    if control is None:
        box.operator(_ROWS[kind][0], text=f"Restore the {role.title()}", icon="ERROR")
        return
    for field, label in fields.items():
        box.prop(control, field, text=label)


CLASSES = (FACEWRIGHT_PT_finishing,)
