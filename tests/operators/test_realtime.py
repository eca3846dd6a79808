import json
import struct

import bpy
import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.rig.curves import ControlCurves
from facewright.facial_addon.scene.animation import write_curves
from facewright.facial_addon.scene.controls import pick_controls
from facewright.facial_addon.scene.face_parts import face_parts
from facewright.facial_addon.scene.files import save_blend
from facewright.facial_addon.scene.key_shapes import read_delta, write_delta
from facewright.facial_addon.scene.realtime import replace_original
from facewright.facial_addon.scene.rig_reader import read_face
from facewright.tests.character_fixtures import add_skeleton, drive, link, skin, toy_character


@pytest.fixture
def parts(operators, toy_face):
    """An animated head and smaller teeth on a posed skeleton, with eight sliders of rank three."""
    face, teeth = toy_face("abc", size=0.1), toy_face("ab", "Teeth", 0.02)
    for part in (face, teeth):
        for number, name in enumerate("defgh"):
            write_delta(part, name, read_delta(part, "a") * (number - 1.5) + read_delta(part, "b"))
    teeth.scale, teeth.rotation_euler.z = (0.5, 1, 2), 0.4
    face.data.materials.append(bpy.data.materials.new("Skin"))
    skeleton = add_skeleton()
    head = next(bone for bone in skeleton.pose.bones if "head" in bone.name.lower())
    for part in (face, teeth):
        skin(part, skeleton, **{head.name: np.ones(8)})
    head.location.x = 0.03
    pick_controls(face, [])
    values = np.random.default_rng(0).random((5, 8))
    write_curves(face, ControlCurves(tuple("abcdefgh"), np.arange(5) / 24, values), name="Take")
    bpy.context.scene.facewright.face = face
    bpy.context.scene.facewright_compress.shapes = 4
    return face, teeth


def test_the_copy_plays_as_the_original(operators, parts, world_vertices, tmp_path):
    wanted = world_vertices(*parts, frame=3)
    operators.compress_rig()
    copies = [bpy.data.objects[f"{part.name} Real Time"] for part in parts]
    assert bpy.context.scene.name == "Face Real Time" and face_parts(copies[0]) == copies
    assert np.abs(world_vertices(*copies, frame=3) - wanted).max() < 2e-5
    assert len(parts[0].data.shape_keys.key_blocks) == 9
    assert len(copies[0].data.shape_keys.key_blocks) == 9 + 3
    assert copies[0].data.materials[0].name == "Skin"
    rig, warnings = read_face(copies[0])
    assert not warnings and np.abs(rig.deltas - read_face(parts[0])[0].deltas).max() < 2e-5

    follower = link("Follower")
    drive(follower, "location", "c", 0, c=(parts[0].data.shape_keys, 'key_blocks["c"].value'))
    replace_original(parts[0], copies)
    target = follower.animation_data.drivers[0].driver.variables[0].targets[0]
    assert target.id == copies[0].data.shape_keys
    save_blend(tmp_path / "face.blend")
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "face.blend"))
    reopened = [bpy.data.objects[name] for name in ("Face", "Teeth")]
    assert np.abs(world_vertices(*reopened, frame=3) - wanted).max() < 2e-5


def test_a_jaw_bone_becomes_a_slider(operators, toy_face, world_vertices):
    toy_character(toy_face)
    rig, _ = read_face(bpy.data.objects["Face"])
    bpy.context.scene.facewright_compress.max_error = 0.3
    operators.compress_rig()
    copy = bpy.data.objects["Face Real Time"]
    copy.data.shape_keys.key_blocks["jawOpen"].value = 1
    wanted = rig.pose(np.array(rig.control_names) == "jawOpen")
    assert np.abs(world_vertices(*face_parts(copy)) - wanted).max() < 3e-4
    assert read_face(copy)[0].control_names == rig.control_names


def test_a_renamed_slider_is_named(operators, parts):
    operators.compress_rig()
    copy = bpy.data.objects["Face Real Time"]
    copy.data.shape_keys.key_blocks["c"].name = "other"
    with pytest.raises(FacewrightError, match="slider 'c'"):
        read_face(copy)


def test_an_export_leaves_the_scene_as_it_was(operators, parts, tmp_path):
    def names():
        kinds = ("objects", "meshes", "shape_keys", "actions", "scenes", "armatures", "curves")
        return [getattr(bpy.data, kind).keys() for kind in kinds]

    before = names()
    for name in ("face.glb", "face.fbx"):
        operators.export_compressed(filepath=str(tmp_path / name))
    with pytest.raises(RuntimeError, match="End its name"):
        operators.export_compressed(filepath=str(tmp_path / "face.abc"))
    assert names() == before
    content = (tmp_path / "face.glb").read_bytes()
    document = json.loads(content[20 : 20 + struct.unpack_from("<I", content, 12)[0]])
    assert document["skins"] and document["animations"]
    assert {"Face", "Teeth"} <= {node["name"] for node in document["nodes"]}
    targets = [t["name"] for t in json.loads((tmp_path / "face.map.json").read_text())["targets"]]
    face, teeth = (mesh["extras"]["targetNames"] for mesh in document["meshes"])
    assert face == targets and teeth and set(teeth) < set(targets)  # 'c' leaves the teeth still
