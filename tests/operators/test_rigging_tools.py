import bpy
import numpy as np
import pytest

from facewright.core.rig.face_rig import FaceRig
from facewright.core.rig.rules import shape_weights
from facewright.facial_addon.scene.correctives import make_corrective, start_sculpt
from facewright.facial_addon.scene.key_shapes import positions_of, read_delta, set_positions
from facewright.facial_addon.scene.rig_builder import build_face
from facewright.facial_addon.scene.rig_reader import read_rig
from facewright.sample_scenes.head import sample_rig
from facewright.tests.character_fixtures import jaw_character

TOLERANCE = 1e-5


def keys(part):
    return part.data.shape_keys.key_blocks


def set_sliders(part, **values):
    for name, value in values.items():
        keys(part)[name].value = value


def head_with(*names, rig=None):
    rig = rig or sample_rig()
    deltas = rig.deltas[[rig.shape_names.index(name) for name in names]]
    face = build_face(FaceRig.linear(rig.neutral, names, deltas), "Head")
    face.rotation_euler, face.location = (1.2, 0.3, 2.0), (0.2, 0.1, 1.6)
    return face


def add_skeleton(face, preserve_volume=False):
    skeleton = bpy.data.objects.new("Skeleton", bpy.data.armatures.new("Skeleton"))
    bpy.context.scene.collection.objects.link(skeleton)
    bpy.context.view_layer.objects.active = skeleton
    bpy.ops.object.mode_set(mode="EDIT")
    for name in ("head", "jaw"):
        bone = skeleton.data.edit_bones.new(name)
        bone.head, bone.tail = face.location, (0, 0, 2)
    bpy.ops.object.mode_set(mode="OBJECT")
    heights = positions_of(face.data.vertices)[:, 1]
    shares = (heights - heights.min()) / np.ptp(heights)
    for name, weights in (("head", shares), ("jaw", 1 - shares)):
        group = face.vertex_groups.new(name=name)
        for vertex, weight in enumerate(weights):
            group.add([vertex], weight, "REPLACE")
    armature = face.modifiers.new("Armature", "ARMATURE")
    armature.object, armature.use_deform_preserve_volume = skeleton, preserve_volume
    face.modifiers.new("Subdivision", "SUBSURF").levels = 1
    skeleton.pose.bones["jaw"].rotation_quaternion = (0.9, 0.4, 0.1, 0)
    skeleton.pose.bones["head"].rotation_quaternion = (0.9, 0, 0.3, 0.2)
    bpy.context.view_layer.objects.active = face


def push(sculpt, amount=0.004):
    positions = positions_of(sculpt.data.vertices)
    set_positions(sculpt.data.vertices, positions + amount * np.sin(60 * positions[:, ::-1] + 1))
    sculpt.data.update()


def test_a_table_is_proposed_edited_saved_and_compiled(operators, tmp_path):
    rig = sample_rig()
    face = head_with(*rig.shape_names)
    operators.propose_rig_table()
    assert face.data.shape_keys.animation_data is None  # only compiling confirms it
    operators.save_rig_table(filepath=str(tmp_path / "table.json"))
    operators.remove_rig_row()
    operators.load_rig_table(filepath=str(tmp_path / "table.json"))
    assert len(face.facewright_table.rows) == len(rig.shape_names)
    operators.compile_rig_table()
    again, poses = read_rig(face), np.random.default_rng(0).random((20, len(rig.controls)))
    assert again.controls == rig.controls
    np.testing.assert_allclose(
        shape_weights(again.rules, poses), shape_weights(rig.rules, poses), atol=1e-6
    )


def test_rows_are_built_by_hand_and_read_back(operators, toy_face, world_vertices):
    face = toy_face()
    operators.add_rig_row()
    row = face.facewright_table.rows[0]
    row.name, row.kind, row.combine = "c", "COMBINATION", "MINIMUM"
    for name in ("a", "wrong", "b"):
        operators.add_rig_input()
        row.inputs[-1].name = name
    with pytest.raises(RuntimeError, match="'wrong', which is not a slider"):
        operators.compile_rig_table()
    operators.remove_rig_input(index=1)
    operators.compile_rig_table()
    set_sliders(face, a=0.7, b=0.4)
    world_vertices(face)
    assert keys(face)["c"].value == pytest.approx(0.4)
    operators.read_rig_table()
    assert [row.kind for row in face.facewright_table.rows] == ["SLIDER", "SLIDER", "COMBINATION"]


