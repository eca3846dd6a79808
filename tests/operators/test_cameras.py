from dataclasses import replace

import bpy
import cv2
import numpy as np
import pytest
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Vector

import facewright
from facewright.benchmarks.calibration_boards import (
    arc_of_cameras,
    board_poses,
    photograph,
    printed,
)
from facewright.core.geometry.rigid import rotation_matrices
from facewright.core.markers.take import MarkerTake
from facewright.core.vision.boards import Board
from facewright.core.vision.camera import Camera
from facewright.core.vision.face_landmarks import find_face
from facewright.facial_addon.scene import storage
from facewright.facial_addon.scene.export_sampling import exported_meshes
from facewright.facial_addon.scene.face_parts import face_parts, rig_to_world, transformed
from facewright.facial_addon.scene.footage_record import preview_object, remember_footage
from facewright.facial_addon.scene.head_motion import skeleton_motion
from facewright.facial_addon.scene.rig_reader import read_rig
from facewright.facial_addon.scene.scan_landmarks import landmark_empties
from facewright.formats.camera_file import write_cameras
from facewright.formats.face_models import load_face_models
from facewright.formats.film import write_film
from facewright.formats.footage import open_footage
from facewright.tests.footage_files import (
    SIZE,
    number_of,
    numbered,
    numbered_film,
    phone_film,
    write_image,
)

ODD_LENS = {
    "matrix": [[150, 0, 55], [0, 160, 40], [0, 0, 1]],
    "distortion": [-0.4, 0.1, 0.02, -0.03],
}


def saved(folder, cameras):
    write_cameras(folder / "cameras.json", cameras)
    return str(folder / "cameras.json")


def wall():
    """Add a face that fills the view of cameras which have just been added."""
    bpy.ops.mesh.primitive_grid_add(
        x_subdivisions=40, y_subdivisions=40, size=1.2, location=(0, 1, 0), rotation=(1.57, 0, 0)
    )
    face = bpy.context.object
    face.shape_key_add()
    face.shape_key_add(name="jawOpen")
    return face


def render(folder, frame):
    scene = bpy.context.scene
    scene.render.engine, scene.render.filepath = "CYCLES", str(folder / "render.png")
    scene.cycles.samples, scene.cycles.use_denoising, scene.cycles.filter_width = 1, False, 0.01
    scene.view_settings.view_transform = "Standard"
    scene.frame_set(frame)
    bpy.ops.render.render(write_still=True)
    return cv2.imread(scene.render.filepath)


def texture_pixels(preview, view, size):
    """Return the preview's vertices in the world, and the pixel of the footage at each."""
    evaluated = preview.evaluated_get(bpy.context.evaluated_depsgraph_get())
    places = np.array([each.vector[:2] for each in evaluated.data.attributes[view].data])
    points = np.array([evaluated.matrix_world @ each.co for each in evaluated.data.vertices])
    return points, (places * [1, -1] + [0, 1]) * size - 0.5


@pytest.mark.parametrize("unit", [1, 0.01])
def test_blender_projects_as_the_calibration_does(operators, tmp_path, unit):
    scene = bpy.context.scene
    scene.unit_settings.system, scene.unit_settings.scale_length = "METRIC", unit
    cameras = arc_of_cameras(2, SIZE)
    cameras[1] = replace(cameras[1], size=SIZE[::-1], **ODD_LENS)
    operators.add_cameras(cameras=saved(tmp_path, cameras))
    points = np.random.default_rng(0).uniform([-0.1, -0.1, 0.3], [0.1, 0.1, 0.5], (9, 3))
    for camera in cameras:
        operators.look_through_camera(camera=camera.name)
        in_world = points[:, [0, 2, 1]] * [1, 1, -1] / unit
        seen = np.array([world_to_camera_view(scene, scene.camera, Vector(p)) for p in in_world])
        pixels = (seen[:, :2] * [1, -1] + [0, 1]) * camera.size - 0.5
        assert pixels == pytest.approx(camera.undistort(camera.project(points)), abs=0.01)


