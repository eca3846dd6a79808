import bpy
import numpy as np
import pytest

from facewright.core.vision.dots.overlay import footage_pixel
from facewright.facial_addon.scene import dots_record, storage
from facewright.formats.dot_model_file import read_dot_model, write_dot_model
from facewright.tests.dot_fixtures import Drawn, dots_of, trained


def test_a_lost_dot_is_found_and_fixed_in_a_saved_file(operators, tmp_path):
    model, drawn = trained().model, Drawn(150, 8, 3)
    marker = int(model.rest[:, 1].argmin())
    dot = dots_of(model)[marker]
    drawn.truth[4:, dot, 1] -= 0.007
    write_dot_model(tmp_path / "dots.npz", model)
    assert not operators.track_dots.poll()
    options = bpy.context.scene.facewright_dots
    options.left, options.right, _ = map(str, drawn.files(tmp_path))
    operators.load_dot_model(filepath=str(tmp_path / "dots.npz"))
    assert not operators.fix_dot.poll()
    operators.track_dots()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    scene = bpy.context.scene
    assert np.isnan(storage.load_takes(scene)[0].positions[4:, marker]).all()

    operators.next_doubtful_dot()
    options = scene.facewright_dots
    assert (options.frame, options.marker) == (4, model.names[marker])
    assert tuple(bpy.data.images["Facewright Dots"].size) == (1440, 960)
    x, y = model.cameras[1].project(drawn.truth[4, dot])
    camera, pixel = footage_pixel(model, 0.5 + (x + 0.5) / 600, (y + 0.5) / 400)
    assert (camera, pixel) == (1, pytest.approx((x, y)))
    with pytest.raises(RuntimeError, match="no marker"):
        operators.fix_dot(marker="Chin", frame=4, camera=camera, pixel=pixel)
    operators.fix_dot(marker=options.marker, frame=4, camera=camera, pixel=pixel)
    positions = storage.load_takes(scene)[0].positions
    np.testing.assert_allclose(positions[:, marker], drawn.truth[:, dot], atol=6e-4)
    assert len(dots_record.load_tracks(scene).fixes) == 1

    operators.export_dot_film(filepath=str(tmp_path / "check.mp4"))
    operators.save_dot_model(filepath=str(tmp_path / "again.npz"))
    assert (tmp_path / "check.mp4").stat().st_size > 1000
    assert np.array_equal(read_dot_model(tmp_path / "again.npz").cascades, model.cascades)


def test_tracking_without_a_model_trains_one_first(operators, tmp_path):
    scene, drawn = bpy.context.scene, Drawn(frames=1)
    options = scene.facewright_dots
    options.left, options.right, cameras = map(str, drawn.files(tmp_path))
    with pytest.raises(RuntimeError, match="calibration"):
        operators.train_dots()
    assert dots_record.model_info(scene) is None
    options.cameras = cameras
    operators.track_dots()
    assert dots_record.model_info(scene)["dots"] == len(storage.load_takes(scene)[0].names) == 48
