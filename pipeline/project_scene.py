"""Put cameras and their footage into a scene, for the command and the operators."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import bpy
import numpy as np
from bpy.types import Object, Scene

from ..core.arrays import Ints
from ..core.errors import FacewrightError
from ..core.progress import Progress, Steps
from ..core.vision.projection import Pinning
from ..facial_addon.scene import cameras, dots_record, footage_preview, storage
from ..facial_addon.scene.face_parts import rig_to_world, transformed, update_transforms
from ..facial_addon.scene.footage_nodes import View
from ..facial_addon.scene.footage_playback import Player, playback_warnings
from ..facial_addon.scene.footage_record import tracked_footage
from ..facial_addon.scene.rig_cache import cached_rig
from ..facial_addon.scene.timing import Timing
from ..formats.camera_file import read_cameras
from ..formats.dot_model_file import dot_model_from
from .project_job import Shot, open_shot, pinning_steps

_UNPINNED = (
    "No solved take is in these cameras' view. Track and solve their footage, or move the empty "
    "'Cameras' until it fits."
)


class Request(NamedTuple):
    """What to bring in. Whatever is left empty is the tracked take's."""

    sources: Sequence[str] = ()
    cameras: str = ""  # the camera file
    person: int = 0  # of several in an ordinary clip, from 1 at the left
    projects: bool = True  # also lay the footage over the head


def footage_steps(
    scene: Scene, face: Object | None, request: Request
) -> Steps[tuple[str, list[str]]]:
    """Add the cameras, which follow the head if it is solved. Return a summary and warnings."""
    yield Progress(0.0, "Opening the footage")
    if tracked := tracked_footage(scene):
        request = request._replace(
            sources=request.sources or tracked.sources,
            cameras=request.cameras or tracked.cameras,
            person=request.person or tracked.face,
        )
    takes, solve = storage.take_infos(scene), storage.solve_info(face) if face else None
    if solve and not (takes and takes[0].token == solve.take_token):
        solve = None
    timing = solve.timing if solve else Timing.of(scene)
    shot = _opened(scene, request, takes[0].rate if takes else timing.fps)
    pinning, frames = None, np.array([scene.frame_start])
    if not (solve or shot.calibrated):
        raise FacewrightError("The video's take is not solved onto a head yet. Solve it first.")
    if face and solve and shot.clips and shot.shows(storage.load_takes(scene)[0]):
        pinning, frames = yield from _pinned(scene, face, shot, timing, request.person)

    views, warnings = show_shot(scene, shot, timing)
    warnings += [each for clip in shot.clips for each in clip.warnings]
    if face and pinning:
        cameras.key_mount(scene, face, pinning, frames.astype(float))
    summary = f"Added {len(shot.cameras)} camera{'s' * (len(shot.cameras) > 1)}"
    if face and request.projects:
        footage_preview.add_preview(scene, face, views, pinning, int(frames[0]))
        footage_preview.show_textures()
        summary = f"Projected the footage onto '{face.name}'"
        warnings += [] if pinning else [_UNPINNED]
    scene.frame_set(scene.frame_current, subframe=scene.frame_subframe)
    return summary, warnings


def show_shot(scene: Scene, shot: Shot, timing: Timing) -> tuple[list[View], list[str]]:
    """Replace the scene's cameras and preview. Return those that have footage, and warnings."""
    players: list[Player] = []
    try:
        for clip, lead in zip(shot.clips, shot.leads, strict=True):
            start = timing.start_frame - lead * timing.fps
            players.append(Player(clip, timing._replace(start_frame=start)))
    except FacewrightError:
        bpy.data.batch_remove([player.clip for player in players])
        raise
    footage_preview.remove_preview(scene)
    cameras.free_mount(scene)
    added = cameras.add_cameras(scene, shot.cameras, players)
    views = [View(*each) for each in zip(added, shot.cameras, players, strict=False)]
    return views, [warning for player in players for warning in playback_warnings(player)]


def _opened(scene: Scene, request: Request, rate: float) -> Shot:
    lenses = read_cameras(request.cameras) if request.cameras else ()
    if not lenses and dots_record.tracks_info(scene) and dots_record.model_info(scene):
        lenses = dot_model_from(dots_record.model_arrays(scene), "the scene's dot model").cameras
    if request.projects and lenses and not request.sources:
        raise FacewrightError("There is no footage to project. Choose each camera's.")
    return open_shot(lenses, request.sources, rate)


def _pinned(
    scene: Scene, face: Object, shot: Shot, timing: Timing, person: int
) -> Steps[tuple[Pinning, Ints]]:
    """Return the pinning, and its scene frames: those that the solved take covers."""
    stored, result, rig = storage.load_solve(face), storage.load_result(face), cached_rig(face)
    if not (stored and result) or result.binding.vertex_count != len(rig.neutral.positions):
        raise FacewrightError(f"'{face.name}' has changed since its solve. Solve it again.")
    first, last = timing.frames(stored.times[[0, -1]])
    end = min(int(np.ceil(last)), scene.frame_end)
    frames = np.arange(max(int(first), scene.frame_start), end + 1)
    if not len(frames):
        raise FacewrightError("The take is outside the scene's frame range. Change the range.")
    update_transforms(face)
    # The head may have been scaled since the solve.
    to_rig = np.linalg.inv(rig_to_world(face)) @ np.array(face.matrix_world) @ stored.rig_to_local
    steady = replace(result.markers, positions=transformed(to_rig, result.markers.positions))
    take, times = storage.load_takes(scene)[0], (frames - timing.start_frame) / timing.fps
    steps = pinning_steps(shot, rig, take, replace(result, markers=steady), times, person)
    return (yield from steps), frames
