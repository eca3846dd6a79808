"""Find the channels that plainly belong to a face, and the meshes that channels move."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from bpy.types import FCurve, Object, ShapeKey

from ...core.rig.names import name_words
from .bulk import read_floats
from .channels import Address, address_read_by
from .deformer_rig_parts import is_marker_armature, is_marker_skin
from .overlay_keys import hub_read_by

# Words that rigs add to a bone's name without changing what it is.
_FILLER = {"def", "cc", "base", "root", "lower", "bone", "joint", "jnt", "bip", "mixamorig"}
_FILLER |= {"c", "m", "b", "j", "adj", "facial", "face", "bind", "master", "ctrl", "ctl"}
_REAL_OPENING = 0.12  # of the jaw's length: a shape that moves less only helps a bone
_LOOKED_AT = 2000  # vertices


def skeleton_of(mesh: Object) -> Object | None:
    """Return the armature that deforms the object, or else the one that it hangs from.

    A marker rig does not count: its bones are not controls, whatever they are named.
    """
    modifiers: list[Any] = [each for each in mesh.modifiers if each.type == "ARMATURE"]
    posers = (each.object for each in modifiers if each.object and not is_marker_skin(each))
    found = next(posers, mesh.parent)
    while found and (found.type != "ARMATURE" or is_marker_armature(found)):
        found = found.parent
    return found


def is_named(bone: str, word: str) -> bool:
    """Whether a bone is plainly the "jaw" or the "head", as `CC_Base_JawRoot` is."""
    words = name_words(bone.rpartition(":")[2])
    return {each for each in words if not each.isdigit()} - _FILLER == {word}


def find_jaw(face: Object) -> Address | None:
    """Return the bone that an animator would turn to open the face's jaw, if its name says so."""
    skeleton = skeleton_of(face)
    if skeleton is None or skeleton.pose is None:
        return None
    jaws = [b for b in skeleton.pose.bones if "jaw" in b.name.lower() and is_named(b.name, "jaw")]
    if not any(bone.bone.use_deform and bone.name in face.vertex_groups for bone in jaws):
        return None
    # Where the deforming bone follows a control, as in Rigify, the control is the one.
    free = [b for b in jaws if _is_free(b) and not Address(skeleton, b.name, "rx").problem()]
    best = min(free, key=lambda b: ("master" not in b.name, not b.bone.use_deform), default=None)
    return Address(skeleton, best.name) if best else None


