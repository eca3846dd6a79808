"""What each finishing control has added to the scene, and taking it out again."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Modifier, Object

from ....core.errors import FacewrightError
from ..editable import check_local, link_beside
from ..fcurves import HAS_SLOTS, action_curves
from ..node_building import Graph
from ..record import check_version

VERSION = 1
_RECORD = "facewright_finishing"  # on the face, and as a mark on our node groups


class Kind(NamedTuple):
    title: str
    setting: str = ""  # a custom property of the face
    help: str = ""
    most: float = 1.0


# In the order of their modifiers: lids follow the final gaze, and lips seal over the final jaw.
KINDS = {
    "JAW": Kind("Jaw Bone"),
    "STICKY_LIPS": Kind("Sticky Lips", "sticky_lips", "How long the lips hold as they part", 3.0),
    "LOOK_AT": Kind("Look-At Target", "look_at", "From the captured gaze (0) to the target (1)"),
    "LID_FOLLOW": Kind("Lid Follow", "lid_follow", "How far the lids follow the gaze", 2.0),
}


def setting_path(kind: str) -> str:
    return f'["{KINDS[kind].setting}"]'


def is_finishing(modifier: Modifier) -> bool:
    return bool(_kind_of(modifier))


def installed_kinds(face: Object) -> list[str]:
    return [kind for kind in KINDS if kind in _record(face)]


def control_object(face: Object, kind: str, role: str) -> Object | None:
    """Return the control's "target", "offset" or "armature", if it is still in the scene."""
    found = _record(face).get(kind, {}).get("objects", {}).get(role)
    return found if found and found.users_collection else None


def check_editable(parts: Sequence[Object]) -> None:
    for part in parts:
        check_local(part, "Add finishing controls in that file, or make it local.")


def ensure_setting(face: Any, kind: str) -> None:
    """Give the face the control's property, unless it has it, perhaps with keys."""
    _, name, description, most = KINDS[kind]
    if name not in face:
        face[name] = 1.0
        limits = {"min": 0.0, "max": most, "soft_min": 0.0, "soft_max": most}
        face.id_properties_ui(name).update(default=1.0, description=description, **limits)
        face.property_overridable_library_set(setting_path(kind), True)


def ensure_object(face: Object, kind: str, role: str, name: str, data: Any = None) -> Object:
    """Return the control's object in this role, adding it beside the face if there is none."""
    if found := control_object(face, kind, role):
        return found
    added = bpy.data.objects.new(f"{face.name} {name}", data)
    link_beside(face, added)
    added.show_in_front = True
    _entry(face, kind)["objects"][role] = added
    return added


def install(face: Object, kind: str, graphs: Mapping[Object, Graph]) -> None:
    """Put each graph on its object, in place of those that the control had."""
    entry = _entry(face, kind)
    _strip(face, kind)
    # A pointer to itself would keep a deleted face in the file.
    entry["parts"] = {str(number): part for number, part in enumerate(graphs) if part != face}
    order = list(KINDS)
    for part, graph in graphs.items():
        graph.finish()
        graph.tree.name = graph.name  # which the tree that it replaces had
        graph.tree[_RECORD] = {"kind": kind, "attributes": " ".join(graph.attributes)}
        for name, values in graph.attributes.items():
            stored = part.data.attributes.get(name)
            stored = stored or part.data.attributes.new(name, "FLOAT_VECTOR", "POINT")
            stored.data.foreach_set("vector", np.asarray(values, np.float32).ravel())
        place = max(
            (
                number + 1
                for number, each in enumerate(part.modifiers)
                if _kind_of(each) in order[: order.index(kind)]
            ),
            default=_after_deformers(part),
        )
        active = part.modifiers.active
        modifier: Any = part.modifiers.new(KINDS[kind].title, "NODES")
        modifier.node_group, modifier.show_expanded = graph.tree, False
        modifier.show_in_editmode = False  # edits renumber the vertices
        part.modifiers.move(part.modifiers.find(modifier.name), place)
        part.modifiers.active = active
        part.data.update()


def check_stack(part: Object) -> None:
    """Refuse a mesh whose vertices are renumbered before its skeleton poses them."""
    for early in part.modifiers[: _after_deformers(part)]:
        if early.type in _RENUMBERING:
            raise FacewrightError(
                f"'{part.name}' has '{early.name}' before its Armature modifier. Move the "
                "Armature modifier above it."
            )


