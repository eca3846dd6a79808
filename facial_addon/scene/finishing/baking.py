"""The finishing controls' effect as added shapes, for files that hold no modifiers."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import bpy
import numpy as np
from bpy.types import Object, Scene

from ....core.arrays import Floats
from ..bulk import float_array
from ..deformer_rig_parts import marker_armature
from ..export_sampling import Sampler, deforming_armature, world_positions
from ..timing import go_to_frame

_NEW = 1e-5  # meters: what the directions so far cannot make becomes another
_CLOSE = 4e-5
_MOST_KEPT, _MOST_SHAPES = 256, 48
_CHECKED = 200  # times


def add_finishing_shapes(
    stage: Scene,
    samplers: tuple[Sampler, Sampler],
    stand_ins: Sequence[Object],
    times: Floats,
    frames: Floats,
    key_shape: Callable[[Object, str, Floats, Floats], None],
) -> Iterator[str]:
    """Give the stand-ins what the second sampler has beyond the first, and yield warnings."""
    plain, finished = samplers
    originals = dict(zip(stand_ins, plain.meshes, strict=True))
    found = {each: _Directions(3 * len(each.data.vertices)) for each in stand_ins}
    skins = {each: _skin_weights(each) for each in stand_ins}
    for time, frame in zip(times, frames, strict=True):
        plain.go_to(time)
        finished.go_to(time)
        go_to_frame(stage, frame)
        graph = bpy.context.evaluated_depsgraph_get()
        for mesh, stand_in in zip(plain.meshes, stand_ins, strict=True):
            before, after = (world_positions(each.evaluated(mesh)) for each in samplers)
            change = plain.meters * (after - before)
            moved = np.flatnonzero(np.abs(change).max(axis=1) > _NEW / 10)
            evaluated = stand_in.evaluated_get(graph)
            matrices = _to_world(evaluated, skins[stand_in], moved)
            size = evaluated.matrix_world.median_scale
            local = np.zeros_like(change)
            if size and len(moved):
                local[moved] = np.linalg.solve(matrices, change[moved, :, None])[..., 0]
            found[stand_in].add(local.ravel(), _NEW / (size or 1))
    for stand_in, directions in found.items():
        size = stand_in.evaluated_get(graph).matrix_world.median_scale or 1
        shapes, weights, error = directions.reduced(_CLOSE / size)
        # Importers clamp weights to 0..1, so each direction is a shape for each way that it goes.
        count = 0
        for shape, curve in zip(shapes, weights.T, strict=True):
            for peak in (max(curve.max(), 0), min(curve.min(), 0)):
                if abs(peak) * np.abs(shape).max() > _NEW / size / 10:
                    count += 1
                    values = np.maximum(curve / peak, 0)
                    key_shape(stand_in, f"finishing_{count}", peak * shape.reshape(-1, 3), values)
        if count:
            miss = f", within about {1000 * error * size:.2f} mm" if error * size > _CLOSE else ""
            mesh = originals[stand_in]
            on_body = marker_armature(mesh) not in (None, deforming_armature(mesh))
            source = "marker rig" if on_body else "finishing controls"
            yield f"{count} added shapes play the {source} of '{stand_in.name}'{miss}."


class _Directions:
    """Vectors as weights on orthonormal directions, so that a long take is never held whole."""

    def __init__(self, size: int) -> None:
        self._basis, self._rows, self._missed = np.zeros((0, size)), list[Floats](), 0.0

    def add(self, vector: Floats, tolerance: float) -> None:
        row = self._basis @ vector
        left = vector - row @ self._basis
        if (miss := np.abs(left).max()) > tolerance and len(self._basis) < _MOST_KEPT:
            left -= (self._basis @ left) @ self._basis  # once leaves rounding that compounds
            length = np.linalg.norm(left)
            self._basis, row = np.vstack([self._basis, left / length]), np.append(row, length)
        else:
            self._missed = max(self._missed, miss)
        self._rows.append(row)

    def reduced(self, tolerance: float) -> tuple[Floats, Floats, float]:
        """Return the fewest shapes and their weights that are this close, and their worst miss."""
        rows = np.array([np.pad(row, (0, len(self._basis) - len(row))) for row in self._rows])
        turn = np.linalg.eigh(rows.T @ rows)[1][:, ::-1]
        shapes, weights = turn.T @ self._basis, rows @ turn
        checked = weights[:: len(weights) // _CHECKED + 1]
        left, count = checked @ shapes, 0
        while (miss := np.abs(left).max()) > tolerance / 2 and count < _MOST_SHAPES:
            left -= np.outer(checked[:, count], shapes[count])
            count += 1
        return shapes[:count], weights[:, :count], float(miss + self._missed)


def _skin_weights(stand_in: Object) -> Floats:
    """Return each vertex's shares (V, B) of its skeleton's bones."""
    bones = stand_in.parent.pose.bones if stand_in.parent else ()
    weights = np.zeros((len(stand_in.data.vertices), len(bones)), np.float32)
    if stand_in.parent:
        columns = [stand_in.parent.pose.bones.find(each.name) for each in stand_in.vertex_groups]
        for vertex in stand_in.data.vertices:
            for entry in vertex.groups:
                weights[vertex.index, columns[entry.group]] = entry.weight
    return np.asarray(weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-4))


def _to_world(stand_in: Any, weights: Floats, vertices: Any) -> Floats:
    """Return the matrices (N, 3, 3) that take a shape's offsets at these vertices to the world."""
    skinning = np.tile(np.eye(3), (len(vertices), 1, 1))
    if stand_in.parent:
        bones = stand_in.parent.pose.bones
        posed = float_array(bones, "matrix", 4, 4).swapaxes(1, 2)
        rest = np.array([each.bone.matrix_local for each in bones])
        turns = (posed @ np.linalg.inv(rest))[:, :3, :3] - np.eye(3)
        skinning += np.tensordot(weights[vertices], turns, axes=1)
    return np.asarray(np.array(stand_in.matrix_world)[:3, :3] @ skinning)
