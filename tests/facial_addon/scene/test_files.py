import bpy
import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.facial_addon.scene.face_parts import face_parts
from facewright.facial_addon.scene.files import SCENE_EXTENSIONS, open_rig
from facewright.facial_addon.scene.rig_reader import read_rig


@pytest.mark.parametrize("extension", [".glb", ".fbx"])
def test_an_exported_face_in_parts_is_one_rig_of_the_same_size(toy_face, tmp_path, extension):
    toy_face("a", "Teeth", 0.3)
    original, path = read_rig(toy_face()), tmp_path / f"face{extension}"
    export = bpy.ops.export_scene.gltf if extension == ".glb" else bpy.ops.export_scene.fbx
    export(filepath=str(path))
    face = open_rig(path)
    assert [part.name for part in face_parts(face)] == ["Face", "Teeth"]
    radii = [np.linalg.norm(rig.pose(np.ones(3)), axis=1) for rig in (read_rig(face), original)]
    np.testing.assert_allclose(*np.sort(radii), atol=1e-5)


@pytest.mark.parametrize("extension", SCENE_EXTENSIONS)
def test_a_broken_file_is_refused_by_name(tmp_path, extension):
    (tmp_path / f"broken{extension}").write_bytes(b"not a scene")
    with pytest.raises(FacewrightError, match=f"cannot read 'broken{extension}'") as raised:
        open_rig(tmp_path / f"broken{extension}")
    assert "Traceback" not in str(raised.value)
