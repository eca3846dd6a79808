"""Arrays for Geometry Nodes, kept as attributes of objects that are in no scene.

The user's mesh carries none of them, and Blender reads them each frame without copying.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import ID, Object

from ...core.arrays import Floats
from .deformer_rig_parts import RECORD
from .drivers import add_variable
from .node_building import Graph, Value

_RESULT = "result"


class Column(NamedTuple):
    """Values that have been computed once, and can be looked up by index. Past the end is zero."""

    geometry: Value
    field: Value
    domain: str = "POINT"

    def at(self, index: Any) -> Value:
        inputs = self.geometry, self.field, index if isinstance(index, Value) else int(index)
        settings = {"data_type": _type_of(self.field), "domain": self.domain}
        return self.geometry.graph.node("GeometryNodeSampleIndex", *inputs, **settings)[0]


class Table:
    """Rows on which fields are evaluated. With `sizes`, they come in runs that can be summed."""

    def __init__(self, graph: Graph, rows: int = 0, sizes: Sequence[int] = ()) -> None:
        name = f"{graph.name} Table"
        self._graph, self._sizes = graph, np.asarray(sizes, int)
        self._data: Any
        if len(sizes):  # averaging a curve's points is many times quicker than Accumulate Field
            self._data = bpy.data.hair_curves.new(name)
            self._data.add_curves(self._sizes.tolist())
        else:
            self._data = bpy.data.meshes.new(name)
            self._data.vertices.add(rows)
        self._geometry = geometry_of(graph, hidden_object(name, self._data))

    def field(self, values: Any) -> Value:
        """Store an integer, a number or a vector for each row, and return it."""
        values = np.asarray(values)
        whole, wide = values.dtype.kind in "iu", values.ndim == 2
        kind = "INT" if whole else "FLOAT_VECTOR" if wide else "FLOAT"
        name = f"column_{len(self._data.attributes)}"
        self._data.attributes.new(name, kind, "POINT").data.foreach_set(
            "vector" if wide else "value", values.astype(np.int32 if whole else np.float32).ravel()
        )
        return self._graph.node("GeometryNodeInputNamedAttribute", name, data_type=kind)[0]

    def view(self, field: Value) -> Column:
        """Return a column that is evaluated anew for each lookup, which suits a short table."""
        return Column(self._geometry, field)

    def compute(self, field: Value) -> Column:
        """Evaluate the field at every row."""
        return self._stored(field, "POINT")

    def mean(self, field: Value) -> Column:
        """Evaluate the field at every row, and average it over each run."""
        settings = {"domain": "POINT", "data_type": _type_of(field)}
        on_rows = self._graph.node("GeometryNodeFieldOnDomain", field, **settings)[0]
        return self._stored(on_rows, "CURVE")

    def _stored(self, field: Value, domain: str) -> Column:
        node, kind = self._graph.node, _type_of(field)
        inputs = self._geometry, None, _RESULT, field
        stored = node("GeometryNodeStoreNamedAttribute", *inputs, data_type=kind, domain=domain)[0]
        result = node("GeometryNodeInputNamedAttribute", _RESULT, data_type=kind)[0]
        return Column(stored, result, domain)


def product(graph: Graph, matrix: Floats, column: Column) -> Column:
    """Return `matrix @ column`. Only the matrix's nonzero entries cost time.

    A stack (B, N, K) stands for the block-diagonal matrix (B * N, B * K).
    """
    height, width = matrix.shape[-2:]
    matrix = matrix.reshape(-1, width)
    used = matrix != 0
    used[~used.any(axis=1), 0] = True  # a curve needs a point
    rows, columns = np.nonzero(used)
    sizes = used.sum(axis=1)
    table = Table(graph, sizes=sizes)
    weights = table.field(matrix[rows, columns].astype(float) * sizes[rows])
    return table.mean(column.at(table.field(rows // height * width + columns)) * weights)


def sum_of_products(pairs: Iterable[tuple[Value, Value]], start: Value | None = None) -> Any:
    """Return the sum, by one node for each pair. It is `start` if there are none."""
    total = start
    for first, second in pairs:
        if total is None:
            total = first * second
        else:
            total = first.graph.math("MULTIPLY_ADD", first, second, total)
    return total


def row_index(graph: Graph) -> Value:
    return graph.node("GeometryNodeInputIndex")[0]


def geometry_of(graph: Graph, source: Object) -> Value:
    """Return an object's evaluated geometry, in its own space."""
    outputs = graph.node("GeometryNodeObjectInfo", source)
    return next(each for each in outputs if each.socket.name == "Geometry")


def hidden_object(name: str, data: Any) -> Object:
    """Return an object that stays unseen even if appending puts it in a scene."""
    added = bpy.data.objects.new(name, data)
    added[RECORD] = True
    added.hide_viewport = added.hide_render = added.hide_select = True
    return added


def point_object(name: str, points: Floats) -> Any:
    mesh = bpy.data.meshes.new(name)
    mesh.vertices.add(len(points))
    mesh.vertices.foreach_set("co", points.astype(np.float32).ravel())
    return hidden_object(name, mesh)


def follow(
    points: Any,
    vertex: int,
    axis: int,
    owner: ID,
    path: str,
    limit: float = 10.0,
    unit: float = 1.0,
) -> None:
    """Have a coordinate of a `point_object` follow a property, by a driven shape key.

    A driver on a node would have Blender prepare the whole tree again at every frame. The
    coordinate is the property times `unit`, up to `limit` either way.
    """
    gain = 10 / limit  # use the key's whole range: Blender 5 takes a value under 0.0001 for zero
    if points.data.shape_keys is None:
        points.shape_key_add(name="Basis")
    block = points.shape_key_add(name=f"{vertex} {'xyz'[axis]}", from_mix=False)
    block.points[vertex].co[axis] += 1 / gain
    block.slider_min, block.slider_max, block.value = -10.0, 10.0, 0.0
    driver = block.driver_add("value").driver
    add_variable(driver, "value", owner, path)
    driver.expression = f"value * {gain * unit:.9g}"


def discard_tree(tree: Any) -> None:
    """Delete a node group and its tables, unless a copy of the head still uses it."""
    if tree and not tree.users and not tree.library:
        groups = {each.node_tree for each in tree.nodes if each.bl_idname == "GeometryNodeGroup"}
        trees = [tree, *(each for each in groups if each and RECORD in each and each.users == 1)]
        sources = {
            node.inputs["Object"].default_value
            for each in trees
            for node in each.nodes
            if node.bl_idname == "GeometryNodeObjectInfo"
        }
        bpy.data.batch_remove(trees)
        discard_unused(sources)


def discard_unused(objects: Iterable[Any]) -> None:
    """Delete those that are ours and serve nothing. Appending may have put them in a collection."""
    ours = (each for each in objects if each and RECORD in each)
    discard_objects([each for each in ours if each.users <= len(each.users_collection)])


def discard_objects(objects: Sequence[Object]) -> None:
    data = {each.data for each in objects}
    bpy.data.batch_remove(objects)
    bpy.data.batch_remove([each for each in data if each and not each.users])


def _type_of(field: Value) -> str:
    return {"VECTOR": "FLOAT_VECTOR", "INT": "INT", "MATRIX": "FLOAT4X4"}.get(
        field.socket.type, "FLOAT"
    )
