"""The ways out: the animated face, its curves and its markers."""

import bpy
from bpy.types import Context

from .base import FacePanel, main_button

_TABLES = (
    ("export_curves", "Curves as CSV..."),
    ("export_live_link", "Curves as Live Link CSV..."),
    ("export_markers", "Markers as C3D or TRC..."),
)


class FACEWRIGHT_PT_exports(FacePanel):
    bl_label = "Export"

    def draw(self, context: Context) -> None:
        text = "Face Animation..."
        main_button(self.layout, context, "facewright.export_animation", text=text, icon="EXPORT")
        column = self.layout.column()
        operators = getattr(bpy.ops, "facewright")  # noqa: B009, as the type stubs lack it
        for name, text in _TABLES:
            if getattr(operators, name).poll():
                column.operator(f"facewright.{name}", text=text, icon="EXPORT")


CLASSES = (FACEWRIGHT_PT_exports,)
