import json
from dataclasses import replace

import numpy as np
import pytest

from facewright.core.geometry.rigid import fit_similarity, rotation_matrices
from facewright.formats.mesh_file import read_mesh_file, write_mesh_file
from facewright.formats.morphable_file import read_morphable
from facewright.formats.takes import write_take
from facewright.pipeline.cli import main
from facewright.sample_scenes.features import sample_features
from facewright.sample_scenes.head import sample_rig
from facewright.sample_scenes.take import sample_take

bpy = pytest.importorskip("bpy")

from bpy_extras.object_utils import world_to_camera_view  # noqa: E402
from mathutils import Vector  # noqa: E402

from facewright.facial_addon.scene import morphable, morphable_camera, morphable_parts  # noqa: E402
from facewright.facial_addon.scene.face_parts import has_shapes  # noqa: E402
from facewright.facial_addon.scene.rig_builder import build_face, build_mesh  # noqa: E402
from facewright.facial_addon.scene.rig_reader import read_rig  # noqa: E402


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Simulated heads in centimeters, and their model."""
    folder, mesh = tmp_path_factory.mktemp("heads"), sample_rig().neutral
    random = np.random.default_rng(0)
    waves = np.sin(
        mesh.positions @ random.normal(size=(3, 3, 3)) * 18 + random.random((3, 1, 3)) * 6
    )
    for number in range(8):
        head = mesh.positions + 0.002 * np.tensordot(random.normal(size=3), waves, 1)
        write_mesh_file(folder / f"h{number}.ply", replace(mesh, positions=100 * head))
    model = str(folder / "model.npz")
    assert main(["morph", "build", str(folder), "--components", "3", "-o", model]) == 0
    return folder


@pytest.fixture
def head(operators, folder):
    operators.load_morphable(filepath=str(folder / "model.npz"))
    return bpy.context.object


def weights_of(head):
    return np.array([block.value for block in morphable_parts.sliders(head)])


def pixels_of(camera, points):
    scene = bpy.context.scene
    seen = np.array([world_to_camera_view(scene, camera, Vector(each))[:2] for each in points])
    return (seen * [1, -1] + [0, 1]) * [scene.render.resolution_x, scene.render.resolution_y]


def test_sliders_play_the_model_and_survive_saving(operators, folder, tmp_path, world_vertices):

    bpy.context.scene.facewright_morphable.build.components = 3
    operators.build_morphable(directory=str(folder), up="Z")
    operators.random_head(seed=4)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    operators.save_morphable(filepath=str(tmp_path / "saved.npz"))
    head = bpy.context.object
    for path in (folder / "model.npz", tmp_path / "saved.npz"):
        model = read_morphable(path)
        assert np.abs(world_vertices(head) - model.head(model.random_weights(4))).max() < 1e-6
    assert not has_shapes(head)


def test_selected_heads_make_the_same_model(operators, folder, head):
    expected = morphable.read_model(head).components
    head.select_set(False)
    for number in range(8):
        mesh = build_mesh(read_mesh_file(folder / f"h{number}.ply"), "h")
        source = bpy.data.objects.new(f"h{number}", mesh)
        bpy.context.collection.objects.link(source)
        source.scale, source.location.x = (0.01,) * 3, number
        source.select_set(True)
    bpy.context.scene.facewright_morphable.build.components = 3
    operators.morphable_from_selection()
    assert np.abs(morphable.read_model(bpy.context.object).components - expected).max() < 1e-6


def test_a_rig_keeps_its_sliders_and_shapes(operators, folder, world_vertices):
    face = bpy.context.view_layer.objects.active = build_face(sample_rig(), "Face")
    before, rest = read_rig(face), world_vertices(face)
    operators.load_morphable(filepath=str(folder / "model.npz"), onto_active=True)
    assert np.array_equal(world_vertices(face), rest)
    operators.random_head(seed=1)
    assert read_rig(face).control_names == before.control_names
    weights, start = weights_of(face), world_vertices(face)
    operators.drag_point(vertex=1561, translation=(0, 0, -0.005))
    shown = world_vertices(face)
    assert shown[1561] - start[1561] == pytest.approx([0, 0, -0.005], abs=1e-4)
    assert np.array_equal(weights_of(face), weights)

    operators.apply_identity()
    after = read_rig(face)
    assert after.shape_names == before.shape_names
    assert np.abs(after.deltas - before.deltas).max() < 1e-6
    assert np.abs(after.neutral.positions - start).max() < 1e-6
    assert np.abs(world_vertices(face) - shown).max() < 1e-6


def test_a_selected_scan_is_fitted_and_laid_on_the_head(operators, folder, head, world_vertices):
    scan = bpy.data.objects.new("scan", build_mesh(read_mesh_file(folder / "h3.ply"), "scan"))
    bpy.context.collection.objects.link(scan)
    scan.location, scan.rotation_euler = (3, 2, 1), (1, 2, 0.4)
    scan.select_set(True)
    operators.fit_morphable_scan()
    assert np.abs(world_vertices(head) - world_vertices(scan)).max() < 5e-4


def test_a_take_of_the_sample_head_leads_toward_it(operators, folder, head, tmp_path):

    # Off center, so that the mean is not already the answer.
    model, truth = morphable.read_model(head), sample_rig().neutral.positions
    model = replace(model, mean=replace(model.mean, positions=model.head([1.5, -1.5, 1])))
    head = morphable.new_head(bpy.context, model, "Other", np.eye(3))
    write_take(tmp_path / "take.c3d", sample_take())
    operators.import_take(filepath=str(tmp_path / "take.c3d"))
    bpy.context.view_layer.objects.active = head
    operators.fit_morphable_take()
    mean, fitted = (
        np.linalg.norm(fit_similarity(each, truth).apply(each) - truth, axis=1).mean()
        for each in (model.mean.positions, model.head(weights_of(head)))
    )
    assert fitted < 0.4 * mean


def test_dragged_landmarks_bring_the_camera_that_took_the_picture(
    operators, head, tmp_path, world_vertices
):
    image = bpy.data.images.new("photo", 600, 800)
    image.save(filepath=str(tmp_path / "photo.png"))
    head.scale, head.location = (3, 3, 3), (1, 2, 3)
    operators.load_morphable_picture(filepath=str(tmp_path / "photo.png"))
    camera = bpy.context.scene.camera
    assert camera.data.background_images[0].image.size[:] == (600, 800)
    bpy.context.scene.cursor.location = world_vertices(head)[3555]
    operators.add_picture_landmark()
    marks = morphable_camera.read_landmarks(camera)
    assert set(marks.names) == {*sample_features(), "Vertex 3555"}
    assert pixels_of(camera, world_vertices(head)[marks.vertices]) == pytest.approx(
        marks.pixels, abs=0.05
    )

    operators.random_head(seed=2)
    truth, head_turn = weights_of(head), head.matrix_world.copy()

    points = world_vertices(head)[marks.vertices]
    turn, middle = rotation_matrices(np.array([0.1, 0.4, 0.2])), points.mean(axis=0)
    points = (points - middle) @ turn.T + middle
    for empty in morphable_parts.landmark_empties(camera):
        point = points[marks.names.index(empty.name)]
        empty.location = 0.5 * (camera.matrix_world.inverted() @ Vector(point))
    wanted = pixels_of(camera, points)
    operators.reset_identity()
    operators.fit_morphable_picture()
    assert head.matrix_world == head_turn
    assert np.abs(weights_of(head) - truth).max() < 0.2
    assert pixels_of(camera, world_vertices(head)[marks.vertices]) == pytest.approx(wanted, abs=1)
    assert morphable_camera.read_landmarks(camera).pixels == pytest.approx(wanted, abs=0.05)


def test_a_landmark_file_fits_alike_in_blender_and_on_the_command_line(
    operators, folder, head, tmp_path, capfd
):
    positions = read_mesh_file(folder / "h2.ply").positions
    marks = {
        f"p{vertex}": {
            "vertex": int(vertex),
            "pixel": [400 + 1200 * x / (y + 60), 300 - 1200 * z / (y + 60)],
        }
        for vertex in np.flatnonzero(positions[:, 1] < -4)[::150]
        for x, y, z in [positions[vertex].tolist()]
    }
    path, out = tmp_path / "marks.json", tmp_path / "head.obj"
    path.write_text(json.dumps({"size": [800, 600], "landmarks": marks}))
    operators.load_morphable_picture(filepath=str(path))
    command = ["morph", "fit", str(path), "--model", str(folder / "model.npz"), "-o", str(out)]
    capfd.readouterr()
    assert main([*command, "--json"]) == 0
    figures = json.loads(capfd.readouterr().out)
    assert figures["weights"] == pytest.approx(weights_of(head), abs=1e-3)
    assert figures["camera"]["lens_mm"] == pytest.approx(54, rel=0.03)
    assert len(read_mesh_file(out).positions) == len(positions)
    assert main([*command, "--keep-pose"]) == 2
    path.write_text(json.dumps({"size": [800, 600], "landmarks": {"Nose Top": [1, 2]}}))
    assert main(command) == 1
    assert "Did you mean 'Nose Tip'" in capfd.readouterr().err
