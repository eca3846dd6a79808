"""The face and the point that an operator's arguments name."""

import numpy as np
from bpy.types import Context, Event, Object

from ..core.arrays import Floats
from ..core.errors import FacewrightError
from ..core.geometry.surface_points import SurfacePoints
from .drag_properties import posed_face
from .properties import current_face
from .scene import pins
from .scene.face_parts import check_face, face_parts, find_face, update_transforms
from .scene.surface_parts import remember_parts, rig_vertex


def mouse_pixel(event: Event) -> Floats:
    return np.array([event.mouse_region_x, event.mouse_region_y], float)


def need_posed_face(context: Context) -> Object:
    return posed_face(context) or find_face(context)  # which says why there is none


def vertex_point(context: Context, vertex: int) -> tuple[Object, SurfacePoints]:
    """Return the face that the active mesh is a part of, and that mesh's vertex on its rig."""
    part = context.active_object or context.view_layer.objects.active
    if part is None or (part.type == "ARMATURE" and posed_face(context)):
        part = need_posed_face(context)
    if part.mode == "EDIT":
        raise FacewrightError(f"'{part.name}' is in Edit Mode, where it cannot be posed. Leave it.")
    update_transforms(part)
    face = _face_with(context, part)
    check_face(face)
    remember_parts(face_parts(face))
    return face, SurfacePoints.at_vertices(np.array([rig_vertex(face, part, vertex)]))


def pin_point(context: Context, name: str) -> tuple[Object, SurfacePoints]:
    face = need_posed_face(context)
    remember_parts(face_parts(face))
    pin, placed = pins.find_pin(face, name), pins.place_pins(face)
    if name in placed.problems:
        raise FacewrightError(pins.lost_message({name: placed.problems[name]}))
    return face, placed.points[np.array([placed.pins.index(pin)])]


def _face_with(context: Context, part: Object) -> Object:
    """Pins, locks and layers are kept with the main mesh, whichever part is active."""
    if (chosen := current_face(context)) is None:
        return part
    return next((face for face in (chosen, find_face(context)) if part in face_parts(face)), part)
