"""Which objects make up a face, which of their keys are controls, and where its rig space is.

Rig space has the face object's own origin and axes, and its size in the world in meters.
It therefore stays the same however the head moves.
"""

from collections.abc import Iterable
from typing import cast

import bpy
import numpy as np
from bpy.types import Context, FCurve, Key, Object, Scene, ShapeKey
from mathutils import Matrix

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from ...core.rig.names import named_region
from .channel_search import (
    board_addresses,
    bones_following_keys,
    find_jaw,
    jaw_slider,
    moved_meshes,
    opens_jaw,
    skeleton_of,
)
from .channels import Address, stored_channels
from .deformer_rig_parts import RECORD as MARKER_RIG
from .deformer_rig_parts import has_rig
from .overlay_keys import identity_keys, rig_keys
from .transfer_marks import on_opposite_ends

_REACH = 0.1  # how far from the face's bounds a part may be, as a share of their size


def scene_in(context: Context) -> Scene:
    """Return the context's scene, which Blender's type stubs call optional."""
    return cast(Scene, context.scene)


def key_of(part: Object) -> Key:
    """Return the shape keys of a mesh that is known to have them."""
    return cast(Key, part.data.shape_keys)


def has_shapes(candidate: Object | None) -> bool:
    """Whether the object is a mesh with a shape key beyond its basis and identity sliders."""
    if candidate is None or candidate.type != "MESH" or candidate.get(MARKER_RIG):
        return False  # appending a marker rig puts its hidden meshes in the scene
    key = candidate.data.shape_keys
    return key is not None and len(key.key_blocks) > 1 + len(identity_keys(candidate))


def could_be_face(candidate: Object) -> bool:
    """Whether the object is a mesh with shape keys or a skeleton."""
    return has_shapes(candidate) or (candidate.type == "MESH" and bool(skeleton_of(candidate)))


def check_face(face: Object) -> None:
    """Refuse an object that cannot be solved onto."""
    if face.type != "MESH":
        raise FacewrightError(f"'{face.name}' is not a mesh. Choose the head's mesh object.")
    if not has_shapes(face) and not _addresses(face):
        raise FacewrightError(
            f"'{face.name}' has no shape keys. Choose a head that has them, or pick the bones "
            "that move it as controls."
        )
    if has_shapes(face) and not face.data.shape_keys.use_relative:
        raise FacewrightError(
            f"'{face.name}' has absolute shape keys, which have no sliders. "
            "Turn on Relative in its Shape Keys panel."
        )


def find_face(source: Context | Scene) -> Object:
    """Return the mesh with the most facial shape keys: in a context, of the active character."""
    scene = source if isinstance(source, Scene) else source.scene
    active = None if isinstance(source, Scene) else source.view_layer.objects.active
    candidates = [each for each in scene.objects if has_shapes(each) or _has_face_bones(each)]
    if active:
        skeleton = active if active.type == "ARMATURE" else skeleton_of(active)
        near = keyed_parts(active) if has_shapes(active) else []
        near += [each for each in candidates if skeleton and skeleton_of(each) == skeleton]
        candidates = near or candidates
    face = max(candidates, key=_likeness_to_a_face, default=None)
    if face is None:
        raise FacewrightError(
            "No mesh in the scene has shape keys. Add a head with shape keys to solve onto."
        )
    return face


def face_parts(face: Object) -> list[Object]:
    """Return the face, the meshes that share its keys, and then those that its channels move.

    The last kind may have no shape keys.
    """
    parts = keyed_parts(face)
    addresses = _addresses(face) + bones_following_keys(parts)
    if not addresses:
        return parts
    others = [
        other
        for other in sorted(scene_of(face).objects, key=lambda found: found.name)
        if other.type == "MESH" and other not in parts and len(other.data.vertices)
        if not has_shapes(other) or key_of(other).use_relative
    ]
    moved = moved_meshes(others, addresses)
    return parts + [m for m in moved if _sits_with(m, face) and not _is_another_face(m, face)]


def keyed_parts(face: Object) -> list[Object]:
    """Return the face, then by name the meshes that sit with it and share or follow its keys."""
    if not has_shapes(face):
        return [face]
    key = face.data.shape_keys
    names = set(key.key_blocks.keys()[1:])
    parts = {key: face}  # objects that share a mesh count once
    for other in sorted(filter(has_shapes, scene_of(face).objects), key=lambda found: found.name):
        other_key = key_of(other)
        if other_key in parts or not other_key.use_relative or _is_another_face(other, face):
            continue
        related = not names.isdisjoint(other_key.key_blocks.keys()[1:]) or _follows(other_key, face)
        if related and _sits_with(other, face):
            parts[other_key] = other
    return list(parts.values())


def meshes_beside(face: Object, parts: list[Object]) -> list[Object]:
    """Return the other rendered meshes on the head, such as eyeballs that no control moves."""
    return [
        other
        for other in sorted(scene_of(face).objects, key=lambda found: found.name)
        if other.type == "MESH" and other not in parts and len(other.data.polygons)
        if not other.hide_render and other.dimensions.length < face.dimensions.length
        if _sits_with(other, face) and not _is_another_face(other, face)
    ]


def automatic_addresses(face: Object) -> list[Address]:
    """Return what is solved if nothing was picked: the only way to open the jaw, and a board.

    A board is taken only if it has at least as many channels as the face has sliders.
    """
    parts = keyed_parts(face)
    board, jaw = board_addresses(parts), find_jaw(face)
    found = board if board and len(board) >= len(control_keys(parts)) else []
    if jaw is None:
        return found
    slider = jaw_slider(free_keys(face))
    if slider is None and found:  # the board may have the shape that opens it
        driven = key_drivers(key_of(face)) if has_shapes(face) else {}
        slider = jaw_slider([key_of(face).key_blocks[name] for name in driven])
    return found if slider and not slider.mute and opens_jaw(slider, face, jaw) else [jaw, *found]


