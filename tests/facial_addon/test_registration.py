import subprocess
import sys
from dataclasses import asdict

import bpy

from facewright.core.solve.settings import SolveSettings
from facewright.facial_addon.settings_properties import setting_values

SCRIPT = """
import sys, bpy, facewright
for _ in range(2):
    facewright.register()
    facewright.register()
    assert not bpy.ops.facewright.solve_take.poll()
    facewright.unregister()
    facewright.unregister()
    assert not hasattr(bpy.context.scene, "facewright")
assert "scipy" not in sys.modules
"""


def test_registering_is_repeatable_and_loads_no_scipy():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr.decode()


def test_the_panel_has_every_setting_at_its_default(operators):
    values = setting_values(bpy.context.scene.facewright.settings)
    for stage, defaults in asdict(SolveSettings()).items():
        assert values[stage] == {k: v for k, v in defaults.items() if not isinstance(v, tuple)}
