"""Run by test_extension_zip.py: install ZIP, solve the sample scene, and write REPORT."""

import importlib.util
import json
import sys
from pathlib import Path

import bpy
import numpy as np

archive, report_path = sys.argv[1:]
importable_before = [name for name in ("scipy", "facewright") if importlib.util.find_spec(name)]

bpy.ops.extensions.package_install_files(
    filepath=archive, repo="user_default", enable_on_install=True
)
module = "bl_ext.user_default.facewright"
try:
    bpy.ops.facewright.open_sample_scene()
    bpy.ops.facewright.solve_take()

    scene = bpy.context.scene
    keys = bpy.context.object.data.shape_keys.key_blocks
    values = []
    for frame in range(scene.frame_start, scene.frame_end, 10):
        scene.frame_set(frame)
        values.append([key.value for key in keys])

    report = {
        "importable_before": importable_before,
        "facewright": sys.modules[module].__file__,
        "scipy": sys.modules["scipy"].__file__,
        "numpy": np.__file__,
        "largest_swing": np.ptp(values, axis=0).max(),
    }
    Path(report_path).write_text(json.dumps(report))
finally:
    # bpy 4.5 hangs at exit while a class is registered.
    bpy.ops.preferences.addon_disable(module=module)
