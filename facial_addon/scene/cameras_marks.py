"""Two empties in front of each camera, which the user puts on the ends of a known object."""

from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from ...core.arrays import Floats
from .cameras import calibration_of, is_mark
from .face_parts import transformed, update_transforms
from .record import stored_record

_DEPTH = 0.05  # meters: nearer than any face, so that a click finds the marks
_ENDS = "AB"


def marks_of(camera: Object) -> list[Object]:
    return sorted(filter(is_mark, camera.children), key=lambda mark: stored_record(mark)["end"])


def add_marks(camera: Object) -> None:
    """Give the camera its two marks, unless it has them."""
    if len(old := marks_of(camera)) == len(_ENDS):
        return
    bpy.data.batch_remove(old)
    lens = calibration_of(camera)
    width = _DEPTH * lens.size[0] / lens.focal[0]
    for end, letter in enumerate(_ENDS):
        mark: Any = bpy.data.objects.new(f"{camera.name} {letter}", None)
        for collection in camera.users_collection:
            collection.objects.link(mark)
        mark.parent, mark.location = camera, ((end - 0.5) * width / 3, 0, -_DEPTH)
        mark.empty_display_size, mark.show_name = width / 30, True
        mark.lock_location[2] = True
        stored_record(mark)["end"] = end


def marked_pixels(camera: Object) -> Floats:
    """Return the footage's pixels (2, 2) behind the marks; NaN if either has been deleted."""
    if len(marks := marks_of(camera)) != len(_ENDS):
        return np.full((2, 2), np.nan)
    update_transforms(camera)
    places = np.array([mark.matrix_world.translation for mark in marks])
    seen = transformed(np.array(camera.matrix_world.inverted_safe()), places) * [1, -1, -1]
    lens = calibration_of(camera)
    return lens.project((seen - lens.translation) @ lens.rotation)
