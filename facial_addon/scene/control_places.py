"""The place of each of a face's controls: by its name, or else by what it moves."""

from collections.abc import Sequence
from contextlib import suppress

from bpy.types import Object

from ...core.errors import FacewrightError
from ...core.rig.anatomy import Anatomy
from ...core.rig.face_rig import FaceRig
from ...core.rig.motion_places import places_by_motion, rough_anatomy
from ...core.rig.places import ANYWHERE, Place, places_by_name
from .rig_cache import cached_rig, derived


def face_anatomy(face: Object) -> tuple[FaceRig, Anatomy | None]:
    """Return the rig and, if it can be read as a face, that face's frame."""
    rig = cached_rig(face)
    return rig, derived(face, "rough anatomy", lambda: rough_anatomy(rig))


def control_places(face: Object, names: Sequence[str]) -> dict[str, Place]:
    """Return the controls' places. The rig is read only if some name says nothing."""
    places = places_by_name(names)
    if len(places) < len(names):
        with suppress(FacewrightError):  # sliders work even on a rig that cannot be solved
            rig, anatomy = face_anatomy(face)
            unnamed = [name for name in rig.control_names if name not in places]
            if anatomy:
                key = ("places", *unnamed)
                places |= derived(face, key, lambda: places_by_motion(rig, anatomy, unnamed))
    return {name: places.get(name, ANYWHERE) for name in names}
