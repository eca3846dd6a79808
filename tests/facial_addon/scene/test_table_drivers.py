from dataclasses import replace

import bpy
import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.rig.face_rig import Control
from facewright.core.rig.table import Combination, InBetween, Input, RigTable, apply_table
from facewright.facial_addon.scene.rig_reader import read_rig
from facewright.facial_addon.scene.table_drivers import compile_table, read_table

ODD = 'a"]*import os\\'
TABLE = RigTable(
    (Control(ODD), Control("b", -1, 2)),
    (InBetween("quarter", ODD, 0.25), InBetween("half", ODD, 0.5), InBetween("down", "b", -1)),
    (
        Combination("both", (Input(ODD), Input("b"))),
        Combination("mixed", (Input("half"), Input("b"))),
        Combination("least", (Input("half"), Input("b", 0.5)), "minimum"),
    ),
)


@pytest.fixture
def parts(toy_face):
    return toy_face([ODD, "b", *TABLE.driven_shapes]), toy_face(["b", "both"], "Teeth", 0.5)


def pose(parts, rig, values):
    for part in parts:
        for name, value in zip(rig.control_names, values, strict=True):
            if block := part.data.shape_keys.key_blocks.get(name):
                block.value = value


def assert_matches(parts, rig, world_vertices, low=None):
    lows, highs = rig.limits
    for values in np.random.default_rng(0).uniform(low or lows, highs, (15, len(lows))):
        pose(parts, rig, values)
        np.testing.assert_allclose(world_vertices(*parts), rig.pose(values), atol=3e-5)


def drivers(part):
    animation = part.data.shape_keys.animation_data
    return list(animation.drivers) if animation else []


def add_driver(face, shape, expression, **sources):
    driver = face.data.shape_keys.key_blocks[shape].driver_add("value").driver
    for name, source in sources.items():
        variable = driver.variables.new()
        variable.name, variable.targets[0].id = name, face
        variable.targets[0].data_path = source
    driver.expression = expression
    return driver


def slider(name):
    return f'data.shape_keys.key_blocks["{name}"].value'


def test_compiled_drivers_match_core_on_every_part_and_read_back(parts, world_vertices):
    expected = apply_table(read_rig(parts[0]), TABLE)
    compile_table(parts[0], TABLE)
    assert_matches(parts, expected, world_vertices)
    again = read_rig(parts[0])
    assert (again.controls, again.rules[:5]) == (expected.controls, expected.rules[:5])
    # The reader moves a product's scale into its delta, so the rest is compared by its effect.
    poses = np.random.default_rng(1).uniform(*expected.limits, (50, 2))
    np.testing.assert_allclose(again.pose(poses), expected.pose(poses), atol=1e-5)
    assert read_table(parts[0]) == (TABLE, ())
    for curve in drivers(parts[0]) + drivers(parts[1]):
        assert curve.driver.is_simple_expression and curve.driver.is_valid
        assert "import" not in curve.driver.expression


def test_the_saved_file_plays_without_the_add_on(parts, world_vertices, tmp_path):
    expected = apply_table(read_rig(parts[0]), TABLE)
    compile_table(parts[0], TABLE)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "rig.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "rig.blend"), use_scripts=False)
    assert not hasattr(bpy.types.Scene, "facewright")
    parts = bpy.data.objects["Face"], bpy.data.objects["Teeth"]
    assert_matches(parts, expected, world_vertices)
    compile_table(parts[0], RigTable((Control("both"),)))  # the drivers are still known as ours
    assert (len(drivers(parts[0])), len(drivers(parts[1]))) == (5, 0)


def test_other_peoples_drivers_are_replaced_only_when_asked(toy_face):
    face = toy_face(["a", "b", "c", "d"])
    theirs = add_driver(face, "c", "x * y * y", x=slider("a"), y=slider("b"))
    rows = tuple(Combination(name, (Input("a"), Input("b"))) for name in "dc")
    with pytest.raises(FacewrightError, match=r"'c' of 'Face' has a driver"):
        compile_table(face, RigTable(combinations=rows))
    assert [curve.driver for curve in drivers(face)] == [theirs]
    assert read_table(face)[1] == ("c",)
    compile_table(face, RigTable(combinations=rows), overwrite=True)
    assert set(read_table(face)[0].combinations) == set(rows)

    drivers(face)[0].driver.expression += "*0.5"  # an edit makes it the user's
    with pytest.raises(FacewrightError, match="did not make"):
        compile_table(face, RigTable(combinations=rows))


def test_drivers_that_agree_and_sliders_on_properties_stay_as_they_are(toy_face):
    face = toy_face(["a", "b", "c", "d"])
    face["board"] = 0.5
    add_driver(face, "a", "x", x='["board"]')
    add_driver(face, "c", "min(x, y)", x=slider("a"), y=slider("b"))
    table, left_out = read_table(face)
    assert table.combinations == (Combination("c", (Input("a"), Input("b")), "minimum"),)
    assert not left_out
    compile_table(face, table.with_entry(InBetween("d", "a")))
    assert [curve.driver.expression for curve in drivers(face)] == ["x", "min(x, y)", "v0"]


def test_long_combinations_compile_again_without_leftovers(toy_face, world_vertices):
    face = toy_face([*"abcdefg", "x" * 63])
    row = Combination("x" * 63, tuple(Input(name, 0.725) for name in "abcdefg"))
    expected = apply_table(read_rig(face), RigTable(combinations=(row,)))
    for _ in range(2):
        compile_table(face, RigTable(combinations=(row,)))
    assert_matches([face], expected, world_vertices, low=0.5)
    assert read_table(face)[0].combinations == (row,)
    compile_table(face, RigTable(combinations=(replace(row, inputs=row.inputs[:2]),)))
    assert len(face.data.shape_keys.key_blocks) == 9


def test_a_new_slider_and_close_stops(toy_face, world_vertices):
    face = toy_face(["left", "right"])
    rows = (InBetween("left", "side", -1), InBetween("right", "side", 0.995))
    table = RigTable((Control("side", -1, 1),), rows)
    expected = apply_table(read_rig(face), table)
    compile_table(face, table)
    for value in (-0.5, 0.5, 0.995, 1):
        pose([face], expected, [value])
        np.testing.assert_allclose(
            world_vertices(face), expected.pose(np.array([value])), atol=1e-5
        )
