from dataclasses import replace

import bpy
import numpy as np
import pytest

from facewright.facial_addon.scene.rig_builder import build_mesh
from facewright.facial_addon.scene.scans import add_scan, read_scan_set
from facewright.sample_scenes.scans import sample_scans


@pytest.mark.parametrize("unit", [0.01, 0.001])
def test_a_head_in_another_unit_shrinks_with_its_parts_and_scans(operators, world_vertices, unit):
    scans = sample_scans()
    head, eye, wall = (
        bpy.data.objects.new(name, build_mesh(replace(scans.neutral, positions=points), name))
        for name, points in (
            ("Head", scans.neutral.positions / unit),
            ("Eye", scans.neutral.positions / unit / 10),
            ("Wall", (scans.neutral.positions + 1) / unit),
        )
    )
    for each in (head, eye, wall):
        bpy.context.scene.collection.objects.link(each)
    bpy.context.view_layer.objects.active = head
    add_scan(head, "smile", scans.positions[4] / unit)
    head.parent = wall
    assert not operators.scale_to_life_size.poll()  # whatever carries it decides its size
    head.parent = None

    operators.scale_to_life_size()
    assert np.allclose(world_vertices(head), scans.neutral.positions, atol=1e-6)
    assert np.allclose(world_vertices(eye), scans.neutral.positions / 10, atol=1e-6)
    assert np.allclose(read_scan_set(head).positions[0], scans.positions[4], atol=1e-6)
    assert wall.scale.x == 1
    assert not operators.scale_to_life_size.poll()
