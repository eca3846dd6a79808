"""How far each export, imported again, is from the solved face. Needs bpy.

python -m facewright.benchmarks.export_round_trip
"""

import math
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import bpy
import numpy as np
from scipy.spatial import cKDTree

from ..core.arrays import Floats
from ..facial_addon.scene import files
from ..facial_addon.scene.export import export_animation
from ..facial_addon.scene.fcurves import action_curves
from ..formats.pc2 import read_pc2
from ..formats.takes import read_take
from ..sample_scenes.take import sample_take
from .export_scenes import excerpt, solved_character, solved_sample
from .reference_data import DATA

KINDS = (".glb", ".fbx", ".usdc", ".abc", ".pc2")


class RoundTrip(NamedTuple):
    at_samples: float  # millimeters, the worst vertex
    at_frames: float
    duration: float  # seconds
    motion: (
        float  # millimeters that the solved face moves, to show that there was something to keep
    )
    warnings: tuple[str, ...]


def vertices_at(objects: Sequence[Any], frame: float) -> Floats:
    """Return the objects' evaluated vertices in the world, in millimeters."""
    scene: Any = bpy.context.scene
    scene.frame_set(math.floor(frame), subframe=frame % 1)
    parts = []
    for each in objects:
        evaluated = each.evaluated_get(bpy.context.evaluated_depsgraph_get())
        local = np.empty((len(evaluated.data.vertices), 3), np.float32)
        evaluated.data.vertices.foreach_get("co", local.ravel())
        matrix = np.array(evaluated.matrix_world)
        parts.append(local @ matrix[:3, :3].T + matrix[:3, 3])
    return 1000 * scene.unit_settings.scale_length * np.concatenate(parts)


def round_trip(meshes: Sequence[Any], times: Floats, path: Path, stride: int = 1) -> RoundTrip:
    """Export the first mesh's face, whose take has these times, and import it in a new file."""
    scene: Any = bpy.context.scene
    kind, fps, start = path.suffix, scene.render.fps / scene.render.fps_base, scene.frame_start
    warnings = export_animation(scene, meshes[0], path)
    for modifier in (modifier for mesh in meshes for modifier in mesh.modifiers):
        modifier.show_viewport = modifier.type != "SUBSURF" or kind == ".abc"
    samples = np.append(times[:-1:stride], times[-1])
    checked = np.append(samples, np.arange(0, times[-1] * fps, stride) / fps)
    wanted = [vertices_at(meshes, start + time * fps) for time in checked]

    rate = scene.render.fps, scene.render.fps_base
    scene = files.new_scene()
    if kind not in (".glb", ".gltf"):  # whose importer misreads `fps_base`
        scene.render.fps, scene.render.fps_base = rate
    duration = _import(path, scene)
    fps = scene.render.fps / scene.render.fps_base
    imported = [each for each in scene.objects if each.type == "MESH" and each.visible_get()]
    errors = []
    for time, expected in zip(checked, wanted, strict=True):
        found = vertices_at(imported, time * fps)
        # glTF splits and reorders vertices, so each is compared with its nearest, both ways.
        pairs = ((found, expected), (expected, found))
        errors.append(max(cKDTree(one).query(other)[0].max() for one, other in pairs))
    motion = float(np.linalg.norm(np.array(wanted) - wanted[0], axis=2).max())
    at_samples, at_frames = max(errors[: len(samples)]), max(errors[len(samples) :])
    return RoundTrip(at_samples, at_frames, duration, motion, warnings)


def main() -> int:
    from .timing import at_most  # which needs packages that the round trip itself does not

    cases = [("sample head, simulated take", solved_sample, sample_take())]
    if (real := DATA / "markers" / "optitrack_sing.c3d").is_file():
        cases.append((f"character, {real.name}", solved_character, excerpt(read_take(real), 600)))
    met = []
    for title, build, take in cases:
        with TemporaryDirectory() as folder:
            names = [mesh.name for mesh in build(files.new_scene(), take)]
            files.save_blend(saved := Path(folder, "solved.blend"))
            for kind in KINDS:
                files.open_rig(saved)
                meshes, path = [bpy.data.objects[n] for n in names], Path(folder, f"out{kind}")
                result = round_trip(meshes, take.times, path, stride=7)
                print(f"{title}, {kind}, {path.stat().st_size / 1e6:.0f} MB: {result}")
                drift = 1000 * abs(result.duration - take.times[-1])
                met.append(at_most("error at samples, mm", result.at_samples, 0.05))
                met.append(at_most("error in duration, ms", drift, 0.2))
                if kind != ".pc2":  # which holds only the take's samples
                    met.append(at_most("error at scene frames, mm", result.at_frames, 0.05))
            files.new_scene()
    return 0 if all(met) else 1


def _import(path: Path, scene: Any) -> float:
    """Import the file with time zero at frame 0, and return its duration."""
    if path.suffix == ".pc2":
        for each in path.parent.glob(f"{path.stem}*.pc2"):
            cache = read_pc2(each)
            mesh = bpy.data.meshes.new(each.stem)
            mesh.vertices.add(cache.positions.shape[1])
            scene.collection.objects.link(holder := bpy.data.objects.new(each.stem, mesh))
            player: Any = holder.modifiers.new("Cache", "MESH_CACHE")
            player.cache_format, player.filepath = "PC2", str(each)
            player.frame_scale = 1 / cache.frame_step
        frames = (len(cache.positions) - 1) * cache.frame_step
    elif path.suffix == ".abc":
        # The importer gives the file's span only in whole frames, so make those short.
        rate, scene.render.fps = scene.render.fps, 10_000
        bpy.ops.wm.alembic_import(filepath=str(path), as_background_job=False)
        frames, scene.render.fps = (scene.frame_end - scene.frame_start) * rate / 10_000, rate
        for modifier in (modifier for each in scene.objects for modifier in each.modifiers):
            modifier.use_vertex_interpolation = True  # off by default in Blender 5
    else:
        if path.suffix == ".fbx":
            bpy.ops.import_scene.fbx(filepath=str(path), anim_offset=0)
        elif path.suffix in (".glb", ".gltf"):
            bpy.ops.import_scene.gltf(filepath=str(path), disable_bone_shape=True)
        else:
            bpy.ops.wm.usd_import(filepath=str(path))
        owners = bpy.data.shape_keys or scene.objects  # a face may have only bones
        curves = [curve for owner in owners for curve in action_curves(owner)]
        frames = float(np.ptp([curve.range()[:] for curve in curves]))
    return float(frames * scene.render.fps_base / scene.render.fps)


if __name__ == "__main__":
    sys.exit(main())
