"""Read a face's objects, shape keys and drivers as a `FaceRig`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Object, ShapeKey

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from ...core.geometry.mesh import Mesh
from ...core.rig.face_rig import Control, FaceRig
from ...core.rig.rule_fitting import Term, fit_rule
from ...core.rig.rules import Ramp, ShapeRule
from .driver_expression import UnreadableDriverError
from .face_parts import (
    check_face,
    control_keys,
    face_parts,
    find_face,
    key_of,
    rig_to_world,
    transformed,
    update_transforms,
)
from .key_weights import KeyWeight, KeyWeights

__all__ = ["find_face", "read_face", "read_rig"]


class _Shape(NamedTuple):
    """One part's share of a rig shape."""

    part: int
    block: ShapeKey
    gain: float


def read_rig(face: Object) -> FaceRig:
    """Return the rig of the face and its parts, in rig space (see `face_parts`)."""
    return read_face(face)[0]


def read_face(face: Object) -> tuple[FaceRig, tuple[str, ...]]:
    """Return the rig, and a warning for each thing in Blender that it does not reproduce."""
    if face.type == "MESH" and face.mode == "EDIT":
        face.update_from_editmode()
    check_face(face)
    update_transforms(face)
    if abs(face.matrix_world.determinant()) < 1e-30:
        raise FacewrightError(f"'{face.name}' is scaled to nothing. Give it a scale above zero.")
    parts = face_parts(face)
    for part in parts[1:]:
        if part.mode == "EDIT":
            part.update_from_editmode()
    warnings = [
        f"'{part.name}' shows only its active shape key. Unpin it to see the animation."
        for part in parts
        if part.show_only_shape_key
    ]
    controls, shapes = _read_rules(parts, warnings)
    if not shapes:
        raise FacewrightError(
            f"Every shape key of '{face.name}' is muted, or driven by something other than shape "
            "keys, so it has no sliders to solve. Unmute the keys, or mute their drivers."
        )
    world_to_rig = np.linalg.inv(rig_to_world(face))
    to_rig = [world_to_rig @ np.array(part.matrix_world) for part in parts]
    neutral = _joined([_read_mesh(*pair) for pair in zip(parts, to_rig, strict=True)])
    deltas = _read_deltas(parts, to_rig, list(shapes.values()))
    names, rules = zip(*shapes, strict=True)

    # Empty keys that only feed drivers, or pass values between them, are not shapes.
    moves = deltas.reshape(len(deltas), -1).any(axis=1)
    feeding = {r.control for rule, on in zip(rules, moves, strict=True) if on for r in rule.ramps}
    kept = [
        index
        for index, rule in enumerate(rules)
        if moves[index] or (rule.is_plain and rule.ramps[0].control not in feeding)
    ]
    rig = FaceRig(
        neutral,
        _unique([names[index] for index in kept]),
        deltas if len(kept) == len(deltas) else deltas[kept],
        controls,
        tuple(rules[index] for index in kept),
        face.name,
    )
    return rig, tuple(warnings)


def _read_rules(
    parts: Sequence[Object], warnings: list[str]
) -> tuple[tuple[Control, ...], dict[tuple[str, ShapeRule], list[_Shape]]]:
    """Return the controls, and for each shape's name and rule the keys that make it up."""
    reader = KeyWeights([key_of(part) for part in parts])

    def leave_out(part: int, block: ShapeKey, error: UnreadableDriverError) -> None:
        warnings.append(
            f"Shape key '{block.name}' of '{parts[part].name}' is left out of the solve: "
            f"its driver {error}."
        )

    weights: list[tuple[int, ShapeKey, KeyWeight]] = []
    for index, part in enumerate(parts):
        for block in part.data.shape_keys.key_blocks[1:]:
            try:
                if not block.mute:
                    weights.append((index, block, reader.weight(block)))
            except UnreadableDriverError as error:
                leave_out(index, block, error)

    used = frozenset().union(*(weight.controls for _, _, weight in weights))
    controls = tuple(
        Control(name, round(min(key.slider_min, 0.0), 6), round(max(key.slider_max, 0.0), 6))
        for name, key in control_keys(parts).items()
        if name in used
    )
    numbers = {control.name: number for number, control in enumerate(controls)}
    shapes: dict[tuple[str, ShapeRule], list[_Shape]] = {}
    for index, block, weight in weights:
        inputs = sorted(numbers[name] for name in weight.controls)
        try:
            if not reader.is_driven(block) and _spans(block, controls[inputs[0]]):
                terms: Sequence[Term] = [Term(1.0, ShapeRule((Ramp(inputs[0]),)))]
            else:
                terms = _fit(weight, inputs, controls)
        except UnreadableDriverError as error:
            leave_out(index, block, error)
            continue
        for gain, rule in terms:
            shapes.setdefault((block.name, rule), []).append(_Shape(index, block, gain))
    return controls, shapes


