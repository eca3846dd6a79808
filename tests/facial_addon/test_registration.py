import subprocess
import sys
from dataclasses import asdict

import bpy
import pytest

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


def test_an_operator_that_suggests_a_file_warns_before_replacing_it(operators):
    from facewright.operators.base import FileOperator

    kinds = (getattr(bpy.types, f"FACEWRIGHT_OT_{name}") for name in dir(operators))
    kinds = [kind for kind in kinds if issubclass(kind, FileOperator)]
    writers = [kind for kind in kinds if kind.suggested_name is not FileOperator.suggested_name]
    assert len(writers) > 20
    for name in (kind.bl_idname.partition(".")[2] for kind in writers):
        assert "check_existing" in getattr(operators, name).get_rna_type().properties, name


@pytest.mark.skipif(bpy.app.version < (4, 5), reason="earlier versions flag no path")
def test_every_path_in_the_sidebar_may_be_relative_to_the_file(operators):
    pointers = [
        each for each in bpy.types.Scene.bl_rna.properties if "facewright" in each.identifier
    ]
    fields = [field for each in pointers for field in each.fixed_type.properties]
    paths = [field for field in fields if field.subtype in ("FILE_PATH", "DIR_PATH")]
    assert len(paths) > 10
    assert [path.name for path in paths if not path.is_path_supports_blend_relative] == []
