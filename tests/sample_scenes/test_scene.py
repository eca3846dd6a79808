import bpy
import numpy as np
import pytest
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Vector

from facewright.sample_scenes.head import piece_polygons, sample_rig
from facewright.sample_scenes.scene import build_sample_scene


@pytest.fixture
def face(tmp_path):
    """The sample head, as found in a saved file."""
    bpy.ops.wm.read_factory_settings(use_empty=True)
    name = build_sample_scene(bpy.context.scene).name
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "sample.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "sample.blend"))
    return bpy.data.objects[name]


def test_blender_poses_the_head_as_the_rig_does(face):
    rig = sample_rig()
    controls = np.random.default_rng(0).uniform(size=len(rig.controls))
    for name, value in zip(rig.control_names, controls, strict=True):
        face.data.shape_keys.key_blocks[name].value = value
    vertices = face.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.vertices
    np.testing.assert_allclose([vertex.co for vertex in vertices], rig.pose(controls), atol=1e-5)


def test_the_packed_texture_gives_each_piece_its_color(face):
    (image,) = (image for image in bpy.data.images if image.packed_file)
    pixels = np.empty(4 * image.size[0] * image.size[1], np.float32)
    image.pixels.foreach_get(pixels)
    uvs = np.array([corner.uv for corner in face.data.uv_layers.active.data]).reshape(-1, 4, 2)
    across, up = (uvs.mean(axis=1) * image.size).astype(int).T
    colors = pixels.reshape(image.size[1], image.size[0], 4)[up, across, :3]
    polygons = face.data.polygons

    def foremost(piece):
        return int(min(piece_polygons(piece), key=lambda polygon: polygons[polygon].center.y))

    assert colors[foremost("left eye")].max() < 0.1  # the pupil
    assert colors[foremost("upper teeth")].min() > 0.75
    for piece, material in {"head": "Skin", "left eye": "Eyes", "upper teeth": "Teeth"}.items():
        assert material in face.data.materials[polygons[foremost(piece)].material_index].name
    assert all(polygon.use_smooth for polygon in polygons)


def test_the_camera_and_the_viewports_frame_the_head(face):
    scene = bpy.context.scene
    seen = np.array([world_to_camera_view(scene, scene.camera, v.co) for v in face.data.vertices])
    assert seen[:, :2].min() > 0 and seen[:, :2].max() < 1
    assert np.ptp(seen[:, 1]) > 0.6
    (area,) = (area for area in bpy.data.screens["Layout"].areas if area.type == "VIEW_3D")
    view = area.spaces[0].region_3d
    assert view.view_location.length < 0.1 and view.view_distance < 1
    assert (view.view_rotation @ Vector((0, 0, -1))).y > 0.9
    assert bpy.context.view_layer.objects.active == face


def test_building_in_a_new_scene_leaves_the_open_one_alone():
    bpy.ops.wm.read_factory_settings()
    original = bpy.context.scene
    before = (set(original.objects), original.world, original.camera)
    other = bpy.data.scenes.new("Other")
    assert build_sample_scene(other).name in other.objects
    assert (set(original.objects), original.world, original.camera) == before