def test_calibrate_and_measure(operators, tmp_path):
    board, cameras = Board(9, 6, 0.02), arc_of_cameras(2, (480, 360))
    for camera in cameras:
        for number, pose in enumerate(board_poses(8)):
            picture = photograph(camera, board, printed(board), pose)
            write_image(tmp_path / camera.name / f"{number}.png", picture)
    left, right = (str(tmp_path / camera.name / "0.png") for camera in cameras)
    operators.calibrate_cameras(
        filepath=str(tmp_path / "c.json"), left=left, right=right, square=0.02
    )
    objects, choices = bpy.data.objects, bpy.context.scene.facewright_cameras
    assert objects["right"].data.background_images[0].clip.filepath == right
    assert choices.coverage.size[0] > 0
    assert not operators.check_size.poll()
    operators.add_size_marks()
    bpy.context.view_layer.update()
    for name in ("left", "right"):
        eye = objects[name].matrix_world.translation
        for letter, end in (("A", (0, 0.4, 0.05)), ("B", (0, 0.4, -0.05))):
            objects[f"{name} {letter}"].matrix_world.translation = eye.lerp(end, 0.1)
    operators.check_size(length=0.1)
    assert float(choices.size_summary.split()[5]) == pytest.approx(100, abs=0.2)


def test_the_render_shows_the_footage_undistorted_without_the_add_on(operators, tmp_path):
    camera, face = Camera("lens", SIZE, **ODD_LENS), wall()
    grid = np.dstack(np.meshgrid(*map(np.arange, SIZE)))
    write_image(tmp_path / "grid.png", np.dstack([grid * 2, grid[..., 0] * 0]).astype(np.uint8))
    operators.project_footage(cameras=saved(tmp_path, [camera]), left=str(tmp_path / "grid.png"))
    assert not face.modifiers and not face.data.materials
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "saved.blend"))
    facewright.unregister()
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "saved.blend"), use_scripts=False)
    rays = np.dstack([(grid - camera.principal) / camera.focal, np.ones(grid.shape[:2])])
    expected = camera.project(camera.center + rays @ camera.rotation)
    shown = render(tmp_path, 1)[..., :2] / 2
    inside = (np.abs(expected / SIZE - 0.5) < [0.44, 0.39]).all(axis=-1)
    assert np.abs(expected - grid)[inside].max() > 5
    assert np.abs(shown - expected)[inside].max() < 1.1


@pytest.mark.parametrize("kind", ["movie", "phone", "images"])
def test_the_texture_keeps_time(operators, tmp_path, kind):
    bpy.context.scene.render.fps, size, turns = 20, SIZE, 0
    if kind == "movie":
        source, expected = numbered_film(tmp_path / "a.mp4", 70, 60), [0, 15, 63]
    elif kind == "phone":
        source, expected = phone_film(tmp_path / "a.mp4", [(30, 1), (30, 3)]), [0, 15, 41]
        size, turns = SIZE[::-1], 1
    else:
        for number in range(25):
            write_image(tmp_path / "é" / f"a{9990 + 2 * number}.png", numbered(number))
        source, expected = tmp_path / "é", [0, 5, 21]
    wall()
    camera = Camera("lens", size, [[150, 0, size[0] / 2], [0, 150, size[1] / 2], [0, 0, 1]])
    operators.project_footage(cameras=saved(tmp_path, [camera]), left=str(source))
    assert [number_of(np.rot90(render(tmp_path, f), turns)) for f in (1, 6, 22)] == expected


def test_projecting_again_and_removing_leave_nothing_behind(operators, tmp_path):
    face = wall()
    kinds = ("objects", "meshes", "materials", "images", "movieclips", "node_groups", "actions")
    film = str(numbered_film(tmp_path / "a.mp4", 6))
    given = {"cameras": saved(tmp_path, arc_of_cameras(2, SIZE)), "left": film, "right": film}

    def counts():
        return [len(getattr(bpy.data, kind)) for kind in kinds]

    operators.add_cameras(**given)
    before = counts()
    operators.project_footage(**given)
    operators.project_footage(**given)
    assert exported_meshes(face) == [face]
    operators.remove_projection()
    assert counts() == before
    tall = phone_film(tmp_path / "tall.mp4", [(6, 1)])
    with pytest.raises(RuntimeError, match="calibrated at 128 by 64"):
        operators.project_footage(**given | {"right": str(tall)})
    assert counts() == before


def put_on_a_neck(face):
    """Let a bone carry the face, and turn it."""
    bpy.ops.object.armature_add(location=(3, 0.1, -0.5), rotation=(0.2, 0, 1))
    skeleton = bpy.context.object
    skeleton.data.bones[0].name = "Head"
    for part in face_parts(face):
        part.vertex_groups.new(name="Head").add(range(len(part.data.vertices)), 1, "REPLACE")
        part.modifiers.new("Neck", "ARMATURE").object = skeleton
    skeleton.pose.bones[0].rotation_quaternion = (0.9, 0.3, 0.3, 0.1)


