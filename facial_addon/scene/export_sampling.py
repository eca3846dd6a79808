"""Evaluate a face at any time, in a scene of its own, so that the user's scene is never played."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

import bpy
import numpy as np
from bpy.types import ID, Modifier, Object, Scene

from ...core.arrays import Floats
from .bulk import float_array, mesh_positions
from .deformer_rig_parts import is_marker_skin
from .face_parts import face_parts, scene_of, scene_unit, transformed
from .footage_record import video_objects
from .timing import Timing, go_to_frame

_Block = TypeVar("_Block", bound=ID)


def exported_meshes(face: Object) -> list[Object]:
    """Return the face's parts, then the rendered meshes that they or their armatures carry."""
    parts = face_parts(face)
    carriers = {*parts, *filter(None, map(deforming_armature, parts))}
    carriers |= {part.parent for part in parts if part.parent and part.parent.type == "ARMATURE"}
    children = {child for carrier in carriers for child in carrier.children_recursive}
    children -= video_objects(scene_of(face))
    shapes = {part.data for part in parts if part.data.shape_keys}
    carried = [
        other
        for other in scene_of(face).objects
        if other.type == "MESH" and other not in parts and not other.hide_render
        if other in children
        or deforming_armature(other) in carriers
        or (other.data in shapes and other.data != face.data)  # such as a second eye
    ]
    meshes = [*parts, *sorted(carried, key=lambda other: other.name)]
    return [mesh for mesh in meshes if len(mesh.data.vertices)]


def deforming_armature(mesh: Object) -> Object | None:
    """Return the armature that deforms the mesh: a body's, or else a marker rig's."""
    for each in sorted(mesh.modifiers, key=is_marker_skin):
        if isinstance(each, bpy.types.ArmatureModifier) and each.show_viewport and each.object:
            return each.object
    return mesh.parent if mesh.parent_type == "ARMATURE" else None


def temporary(cleanup: ExitStack, block: _Block) -> _Block:
    """Return the data block, which is deleted when the stack closes."""
    cleanup.callback(bpy.data.batch_remove, [block])
    return block


def world_positions(evaluated: Any) -> Floats:
    positions = mesh_positions(evaluated.data).astype(np.float64)
    return transformed(np.array(evaluated.matrix_world), positions)


class Sampler:
    """Plays copies of the meshes that have only the modifiers that `keep` accepts.

    Its dependency graph is never the active one, so Blender writes nothing back to the originals.
    """

    def __init__(
        self,
        cleanup: ExitStack,
        source: Scene,
        meshes: Sequence[Object],
        timing: Timing,
        keep: Callable[[Modifier], bool],
    ) -> None:
        self.meshes, self.meters, self._timing = meshes, scene_unit(source), timing
        self._scene = temporary(cleanup, bpy.data.scenes.new("Facewright sampling"))
        for field in ("fps", "fps_base", "use_simplify", "simplify_subdivision"):
            setattr(self._scene.render, field, getattr(source.render, field))
        for name, value in source.items():  # drivers may read these from "the active scene"
            if isinstance(value, int | float):
                self._scene[name] = value
        self._copies = {mesh: temporary(cleanup, mesh.copy()) for mesh in meshes}
        for copy in self._copies.values():
            for modifier in [modifier for modifier in copy.modifiers if not keep(modifier)]:
                copy.modifiers.remove(modifier)
            copy.name = "Facewright sample"  # a copy of a linked object would hold its name
            copy.hide_viewport = copy.show_only_shape_key = False
            self._scene.collection.objects.link(copy)

    def go_to(self, time: float) -> None:
        go_to_frame(self._scene, float(self._timing.frames(np.array(time))))

    @contextmanager
    def unmixed(self) -> Iterator[None]:
        """Play weights and matrices alone: mixing the shapes is most of a frame's cost."""
        for copy in self._copies.values():
            copy.show_only_shape_key = True
        try:
            yield
        finally:
            for copy in self._copies.values():
                copy.show_only_shape_key = False

    def evaluated(self, original: Object) -> Any:
        """Return a mesh, or an object that one depends on, as it is at the present time."""
        graph: Any = self._scene.view_layers[0].depsgraph
        return self._copies.get(original, original).evaluated_get(graph)

    def weights(self, mesh: Object) -> Floats:
        """Return the values of the mesh's shape keys, driven ones included."""
        graph: Any = self._scene.view_layers[0].depsgraph
        key = mesh.data.shape_keys.evaluated_get(graph)
        return float_array(key.key_blocks, "value")

    def positions(self, time: float) -> Floats:
        """Return all the meshes' vertices in the world, in meters."""
        self.go_to(time)
        parts = [world_positions(self.evaluated(mesh)) for mesh in self.meshes]
        return self.meters * np.concatenate(parts)
