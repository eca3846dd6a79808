"""Look through the tracked dots in the Image Editor, and fix one."""

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import bpy
import numpy as np
from bpy.props import BoolProperty, FloatVectorProperty, IntProperty, StringProperty
from bpy.types import Context, Event

from ..core.errors import FacewrightError
from ..core.progress import Steps, portion
from ..core.settings import did_you_mean
from ..core.vision.dots.tracks import DotFix, DotState, DotTracks
from ..facial_addon.dots_properties import dots_of
from ..facial_addon.review_image import bring_up, on_the_image, set_picture
from ..facial_addon.scene import dots_record, storage
from ..facial_addon.scene.face_parts import scene_in
from ..facial_addon.scene.footage_record import remember_footage, tracked_footage
from .base import (
    NAVIGATION,
    FacewrightOperator,
    PickingOperator,
    PromptedOperator,
    SaveOperator,
)
from .dots import actor_rig, scene_model

if TYPE_CHECKING:
    from ..core.vision.dots.model import DotModel
    from ..pipeline.shoot import SyncedShoot

IMAGE_NAME = "Facewright Dots"


def need_tracks(context: Context) -> None:
    if not dots_record.tracks_info(scene_in(context)):
        raise FacewrightError("The scene's take is not from dots. Press Track Dots first.")


class _Review(NamedTuple):
    shoot: "SyncedShoot"
    model: "DotModel"
    tracks: DotTracks


@lru_cache(maxsize=1)
def _shoot(sources: tuple[str, ...], rate: float, _changed: tuple[float, ...]) -> "SyncedShoot":
    from ..pipeline.shoot import open_shoot

    return open_shoot(sources, rate)


def _review(context: Context) -> _Review:
    from ..pipeline.track_dots_shoot import model_for

    scene = scene_in(context)
    sources, tracks = (
        tuple(dots_record.tracks_info(scene)["sources"]),
        dots_record.load_tracks(scene),
    )
    changed = tuple(path.stat().st_mtime for path in map(Path, sources) if path.exists())
    shoot = _shoot(sources, tracks.rate, changed)
    if shoot.recording.frame_count != len(tracks.states):
        raise FacewrightError(f"'{shoot.recording.name}' has changed. Track it again.")
    return _Review(shoot, model_for(shoot, scene_model(context)), tracks)


def _draw(context: Context) -> str:
    """Put the chosen frame into the review image, and say how the chosen marker is there."""
    from ..core.vision.dots.overlay import overlay

    (shoot, model, tracks), options = _review(context), dots_of(context)
    frame = min(options.frame, len(tracks.states) - 1)
    marker = tracks.names.index(options.marker) if options.marker in tracks.names else None
    set_picture(IMAGE_NAME, overlay(model, tracks, frame, shoot.recording.frame(frame), marker))
    if marker is None:
        return f"Frame {frame}"
    return f"{options.marker} in frame {frame}: {DotState(tracks.states[frame, marker]).label}"


class FACEWRIGHT_OT_show_dots(FacewrightOperator):
    """Show the frame's footage with its dots in an Image Editor"""

    bl_idname = "facewright.show_dots"
    bl_label = "Show"
    bl_options = set()
    needs = (need_tracks,)

    def run(self, context: Context) -> str:
        return _draw(context)

    def invoke(self, context: Context, event: Event) -> Any:
        if (result := self.execute(context)) == {"FINISHED"}:
            bring_up(context, IMAGE_NAME)
        return result


class FACEWRIGHT_OT_next_doubtful_dot(FacewrightOperator):
    """Go to the next place where a marker becomes doubtful or is lost"""

    bl_idname = "facewright.next_doubtful_dot"
    bl_label = "Next Doubtful"
    bl_options = set()
    needs = (need_tracks,)

    backward: BoolProperty(
        name="Backward", description="Go to the previous place instead", options={"SKIP_SAVE"}
    )

    def run(self, context: Context) -> str:
        tracks, options = dots_record.load_tracks(scene_in(context)), dots_of(context)
        flagged, count = np.flatnonzero(tracks.flagged), len(tracks.names)
        if not len(flagged):
            return "Nothing is doubtful"
        marker = tracks.names.index(options.marker) if options.marker in tracks.names else -0.5
        here = options.frame * count + marker
        after = np.searchsorted(flagged, here, "left" if self.backward else "right")
        frame, marker = divmod(int(flagged[(after - self.backward) % len(flagged)]), count)
        options["frame"], options["marker"] = frame, tracks.names[marker]  # without two redraws
        return _draw(context)

    invoke = FACEWRIGHT_OT_show_dots.invoke