def _spans(block: ShapeKey, control: Control) -> bool:
    return (
        round(block.slider_min, 6) <= control.minimum
        and round(block.slider_max, 6) >= control.maximum
    )


def _fit(weight: KeyWeight, inputs: list[int], controls: Sequence[Control]) -> Sequence[Term]:
    chosen = [controls[number] for number in inputs]
    terms = fit_rule(
        lambda values: weight.compute({c.name: values[:, i] for i, c in enumerate(chosen)}),
        inputs,
        np.array([control.minimum for control in chosen]),
        np.array([control.maximum for control in chosen]),
    )
    if terms is None:
        raise UnreadableDriverError(
            "is not an in-between, or a product, minimum, maximum or sum of sliders"
        )
    return terms


def _read_deltas(
    parts: Sequence[Object], to_rig: Sequence[Floats], shapes: Sequence[list[_Shape]]
) -> Floats:
    starts = np.cumsum([0, *(len(part.data.vertices) for part in parts)])
    deltas = np.zeros((len(shapes), starts[-1], 3), np.float32)
    masks = [_read_masks(part) for part in parts]
    bases = [_key_positions(part.data.shape_keys.reference_key) for part in parts]
    for row, shares in zip(deltas, shapes, strict=True):
        for part, block, gain in shares:
            relative = block.relative_key
            delta = _key_positions(block)
            from_basis = relative == block.id_data.reference_key
            delta -= bases[part] if from_basis else _key_positions(relative)
            if block.vertex_group in masks[part]:
                delta *= masks[part][block.vertex_group][:, None]
            linear = np.ascontiguousarray(gain * to_rig[part][:3, :3].T, np.float32)
            np.matmul(delta, linear, out=row[starts[part] : starts[part + 1]])
    return deltas


def _read_masks(part: Object) -> dict[str, Floats]:
    """Return the weights (V,) of the vertex groups that mask a shape key."""
    wanted = {block.vertex_group for block in part.data.shape_keys.key_blocks}
    groups = [group for group in part.vertex_groups if group.name in wanted]
    masks = {group.index: np.zeros(len(part.data.vertices), np.float32) for group in groups}
    if masks:
        for vertex in part.data.vertices:  # Blender has no bulk access to these
            for member in vertex.groups:
                if member.group in masks:
                    masks[member.group][vertex.index] = member.weight
    return {group.name: masks[group.index] for group in groups}


def _key_positions(block: ShapeKey) -> Floats:
    positions: Floats = _bulk(block.points, "co", np.float32, 3).reshape(-1, 3)
    return positions


def _read_mesh(part: Object, to_rig: Floats) -> Mesh:
    mesh = part.data
    sizes = _bulk(mesh.polygons, "loop_total", np.int32)
    corners = _bulk(mesh.loops, "vertex_index", np.int32)
    layer = mesh.uv_layers.active
    has_uvs = layer is not None and len(layer.uv) == len(corners)  # edit mode withholds them
    uvs = _bulk(layer.uv, "vector", np.float32, 2).reshape(-1, 2) if has_uvs else None
    if np.linalg.det(to_rig) < 0:  # a mirrored object would be inside out
        order = np.repeat(2 * np.cumsum(sizes) - sizes - 1, sizes) - np.arange(len(corners))
        corners, uvs = corners[order], None if uvs is None else uvs[order]
    positions = transformed(to_rig, _key_positions(mesh.shape_keys.reference_key))
    return Mesh(positions, sizes, corners, uvs)


def _joined(meshes: Sequence[Mesh]) -> Mesh:
    starts = np.cumsum([0, *(len(mesh.positions) for mesh in meshes[:-1])], dtype=np.int32)
    uvs = [
        np.zeros((len(m.corner_vertices), 2), np.float32) if m.corner_uvs is None else m.corner_uvs
        for m in meshes
    ]
    return Mesh(
        np.concatenate([mesh.positions for mesh in meshes]),
        np.concatenate([mesh.polygon_sizes for mesh in meshes]),
        np.concatenate([m.corner_vertices + s for m, s in zip(meshes, starts, strict=True)]),
        None if meshes[0].corner_uvs is None else np.concatenate(uvs),
    )


def _bulk(items: Any, attribute: str, dtype: type, width: int = 1) -> Any:
    values: Any = np.empty(len(items) * width, dtype)
    items.foreach_get(attribute, values)
    return values


def _unique(names: Sequence[str]) -> tuple[str, ...]:
    """Number the repeats: a key that follows a sum becomes one shape for each term."""
    taken: dict[str, None] = {}
    for name in names:
        candidate, number = name, 1
        while candidate in taken:
            number += 1
            candidate = f"{name} ({number})"
        taken[candidate] = None
    return tuple(taken)
