"""What moves along with a transferred rig: its animation, marker binding and performances."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import bpy
import numpy as np
from bpy.types import Object, Scene

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from ...core.geometry.nearest import NearestSurface
from ...core.progress import Progress, Steps
from ...core.rig.curves import ControlCurves
from ...core.solve.binding import MarkerBinding
from ...core.solve.mesh_sequence import Frames, MeshSequence
from ...core.transfer.workflow import Transfer
from ...formats.pc2 import write_pc2
from .animation import read_played_curves
from .face_parts import face_parts, has_shapes, key_of, scene_of, transformed
from .fcurves import action_curves, key_frames
from .part_meshes import read_neutral
from .placement import placements
from .posed_mesh import DEFORMERS, evaluated_positions, only_modifiers
from .rig_builder import build_mesh
from .still_mesh import join_materials
from .timing import Timing, frame_kept
from .transfer_target import PERFORMANCE, Target

_PLAYING = DEFORMERS | {"MESH_CACHE", "MESH_SEQUENCE_CACHE", "NODES"}


def source_curves(source: Object, names: Sequence[str]) -> tuple[ControlCurves, float] | None:
    """Return the controls that move, at every key and scene frame, and the first one's frame."""
    scene = scene_of(source)
    keyed = [c for p in face_parts(source) if has_shapes(p) for c in action_curves(key_of(p))]
    whole = np.arange(scene.frame_start, scene.frame_end + 1.0)
    frames = np.concatenate([whole, *map(key_frames, keyed)])
    # Between keys outside the scene's range too, since they may be joined by curves.
    frames = np.unique(np.r_[frames, np.arange(np.ceil(frames.min()), frames.max())].round(3))
    frames = frames[np.r_[True, np.diff(frames) > 0.011]]  # Blender merges nearer keys
    timing = Timing.of(scene, float(frames[0]))
    curves = read_played_curves(source, names, (frames - frames[0]) / timing.fps, timing)
    if not np.ptp(curves.values, axis=0).any():
        return None
    used = np.flatnonzero(curves.values.any(axis=0))
    kept = tuple(names[column] for column in used)
    return ControlCurves(kept, curves.times, curves.values[:, used]), float(frames[0])


def binding_places(transfer: Transfer, binding: MarkerBinding) -> Floats:
    """Return where the source's markers (M, 3) fall on the target's neutral."""
    source = transfer.source
    if binding.vertex_count != len(source.neutral.positions):
        raise FacewrightError(
            f"'{source.name}' has changed since its markers were bound. Bind them again, or turn "
            "off Marker Binding."
        )
    rest = binding.points.sample(source.neutral.positions)
    return transfer.markers(binding.points, rest[None])[0].sample(transfer.target.positions)


def moved_binding(
    face: Object, transfer: Transfer, binding: MarkerBinding, places: Floats
) -> MarkerBinding:
    """Return the binding on the new rig, whose parts are only those that got shapes."""
    parts = face_parts(face)
    mesh, turn = read_neutral(parts, placements(face, parts)), transfer.correspondence.to_target
    points = NearestSurface(mesh.positions, mesh.triangles).query(places)[0]
    return replace(
        binding,
        points=points,
        anchors=points.sample(mesh.positions),
        neutral=turn.apply(binding.neutral),
        scale=binding.scale * turn.scale,
        vertex_count=len(mesh.positions),
    )


def played_sequence(scene: Scene, player: Object) -> MeshSequence:
    """Return the mesh and its parts over the scene's frames, without subdivision."""
    if player.type != "MESH":
        raise FacewrightError(f"'{player.name}' is not a mesh. Choose an animated mesh.")
    parts = face_parts(player)

    def read(frames: Sequence[int]) -> Frames:
        with frame_kept(scene):
            for number in frames:
                scene.frame_set(scene.frame_start + number)
                yield np.concatenate([_played(part) for part in parts])

    (first,) = read([0])
    mesh = replace(read_neutral(parts, placements(player, parts)), positions=first)
    count = scene.frame_end - scene.frame_start + 1
    return MeshSequence(mesh, count, Timing.of(scene).fps, read, player.name)


def write_cache_steps(
    path: Path, target: Target, blocks: Iterable[Floats], count: int
) -> Steps[None]:
    """Write blocks of the target's offsets as positions in the head object's own space."""
    shape, done = (count, len(target.mesh.positions), 3), 0
    with TemporaryFile() as scratch:  # the writer cannot pause for progress, so frames wait here
        frames = np.memmap(scratch, np.float32, "w+", shape=shape)
        for block in blocks:
            frames[done : done + len(block)] = _in_face_space(target, block)
            done += len(block)
            yield Progress(done / count, "Moving frames")
        write_pc2(path, frames[:, None], *shape[:2])


def add_player(target: Target, path: Path, start_frame: float) -> Object:
    """Add the head and its parts as one mesh that plays the cache, beside the head."""
    face = target.face
    mesh = replace(target.mesh, positions=_in_face_space(target, np.zeros(3)))
    data = build_mesh(mesh, face.name)
    join_materials(data, [*target.parts, *target.mirrored])
    player = bpy.data.objects.new(f"{face.name} Performance", data)
    player.matrix_world, player[PERFORMANCE] = face.matrix_world, True
    player.location.x += 1.2 * np.ptp(
        transformed(np.array(face.matrix_world), mesh.positions)[:, 0]
    )
    cache: Any = player.modifiers.new("Performance", "MESH_CACHE")
    cache.cache_format, cache.frame_start = "PC2", start_frame
    cache.filepath = str(path)
    if bpy.data.filepath:
        with suppress(ValueError):  # on another drive
            cache.filepath = bpy.path.relpath(str(path))
    scene_of(face).collection.objects.link(player)
    return player


def _in_face_space(target: Target, offsets: Floats) -> Floats:
    return transformed(np.linalg.inv(target.to_rig[0]), target.mesh.positions + offsets)


def _played(part: Object) -> Floats:
    with only_modifiers(part, _PLAYING):
        return transformed(np.array(part.matrix_world), evaluated_positions(part))
