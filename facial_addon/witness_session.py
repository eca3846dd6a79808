"""Between the Witness Cameras panel's lists and the types that the solvers take."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy
import numpy as np
from bpy.types import Context, Object

from ..core.arrays import Floats
from ..core.errors import FacewrightError
from ..core.settings import did_you_mean
from .scene.face_parts import scene_in
from .scene.names import numbered
from .scene.props_record import witness_objects
from .witness_properties import active, click_of, witness_of

if TYPE_CHECKING:
    from ..formats.footage import Footage
    from ..formats.set_points import SetPoints
    from ..formats.witness_sync import Sync

IMAGE_NAME = "Facewright Witness"


def need_camera(context: Context) -> Any:
    choices = witness_of(context)
    if (camera := active(choices.cameras, choices.camera_index)) is None:
        raise FacewrightError("There is no witness camera. Add each one's footage first.")
    return camera


def need_point(context: Context) -> Any:
    choices = witness_of(context)
    if (point := active(choices.points, choices.point_index)) is None:
        raise FacewrightError("There is no known point. Add six, with their positions on the set.")
    return point


def need_calibration(context: Context) -> list[Object]:
    found = witness_objects(scene_in(context))
    if not 2 <= len(found) == len(witness_of(context).cameras):
        raise FacewrightError("Calibrate two witness cameras or more first.")
    return found


def named(items: Any, name: str, what: str) -> Any:
    if name not in items:
        raise FacewrightError(f"There is no {what} '{name}'.{did_you_mean(name, items.keys())}")
    return items[name]


def add_point(choices: Any, name: str, position: Any) -> Any:
    number = max((each.number for each in choices.points), default=0) + 1
    name, point = numbered(name or f"Point {number}", choices.points), choices.points.add()
    point.name, point.number, point.position = name, number, position
    return point


def set_click(camera: Any, point: Any, pixel: Any) -> None:
    """A pixel of None clears the click."""
    if (at := camera.clicks.find(str(point.number))) >= 0:
        camera.clicks.remove(at)
    if pixel is not None:
        click = camera.clicks.add()
        click.name, click.pixel = str(point.number), pixel


def clicks_of(choices: Any, camera: Any) -> Floats:
    clicks = [click_of(camera, point) for point in choices.points]
    return np.reshape([click.pixel if click else (np.nan,) * 2 for click in clicks], (-1, 2))


def set_points(choices: Any) -> "SetPoints":
    from ..formats.set_points import SetPoints

    if len(set(choices.cameras.keys())) < len(choices.cameras):
        raise FacewrightError("Two witness cameras have the same name. Rename one.")
    return SetPoints(
        tuple(point.name for point in choices.points),
        np.reshape([point.position for point in choices.points], (-1, 3)),
        {camera.name: clicks_of(choices, camera) for camera in choices.cameras},
    )


def footage_of(camera: Any) -> "Footage":
    from ..formats.footage import open_footage

    if not camera.path:
        raise FacewrightError(f"Camera '{camera.name}' has no footage. Choose it.")
    return open_footage(Path(bpy.path.abspath(camera.path)), camera.rate)


def synced(choices: Any, clips: list["Footage"]) -> "Sync":
    from ..formats.witness_sync import sync_cameras
    from .scene.sound_decoding import decode_sound

    claps: list[float | None] = []
    for camera, clip in zip(choices.cameras, clips, strict=True):
        if camera.clap >= clip.frame_count:
            raise FacewrightError(f"'{clip.name}' has no frame {camera.clap}. Correct its clap.")
        claps.append(None if camera.clap < 0 else float(clip.times[camera.clap]))
    return sync_cameras(clips, choices.sync.lower(), claps, decode_sound)
