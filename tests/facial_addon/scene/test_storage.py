import bpy
import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.markers.take import MarkerTake
from facewright.facial_addon.scene import files, storage


def take(name):
    positions = np.random.default_rng(0).normal(size=(50, 2, 3))
    positions[3, 1] = np.nan
    return MarkerTake.measured(["é", "=b"], positions, 59.94, 3600.5, name)


def test_a_take_survives_saving(toy_face, empty_scene, tmp_path):
    toy_face()
    storage.store_take(empty_scene, take("first"))
    files.save_blend(tmp_path / "take.blend")
    storage.store_take(empty_scene, take("second"))
    assert len(bpy.data.texts) == 1
    files.open_rig(tmp_path / "take.blend")
    (loaded,), original = storage.load_takes(bpy.context.scene), take("first")
    for field in ("names", "positions", "status", "rate", "start_timecode", "name"):
        np.testing.assert_array_equal(getattr(loaded, field), getattr(original, field))


def test_a_copied_scene_keeps_its_take(empty_scene):
    storage.store_take(empty_scene, take("first"))
    copy = empty_scene.copy()
    storage.store_take(empty_scene, take("second"))
    assert [each.name for each in storage.load_takes(copy)] == ["first"]


def test_newer_data_is_refused(empty_scene):
    storage.stored_record(empty_scene)["version"] = storage.VERSION + 1
    with pytest.raises(FacewrightError, match="newer Facewright"):
        storage.load_takes(empty_scene)
