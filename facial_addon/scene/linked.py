"""Library overrides, so that a face linked from another file can be keyed."""

from typing import Any

import bpy
from bpy.types import Object, Scene

from ...core.errors import FacewrightError
from .channel_search import skeleton_of
from .controls import face_channels
from .face_parts import face_parts, find_face, free_keys, has_shapes, scene_of, update_transforms


def is_linked(face: Object) -> bool:
    """Whether anything that a solve keys belongs to a library."""
    return bool(face.library) or any(each.library for each in _keyed_data(face))


def linked_characters(scene: Scene) -> list[Object]:
    """Return the empties that show a linked collection with shape keys or a skeleton."""
    return [
        each
        for each in scene.objects
        if each.instance_collection and each.instance_collection.library and not each.library
        if any(has_shapes(o) or o.type == "ARMATURE" for o in each.instance_collection.all_objects)
    ]


def override_character(scene: Scene, instance: Object) -> Object:
    """Replace a linked collection's instance by an override in its place, and return its face."""
    collection = _override(instance.instance_collection, scene, instance)
    for root in (each for each in collection.all_objects if each.parent is None):
        root.matrix_basis = instance.matrix_world @ root.matrix_basis
        root.location -= instance.matrix_world.to_3x3() @ collection.instance_offset
    bpy.data.objects.remove(instance)
    return override_face(find_face(scene))


def override_face(face: Object) -> Object:
    """Override whatever of the face is linked, and return the face as it now is in the scene."""
    scene = scene_of(face)
    if face.library:
        homes = [c for c in scene.collection.children_recursive if c.library]
        root = next((c for c in homes if face in c.all_objects[:]), None)
        if root is None:
            owners = [channel.address.owner for channel in face_channels(face)]
            needed = [*face_parts(face), skeleton_of(face), *owners]
            for each in dict.fromkeys(o for o in needed if isinstance(o, Object) and o.library):
                _replace(each, scene)
        else:
            _override(root, scene, None)
            if root in scene.collection.children[:]:
                scene.collection.children.unlink(root)
        face = next(o for o in scene.objects if _reference(o) == face)
    update_transforms(face)
    for data in dict.fromkeys(each for each in _keyed_data(face) if each.library):
        _replace(data, scene)
    update_transforms(face)
    return face


def _keyed_data(face: Object) -> list[Any]:
    meshes = [part.data for part in face_parts(face) if free_keys(part)]
    return [*meshes, *(channel.address.owner for channel in face_channels(face))]


def _reference(data: Any) -> Any:
    return data.override_library.reference if data.override_library else None


def _override(root: Any, scene: Scene, instance: Object | None) -> Any:
    layer = scene.view_layers[0]
    made = root.override_hierarchy_create(scene, layer, reference=instance, do_fully_editable=True)
    return _checked(made, root)


def _replace(data: Any, scene: Scene) -> None:
    made = _checked(data.override_create(remap_local_usages=True), data)
    made.override_library.is_system_override = False
    key, old_key = getattr(made, "shape_keys", None), getattr(data, "shape_keys", None)
    # Blender's own remapping passes over other overrides, and over what reads the shape keys.
    for each in (each for each in scene.objects if not each.library):
        if each.data == data:
            each.data = made
        if each.parent == data:
            inverse = each.matrix_parent_inverse.copy()
            each.parent, each.matrix_parent_inverse = made, inverse
        for modifier in each.modifiers:
            if isinstance(modifier, bpy.types.ArmatureModifier) and modifier.object == data:
                modifier.object = made
        for owner in (each, getattr(each.data, "shape_keys", None)):
            animation = owner.animation_data if owner and not owner.library else None
            for curve in animation.drivers if animation else ():
                for target in (t for v in curve.driver.variables for t in v.targets if t.id):
                    if target.id in (data, old_key):
                        target.id = made if target.id == data else key


def _checked(made: Any, linked: Any) -> Any:
    if made is None:
        raise FacewrightError(
            f"'{linked.name}' is linked from another file, and Blender cannot override it. "
            "Make it local to key it."
        )
    return made