def remove_control(face: Object, kind: str) -> None:
    """Take out a finishing control, with its objects, its setting and their keys."""
    if kind not in installed_kinds(face):
        raise FacewrightError(f"'{face.name}' has no {KINDS[kind].title} to remove.")
    check_editable([face, *_parts(face, kind)])
    _strip(face, kind)
    record = _record(face)
    added = [each for each in record[kind]["objects"].values() if each]
    del record[kind]
    if not installed_kinds(face):
        del face[_RECORD]
    for other in bpy.data.objects:  # a duplicated face shares them
        used = _record(other).get(kind, {}).get("objects", {}).values()
        added = [each for each in added if each not in list(used)]
    _delete(added)
    if name := KINDS[kind].setting:
        unanimate(face, setting_path(kind))
        face.pop(name, None)
    face.update_tag()


_RENUMBERING = {
    *("ARRAY", "BEVEL", "BOOLEAN", "DECIMATE", "EDGE_SPLIT", "MASK", "MIRROR", "MULTIRES"),
    *("REMESH", "SOLIDIFY", "SUBSURF", "WELD"),
}


def _after_deformers(part: Object) -> int:
    kinds = [each.type for each in part.modifiers]
    place = len(kinds) - kinds[::-1].index("ARMATURE") if "ARMATURE" in kinds else 0
    while kinds[place : place + 1] in (["HOOK"], ["LATTICE"], ["CORRECTIVE_SMOOTH"]):
        place += 1
    return place


def _kind_of(modifier: Any) -> str:
    tree = modifier.node_group if modifier.type == "NODES" else None
    return str(tree[_RECORD]["kind"]) if tree and _RECORD in tree else ""


def _record(face: Object) -> Any:
    record = face.get(_RECORD)
    if record is None:
        return {}
    check_version(record, VERSION, face)
    return record


def _entry(face: Object, kind: str) -> Any:
    if face.get(_RECORD) is None:
        face[_RECORD] = {"version": VERSION}
    if kind not in _record(face):
        face[_RECORD][kind] = {"objects": {}, "parts": {}}
    return face[_RECORD][kind]


def _parts(face: Object, kind: str) -> list[Object]:
    return [each for each in _record(face)[kind]["parts"].values() if each]


def _ours(part: Object, kind: str) -> Iterator[Any]:
    return (each for each in list(part.modifiers) if _kind_of(each) == kind)


def _strip(face: Object, kind: str) -> None:
    for part in dict.fromkeys([face, *_parts(face, kind)]):
        for modifier in _ours(part, kind):
            tree = modifier.node_group
            part.modifiers.remove(modifier)
            for name in tree[_RECORD]["attributes"].split():
                if name in part.data.attributes:
                    part.data.attributes.remove(part.data.attributes[name])
            if not tree.users:
                bpy.data.node_groups.remove(tree)


def _delete(objects: Sequence[Object]) -> None:
    for child in (child for each in objects for child in each.children if child not in objects):
        world = child.matrix_world.copy()
        child.parent = None
        child.matrix_world = world
    owned: list[Any] = [each.data for each in objects]
    owned += [each.animation_data.action for each in objects if each.animation_data]
    bpy.data.batch_remove(objects)
    bpy.data.batch_remove([each for each in set(owned) if each and not each.users])


def unanimate(face: Object, path: str) -> None:
    """Remove a property's keys and driver, and whatever held nothing else."""
    animation = face.animation_data
    if animation is None:
        return
    had_driver = face.driver_remove(path) if animation.drivers.find(path) else False
    curves = action_curves(face)
    curve = curves.find(path) if len(curves) else None
    if curve:
        curves.remove(curve)
    if (curve or had_driver) and not len(curves):
        action = animation.action
        # From 4.4 on, keying puts an object and its shape keys in one action.
        if action and HAS_SLOTS and animation.action_slot and not action.library:
            action.slots.remove(animation.action_slot)
        animation.action = None
        if action and not action.users:
            bpy.data.actions.remove(action)
        if not animation.drivers and not animation.nla_tracks:
            face.animation_data_clear()
