import bpy
import numpy as np
import pytest

from facewright.core.rig.curves import ControlCurves
from facewright.facial_addon.scene import layers, pose_pictures
from facewright.facial_addon.scene.animation import write_curves
from facewright.facial_addon.scene.live_pose import read_pose, set_pose
from facewright.facial_addon.scene.pose_store import PICTURE_SIZE, find_pose, stored_poses
from facewright.facial_addon.scene.record import stored_record
from facewright.facial_addon.scene.rig_builder import build_face
from facewright.sample_scenes.head import sample_rig
from facewright.tests.character_fixtures import toy_character

NAMES = ["jawOpen", "mouthSmileLeft", "mouthSmileRight", "mouthPucker", "browInnerUp"]
POSE = [0.4, 0.6, 0.6, 0.2, 0.0]


@pytest.fixture
def no_graphics(monkeypatch):
    monkeypatch.setattr(pose_pictures, "_can_render", lambda: False)


@pytest.fixture
def graphics():
    if not pose_pictures._can_render():
        pytest.skip("Workbench cannot render here")


@pytest.fixture
def face(operators, toy_face, no_graphics):
    """A face at rest whose library has one pose."""
    face = toy_face(NAMES)
    set_pose(face, NAMES, POSE)
    operators.save_pose(name="Grin")
    operators.reset_sliders()
    return face


def add_take(face):
    values = np.full((100, len(NAMES)), 0.25)
    write_curves(face, ControlCurves(tuple(NAMES), np.arange(100) / 24, values), name="Take")


def shown(face, frame=1):
    bpy.context.scene.frame_set(frame)
    return pytest.approx(read_pose(face, NAMES).tolist(), abs=1e-5)


def pixels(pose):
    return np.frombuffer(pose.picture, np.uint8).reshape(PICTURE_SIZE, PICTURE_SIZE, 4) / 255


def test_dials_on_a_face_with_no_animation(operators, face):
    operators.dial_pose(name="Grin", left_mouth=1)
    assert shown(face) == [0, 0.6, 0, 0.1, 0]
    dials = bpy.context.scene.facewright_poses
    dials.jaw, dials.amount = 1, 0.5
    assert shown(face) == [0.2, 0.3, 0, 0.05, 0]
    dials.amount = 0
    assert shown(face) == [0] * 5
    assert not layers.list_layers(face)


def test_adding_and_taking_over_within_a_range(operators, face):
    add_take(face)
    operators.dial_pose(name="Grin", amount=1)
    assert shown(face) == [0.25 + value for value in POSE]
    operators.dial_pose(mode="REPLACE", first=40, last=60, fade=10)
    assert shown(face, 50) == POSE
    assert shown(face, 35) == [(0.25 + value) / 2 for value in POSE]
    assert shown(face, 30) == [0.25] * 5


def test_several_poses_renaming_and_removing(operators, face):
    operators.set_slider(control="browInnerUp", value=0.5)
    operators.save_pose(name="Grin")
    operators.reset_sliders()
    operators.dial_pose(name="Grin", jaw=1)
    operators.dial_pose(name="Grin 2", amount=1)
    assert shown(face) == [0.4, 0, 0, 0, 0.5]
    operators.rename_pose(name="Grin 2", new_name="Worry")
    operators.dial_pose(name="Worry", brows=0.5)
    operators.remove_pose(name="Grin")
    assert shown(face) == [0, 0, 0, 0, 0.25]
    assert [layer.name for layer in layers.list_layers(face)] == ["Pose: Worry"]
    operators.update_pose()
    assert find_pose(face, "Worry").values == {"browInnerUp": 0.25}


def test_a_removed_layer_dials_the_pose_out(operators, face):
    operators.dial_pose(name="Grin", amount=1)
    layers.remove_layer(face, "Pose: Grin")
    assert bpy.context.scene.facewright_poses.amount == 0


def test_a_bone_is_part_of_a_pose(operators, toy_face, no_graphics):
    _, face, _ = toy_character(toy_face)
    operators.set_slider(control="jawOpen", value=0.8)
    operators.save_pose()
    operators.reset_sliders()
    operators.dial_pose(jaw=0.5)
    assert read_pose(face, ["jawOpen"]) == pytest.approx(0.4, abs=1e-4)


