"""Export an animated face: glTF, FBX and USD as shapes and bones, Alembic and PC2 as points.

The face is sampled in one temporary scene and rebuilt in another, which Blender's exporters write.
"""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import bpy
import numpy as np
from bpy.types import Modifier, Object, Scene

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from ...core.progress import Progress, Steps, finish, portion
from ...formats.output_set import whole_files
from ...formats.pc2 import write_pc2_steps
from . import export_writers as writers
from .deformer_rig_parts import has_rig, in_marker_rig, is_marker_armature
from .export_baking import add_stand_in, bake_rig, key_shape, record_steps
from .export_sampling import Sampler, deforming_armature, exported_meshes, world_positions
from .export_stage import check_length, open_stage, unkeyed_changes_kept
from .export_timeline import Timeline, timeline_of
from .face_parts import check_face, scene_of
from .finishing.baking import add_finishing_shapes
from .finishing.installed import is_finishing
from .key_shapes import clear_shape_keys
from .timing import go_to_frame
from .wrinkle_material import wrinkles_bypassed
from .wrinkle_record import is_wrinkle_masks

_GLTF, _USD = (".glb", ".gltf"), (".usd", ".usda", ".usdc")
EXPORT_EXTENSIONS = (*_GLTF, ".fbx", *_USD, ".abc", ".pc2")

_TOLERANCE = 4e-5  # meters; this leaves room for the file's rounding within 0.05 mm
_MAX_MULTIPLE = 8  # of the take's rate, in formats that need even spacing
_CHEAP_BYTES = 200_000_000
_CHECKED_POSES = 12


def check_exportable(path: Path | str) -> None:
    """Refuse a kind of file that this Blender cannot write."""
    kind = Path(path).suffix.lower()
    if kind not in EXPORT_EXTENSIONS:
        raise FacewrightError(
            f"Cannot export '{Path(path).name}'. End its name in {', '.join(EXPORT_EXTENSIONS)}."
        )
    built: Any = bpy.app.build_options
    if (kind in _USD and not built.usd) or (kind == ".abc" and not built.alembic):
        raise FacewrightError(
            f"This Blender was built without {'USD' if kind in _USD else 'Alembic'}. "
            "Export glTF, FBX or PC2, or use a Blender from blender.org."
        )


def export_animation(scene: Scene, face: Object, path: Path | str) -> tuple[str, ...]:
    """Write the face's present animation in the format that the path names, and return warnings.

    The file's time zero is the take's first sample. The scene is left as it was.
    """
    return finish(export_animation_steps(scene, face, Path(path)))


def export_animation_steps(scene: Scene, face: Object, path: Path) -> Steps[tuple[str, ...]]:
    """Nothing yields once the stage is open, since the window then shows another scene."""
    kind = path.suffix.lower()
    check_exportable(path)
    if not has_rig(face):
        check_face(face)
    for view_layer in scene_of(face).view_layers:
        if (active := view_layer.objects.active) and active.mode == "EDIT":
            raise FacewrightError(f"'{active.name}' is in Edit Mode. Leave it, then export.")
    meshes = exported_meshes(face)
    timeline = timeline_of(scene, face, meshes)
    write = {".pc2": _export_pc2, ".abc": _export_alembic}.get(kind, _export_rig)
    with whole_files(path) as staged, unkeyed_changes_kept(scene), ExitStack() as cleanup:
        cleanup.enter_context(wrinkles_bypassed(meshes))
        return tuple((yield from write(cleanup, scene, meshes, timeline, staged)))


def _export_rig(
    cleanup: ExitStack, scene: Scene, meshes: Sequence[Object], timeline: Timeline, path: Path
) -> Steps[list[str]]:
    kind, fps = path.suffix.lower(), timeline.timing.fps
    sampler = Sampler(cleanup, scene, meshes, timeline.timing, _is_skin)
    finished = None
    if any(_becomes_shapes(each) for mesh in meshes for each in mesh.modifiers):
        finished = Sampler(cleanup, scene, meshes, timeline.timing, _is_baked)
    warnings = _left_out(meshes)
    times, stage_fps = timeline.all_times(), math.ceil(timeline.rate)
    if kind == ".fbx":
        multiple = yield from _rate_multiple(finished or sampler, timeline, warnings)
        # Blender's importer mistimes a file whose rate is not whole, so keys go between frames.
        times, stage_fps = timeline.samples(multiple), math.ceil(timeline.rate * multiple)
    # The USD exporter visits only whole frames, so each time gets one, and is moved afterward.
    frames = np.arange(len(times), dtype=float) if kind in _USD else times * stage_fps
    check_length(frames[-1])
    recording = yield from portion(record_steps(sampler, times), 0, 0.5)
    yield Progress(0.5, "Writing the file")
    stage = open_stage(cleanup, path.stem, stage_fps, frames[-1])
    # Blender's glTF and USD importers clamp weights, and USD has no rule for a vertex with no bone.
    stand_ins = bake_rig(cleanup, stage, sampler, recording, frames, strict=kind != ".fbx")
    warnings += _added_shapes(meshes, stand_ins)
    warnings += _baking_errors(stage, sampler, stand_ins, times, frames)
    if finished:
        add = partial(key_shape, cleanup, frames)
        warnings += add_finishing_shapes(stage, (sampler, finished), stand_ins, times, frames, add)
    if kind in _USD:
        writers.write_usd(path, times * fps, fps)
    elif kind in _GLTF:
        writers.write_gltf(path)
    else:
        writers.write_fbx(path, frames[1])
    return warnings