@pytest.mark.parametrize("preserve_volume", [False, True])
def test_a_corrective_under_an_armature_gives_the_sculpt(
    operators, world_vertices, preserve_volume
):
    face = head_with("jawOpen", "mouthSmileLeft")
    face.scale = (1.1, 0.9, 1.0)
    add_skeleton(face, preserve_volume)
    jaw = bpy.data.objects["Skeleton"].pose.bones["jaw"]
    jaw.keyframe_insert("location", frame=1)
    keys(face)["jawOpen"].keyframe_insert("value", frame=1)
    world_vertices(face, frame=1)
    jaw.location.x = 0.01  # posed by hand, away from its keyframe
    neutral = world_vertices(face)
    set_sliders(face, jawOpen=0.6371, mouthSmileLeft=1)
    posed = world_vertices(face)
    operators.start_sculpt()
    copy = bpy.context.view_layer.objects.active
    np.testing.assert_allclose(world_vertices(copy), posed, atol=TOLERANCE)
    push(copy)
    sculpted = world_vertices(copy)
    operators.make_corrective()

    assert np.linalg.norm(world_vertices(face) - sculpted, axis=1).max() < TOLERANCE
    assert keys(face).keys()[3:] == ["jawOpen_64_mouthSmileLeft"]
    assert sorted(bpy.data.objects.keys()) == ["Head", "Skeleton"] and face.visible_get()
    assert "jawOpen_64_mouthSmileLeft" in read_rig(face).shape_names
    set_sliders(face, jawOpen=0, mouthSmileLeft=0)
    np.testing.assert_allclose(world_vertices(face), neutral, atol=1e-7)


def test_a_smile_that_is_on_is_not_baked_into_a_corrective(operators, world_vertices):
    face = head_with("jawOpen", "mouthSmileLeft")
    set_sliders(face, jawOpen=1, mouthSmileLeft=1)
    target = world_vertices(face)
    target[7] += (0, 0, 0.003)
    mesh = bpy.data.meshes.new("Imported")  # in the world's space, as an import is
    mesh.from_pydata(target, [], [polygon.vertices for polygon in face.data.polygons])
    bpy.context.scene.collection.objects.link(bpy.data.objects.new("Imported", mesh))
    operators.make_corrective(sculpt="Imported", name="fix")
    motion = np.linalg.norm(read_delta(face, "fix"), axis=1)
    assert motion[7] == pytest.approx(0.003, abs=1e-6) and np.delete(motion, 7).max() < 1e-6
    assert "Imported" in bpy.data.objects


def test_each_sculpt_survives_the_next_on_every_part(operators, toy_face, world_vertices):
    parts = toy_face(["a", "b"], size=0.2), toy_face(["a"], "Teeth", 0.1)
    sculpts = {}
    for number, pose in enumerate([(0.5, 0), (0.25, 0), (1, 0), (0.5, 1), (1, 1), (0.8, 0.3)]):
        set_sliders(parts[0], a=pose[0], b=pose[1])
        set_sliders(parts[1], a=pose[0])
        operators.start_sculpt()
        copies = bpy.data.objects["Face Sculpt"], bpy.data.objects["Teeth Sculpt"]
        push(copies[number % 2])
        sculpts[pose] = world_vertices(*copies)
        operators.make_corrective()
    for (a, b), sculpted in sculpts.items():
        set_sliders(parts[0], a=a, b=b)
        set_sliders(parts[1], a=a)
        np.testing.assert_allclose(world_vertices(*parts), sculpted, atol=1e-6)


