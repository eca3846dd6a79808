"""Skin decomposition beside Dem Bones: the ICT head playing a real Live Link take.

Both get the same frames, bone count and influences, on one thread. Dem Bones runs with its
default iterations and keeps its weights unrounded; ours are rounded to 8 bits.
Its defaults include a penalty on translations that costs it much accuracy on a face, and it
fits the whole head poorly, so it also runs without that penalty, and on the face alone.
Its better run counts.
Give bone counts as arguments to measure others than 32.
"""

import sys
import time
from collections.abc import Sequence
from importlib import import_module

import numpy as np
from threadpoolctl import threadpool_limits

from ..core.arrays import Floats
from ..core.geometry.mesh import Mesh
from ..core.progress import finish
from ..core.transfer.realtime.skin import SkinSettings, decompose_skin, solve_bones
from ..core.transfer.realtime.skin_report import bone_level_steps
from .reference_data import DATA, ICT_FRONT_VERTICES, ict_rig, range_of_motion
from .timing import at_least, at_most

_FRAMES = 100
_LEVELS = (16, 32, 64)


def dem_bones(
    neutral: Mesh, poses: Floats, settings: SkinSettings, penalized: bool
) -> tuple[Floats, int, float]:
    """Return Dem Bones' version of the poses, the bones that it kept, and its processor time."""
    solver = import_module("py_dem_bones").DemBones()
    frames, vertices, _ = poses.shape
    solver.nV, solver.nF, solver.nS = vertices, frames, 1
    solver.nB, solver.nnz = settings.bones, settings.influences
    solver.fStart, solver.subjectID = np.array([0, frames], np.int32), np.zeros(frames, np.int32)
    solver.u, solver.v = neutral.positions.T, poses.transpose(0, 2, 1).reshape(-1, vertices)
    if not penalized:
        solver.transAffine = 0.0
    polygons = np.split(neutral.corner_vertices, np.cumsum(neutral.polygon_sizes)[:-1])
    solver.fv = [polygon.tolist() for polygon in polygons]
    with threadpool_limits(1):  # only now is its OpenMP loaded
        began = time.process_time()
        solver.compute()
        seconds = time.process_time() - began
    points = np.column_stack([neutral.positions, np.ones(vertices)])
    spread = (solver.get_weights().T[:, :, None] * points[:, None]).reshape(vertices, -1)
    played = spread @ solver.m.reshape(frames, 4, -1)[:, :3].transpose(0, 2, 1)
    if not np.isclose(np.sqrt(((played - poses) ** 2).sum(axis=2).mean()), solver.rmse(), 1e-3, 0):
        raise RuntimeError("Dem Bones' own error disagrees with our reading of its result.")
    return played, solver.nB, seconds


def main(counts: Sequence[int]) -> int:
    """Print the figures; return 1 if a target is missed."""
    if not DATA.is_dir():
        print("The reference data is absent: set FACEWRIGHT_DATA to its folder.")
        return 1
    rig = ict_rig(arkit_only=True)
    take = range_of_motion(rig)
    stride = len(take) // _FRAMES
    poses, unseen = (rig.pose(take[first::stride][:_FRAMES]) for first in (0, stride // 2))
    print(f"The whole head and all {len(take)} frames; errors are over the vertices that move")
    for count in _LEVELS:
        level = finish(bone_level_steps(rig, take, SkinSettings(count)))
        print(
            f"  {count} bones: mean {1000 * level.mean_error:.3f} mm, worst "
            f"{1000 * level.worst_error:.2f}, {level.animation_bytes // len(take):,} bytes a frame;"
            f" with the stream {1000 * level.streamed_mean_error:.3f} and "
            f"{1000 * level.streamed_worst_error:.3f}, {level.stream_bytes // len(take):,} more"
        )
    met = []
    for count in counts:
        for title, mesh in (("ICT face", _front(rig.neutral)), ("Whole ICT head", rig.neutral)):
            vertices = len(mesh.positions)
            print(f"{title}: {vertices} vertices, {_FRAMES} frames, {count} bones, 4 influences")
            met += _compare(mesh, poses[:, :vertices], unseen[:, :vertices], SkinSettings(count))
    return 0 if all(met) else 1


def _compare(mesh: Mesh, poses: Floats, unseen: Floats, settings: SkinSettings) -> list[bool]:
    with threadpool_limits(1):
        began = time.process_time()
        skinning = decompose_skin(mesh, poses, settings)
        seconds = time.process_time() - began
    ours = _show(f"Facewright, {seconds:.1f} s", skinning.pose(skinning.transforms), poses)
    _show("Facewright, 100 other frames", skinning.pose(solve_bones(skinning, unseen)), unseen)
    errors, times = [], []
    for label, penalized in (("defaults", True), ("transAffine=0", False)):
        played, kept, spent = dem_bones(mesh, poses, settings, penalized)
        errors.append(_show(f"Dem Bones, {label}, {kept} bones, {spent:.1f} s", played, poses))
        times.append(spent)
    return [
        at_most("RMS error as a share of Dem Bones'", ours / min(errors), 1),
        at_least("times as fast as Dem Bones", min(times) / seconds, 1),
    ]


def _front(head: Mesh) -> Mesh:
    """Return the skin of the face, which is one connected piece."""
    starts = np.cumsum(head.polygon_sizes) - head.polygon_sizes
    kept = np.maximum.reduceat(head.corner_vertices, starts) < ICT_FRONT_VERTICES
    corners = head.corner_vertices[np.repeat(kept, head.polygon_sizes)]
    return Mesh(head.positions[:ICT_FRONT_VERTICES], head.polygon_sizes[kept], corners)


def _show(label: str, played: Floats, poses: Floats) -> float:
    errors = 1000 * np.linalg.norm(played - poses, axis=2)
    rms = float(np.sqrt((errors**2).mean()))
    print(f"  {label:<46}RMS {rms:.3f} mm, mean {errors.mean():.3f}, worst {errors.max():.2f}")
    return rms


if __name__ == "__main__":
    sys.exit(main([int(count) for count in sys.argv[1:]] or [32]))
