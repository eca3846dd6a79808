"""Add a sound or a reference video, lined up with the keyed take."""

from pathlib import Path
from typing import TYPE_CHECKING

import bpy
from bpy.props import BoolProperty, FloatProperty, StringProperty
from bpy.types import Context

from ..core.errors import FacewrightError
from ..facial_addon.properties import current_solve
from ..facial_addon.scene import storage
from ..facial_addon.scene.face_parts import scene_in
from ..facial_addon.scene.media_strips import add_sound, add_video
from ..facial_addon.scene.timing import Timing
from ..facial_addon.sync_properties import FACEWRIGHT_PG_sync, SyncChoices
from .base import FileOperator

if TYPE_CHECKING:
    from ..formats.media_sync import Alignment


class _MediaOperator(SyncChoices, FileOperator):
    start_frame: FloatProperty(
        name="Take's First Frame",
        description="Where the take's first sample is keyed, if it has been moved",
        options={"SKIP_SAVE", "HIDDEN"},
    )

    def draw(self, context: Context) -> None:
        """The choices are made in the sidebar, where a second file can be browsed for."""

    def line_up(self, context: Context) -> tuple[float, "Alignment"]:
        """Return the scene frame at which the media starts, and how it was found."""
        from ..facial_addon.scene.sound_decoding import decode_sound
        from ..formats.media_sync import SyncHints, find_offset

        scene, solve, given = scene_in(context), current_solve(context), self.properties
        start = solve.timing.start_frame if solve else None
        timing = Timing.of(
            scene, self.start_frame if given.is_property_set("start_frame") else start
        )
        by_timecode, by_clap = self.method != "CLAP", self.method != "TIMECODE"
        hints = SyncHints(
            self.method.lower(),
            self.take_timecode.strip() if by_timecode else "",
            self.media_timecode.strip() if by_timecode else "",
            self.rate.strip(),
            timing.seconds(self.clap_frame) if by_clap and self._gives("clap_frame") else None,
            self.clap_time if by_clap and self._gives("clap_time") else None,
        )
        # A take that is stored but not keyed says nothing about a time that the user typed.
        typed = bool(hints.take_timecode) or hints.take_clap is not None
        stored = None if typed and not solve else next(iter(storage.load_takes(scene)), None)
        take = bpy.path.abspath(self.reference) if self.reference else stored
        found = find_offset(take, self.path(), hints, decode_sound)
        self.warn(found.warnings)
        if stored and not self.reference and not solve:
            self.warn([f"Lined up with '{stored.name}', which is not what is keyed on the head."])
        if solve and abs(solve.timing.fps - timing.fps) > 1e-4:
            self.warn(["The scene's rate changed after the solve. Solve again to stay in step."])
        return timing.start_frame + found.offset * timing.fps, found

    def _gives(self, name: str) -> bool:
        """A script need only give the value; the panel always gives it, with its checkbox."""
        is_set = self.properties.is_property_set
        return bool(getattr(self, f"use_{name}") if is_set(f"use_{name}") else is_set(name))


class FACEWRIGHT_OT_add_sound(_MediaOperator):
    """Add a sound strip, lined up with the take by timecode or by a clap"""

    bl_idname = "facewright.add_sound"
    bl_label = "Add Sound"

    filter_glob: StringProperty(
        default="*.wav;*.bwf;*.flac;*.mp3;*.ogg;*.m4a;*.aif;*.aiff;*.mov;*.mp4", options={"HIDDEN"}
    )

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.sound_decoding import is_soundless

        path, (frame, found) = Path(self.path()), self.line_up(context)
        if is_soundless(path):  # Blender would add a silent strip
            raise FacewrightError(f"'{path.name}' has no sound that Blender can play. Convert it.")
        add_sound(scene_in(context), path.absolute(), frame)
        return f"'{path.name}' {found.summary()}"


class FACEWRIGHT_OT_add_reference_video(_MediaOperator):
    """Add a movie strip and a camera background, lined up with the take by timecode or a clap"""

    bl_idname = "facewright.add_reference_video"
    bl_label = "Add Reference Video"

    filter_glob: StringProperty(
        default="*.mov;*.mp4;*.m4v;*.mkv;*.avi;*.mxf;*.mpg;*.webm", options={"HIDDEN"}
    )
    with_sound: BoolProperty(
        name="With Its Sound", description="Also add the video's sound as a strip", default=True
    )

    def draw(self, context: Context) -> None:
        self.layout.prop(self, "with_sound")

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.sound_decoding import is_soundless

        path, (frame, found) = Path(self.path()).absolute(), self.line_up(context)
        self.warn(add_video(scene_in(context), path, frame))
        if self.with_sound and not is_soundless(path):
            add_sound(scene_in(context), path, frame)
        return f"'{path.name}' {found.summary()}"


POINTERS = ((bpy.types.Scene, "facewright_sync", FACEWRIGHT_PG_sync),)
CLASSES = (FACEWRIGHT_PG_sync, FACEWRIGHT_OT_add_sound, FACEWRIGHT_OT_add_reference_video)
