from dataclasses import replace

import numpy as np
import pytest

from facewright.formats.mesh_file import write_mesh_file
from facewright.tests.registration_fixtures import face

bpy = pytest.importorskip("bpy")


def add(name, mesh):
    from facewright.facial_addon.scene.rig_builder import build_mesh

    made = bpy.data.objects.new(name, build_mesh(mesh, name))
    bpy.context.scene.collection.objects.link(made)
    bpy.context.view_layer.objects.active = made
    return made


def error(head, name):
    from facewright.facial_addon.scene.scans import read_scan_set

    found = read_scan_set(head, [name]).positions[0]
    return np.linalg.norm(found - face(20, smile=1).positions, axis=1).mean()


def in_world(owner, point):
    from mathutils import Vector

    bpy.context.view_layer.update()
    return np.array(owner.matrix_world @ Vector(point))


def test_a_selected_scan_with_landmarks_becomes_a_scan_and_is_laid_on_the_head(operators):
    from facewright.facial_addon.scene.scans import source_object

    raw, head = add("smile", face(58, smile=1)), add("Head", face(20))
    raw.location, raw.rotation_euler, raw.scale = (3, 1, 0), (1, 2, 0), (100, 100, 100)
    head.location, head.rotation_euler = (0, 0, 1.6), (1.5, 0, 0)
    with pytest.raises(RuntimeError, match="Select the raw scans"):
        operators.register_scans()
    for owner, mesh in ((head, face(20)), (raw, face(20, smile=1))):
        bpy.context.view_layer.objects.active = owner
        for point in mesh.positions[23::31]:
            bpy.context.scene.cursor.location = in_world(owner, point)
            operators.add_scan_landmark()
    with pytest.raises(RuntimeError, match="to 'Head' first"):
        operators.add_scan_landmark()
    raw.select_set(True)
    assert operators.register_scans() == {"FINISHED"}
    assert error(head, "smile") < 0.0005
    assert source_object(head, "smile") == raw
    assert in_world(raw, (0, 0, 0.1)) == pytest.approx(in_world(head, (0, 0, 0.1)), abs=0.0005)


def test_files_use_the_shape_keys_and_a_broken_one_is_skipped(operators, tmp_path):
    from facewright.facial_addon.scene.scans import scan_names

    head, scan = add("Head", face(20)), face(58, smile=1)
    head.shape_key_add()
    head.shape_key_add().data.foreach_set("co", face(20, smile=2).positions.ravel())
    write_mesh_file(tmp_path / "smile.ply", replace(scan, positions=scan.positions * 1000))
    (tmp_path / "broken.obj").write_text("v 0 0 0\n")
    bpy.context.scene.facewright_register.settings.subdivisions = 1
    assert operators.register_scan_files(directory=str(tmp_path)) == {"FINISHED"}
    assert scan_names(head) == ("smile",)
    assert error(head, "smile") < 0.0001
    assert len(bpy.data.objects["smile detailed"].data.vertices) == 39**2


def test_a_frame_gives_the_bound_face_markers_that_it_shows():
    from facewright.core.errors import FacewrightError
    from facewright.core.geometry.surface_points import SurfacePoints
    from facewright.core.markers.take import MarkerTake
    from facewright.core.solve.binding import MarkerBinding, Role
    from facewright.facial_addon.scene.scan_registration import marker_landmarks

    names, rest = tuple("abcdef"), np.arange(18.0).reshape(6, 3)
    frames = np.stack([rest, rest + 1])[:, ::-1].copy()
    frames[1, 0] = np.nan
    take = MarkerTake.measured(names[::-1], frames, 30)
    roles, points = np.array([Role.HEAD] + [Role.FACE] * 5), SurfacePoints.at_vertices(np.arange(6))
    binding = MarkerBinding(
        *(names, roles, points, rest, rest, 2.0, np.ones(6), np.zeros(6, bool), 1.0, 0, "take", 6)
    )
    found = marker_landmarks(take, binding, 1)
    assert found.names == tuple("bcde")
    assert found.on_scan == pytest.approx(2 * (rest[1:5] + 1))
    with pytest.raises(FacewrightError, match="from 0 to 1"):
        marker_landmarks(take, binding, 2)
