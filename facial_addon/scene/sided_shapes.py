"""Split a shape into left and right, or mirror it, on all of a face's parts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from bpy.types import Object

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from ...core.geometry.mesh import Mesh
from ...core.rig.face_rig import FaceRig
from ...core.rig.sides import left_sign, side_names, split_delta, swap_sides
from ...core.rig.symmetry import find_symmetry
from ...core.rig.table import Combination, InBetween, RigTable, table_rules
from .bulk import read_ints
from .face_parts import key_of, rig_to_world, transformed
from .key_shapes import check_new_shape, positions_of, read_delta, write_delta
from .table_drivers import (
    compile_beside_others,
    editable_parts,
    read_table,
    shape_names,
    slider_keys,
)

_STILL = 1e-5  # of a shape's largest motion: a part that moves less gets no key
_SHAPES_FOR_SIDES = 80


class _JoinedFace:
    """The parts as one mesh in rig space, where a left eye can find a separate right one."""

    def __init__(self, face: Object) -> None:
        self.parts = editable_parts(face)
        for part in self.parts:
            if abs(part.matrix_world.determinant()) < 1e-30:
                raise FacewrightError(f"'{part.name}' is scaled to nothing. Give it a scale.")
        to_rig = np.linalg.inv(rig_to_world(face))
        self._matrices = [to_rig @ np.array(part.matrix_world) for part in self.parts]
        self._starts = np.cumsum([0, *(len(part.data.vertices) for part in self.parts)])

    def mesh(self) -> Mesh:
        pieces = []
        for part, matrix, start in zip(self.parts, self._matrices, self._starts, strict=False):
            sizes = read_ints(part.data.polygons, "loop_total")
            corners = read_ints(part.data.loops, "vertex_index")
            step = -1 if np.linalg.det(matrix) < 0 else 1  # a mirrored object is inside out
            positions = transformed(matrix, positions_of(key_of(part).reference_key.points))
            pieces.append((positions, sizes[::step], corners[::step] + start))
        return Mesh(*(np.concatenate(arrays) for arrays in zip(*pieces, strict=True)))

    def delta(self, name: str) -> Floats:
        pairs = zip(self.parts, self._matrices, strict=True)
        return np.concatenate([read_delta(part, name) @ matrix[:3, :3].T for part, matrix in pairs])

    def source(self, name: str) -> Floats:
        if name not in shape_names(self.parts):
            raise FacewrightError(
                f"'{self.parts[0].name}' has no shape '{name}'. Choose one of its shape keys, "
                "other than the neutral."
            )
        delta = self.delta(name)
        if not delta.any():
            raise FacewrightError(f"Shape '{name}' moves nothing. Choose another.")
        return delta

    def write(self, name: str, delta: Floats, like: str) -> None:
        """Give each part that moves its share, with the slider range of the shape `like`."""
        keys = (key_of(part).key_blocks for part in self.parts)
        model = next(blocks[like] for blocks in keys if like in blocks)
        shares, least = np.split(delta, self._starts[1:-1]), _STILL * np.abs(delta).max()
        for part, matrix, share in zip(self.parts, self._matrices, shares, strict=True):
            # The face itself always gets the key, so that the slider is where the others are.
            is_needed = part == self.parts[0] or name in key_of(part).key_blocks
            if is_needed or np.abs(share).max(initial=0) > least:
                local = share @ np.linalg.inv(matrix[:3, :3]).T
                write_delta(part, name, local, (model.slider_min, model.slider_max))


def split_shape(
    face: Object, shape: str, falloff: float, swap: bool, overwrite: bool
) -> tuple[str, str]:
    """Add the shape's left and right halves, and return their names. The shape itself stays."""
    joined = _JoinedFace(face)
    delta, others = joined.source(shape), shape_names(joined.parts)
    names = side_names(shape, others)
    for name in names:
        check_new_shape(joined.parts, name, overwrite)
    mesh = joined.mesh()
    symmetry = find_symmetry(mesh, face.name)
    known = [name for name in others if name not in names]
    known = known[:: len(known) // _SHAPES_FOR_SIDES + 1]
    rig = FaceRig.linear(mesh, known, np.array([joined.delta(n) for n in known], np.float32))
    leftward = symmetry.across * left_sign(rig, symmetry) * (-1 if swap else 1)
    for name, half in zip(names, split_delta(delta, leftward, falloff), strict=True):
        joined.write(name, half, like=shape)
    return names


def mirror_shape(
    face: Object, shape: str, name: str = "", overwrite: bool = False
) -> tuple[str, InBetween | Combination | None]:
    """Add the shape's mirror image. Return its name, and its row if it is driven.

    The image of an in-between or a combination follows the other side's sliders, if they exist.
    """
    joined = _JoinedFace(face)
    delta = joined.source(shape)
    name = name or (swap_sides(shape) if swap_sides(shape) != shape else f"{shape}_mirrored")
    check_new_shape(joined.parts, name, overwrite)
    image = find_symmetry(joined.mesh(), face.name).mirrored(delta)
    if np.abs(image).max() < 0.1 * np.abs(delta).max():
        raise FacewrightError(
            f"What '{shape}' moves has no counterpart on the other side of '{face.name}'. If that "
            f"is a separate object, give it a shape key that the face also has."
        )
    table = None if name == shape else _with_mirrored_row(joined.parts, shape, name)
    joined.write(name, image, like=shape)
    if table is None:
        return name, None
    compile_beside_others(joined.parts, table)
    rows: list[InBetween | Combination] = [*table.in_betweens, *table.combinations]
    return name, next(row for row in rows if row.shape == name)


def _with_mirrored_row(parts: Sequence[Object], shape: str, name: str) -> RigTable | None:
    sliders = slider_keys(parts)
    if shape in sliders:
        return None
    table = read_table(parts[0])[0]
    for between in table.in_betweens:
        if between.shape == shape:
            row = replace(between, shape=name, slider=swap_sides(between.slider))
            return _if_valid(table.with_entry(row))
    for combination in table.combinations:
        if combination.shape == shape:
            inputs = tuple(replace(each, name=swap_sides(each.name)) for each in combination.inputs)
            return _if_valid(table.with_entry(replace(combination, shape=name, inputs=inputs)))
    return None


def _if_valid(table: RigTable) -> RigTable | None:
    try:
        table_rules(table)
    except FacewrightError:  # the other side lacks an input, so the image is a slider for now
        return None
    return table
