"""The levels of detail of `facewright compress` that are bones in place of shapes."""

from pathlib import Path
from typing import Any

import numpy as np

from ..core.progress import finish
from ..core.rig.curves import ControlCurves
from ..core.transfer.realtime.skin import played_weights
from ..core.transfer.realtime.skin_report import BoneLevel, shape_poses
from ..formats.skin_stream import EXTENSION, skin_stream_steps
from .paths import extension
from .rigs import OpenRig


def stream_path(path: Path) -> Path:
    return path.with_suffix(EXTENSION)


def describe_bones(level: BoneLevel) -> tuple[str, dict[str, Any]]:
    """Return the level's line of the report, and its figures."""
    figures = {
        "bones": level.skinning.bone_count,
        "bytes": level.skin_bytes,
        "animation_bytes": level.animation_bytes,
        "mean_mm": 1000 * level.mean_error,
        "worst_mm": 1000 * level.worst_error,
        "stream_bytes": level.stream_bytes,
        "streamed_mean_mm": 1000 * level.streamed_mean_error,
        "streamed_worst_mm": 1000 * level.streamed_worst_error,
    }
    line = (
        f"{figures['bones']} bones: {figures['mean_mm']:.3f} mm mean, "
        f"{figures['worst_mm']:.2f} mm at worst; "
        f"{(level.skin_bytes + level.animation_bytes) / 1e6:.1f} MB. With a stream of "
        f"{level.stream_bytes / 1e6:.1f} MB, {figures['streamed_worst_mm']:.2f} mm at worst"
    )
    return line, figures


def write_bones(
    path: Path, opened: OpenRig, level: BoneLevel, take: ControlCurves | None
) -> tuple[list[Path], tuple[str, ...]]:
    """Write the skinned face, playing the take or else a shape a frame, and its stream."""
    import bpy

    from ..facial_addon.scene import decomposed, export, face_parts, files
    from ..facial_addon.scene.timing import Timing

    rig, original = opened.rig, opened.face
    scene = face_parts.scene_of(original) if original else files.new_scene()
    timing, weights = Timing.of(scene), played_weights(rig, take.values if take else None)
    times = take.times if take else np.arange(len(weights)) / timing.fps
    frames = timing.frames(times)
    replaced = face_parts.face_parts(original) if original else []
    replaced += face_parts.meshes_beside(original, replaced) if original else []
    face: Any = decomposed.build_decomposed(scene, rig, level.skinning, frames, original)
    scene.frame_end = int(np.ceil(frames[-1]))
    if take is None:
        decomposed.name_poses(face.parent, rig.shape_names, scene.frame_start)
    if original:
        face.parent.matrix_world = face_parts.rig_to_world(original).T.tolist()
        bpy.data.batch_remove(replaced)
    warnings: tuple[str, ...] = ()
    if extension(path) == ".blend":
        files.save_blend(path)
    else:
        warnings = export.export_animation(scene, face, path)
    finish(skin_stream_steps(stream_path(path), level.skinning, shape_poses(rig, weights), times))
    return [path, stream_path(path)], warnings
