"""Landmarks for registration: empties that are children of the head and of each raw scan."""

import re

import bpy
import numpy as np
from bpy.types import Object

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from .editable import link_beside
from .face_parts import scene_of, transformed, update_transforms
from .footage_record import video_objects
from .transfer_marks import LANDMARK

_COPY_NUMBER = re.compile(r"\.\d{3,}$")


def landmark_empties(owner: Object) -> dict[str, Object]:
    """Return the owner's empties by name, without the number that Blender adds to a namesake."""
    video = video_objects(scene_of(owner))
    empties = (child for child in owner.children if child.type == "EMPTY" and child not in video)
    children = (child for child in empties if not child.get(LANDMARK))
    return {_COPY_NUMBER.sub("", child.name): child for child in children}


def landmark_places(owner: Object) -> dict[str, Floats]:
    """Return the landmarks in the owner's own coordinates."""
    update_transforms(owner)
    to_local = np.linalg.pinv(np.array(owner.matrix_world))
    return {
        name: transformed(to_local, np.array(empty.matrix_world.translation))
        for name, empty in landmark_empties(owner).items()
    }


def next_name(head: Object, owner: Object) -> str:
    """Return the head's first landmark that a scan lacks, or a new name for the head."""
    on_head = landmark_empties(head)
    if owner == head:
        names = (f"Landmark {number:02d}" for number in range(1, len(on_head) + 2))
        return next(name for name in names if name not in on_head)
    if missing := sorted(set(on_head) - set(landmark_empties(owner))):
        return missing[0]
    raise FacewrightError(f"Add the landmark to '{head.name}' first, and then to the scan.")


def place_landmark(owner: Object, name: str, in_world: Floats) -> Object:
    """Add a landmark, or move the one of this name."""
    update_transforms(owner)
    empty = landmark_empties(owner).get(name)
    if empty is None:
        empty = bpy.data.objects.new(name, None)
        empty.parent = owner
        empty.empty_display_type, empty.show_name = "SPHERE", True
        empty.empty_display_size = 0.008 * float(np.ptp(np.array(owner.bound_box), axis=0).max())
        link_beside(owner, empty)
    parent = np.array(owner.matrix_world @ empty.matrix_parent_inverse)
    empty.location = transformed(np.linalg.pinv(parent), in_world).tolist()
    return empty
