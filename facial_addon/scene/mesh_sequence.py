"""Mesh sequences from Alembic files and from animated meshes in a scene."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Depsgraph, Object, Scene

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from ...core.geometry.mesh import Mesh
from ...core.solve.mesh_sequence import MOST_FRAMES, Frames, MeshSequence
from ...formats.alembic_times import read_alembic_times
from .bulk import read_floats, read_ints
from .face_parts import transformed
from .timing import Timing, frame_kept

_IMPORTED = ("objects", "meshes", "curves", "hair_curves", "pointclouds", "cameras", "materials")


def read_alembic(path: Path | str) -> MeshSequence:
    """Return all the meshes of an Alembic file as one sequence, at the file's own rate.

    The open file is left as it was, and may be replaced before the frames are read.
    """
    path = Path(path).absolute()
    times = read_alembic_times(path)
    if len(times) < 2:
        raise FacewrightError(f"'{path.name}' has no animation. Export it with a range of frames.")
    # Where samples were dropped or are uneven, Blender interpolates.
    length = float(times[-1] - times[0])
    count = round(min(length / float(np.median(np.diff(times))), 10 * MOST_FRAMES)) + 1
    rate = (count - 1) / length

    def go_to(scene: Scene, cache: Any, frame: int) -> Depsgraph:
        # The offset takes up a time of day, for which a 32-bit frame is too coarse.
        cache.override_frame, cache.frame_offset = True, -float(times[0])
        cache.frame = float(times[0]) + frame / rate + cache.frame_offset
        return _evaluated(scene)

    def read(frames: Sequence[int]) -> Frames:
        with _imported(path) as (scene, cache, meshes):
            for frame in frames:
                yield _positions(meshes, go_to(scene, cache, frame))

    with _imported(path) as (scene, cache, meshes):
        first = _mesh(meshes, go_to(scene, cache, 0))
    return MeshSequence(first, count, rate, read, path.name)


def read_animated_mesh(scene: Scene, source: Object, first: int, last: int) -> MeshSequence:
    """Return the object as Blender evaluates it from the first frame to the last."""
    if source.type != "MESH":
        raise FacewrightError(f"'{source.name}' is not a mesh. Choose an animated mesh.")
    if last < first:
        raise FacewrightError(f"The last frame, {last}, is before the first, {first}.")

    def go_to(frame: int) -> Depsgraph:
        scene.frame_set(first + frame)
        return bpy.context.evaluated_depsgraph_get()

    def read(frames: Sequence[int]) -> Frames:
        with frame_kept(scene):
            for frame in frames:
                yield _positions([source], go_to(frame))

    with frame_kept(scene):
        graph = go_to(0)
        if not source.evaluated_get(graph).is_evaluated:
            raise FacewrightError(
                f"'{source.name}' is disabled in the viewport, so it does not move. Enable it."
            )
        mesh = _mesh([source], graph)
    numbers = range(first, last + 1)
    labels = [f"frame {number}" for number in numbers[:MOST_FRAMES]]
    return MeshSequence(mesh, len(numbers), Timing.of(scene).fps, read, source.name, labels)


@contextmanager
def _imported(path: Path) -> Iterator[tuple[Scene, Any, list[Object]]]:
    """Yield a passing scene of one frame a second, its cache file, and its meshes in order."""
    if not bpy.app.build_options.alembic:
        raise FacewrightError("This Blender was built without Alembic. Export numbered OBJs.")

    def blocks() -> set[Any]:
        kinds = (*_IMPORTED, "cache_files", "collections", "scenes")
        return {block for kind in kinds for block in getattr(bpy.data, kind)}

    before = blocks()
    scene = bpy.data.scenes.new("Facewright Alembic")
    scene.render.fps, scene.render.fps_base = 1, 1
    try:
        layer = scene.view_layers[0]
        with bpy.context.temp_override(scene=scene, view_layer=layer):
            bpy.ops.wm.alembic_import(
                filepath=str(path),
                set_frame_range=False,
                validate_meshes=True,
                as_background_job=False,
            )
    except RuntimeError as error:
        bpy.data.batch_remove(blocks() - before)
        raise FacewrightError(
            f"Blender cannot read '{path.name}' ({str(error).strip()}). Export it again."
        ) from None
    made = blocks() - before
    try:
        caches = [block for block in made if isinstance(block, bpy.types.CacheFile)]
        meshes = [each for each in scene.objects if each.type == "MESH"]
        if not meshes or not caches:
            raise FacewrightError(f"'{path.name}' has no mesh. Export the face as polygons.")
        # The largest first and then by name, as the parts of a rig usually come.
        meshes.sort(key=lambda each: each.name)
        meshes.insert(0, meshes.pop(int(np.argmax([len(m.data.vertices) for m in meshes]))))
        yield scene, caches[0], meshes
    finally:
        bpy.data.batch_remove(made)


def _evaluated(scene: Scene) -> Depsgraph:
    with bpy.context.temp_override(scene=scene, view_layer=scene.view_layers[0]):
        return bpy.context.evaluated_depsgraph_get()


def _positions(objects: Sequence[Object], graph: Depsgraph) -> Floats:
    evaluated = [each.evaluated_get(graph) for each in objects]
    return np.concatenate(
        [
            transformed(np.array(each.matrix_world), read_floats(each.data.vertices, "co", 3))
            for each in evaluated
        ]
    )


def _mesh(objects: Sequence[Object], graph: Depsgraph) -> Mesh:
    meshes: list[Any] = [each.evaluated_get(graph).data for each in objects]
    starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes[:-1])])
    sizes = [read_ints(mesh.polygons, "loop_total") for mesh in meshes]
    corners = [
        start + read_ints(mesh.loops, "vertex_index")
        for mesh, start in zip(meshes, starts, strict=True)
    ]
    return Mesh(_positions(objects, graph), np.concatenate(sizes), np.concatenate(corners))