def key_drivers(key: Key) -> dict[str, FCurve]:
    """Return the working drivers by the name of the shape key that each drives."""
    if key.animation_data is None:
        return {}
    by_path = {curve.data_path: curve for curve in key.animation_data.drivers if not curve.mute}
    paths = ((block.name, value_path(block.name)) for block in key.key_blocks)
    return {name: by_path[path] for name, path in paths if path in by_path}


def free_keys(part: Object) -> list[ShapeKey]:
    """Return the shape keys that can be animated: all but the basis, identity and the driven."""
    if not has_shapes(part):
        return []
    key = key_of(part)
    skipped = {*key_drivers(key), *(block.name for block in identity_keys(part))}
    return [block for block in key.key_blocks[1:] if block.name not in skipped]


def control_keys(parts: Iterable[Object]) -> dict[str, ShapeKey]:
    """Return each control's name and the first shape key that has it."""
    found: dict[str, ShapeKey] = {}
    for part in parts:
        for block in free_keys(part):
            found.setdefault(block.name, block)
    return found


def value_path(key_name: str) -> str:
    """Return the data path of a shape key's slider."""
    return f'key_blocks["{bpy.utils.escape_identifier(key_name)}"].value'


def scene_of(face: Object) -> Scene:
    """Return the scene that holds the face, the current one by preference."""
    current = scene_in(bpy.context)
    if current.objects.get(face.name) == face:
        return current
    return next(iter(face.users_scene), current)


def update_transforms(face: Object) -> None:
    """Bring world matrices up to date after a script's changes."""
    for view_layer in scene_of(face).view_layers:
        view_layer.update()


def scene_unit(scene: Scene) -> float:
    """Return the length of the scene's unit in meters."""
    units = scene.unit_settings
    return 1.0 if units.system == "NONE" else float(units.scale_length)


def meters_per_unit(face: Object) -> float:
    return scene_unit(scene_of(face))


def rig_to_world(face: Object) -> Floats:
    """Return the matrix (4, 4) from rig space to the world as the face now stands."""
    location, rotation, _ = face.matrix_world.decompose()
    return np.array(Matrix.LocRotScale(location, rotation, (1 / meters_per_unit(face),) * 3))


def transformed(matrix: Floats, points: Floats) -> Floats:
    """Apply a matrix (4, 4) to points (..., 3)."""
    moved: Floats = points @ matrix[:3, :3].T + matrix[:3, 3]
    return moved


def _addresses(face: Object) -> list[Address]:
    stored = stored_channels(face)
    if stored is None:  # a jaw stands for its channels, which cost more to work out
        whole = automatic_addresses(face)
        return [each if each.code or each.custom else each._replace(code="rx") for each in whole]
    return [channel.address for channel in stored]


def _has_face_bones(candidate: Object) -> bool:
    return candidate.type == "MESH" and bool(stored_channels(candidate) or find_jaw(candidate))


def _likeness_to_a_face(candidate: Object) -> tuple[bool, int, int, float, int]:
    """Keys named for the face count first, so that a body's or a dress's cannot outnumber them."""
    names = key_of(candidate).key_blocks.keys()[1:] if has_shapes(candidate) else []
    facial = sum(bool(named_region(name)) for name in names)
    return (
        not candidate.hide_render,
        facial if facial > 2 else 0,
        len(names),
        0.0 if names else candidate.dimensions.length,  # the skin, and not the teeth
        len(candidate.data.vertices),
    )


def _is_another_face(other: Object, face: Object) -> bool:
    """Whether it is a spare copy of the face, or is of another character."""
    if on_opposite_ends(other, face):
        return True
    skeletons = {_deforming_skeleton(other), _deforming_skeleton(face)} - {None}
    same_size = len(other.data.vertices) == len(face.data.vertices)
    names = [[block.name for block in rig_keys(each)[1:]] for each in (other, face) if same_size]
    return len(skeletons) > 1 or (same_size and names[0] == names[1] and _same_ends(other, face))


def _deforming_skeleton(mesh: Object) -> Object | None:
    return skeleton_of(mesh) if has_rig(mesh) else mesh.find_armature()


def _same_ends(other: Object, face: Object) -> bool:
    # The two halves of a face have the same size and keys, but not the same vertices.
    ends = (0, len(face.data.vertices) - 1)
    return all(other.data.vertices[end].co == face.data.vertices[end].co for end in ends)


def _follows(key: Key, face: Object) -> bool:
    owners = (face, face.data, face.data.shape_keys)
    return any(
        variable.type == "SINGLE_PROP" and variable.targets[0].id in owners
        for curve in key_drivers(key).values()
        for variable in curve.driver.variables
    )


def _sits_with(other: Object, face: Object) -> bool:
    own = np.array(face.bound_box)
    to_face = np.array(face.matrix_world.inverted_safe() @ other.matrix_world)
    theirs = transformed(to_face, np.array(other.bound_box))
    gap = np.maximum(theirs.min(axis=0) - own.max(axis=0), own.min(axis=0) - theirs.max(axis=0))
    # Two heads side by side nearly touch too, so the part's middle must be near the face.
    middle = np.abs(theirs.mean(axis=0) - own.mean(axis=0))
    size = np.maximum(np.ptp(own, axis=0), np.ptp(theirs, axis=0))
    reach = _REACH * size.max()
    return bool((gap <= reach).all() and (middle <= size / 2 + reach).all())