def test_a_corrective_that_cannot_be_made_loses_nothing(operators, toy_face):
    face = toy_face()
    with pytest.raises(RuntimeError, match="No slider"):
        operators.start_sculpt()
    set_sliders(face, a=0.5)
    operators.start_sculpt()
    with pytest.raises(RuntimeError, match="same as the posed face"):
        operators.make_corrective()
    push(bpy.data.objects["Face Sculpt"])
    with pytest.raises(RuntimeError, match="already has a shape key 'b'"):
        operators.make_corrective(name="b")
    bpy.ops.mesh.primitive_plane_add()
    with pytest.raises(RuntimeError, match="has 4 vertices"):
        operators.make_corrective(sculpt="Plane")
    set_sliders(face, a=0.9)
    with pytest.raises(RuntimeError, match=r"with a at 0\.5"):
        operators.make_corrective()
    assert len(keys(face)) == 4 and "Face Sculpt" in bpy.data.objects
    operators.discard_sculpt()
    assert face.visible_get() and "Face Sculpt" not in bpy.data.objects


@pytest.fixture
def head_and_studs(operators):
    """A head, and a stud on each cheek: separate objects, the right one scaled by -1."""
    face = head_with("cheekPuff", "mouthSmileLeft")
    studs = []
    for name, side in (("Left Stud", 1), ("Right Stud", -1)):
        bpy.ops.mesh.primitive_cone_add(vertices=5, radius1=0.004, depth=0.01)
        stud = bpy.context.object
        stud.name, stud.parent, stud.scale.x = name, face, side
        stud.location = sample_rig().neutral.positions.mean(axis=0) + np.array([side * 0.07, 0, 0])
        stud.shape_key_add(name="Basis")
        for shape in ("cheekPuff", "mouthSmileLeft")[: 1 + (side > 0)]:
            block = stud.shape_key_add(name=shape, from_mix=False)
            set_positions(block.points, positions_of(block.points) + np.array([0.005, 0.002, 0]))
            block.value = 0
        studs.append(stud)
    bpy.context.view_layer.objects.active = face
    return face, *studs


def test_split_halves_sum_to_the_shape_on_every_part(operators, head_and_studs, world_vertices):
    face, left, right = head_and_studs
    neutral = world_vertices(*head_and_studs)
    operators.split_shape(shape="cheekPuff", falloff=0.3)
    np.testing.assert_array_equal(world_vertices(*head_and_studs), neutral)  # new keys start at 0
    for part in head_and_studs:
        halves = read_delta(part, "cheekPuffLeft") + read_delta(part, "cheekPuffRight")
        np.testing.assert_allclose(halves, read_delta(part, "cheekPuff"), atol=1e-7)
    assert "cheekPuffRight" not in keys(left) and "cheekPuffLeft" not in keys(right)
    assert not read_delta(face, "cheekPuffLeft")[sample_rig().neutral.positions[:, 0] < -0.03].any()
    with pytest.raises(RuntimeError, match="already has"):
        operators.split_shape(shape="cheekPuff")


def test_a_mirror_crosses_to_other_objects_and_overwrites_only_when_asked(
    operators, head_and_studs
):
    face, left, right = head_and_studs
    operators.mirror_shape(shape="mouthSmileLeft")
    rig = sample_rig()
    expected = rig.deltas[rig.shape_names.index("mouthSmileRight")]
    np.testing.assert_allclose(read_delta(face, "mouthSmileRight"), expected, atol=0.0015)
    np.testing.assert_allclose(
        read_delta(right, "mouthSmileRight"), [[0.005, 0.002, 0]] * 6, atol=1e-4
    )
    assert "mouthSmileRight" not in keys(left)

    keys(face)["cheekPuff"].relative_key = keys(face)["mouthSmileRight"]
    puff = read_delta(face, "cheekPuff")
    keys(face)["mouthSmileLeft"].vertex_group = face.vertex_groups.new(name="none").name
    with pytest.raises(RuntimeError, match="already has"):
        operators.mirror_shape(shape="mouthSmileLeft")
    operators.mirror_shape(shape="mouthSmileLeft", overwrite=True)
    assert np.abs(read_delta(face, "mouthSmileRight")).max() < 1e-6  # the mask counts
    np.testing.assert_allclose(read_delta(face, "cheekPuff"), puff, atol=1e-7)


