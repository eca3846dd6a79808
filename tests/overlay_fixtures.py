"""What the tests of pose correctives and baked layers share. Importing this imports bpy."""

import json
import subprocess
import sys

import bpy
import numpy as np

from facewright.facial_addon.scene.export_sampling import world_positions
from facewright.facial_addon.scene.timing import go_to_frame

_REPLAY = """
import bpy, json, os, sys, numpy as np
path, names, frames, out = json.loads(sys.argv[1])
bpy.ops.wm.open_mainfile(filepath=path, use_scripts=False)
rows = []
for frame in frames:
    bpy.context.scene.frame_set(frame)
    graph = bpy.context.evaluated_depsgraph_get()
    shown = [bpy.data.objects[n].evaluated_get(graph) for n in names]
    rows.append([(each.matrix_world @ v.co)[:] for each in shown for v in each.data.vertices])
np.save(out, rows)
os._exit(0)
"""


def shown(*objects, frame=None):
    """Return Blender's evaluated vertices in the world."""
    if frame is not None:
        go_to_frame(bpy.context.scene, frame)
    graph = bpy.context.evaluated_depsgraph_get()
    return np.concatenate([world_positions(each.evaluated_get(graph)) for each in objects])


def gap(first, second):
    return np.linalg.norm(first - second, axis=-1).max()


def replayed(folder, objects, frames):
    """Return the vertices (F, V, 3) in a Blender that has no add-on and runs no scripts."""
    path, out = str(folder / "saved.blend"), str(folder / "replayed.npy")
    bpy.ops.wm.save_as_mainfile(filepath=path, copy=True)
    job = json.dumps([path, [each.name for each in objects], list(frames), out])
    subprocess.run([sys.executable, "-c", _REPLAY, job], check=True, timeout=120)
    return np.load(out)


def inventory():
    """Return all that an overlay could leave behind."""
    keys = [each.data.shape_keys for each in bpy.data.objects if each.type == "MESH"]
    return (
        [(each.name, sorted(each.keys()), bool(each.animation_data)) for each in bpy.data.objects],
        [bpy.data.actions.keys(), bpy.data.meshes.keys(), bpy.data.scenes.keys()],
        [key and key.key_blocks.keys() for key in keys],
        [key and key.animation_data and len(key.animation_data.drivers) for key in keys],
    )
