"""Track bare skin from two cameras."""

from pathlib import Path

import bpy
from bpy.types import Context

from ..core.progress import Progress, Steps
from ..facial_addon.markerless_properties import (
    FACEWRIGHT_PG_markerless,
    markerless_of,
    stereo_footage,
)
from ..facial_addon.scene.face_parts import scene_in
from ..facial_addon.scene.footage_record import remember_footage
from ..facial_addon.scene.rig_cache import cached_rig
from ..facial_addon.settings_properties import as_typed
from .base import LongOperator, need_face
from .takes import keep_take


class FACEWRIGHT_OT_track_markerless(LongOperator):
    """Track the skin of a face without dots in two cameras, into a marker take"""

    bl_idname = "facewright.track_markerless"
    bl_label = "Track Skin"
    needs = (stereo_footage,)

    def steps(self, context: Context) -> Steps[str]:
        yield Progress(0.0, "Opening the footage")
        from ..facial_addon.scene.clip_constraints import clip_constraints
        from ..formats.constraints_csv import read_constraints
        from ..formats.film import FILM_EXTENSIONS
        from ..pipeline.paths import check_output
        from ..pipeline.shoot import open_shoot
        from ..pipeline.track_depth import markerless_steps, summary
        from ..pipeline.track_job import TrackOptions

        choices, (sources, cameras) = markerless_of(context), stereo_footage(context)
        film = Path(bpy.path.abspath(choices.overlay)) if choices.overlay else None
        if film:
            check_output(film, "a film", FILM_EXTENSIONS, map(Path, sources))
        table, rate = bpy.path.abspath(choices.constraints), as_typed(choices.rate)
        constraints = read_constraints(table) if choices.constraints else []
        shoot = open_shoot(sources, rate)
        for index, start in enumerate(shoot.starts):
            frames = range(start, start + shoot.recording.frame_count)
            constraints += clip_constraints(sources[index], str(index + 1), frames)
        neutral = choices.neutral_frame if choices.neutral_frame >= 0 else None
        options = TrackOptions("depth", rate, cameras=cameras, settings={"neutral_frame": neutral})
        rig = cached_rig(need_face(context)) if choices.use_head else None
        tracked = yield from markerless_steps(sources, options, rig, constraints, film)

        keep_take(context, tracked.take, "SOLVE")
        remember_footage(scene_in(context), sources, cameras)
        self.warn(tracked.warnings)
        return summary(tracked) + (f"; constraints: {len(constraints)}" if constraints else "")


POINTERS = ((bpy.types.Scene, "facewright_markerless", FACEWRIGHT_PG_markerless),)
CLASSES = (FACEWRIGHT_PG_markerless, FACEWRIGHT_OT_track_markerless)
