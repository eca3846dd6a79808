import bpy
import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.facial_addon.scene import rig_cache
from facewright.facial_addon.scene.controls import pick_controls
from facewright.facial_addon.scene.live_pose import key_pose, set_pose
from facewright.facial_addon.scene.rig_cache import cached_rig, derived
from facewright.facial_addon.scene.rig_reader import inspect_face, read_face, read_rig
from facewright.tests.character_fixtures import add_skeleton, drive, hang, link, skin, toy_character


def block(face, name):
    return face.data.shape_keys.key_blocks[name]


def sculpt(face, change):
    values = np.empty(24, np.float32)
    block(face, "a").points.foreach_get("co", values)
    values[[1, 7]] = change(values[[1, 7]])
    block(face, "a").points.foreach_set("co", values)


def driver(face):
    return face.data.shape_keys.animation_data.drivers[0]


def move_jaw_pivot(face):
    bpy.context.view_layer.objects.active = face.parent
    bpy.ops.object.mode_set(mode="EDIT")
    face.parent.data.edit_bones["jaw"].head.z += 0.01
    bpy.ops.object.mode_set(mode="OBJECT")


KEY_EDITS = {
    "sculpt": lambda face: sculpt(face, lambda values: np.nextafter(values, 9, dtype="f")),
    "signs": lambda face: sculpt(face, np.negative),
    "rename": lambda face: setattr(block(face, "b"), "name", "z"),
    "add": lambda face: face.shape_key_add(name="new"),
    "mute": lambda face: setattr(block(face, "b"), "mute", True),
    "limit": lambda face: setattr(block(face, "b"), "slider_min", -1),
    "relative": lambda face: setattr(block(face, "b"), "relative_key", block(face, "a")),
    "expression": lambda face: setattr(driver(face).driver, "expression", "0.5 * x"),
    "muted driver": lambda face: setattr(driver(face), "mute", True),
    "mask": lambda face: face.vertex_groups["mask"].add([1], 0.3, "REPLACE"),
    "scale": lambda face: setattr(face, "scale", (1, 1.001, 1)),
    "teeth": lambda face: setattr(bpy.data.objects["Teeth"], "location", (0, 0.001, 0)),
    "unit": lambda face: setattr(bpy.context.scene.unit_settings, "scale_length", 0.1),
    "normals": lambda face: face.data.flip_normals(),
}
BONE_EDITS = {
    "weight": lambda face: face.vertex_groups["jaw"].add([1], 0.3, "REPLACE"),
    "controls": lambda face: pick_controls(face, ["jaw:rx=0..10"]),
    "pivot": move_jaw_pivot,
    "volume": lambda face: setattr(face.modifiers[0], "use_deform_preserve_volume", True),
    "modifier": lambda face: face.modifiers.new("Smooth", "SMOOTH"),
    "deform": lambda face: setattr(face.parent.data.bones["head"], "use_deform", False),
    "constraint": lambda face: setattr(
        face.parent.pose.bones["head"].constraints.new("COPY_SCALE"), "target", link("Other")
    ),
    "teeth": lambda face: setattr(bpy.data.objects["Teeth"], "location", (0, -0.07, -0.03)),
    "shifted skin": lambda face: setattr(face, "location", (0, 0.001, 0)),
}


@pytest.fixture
def face(toy_face):
    face = toy_face()
    toy_face("a", "Teeth", 0.3).parent = face
    drive(block(face, "c"), "value", "x", x=(face.data.shape_keys, 'key_blocks["a"].value'))
    face.vertex_groups.new(name="mask").add([0, 1], 1.0, "REPLACE")
    block(face, "b").vertex_group = "mask"
    return face


def assert_read_again(face, edit):
    old = cached_rig(face)
    assert cached_rig(face) is old
    assert derived(face, "made", lambda: 1) == derived(face, "made", lambda: 2) == 1
    edit(face)
    new, fresh = cached_rig(face), read_rig(face)
    assert new is not old and derived(face, "made", lambda: 3) == 3
    assert np.array_equal(new.deltas, fresh.deltas) and new.controls == fresh.controls


