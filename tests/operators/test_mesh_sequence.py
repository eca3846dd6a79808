import bpy
import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.rig.curves import ControlCurves
from facewright.facial_addon.scene.animation import read_curves, write_curves
from facewright.facial_addon.scene.files import new_scene
from facewright.facial_addon.scene.mesh_sequence import read_alembic
from facewright.facial_addon.scene.rig_builder import build_face
from facewright.facial_addon.scene.timing import Timing
from facewright.sample_scenes.head import sample_rig

NAMES, TIMES = ("jawOpen", "mouthSmileLeft", "eyeLookOutLeft"), np.arange(10) / 25
VALUES = 0.4 * (1 - np.cos(TIMES[:, None] * [8, 11, 6]))


def actor(scene):
    """A head that performs in frames 3 to 12 at 25 frames a second, while it is carried off."""
    scene.render.fps, scene.frame_start, scene.frame_end = 25, 3, 12
    face = build_face(sample_rig(), "Actor")
    write_curves(face, ControlCurves(NAMES, TIMES, VALUES), name="acting")
    for frame in (3, 12):
        face.location.x, face.rotation_euler.z = frame, frame / 20
        face.keyframe_insert("location", frame=frame)
        face.keyframe_insert("rotation_euler", frame=frame)
    return face


def assert_keyed(face, start):
    keyed = read_curves(face, NAMES, TIMES, Timing.of(bpy.context.scene, start))
    np.testing.assert_allclose(keyed.values, VALUES, atol=0.03)


def test_alembic_keeps_its_own_rate_and_leaves_nothing_behind(operators, empty_scene, tmp_path):
    actor(empty_scene)
    path = str(tmp_path / "take.abc")
    bpy.ops.wm.alembic_export(filepath=path, start=3, end=12, as_background_job=False)
    scene, face = new_scene(), build_face(sample_rig(), "Head")
    assert operators.solve_mesh_sequence(filepath=path) == {"FINISHED"}
    assert_keyed(face, 1)
    assert scene.render.fps == 24
    assert (len(bpy.data.scenes), len(bpy.data.meshes), len(bpy.data.cache_files)) == (1, 1, 0)
    assert operators.solve_take() == {"FINISHED"}  # the points are now the scene's take
    assert_keyed(face, 1)


def test_numbered_objs_of_only_the_main_object(operators, toy_face, tmp_path):
    rig = sample_rig()
    face = build_face(rig, "Head")
    toy_face(["jawOpen"], "Stud", 0.01)
    faces = "".join(f"f {a} {b} {c}\n" for a, b, c in (rig.neutral.triangles + 1).tolist())
    controls = ControlCurves(NAMES, TIMES, VALUES).resampled(rig.control_names, TIMES)
    for number, positions in enumerate(rig.pose(controls)[:, :, [0, 2, 1]] * [100, 100, -100]):
        vertices = "".join(f"v {x:.4f} {y:.4f} {z:.4f}\n" for x, y, z in positions.tolist())
        (tmp_path / f"face_{number + 5}.obj").write_text(vertices + faces)
    operators.solve_mesh_sequence(filepath=str(tmp_path / "face_9.obj"), rate=25)
    assert_keyed(face, 1)

    action = face.data.shape_keys.animation_data.action
    (tmp_path / "face_12.obj").write_text("v 0 0 0\n")
    with pytest.raises(RuntimeError, match=r"has 1 in 'face_12\.obj'"):
        operators.solve_mesh_sequence(filepath=str(tmp_path))
    assert face.data.shape_keys.animation_data.action == action


def test_an_animated_mesh_is_keyed_at_its_own_frames(operators, empty_scene):
    source = actor(empty_scene)
    face = empty_scene.facewright.face = build_face(sample_rig(), "Head")
    empty_scene.frame_start = 1
    empty_scene.frame_set(7)
    operators.solve_animated_mesh(source="Actor", frame_start=3)
    assert_keyed(face, 3)
    assert empty_scene.frame_current == 7
    source.hide_viewport = True
    for name, cause in (("Head", "being solved onto"), ("Actor", "disabled"), ("No", "no object")):
        with pytest.raises(RuntimeError, match=cause):
            operators.solve_animated_mesh(source=name)


def test_alembic_files_that_cannot_serve(empty_scene, tmp_path):
    bpy.ops.mesh.primitive_grid_add()
    build = bpy.context.object.modifiers.new("Build", "BUILD")
    build.frame_start, build.frame_duration = -3, 10
    path = tmp_path / "take.abc"
    bpy.ops.wm.alembic_export(filepath=str(path), start=1, end=4, as_background_job=False)
    with pytest.raises(FacewrightError, match=r"vertices but has \d+ in frame 1"):
        list(read_alembic(path).positions(range(4)))
    assert len(bpy.data.scenes) == len(bpy.data.objects) == 1
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(FacewrightError, match="cut off"):
        read_alembic(path)