def test_undo_save_and_reload(operators, face, tmp_path):
    operators.dial_pose(name="Grin", amount=1)
    bpy.ops.ed.undo_push()
    operators.remove_pose(name="Grin")
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "poses.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "poses.blend"))
    face = bpy.data.objects["Face"]
    assert shown(face) == POSE
    operators.dial_pose(name="Grin", jaw=0)
    assert shown(face) == [0, *POSE[1:]]
    stored_record(face)["poses"]["version"] = 2
    with pytest.raises(RuntimeError, match="newer Facewright"):
        operators.save_pose()


def test_a_library_moves_to_another_character(operators, face, toy_face, tmp_path, capfd):
    path = str(tmp_path / "poses.json")
    operators.export_poses(filepath=path)
    bpy.data.objects.remove(face)
    other = toy_face(["Jaw_Open", "Mouth_Smile_L", "Mouth_Smile_R"], "Other")
    for _ in range(2):
        operators.import_poses(filepath=path)
    (pose,) = stored_poses(other)
    assert pose.values == {"Jaw_Open": 0.4, "Mouth_Smile_L": 0.6, "Mouth_Smile_R": 0.6}
    assert "no match for: mouthPucker" in capfd.readouterr().out
    bpy.data.objects.remove(other)
    toy_face("ab")
    with pytest.raises(RuntimeError, match="None of the sliders"):
        operators.import_poses(filepath=path)
    with pytest.raises(RuntimeError, match="no starter pose fits"):
        operators.add_starter_poses()


def test_starter_poses_are_added_once(operators, face):
    operators.add_starter_poses()
    names = [pose.name for pose in stored_poses(face)]
    operators.add_starter_poses()
    assert "Kiss" in names
    assert [pose.name for pose in stored_poses(face)] == names


def test_pictures_show_the_pose_from_the_front_in_any_axes(operators, graphics):
    face = build_face(sample_rig(), "Head")
    operators.save_pose(name="Rest")
    operators.set_slider(control="jawOpen", value=1)
    operators.save_pose(name="Open")
    turn = np.array([[0, 0, 90, 1], [90, 0, 0, 2], [0, 90, 0, 3], [0, 0, 0, 1]])
    face.data.transform(turn.T.tolist(), shape_keys=True)
    face.data.update()
    operators.save_pose(name="Turned")
    rest, opened, turned = map(pixels, stored_poses(face))
    half = PICTURE_SIZE // 2
    change = np.abs(opened - rest)
    assert 0.5 < rest[..., 3].mean() < 0.95
    assert change[:half].mean() > 5 * change[half:].mean()
    assert np.abs(turned - opened).mean() < 0.3 * change.mean()


def test_a_picture_leaves_the_scene_and_its_render_alone(operators, toy_face, graphics, tmp_path):
    face, scene = toy_face(NAMES), bpy.context.scene
    add_take(face)
    scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    scene.collection.objects.link(scene.camera)
    scene.render.engine, scene.render.resolution_percentage = "BLENDER_WORKBENCH", 1
    bpy.ops.render.render()
    set_pose(face, NAMES, POSE)
    before = set(bpy.data.user_map())
    operators.save_pose()
    assert stored_poses(face)[0].picture_id
    assert set(bpy.data.user_map()) == before
    assert read_pose(face, NAMES) == pytest.approx(POSE)
    bpy.data.images["Render Result"].save_render(str(tmp_path / "kept.png"))
    assert tuple(bpy.data.images.load(str(tmp_path / "kept.png")).size) == (19, 10)


def test_a_pose_adds_to_sliders_set_by_hand_and_gives_them_back(operators, face):
    operators.set_slider(control="jawOpen", value=0.3)
    operators.dial_pose(name="Grin", jaw=1)
    assert shown(face) == [0.7, 0, 0, 0, 0]
    operators.dial_pose(amount=0)
    assert shown(face) == [0.3, 0, 0, 0, 0]


def test_a_head_that_is_not_human_is_shown_whole(operators, graphics):
    bpy.ops.mesh.primitive_monkey_add()
    monkey = bpy.context.object
    monkey.shape_key_add(name="Basis")
    for point in monkey.shape_key_add(name="Key 1").points:
        point.co.z -= 0.15 * (point.co.z < -0.6)
    operators.save_pose()
    covered = pixels(stored_poses(monkey)[0])[..., 3] > 0.5
    assert covered.mean() > 0.15
    assert covered.sum() == covered[1:-1, 1:-1].sum()
