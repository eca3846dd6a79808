"""Bring captured curves onto the face, and write its animation as Live Link CSV."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

import bpy
from bpy.props import FloatProperty, StringProperty
from bpy.types import Context, Menu, TOPBAR_MT_file_export, TOPBAR_MT_file_import

from ..core.errors import FacewrightError
from ..core.progress import Progress, Steps
from ..core.rig.name_matching import NameMap, label_controls, match_names
from ..core.rig.presets import ARKIT_NAMES
from ..facial_addon import capture_properties
from ..facial_addon.capture_properties import capture_options, draw_switches
from ..facial_addon.scene.face_parts import face_parts, scene_in
from ..formats.captured import CAPTURE_EXTENSIONS, read_capture
from ..formats.live_link import write_live_link
from ..formats.name_map import read_name_map, write_name_map
from .base import BrowsingOperator, DialogOperator, SaveOperator, need_face


def _name_map(context: Context) -> NameMap | None:
    path = capture_options(context).name_map_path
    return read_name_map(bpy.path.abspath(path)) if path else None


def _fill(rows: Any, names: Sequence[str], among: Sequence[str]) -> None:
    labels = label_controls(among)
    rows.clear()
    for name in names:
        row = rows.add()
        row.name, row.action_unit = name, labels[name].action_unit if name in labels else ""


class FACEWRIGHT_OT_import_capture(BrowsingOperator):
    """Key the face from a Live Link Face CSV, Audio2Face JSON or Face Cap TXT"""

    bl_idname = "facewright.import_capture"
    bl_label = "Import Captured Curves"
    needs = (need_face,)

    filter_glob: StringProperty(
        default=";".join(f"*{extension}" for extension in CAPTURE_EXTENSIONS), options={"HIDDEN"}
    )

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        draw_switches(layout, context)

    def steps(self, context: Context) -> Steps[str]:
        yield Progress(0.0, "Reading the capture")
        from ..core.solve.retarget import RetargetSettings, retarget_capture
        from ..facial_addon.scene.results import apply_curves
        from ..facial_addon.scene.rig_reader import read_face
        from ..facial_addon.solve_setup import controls_in_mode, read_key_options
        from ..sample_scenes.head import sample_rig

        face, options = need_face(context), capture_options(context)
        capture, neutral = read_capture(self.path()), options.neutral_path
        yield Progress(0.2, "Reading the head")
        rig, notes = read_face(face)
        yield Progress(0.4, "Matching the curves")
        settings = RetargetSettings(
            mirror=options.mirror,
            gains={entry.name: entry.gain for entry in options.gains},
            neutral_frame=options.neutral_frame if options.neutral_frame >= 0 else None,
            method=options.method.lower(),
            locked=controls_in_mode(context, rig, "LOCK"),
        )
        result = retarget_capture(
            rig,
            capture,
            settings,
            neutral=read_capture(bpy.path.abspath(neutral)) if neutral else None,
            name_map=_name_map(context),
            reference=sample_rig(),
        )
        yield Progress(0.8, "Keying")
        head, name = result.head if options.use_head else None, PurePath(capture.name).stem
        keying = read_key_options(context, rig)
        self.warn(apply_curves(scene_in(context), face, result.curves, head, name, keying))

        options.source_path, options.summary = self.path(), result.summary()
        options.preset = result.preset
        _fill(options.channels, capture.curves.names, capture.curves.names)
        _fill(options.unmatched_channels, result.unmatched.channels, capture.curves.names)
        _fill(options.unmatched_controls, result.unmatched.controls, rig.control_names)
        self.warn((*notes, *result.warnings))
        return result.summary()


def _search_channels(_: Any, context: Context, __: str) -> list[str]:
    known = [row.name for row in capture_options(context).channels] or list(ARKIT_NAMES)
    return [*known, "headYaw", "headPitch", "headRoll"]


class FACEWRIGHT_OT_set_capture_gain(DialogOperator):
    """Scale one channel of the captures that you import. A gain of 1 removes it from the list"""

    bl_idname = "facewright.set_capture_gain"
    bl_label = "Set Channel Gain"
    sufficient = ("channel",)

    channel: StringProperty(
        name="Channel",
        description="As the capture names it",
        search=_search_channels,
        options={"SKIP_SAVE"},
    )
    gain: FloatProperty(
        name="Gain",
        description="Multiplies the channel on import",
        default=1.5,
        min=-100,
        max=100,
        options={"SKIP_SAVE"},
    )

    def run(self, context: Context) -> str:
        gains = capture_options(context).gains
        if not self.channel:
            raise FacewrightError("No channel was chosen. Name one, such as jawOpen.")
        if self.gain != 1:
            entry = gains.get(self.channel) or gains.add()
            entry.name, entry.gain = self.channel, self.gain
        elif self.channel in gains:
            gains.remove(gains.find(self.channel))
        return f"The next import will scale '{self.channel}' by {self.gain:g}"


class FACEWRIGHT_OT_save_name_map(SaveOperator):
    """Write how channels now match the face's controls, as a name map to edit, and use it"""

    bl_idname = "facewright.save_name_map"
    bl_label = "Save Name Map"
    needs = (need_face,)
    bl_options = {"UNDO"}

    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

    def suggested_name(self, context: Context) -> str:
        return f"{bpy.path.clean_name(need_face(context).name)}_names.json"

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.rig_reader import read_rig

        options, controls = capture_options(context), read_rig(need_face(context)).control_names
        channels = [row.name for row in options.channels] or ARKIT_NAMES
        weights = match_names(channels, controls, _name_map(context)).weights.tolist()
        entries = [{c: w for c, w in zip(controls, row, strict=True) if w} for row in weights]
        write_name_map(self.path(), dict(zip(channels, entries, strict=True)))
        options.name_map_path = self.path()
        return f"Saved the name map to '{self.path()}'"