class FACEWRIGHT_OT_fix_dot(PromptedOperator):
    """Put a marker on a dot in one frame, and track on from there"""

    bl_idname = "facewright.fix_dot"
    bl_label = "Fix Dot"
    needs = (need_tracks,)

    marker: StringProperty(name="Marker", description="The marker to correct")
    frame: IntProperty(name="Frame", description="Of the footage, from 0", min=0)
    camera: IntProperty(name="Camera", description="0 for the left clip", min=0)
    pixel: FloatVectorProperty(name="Pixel", description="From the top left", size=2)

    def steps(self, context: Context) -> Steps[str]:
        from ..core.vision.dots.one_camera import with_rig_depth_steps
        from ..core.vision.dots.tracking import fix_dot_steps

        scene, (shoot, model, tracks) = scene_in(context), _review(context)
        if self.marker not in tracks.names:
            hint = did_you_mean(self.marker, tracks.names)
            raise FacewrightError(f"There is no marker '{self.marker}'.{hint}")
        fix = DotFix(self.frame, tracks.names.index(self.marker), self.camera, *self.pixel)
        fixed = yield from portion(fix_dot_steps(model, shoot.recording, tracks, fix), 0, 0.9)
        if len(model.cameras) == 1 and (rig := actor_rig(context)):
            fixed = yield from portion(with_rig_depth_steps(model, fixed, rig), 0.9, 1)
        sources, footage = list(dots_record.tracks_info(scene)["sources"]), tracked_footage(scene)
        storage.store_take(scene, fixed.take(shoot.recording.name, shoot.start_timecode))
        dots_record.store_tracks(scene, fixed, sources)
        remember_footage(scene, sources, footage.cameras if footage else "")
        _draw(context)
        before, after = (each.pixels[:, :, fix.marker] for each in (tracks, fixed))
        changed = ~np.isclose(before, after, rtol=0, atol=0.5, equal_nan=True).all(axis=(1, 2))
        return f"Fixed {self.marker}: {changed.sum()} frames changed"


class FACEWRIGHT_OT_pick_dot(PickingOperator):
    """Click the marker's dot in the Image Editor, to fix it in this frame and track on"""

    bl_idname = "facewright.pick_dot"
    bl_label = "Fix and Track On"
    bl_options = {"INTERNAL"}
    needs = (need_tracks,)

    def run(self, context: Context) -> str:
        raise FacewrightError("This waits for a click. From a script, call fix_dot.")

    def invoke(self, context: Context, event: Event) -> Any:
        try:
            if not dots_of(context).marker:
                raise FacewrightError("Choose the Marker to fix, or press Next Doubtful.")
            _draw(context)
        except FacewrightError as error:
            return self.fail(context, error)
        bring_up(context, IMAGE_NAME)
        return self.wait_for_click(context, f"Click {dots_of(context).marker}'s dot. Esc cancels.")

    def modal(self, context: Context, event: Event) -> Any:
        from ..core.vision.dots.overlay import footage_pixel

        if event.type in ("ESC", "RIGHTMOUSE"):
            self.cancel(context)
            return {"CANCELLED"}
        clicked = event.type == "LEFTMOUSE" and event.value == "PRESS"
        if not clicked or (place := on_the_image(context, event, IMAGE_NAME)) is None:
            return {"PASS_THROUGH" if event.type in NAVIGATION else "RUNNING_MODAL"}
        self.cancel(context)
        (_, model, tracks), options = _review(context), dots_of(context)
        camera, pixel = footage_pixel(model, *place)
        bpy.ops.facewright.fix_dot(  # type: ignore[attr-defined]
            "INVOKE_DEFAULT",
            True,
            marker=options.marker,
            frame=min(options.frame, len(tracks.states) - 1),
            camera=camera,
            pixel=pixel,
        )
        return {"FINISHED"}


class FACEWRIGHT_OT_export_dot_film(SaveOperator, PromptedOperator):
    """Write the footage with the tracked dots drawn on it"""

    bl_idname = "facewright.export_dot_film"
    bl_label = "Write Overlay Film"
    needs = (need_tracks,)

    filter_glob: StringProperty(default="*.mp4;*.mov;*.mkv;*.avi", options={"HIDDEN"})

    def suggested_name(self, context: Context) -> str:
        return "dots_overlay.mp4"

    def steps(self, context: Context) -> Steps[str]:
        from ..formats.film import FILM_EXTENSIONS
        from ..pipeline.paths import check_output
        from ..pipeline.track_dots_shoot import film_steps

        review, path = _review(context), Path(self.path())
        check_output(path, "a film", FILM_EXTENSIONS, [clip.path for clip in review.shoot.clips])
        yield from film_steps(*review, path)
        return f"Wrote '{path}'"


CLASSES = (
    FACEWRIGHT_OT_show_dots,
    FACEWRIGHT_OT_next_doubtful_dot,
    FACEWRIGHT_OT_fix_dot,
    FACEWRIGHT_OT_pick_dot,
    FACEWRIGHT_OT_export_dot_film,
)
