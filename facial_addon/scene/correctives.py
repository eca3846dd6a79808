"""Sculpt on a copy of the posed face, and turn a sculpt into a corrective shape."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, cast

import bpy
import numpy as np
from bpy.types import Object

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from ...core.rig.table import MAX_INPUTS, Combination, InBetween, Input, RigTable, table_rules
from .bulk import read_floats
from .face_parts import key_of, rig_to_world, scene_of, transformed, update_transforms
from .key_shapes import check_new_shape, clear_shape_keys, positions_of, set_positions, write_delta
from .names import clipped, suffixed
from .posed_mesh import mixed_positions, pose_kept, posed_positions, unposed
from .table_drivers import (
    compile_beside_others,
    editable_parts,
    read_table,
    shape_names,
    slider_keys,
)

_TOLERANCE = 1e-5  # meters between the corrected pose and the sculpt
_RECORD = "facewright_sculpt"
_VERSION = 1
_START = ".facewright_start"  # the copy's vertices before it was sculpted
_STEPS = 400  # a peak is put on one of these per unit, where reading the driver finds it exactly
_MAX_NAME_BYTES = 58  # leaves room for a number
_SUBDIVISION = ("levels", "render_levels", "subdivision_type", "use_limit_surface", "show_viewport")


class Corrective(NamedTuple):
    row: InBetween | Combination
    warnings: tuple[str, ...]


def sculpt_copies(face: Object) -> dict[Object, Object]:
    """Return the open sculpt copies of the face, by the part that each is a copy of."""
    copies: dict[Object, Object] = {}
    for candidate in scene_of(face).objects:
        record = candidate.get(_RECORD)
        if record and record["version"] > _VERSION:
            raise FacewrightError(
                f"'{candidate.name}' was made by a newer Facewright. Update the add-on."
            )
        if record and record.get("face") == face and record.get("part"):
            copies.setdefault(record["part"], candidate)
    return copies


def start_sculpt(face: Object) -> Object:
    """Hide the face's parts behind plain copies of them as posed. Return the face's copy."""
    _check_no_sculpt(face)
    parts = _sculptable_parts(face)
    pose = ", ".join(f"{each.name} at {each.at:g}" for each in _sliders_on(parts))
    return open_copies(face, parts, pose)


def _check_no_sculpt(face: Object) -> None:
    if sculpt_copies(face):
        raise FacewrightError(
            f"A sculpt of '{face.name}' is open. Make it a corrective, or discard it."
        )


def open_copies(face: Object, parts: Sequence[Object], pose: str) -> Object:
    """Do `start_sculpt` for these parts. `pose` tells the user what to put back if it changes."""
    _check_no_sculpt(face)
    copies = []
    for part, positions in [(part, posed_positions(part)) for part in parts]:
        copy = bpy.data.objects.new(f"{part.name} Sculpt", part.data.copy())
        clear_shape_keys(copy)
        set_positions(copy.data.vertices, positions)
        start = copy.data.attributes.new(_START, "FLOAT_VECTOR", "POINT")
        start.data.foreach_set("vector", positions.astype(np.float32).ravel())
        copy.data.update()
        copy.matrix_world, copy.hide_render = part.matrix_world, True
        for modifier in (modifier for modifier in part.modifiers if modifier.type == "SUBSURF"):
            added = copy.modifiers.new(modifier.name, "SUBSURF")
            for setting in _SUBDIVISION:
                setattr(added, setting, getattr(modifier, setting))
        scene_of(face).collection.objects.link(copy)
        shown = part.visible_get()
        copy[_RECORD] = {
            "version": _VERSION,
            "face": face,
            "part": part,
            "shown": shown,
            "pose": f"frame {scene_of(face).frame_current}, with {pose}",
        }
        if shown:
            part.hide_set(True)
        elif part != face:
            copy.hide_set(True)
        copies.append(copy)
    return copies[0]


def discard_sculpt(face: Object) -> None:
    """Delete the sculpt copies and show the face again."""
    for part, copy in sculpt_copies(face).items():
        if copy[_RECORD]["shown"] and part.name in bpy.context.view_layer.objects:
            part.hide_set(False)
        mesh = cast(bpy.types.Mesh, copy.data)
        bpy.data.objects.remove(copy)
        if not mesh.users:
            bpy.data.meshes.remove(mesh)


def make_corrective(
    face: Object,
    sculpt: Object | None = None,
    name: str = "",
    combine: Literal["product", "minimum"] = "product",
) -> Corrective:
    """Add the shape that takes the present pose to the sculpt, driven by the sliders that are on.

    The sculpt is a mesh with the topology of one part or, by default, the open sculpt copies.
    """
    copies = sculpt_copies(face)
    from_copies = sculpt is None or sculpt in copies.values()
    parts = [part for part in _sculptable_parts(face) if part != sculpt or part == face]
    inputs = _sliders_on(parts)
    table = read_table(face, within={each.name for each in inputs})[0]
    inputs = tuple(_at_a_near_stop(each, table) for each in inputs)
    name = name or _name_for(inputs, parts)
    check_new_shape(parts, name, overwrite=False)
    row: InBetween | Combination = Combination(name, inputs, combine)
    if len(inputs) == 1:
        row = InBetween(name, inputs[0].name, inputs[0].at or 0.0)
    table = table.with_entry(row)
    table_rules(table)

    if sculpt is not None and not from_copies:
        targets = dict([target_of(parts, sculpt)])
    elif copies:
        targets = {part: copy_positions(part, copies[part]) for part in parts if part in copies}
    else:
        raise FacewrightError("There is no sculpt. Start one, or choose a sculpted object.")
    mixes, miss = {}, 0.0
    for part, target in targets.items():
        meters = float(np.linalg.norm(to_meters(part), 2))
        if np.abs(target - posed_positions(part)).max() * meters > _TOLERANCE / 10:
            mixes[part], left = unposed(part, target, _TOLERANCE / 10 / meters)
            miss = max(miss, float(np.linalg.norm(left @ to_meters(part).T, axis=1).max()))
    if not mixes:
        raise FacewrightError("The sculpt is the same as the posed face. Sculpt on it first.")

    # The new row narrows its neighbors, so the delta is taken once their drivers have changed.
    before = {part: mixed_positions(part) for part in parts}
    with pose_kept(parts):
        for part in mixes:
            write_delta(part, name, np.zeros_like(before[part]))
        compile_beside_others(parts, table)
    deltas = {part: mixes.get(part, before[part]) - mixed_positions(part) for part in parts}
    others = [p for p in parts if p not in mixes and np.abs(deltas[p]).max() > 0]
    graph = bpy.context.evaluated_depsgraph_get()
    weight = key_of(next(iter(mixes))).evaluated_get(graph).key_blocks[name].value
    with pose_kept(parts):
        for part in (*mixes, *others):
            write_delta(part, name, deltas[part] / weight)
        if others:
            compile_beside_others(parts, table)
        if from_copies:
            discard_sculpt(face)
    return Corrective(row, tuple(sculpt_warnings(list(mixes), miss)))


def sculpt_warnings(parts: Sequence[Object], miss: float) -> Iterator[str]:
    if miss > _TOLERANCE:
        yield (
            f"The pose is up to {1000 * miss:.2f} mm from the sculpt. A modifier that smooths, "
            "wraps or flattens the face holds it back."
        )
    for part in parts:
        kinds = [modifier.type for modifier in part.modifiers if modifier.show_viewport]
        if "SUBSURF" in kinds and "ARMATURE" in kinds[kinds.index("SUBSURF") :]:
            yield (
                f"'{part.name}' is subdivided before its armature bends it, so it only comes near "
                "the sculpt. Move Subdivision after Armature."
            )


def _sculptable_parts(face: Object) -> list[Object]:
    parts = editable_parts(face)
    for part in parts:
        if part.show_only_shape_key:
            raise FacewrightError(f"'{part.name}' shows only its active shape key. Unpin it.")
    return parts


def _sliders_on(parts: Sequence[Object]) -> tuple[Input, ...]:
    inputs = []
    for name, block in slider_keys(parts).items():
        at = min(max(round(block.value * _STEPS) / _STEPS, block.slider_min), block.slider_max)
        if abs(at) > 0.5 / _STEPS and not block.mute:
            inputs.append(Input(name, round(at, 6)))
    if not inputs:
        raise FacewrightError(
            f"No slider of '{parts[0].name}' is on, so nothing would drive a corrective. "
            "Pose the face with its sliders first."
        )
    if len(inputs) > MAX_INPUTS:
        raise FacewrightError(
            f"{len(inputs)} sliders are on, and a corrective follows at most {MAX_INPUTS}. "
            "Set those that do not cause the fault to 0."
        )
    return tuple(inputs)


def _at_a_near_stop(given: Input, table: RigTable) -> Input:
    """Move the peak onto a stop that is all but the same, which would otherwise cut it off."""
    stops = [entry.at for entry in table.in_betweens if entry.slider == given.name]
    stops += [i.at for c in table.combinations for i in c.inputs if i.name == given.name and i.at]
    stops += [end for s in table.sliders if s.name == given.name for end in (s.minimum, s.maximum)]
    near = (stop for stop in stops if stop and abs(stop - (given.at or 0)) < 0.99 / _STEPS)
    return Input(given.name, next(near, given.at))


def _name_for(inputs: Sequence[Input], parts: Sequence[Object]) -> str:
    """Return a free name from which a table would propose the same inputs."""
    words = [i.name if i.at == 1 else f"{i.name}_{round(100 * (i.at or 0))}" for i in inputs]
    stem = "_".join(words) + ("_100" if words == [inputs[0].name] else "")
    return suffixed(clipped(stem, _MAX_NAME_BYTES), set(shape_names(parts)))


def to_meters(part: Object) -> Floats:
    matrix: Floats = (np.linalg.inv(rig_to_world(part)) @ np.array(part.matrix_world))[:3, :3]
    return matrix


def copy_positions(part: Object, copy: Object) -> Floats:
    stored = copy.data.attributes.get(_START)
    if stored is None or len(copy.data.vertices) != len(part.data.vertices):
        raise FacewrightError(
            f"'{copy.name}' no longer has the vertices of '{part.name}'. Undo the remesh or "
            "Dyntopo strokes, or discard the sculpt."
        )
    start = read_floats(stored.data, "vector", 3)
    if np.abs((start - posed_positions(part)) @ to_meters(part).T).max() > 10 * _TOLERANCE:
        raise FacewrightError(
            f"'{part.name}' has changed pose since the sculpt was started. Put it back as it was: "
            f"{copy[_RECORD]['pose']}."
        )
    return posed_positions(copy)


def target_of(parts: Sequence[Object], sculpt: Object) -> tuple[Object, Floats]:
    """Return the part that the object is a sculpt of, and the sculpt in that part's space."""
    if sculpt.type != "MESH" or sculpt in parts:
        raise FacewrightError(f"'{sculpt.name}' is not a sculpt. Choose a separate mesh object.")
    alike = [part for part in parts if len(part.data.vertices) == len(sculpt.data.vertices)]
    if not alike:
        raise FacewrightError(
            f"'{sculpt.name}' has {len(sculpt.data.vertices):,} vertices and '{parts[0].name}' has "
            f"{len(parts[0].data.vertices):,}. Sculpt on the same topology, without applying "
            "Subdivision."
        )
    update_transforms(sculpt)
    linked = sculpt.name in bpy.context.view_layer.objects
    own = posed_positions(sculpt) if linked else positions_of(sculpt.data.vertices)
    # It may be a duplicate that was moved aside, or an import that lies on the face in the world.
    options = []
    for part in alike:
        posed = posed_positions(part)
        to_part = np.array(part.matrix_world.inverted_safe() @ sculpt.matrix_world)
        for target in (own, transformed(to_part, own)):
            size = np.ptp(posed, axis=0).max()
            options.append((np.median(np.linalg.norm(target - posed, axis=1)) / size, part, target))
    distance, part, target = min(options, key=lambda option: option[0])
    if distance > 0.25:
        raise FacewrightError(
            f"'{sculpt.name}' does not lie on '{part.name}'. Give it the same place, scale and "
            "vertex order."
        )
    return part, target
