"""Props: pick one's color, track and key it, and have the eyes or a camera follow it."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import bpy
import numpy as np
from bpy.props import EnumProperty, FloatVectorProperty, IntProperty, StringProperty
from bpy.types import Context, Event, Object

from ..core.errors import FacewrightError
from ..core.progress import Steps
from ..core.vision.frame import Image
from ..core.vision.props.settings import ColorRange, PropSettings
from ..facial_addon import witness_session as session
from ..facial_addon.review_image import bring_up, set_picture
from ..facial_addon.scene import props
from ..facial_addon.scene.cameras import calibration_of
from ..facial_addon.scene.face_parts import scene_in
from ..facial_addon.scene.props_record import prop_object
from ..facial_addon.scene.timing import Timing
from ..facial_addon.settings_properties import setting_values
from ..facial_addon.witness_properties import witness_of
from ..facial_addon.witness_session import IMAGE_NAME, need_calibration, need_camera
from .base import FacewrightOperator, LongOperator, need_face, select_only
from .witness_points import ClickingOperator

if TYPE_CHECKING:
    from ..core.vision.props.choosing import Pick


def _need_prop(context: Context) -> Object:
    if prop := prop_object(scene_in(context), _prop_name(context)):
        return prop
    raise FacewrightError("This prop is not tracked yet. Press Track Prop first.")


def _prop_name(context: Context) -> str:
    return str(witness_of(context).prop_name or "Prop")


def _color(context: Context) -> ColorRange:
    return ColorRange.from_mapping(setting_values(witness_of(context).color))


def _show_color(context: Context, picture: Image) -> str:
    from ..core.vision.props.color import find_blobs
    from ..core.vision.props.overlay import color_picture

    color = _color(context)
    set_picture(IMAGE_NAME, color_picture(picture, color))
    return f"Patches of this color in the frame: {len(find_blobs(picture, color))}"


def _pick(choices: Any) -> "Pick | None":
    from ..core.vision.props.choosing import Pick

    at = choices.cameras.find(choices.picked_camera)
    if at < 0 or choices.cameras[at].path != choices.picked_footage:
        return None
    return Pick(at, choices.picked_frame, tuple(choices.picked_pixel))


class FACEWRIGHT_OT_pick_prop(ClickingOperator):
    """Click the prop in the highlighted camera's frame, to take its color and tell it from
    others of that color"""

    bl_idname = "facewright.pick_prop"
    bl_label = "Pick Prop"
    needs = (need_camera,)

    camera: StringProperty(
        name="Camera", description="The witness camera that the pixel is in", options={"SKIP_SAVE"}
    )
    frame: IntProperty(name="Frame", description="Of the footage, from 0", min=0)
    pixel: FloatVectorProperty(name="Pixel", description="From the top left", size=2)

    def run(self, context: Context) -> str:
        from ..pipeline.prop_job import picture_of

        camera = session.named(witness_of(context).cameras, self.camera, "witness camera")
        picture = picture_of(session.footage_of(camera), self.frame)
        return self._take(context, camera, self.frame, picture, tuple(self.pixel))

    def show(self, context: Context) -> str:
        set_picture(IMAGE_NAME, self.picture)
        return "Click the prop. Wheel: zoom. Esc: cancel."

    def respond(self, context: Context, event: Event, pixel: Any) -> str | None:
        camera = need_camera(context)
        return self._take(context, camera, camera.frame, self.picture, pixel) if pixel else None

    def _take(self, context: Context, camera: Any, frame: int, picture: Image, pixel: Any) -> str:
        from ..core.vision.props.color import pick_color

        choices = witness_of(context)
        for name, value in asdict(pick_color(picture, pixel)).items():
            setattr(choices.color, name, value)
        choices.picked_camera, choices.picked_footage = camera.name, camera.path
        choices.picked_frame, choices.picked_pixel = frame, pixel
        return _show_color(context, picture)


class FACEWRIGHT_OT_show_prop_color(FacewrightOperator):
    """Show what has the color in the highlighted camera's frame"""

    bl_idname = "facewright.show_prop_color"
    bl_label = "Show Color"
    bl_options = set()
    needs = (need_camera,)

    def run(self, context: Context) -> str:
        from ..pipeline.prop_job import picture_of

        camera = need_camera(context)
        message = _show_color(context, picture_of(session.footage_of(camera), camera.frame))
        bring_up(context, IMAGE_NAME)
        return message


class FACEWRIGHT_OT_track_prop(LongOperator):
    """Find the prop in every camera, triangulate it, and key it as an empty"""

    bl_idname = "facewright.track_prop"
    bl_label = "Track Prop"
    needs = (need_calibration,)

    def steps(self, context: Context) -> Steps[str]:
        from ..facial_addon.flight_properties import fitted_physics
        from ..pipeline.prop_job import PropJob, track_prop_job

        choices, scene, name = witness_of(context), scene_in(context), _prop_name(context)
        cameras = list(map(calibration_of, need_calibration(context)))
        clips = list(map(session.footage_of, choices.cameras))
        film = clips[0].path.with_name(f"{bpy.path.clean_name(name)}_overlay.mp4")
        physics = fitted_physics(scene) if choices.physics else None
        if choices.physics and physics is None:
            raise FacewrightError(
                "There is no fit. Fit one in Ball Flight, or turn off Ball Physics."
            )
        job = PropJob(
            cameras,
            clips,
            session.synced(choices, clips),
            _color(context),
            PropSettings.from_mapping(setting_values(choices.settings)),
            [None] * len(clips),
            _pick(choices),
            physics,
            film if choices.overlay else None,
        )
        track = yield from track_prop_job(job)
        timing, offsets = Timing.of(scene), np.median(track.offsets, axis=0).tolist()
        select_only(context, props.key_prop(scene, name, track, timing))
        props.add_witnesses(scene, cameras, clips, offsets, timing)
        choices.prop_summary = track.summary() + (f". Wrote '{film}'" if job.overlay else "")
        choices.prop_notes = "\n".join(track.warnings)
        self.warn(track.warnings)
        return str(choices.prop_summary)


class FACEWRIGHT_OT_follow_prop(FacewrightOperator):
    """Have the face's eyes, or a new camera, follow the prop"""

    bl_idname = "facewright.follow_prop"
    bl_label = "Follow Prop"
    needs = (_need_prop,)

    follower: EnumProperty(
        name="With",
        items=[
            ("EYES", "Eyes", "Keep the face's look-at target on the prop"),
            ("CAMERA", "Camera", "Add a camera that turns after the prop"),
        ],
    )

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.finishing.installed import control_object
        from ..facial_addon.scene.finishing.look_at import add_look_at

        prop = _need_prop(context)
        if self.follower == "CAMERA":
            camera = props.add_follow_camera(scene_in(context), prop)
            select_only(context, camera)
            return f"'{camera.name}' follows '{prop.name}'"
        face = need_face(context)
        if control_object(face, "LOOK_AT", "target") is None:
            add_look_at(face)
        target: Any = control_object(face, "LOOK_AT", "target")
        props.pin_to(target, prop)
        return f"The eyes follow '{prop.name}'"


CLASSES = (
    FACEWRIGHT_OT_pick_prop,
    FACEWRIGHT_OT_show_prop_color,
    FACEWRIGHT_OT_track_prop,
    FACEWRIGHT_OT_follow_prop,
)
