from dataclasses import replace

import bpy
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from facewright.core.errors import FacewrightError
from facewright.core.markers.take import MarkerTake
from facewright.core.rig.curves import ControlCurves
from facewright.core.solve.binding import MarkerBinding
from facewright.core.solve.result import SolveResult
from facewright.facial_addon.scene.rig_builder import build_face
from facewright.sample_scenes import contact_sheet
from facewright.sample_scenes.head import sample_rig
from facewright.sample_scenes.marker_set import sample_marker_places
from facewright.sample_scenes.performance import sample_head_motion, sample_performance
from facewright.sample_scenes.picture import render_result
from facewright.sample_scenes.scene import build_sample_scene


def true_result(rig, frames=slice(None)):
    """The true curves as a result, with one bad marker and one that was filled in."""
    names, places = sample_marker_places()
    curves, count = sample_performance(), len(names)
    curves = ControlCurves(curves.names, curves.times[frames], curves.values[frames])
    rest = places.sample(rig.neutral.positions)
    binding = MarkerBinding(
        names, np.zeros(count, np.uint8), places, rest, rest, 1.0, np.ones(count),
        np.zeros(count, bool), 1.0, 0, "take", len(rig.neutral.positions),
    )  # fmt: skip
    markers = MarkerTake.measured(names, rig.pose_points(places, curves.values), 60)
    residuals = np.zeros((len(curves.times), count))
    residuals[:, names.index("LeftBrowOuter")] = 0.005
    residuals[:, names.index("RightJaw")] = np.nan
    return SolveResult(curves, sample_head_motion(), binding, markers, residuals)


def read_pixels(path):
    """Rows run upward."""
    image = bpy.data.images.load(str(path))
    return np.array(image.pixels[:]).reshape(image.size[1], image.size[0], 4)[..., :3]


def everything():
    scene = bpy.context.scene
    kinds = ("scenes", "objects", "meshes", "curves", "materials", "images", "lights", "worlds")
    names = [getattr(bpy.data, kind).keys() for kind in kinds]
    return names, scene.name, scene.frame_current, scene.render.engine, scene.render.filepath


@pytest.fixture(autouse=True)
def small_pictures_of_an_empty_file(monkeypatch):
    bpy.ops.wm.read_factory_settings(use_empty=True)
    monkeypatch.setattr(contact_sheet, "_PIXELS_PER_METER", 700)


def test_five_faces_are_drawn_and_the_file_is_unchanged(tmp_path):
    face = build_sample_scene(bpy.context.scene)
    before = everything()
    render_result(bpy.context.scene, face, true_result(sample_rig()), tmp_path / "take #1.png")
    assert everything() == before
    assert [path.name for path in tmp_path.iterdir()] == ["take #1.png"]
    pixels = read_pixels(tmp_path / "take #1.png")
    is_skin = pixels[len(pixels) // 2, :, 0] > pixels[len(pixels) // 2, :, 2] + 0.1
    assert all(tile.mean() > 0.4 for tile in np.array_split(is_skin, 5))


def test_a_face_in_other_axes_stands_upright_with_markers_colored_by_residual(tmp_path):
    rig = sample_rig()
    turn = 40 * Rotation.from_euler("xyz", (140, 25, -70), degrees=True).as_matrix()
    neutral = replace(rig.neutral, positions=rig.neutral.positions @ turn + 3)
    rig = replace(rig, neutral=neutral, deltas=(rig.deltas @ turn).astype(np.float32))
    face = build_face(rig, "Bare")
    render_result(bpy.context.scene, face, true_result(rig, slice(1)), tmp_path / "one.png")
    pixels = read_pixels(tmp_path / "one.png")[25:]  # without the legend

    def dots(channel):
        others = np.delete(pixels, channel, axis=2).max(axis=2)
        return np.argwhere(pixels[..., channel] > others + 0.2)

    red, green, blue = dots(0), dots(1), dots(2)
    assert len(green) > 10 * len(red) > 0
    # From the right jaw to the left brow: 105 mm up and 89 mm across.
    assert (red.mean(axis=0) - blue.mean(axis=0)) / 700 == pytest.approx([0.105, 0.089], abs=0.012)


def test_a_result_for_another_face_or_a_bad_path_is_refused(tmp_path):
    scene, result = bpy.context.scene, true_result(sample_rig())
    face = build_sample_scene(scene)
    before = everything()
    other = replace(result, binding=replace(result.binding, vertex_count=12))
    with pytest.raises(FacewrightError, match="not for"):
        render_result(scene, face, other, tmp_path / "picture.png")
    with pytest.raises(FacewrightError, match="no folder"):
        render_result(scene, face, result, tmp_path / "absent" / "picture.png")
    assert everything() == before
    assert not list(tmp_path.iterdir())
