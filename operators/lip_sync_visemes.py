"""Edit a face's visemes, learn them from its take, and move them between characters."""

from typing import Any

import bpy
import numpy as np
from bpy.props import EnumProperty, StringProperty
from bpy.types import Context, Object

from ..core.errors import FacewrightError
from ..core.progress import Progress, Steps, finish
from ..core.rig.curves import ControlCurves
from ..core.rig.name_matching import listed
from ..core.rig.poses import Poses, carry_poses
from ..core.speech.settings import RATE
from ..core.speech.visemes import VISEMES, VisemeSet
from ..facial_addon.scene import layers, media_strips, speech_visemes
from ..facial_addon.scene.controls import control_names
from ..facial_addon.scene.face_parts import scene_in
from ..facial_addon.scene.layer_takes import present_take
from ..facial_addon.scene.layer_targets import face_owners
from ..facial_addon.scene.speech_record import edited_viseme, store_visemes, stored_visemes
from ..facial_addon.scene.timing import Timing, refresh_frame
from ..formats.viseme_file import read_visemes, write_visemes
from .base import FacewrightOperator, FileOperator, SaveOperator, need_face
from .lip_sync import SpeechOperator, applied, need_no_editing, solved_again, speaking_face
from .sliders import face_sliders

_ITEMS = [(name, name, sounds) for name, sounds in VISEMES.items()]


def _need_editing(context: Context) -> None:
    if not edited_viseme(speaking_face(context)):
        raise FacewrightError("No viseme is being edited. Click one first.")


def _own_poses(face: Object) -> dict[str, Any]:
    visemes = stored_visemes(face)
    return dict(visemes.poses) if visemes else {}


def _all_visemes(face: Object) -> VisemeSet:
    from ..core.speech.visemes_default import default_visemes
    from ..facial_addon.scene.rig_cache import cached_rig

    own = _own_poses(face)
    try:
        return VisemeSet({**default_visemes(cached_rig(face)).poses, **own})
    except FacewrightError:  # a rig with no defaults gets its visemes by hand
        return VisemeSet(own)


def _facial_controls(context: Context) -> list[str]:
    """Return the controls without the shapes of the body."""
    sliders = face_sliders(context)[1]
    return [name for name in sliders.names if sliders.places[name].dials]


def _adopt(operator: FacewrightOperator, context: Context, poses: dict[str, Any]) -> None:
    """Store the face's own visemes, and have its lines use them."""
    face, scene = speaking_face(context), scene_in(context)
    store_visemes(face, VisemeSet(poses))
    refresh_frame(scene)
    try:
        operator.warn(applied(context, finish(solved_again(context, stored_visemes(face)))))
    except FacewrightError as error:
        operator.warn([f"The visemes are stored, but the lines were not updated. {error}"])


class FACEWRIGHT_OT_edit_viseme(FacewrightOperator):
    """Show a viseme on the face, to change it with the drag tool or the sliders"""

    bl_idname = "facewright.edit_viseme"
    bl_label = "Edit Viseme"
    needs = (need_face,)
    viseme: EnumProperty(name="Viseme", items=_ITEMS)

    @classmethod
    def description(cls, context: Context | None, properties: Any) -> str:
        return f"Show and edit the mouth for {VISEMES[properties.viseme]}"

    def run(self, context: Context) -> str:
        face, controls = speaking_face(context), _facial_controls(context)
        pose = _all_visemes(face).poses.get(self.viseme, {})
        speech_visemes.show_viseme(face, self.viseme, pose, controls)
        return f"Showing {self.viseme}. Drag the face, then press Store."


class FACEWRIGHT_OT_store_viseme(FacewrightOperator):
    """Keep what the face shows as this viseme, and update the lines"""

    bl_idname = "facewright.store_viseme"
    bl_label = "Store"
    needs = (need_face, _need_editing)

    def run(self, context: Context) -> str:
        face = speaking_face(context)
        viseme = edited_viseme(face)
        pose = speech_visemes.shown_pose(face, _facial_controls(context))
        speech_visemes.end_editing(face)
        _adopt(self, context, _own_poses(face) | {viseme: pose})
        return f"Stored the viseme {viseme}."


