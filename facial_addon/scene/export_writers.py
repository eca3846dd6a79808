"""Blender's own exporters, each set up to keep a baked stage's times and shapes."""

import re
import shutil
from itertools import count
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Scene

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from .files import failure_reason


def write_gltf(path: Path, **options: Any) -> None:
    """Write the keys as they are. The stage's rate must be whole: glTF misreads `fps_base`."""
    _run(
        bpy.ops.export_scene.gltf,
        path,
        export_format="GLB" if path.suffix.lower() == ".glb" else "GLTF_SEPARATE",
        export_texture_dir=_texture_folder(path),
        use_active_scene=True,
        export_animation_mode="ACTIVE_ACTIONS",
        export_nla_strips_merged_animation_name=path.stem,
        export_force_sampling=False,  # sampling visits only whole frames
        export_optimize_animation_size=False,
        export_all_influences=True,
        **options,
    )


def write_fbx(path: Path, frame_step: float, **options: Any) -> None:
    _run(
        bpy.ops.export_scene.fbx,
        path,
        add_leaf_bones=False,
        use_mesh_modifiers=False,
        bake_anim_step=frame_step,
        bake_anim_simplify_factor=0.0,
        bake_anim_use_all_actions=False,
        bake_anim_use_nla_strips=False,
        path_mode="COPY",
        embed_textures=True,
        **options,
    )


def write_alembic(path: Path, stage: Scene) -> None:
    _run(
        bpy.ops.wm.alembic_export,
        path,
        start=stage.frame_start,
        end=stage.frame_end,
        init_scene_frame_range=False,
        as_background_job=False,
        face_sets=True,
        normals=False,  # they would be stored for every corner of every sample
        orcos=False,
    )


def write_usd(path: Path, time_codes: Floats, fps: float) -> None:
    """Write the stage's frames 0, 1, 2... and then move them to these time codes."""
    for each in bpy.context.scene.objects:
        if each.type == "ARMATURE":
            _tell_apart(each.data.bones)
        elif each.data.shape_keys:
            _tell_apart(each.data.shape_keys.key_blocks)
    _run(bpy.ops.wm.usd_export, path, export_animation=True, allow_unicode=True)
    if expose := getattr(bpy.utils, "expose_bundled_modules", None):  # from Blender 4.4
        expose()
    from pxr import Sdf, UsdUtils  # type: ignore[import-not-found]

    layer = Sdf.Layer.OpenAsAnonymous(str(path))
    paths: list[Any] = []
    layer.Traverse(layer.pseudoRoot.path, paths.append)
    for attribute in filter(lambda found: found.IsPropertyPath(), paths):
        frames = layer.ListTimeSamplesForPath(attribute)
        values = [layer.QueryTimeSample(attribute, frame) for frame in frames]
        for frame in reversed(frames):
            layer.EraseTimeSample(attribute, frame)
        for frame, value in zip(frames, values, strict=True):
            layer.SetTimeSample(attribute, float(time_codes[round(frame)]), value)
    layer.timeCodesPerSecond = layer.framesPerSecond = fps
    layer.startTimeCode, layer.endTimeCode = float(time_codes[0]), float(time_codes[-1])
    # A folder named just "textures" may be the user's own.
    if (textures := path.with_name("textures")).is_dir():
        _name_packed_images(textures)
        folder = textures.rename(path.with_name(_texture_folder(path))).name
        UsdUtils.ModifyAssetPaths(layer, lambda old: old.replace("./textures/", f"./{folder}/", 1))
    if not layer.Export(str(path)):
        raise FacewrightError(f"Cannot write '{path.name}'. Check that the disk has room.")


def _tell_apart(items: Any) -> None:
    """Rename shapes or bones, such as "eye.L" beside "eye_L", that USD would spell the same."""
    spellings = [(item, re.sub(r"\W|^(?=\d)", "_", item.name)) for item in items]
    taken, seen = {spelling for _, spelling in spellings}, set()
    for item, spelling in sorted(spellings, key=lambda pair: pair[0].name != pair[1]):
        if spelling in seen:
            numbered = (f"{spelling}_{number}" for number in count(2))
            item.name = next(name for name in numbered if name not in taken)
            taken.add(item.name)
        seen.add(spelling)


def _name_packed_images(folder: Path) -> None:
    """Blender writes a packed image under its name when packed, and refers to its present one."""
    for image in bpy.data.images:
        if len(image.packed_files) == 1 and image.filepath:
            written = folder / bpy.path.basename(image.packed_files[0].filepath)
            wanted = folder / bpy.path.basename(image.filepath)
            if written.is_file() and not wanted.exists():
                shutil.copyfile(written, wanted)


def _texture_folder(path: Path) -> str:
    return f"{path.stem}_textures"


def _run(exporter: Any, path: Path, **options: Any) -> None:
    # Some exporters change an extension that is not in lower case.
    written = path.with_suffix(path.suffix.lower())
    try:
        finished = "FINISHED" in exporter(filepath=str(written), **options)
    except AttributeError:
        raise FacewrightError(
            f"Blender's {written.suffix} exporter is off. Enable it in Preferences > Add-ons."
        ) from None
    except RuntimeError as error:
        reason = failure_reason(error)
        raise FacewrightError(f"Blender could not export '{path.name}': {reason}.") from error
    if not finished or not written.is_file():
        raise FacewrightError(f"Blender could not export '{path.name}'. See its console.")
    written.replace(path)