def _export_alembic(
    cleanup: ExitStack, scene: Scene, meshes: Sequence[Object], timeline: Timeline, path: Path
) -> Steps[list[str]]:
    warnings: list[str] = []
    samplers = [Sampler(cleanup, scene, [mesh], timeline.timing, lambda _: True) for mesh in meshes]
    multiple = _aligned_multiple(timeline, sum(len(each.positions(0.0)) for each in samplers))
    if multiple is None:
        cages = Sampler(cleanup, scene, meshes, timeline.timing, _is_not_subdivision)
        multiple = yield from _rate_multiple(cages, timeline, warnings)
        warnings.append(
            "The scene's frames fall between the file's samples. If you import it in Blender, "
            "see that Vertex Interpolation is on in its cache modifier."
        )
    times = timeline.samples(multiple)
    scratch = Path(cleanup.enter_context(TemporaryDirectory(dir=path.parent)))
    check_length(len(times) - 1)
    for index, sampler in enumerate(samplers):
        # Playing a cache moves whatever the modifiers do onto the stage's own clock.
        caching = _write_cache(scratch / f"{index}.pc2", sampler, times, timeline, 1.0)
        yield from portion(caching, 0.5 * index / len(meshes), 0.5 * (index + 1) / len(meshes))
    yield Progress(0.5, "Writing the file")
    stage = open_stage(cleanup, path.stem, timeline.rate * multiple, len(times) - 1)
    for index, (mesh, sampler) in enumerate(zip(meshes, samplers, strict=True)):
        evaluated = sampler.evaluated(mesh)
        data = bpy.data.meshes.new_from_object(evaluated)
        stand_in = add_stand_in(cleanup, stage, mesh, data)
        clear_shape_keys(stand_in)
        if evaluated.matrix_world.is_negative:
            data.flip_normals()
        player: Any = stand_in.modifiers.new("Cache", "MESH_CACHE")
        player.cache_format, player.filepath = "PC2", str(scratch / f"{index}.pc2")
    writers.write_alembic(path, stage)
    return warnings


def _export_pc2(
    cleanup: ExitStack, scene: Scene, meshes: Sequence[Object], timeline: Timeline, path: Path
) -> Steps[list[str]]:
    warnings, used = [], set()
    for index, mesh in enumerate(meshes):
        target = path
        if mesh != meshes[0]:
            name = bpy.path.clean_name(mesh.name)
            while name.lower() in used:
                name += "_"
            used.add(name.lower())
            target = path.with_stem(f"{path.stem}.{name}")
            warnings.append(f"PC2 holds one mesh, so '{mesh.name}' is in '{target.name}'.")
        sampler = Sampler(cleanup, scene, [mesh], timeline.timing, _is_not_subdivision)
        caching = _write_cache(target, sampler, timeline.samples(), timeline, sampler.meters)
        yield from portion(caching, index / len(meshes), (index + 1) / len(meshes))
    return warnings


def _write_cache(
    path: Path, sampler: Sampler, times: Floats, timeline: Timeline, unit: float
) -> Steps[None]:
    if not (count := len(sampler.positions(0.0))):
        raise FacewrightError(
            f"A modifier leaves '{sampler.meshes[0].name}' no vertices. Turn that modifier off."
        )
    blocks = (_positions(sampler, time, count)[None] / unit for time in times)
    start, fps = timeline.timing
    yield from write_pc2_steps(path, blocks, len(times), count, start, times[1] * fps)


def _positions(sampler: Sampler, time: float, count: int) -> Floats:
    if len(positions := sampler.positions(time)) != count:
        raise FacewrightError(
            f"A modifier changes the number of vertices of '{sampler.meshes[0].name}' or its parts "
            f"at {time:.2f} s, which a point cache cannot hold. Turn that modifier off."
        )
    return positions


def _is_baked(modifier: Modifier) -> bool:
    return _is_skin(modifier) or _becomes_shapes(modifier)


def _is_skin(modifier: Modifier) -> bool:
    return modifier.type == "ARMATURE" and not _becomes_shapes(modifier)


