import bpy
import numpy as np
import pytest

from facewright.core.rig.capture import Capture
from facewright.core.rig.curves import ControlCurves
from facewright.facial_addon.scene.rig_builder import build_face
from facewright.formats.captured import read_capture
from facewright.formats.live_link import write_capture
from facewright.formats.name_map import read_name_map
from facewright.sample_scenes.head import sample_rig

TIMES = np.arange(60) / 29.476
RAMP = np.linspace(0, 1, 60)


@pytest.fixture
def take(tmp_path):
    def write(head=None):
        values = np.column_stack([RAMP**2, 0.2 + 0 * RAMP])
        curves = ControlCurves(("mouthLeft", "jawOpen"), TIMES, values)
        write_capture(tmp_path / "take.csv", Capture(curves, head))
        return str(tmp_path / "take.csv")

    return write


def values_at_end(face):
    frame = 1 + 24 * TIMES[-1]
    bpy.context.scene.frame_set(int(frame), subframe=frame % 1)
    return {key.name: round(key.value, 3) for key in face.data.shape_keys.key_blocks[1:]}


def test_import_follows_the_options_and_lists_the_unmatched(operators, toy_face, take):
    face = toy_face(("Mouth_L", "Mouth_R", "Jaw_Open", "ears"))
    options = bpy.context.scene.facewright_capture
    operators.import_capture(filepath=take())
    assert values_at_end(face) == {"Mouth_L": 1, "Mouth_R": 0, "Jaw_Open": 0.2, "ears": 0}
    assert options.preset == "Character Creator standard"
    assert options.unmatched_controls.keys() == ["ears"]
    assert options.unmatched_channels["CheekPuff"].action_unit == "AD34 Cheek Puff"
    assert bpy.context.scene.render.fps == 24

    options.mirror, options.neutral_frame = True, 0
    operators.set_capture_gain(channel="mouthLeft", gain=0.5)
    operators.import_capture(filepath=take())
    assert values_at_end(face) == {"Mouth_L": 0, "Mouth_R": 0.5, "Jaw_Open": 0, "ears": 0}
    operators.set_capture_gain(channel="mouthLeft", gain=1)
    assert not options.gains


def test_a_name_map_is_saved_edited_and_used(operators, toy_face, take, tmp_path):
    face, path = toy_face(("JawOpen", "slide")), tmp_path / "names.json"
    operators.save_name_map(filepath=str(path))
    assert read_name_map(path)["jawOpen"] == {"JawOpen": 1}
    path.write_text(path.read_text().replace('"mouthLeft": {}', '"mouthLeft": "slide"'))
    operators.import_capture(filepath=take())
    assert values_at_end(face) == {"JawOpen": 0.2, "slide": 1}


def test_names_still_count_on_a_mesh_that_is_no_face(operators, toy_face, take):
    face = toy_face(("jawOpen", "one", "two"))
    operators.import_capture(filepath=take())
    assert values_at_end(face)["jawOpen"] == 0.2


def test_a_failed_import_changes_nothing(operators, toy_face, take):
    face = toy_face(("one", "two"))
    with pytest.raises(RuntimeError, match="name map"):
        operators.import_capture(filepath=take())
    assert face.data.shape_keys.animation_data is None
    assert not bpy.context.scene.facewright_capture.source_path


def test_one_undo_takes_an_import_back(operators, toy_face, take):
    toy_face(("jawOpen",))
    bpy.ops.ed.undo_push(message="Before")
    operators.import_capture("EXEC_DEFAULT", True, filepath=take())
    assert bpy.data.actions
    bpy.ops.ed.undo()
    assert not bpy.data.actions
    assert "Face" in bpy.data.objects


def test_twenty_undos_and_then_a_render(operators, toy_face, take, tmp_path):
    toy_face(("jawOpen",))
    bpy.ops.object.camera_add(location=(0, 0, 5))
    bpy.context.scene.camera = bpy.context.object
    bpy.ops.ed.undo_push(message="Before")
    for _ in range(20):
        operators.import_capture("EXEC_DEFAULT", True, filepath=take())
    for _ in range(20):
        bpy.ops.ed.undo()
    assert not bpy.data.actions
    scene = bpy.context.scene
    scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 1, False
    scene.render.resolution_percentage, scene.render.filepath = 2, str(tmp_path / "undone.png")
    bpy.ops.render.render(write_still=True)
    assert (tmp_path / "undone.png").exists()


@pytest.mark.parametrize("target", ["empty", "face", "bone"])
def test_export_gives_back_the_import(operators, take, tmp_path, target):
    scene, face = bpy.context.scene, build_face(sample_rig(), "Face")
    face.rotation_euler = (0.2, 0.1, 1.0)
    if target == "face":
        scene.facewright.head_target = face
    elif target == "bone":
        bpy.ops.object.armature_add(rotation=(0.3, 0, 0.5))
        scene.facewright.head_target, scene.facewright.head_bone = bpy.context.object, "Bone"
        face.modifiers.new("Armature", "ARMATURE").object = bpy.context.object
    scene.facewright.face = face
    head = RAMP[:, None] * [0.4, -0.2, 0.1]
    operators.import_capture(filepath=take(head))
    scene.frame_set(30)
    operators.export_live_link(filepath=str(tmp_path / "out.csv"))
    back = read_capture(tmp_path / "out.csv")
    np.testing.assert_allclose(back.curves.times, TIMES, atol=1e-4)
    np.testing.assert_allclose(back.curves.column("MouthLeft"), RAMP**2, atol=1e-4)
    np.testing.assert_allclose(back.head, head, atol=1e-4)
