"""Write a Geometry Nodes modifier as arithmetic.

Points and directions have the world's axes and size, measured from the object's origin. So angles
are true under any scale, and precision does not depend on where the character stands.
"""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np
from bpy.types import ID, Object

from .drivers import add_variable

_COLUMN, _ROW = 190, 170  # between nodes in the editor


class Value:
    """A node's output: a number or a vector, alone or as a field."""

    __array_ufunc__ = None  # numpy leaves `array * value` to us

    def __init__(self, graph: "Graph", socket: Any) -> None:
        self.graph, self.socket = graph, socket

    def __add__(self, other: Any) -> "Value":
        return self.graph.math("ADD", self, other)

    def __sub__(self, other: Any) -> "Value":
        return self.graph.math("SUBTRACT", self, other)

    def __rsub__(self, other: Any) -> "Value":
        return self.graph.math("SUBTRACT", other, self)

    def __mul__(self, other: Any) -> "Value":
        return self.graph.math("MULTIPLY", self, other)

    def __truediv__(self, other: Any) -> "Value":
        """Blender's division gives zero for a zero divisor."""
        return self.graph.math("DIVIDE", self, other)

    def dot(self, other: Any) -> "Value":
        return self.graph.math("DOT_PRODUCT", self, other)

    def cross(self, other: Any) -> "Value":
        return self.graph.math("CROSS_PRODUCT", self, other)

    def length(self) -> "Value":
        return self.graph.math("LENGTH", self)

    def unit(self) -> "Value":
        return self.graph.math("NORMALIZE", self)

    def at_least(self, other: Any) -> "Value":
        return self.graph.math("MAXIMUM", self, other)

    def at_most(self, other: Any) -> "Value":
        return self.graph.math("MINIMUM", self, other)

    def above(self, other: Any) -> "Value":
        return self.graph.math("GREATER_THAN", self, other)

    def ramp(self, start: float, end: float, smooth: bool = False) -> "Value":
        """Return 0 up to `start` and 1 from `end`."""
        kind = "SMOOTHSTEP" if smooth else "LINEAR"
        return self.graph.node("ShaderNodeMapRange", self, start, end, interpolation_type=kind)[0]

    def split(self) -> list["Value"]:
        return self.graph.node("ShaderNodeSeparateXYZ", self)

    def turned(self, axis: Any, angle: Any) -> "Value":
        return self.graph.node("ShaderNodeVectorRotate", self, None, axis, angle)[0]