def jaw_axes(face: Object, jaw: Address) -> tuple[Any, Any, float]:
    """Return the opening and sideways axes in the bone's own space, and the jaw's length there."""
    to_bone = (jaw.owner.matrix_world @ jaw.holder.bone.matrix_local).inverted_safe()
    matrix, group = np.array(to_bone @ face.matrix_world), face.vertex_groups.get(jaw.bone)
    every = face.data.vertices
    vertices = [every[i] for i in range(0, len(every), len(every) // _LOOKED_AT + 1)]
    points = np.array([vertex.co for vertex in vertices]) @ matrix[:3, :3].T + matrix[:3, 3]
    number = group.index if group else -1
    weights = np.array([sum(g.weight for g in v.groups if g.group == number) for v in vertices])
    chin = np.array([0, jaw.holder.bone.length, 0])
    if weights.any():
        chin = np.average(points, axis=0, weights=weights)
    length = float(np.linalg.norm(chin))
    # The jaw opens away from the rest of the face, whichever way up the character is.
    upper = (weights < 0.1) & (points @ chin > 0) & (np.linalg.norm(points, axis=1) < 2 * length)
    opening = np.cross(points[upper].mean(axis=0), chin) if upper.any() else np.array([1.0, 0, 0])
    return opening, np.cross(opening, chin), length


def jaw_slider(sliders: Sequence[ShapeKey]) -> ShapeKey | None:
    """Return the slider that is named for opening the jaw."""
    names = (["jaw", "open"], ["jaw", "drop"], ["mouth", "open"])
    named = [(block, name_words(block.name)[-2:]) for block in sliders]
    return next((block for name in names for block, words in named if words == name), None)


def opens_jaw(block: ShapeKey, face: Object, jaw: Address) -> bool:
    """Whether the shape opens the mouth by itself, without the bone."""
    shape, base = (read_floats(each.points, "co", 3) for each in (block, block.relative_key))
    travel = np.linalg.norm(shape - base, axis=1).max()
    scale = face.matrix_world.median_scale / (jaw.owner.matrix_world.median_scale or 1)
    return bool(travel * scale > _REAL_OPENING * jaw_axes(face, jaw)[2])


def key_driver_inputs(parts: Sequence[Object]) -> dict[Address, list[FCurve]]:
    """Return each channel that the parts' shape keys read, with the drivers that read it."""
    found: dict[Address, list[FCurve]] = {}
    for part in parts:
        for curve in (each for each in _drivers(part.data.shape_keys) if not hub_read_by(each)):
            for address in filter(None, map(address_read_by, curve.driver.variables)):
                found.setdefault(address, []).append(curve)
    return found


def board_addresses(parts: Sequence[Object]) -> list[Address]:
    """Return the channels that drive shape keys and do not pose the body, as an elbow does."""

    def poses_body(address: Address) -> bool:
        if not address.code or not address.bone:
            return bool(address.code) and bool(address.owner.children or address.owner in parts)
        moved = _bones_moved(address.owner, {address.bone})
        deforms = any(name in part.vertex_groups for part in parts for name in moved)
        return deforms or not _is_free(address.holder)

    return [a for a in key_driver_inputs(parts) if not a.problem() and not poses_body(a)]


def bones_following_keys(parts: Sequence[Object]) -> list[Address]:
    """Return the bones that a shape key's slider drives, as when `jawOpen` turns the jaw."""
    skeleton = skeleton_of(parts[0])
    owners = {owner for part in parts for owner in (part, part.data, part.data.shape_keys)}
    paths = tuple(
        curve.data_path
        for curve in _drivers(skeleton)
        for target in (t for variable in curve.driver.variables for t in variable.targets)
        if "key_blocks" in target.data_path and target.id in owners
    )
    return [
        Address(skeleton, bone.name, "rx")
        for bone in (skeleton.pose.bones if paths else ())
        if any(path.startswith(bone.path_from_id()) for path in paths)
    ]


def moved_meshes(meshes: Sequence[Object], addresses: Sequence[Address]) -> Iterator[Object]:
    """Yield the meshes that these channels can move, through bones, parents or shape keys."""
    moved: dict[Any, set[str]] = {}
    for mesh in meshes:
        skeleton = skeleton_of(mesh)
        if skeleton and skeleton not in moved:
            moved[skeleton] = bones_moved_by(skeleton, addresses)
        bones = moved.get(skeleton, set())
        skinned = any(m.type == "ARMATURE" for m in mesh.modifiers) and any(
            group.name in bones for group in mesh.vertex_groups
        )
        driven = not key_driver_inputs([mesh]).keys().isdisjoint(addresses)
        if skinned or driven or _hangs_from(mesh, bones, addresses):
            yield mesh


def bones_moved_by(skeleton: Object, addresses: Sequence[Address]) -> set[str]:
    """Return the bones that these channels can move."""
    return _bones_moved(skeleton, _bones_set_by(skeleton, addresses))


def _hangs_from(child: Object, bones: set[str], addresses: Sequence[Address]) -> bool:
    parent = child.parent
    if parent is None:
        return False
    if child.parent_type == "BONE":
        return child.parent_bone in bones
    is_control = any(a.owner == parent and a.code and not a.bone for a in addresses)
    return is_control or _hangs_from(parent, bones, addresses)


def _bones_set_by(skeleton: Object, addresses: Sequence[Address]) -> set[str]:
    """Return the bones that are these channels, are driven by them, or are constrained to them."""
    holders = {(a.owner, a.bone) for a in addresses if a.code}
    driven = [
        curve.data_path
        for curve in _drivers(skeleton)
        if any(address_read_by(variable) in addresses for variable in curve.driver.variables)
    ]
    return {
        bone.name
        for bone in skeleton.pose.bones
        if not holders.isdisjoint([(skeleton, bone.name), *_targets(bone)])
        or any(path.startswith(bone.path_from_id()) for path in driven)
    }


def _bones_moved(skeleton: Object, bones: set[str]) -> set[str]:
    """Return these bones with all that follow them, as children or by constraints."""
    followers: dict[str, list[str]] = {}
    for bone in skeleton.pose.bones if bones else ():
        leaders = [name for owner, name in _targets(bone) if owner == skeleton]
        for leader in [*leaders, bone.parent.name] if bone.parent else leaders:
            followers.setdefault(leader, []).append(bone.name)
    moved, waiting = set(bones), list(bones)
    while waiting:
        new = set(followers.get(waiting.pop(), ())) - moved
        moved |= new
        waiting += new
    return moved


def _targets(bone: Any) -> list[tuple[Any, str]]:
    aims = [aim for each in bone.constraints for aim in getattr(each, "targets", [each])]
    return [(getattr(aim, "target", None), getattr(aim, "subtarget", "")) for aim in aims]


def _is_free(bone: Any) -> bool:
    return all(each.type.startswith("LIMIT") or not each.enabled for each in bone.constraints)


def _drivers(owner: Any) -> list[FCurve]:
    animation = owner.animation_data if owner else None
    return [curve for curve in animation.drivers if not curve.mute] if animation else []
