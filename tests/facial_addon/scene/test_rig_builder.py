from dataclasses import replace

import bpy
import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.rig.face_rig import Control
from facewright.core.rig.rules import Ramp, ShapeRule
from facewright.facial_addon.scene.rig_builder import build_face
from facewright.facial_addon.scene.rig_reader import read_rig

KNOTS = tuple(np.linspace(0, 1, 13))
WAVY = tuple(np.sin(5 * np.array(KNOTS)))


@pytest.fixture
def rig(toy_face):
    box = toy_face("abcdef")
    plain = read_rig(box)
    bpy.data.objects.remove(box)
    return replace(
        plain,
        controls=(Control('a"]*x\\'), Control("side", -1, 2), Control("Basis")),
        shape_names=('a"]*x\\', "half", "side", "both", "least", "long"),
        rules=(
            ShapeRule((Ramp(0),)),
            ShapeRule((Ramp(0, (0, 0.5, 1), (0, 1, 0)),)),
            ShapeRule((Ramp(1, (-1, 0), (1, 0)),)),
            ShapeRule((Ramp(0), Ramp(1))),
            ShapeRule((Ramp(2), Ramp(1, (-1, 0, 0.5), (0.3, 0, 1))), "minimum"),
            ShapeRule((Ramp(0, KNOTS, WAVY), Ramp(2, KNOTS, WAVY))),
        ),
    )


def test_blender_matches_the_rig_with_native_drivers_and_reads_back(rig, world_vertices):
    face = build_face(rig, "Built")
    key, again = face.data.shape_keys, read_rig(face)
    np.testing.assert_allclose(world_vertices(face), rig.neutral.positions, atol=1e-6)
    assert again.controls == rig.controls
    for pose in np.random.default_rng(0).uniform(*rig.limits, (20, 3)):
        for name, value in zip(rig.control_names, pose, strict=True):
            key.key_blocks[name].value = value
        np.testing.assert_allclose(world_vertices(face), rig.pose(pose), atol=1e-5)
        np.testing.assert_allclose(again.pose(pose), rig.pose(pose), atol=3e-4)
    for curve in key.animation_data.drivers:
        assert curve.driver.is_simple_expression and curve.driver.is_valid


@pytest.mark.parametrize("control", [Control("x" * 64), Control("wide", 0, 100)])
def test_what_blender_cannot_hold_is_refused_before_building(rig, control):
    with pytest.raises(FacewrightError, match=control.name):
        build_face(replace(rig, controls=(*rig.controls[:2], control)), "Built")
    assert not bpy.data.objects
