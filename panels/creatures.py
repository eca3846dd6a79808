"""A creature's paired poses."""

from bpy.types import Context

from ..facial_addon.creature_properties import creature_options
from ..facial_addon.scene.creatures import stored_pairs
from .base import SidebarPanel, form_column, paragraph


class FACEWRIGHT_PT_creature(SidebarPanel):
    bl_label = "Creature"

    def draw(self, context: Context) -> None:
        layout, options = self.layout, creature_options(context)
        if not options.creature:
            paragraph(layout, context, "Play an actor's take on any rig, through paired poses.")
        form = form_column(layout)
        form.prop(options, "creature")
        if not options.curves_path:
            form.prop(options, "actor")
        if options.curves_path or not options.actor:
            form.prop(options, "curves_path", placeholder="Or a file")
        if not options.creature:
            return
        pairs = stored_pairs(options.creature).pairs
        if not pairs:
            paragraph(layout, context, "Go to an expression, pose the creature to match, and add.")
        row = layout.row(align=True)
        row.operator("facewright.add_creature_pair", icon="ADD")
        row.operator("facewright.set_creature_rest")
        column = layout.column(align=True)
        for pair in pairs:
            row = column.row(align=True)
            row.label(text=pair.name, translate=False)
            row.operator("facewright.remove_creature_pair", text="", icon="X").name = pair.name
        layout.operator("facewright.map_creature_take", icon="ACTION")
        row = layout.row(align=True)
        row.operator("facewright.import_creature_pairs", text="Import...")
        row.operator("facewright.export_creature_pairs", text="Export...")


CLASSES = (FACEWRIGHT_PT_creature,)
