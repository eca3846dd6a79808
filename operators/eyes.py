"""Track eyelids and gaze, and paint the dots out of footage."""

from pathlib import Path

import bpy
from bpy.props import IntProperty
from bpy.types import Context

from ..core.errors import FacewrightError
from ..core.progress import Progress, Steps
from ..facial_addon.eyes_properties import FACEWRIGHT_PG_eyes, eye_footage, eyes_of
from ..facial_addon.properties import current_binding, current_face
from ..facial_addon.scene import dots_record, gaze_record, storage
from ..facial_addon.scene.face_parts import scene_in
from ..facial_addon.scene.footage_record import remember_footage
from ..facial_addon.scene.rig_cache import cached_rig
from .base import (
    FacewrightOperator,
    LongOperator,
    PromptedOperator,
    SaveOperator,
    need_face,
)


def _need_gaze(context: Context) -> None:
    if not gaze_record.gaze_summary(scene_in(context)):
        raise FacewrightError("This take has no gaze. Track the eyes first.")


class FACEWRIGHT_OT_track_eyes(LongOperator):
    """Add the eyelids to the take as markers, and track the gaze for Solve to follow"""

    bl_idname = "facewright.track_eyes"
    bl_label = "Track Eyes"
    needs = (eye_footage,)

    def steps(self, context: Context) -> Steps[str]:
        yield Progress(0.0, "Reading the head")
        from ..formats.film import FILM_EXTENSIONS
        from ..pipeline.paths import check_output
        from ..pipeline.track_eyes import eyes_steps
        from ..pipeline.track_job import TrackOptions

        scene, face, choices = scene_in(context), current_face(context), eyes_of(context)
        sources, cameras = eye_footage(context)
        film = Path(bpy.path.abspath(choices.overlay)) if choices.overlay else None
        if film:
            check_output(film, "a film", FILM_EXTENSIONS, map(Path, sources))
        markers = next(iter(storage.load_takes(scene)), None)
        options = TrackOptions("eyes", markers.rate if markers else None, cameras=cameras or None)
        ahead = choices.ahead if choices.ahead >= 0 else None
        rig = cached_rig(face) if face else None
        eyes, take, warnings = yield from eyes_steps(sources, options, rig, markers, ahead, film)
        dots = dots_record.tracks_info(scene)
        review = (dots_record.load_tracks(scene), list(dots["sources"])) if dots else None
        storage.store_take(scene, take)
        if review:
            dots_record.store_tracks(scene, *review)
        remember_footage(scene, sources, cameras)
        gaze_record.store_gaze(scene, eyes.curves, eyes.summary())
        self.warn(warnings)
        if (binding := current_binding(context)) and not set(take.names) <= set(binding.names):
            self.warn(["The head's binding is older than the lids. Bind again to use them."])
        return eyes.summary()


class FACEWRIGHT_OT_key_gaze(FacewrightOperator):
    """Key only the tracked gaze on the head, as a new action, with no solve"""

    bl_idname = "facewright.key_gaze"
    bl_label = "Key Gaze Alone"
    needs = (need_face, _need_gaze)

    def run(self, context: Context) -> str:
        from ..core.rig.gaze import gaze_onto_rig
        from ..facial_addon.scene.results import apply_curves

        scene, face = scene_in(context), need_face(context)
        gaze = gaze_record.load_gaze(scene)
        assert gaze is not None
        curves, warnings = gaze_onto_rig(cached_rig(face), gaze)
        if not curves.names:
            raise FacewrightError(f"No control of '{face.name}' turns its eyes. Add look shapes.")
        self.warn((*warnings, *apply_curves(scene, face, curves, None, "Gaze")))
        return f"Keyed the gaze on {len(curves.names)} sliders"


class FACEWRIGHT_OT_forget_gaze(FacewrightOperator):
    """Let Solve find the gaze from the markers again. The lids stay in the take"""

    bl_idname = "facewright.forget_gaze"
    bl_label = "Forget Gaze"
    needs = (_need_gaze,)

    def run(self, context: Context) -> str:
        gaze_record.forget_gaze(scene_in(context))
        return "Forgot the gaze"


class FACEWRIGHT_OT_remove_dots(SaveOperator, PromptedOperator):
    """Write a camera's footage with its make-up dots painted out"""

    bl_idname = "facewright.remove_dots"
    bl_label = "Save Without Dots"
    needs = (eye_footage,)

    camera: IntProperty(name="Camera", description="Counted from 1", default=1, min=1)

    def steps(self, context: Context) -> Steps[str]:
        from ..formats.footage import open_footage
        from ..pipeline.undot_command import undot_steps

        sources, takes = eye_footage(context)[0], storage.take_infos(scene_in(context))
        if self.camera > len(sources):
            raise FacewrightError(f"There is no camera {self.camera}. Choose 1 to {len(sources)}.")
        film = Path(self.path())
        film = film if film.suffix or film.is_dir() else film.with_suffix(".mp4")
        footage = open_footage(sources[self.camera - 1], takes[0].rate if takes else None)
        yield from undot_steps(footage, film)
        return f"Wrote '{film}'"


POINTERS = ((bpy.types.Scene, "facewright_eyes", FACEWRIGHT_PG_eyes),)
CLASSES = (
    FACEWRIGHT_PG_eyes,
    FACEWRIGHT_OT_track_eyes,
    FACEWRIGHT_OT_key_gaze,
    FACEWRIGHT_OT_forget_gaze,
    FACEWRIGHT_OT_remove_dots,
)
