"""The list of clips: add to it, show a clip, and keep it in a file."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, IntProperty, StringProperty
from bpy.types import Context

from ..core.errors import FacewrightError
from ..core.motion.clips import Clip, parse_tags
from ..core.rig.name_matching import listed
from ..facial_addon.library_properties import (
    FACEWRIGHT_PG_clip,
    FACEWRIGHT_PG_library,
    active_row,
    add_rows,
    clip_of,
    library_of,
    listed_clips,
)
from ..facial_addon.library_session import folder_library, scene_library
from ..facial_addon.scene.face_parts import scene_in
from ..facial_addon.scene.library_takes import Playing, playing_take
from ..facial_addon.scene.timing import Timing
from ..facial_addon.settings_properties import as_typed
from ..formats.clip_list import ClipList, read_clip_list, write_clip_list
from ..formats.library_files import FOLDER_LIST
from .base import FacewrightOperator, FileOperator, SaveOperator, need_face


def need_playing(context: Context) -> Playing:
    face = need_face(context)
    if playing := playing_take(scene_in(context), face):
        return playing
    raise FacewrightError(f"'{face.name}' is not animated. Solve or import a take first.")


def need_clips(context: Context) -> None:
    if not library_of(context).clips:
        raise FacewrightError("The list has no clips. Mark some first.")


def need_clip(context: Context, result: bool = False) -> Clip:
    if row := active_row(context, result):
        return clip_of(row)
    remedy = "Search first" if result else "Mark one, or click one in the list"
    raise FacewrightError(f"No clip is chosen. {remedy}.")


def result_flag() -> Any:
    declare: Any = BoolProperty  # its type stub has no return value
    return declare(description="Use the search's results", options={"HIDDEN", "SKIP_SAVE"})


def clip_between(context: Context, first: float, last: float) -> Clip:
    """Return the part of the present take that lies between two of the scene's frames."""
    take = need_playing(context)
    first, last = sorted((first, last))
    if last < take.start or first > take.end + 1:
        raise FacewrightError(
            f"'{take.name}' plays from frame {take.start:.0f} to {take.end:.0f}. Go there first."
        )
    timing = Timing.of(scene_in(context), take.start)
    start, end = (timing.seconds(min(max(each, take.start), take.end)) for each in (first, last))
    return Clip.between(take.name, start, end, as_typed(timing.fps))


def append_clip(context: Context, clip: Clip) -> str:
    options = library_of(context)
    add_rows(context, options.clips, [clip])
    options.active_clip = len(options.clips) - 1
    return f"Added {clip.name}"


class FACEWRIGHT_OT_add_clip(FacewrightOperator):
    """Add a range of the present take to the list; by default the preview range, or all of it"""

    bl_idname = "facewright.add_clip"
    bl_label = "Add Clip"
    bl_options = {"REGISTER", "UNDO"}
    needs = (library_of, need_face)

    frame_start: IntProperty(
        name="First Frame",
        description="The scene frame where the clip begins",
        options={"SKIP_SAVE"},
    )
    frame_end: IntProperty(
        name="Last Frame", description="The scene frame where it ends", options={"SKIP_SAVE"}
    )
    tags: StringProperty(name="Tags", description="With commas between them", options={"SKIP_SAVE"})
    note: StringProperty(
        name="Note",
        description="Any words, which a search by tag also finds",
        options={"SKIP_SAVE"},
    )

    def run(self, context: Context) -> str:
        scene, take = scene_in(context), need_playing(context)
        preview = scene.use_preview_range
        defaults = {
            "frame_start": scene.frame_preview_start if preview else round(take.start),
            "frame_end": scene.frame_preview_end if preview else round(take.end),
            "tags": library_of(context).tags,
        }
        for name, value in defaults.items():
            if not self.properties.is_property_set(name):
                setattr(self, name, value)
        clip = clip_between(context, self.frame_start, self.frame_end)
        return append_clip(context, replace(clip, tags=parse_tags(self.tags), note=self.note))


class FACEWRIGHT_OT_keep_clip(FacewrightOperator):
    """Add the chosen result to the list of clips"""

    bl_idname = "facewright.keep_clip"
    bl_label = "Keep"

    def run(self, context: Context) -> str:
        clip = replace(need_clip(context, result=True), automatic=False)
        if clip in listed_clips(context):
            return f"{clip.name} is in the list already"
        return append_clip(context, clip)


