"""Native playback of a pose-space deformer on the ICT head, against its plain shape keys.

Both play the same real iPhone take. The scans are of a simulated actor.
Run with `python -m facewright.benchmarks.deformer_playback`.
"""

import os
import sys
import time
from typing import Any

import bpy
import numpy as np

from ..core.deform.training import train_deformer
from ..facial_addon.scene.deformer_rig import add_key_handles, build_rig, key_markers
from ..facial_addon.scene.deformer_rig_parts import (
    PULL,
    correction_modifier,
    marker_bones,
    rig_record,
)
from ..facial_addon.scene.export_sampling import world_positions
from ..facial_addon.scene.face_parts import key_of, value_path
from ..facial_addon.scene.fcurves import ensure_curve, set_keys, start_action
from ..facial_addon.scene.files import new_scene
from ..facial_addon.scene.rig_builder import build_face
from .reference_data import live_link_controls
from .simulated_actor import ict_actor, marker_places, simulate_scans
from .timing import at_most

EXAMPLES, MARKERS, FRAMES, REPEATS = 60, 150, 60, 3


def main() -> bool:
    actor = ict_actor()
    markers = marker_places(actor, MARKERS)
    deformer = train_deformer(simulate_scans(actor, EXAMPLES).aligned, markers)
    take = live_link_controls(actor.rig)
    controls = take[np.linspace(0, len(take) - 1, FRAMES).astype(int)]
    frames = np.arange(FRAMES) + 1.0

    plain = new_scene()
    key = key_of(build_face(actor.rig, "Plain"))
    start_action(key, "Take", ())
    for name, values in zip(actor.rig.control_names, controls.T, strict=True):
        set_keys(ensure_curve(key, value_path(name)), frames, values)
    rigged: Any = bpy.data.scenes.new("Rigged")
    with bpy.context.temp_override(scene=rigged, view_layer=rigged.view_layers[0]):
        if bpy.context.window:
            bpy.context.window.scene = rigged
        head = build_face(actor.rig, "Head")
        head.shape_key_clear()
        began = time.process_time()
        armature = build_rig(head, deformer)
        print(f"  Building the rig took {time.process_time() - began:.1f} s")
        poses = np.concatenate([actor.pose_points(controls, markers), deformer.example_markers])
        key_markers(head, np.arange(len(poses)) / rigged.render.fps, poses, "Take")

        def played(frame: int) -> Any:
            rigged.frame_set(frame + 1)
            return world_positions(head.evaluated_get(rigged.view_layers[0].depsgraph))

        def worst(first: int, wanted: Any) -> float:
            gaps = (played(first + at) - mesh for at, mesh in enumerate(wanted))
            return 1000 * max(float(np.linalg.norm(gap, axis=1).max()) for gap in gaps)

        met = at_most("From core in the take, mm", worst(0, deformer.deform(poses[:FRAMES])), 0.01)
        met &= at_most("From the scans, mm", worst(FRAMES, deformer.scans.positions), 0.01)
        record = rig_record(armature)
        print(
            f"  The bones alone miss the scans by {1000 * record['mean_error']:.2f} mm on average "
            f"and {1000 * record['worst_error']:.1f} mm at most"
        )

        def ratio(label: str) -> float:
            pairs = [(_milliseconds(plain), _milliseconds(rigged)) for _ in range(REPEATS)]
            keys, ours = np.min(pairs, axis=0)
            print(f"  {label:<44}{ours:>9.1f} ms a frame; shape keys {keys:.1f} ms")
            return float(ours / keys)

        met &= at_most("Times the cost of shape keys", ratio("Marker rig"), 10)
        add_key_handles(head, deformer)
        for bone in marker_bones(armature):
            bone[PULL] = 1.0
        armature.update_tag()
        ratio("With key handles, and every marker pulled")
        correction_modifier(head).show_viewport = False
        ratio("Bones alone, with key handles")
    return met


def _milliseconds(scene: Any) -> float:
    """Return a frame's processor time, summed over all of Blender's threads."""
    scene.frame_set(FRAMES)
    began = time.process_time()
    for frame in range(FRAMES):
        scene.frame_set(frame + 1)
    return 1000 * (time.process_time() - began) / FRAMES


if __name__ == "__main__":
    status = 0 if main() else 1
    sys.stdout.flush()
    os._exit(status)  # bpy 4.5 can hang in its own shutdown
