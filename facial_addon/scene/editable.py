"""Whether an object can be changed here and now, and where to put what is added for it."""

import bpy
from bpy.types import ID, Collection, Object, Scene

from ...core.errors import FacewrightError
from .face_parts import scene_of


def is_local(block: ID) -> bool:
    return not (block.library or block.override_library)


def check_not_in_edit_mode(part: Object) -> None:
    if part.mode == "EDIT":
        raise FacewrightError(f"'{part.name}' is in Edit Mode. Leave it first.")


def check_local(part: Object, remedy: str = "Make it local.", data_only: bool = False) -> None:
    """Refuse an object that is linked, or whose data is, or that is in Edit Mode."""
    if not (is_local(part.data) and (data_only or is_local(part))):  # type: ignore[arg-type]
        raise FacewrightError(f"'{part.name}' is linked from another file. {remedy}")
    check_not_in_edit_mode(part)


def link_beside(owner: Object, added: Object) -> None:
    """Put an object in the owner's collection, or in its scene's if that one is linked."""
    homes = filter(is_local, owner.users_collection)
    next(homes, scene_of(owner).collection).objects.link(added)


def child_collection(scene: Scene, name: str) -> Collection:
    """Return the scene's collection of this name, adding it if need be."""
    if (collection := scene.collection.children.get(name)) is None:
        collection = bpy.data.collections.new(name)
        scene.collection.children.link(collection)
    return collection