def test_a_mirrored_combination_follows_the_other_sides_sliders(operators, world_vertices):
    face = head_with("jawOpen", "mouthSmileLeft", "mouthSmileRight", "jawOpen_mouthSmileLeft")
    operators.propose_rig_table()
    operators.compile_rig_table()
    operators.mirror_shape(shape="jawOpen_mouthSmileLeft")
    set_sliders(face, jawOpen=0.5, mouthSmileRight=0.6)
    world_vertices(face)
    assert keys(face)["jawOpen_mouthSmileRight"].value == pytest.approx(0.3)
    assert face.facewright_table.rows["jawOpen_mouthSmileRight"].kind == "COMBINATION"


def test_the_ict_smile_is_mirrored_in_blender(operators, ict_rig):
    face = head_with("mouthSmile_L", rig=ict_rig)
    face.active_shape_key_index = 1
    operators.mirror_shape()
    expected = ict_rig.deltas[ict_rig.shape_names.index("mouthSmile_R")]
    assert np.linalg.norm(read_delta(face, "mouthSmile_R") - expected, axis=1).max() < 0.0011


def test_each_tool_is_one_undo_step(operators):
    set_sliders(head_with("cheekPuff", "mouthSmileLeft"), cheekPuff=0.5)

    def state():
        face = bpy.data.objects["Head"]
        return keys(face).keys(), len(face.facewright_table.rows), bpy.data.objects.keys()

    bpy.ops.ed.undo_push()
    for name, options in [
        ("propose_rig_table", {}),
        ("split_shape", {"shape": "cheekPuff"}),
        ("mirror_shape", {"shape": "mouthSmileLeft"}),
        ("start_sculpt", {}),
        ("make_corrective", {}),
    ]:
        if name == "make_corrective":
            push(bpy.data.objects["Head Sculpt"])
        before = state()
        getattr(operators, name)("EXEC_DEFAULT", True, **options)
        after = state()
        bpy.ops.ed.undo()
        assert state() == before != after
        bpy.ops.ed.redo()
        assert state() == after


def test_a_duplicate_with_shape_keys_can_be_the_sculpt(operators, toy_face, world_vertices):
    face = toy_face()
    set_sliders(face, a=0.5, b=1)
    face.select_set(True)
    bpy.context.view_layer.objects.active = face
    bpy.ops.object.duplicate()
    duplicate = bpy.context.object
    keys(duplicate)["b"].points[3].co.x += 0.05
    duplicate.location.x = 3
    expected = world_vertices(duplicate) - (3, 0, 0)
    operators.make_corrective(sculpt=duplicate.name, combine="MINIMUM")
    np.testing.assert_allclose(world_vertices(face), expected, atol=1e-6)
    assert (len(keys(face)), len(keys(duplicate))) == (5, 4)


def test_a_corrective_on_an_animated_face_posed_by_hand(operators, toy_face, world_vertices):
    face = toy_face()
    keys(face)["a"].keyframe_insert("value", frame=1)
    world_vertices(face, frame=1)
    set_sliders(face, a=0.5, b=1)
    operators.start_sculpt()
    copy = bpy.context.object
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.transform.translate(value=(0.05, 0, 0))
    expected = world_vertices(face) + np.array([0.05, 0, 0])
    assert copy.mode == "EDIT"
    operators.make_corrective()
    np.testing.assert_allclose(world_vertices(face), expected, atol=1e-6)
    set_sliders(face, a=0.5)
    np.testing.assert_allclose(world_vertices(face), expected, atol=1e-6)


def test_modifiers_that_keep_the_mesh_from_the_sculpt_are_reported(toy_face):
    face = toy_face()
    add_skeleton(face)
    face.modifiers.move(1, 0)
    face.modifiers.new("Sphere", "CAST").factor = 1
    set_sliders(face, a=1)
    push(start_sculpt(face), 0.05)
    distance, order = make_corrective(face).warnings
    assert "mm from the sculpt" in distance and "Move Subdivision" in order


def test_the_tools_pass_over_teeth_that_have_no_shape_keys(operators):
    _, (head, teeth, _) = jaw_character(subdivide=False)
    bpy.context.view_layer.objects.active = head
    operators.split_shape(shape="cheekPuff")
    operators.read_rig_table()
    operators.compile_rig_table()
    assert len([name for name in keys(head).keys() if name.startswith("cheekPuff")]) >= 3  # noqa: SIM118
    assert teeth.data.shape_keys is None
