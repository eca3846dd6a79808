import bpy
import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.facial_addon.scene.face_parts import face_parts, rig_to_world, transformed
from facewright.facial_addon.scene.rig_reader import find_face, read_face, read_rig


def keys(face):
    return face.data.shape_keys.key_blocks


def drive(face, name, formula, inputs="ab", source=None):
    """Add a driver as a rigger would, reading the sliders through the object."""
    curve = keys(face)[name].driver_add("value")
    if formula.isupper():
        curve.driver.type = formula
    else:
        curve.driver.expression = formula
    for each in inputs:
        variable = curve.driver.variables.new()
        variable.name = each
        variable.targets[0].id = source or face
        variable.targets[0].data_path = f'data.shape_keys.key_blocks["{each}"].value'
    return curve


@pytest.fixture
def mismatch(world_vertices):
    """The furthest that Blender's vertices get from the rig's, over random poses."""

    def measure(face):
        (rig, warnings), parts = read_face(face), face_parts(face)
        assert not warnings
        worst = 0
        for pose in np.random.default_rng(1).uniform(*rig.limits, (25, len(rig.controls))):
            for part in parts:
                for name, value in zip(rig.control_names, pose, strict=True):
                    if name in keys(part):
                        keys(part)[name].value = value
            ours = transformed(rig_to_world(face), rig.pose(pose))
            worst = max(worst, np.abs(ours - world_vertices(*parts)).max())
        return worst

    return measure


def test_ranges_muting_relative_keys_and_masks(toy_face, mismatch):
    face = toy_face("abcd")
    keys(face)["a"].slider_min, keys(face)["a"].slider_max = -1, 2
    keys(face)["b"].relative_key = keys(face)["a"]
    face.vertex_groups.new(name="left").add([0, 1, 2], 0.4, "REPLACE")
    keys(face)["c"].vertex_group = "left"
    keys(face)["d"].mute, keys(face)["d"].value = True, 1
    rig = read_rig(face)
    assert rig.control_names == ("a", "b", "c")
    assert (rig.controls[0].minimum, rig.controls[0].maximum) == (-1, 2)
    assert mismatch(face) < 1e-6


@pytest.mark.parametrize(
    "formula",
    [
        *("a*b", "min(a, b)", "1-abs(2*a-1)", "a/0.3 if a < 0.3 else (1-a)/0.7"),
        *("smoothstep(0.2, 0.8, a) * b", "clamp(3*a) * lerp(1, 0.2, b)", "2*a - 0.5"),
        *("SUM", "MIN", "MAX", "AVERAGE"),
    ],
)
def test_drivers_become_rules(toy_face, mismatch, formula):
    face = toy_face()
    keys(face)["c"].slider_max = 2 if formula == "SUM" else 1
    drive(face, "c", formula)
    assert read_rig(face).control_names == ("a", "b")
    assert mismatch(face) < 3e-4


def test_a_bezier_driver_curve_and_a_chain(toy_face, mismatch):
    face = toy_face("abcd")
    curve = drive(face, "c", "AVERAGE", "a")
    for modifier in list(curve.modifiers):
        curve.modifiers.remove(modifier)
    curve.keyframe_points.clear()
    for point in [(0, 0), (0.4, 1), (1, 0)]:
        curve.keyframe_points.insert(*point)
    drive(face, "d", "c*b", "cb")
    assert read_rig(face).control_names == ("a", "b")
    assert mismatch(face) < 3e-4


@pytest.mark.parametrize(
    ("formula", "inputs"),
    [("abs(a-b)", "ab"), ("a*frame", "a"), ("a/b", "ab"), ("c", "c"), ("z", "z"), ("a*", "a")],
)
def test_other_drivers_are_left_out_by_name(toy_face, formula, inputs):
    face = toy_face()
    drive(face, "c", formula, inputs)
    rig, (warning,) = read_face(face)
    assert rig.shape_names == rig.control_names == ("a", "b")
    assert "'c'" in warning


def test_a_face_in_scaled_and_turned_parts(toy_face, mismatch, empty_scene):
    face, teeth = toy_face(), toy_face("ad", "Teeth", 0.3)
    lashes, neighbor = toy_face(["follow"], "Lashes", 0.2), toy_face("ab", "Neighbor", 0.9)
    drive(lashes, "follow", "b", "b", face)
    keys(teeth)["a"].slider_max = 0.5
    face.scale, face.rotation_euler, teeth.rotation_euler = (-2, 1, 3), (0.3, 0, 1), (1, 2, 3)
    neighbor.location.x = 4
    empty_scene.unit_settings.scale_length = 0.01
    bpy.context.view_layer.objects.active = teeth
    bpy.context.view_layer.update()
    assert find_face(bpy.context) == face
    assert face_parts(face) == [face, lashes, teeth]
    rig = read_rig(face)
    assert rig.control_names == ("a", "b", "c", "d")
    np.testing.assert_allclose(np.ptp(rig.neutral.positions[:8], axis=0), [0.02, 0.01, 0.03], 1e-5)
    outward = np.sum(rig.neutral.vertex_normals * rig.neutral.positions, axis=1)
    assert (outward > 0).all()
    assert mismatch(face) < 1e-5


def test_rig_space_does_not_move_with_the_head(toy_face):
    face = toy_face()
    before = read_rig(face)
    face.location, face.rotation_euler = (1, 2, 3), (0.5, 1, 2)
    np.testing.assert_allclose(read_rig(face).pose(np.ones(3)), before.pose(np.ones(3)), atol=1e-6)


def test_edit_mode_changes_are_read(toy_face):
    face = bpy.context.view_layer.objects.active = toy_face()
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.mesh.subdivide()
    assert len(read_rig(face).neutral.positions) == 26
    assert face.mode == "EDIT"


def test_unusable_objects_are_refused(toy_face, empty_scene):
    face = toy_face()
    face.data.shape_keys.use_relative = False
    with pytest.raises(FacewrightError, match="absolute"):
        read_rig(face)
    face.shape_key_clear()
    with pytest.raises(FacewrightError, match="no shape keys"):
        read_rig(face)
    with pytest.raises(FacewrightError, match="No mesh"):
        find_face(empty_scene)
    with pytest.raises(FacewrightError, match="not a mesh"):
        read_rig(bpy.data.objects.new("Empty", None))
