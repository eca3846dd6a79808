"""A drag's whole mouse move, against Blender re-evaluating the mesh for the same poses.

Run with `python -m facewright.benchmarks.mouse_move`. Times are the processor's. Nothing is drawn.
On Linux it keeps to one core: on more, Blender's idle workers spin while Python runs, which adds
over half to every time and counts the solve twice. `--all-cores` measures it that way.
"""

import os
import sys
import time
from collections.abc import Callable
from typing import Any

import bpy
import numpy as np
from bpy.types import Object
from threadpoolctl import threadpool_limits

from .. import register, unregister
from ..core.arrays import Floats
from ..core.geometry.surface_points import SurfacePoints
from ..core.rig.face_rig import FaceRig
from ..core.solve.drag.settings import DragSettings
from ..facial_addon.drag_session import DragSession
from ..facial_addon.scene.face_parts import key_of
from ..facial_addon.scene.live_pose import Preview, set_pose
from .drag_scenes import PINS, ict_with_shapes, pinned_face
from .reference_data import ict_rig
from .timing import at_most

MOVES, ROUNDS = 60, 5
TARGET = 1.5


def _timed(work: Callable[..., Any], *arguments: Any, draw: Any = None) -> tuple[float, Any]:
    began = time.process_time()
    result = work(*arguments)
    graph = bpy.context.evaluated_depsgraph_get()
    if draw:
        draw(graph)
    return 1000 * (time.process_time() - began), result


def _mean_time(show: Callable[[Floats], Any], rows: Floats) -> float:
    _timed(show, rows[0] / 2)
    return float(np.mean([_timed(show, row)[0] for row in rows]))


def _dragged(face: Object, vertex: int, path: Floats) -> tuple[dict[str, float], Floats]:
    """Drag as the modal operator and its overlay do. Return the times, and the poses."""
    point, poses = SurfacePoints.at_vertices(np.array([vertex])), []
    start, session = _timed(DragSession, face, point, DragSettings())
    assert len(session.pins.pins) == PINS

    def move(translation: Floats) -> None:
        poses.append(session.move(translation).controls)

    draw = session.locations
    start += _timed(move, path[0] / 2, draw=draw)[0]
    moving = float(np.mean([_timed(move, translation, draw=draw)[0] for translation in path]))
    finish = _timed(session.finish)[0]
    times = {"start, with the first move": start, "mouse move": moving, "finish": finish}
    return times, np.array(poses[1:])


def _by_drivers(face: Object, poses: Floats) -> float:
    """Only the keys that change are driven, without Python, from one array set in one call."""
    changing = np.flatnonzero(np.ptp(poses, axis=0))
    board = bpy.data.objects.new("Board", None)
    board["values"] = [0.0] * len(changing)
    drivers = key_of(face).animation_data_create().drivers
    for place, control in enumerate(changing):
        curve: Any = drivers.new(f"key_blocks[{1 + control}].value")  # found sooner than by name
        curve.keyframe_points.clear()
        curve.driver.type = "SUM"
        target = curve.driver.variables.new().targets[0]
        target.id, target.data_path = board, f'["values"][{place}]'

    def show(pose: Floats) -> None:
        board["values"][:] = pose[changing].tolist()
        board.update_tag()

    mean = _mean_time(show, poses)
    shown = key_of(face).evaluated_get(bpy.context.evaluated_depsgraph_get()).key_blocks
    assert np.allclose([block.value for block in shown[1:]], poses[-1], atol=1e-6)
    key_of(face).animation_data_clear()
    bpy.data.objects.remove(board)
    return mean


def _by_setting(face: Object, poses: Floats) -> float:
    def show(pose: Floats) -> None:
        key_of(face).key_blocks.foreach_set("value", np.append(0, pose).astype(np.float32))
        key_of(face).update_tag()

    return _mean_time(show, poses[:: MOVES // 6])


def _by_preview(face: Object, rig: FaceRig, poses: Floats) -> float:
    with Preview(face, rig.control_names) as preview:
        return _mean_time(preview.show, poses)


def compare(rig: FaceRig) -> bool:
    face, vertex = pinned_face(rig)
    outward = np.sign(rig.neutral.positions[vertex, 0])
    along = np.linspace(0, 1, MOVES + 1)[1:, None]  # an arc: out toward the cheek, and then up
    path = along * [0.006 * outward, 0, -0.003] + along**2 * [0, 0.006, 0]
    rounds = []
    for _ in range(ROUNDS):
        _timed(set_pose, face, rig.control_names, np.zeros(len(rig.controls)))
        times, poses = _dragged(face, vertex, path)
        times["Blender, keys driven from an object"] = _by_drivers(face, poses)
        times["Blender, sliders set"] = _by_setting(face, poses)
        times["our preview alone"] = _by_preview(face, rig, poses)
        rounds.append(times)
    best = {name: min(times[name] for times in rounds) for name in rounds[0]}
    active = np.count_nonzero(poses, axis=1).mean()
    print(f"{rig.name}: {len(rig.neutral.positions):,} vertices, {active:.0f} keys active")
    first = {"first start, reading the rig": rounds[0]["start, with the first move"]}
    for name, milliseconds in (first | best).items():
        print(f"  {name:<44}{milliseconds:>12.2f} ms")
    move = best["mouse move"]
    print(f"  {'updates a second':<44}{1000 / move:>12.0f}")
    print(f"  {'mouse move / our preview alone':<44}{move / best['our preview alone']:>12.2f}")
    cheapest = min(value for name, value in best.items() if name.startswith("Blender"))
    return at_most("mouse move / Blender's cheapest", move / cheapest, TARGET)


def main() -> int:
    register()
    try:
        with threadpool_limits(1):
            met = [compare(ict_rig()), *(compare(ict_with_shapes(n)) for n in (600, 800))]
    finally:
        unregister()
    return 0 if all(met) else 1


if __name__ == "__main__":
    if sys.platform == "linux" and "--all-cores" not in sys.argv:
        first, *others = os.sched_getaffinity(0)
        if others:  # Blender counted the cores on import, so start again
            os.sched_setaffinity(0, {first})
            os.execv(sys.executable, sys.orig_argv)
    status = main()
    sys.stdout.flush()
    os._exit(status)  # bpy 4.5 can hang in its own shutdown
