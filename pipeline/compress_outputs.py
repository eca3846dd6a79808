"""Writing one level of detail of `facewright compress`, with its map."""

from collections.abc import Sequence
from pathlib import Path

from ..core.rig.curves import ControlCurves
from ..core.transfer.realtime.compression import Compression
from ..formats.output import check_destination
from ..formats.output_set import whole_files
from ..formats.rig_file import write_compressed_rig, write_rig
from ..formats.scene_extensions import SCENE_EXTENSIONS
from ..formats.shape_map import map_path, write_shape_map
from .blender_access import require_bpy
from .compress_bones import stream_path
from .paths import check_output, extension
from .rigs import RIG_EXTENSIONS, OpenRig


def level_paths(path: Path, count: int) -> list[Path]:
    return [path, *(path.with_stem(f"{path.stem}_lod{number}") for number in range(1, count))]


def check_outputs(paths: Sequence[Path], shape_levels: int, used: Sequence[Path]) -> None:
    """Refuse now what could not be written. The paths of the bones' levels come last."""
    for number, path in enumerate(paths):
        if number < shape_levels:
            check_output(path, "a compressed rig", RIG_EXTENSIONS, used)
            check_output(map_path(path), "its map", [".json"], used)
        else:
            check_output(path, "bones", SCENE_EXTENSIONS, used)
            check_destination(stream_path(path))
        if extension(path) != ".npz":
            require_bpy(f"Writing '{path.name}'")


def write_level(
    path: Path, opened: OpenRig, result: Compression, take: ControlCurves | None
) -> tuple[list[Path], tuple[str, ...]]:
    """Return the files written, and warnings."""
    warnings: tuple[str, ...] = ()
    if extension(path) != ".npz":
        warnings = _write_scene(path, opened, result, take)
    else:
        with whole_files(path) as staged:
            if result.is_unchanged:
                write_rig(staged, result.rig)
            else:
                write_compressed_rig(staged, result.rig, result.map, result.deltas)
            write_shape_map(map_path(staged), result.rig, result.map)
    return [path, map_path(path)], warnings


def _write_scene(
    path: Path, opened: OpenRig, result: Compression, take: ControlCurves | None
) -> tuple[str, ...]:
    import bpy

    from ..facial_addon.scene import face_parts, files, realtime, realtime_export, results

    face, start = opened.face, None
    is_blend = extension(path) == ".blend"
    if is_blend and result.is_unchanged:
        scene, face = opened.in_scene()
        warnings = results.apply_curves(scene, face, take, None, path.stem) if take else ()
    else:
        warnings = realtime.skeleton_notes(face) if face else ()
        if face is None:
            files.new_scene()
        elif take is None:
            take, start = realtime.played_curves(face, result.rig) or (None, None)
        if not is_blend:
            realtime_export.export_compressed(path, result, face, take, start)
            return warnings
        scene, parts = realtime.build_compressed(result, face, take, start)
        if face is not None:
            realtime.replace_original(face, parts)
        else:
            home = face_parts.scene_in(bpy.context)
            home.collection.objects.link(parts[0])
            home.frame_end = scene.frame_end
            bpy.data.scenes.remove(scene)
    # Not staged in another folder, from which the paths of its textures would be counted.
    files.save_blend(path)
    write_shape_map(map_path(path), result.rig, result.map)
    return warnings
