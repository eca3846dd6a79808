"""The ways to get a face's `FaceRig`."""

from copy import deepcopy

from bpy.types import Object

from ...core.rig.face_rig import FaceRig
from .channel_search import bones_following_keys
from .controls import face_channels
from .face_parts import check_face, face_parts, find_face, update_transforms
from .rig_cache import cached_reading, forget_rig
from .rig_inspection import Reading, inspect_rig

__all__ = ["find_face", "inspect_face", "read_face", "read_rig", "read_rough_rig"]


def read_rig(face: Object) -> FaceRig:
    """Return the rig of the face and its parts, in rig space (see `face_parts`)."""
    return inspect_rig(face).rig


def read_rough_rig(face: Object) -> FaceRig:
    """Return the rig's mesh and controls quickly, without sampling how controls combine."""
    return inspect_rig(face, combinations=False).rig


def read_face(face: Object) -> tuple[FaceRig, tuple[str, ...]]:
    """Return the rig, and a warning for each thing in Blender that it does not reproduce.

    A rig that has to be sampled is sampled again only once it has changed.
    """
    update_transforms(face)
    check_face(face)
    if face_channels(face) or bones_following_keys(face_parts(face)):
        return deepcopy(cached_reading(face)[:2])
    return inspect_rig(face)[:2]


def inspect_face(face: Object, combinations: bool = True) -> Reading:
    """Read the face afresh. If bones or properties move it, sample it, leaving all as it was."""
    forget_rig(face)
    return inspect_rig(face, combinations)