class FACEWRIGHT_OT_cancel_viseme(FacewrightOperator):
    """Leave the viseme as it was, and show the animation again"""

    bl_idname = "facewright.cancel_viseme"
    bl_label = "Cancel"
    needs = (need_face, _need_editing)

    def run(self, context: Context) -> str:
        scene = scene_in(context)
        speech_visemes.end_editing(speaking_face(context))
        refresh_frame(scene)
        return "The viseme is unchanged."


class FACEWRIGHT_OT_reset_visemes(FacewrightOperator):
    """Go back to the default for the viseme that is being edited, or else for all of them"""

    bl_idname = "facewright.reset_visemes"
    bl_label = "Reset"
    needs = (need_face,)

    def run(self, context: Context) -> str:
        face = speaking_face(context)
        viseme = edited_viseme(face)
        kept = {name: pose for name, pose in _own_poses(face).items() if viseme and name != viseme}
        speech_visemes.end_editing(face)
        _adopt(self, context, kept)
        return f"Reset {f'the viseme {viseme}' if viseme else 'all visemes'}."


class FACEWRIGHT_OT_learn_visemes(SpeechOperator):
    """Learn the visemes from the take that the face plays. Choose the take's sound or timings"""

    bl_idname = "facewright.learn_visemes"
    bl_label = "Learn from Take"

    def steps(self, context: Context) -> Steps[str]:
        from ..core.speech.learning import learn_visemes
        from ..facial_addon.scene.rig_cache import cached_rig

        scene, face = scene_in(context), speaking_face(context)
        take = present_take(face, face_owners(face))
        if take is None:
            raise FacewrightError(f"'{face.name}' plays no take. Solve or import one first.")
        speech = yield from self.speech()
        yield Progress(0.9, "Learning the visemes")
        start: float | None = self.given_frame()
        if start is None:
            path = speech.sound_path
            strips = media_strips.sound_strips(scene, path) if path else []
            start = media_strips.sound_start(scene, strips[0]) if strips else take["start"]
        timing, rig = Timing.of(scene, start), cached_rig(face)
        first = max(timing.seconds(take["start"]), 0.0)
        ends = timing.seconds(take["start"]) + take["duration"] if take["duration"] > 0 else np.inf
        times = np.arange(first, min(speech.timings.duration, ends), 1 / RATE)
        with layers.mute_layers(face):
            values = layers.read_layered(face, rig.control_names, timing.frames(times))
        learned = learn_visemes(
            rig, ControlCurves(rig.control_names, times, values), speech.timings
        )
        self.warn(speech.timings.warnings)
        _adopt(self, context, dict(learned.poses))
        return f"Learned the visemes from '{take['name']}', with its sound at frame {start:.0f}."


class FACEWRIGHT_OT_import_visemes(FileOperator):
    """Use the visemes of a file. Those of another rig carry over by their controls' names"""

    bl_idname = "facewright.import_visemes"
    bl_label = "Import Visemes"
    needs = (need_face, need_no_editing)
    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

    def run(self, context: Context) -> str:
        face = speaking_face(context)
        carried, lost = carry_poses(Poses(read_visemes(self.path()).poses, ()), control_names(face))
        if not any(carried.values.values()):
            raise FacewrightError(
                f"The visemes use no control of '{face.name}'. Choose a file made for this rig."
            )
        if lost:
            self.warn([f"The visemes use controls that the face lacks: {listed(lost)}."])
        _adopt(self, context, _own_poses(face) | dict(carried.values))
        return f"Imported {len(carried.values)} visemes."


class FACEWRIGHT_OT_export_visemes(SaveOperator):
    """Save the visemes, for another character or the command line"""

    bl_idname = "facewright.export_visemes"
    bl_label = "Export Visemes"
    needs = (need_face,)
    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

    def suggested_name(self, context: Context) -> str:
        return "visemes.json"

    def run(self, context: Context) -> str:
        visemes = _all_visemes(speaking_face(context))
        if not visemes.poses:
            raise FacewrightError("This face has no visemes yet. Edit and store them first.")
        path = bpy.path.ensure_ext(self.path(), ".json")
        write_visemes(path, visemes)
        return f"Saved the visemes as '{path}'."


CLASSES = (
    FACEWRIGHT_OT_edit_viseme,
    FACEWRIGHT_OT_store_viseme,
    FACEWRIGHT_OT_cancel_viseme,
    FACEWRIGHT_OT_reset_visemes,
    FACEWRIGHT_OT_learn_visemes,
    FACEWRIGHT_OT_import_visemes,
    FACEWRIGHT_OT_export_visemes,
)
