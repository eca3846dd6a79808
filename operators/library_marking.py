"""Marking clips while a take plays."""

from dataclasses import replace
from typing import Any

import bpy
from bpy.types import Context, Event

from ..core.errors import FacewrightError
from ..core.motion.clips import parse_tags
from ..facial_addon.library_properties import (
    library_of,
    marking,
)
from ..facial_addon.scene.face_parts import scene_in
from .base import FacewrightOperator, need_face, redraw
from .library import append_clip, clip_between, need_playing

_KEYS = "I: mark in.  O: mark out.  Space: pause or play.  Esc: done."


class FACEWRIGHT_OT_mark_clip_in(FacewrightOperator):
    """Start a clip at the present frame. This works while the take plays"""

    bl_idname = "facewright.mark_clip_in"
    bl_label = "Mark In"
    needs = (library_of, need_face)

    def run(self, context: Context) -> str:
        options = library_of(context)
        options.in_take = need_playing(context).name
        options.in_frame = scene_in(context).frame_current
        return f"The clip starts at frame {options.in_frame}"


class FACEWRIGHT_OT_mark_clip_out(FacewrightOperator):
    """End the clip at the present frame, and add it to the list"""

    bl_idname = "facewright.mark_clip_out"
    bl_label = "Mark Out"
    needs = (library_of, need_face)

    def run(self, context: Context) -> str:
        options, scene = library_of(context), scene_in(context)
        if options.in_take != need_playing(context).name:
            raise FacewrightError("No clip is started on this take. Mark its first frame with In.")
        last = scene.frame_current
        if last < options.in_frame and context.screen and context.screen.is_animation_playing:
            # Playback has looped, so the clip ran to the end.
            last = scene.frame_preview_end if scene.use_preview_range else scene.frame_end
        clip = clip_between(context, options.in_frame, last)
        options.in_take = ""
        return append_clip(context, replace(clip, tags=parse_tags(options.tags)))


class FACEWRIGHT_OT_mark_clips(FacewrightOperator):
    """Play the take, and mark clips with the I and O keys until Esc"""

    bl_idname = "facewright.mark_clips"
    bl_label = "Play and Mark"
    bl_options = set()  # each mark is its own undo step
    needs = (library_of, need_face)

    def run(self, context: Context) -> str:
        raise FacewrightError("Play and Mark needs a window. In a script, use add_clip.")

    def invoke(self, context: Context, event: Event) -> Any:
        if bpy.app.background:
            return self.execute(context)
        if marking:  # pressed again: the running one sees this and ends
            marking.clear()
            return {"CANCELLED"}
        try:
            need_playing(context)
        except FacewrightError as error:
            return self.fail(context, error)
        marking.append(id(self))
        if not context.screen.is_animation_playing:
            bpy.ops.screen.animation_play()
        context.window_manager.modal_handler_add(self)
        context.workspace.status_text_set(_KEYS)
        redraw(context)
        return {"RUNNING_MODAL"}

    def modal(self, context: Context, event: Event) -> Any:
        if id(self) not in marking or (event.type, event.value) == ("ESC", "PRESS"):
            self.cancel(context)
            if context.screen.is_animation_playing:
                bpy.ops.screen.animation_cancel(restore_frame=False)
            return {"FINISHED"}
        if event.type not in ("I", "O") or event.ctrl or event.alt or event.oskey:
            return {"PASS_THROUGH"}
        if event.value == "PRESS" and not event.is_repeat:
            mark = "mark_clip_in" if event.type == "I" else "mark_clip_out"
            try:
                getattr(bpy.ops.facewright, mark)("EXEC_DEFAULT", True)  # type: ignore[attr-defined]
            except RuntimeError as error:  # as a warning, since an error's popup takes the keys
                self.warn([str(error).removeprefix("Error: ").strip()])
        return {"RUNNING_MODAL"}

    def cancel(self, context: Context) -> None:
        if id(self) in marking:
            marking.clear()
        if context.workspace:
            context.workspace.status_text_set(None)
        redraw(context)


CLASSES = (FACEWRIGHT_OT_mark_clip_in, FACEWRIGHT_OT_mark_clip_out, FACEWRIGHT_OT_mark_clips)
