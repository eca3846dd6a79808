"""How the mesh that Blender shows is made from a part's cage.

Subdivision, Mirror and Solidify put the cage's vertices first, and the polygons in the cage's
order. Mask drops some and keeps the order.
"""

from functools import cached_property
from typing import Any

import numpy as np
from bpy.types import Depsgraph, Object

from ...core.arrays import Bools, Ints
from ...core.errors import FacewrightError
from ...core.geometry.subdivision import Scheme
from .bulk import read_ints

_REBUILDING = {
    *("BEVEL", "BOOLEAN", "BUILD", "DECIMATE", "EXPLODE", "FLUID", "OCEAN", "PARTICLE_INSTANCE"),
    *("REMESH", "SCREW", "SKIN", "VOLUME_TO_MESH", "WELD", "WIREFRAME"),
}
_APPENDING = {"ARRAY", "EDGE_SPLIT", "MIRROR", "SOLIDIFY"}
_MAX_MASKS = 16
_masks: dict[tuple[Any, ...], Bools] = {}


class Layout:
    """One part as it is now evaluated. Do not keep it past an update."""

    def __init__(self, part: Object, depsgraph: Depsgraph, fresh: bool = False) -> None:
        """`fresh` reads the weights of Mask modifiers again, which is too slow for draw code."""
        if part.mode == "EDIT":
            raise FacewrightError(f"'{part.name}' is in Edit Mode. Leave it to pose the face.")
        self.part, self.evaluated = part, part.evaluated_get(depsgraph)
        self.cage: Any = part.data
        self.mesh: Any = self.evaluated.data
        self.levels = 0
        self.subdivision: Any = None  # the first such modifier
        self.mirrors: list[Any] = []  # those before it
        self.kept: Bools | None = None  # the cage's vertices that no Mask hides
        if self.evaluated.is_evaluated:
            self._read_stack(depsgraph.scene.render, fresh)

    def _read_stack(self, render: Any, fresh: bool) -> None:
        stack: list[Any] = [each for each in self.evaluated.modifiers if each.show_viewport]
        for modifier in stack:
            if modifier.type in ("SUBSURF", "MULTIRES"):
                most = render.simplify_subdivision if render.use_simplify else modifier.levels
                if levels := min(modifier.levels, most):
                    self.levels += levels
                    self.subdivision = self.subdivision or modifier
            elif modifier.type == "MASK":
                self._mask(modifier, fresh)
            elif modifier.type == "MIRROR" and any(modifier.use_bisect_axis):
                self._refuse(modifier)
            elif modifier.type == "MIRROR" and not self.levels:
                self.mirrors.append(modifier)
        doubtful = [each for each in stack if each.type in _REBUILDING or each.type == "NODES"]
        if doubtful and not self._keeps_vertices({each.type for each in stack}, doubtful):
            self._refuse(doubtful[0])

    def _keeps_vertices(self, kinds: set[str], doubtful: list[Any]) -> bool:
        """Most such modifiers on a face only shade or deform it, as Smooth by Angle does."""
        whole = self.shown_polygons >= 0
        if self.levels:
            polygons = int(self.sizes[whole].sum()) * 4 ** (self.levels - 1)
        else:
            polygons = int(whole.sum())
        if kinds & {*_APPENDING, "TRIANGULATE"}:
            only_nodes = all(each.type == "NODES" for each in doubtful)
            return only_nodes and len(self.mesh.polygons) >= polygons
        count = len(self.cage.vertices) if self.kept is None else self.kept.sum()
        return len(self.mesh.polygons) == polygons and bool(
            self.levels or len(self.mesh.vertices) == count
        )

    def _mask(self, modifier: Any, fresh: bool) -> None:
        if self.levels or modifier.mode != "VERTEX_GROUP" or modifier.use_smooth:
            self._refuse(modifier)
        group = self.part.vertex_groups.get(modifier.vertex_group)
        if group is None:
            return
        sizes = len(self.cage.vertices), len(self.mesh.vertices)
        key = (self.cage.session_uid, group.index, modifier.threshold, *sizes)
        if fresh or key not in _masks:
            if len(_masks) >= _MAX_MASKS:
                _masks.clear()
            number, least = group.index, modifier.threshold
            _masks[key] = np.array(
                [
                    any(each.group == number and each.weight > least for each in vertex.groups)
                    for vertex in self.cage.vertices
                ]
            )
        kept = _masks[key] != modifier.invert_vertex_group
        self.kept = kept if self.kept is None else kept & self.kept

    def _refuse(self, modifier: Any) -> None:
        raise FacewrightError(
            f"The modifier '{modifier.name}' rebuilds '{self.part.name}', so points on it cannot "
            "be followed. Turn the modifier off in the viewport while you pose the face."
        )

    @property
    def scheme(self) -> Scheme:
        modifier = self.subdivision
        return Scheme(
            self.levels,
            smooth=getattr(modifier, "subdivision_type", "") != "SIMPLE",
            limit_depth=modifier.quality if getattr(modifier, "use_limit_surface", True) else 0,
            keep_corners=modifier.boundary_smooth == "PRESERVE_CORNERS",
        )

    def shown(self, vertices: Ints) -> Ints:
        """Return the evaluated vertices that stand for these of the cage; -1 for masked ones."""
        if self.kept is None:
            return vertices
        return np.where(self.kept[vertices], np.cumsum(self.kept)[vertices] - 1, -1)

    @cached_property
    def corners(self) -> Ints:
        """The cage's vertex at each of its polygons' corners."""
        corners = np.empty(len(self.cage.loops), np.int32)
        if len(corners):
            self.cage.attributes[".corner_vert"].data.foreach_get("value", corners)
        return corners

    @cached_property
    def starts(self) -> Ints:
        """Each cage polygon's first corner."""
        return read_ints(self.cage.polygons, "loop_start")

    @cached_property
    def sizes(self) -> Ints:
        return np.diff(self.starts, append=len(self.corners))

    @cached_property
    def shown_polygons(self) -> Ints:
        """The first of the evaluated polygons that each of the cage's becomes; -1 if masked."""
        counts = self.sizes * 4 ** (self.levels - 1) if self.levels else np.ones_like(self.sizes)
        if self.kept is not None:
            counts = counts * np.logical_and.reduceat(self.kept[self.corners], self.starts)
        return np.where(counts, np.cumsum(counts) - counts, -1)

    def polygon(self, number: int) -> list[int]:
        """Return a cage polygon's vertices."""
        return list(self.cage.polygons[number].vertices)

    def polygons_at(self, vertices: Any) -> list[int]:
        """Return the cage's unmasked polygons that have any of these vertices."""
        wanted = np.zeros(len(self.cage.vertices), bool)
        wanted[vertices] = True
        found = np.searchsorted(self.starts, np.flatnonzero(wanted[self.corners]), "right") - 1
        if self.kept is not None:
            found = found[self.shown_polygons[found] >= 0]
        return list(dict.fromkeys(found.tolist()))