class FACEWRIGHT_OT_remove_clip(FacewrightOperator):
    """Remove the chosen clip from the list. Its take and its asset stay"""

    bl_idname = "facewright.remove_clip"
    bl_label = "Remove Clip"
    needs = (need_clip,)

    def run(self, context: Context) -> str:
        options, clip = library_of(context), need_clip(context)
        options.clips.remove(options.active_clip)
        options.active_clip = min(options.active_clip, len(options.clips) - 1)
        return f"Removed {clip.name}"


class FACEWRIGHT_OT_show_clip(FacewrightOperator):
    """Go to the chosen clip, and limit playback to it. Press again for the whole timeline"""

    bl_idname = "facewright.show_clip"
    bl_label = "Show Clip"
    needs = (need_face,)

    result: result_flag()

    def run(self, context: Context) -> str:
        scene, clip = scene_in(context), need_clip(context, self.result)
        take = playing_take(scene, need_face(context))
        if take is None or take.name != clip.source:
            raise FacewrightError(
                f"This clip is of '{clip.source}', which the face is not playing. Press Place to "
                "see it on the face."
            )
        fps = Timing.of(scene).fps
        frames = tuple(round(take.start + each * fps) for each in (clip.start, clip.end))
        shown = scene.frame_preview_start, scene.frame_preview_end
        scene.use_preview_range = frames[0] < frames[1] and not (
            scene.use_preview_range and shown == frames
        )
        if scene.use_preview_range:
            scene.frame_preview_start, scene.frame_preview_end = frames
        scene.frame_set(frames[0])
        return f"Frames {frames[0]} to {frames[1]}"


class FACEWRIGHT_OT_save_clip_list(SaveOperator):
    """Save the clips' ranges, tags and notes as a file, which holds for any solve of the takes"""

    bl_idname = "facewright.save_clip_list"
    bl_label = "Save List"
    needs = (need_clips,)

    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

    def suggested_name(self, context: Context) -> str:
        return str(Path(bpy.path.abspath(library_of(context).folder), FOLDER_LIST))

    def run(self, context: Context) -> str:
        path, clips = Path(bpy.path.ensure_ext(self.path(), ".json")), listed_clips(context)
        try:
            files = folder_library(context).takes.paths
        except FacewrightError as error:  # a folder that has gone must not keep the list unsaved
            files = {}
            self.warn([str(error)])
        takes = {clip.source: files[clip.source] for clip in clips if clip.source in files}
        write_clip_list(path, ClipList(clips, takes))
        return f"Saved {len(clips)} clips in '{path.name}'"


class FACEWRIGHT_OT_load_clip_list(FileOperator):
    """Add the clips of a saved list to this one"""

    bl_idname = "facewright.load_clip_list"
    bl_label = "Load List"
    needs = (library_of,)

    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

    def run(self, context: Context) -> str:
        options, found = library_of(context), read_clip_list(self.path())
        takes, present = scene_library(context).takes, set(listed_clips(context))
        folders = [file.parent for name, file in found.takes.items() if name not in takes]
        if not options.folder and (folders := [each for each in folders if each.is_dir()]):
            options.folder = str(min((each.resolve() for each in folders), key=lambda p: p.parts))
            takes = scene_library(context).takes
        new = [clip for clip in dict.fromkeys(found.clips) if clip not in present]
        add_rows(context, options.clips, new)
        if absent := sorted({clip.source for clip in found.clips if clip.source not in takes}):
            self.warn([f"The clips of {listed(absent)} wait for their takes. Solve them, or "
                       "choose their folder under Search."])  # fmt: skip
        return f"Added {len(new)} clips"


CLASSES = (
    FACEWRIGHT_PG_clip,
    FACEWRIGHT_PG_library,
    FACEWRIGHT_OT_add_clip,
    FACEWRIGHT_OT_keep_clip,
    FACEWRIGHT_OT_remove_clip,
    FACEWRIGHT_OT_show_clip,
    FACEWRIGHT_OT_save_clip_list,
    FACEWRIGHT_OT_load_clip_list,
)
POINTERS = ((bpy.types.Scene, "facewright_library", FACEWRIGHT_PG_library),)