@pytest.mark.parametrize("edit", KEY_EDITS)
def test_an_edit_of_the_keys_is_noticed(face, edit):
    assert_read_again(face, KEY_EDITS[edit])


@pytest.mark.parametrize("edit", BONE_EDITS)
def test_an_edit_of_a_bone_rig_is_noticed(toy_face, edit):
    assert_read_again(toy_character(toy_face)[1], BONE_EDITS[edit])


def test_a_switch_that_a_driver_reads_is_noticed(toy_face):
    skeleton, face, _ = toy_character(toy_face)
    skeleton["gain"] = 1
    sources = {"x": (skeleton, "jaw", "ROT_X"), "gain": (skeleton, '["gain"]')}
    drive(block(face, "b"), "value", "x * gain", **sources)
    assert_read_again(face, lambda face: skeleton.__setitem__("gain", 2))


@pytest.mark.parametrize("kind", ["keys", "hung teeth", "bones", "board"])
def test_animating_keeps_the_rig(toy_face, kind, empty_scene):
    if kind == "bones":
        root, face, _ = toy_character(toy_face)
    else:
        root, face = add_skeleton(), toy_face()
        skin(face, root, head=1)
    if kind == "hung teeth":
        hang(toy_face("a", "Teeth", 0.3), root, "head")
    if kind == "board":
        drive(block(face, "c"), "value", "100 * x", x=(link("Knob"), "location[0]"))
        pick_controls(face, ["Knob:lx"])
    rig = cached_rig(face)
    for frame in (1, 9):
        empty_scene.frame_set(frame)
        set_pose(face, rig.control_names, np.full(len(rig.controls), frame / 10))
        key_pose(face, rig.control_names)
    root.location, root.rotation_euler = (30, 2, 1), (0.3, 1, 2)
    root.pose.bones["head"].rotation_quaternion = (0.9, 0.1, 0.3, 0)
    root.data.bones.active = root.data.bones["neck"]
    empty_scene.frame_set(4)
    assert cached_rig(face) is rig


def test_undo_keeps_the_rig_unless_it_undoes_an_edit(face):
    bpy.ops.ed.undo_push()
    sculpt(face, np.negative)
    bpy.ops.ed.undo_push()
    rig = cached_rig(face)
    set_pose(face, ["a"], [1])
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()
    assert cached_rig(bpy.data.objects["Face"]) is rig
    bpy.ops.ed.undo()
    assert not np.array_equal(cached_rig(bpy.data.objects["Face"]).deltas, rig.deltas)


def peek_rig(face):
    entry = rig_cache._entries.get(face.session_uid)
    return entry and entry.reading.rig


def test_another_file_is_another_rig(face, tmp_path):
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    sculpt(face, np.negative)
    rig = cached_rig(face)
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    assert peek_rig(bpy.data.objects["Face"]) is None
    assert not np.array_equal(cached_rig(bpy.data.objects["Face"]).deltas, rig.deltas)


def test_memory_is_bounded(toy_face, monkeypatch):
    faces = [toy_face([f"key {n}"], f"Face {n}") for n in range(6)]
    for face in faces:
        cached_rig(face)
    assert [peek_rig(face) is not None for face in faces] == [False] * 2 + [True] * 4
    monkeypatch.setattr(rig_cache, "_MAX_BYTES", 1)
    cached_rig(faces[0])
    assert [peek_rig(face) is not None for face in faces] == [True] + [False] * 5


def test_solves_share_the_sampling_but_not_its_arrays(toy_face):
    skeleton, face, _ = toy_character(toy_face)
    read_face(face)[0].deltas[:] = 0
    rig = peek_rig(face)
    assert read_face(face)[0].deltas.any() and peek_rig(face) is rig
    inspect_face(face)
    assert cached_rig(face) is not rig
    bpy.context.view_layer.objects.active = skeleton
    bpy.ops.object.mode_set(mode="EDIT")
    with pytest.raises(FacewrightError, match="Edit Mode"):
        read_face(face)
