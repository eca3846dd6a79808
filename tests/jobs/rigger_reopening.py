"""Runs in a Blender that has opened the rigger's file: play it, render it, and say what is on."""

import json
import sys
from pathlib import Path

import bpy
import numpy as np

folder, scene = Path(bpy.data.filepath).parent, bpy.context.scene
played = []
for frame in np.load(folder / "played.npz")["frames"]:
    scene.frame_set(int(frame))
    mesh = scene.objects["head"].evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    played.append([vertex.co[:] for vertex in mesh.vertices])
np.save(folder / "replayed.npy", played)
scene.render.filepath = str(folder / "reopened.png")
bpy.ops.render.render(write_still=True)
found = {
    "add_on": any("facewright" in name for name in sys.modules),
    "auto_run": bpy.context.preferences.filepaths.use_scripts_auto_execute,
    "blocked": bpy.app.autoexec_fail,
    "loose_images": [i.name for i in bpy.data.images if i.filepath and not i.packed_file],
}
(folder / "reopened.json").write_text(json.dumps(found))
