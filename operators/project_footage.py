"""Bring cameras into the scene with their footage, and project that onto the head."""

from dataclasses import replace
from typing import TYPE_CHECKING

import bpy
import numpy as np
from bpy.props import IntProperty
from bpy.types import Context, Object, Scene

from ..core.arrays import Floats, Ints
from ..core.errors import FacewrightError
from ..core.progress import Progress, Steps
from ..facial_addon import camera_properties, properties
from ..facial_addon.scene import cameras, dots_record, footage_preview, storage
from ..facial_addon.scene.face_parts import rig_to_world, scene_in, transformed, update_transforms
from ..facial_addon.scene.footage_nodes import View
from ..facial_addon.scene.footage_playback import Player, playback_warnings
from ..facial_addon.scene.footage_record import preview_object, tracked_footage
from ..facial_addon.scene.timing import Timing
from ..formats.camera_file import read_cameras
from .base import FacewrightOperator, LongOperator, loaded_take, need_face, need_solve
from .dots import scene_model

if TYPE_CHECKING:
    from ..core.vision.projection import Pinning
    from ..pipeline.project_job import Shot

_UNPINNED = (
    "No solved take is in these cameras' view. Track and solve their footage, or move the empty "
    "'Cameras' until it fits."
)


def show_shot(scene: Scene, shot: "Shot", timing: Timing) -> tuple[list[View], list[str]]:
    """Replace the scene's cameras and preview. Return those that have footage, and warnings."""
    players: list[Player] = []
    try:
        players.extend(Player(clip, timing) for clip in shot.clips)
    except FacewrightError:
        bpy.data.batch_remove([player.clip for player in players])
        raise
    footage_preview.remove_preview(scene)
    cameras.free_mount(scene)
    added = cameras.add_cameras(scene, shot.cameras, players)
    views = [View(*each) for each in zip(added, shot.cameras, players, strict=False)]
    return views, [warning for player in players for warning in playback_warnings(player)]


class _ShotOperator(camera_properties.FootageChoices, LongOperator):
    cameras: camera_properties.path_property("Camera File", "Empty for an ordinary clip")
    face: IntProperty(
        name="Face",
        description="Of several in an ordinary clip, the one that was tracked, counted from the "
        "left. 0 is the largest",
        min=0,
        options={"SKIP_SAVE"},
    )
    projects = False

    def steps(self, context: Context) -> Steps[str]:
        yield Progress(0.0, "Opening the footage")
        scene, solve = scene_in(context), properties.current_solve(context)
        timing = solve.timing if solve else Timing.of(scene)
        shot = self._shot(context, timing)
        pinning, frames = None, np.array([scene.frame_start])
        if not shot.calibrated or (solve and shot.clips and shot.shows(loaded_take(context))):
            frames = _solved_frames(context)
            pinning = yield from self._pinning(context, shot, frames)

        views, warnings = show_shot(scene, shot, timing)
        self.warn([*warnings, *(each for clip in shot.clips for each in clip.warnings)])
        if pinning:
            cameras.key_mount(scene, need_face(context), pinning, frames.astype(float))
        message = f"Added {len(shot.cameras)} camera{'s' * (len(shot.cameras) > 1)}"
        if self.projects:
            face = need_face(context)
            footage_preview.add_preview(scene, face, views, pinning, int(frames[0]))
            footage_preview.show_textures()
            message = f"Projected the footage onto '{face.name}'"
            if not pinning:
                self.warn([_UNPINNED])
        scene.frame_set(scene.frame_current, subframe=scene.frame_subframe)
        return message

    def _shot(self, context: Context, timing: Timing) -> "Shot":
        from ..pipeline.project_job import open_shot

        scene, sources, path = scene_in(context), self.sources(), bpy.path.abspath(self.cameras)
        if tracked := tracked_footage(scene):
            sources, path = sources or list(tracked.sources), path or tracked.cameras
        lenses = read_cameras(path) if path else ()
        if not lenses and dots_record.tracks_info(scene) and dots_record.model_info(scene):
            lenses = scene_model(context).cameras
        if self.projects and lenses and not sources:
            raise FacewrightError("There is no footage to project. Choose each camera's.")
        take = properties.current_take(context)
        return open_shot(lenses, sources, take.rate if take else timing.fps)

    def _pinning(self, context: Context, shot: "Shot", frames: Ints) -> Steps["Pinning"]:
        from ..facial_addon.scene.rig_cache import cached_rig
        from ..pipeline.project_job import pinning_steps

        face, timing = need_face(context), need_solve(context).timing
        result, rig = storage.load_result(face), cached_rig(face)
        if result is None or result.binding.vertex_count != len(rig.neutral.positions):
            raise FacewrightError(f"'{face.name}' has changed since its solve. Solve it again.")
        steady = transformed(_rescaling(face), result.markers.positions)
        result = replace(result, markers=replace(result.markers, positions=steady))
        times = (frames - timing.start_frame) / timing.fps
        tracked = tracked_footage(scene_in(context))
        chosen = self.face or (tracked.face if tracked else 0)
        return (yield from pinning_steps(shot, rig, loaded_take(context), result, times, chosen))


def _solved_frames(context: Context) -> Ints:
    """Return the scene's frames that the solved take covers."""
    scene, timing = scene_in(context), need_solve(context).timing
    first, last = timing.frames(storage.load_solve(need_face(context)).times[[0, -1]])
    frames = np.arange(
        max(int(first), scene.frame_start), min(int(np.ceil(last)), scene.frame_end) + 1
    )
    if not len(frames):
        raise FacewrightError("The take is outside the scene's frame range. Change the range.")
    return frames


def _rescaling(face: Object) -> Floats:
    """Return the matrix from the rig's space at the time of the solve to its present one."""
    update_transforms(face)
    to_world = np.array(face.matrix_world) @ storage.load_solve(face).rig_to_local
    return np.asarray(np.linalg.inv(rig_to_world(face)) @ to_world)


class FACEWRIGHT_OT_add_cameras(_ShotOperator):
    """Add calibrated cameras with their footage behind them. They follow a solved take's head"""

    bl_idname = "facewright.add_cameras"
    bl_label = "Add Cameras"


class FACEWRIGHT_OT_project_footage(_ShotOperator):
    """Add the cameras, and lay their footage over the head as an animated texture"""

    bl_idname = "facewright.project_footage"
    bl_label = "Project Footage"
    needs = (need_face,)
    projects = True


def _need_preview(context: Context) -> None:
    if preview_object(scene_in(context)) is None:
        raise FacewrightError("No footage is projected.")


class FACEWRIGHT_OT_remove_projection(FacewrightOperator):
    """Take the footage off the head. The cameras stay"""

    bl_idname = "facewright.remove_projection"
    bl_label = "Remove Projection"
    needs = (_need_preview,)

    def run(self, context: Context) -> str:
        footage_preview.remove_preview(scene_in(context))
        return "Removed the projected footage"


CLASSES = (
    *camera_properties.CLASSES,
    FACEWRIGHT_OT_add_cameras,
    FACEWRIGHT_OT_project_footage,
    FACEWRIGHT_OT_remove_projection,
)
POINTERS = ((bpy.types.Scene, "facewright_cameras", camera_properties.FACEWRIGHT_PG_cameras),)
