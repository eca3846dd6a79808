"""Teach the Solver: marking corrected frames, and the list of examples."""

from pathlib import PurePath
from typing import Any

import bpy
from bpy.types import Context, UILayout

from ..core.solve.examples import Example
from ..facial_addon.teaching_properties import current_examples, example_frame, example_list
from .base import TakePanel, mirror_names, paragraph

_NAMED_CONTROLS = 4


class FACEWRIGHT_UL_examples(bpy.types.UIList):
    def draw_item(
        self,
        context: Context,
        layout: UILayout,
        data: Any,
        item: Any,
        icon: Any,
        active_data: Any,
        active_property: Any,
        index: Any,
        flt_flag: Any,
    ) -> None:
        example, row = current_examples(context)[index], layout.row(align=True)
        name = row.row()
        name.active = not example.muted
        name.label(text=item.name, translate=False)
        if example_frame(context, example) is not None:
            jump = row.operator("facewright.jump_to_example", text="", icon="TIME", emboss=False)
            jump.index = index
        box: Any = "CHECKBOX_DEHLT" if example.muted else "CHECKBOX_HLT"
        switch = row.operator("facewright.set_example", text="", icon=box, emboss=False)
        switch.index, switch.mute = index, not example.muted


class FACEWRIGHT_PT_teaching(TakePanel):
    bl_label = "Teach the Solver"

    def draw(self, context: Context) -> None:
        layout, examples = self.layout, current_examples(context)
        if not examples:
            paragraph(layout, context, "Correct a frame and mark it. Later solves repeat the fix.")
        column = layout.column(align=True)
        column.operator("facewright.mark_example", icon="ADD")
        column.operator("facewright.mark_edited_examples")
        if examples:
            _draw_examples(layout, context, examples)
        files = layout.row(align=True)
        files.operator("facewright.import_examples", text="Import...", icon="IMPORT")
        if examples:
            files.operator("facewright.export_examples", text="Export...", icon="EXPORT")


def _draw_examples(layout: UILayout, context: Context, examples: tuple[Example, ...]) -> None:
    rows = example_list(context)
    mirror_names(rows.rows, [_title(context, each) for each in examples])
    layout.template_list("FACEWRIGHT_UL_examples", "", rows, "rows", rows, "index", rows=3)
    if 0 <= rows.index < len(examples):
        names = list(examples[rows.index].controls)
        more = f" and {len(names) - _NAMED_CONTROLS} more" * (len(names) > _NAMED_CONTROLS)
        paragraph(layout, context, ", ".join(names[:_NAMED_CONTROLS]) + more)
        row = layout.row(align=True)
        row.prop(context.scene.facewright_example, "reach")
        if len(examples) > 1:
            every = row.operator("facewright.set_example", text="To All")
            every.all, every.reach = True, examples[rows.index].reach
        row.operator("facewright.remove_example", text="", icon="TRASH")
    layout.operator("facewright.solve_take", text="Solve Again", icon="FILE_REFRESH")


def _title(context: Context, example: Example) -> str:
    if (frame := example_frame(context, example)) is not None:
        return f"Frame {frame:g}"
    return f"{PurePath(example.take).stem}, {example.time:.2f} s"


CLASSES = (FACEWRIGHT_UL_examples, FACEWRIGHT_PT_teaching)
