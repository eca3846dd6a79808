"""How a posed face carries a shape key's offsets, so that a baked layer can undo it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from bpy.types import Object
from scipy.sparse import csr_matrix

from ...core.arrays import Floats, Ints
from .bulk import float_array, mesh_positions
from .face_parts import transformed
from .placement import placements

_LEAST_WEIGHT = 1e-4  # Blender ignores a vertex whose bones weigh less in all


def part_starts(parts: Sequence[Object]) -> Ints:
    """Return each part's first vertex among all of theirs, and then the count."""
    return np.cumsum([0, *(len(part.data.vertices) for part in parts)])


class Skinning:
    """Follows chosen vertices of the parts, numbered as in the rig and in rising order."""

    def __init__(self, parts: Sequence[Object], vertices: Ints) -> None:
        self._parts, starts = parts, part_starts(parts)
        self._from_rig = [np.linalg.inv(each[:3, :3]) for each in placements(parts[0], parts)]
        runs = np.split(vertices, np.searchsorted(vertices, starts[1:-1]))
        self._vertices = [run - start for run, start in zip(runs, starts, strict=False)]
        self._skins = [_skin(*pair) for pair in zip(parts, self._vertices, strict=True)]

    def read(self, evaluated: Callable[[Object], Any], space: Floats) -> tuple[Floats, Floats]:
        """Return the vertices (N, 3), and the matrices (N, 3, 3) that carry rig offsets to them.

        `space` (4, 4) takes the world to the space of both.
        """
        positions, matrices = [], []
        for part, vertices, skin, from_rig in zip(
            self._parts, self._vertices, self._skins, self._from_rig, strict=True
        ):
            if not len(vertices):
                continue
            shown = evaluated(part)
            placed = space @ np.array(shown.matrix_world)
            local = mesh_positions(shown.data)
            positions.append(transformed(placed, local[vertices]))
            rigid = placed[:3, :3] @ from_rig
            if skin is None:
                matrices.append(np.broadcast_to(rigid, (len(vertices), 3, 3)))
                continue
            modifier, weights, unrest = skin
            armature = evaluated(modifier.object)
            axes = (space @ np.array(armature.matrix_world))[:3, :3]
            posed = float_array(armature.pose.bones, "matrix", 4, 4).swapaxes(1, 2)[:, :3, :3]
            turns = posed @ unrest
            blend = (weights @ (turns - np.eye(3)).reshape(-1, 9)).reshape(-1, 3, 3) + np.eye(3)
            if modifier.use_deform_preserve_volume:  # it blends to a rotation, with no shrinking
                size = (weights @ (np.cbrt(np.linalg.det(turns)) - 1) + 1)[:, None, None]
                for _ in range(2):
                    blend = 1.5 * blend - 0.5 * blend @ blend.swapaxes(1, 2) @ blend / size**2
            matrices.append(axes @ blend @ (np.linalg.inv(axes) @ rigid))
        return np.concatenate(positions), np.concatenate(matrices)


def carried_back(matrices: Floats, offsets: Floats) -> Floats:
    """Solve each matrix (N, 3, 3) for its offset (N, 3). A collapsed vertex gets none."""
    first, second, third = matrices.transpose(2, 0, 1)
    rows = np.stack([np.cross(second, third), np.cross(third, first), np.cross(first, second)], 1)
    volumes = np.einsum("nd,nd->n", rows[:, 0], first)[:, None]
    solved: Floats = np.einsum("nij,nj->ni", rows, offsets) * volumes / (volumes**2 + 1e-16)
    return solved


def _skin(part: Object, vertices: Ints) -> tuple[Any, csr_matrix, Floats] | None:
    """Return the Armature modifier, the vertices' shares of its bones, and their inverse rests."""
    modifiers: list[Any] = [m for m in part.modifiers if m.type == "ARMATURE" and m.show_viewport]
    modifier = next((each for each in modifiers if each.object), None)
    if modifier is None:
        return None
    bones, every = modifier.object.pose.bones, part.data.vertices
    columns = {
        group.index: bones.find(group.name)
        for group in part.vertex_groups
        if group.name in bones and bones[group.name].bone.use_deform
    }
    entries = [
        (row, columns[member.group], member.weight)
        for row, vertex in enumerate(vertices.tolist())
        for member in every[vertex].groups
        if member.group in columns
    ]
    rows, of_bones, shares = np.reshape(entries, (-1, 3)).T
    rows, of_bones = rows.astype(int), of_bones.astype(int)
    totals = np.bincount(rows, shares, len(vertices))[rows]
    shares = np.where(totals > _LEAST_WEIGHT, shares / np.maximum(totals, _LEAST_WEIGHT), 0.0)
    rests = np.array([bone.bone.matrix_local.to_3x3() for bone in bones])
    weights = csr_matrix((shares, (rows, of_bones)), (len(vertices), len(bones)))
    return modifier, weights, np.linalg.inv(rests)
