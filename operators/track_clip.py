"""Ordinary video to an animated head."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import Context

from ..core.errors import FacewrightError
from ..core.progress import Progress, Steps, finish
from ..facial_addon.properties import current_face, current_solve
from ..facial_addon.scene.face_parts import scene_in
from ..facial_addon.scene.footage_record import remember_footage
from ..facial_addon.scene.media_strips import add_sound, has_sound
from ..facial_addon.scene.timing import Timing
from ..facial_addon.settings_properties import as_typed
from .base import BrowsingOperator
from .solving import FACEWRIGHT_OT_solve_take
from .takes import keep_take


class FACEWRIGHT_OT_track_video(BrowsingOperator):
    """Track the face in an ordinary video, and animate the head with its speech, blinks and gaze"""

    bl_idname = "facewright.track_video"
    bl_label = "Track Video"
    wanted = "a video"

    filter_movie: BoolProperty(default=True, options={"HIDDEN"})
    filter_image: BoolProperty(default=True, options={"HIDDEN"})
    filter_folder: BoolProperty(default=True, options={"HIDDEN"})
    face: IntProperty(
        name="Face",
        description="Of several faces, the one to follow, from 1 at the left. 0 takes the largest",
        min=0,
        options={"SKIP_SAVE"},
    )
    solve: BoolProperty(name="Solve", description="Also animate the head", default=True)
    with_sound: BoolProperty(
        name="With Its Sound", description="Put the video's sound on the timeline", default=True
    )
    overlay: BoolProperty(
        name="Overlay Film",
        description="Write the video with the track drawn on it, beside it as NAME_overlay.mp4",
        options={"SKIP_SAVE"},
    )
    rate: FloatProperty(
        name="Images a Second",
        description="The rate of an image sequence. 0 takes the scene's",
        min=0,
        options={"SKIP_SAVE"},
    )
    models: StringProperty(
        name="Models", description="A folder with your own face models. Empty uses Facewright's"
    )

    def steps(self, context: Context) -> Steps[str]:
        yield Progress(0.0, "Opening the video")
        from ..formats.film import check_film_path
        from ..pipeline.track_clip import clip_steps, summary
        from ..pipeline.track_job import TrackOptions

        path = Path(self.path()).absolute()
        film = path.parent / f"{path.stem}_overlay.mp4" if self.overlay else None
        if film:
            check_film_path(film)
        options = TrackOptions(
            rate=as_typed(self.rate) or Timing.of(scene_in(context)).fps,
            models=bpy.path.abspath(self.models) or None,
            face=self.face or None,
        )
        tracked = yield from clip_steps([path], options, film)

        keep_take(context, tracked.take, "SOLVE")
        remember_footage(scene_in(context), [path], face=self.face)
        self.warn(tracked.warnings)
        if self.solve:
            self._solve(context)
        if self.with_sound and path.is_file():
            self._add_sound(context, path)
        return summary(tracked) + (f". Wrote '{film}'" if film else "")

    def _solve(self, context: Context) -> None:
        """A head that cannot be solved must not cost the user the tracking."""
        if current_face(context) is None:
            self.warn(["The take is ready. Add a head with shape keys, and press Solve."])
            return
        solver: Any = FACEWRIGHT_OT_solve_take
        try:
            finish(solver.steps(self, context))
        except FacewrightError as error:
            self.warn([f"The take is ready, but was not solved. {error}"])

    def _add_sound(self, context: Context, path: Path) -> None:
        from ..facial_addon.scene.sound_decoding import is_soundless
        from ..formats.footage_images import IMAGE_EXTENSIONS

        scene, solve = scene_in(context), current_solve(context)
        if path.suffix.lower() in IMAGE_EXTENSIONS or is_soundless(path) or has_sound(scene, path):
            return
        try:
            add_sound(scene, path, (solve.timing if solve else Timing.of(scene)).start_frame)
        except FacewrightError as error:
            self.warn([f"The sound was left out. {error}"])


CLASSES = (FACEWRIGHT_OT_track_video,)
