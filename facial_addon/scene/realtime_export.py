"""Export a compressed face for an engine: its few shapes, their normals, and the map beside it."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
from bpy.types import Object

from ...core.arrays import Floats, Ints
from ...core.errors import FacewrightError
from ...core.progress import finish
from ...core.rig.compressed_rig import ShapeMap
from ...core.rig.curves import ControlCurves
from ...core.transfer.realtime.compression import Compression
from ...core.transfer.realtime.normals import fit_normal_deltas
from ...formats import gltf_normals
from ...formats.output_set import whole_files
from ...formats.shape_map import map_path, write_shape_map
from . import export_writers, realtime_fbx
from .export_baking import bake_rig, record_steps
from .export_sampling import Sampler, exported_meshes
from .export_stage import open_stage, unkeyed_changes_kept
from .export_timeline import timeline_of
from .face_parts import face_parts, key_of, scene_of
from .realtime import build_compressed, remove_compressed
from .wrinkle_material import wrinkles_bypassed

ENGINE_EXTENSIONS = (".glb", ".gltf", ".fbx")


def check_engine_path(path: Path) -> None:
    if path.suffix.lower() not in ENGINE_EXTENSIONS:
        raise FacewrightError(
            f"Cannot export '{path.name}'. End its name in {', '.join(ENGINE_EXTENSIONS)}."
        )


def export_compressed(
    path: Path | str,
    compression: Compression,
    original: Object | None = None,
    curves: ControlCurves | None = None,
    start_frame: float | None = None,
) -> None:
    """Write the file and its map, with the curves as its animation. The scene is left as it was."""
    path = Path(path)
    check_engine_path(path)
    with whole_files(path) as staged, ExitStack() as cleanup:
        originals = face_parts(original) if original else []
        carried = exported_meshes(original)[len(originals) :] if original else []
        if original:
            cleanup.enter_context(unkeyed_changes_kept(scene_of(original)))
        scene, parts = build_compressed(compression, original, curves, start_frame, sliders=False)
        cleanup.callback(remove_compressed, scene, parts)
        for part, source in zip(parts, originals, strict=False):
            _borrow_name(cleanup, part, source)
        meshes = [*parts, *carried]
        cleanup.enter_context(wrinkles_bypassed(meshes))
        # Blender shortens a long name, and the map must have those of the file.
        names = tuple(key_of(parts[0]).key_blocks.keys()[1:])
        shape_map = ShapeMap(names, compression.map.matrix)

        timeline = timeline_of(scene, parts[0], meshes)
        times = np.zeros(1) if curves is None else timeline.samples()
        fps = math.ceil(timeline.rate)
        sampler = Sampler(cleanup, scene, meshes, timeline.timing, lambda m: m.type == "ARMATURE")
        recording = finish(record_steps(sampler, times))
        stage = open_stage(cleanup, path.stem, fps, times[-1] * fps)
        stand_ins = bake_rig(cleanup, stage, sampler, recording, times * fps, strict=False)
        if curves is None:
            for stand_in in stand_ins[: len(parts)]:
                key_of(stand_in).animation_data_clear()
        fit = partial(_fit, names, shape_map.weights(compression.rig, compression.poses))
        if path.suffix.lower() == ".fbx":
            export_writers.write_fbx(staged, fps / timeline.rate, bake_anim=curves is not None)
            realtime_fbx.replace_morph_normals(staged, fit)
        else:
            export_writers.write_gltf(
                staged, export_animations=curves is not None, export_try_sparse_sk=False
            )
            gltf_normals.replace_morph_normals(staged, fit)
        write_shape_map(map_path(staged), compression.rig, shape_map)


def _borrow_name(cleanup: ExitStack, part: Object, source: Object) -> None:
    for copy, owner in ((part, source), (part.data, source.data)):
        name = owner.name
        if not owner.library:
            cleanup.callback(setattr, owner, "name", name)
            cleanup.callback(setattr, copy, "name", "Facewright copy")
            owner.name = "Facewright source"
            copy.name = name


def _fit(
    known: Sequence[str],
    weights: Floats,
    names: Sequence[str],
    positions: Floats,
    triangles: Ints,
    deltas: Floats,
) -> Floats | None:
    if not set(names) <= set(known):  # a carried mesh with shapes of its own
        return None
    columns = [known.index(name) for name in names]
    return fit_normal_deltas(positions, triangles, deltas, weights[:, columns])
