"""The take library: marking clips, their list, and searching."""

from typing import Any

import bpy
from bpy.types import Context, UILayout

from ..facial_addon.library_properties import active_row, library_of, marking
from .base import FacePanel, fields


class FACEWRIGHT_UL_clips(bpy.types.UIList):
    def draw_item(
        self,
        context: Any,
        layout: Any,
        data: Any,
        item: Any,
        icon: Any,
        active_data: Any,
        active_property: Any,
        *_: Any,
    ) -> None:
        split = layout.split(factor=0.55)
        title = item.source if item.distance >= 0 else item.tags or item.note or item.source
        split.label(text=title, icon="SHADERFX" if item.automatic else "NONE", translate=False)
        frames = split.row()
        frames.alignment = "RIGHT"
        frames.label(text=_frames(item))

    def filter_items(self, context: Any, data: Any, property: Any) -> Any:
        wanted = self.filter_name.lower()
        rows = getattr(data, property) if wanted else ()
        texts = (f"{row.source} {row.tags} {row.note}".lower() for row in rows)
        return [self.bitflag_filter_item * (wanted in text) for text in texts], []


class FACEWRIGHT_MT_clips(bpy.types.Menu):
    bl_label = "Clips"

    def draw(self, context: Context) -> None:
        layout = self.layout
        layout.operator("facewright.tag_take", icon="SHADERFX")
        layout.separator()
        layout.operator("facewright.make_clip_assets", text="Make Assets of All")
        layout.operator("facewright.export_clips", text="Export All Clips...", icon="EXPORT")
        layout.separator()
        layout.operator("facewright.load_clip_list", text="Load List...", icon="FILEBROWSER")
        layout.operator("facewright.save_clip_list", text="Save List...", icon="FILE_TICK")
        layout.separator()
        layout.prop(context.scene.facewright_library, "use_layers")


class FACEWRIGHT_PT_library(FacePanel):
    bl_label = "Take Library"

    def draw(self, context: Context) -> None:
        layout = self.layout
        options = library_of(context)
        column = layout.column(align=True)
        label = "I: In, O: Out, Esc: Done" if marking else "Play and Mark"
        column.operator("facewright.mark_clips", text=label, icon="PLAY", depress=bool(marking))
        row, begun = column.row(align=True), bool(options.in_take)
        label = f"In: {options.in_frame}" if begun else "In"
        row.operator("facewright.mark_clip_in", text=label, depress=begun)
        row.operator("facewright.mark_clip_out", text="Out")
        column.prop(options, "tags", text="", icon="BOOKMARKS", placeholder="Tags for new clips")

        row = layout.row()
        row.template_list(
            "FACEWRIGHT_UL_clips", "", options, "clips", options, "active_clip", rows=3
        )
        side = row.column(align=True)
        side.operator("facewright.add_clip", text="", icon="ADD")
        side.operator("facewright.remove_clip", text="", icon="REMOVE")
        side.separator()
        side.menu("FACEWRIGHT_MT_clips", text="", icon="DOWNARROW_HLT")
        if not options.clips:
            layout.operator("facewright.tag_take", icon="SHADERFX")
        elif clip := active_row(context):
            column = layout.column(align=True)
            column.label(text=clip.source, icon="ACTION", translate=False)
            row = column.row(align=True)
            row.prop(clip, "first")
            row.prop(clip, "last")
            column.prop(clip, "tags", text="", icon="BOOKMARKS", placeholder="Tags")
            column.prop(clip, "note", text="", icon="TEXT", placeholder="Note")
            row = _uses(layout, result=False)
            row.operator(
                "facewright.make_clip_assets", text="", icon="ASSET_MANAGER"
            ).only_chosen = True
            row.operator("facewright.export_clips", text="", icon="EXPORT").only_chosen = True


class FACEWRIGHT_PT_library_search(FacePanel):
    bl_label = "Search"

    def draw(self, context: Context) -> None:
        layout, options = self.layout, context.scene.facewright_library
        layout.prop(options, "folder", text="", placeholder="Folder of more takes")
        row = layout.row(align=True)
        row.prop(options, "query", text="", placeholder="smile, speech, -blink")
        row.operator("facewright.search_tags", text="", icon="VIEWZOOM")
        row = layout.row(align=True)
        row.operator("facewright.search_like", text="Like This Pose")
        if active_row(context):
            row.operator("facewright.search_like", text="Like This Clip").motion = True
        header, body = layout.panel("facewright_library_options", default_closed=True)
        header.label(text="Options")
        if body:
            fields(body, options, ("region", "count", "any_speed"))
        if found := active_row(context, result=True):
            layout.template_list(
                "FACEWRIGHT_UL_clips", "results", options, "results", options, "active_result"
            )
            distance = f", distance {found.distance:.2f}" if found.distance >= 0 else ""
            layout.label(text=f"{found.source}{distance}", icon="ACTION", translate=False)
            row = _uses(layout, result=True)
            row.operator("facewright.keep_clip")
            row.operator("facewright.export_clips", text="", icon="EXPORT").result = True


def _frames(row: Any) -> str:
    return str(row.first) if row.first == row.last else f"{row.first}-{row.last}"


def _uses(layout: UILayout, result: bool) -> UILayout:
    row = layout.row(align=True)
    row.operator("facewright.show_clip", text="Show").result = result
    row.operator("facewright.place_clip", text="Place").result = result
    return row


CLASSES = (
    FACEWRIGHT_UL_clips,
    FACEWRIGHT_MT_clips,
    FACEWRIGHT_PT_library,
    FACEWRIGHT_PT_library_search,
)
