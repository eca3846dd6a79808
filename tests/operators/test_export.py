import pytest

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