class Graph:
    """A node group being written. `geometry` is the mesh after the steps so far."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.tree: Any = bpy.data.node_groups.new(name, "GeometryNodeTree")
        for way in ("INPUT", "OUTPUT"):
            self.tree.interface.new_socket("Geometry", in_out=way, socket_type="NodeSocketGeometry")
        self.attributes: dict[str, Any] = {}  # that the mesh must be given
        self._depths: dict[str, int] = {}
        self.source = self.geometry = self.node("NodeGroupInput")[0]
        self.local = self.node("GeometryNodeInputPosition")[0]
        own = self.node("GeometryNodeObjectInfo", self.node("GeometryNodeSelfObject")[0])
        self._to_world = _named(own, "Transform")
        self._to_local = self.node("FunctionNodeInvertMatrix", self._to_world)[0]
        self.position = self.to_world(self.local)

    def node(self, kind: str, *inputs: Any, **settings: Any) -> list[Value]:
        """Add a node, fill its visible inputs in order (None skips one), and return its outputs."""
        node = self.tree.nodes.new(kind)
        for name, setting in settings.items():
            setattr(node, name, setting)
        self._fill(node, inputs)
        return [Value(self, socket) for socket in node.outputs if socket.enabled]

    def _fill(self, node: Any, inputs: Sequence[Any]) -> None:
        depth = 0
        for socket, given in zip([s for s in node.inputs if s.enabled], inputs, strict=False):
            if isinstance(given, Value):
                self.tree.links.new(given.socket, socket)
                depth = max(depth, self._depths[given.socket.node.name] + 1)
            elif given is not None:
                wide = socket.type == "VECTOR"
                socket.default_value = np.broadcast_to(given, 3).tolist() if wide else given
        node.location = (depth * _COLUMN, -_ROW * list(self._depths.values()).count(depth))
        self._depths[node.name] = depth

    def math(self, operation: str, *inputs: Any) -> Value:
        wide = any(
            each.socket.type == "VECTOR" if isinstance(each, Value) else np.ndim(each)
            for each in inputs
        )
        kind = "ShaderNodeVectorMath" if wide else "ShaderNodeMath"
        return self.node(kind, *inputs, operation=operation)[0]

    def to_world(self, local: Value) -> Value:
        return self.node("FunctionNodeTransformDirection", local, self._to_world)[0]

    def setting(self, owner: ID, path: str) -> Value:
        """Return a number that follows a property, by a driver with no expression."""
        value = self.node("ShaderNodeValue")[0]
        value.socket.default_value = owner.path_resolve(path)
        driver = value.socket.driver_add("default_value").driver
        driver.type = "SUM"
        add_variable(driver, "var", owner, path)
        return value

    def other(self, other: Object, output: str) -> Value:
        """Return another object's "Location", "Transform" or "Geometry", in this one's space."""
        info = self.node("GeometryNodeObjectInfo", other, transform_space="RELATIVE")
        return _named(info, output)

    def exists(self, other: Object) -> Value:
        """Return 1, or 0 once the object has been deleted."""
        return _named(self.node("GeometryNodeObjectInfo", other), "Scale").length().above(0.0)

    def attribute(self, name: str, values: Any = None) -> Value:
        """Return a vector attribute. With `values` (V, 3), it is kept on the mesh."""
        if values is not None:
            self.attributes[name] = values
        return self.node("GeometryNodeInputNamedAttribute", name, data_type="FLOAT_VECTOR")[0]

    def sample(self, geometry: Value, field: Value, index: Any) -> Value:
        inputs = geometry, field, index
        return self.node("GeometryNodeSampleIndex", *inputs, data_type="FLOAT_VECTOR")[0]

    def vertex(self, index: Any) -> Value:
        """Return where a vertex was before this modifier."""
        index = index if isinstance(index, Value) else int(index)
        return self.to_world(self.sample(self.source, self.local, index))

    def mix(self, values: Sequence[Value], weights: Any) -> Value:
        terms = [value * weight for value, weight in zip(values, weights, strict=True)]
        return sum(terms[1:], terms[0])

    def table(self, rows: Any) -> Value:
        """Return the field that is row i of (N, 3) at index i."""
        index = self.node("GeometryNodeInputIndex")[0]
        result = self.node("GeometryNodeIndexSwitch", data_type="VECTOR")[0]
        node = result.socket.node
        while len(node.index_switch_items) < len(rows):
            node.index_switch_items.new()
        self._fill(node, [index, *rows])
        return result

    def move(self, where: Value | None, offset: Value, local: bool = False) -> None:
        """Move the vertices at which `where` is positive, or with None all of them."""
        if not local:
            offset = self.node("FunctionNodeTransformDirection", offset, self._to_local)[0]
        self.geometry = self.node("GeometryNodeSetPosition", self.geometry, where, None, offset)[0]

    def publish(self, name: str, value: Value) -> None:
        """Leave a vector on the mesh, for later modifiers and other objects to `receive`."""
        inputs = self.geometry, None, name, value
        kind = "GeometryNodeStoreNamedAttribute"
        self.geometry = self.node(kind, *inputs, data_type="FLOAT_VECTOR")[0]

    def receive(self, name: str, other: Object | None = None) -> Value:
        """Return what this object or another has published, or zero."""
        geometry = self.other(other, "Geometry") if other else self.source
        return self.sample(geometry, self.attribute(name), 0)

    def finish(self) -> None:
        for name in self.attributes:  # Subdivision would spend time on them
            removal = self.node("GeometryNodeRemoveAttribute", self.geometry)[0]
            removal.socket.node.inputs["Name"].default_value = name
            self.geometry = removal
        self.node("NodeGroupOutput", self.geometry)


class Frame:
    """The face's frame as three vertices carry it: see `core.rig.finishing.survey.Triad`."""

    def __init__(self, graph: Graph, triad: Any, first_vertex: int) -> None:
        origin, second, third = (graph.vertex(each - first_vertex) for each in triad.vertices)
        edge = second - origin
        along, normal = edge.unit(), edge.cross(third - origin).unit()
        self._graph, self._triad, self._origin = graph, triad, origin
        self._axes = [along, normal.cross(along), normal]
        self.millimeter = edge.length() / triad.size

    def direction(self, vector: Any) -> Value:
        return self._graph.mix(self._axes, self._triad.axes @ vector)

    def directions(self, rows: Any) -> Value:
        """Return the field that is the direction of row i at index i."""
        return self.along(self._graph.table(rows @ self._triad.axes.T))

    def along(self, parts: Value) -> Value:
        """Return the direction that has these parts along the triad's own axes."""
        return self._graph.mix(self._axes, parts.split())

    def place(self, point: Any) -> Value:
        return self._origin + self.direction(point - self._triad.origin) * self.millimeter


def _named(outputs: Sequence[Value], name: str) -> Value:
    return next(each for each in outputs if each.socket.name == name)
