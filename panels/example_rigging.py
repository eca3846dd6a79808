"""A head's scans as examples, with their slider guesses."""

from bpy.types import Context

from ..facial_addon.scene.example_guesses import stored_guesses
from ..facial_addon.scene.scans import scan_head, scan_names
from .base import SidebarPanel, paragraph

_MOST_ROWS = 100


class FACEWRIGHT_PT_example_rigging(SidebarPanel):
    bl_label = "Rig from Examples"

    def draw(self, context: Context) -> None:
        layout, head = self.layout, scan_head(context)
        names, guesses = (scan_names(head), stored_guesses(head)) if head else ((), {})
        if not names:
            paragraph(layout, context, "Fit a rig to a few scans of the head.")
            layout.operator("facewright.load_scans", text="Load Scans...", icon="FILE_FOLDER")
            return
        column = layout.column(align=True)
        for name in names[:_MOST_ROWS]:
            row, count = column.row(align=True), len(guesses.get(name, ()))
            row.label(text=name, translate=False)
            text = f"{count} slider{'s' * (count > 1)}" if count else "Set Guess"
            row.operator("facewright.guess_example", text=text, depress=bool(count)).name = name
            if count:
                forget = row.operator("facewright.guess_example", text="", icon="X")
                forget.name, forget.clear = name, True
        layout.operator("facewright.rig_from_examples", icon="SHAPEKEY_DATA")


CLASSES = (FACEWRIGHT_PT_example_rigging,)