@pytest.mark.parametrize("on_a_neck", [False, True])
def test_each_marker_lands_on_its_place_on_another_face(operators, tmp_path, on_a_neck):
    operators.open_sample_scene()
    scene, size = bpy.context.scene, (96, 128)
    face, take = scene.facewright.face, storage.load_takes(scene)[0]
    # A wider actor, far from the origin and upside down.
    turn = rotation_matrices(np.array([0.2, 0.3, 3.0]))
    positions = (take.positions[:90] * [1.08, 1, 1]) @ turn.T + 1
    storage.store_take(scene, MarkerTake.measured(take.names, positions, take.rate))
    operators.solve_take()
    result = storage.load_result(face)
    markers = np.flatnonzero(result.binding.on_face)
    seen = positions[:, [take.names.index(result.binding.names[each]) for each in markers]]
    middle = np.nanmean(seen[0], axis=0)
    axes = np.linalg.svd(np.nan_to_num(seen[0] - middle))[2]
    nose = seen[0, np.nanargmin(np.linalg.norm((seen[0] - middle) @ axes[:2].T, axis=1))]
    axes[2] *= -np.sign((nose - middle) @ axes[2])
    axes[0] = np.cross(axes[1], axes[2])
    matrix = [[160, 0, 48], [0, 160, 64], [0, 0, 1]]
    camera = Camera("helmet", size, matrix, [-0.3, 0, 0, 0], axes, [0, 0, 0.4] - axes @ middle)
    write_film(tmp_path / "a.mp4", np.zeros((90, 128, 96), np.uint8), take.rate)
    remember_footage(scene, [tmp_path / "a.mp4"], saved(tmp_path, [camera]))
    face.location.x, face.scale = 3, face.scale * 2
    if on_a_neck:
        put_on_a_neck(face)
    operators.project_footage()

    assert not landmark_empties(face)
    rig, preview = read_rig(face), scene.objects[f"{face.name} Footage"]
    for sample in (0, 80):
        scene.frame_set(round(1 + sample / take.rate * scene.render.fps))
        points, pixels = texture_pixels(preview, "footage_0", size)
        controls = result.curves.resampled(rig.control_names, result.curves.times[[sample]])
        places = rig.pose_points(result.binding.points[markers], controls)[0]
        places = transformed(skeleton_motion(face) @ rig_to_world(face), places)
        # Interpolate between the nearest vertices, since a marker sits on none.
        found = []
        for place in places:
            near = np.argsort(np.linalg.norm(points - place, axis=1))[:5]
            terms = np.column_stack([np.ones(5), points[near] - place])
            found.append(np.linalg.lstsq(terms, pixels[near], rcond=1e-3)[0][0])
        misses = np.linalg.norm(found - camera.project(seen[sample]), axis=1)
        assert np.nanmedian(misses) < 0.25


def test_an_ordinary_clip_puts_the_actors_mouth_on_the_heads(operators, data, tmp_path):
    operators.open_sample_scene()
    scene, clip = bpy.context.scene, str(tmp_path / "start.avi")
    frames = open_footage(data / "video" / "bbaf2n.mpg").frames(stop=6)
    write_film(clip, (frame.image for frame in frames), 25)
    with pytest.raises(RuntimeError, match="Solve it first"):
        operators.project_footage(left=clip)
    operators.track_video(filepath=clip, with_sound=False)
    scene.frame_end = 4
    operators.project_footage(left=clip)
    face, footage = scene.facewright.face, open_footage(clip)
    scene.frame_set(1)
    points, pixels = texture_pixels(preview_object(scene), "footage_0", footage.size)
    landmarks = find_face(load_face_models(), next(footage.frames()).image).points
    binding = storage.load_binding(face)
    for name, landmark in (("LeftMouthCorner", 291), ("RightEyeOuter", 33), ("NoseTip", 4)):
        place = transformed(rig_to_world(face), binding.anchors[binding.index(name)])
        shown = pixels[np.linalg.norm(points - place, axis=1).argmin()]
        assert shown == pytest.approx(landmarks[landmark, :2], abs=3)