class FACEWRIGHT_OT_export_live_link(SaveOperator):
    """Write the face's animation and head rotation under ARKit's names, as Live Link Face CSV"""

    bl_idname = "facewright.export_live_link"
    bl_label = "Export Live Link CSV"
    needs = (need_face,)

    filter_glob: StringProperty(default="*.csv", options={"HIDDEN"})

    def suggested_name(self, context: Context) -> str:
        return f"{bpy.path.clean_name(need_face(context).name)}.csv"

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.animation import read_played_curves
        from ..facial_addon.scene.export_timeline import timeline_of
        from ..facial_addon.scene.head_turns import read_head_turns
        from ..facial_addon.scene.rig_reader import read_rig

        face = need_face(context)
        rig, timeline = read_rig(face), timeline_of(scene_in(context), face, face_parts(face))
        times = timeline.samples()
        curves = read_played_curves(face, rig.control_names, times, timeline.timing)
        head = read_head_turns(face, times, timeline.timing)
        self.warn(write_live_link(self.path(), curves, head, rig=rig, name_map=_name_map(context)))
        return f"Exported {len(times)} samples to '{self.path()}'"


def _draw_import_entry(menu: Menu, _: Context) -> None:
    menu.layout.operator("facewright.import_capture", text="Facial Curves (.csv/.json/.txt)")


def _draw_export_entry(menu: Menu, _: Context) -> None:
    menu.layout.operator("facewright.export_live_link", text="Live Link Face (.csv)")


MENU_ENTRIES = (
    (TOPBAR_MT_file_import, _draw_import_entry),
    (TOPBAR_MT_file_export, _draw_export_entry),
)
POINTERS = capture_properties.POINTERS
CLASSES = (
    *capture_properties.CLASSES,
    FACEWRIGHT_OT_import_capture,
    FACEWRIGHT_OT_set_capture_gain,
    FACEWRIGHT_OT_save_name_map,
    FACEWRIGHT_OT_export_live_link,
)