def _becomes_shapes(modifier: Any) -> bool:
    """A file gives a mesh one skeleton, so a marker rig on a body cannot stay bones."""
    if not in_marker_rig(modifier):
        return is_finishing(modifier)
    skeleton = deforming_armature(modifier.id_data)
    return skeleton is not None and not is_marker_armature(skeleton)


def _is_not_subdivision(modifier: Modifier) -> bool:
    return modifier.type not in ("SUBSURF", "MULTIRES")


def _aligned_multiple(timeline: Timeline, vertex_count: int) -> int | None:
    """Return a multiple of the take's rate with a sample at every scene frame, if one is cheap."""
    size = 12 * vertex_count * timeline.sample_count
    for multiple in range(1, min(max(_CHEAP_BYTES // max(size, 1), 1), _MAX_MULTIPLE) + 1):
        places = timeline.between * timeline.rate * multiple
        if np.abs(places - np.round(places)).max(initial=0.0) < 0.01:
            return multiple
    return None


def _rate_multiple(sampler: Sampler, timeline: Timeline, warnings: list[str]) -> Steps[int]:
    """Return the least multiple of the take's rate at which straight lines match scene frames."""
    count = len(sampler.positions(0.0))

    def error(time: float, multiple: int) -> float:
        rate = timeline.rate * multiple
        sample, share = divmod(time * rate, 1)
        before, after = (_positions(sampler, at / rate, count) for at in (sample, sample + 1))
        return _distance(before + share * (after - before), _positions(sampler, time, count))

    def measure(times: Floats, multiple: int) -> Steps[Floats]:
        found = np.zeros(len(times))
        for index, time in enumerate(times):
            yield Progress(0.0, "Choosing the file's rate")
            found[index] = error(time, multiple)
        return found

    errors = yield from measure(timeline.between, 1)
    worst = {1: errors.max(initial=0.0)}
    suspects = timeline.between[errors > _TOLERANCE / 2]
    for multiple in range(2, _MAX_MULTIPLE + 1):
        if worst[multiple - 1] > _TOLERANCE:
            worst[multiple] = (yield from measure(suspects, multiple)).max()
        else:
            break
    best = min(worst, key=worst.__getitem__)
    if worst[best] > _TOLERANCE:
        warnings.append(
            f"Between the take's samples, the file is up to {1000 * worst[best]:.2f} mm from the "
            "scene. glTF and USD can hold the scene's frames too."
        )
    return best


def _baking_errors(
    stage: Scene, sampler: Sampler, stand_ins: Sequence[Object], times: Floats, frames: Floats
) -> list[str]:
    """Compare the stand-ins with the face in a few poses, and name those that differ."""
    worst = dict.fromkeys(stand_ins, 0.0)
    for index in np.linspace(len(times) - 1, 0, _CHECKED_POSES).astype(int):
        sampler.go_to(times[index])
        go_to_frame(stage, frames[index])
        graph = bpy.context.evaluated_depsgraph_get()
        for mesh, stand_in in zip(sampler.meshes, stand_ins, strict=True):
            wanted = sampler.meters * world_positions(sampler.evaluated(mesh))
            error = _distance(world_positions(stand_in.evaluated_get(graph)), wanted)
            worst[stand_in] = max(worst[stand_in], error)
    return [
        f"'{stand_in.name}' differs from the scene by {1000 * error:.2f} mm or more: this format "
        "has no Preserve Volume, bendy bones, envelopes, second armature or shear. Alembic has."
        for stand_in, error in worst.items()
        if error > _TOLERANCE
    ]


def _left_out(meshes: Sequence[Object]) -> list[str]:
    warnings = []
    for mesh in meshes:
        left = [each for each in mesh.modifiers if each.show_viewport and not _is_baked(each)]
        left = [each for each in left if not is_wrinkle_masks(each)]
        if any(map(in_marker_rig, left)):
            warnings.append(
                f"'{mesh.name}' is exported with its marker bones alone, as a plain skinned mesh. "
                "Alembic and PC2 hold the scans' corrections too."
            )
        if names := [f"'{each.name}'" for each in left if not in_marker_rig(each)]:
            warnings.append(
                f"'{mesh.name}' is exported as its cage, without {', '.join(names)}, so that its "
                "shapes survive. Alembic keeps modifiers."
            )
    return warnings


def _added_shapes(meshes: Sequence[Object], stand_ins: Sequence[Object]) -> list[str]:
    added = {
        f"'{block.name}'": None
        for mesh, stand_in in zip(meshes, stand_ins, strict=True)
        if (key := mesh.data.shape_keys)
        for block in stand_in.data.shape_keys.key_blocks[len(key.key_blocks) :]
    }
    if not added:
        return []
    return [f"Weights below 0 or above 1 are played by added shapes: {', '.join(added)}."]


def _distance(first: Floats, second: Floats) -> float:
    return math.sqrt(((first - second) ** 2).sum(axis=1).max(initial=0.0))
