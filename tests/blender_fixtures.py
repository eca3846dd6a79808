"""Fixtures for tests in real Blender. Importing this does not import bpy."""

import numpy as np
import pytest

import facewright
from facewright.core.geometry.mesh import Mesh
from facewright.core.rig.face_rig import FaceRig


@pytest.fixture
def empty_scene():
    from facewright.facial_addon.scene.files import new_scene

    return new_scene()


@pytest.fixture
def operators(empty_scene):
    """`bpy.ops.facewright` after a bare `register()`. bpy 4.5 cannot exit while it is on."""
    import bpy

    facewright.register()
    yield bpy.ops.facewright
    facewright.unregister()


@pytest.fixture(scope="session")
def solved_sample(tmp_path_factory):
    """The sample scene, solved, as a .blend."""
    import bpy

    from facewright.facial_addon.scene import files

    path = tmp_path_factory.mktemp("solved") / "solved.blend"
    files.new_scene()
    facewright.register()
    try:
        bpy.ops.facewright.open_sample_scene()
        bpy.ops.facewright.solve_take()
        files.save_blend(path)
    finally:
        facewright.unregister()
    return path


@pytest.fixture
def toy_face(empty_scene):
    """Return a function that adds a box with a random shape key for each name."""
    from facewright.facial_addon.scene.rig_builder import build_face

    random = np.random.default_rng(0)
    quads = [0, 1, 3, 2, 4, 6, 7, 5, 0, 4, 5, 1, 2, 3, 7, 6, 0, 2, 6, 4, 1, 5, 7, 3]

    def add(shapes=("a", "b", "c"), name="Face", size=1.0):
        corners = size * (np.indices((2, 2, 2)).reshape(3, -1).T - 0.5)
        mesh = Mesh(corners, np.full(6, 4), np.array(quads))
        deltas = random.normal(0, 0.1 * size, (len(shapes), 8, 3))
        return build_face(FaceRig.linear(mesh, shapes, deltas), name)

    return add


@pytest.fixture
def world_vertices():
    """Return a function that gives Blender's evaluated vertices of objects, in the world."""
    import bpy

    def evaluate(*objects, frame=None):
        if frame is not None:
            bpy.context.scene.frame_set(int(frame), subframe=frame % 1)
        graph = bpy.context.evaluated_depsgraph_get()
        evaluated = [each.evaluated_get(graph) for each in objects]
        return np.array([e.matrix_world @ v.co for e in evaluated for v in e.data.vertices])

    return evaluate
