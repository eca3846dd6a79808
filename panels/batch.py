"""Many takes at once, in the background."""

from typing import Any

import bpy
from bpy.types import Context, UILayout

from ..facial_addon import batch_session
from ..facial_addon.batch_properties import batch_options, chosen_take, output_folder
from ..facial_addon.properties import current_face
from ..facial_addon.scene.storage import load_binding
from .base import FacePanel, paragraph

_ICONS: dict[str, Any] = {"failed": "CANCEL", "faulty": "ERROR"}


class FACEWRIGHT_UL_batch_takes(bpy.types.UIList):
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
        state = batch_session.take_states(output_folder(context)).get(item.name)
        shown: Any = _ICONS.get(state.status, "CHECKMARK") if state else "DOT"
        layout.prop(item, "name", text="", emboss=False, icon=shown)


class FACEWRIGHT_PT_batch(FacePanel):
    bl_label = "Batch"

    def draw(self, context: Context) -> None:
        layout, options, out = self.layout, batch_options(context), output_folder(context)
        if not options.takes:
            layout.operator("facewright.add_batch_takes", text="Add Takes...", icon="ADD")
            _draw_run(layout, context, offer=False)
            return
        row = layout.row()
        row.template_list(
            "FACEWRIGHT_UL_batch_takes", "", options, "takes", options, "index", rows=4
        )
        side = row.column(align=True)
        side.operator("facewright.add_batch_takes", text="", icon="ADD")
        side.operator("facewright.remove_batch_takes", text="", icon="REMOVE")
        side.operator("facewright.remove_batch_takes", text="", icon="TRASH").all = True
        take = chosen_take(context)
        state = batch_session.take_states(out).get(take.name) if take else None
        if state and state.reason:
            paragraph(layout, context, state.reason, _ICONS.get(state.status, "INFO"))
        layout.prop(options, "out", text="", placeholder="//batch" if out else "Output folder")
        _draw_run(layout, context, offer=True)
        results = layout.row(align=True)
        if state and state.status != "failed":
            results.operator("facewright.load_batch_take", icon="IMPORT")
        results.operator("facewright.open_batch_report", text="Report", icon="URL")


def _draw_run(layout: UILayout, context: Context, offer: bool) -> None:
    run, row = batch_session.last_run(), layout.row(align=True)
    row.scale_y = 1.4
    if run and run.is_active:
        share, words = run.bar()
        row.progress(factor=share, text=words)
        row.operator("facewright.cancel_batch", text="", icon="X")
    elif offer:
        row.operator("facewright.run_batch", icon="PLAY")
        if run and run.out == output_folder(context):
            went_well, words = run.outcome()
            paragraph(layout, context, words, "INFO" if went_well else "ERROR")


class FACEWRIGHT_PT_batch_options(FacePanel):
    bl_label = "Options"

    def draw(self, context: Context) -> None:
        options = batch_options(context)
        binding = self.layout.row()
        binding.active = bool((face := current_face(context)) and load_binding(face))
        binding.prop(options, "use_binding")
        self.layout.prop(options, "live_link")
        form = self.form()
        workers = form.row()
        workers.active = not options.scheduler.strip()
        workers.prop(options, "workers")
        form.prop(options, "scheduler", placeholder="This machine")


CLASSES = (FACEWRIGHT_UL_batch_takes, FACEWRIGHT_PT_batch, FACEWRIGHT_PT_batch_options)
