import bpy
import numpy as np
import pytest

from facewright.facial_addon.scene import layers
from facewright.facial_addon.scene.export import export_animation_steps
from facewright.formats.pc2 import read_pc2


def test_the_extension_or_else_the_format_chooses_the_file(operators, toy_face, tmp_path):
    assert not operators.export_animation.poll()
    block = toy_face().data.shape_keys.key_blocks["a"]
    for frame, block.value in ((3, 0.0), (12, 1.0)):
        block.keyframe_insert("value", frame=frame)
    operators.export_animation(filepath=str(tmp_path / "a.pc2"), file_format="FBX")
    cache = read_pc2(tmp_path / "a.pc2")
    assert (len(cache.positions), cache.start_frame, cache.frame_step) == (10, 3, 1)
    operators.export_animation(filepath=str(tmp_path / "b"), file_format="FBX")
    assert (tmp_path / "b.fbx").read_bytes().startswith(b"Kaydara")
    with pytest.raises(RuntimeError, match="End its name in"):
        operators.export_animation(filepath=str(tmp_path / "c.obj"))


@pytest.fixture
def keyed(operators, toy_face):
    face = toy_face()
    block = face.data.shape_keys.key_blocks["a"]
    for frame, block.value in ((3, 0.0), (12, 1.0)):
        block.keyframe_insert("value", frame=frame)
    return face


def test_a_layer_past_the_take_is_exported_without_its_fades(operators, keyed, tmp_path):
    layers.set_pose_layer(keyed, "Mood", {"a": 0.1}, {"a": 1.0})
    frames, amounts = np.array([16, 20, 30, 34]), np.array([[0], [1], [1], [0]])
    layers.set_curve_layer(keyed, "Line", ["a"], frames, np.zeros((4, 1)), amounts, "REPLACE")
    operators.export_animation(filepath=str(tmp_path / "a.pc2"))
    cache = read_pc2(tmp_path / "a.pc2")
    assert (cache.start_frame, len(cache.positions)) == (3, 28)
    assert np.abs(cache.positions[-1] - cache.positions[9]).max() > 1e-3
    layers.change_layer(keyed, "Line", mute=True)
    operators.export_animation(filepath=str(tmp_path / "a.pc2"))
    assert len(read_pc2(tmp_path / "a.pc2").positions) == 10


@pytest.mark.parametrize("kind", [".glb", ".abc", ".pc2"])
def test_a_canceled_export_leaves_nothing(keyed, tmp_path, kind):
    scene, before = bpy.context.scene, (bpy.data.scenes.keys(), bpy.data.objects.keys())
    steps = export_animation_steps(scene, keyed, tmp_path / f"a{kind}")
    assert next(steps).fraction < next(steps).fraction
    assert bpy.context.scene == scene
    steps.close()
    assert (bpy.data.scenes.keys(), bpy.data.objects.keys()) == before
    assert not any(tmp_path.iterdir())
