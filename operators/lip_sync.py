"""Make a face speak, and update its lines from their markers."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import Context, Object

from ..core.errors import FacewrightError
from ..core.progress import Progress, Steps, portion
from ..core.speech.timings import SILENCE
from ..core.speech.visemes import VisemeSet
from ..facial_addon import speech_properties
from ..facial_addon.drag_properties import posed_face
from ..facial_addon.scene import speech_record
from ..facial_addon.scene.face_parts import scene_in
from ..facial_addon.scene.layer_list import editable_stack
from ..facial_addon.speech_properties import lip_sync_settings
from ..formats.audio import AUDIO_EXTENSIONS
from ..formats.timings import MOHO_FPS, TIMINGS_EXTENSIONS
from .base import BrowsingOperator, FacewrightOperator, LongOperator, need_face

if TYPE_CHECKING:
    from ..facial_addon.scene.speech_input import Speech
    from ..facial_addon.scene.speech_lines import Solved

_EXTENSIONS = (*AUDIO_EXTENSIONS, *TIMINGS_EXTENSIONS, ".m4a", ".mp4", ".mov")
_OPTION_OF = {".textgrid": "speaker", ".pgo": "speaker", ".dat": "fps"}
_FRAMES: dict[str, Any] = {"min": -1_000_000, "max": 1_000_000}


def speaking_face(context: Context) -> Object:
    return posed_face(context) or need_face(context)


def need_no_editing(context: Context) -> None:
    if viseme := speech_record.edited_viseme(speaking_face(context)):
        raise FacewrightError(f"The viseme {viseme} is being edited. Store it or cancel first.")


def need_line(context: Context) -> None:
    if not speech_record.line_entries(speaking_face(context)):
        raise FacewrightError("The face has no lines yet. Press Lip Sync first.")


def solved_again(
    context: Context, visemes: VisemeSet | None, name: str = "", frame: int | None = None
) -> Steps[list["Solved"]]:
    """Solve one line, or all, as the markers and strips now have them. Nothing changes yet."""
    from ..facial_addon.scene import speech_lines

    scene, face, solved = scene_in(context), speaking_face(context), list["Solved"]()
    lines = [speech_lines.as_edited(scene, each) for each in speech_record.named_lines(face, name)]
    for line in lines:
        yield Progress(len(solved) / len(lines), "Shaping the mouth")
        moved = line if frame is None else replace(line, start=frame + line.start % 1)
        solved.append(
            speech_lines.solve_line(scene, face, moved, visemes, lip_sync_settings(context))
        )
    return solved


def applied(context: Context, solved: list["Solved"], markers: bool | None = None) -> list[str]:
    """Key the lines, and return their warnings."""
    from ..facial_addon.scene import speech_lines

    scene, face, warnings = scene_in(context), speaking_face(context), list[str]()
    for each in solved:
        warnings += speech_lines.apply_line(scene, face, each, markers)
        speech_lines.move_sound_to(scene, each.line)
    return list(dict.fromkeys(warnings))


class SpeechOperator(BrowsingOperator):
    """Reads a sound or a file of timings."""

    needs = (need_face, need_no_editing)
    wanted = "a sound or a file of timings"
    filter_glob: StringProperty(
        default=";".join(f"*{extension}" for extension in _EXTENSIONS), options={"HIDDEN"}
    )
    text: StringProperty(
        name="Text",
        description="What is said in the sound, which makes the phones more exact. If this is "
        "empty, a .txt or .srt file of the same name is read",
        options={"SKIP_SAVE"},
    )
    speaker: StringProperty(
        name="Speaker",
        description="The tier of a TextGrid or the voice of a Papagayo file, if it has several",
        options={"SKIP_SAVE"},
    )
    fps: FloatProperty(
        name="Rate of .dat",
        description="The frames a second of a Moho switch file, which does not state them",
        default=MOHO_FPS,
        min=1,
        max=1000,
    )
    sound: StringProperty(subtype="FILE_PATH", options={"SKIP_SAVE", "HIDDEN"})
    frame: IntProperty(options={"SKIP_SAVE", "HIDDEN"}, **_FRAMES)

    def draw(self, context: Context) -> None:
        """In the file browser, offer only what the chosen kind of file can use."""
        kind = Path(self.filepath).suffix.lower()
        if kind not in TIMINGS_EXTENSIONS:
            self.layout.label(text="What is said (optional)")
            self.layout.prop(self, "text", text="")
        elif kind in _OPTION_OF:
            self.layout.prop(self, _OPTION_OF[kind])

    def file(self) -> Path:
        return Path(self.path()).absolute()

    def given_frame(self) -> int | None:
        return self.frame if self.properties.is_property_set("frame") else None

    def speech(self) -> Steps["Speech"]:
        from ..facial_addon.scene.speech_input import read_speech

        sound = Path(bpy.path.abspath(self.sound)).absolute() if self.sound else None
        reading = read_speech(self.file(), sound, self.text, self.speaker, self.fps)
        speech = yield from portion(reading, 0, 0.9)
        if all(phone.name == SILENCE for phone in speech.timings.phones):
            raise FacewrightError(f"There is no speech in '{self.file().name}'. Choose another.")
        return speech


class FACEWRIGHT_OT_lip_sync(SpeechOperator):
    """Speak a sound, or a TextGrid, HTS, Rhubarb or Papagayo file, from the playhead on"""

    bl_idname = "facewright.lip_sync"
    bl_label = "Lip Sync"
    markers: BoolProperty(
        name="Markers", description="Put a marker on the timeline for each phone", default=True
    )

    @classmethod
    def description(cls, context: Context | None, properties: Any) -> str:
        if properties.is_property_set("frame"):
            return "Speak a sound, or a file of timings, after the scene's last frame"
        return str(cls.__doc__)

    def draw(self, context: Context) -> None:
        super().draw(context)
        self.layout.prop(self, "markers")

    def steps(self, context: Context) -> Steps[str]:
        yield Progress(0.0, "Reading")
        from ..facial_addon.scene import speech_lines

        scene, face = scene_in(context), speaking_face(context)
        editable_stack(face)
        visemes, settings = speech_record.stored_visemes(face), lip_sync_settings(context)
        speech = yield from self.speech()
        yield Progress(0.9, "Shaping the mouth")
        line = speech_lines.new_line(scene, face, self.file().stem, speech, self.given_frame())
        solved = speech_lines.solve_line(scene, face, line, visemes, settings, speech.sound)
        self.warn(speech.timings.warnings)
        self.warn(speech_lines.apply_line(scene, face, solved, self.markers))
        self.warn(speech_lines.place_sound(scene, line))
        if self.options.is_invoke:  # ready to play
            scene.frame_set(round(line.start))
        return (
            f"Lip-synced {solved.result.phones} phones from {speech.source}, at frame "
            f"{line.start:.0f}, on the layer '{line.layer}'."
        )


class FACEWRIGHT_OT_update_lip_sync(LongOperator):
    """Shape the mouth again from the markers, the sound strip's place and the settings"""

    bl_idname = "facewright.update_lip_sync"
    bl_label = "Update from Timeline"
    needs = (need_face, need_no_editing, need_line)
    name: StringProperty(name="Line", options={"SKIP_SAVE", "HIDDEN"})
    frame: IntProperty(options={"SKIP_SAVE", "HIDDEN"}, **_FRAMES)
    markers: BoolProperty(options={"SKIP_SAVE", "HIDDEN"})

    @classmethod
    def description(cls, context: Context | None, properties: Any) -> str:
        if properties.is_property_set("frame"):
            return "Move the line, its sound and its markers to the playhead"
        if properties.is_property_set("markers"):
            return "Show or hide the line's markers. Changes to them are kept"
        return str(cls.__doc__)

    def steps(self, context: Context) -> Steps[str]:
        face, given = speaking_face(context), self.properties.is_property_set
        if given("frame") and len(speech_record.named_lines(face, self.name)) > 1:
            raise FacewrightError("The face has several lines. Name the one to move.")
        visemes, frame = speech_record.stored_visemes(face), self.frame if given("frame") else None
        solved = yield from solved_again(context, visemes, self.name, frame)
        self.warn(applied(context, solved, self.markers if given("markers") else None))
        return (
            f"Updated {f'{len(solved)} lines' if len(solved) > 1 else repr(solved[0].line.name)}."
        )


class FACEWRIGHT_OT_remove_lip_sync(FacewrightOperator):
    """Remove the line with its layer, its markers and the sound strip that it added"""

    bl_idname = "facewright.remove_lip_sync"
    bl_label = "Remove Line"
    needs = (need_face, need_no_editing, need_line)
    name: StringProperty(name="Line", options={"SKIP_SAVE", "HIDDEN"})

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.speech_lines import remove_line

        face = speaking_face(context)
        line, *others = speech_record.named_lines(face, self.name)
        if others:
            raise FacewrightError("The face has several lines. Name the one to remove.")
        remove_line(scene_in(context), face, line)
        return f"Removed the line '{line.name}'."


CLASSES = (
    *speech_properties.GROUPS,
    speech_properties.FACEWRIGHT_PG_phone,
    FACEWRIGHT_OT_lip_sync,
    FACEWRIGHT_OT_update_lip_sync,
    FACEWRIGHT_OT_remove_lip_sync,
)
POINTERS = (
    (bpy.types.Scene, "facewright_speech", speech_properties.GROUPS[-1]),
    (bpy.types.TimelineMarker, "facewright_phone", speech_properties.FACEWRIGHT_PG_phone),
)
