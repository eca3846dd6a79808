"""A long node tree, written as a chain of short groups.

Blender checks a whole tree after each edit, so one of a thousand nodes takes a minute to write.
"""

from collections.abc import Sequence
from typing import Any

import bpy

from .deformer_rig_parts import RECORD
from .node_building import Graph, Value

_MOST_NODES = 50
_SOCKETS = {"VALUE": "NodeSocketFloat", "BOOLEAN": "NodeSocketBool"}


class LongGraph(Graph):
    """Starts a new group whenever one is full, and passes values between them as needed."""

    def __init__(self, name: str) -> None:
        self._wires: dict[Any, list[Any]] = {}  # for each group, what feeds its inputs
        super().__init__(name)
        self._root = self.tree
        self._start_group()

    def node(self, kind: str, *inputs: Any, **settings: Any) -> list[Value]:
        if self.tree in self._wires and len(self.tree.nodes) >= _MOST_NODES:
            self._start_group()
        return super().node(kind, *inputs, **settings)

    def finish(self) -> None:
        """Join the groups in the main tree, which `tree` then is."""
        self.tree = self._root
        source = self.source.socket.node
        wires = {**self._wires, self.tree: [self.geometry.socket]}
        outputs: dict[Any, tuple[Any, int]] = {}
        for socket in (each for sockets in wires.values() for each in sockets):
            if (tree := socket.id_data) != self.tree and socket not in outputs:
                end = tree.nodes["Out"]
                _add_socket(tree, socket, "OUTPUT")
                outputs[socket] = tree, len(end.inputs) - 2
                tree.links.new(socket, end.inputs[-2])
        nodes = {}
        for number, (tree, sockets) in enumerate(wires.items()):
            last = tree == self.tree
            node = nodes[tree] = self.tree.nodes.new(
                "NodeGroupOutput" if last else "GeometryNodeGroup"
            )
            node.location = (source.location.x + 250 * (number + 3), 0)
            if not last:
                node.node_tree = tree
            for socket, target in zip(sockets, node.inputs, strict=False):
                if socket in outputs:
                    giver, place = outputs[socket]
                    socket = nodes[giver].outputs[place]
                self.tree.links.new(socket, target)

    def _start_group(self) -> None:
        # The dot hides it from Blender's menus.
        self.tree = bpy.data.node_groups.new(f".{self.name}", "GeometryNodeTree")
        self.tree[RECORD] = True
        self.tree.nodes.new("NodeGroupInput").name = "In"
        self.tree.nodes.new("NodeGroupOutput").name = "Out"
        self._wires[self.tree], self._depths = [], {"In": 0}

    def _fill(self, node: Any, inputs: Sequence[Any]) -> None:
        super()._fill(node, [self._brought_in(each) for each in inputs])

    def _brought_in(self, given: Any) -> Any:
        if not isinstance(given, Value) or given.socket.id_data == self.tree:
            return given
        wires = self._wires[self.tree]
        if given.socket not in wires:
            wires.append(given.socket)
            _add_socket(self.tree, given.socket, "INPUT")
        return Value(self, self.tree.nodes["In"].outputs[wires.index(given.socket)])


def _add_socket(tree: Any, like: Any, way: str) -> None:
    kind = _SOCKETS.get(like.type, f"NodeSocket{like.type.title()}")
    tree.interface.new_socket(like.name, in_out=way, socket_type=kind)
