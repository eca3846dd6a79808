"""Exports of small simulated rigs, imported again with Blender's own importers."""

import json
import re
import struct

import bpy
import numpy as np
import pytest

from facewright.benchmarks.export_round_trip import KINDS, round_trip
from facewright.core.errors import FacewrightError
from facewright.core.rig.curves import ControlCurves
from facewright.facial_addon.scene import export_writers, files
from facewright.facial_addon.scene.animation import write_curves
from facewright.facial_addon.scene.export import EXPORT_EXTENSIONS, export_animation
from facewright.facial_addon.scene.fcurves import action_curves, ensure_curve, set_keys
from facewright.formats.pc2 import read_pc2

ODD = 'sm"ile] =1+1 é/口'


def wave(times, speed, low=0.0, high=1.0):
    return low + (high - low) * (0.5 + 0.5 * np.sin(speed * times + 1))


def key(owner, path, index, times, values):
    scene = bpy.context.scene
    if owner.animation_data is None or owner.animation_data.action is None:
        owner.animation_data_create().action = bpy.data.actions.new("Motion")
    frames = scene.frame_start + times * scene.render.fps / scene.render.fps_base
    set_keys(ensure_curve(owner, path, index), frames, values)


def drive(block, expression, owner, *paths):
    driver = block.driver_add("value").driver
    for name, path in zip("xy", paths, strict=False):
        variable = driver.variables.new()
        variable.name, variable.targets[0].id_type = name, owner.id_type
        variable.targets[0].id, variable.targets[0].data_path = owner, path
    driver.expression = expression


@pytest.fixture
def keyed_face(toy_face):
    """Return a function that makes a face with a corrective, an older take and a present one."""

    def make(rate=100.0, count=61):
        face = toy_face(("a", ODD, "both"), name='Fa"ce/é', size=0.2)
        blocks = face.data.shape_keys.key_blocks
        blocks["a"].slider_min, blocks[ODD].slider_max = -1, 2
        paths = (blocks[name].path_from_id("value") for name in ("a", ODD))
        drive(blocks["both"], "x * y", face.data.shape_keys, *paths)
        write_curves(face, ControlCurves(("a",), np.array([0, 9.0]), np.eye(2, 1)), name="Old")
        times = np.arange(count) / rate
        values = np.column_stack([wave(times, 9, -0.6), wave(times, 7, 0, 1.3)])
        write_curves(face, ControlCurves(("a", ODD), times, values), name="Take")
        return face, times

    return make


@pytest.fixture
def character(keyed_face, toy_face):
    """A turned and scaled face of four meshes under a moving armature, with a jaw bone."""
    scene = bpy.context.scene
    scene.frame_start = 101
    face, times = keyed_face()
    rig = bpy.data.objects.new("Rig", bpy.data.armatures.new("Rig"))
    scene.collection.objects.link(rig)
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    head, jaw = (rig.data.edit_bones.new(name) for name in ("head", 'ja"w.L'))
    head.head, head.tail, jaw.tail = (0, 0, -0.1), (0, 0.02, 0), (0, -0.1, -0.05)
    jaw.parent, jaw.use_connect = head, True
    bpy.ops.object.mode_set(mode="OBJECT")
    head, jaw = rig.pose.bones
    head.rotation_mode = jaw.rotation_mode = "XYZ"
    key(rig, jaw.path_from_id("rotation_euler"), 0, times, wave(times, 11, 0, 0.4))
    key(rig, head.path_from_id("rotation_euler"), 1, times, wave(times, 4, -0.3, 0.3))
    key(rig, "location", 0, times, wave(times, 3, 0, 0.1))

    lashes = toy_face(("a", "bulge", "muted", "on top"), name="Lashes", size=0.1)
    blocks = lashes.data.shape_keys.key_blocks
    drive(blocks["bulge"], "2 * x", rig, jaw.path_from_id("rotation_euler") + "[0]")
    blocks["muted"].value, blocks["muted"].mute = 1.0, True
    blocks["on top"].value, blocks["on top"].relative_key = 0.5, blocks["a"]
    lashes.vertex_groups.new(name="mask").add([0, 1, 2], 0.6, "REPLACE")
    blocks["a"].vertex_group = "mask"
    key(lashes.data.shape_keys, blocks["a"].path_from_id("value"), 0, times, wave(times, 9))
    tongue, teeth = toy_face(name="Tongue", size=0.03), toy_face(name="Teeth", size=0.05)
    tongue.shape_key_clear()
    teeth.shape_key_clear()
    teeth.parent, teeth.parent_type, teeth.parent_bone = rig, "BONE", jaw.name
    for mesh in (face, lashes, tongue):
        mesh.parent, mesh.location, mesh.rotation_euler = rig, (0.01, 0, 0.02), (0.1, 0.2, 0)
        mesh.vertex_groups.new(name="head").add([0, 1, 2, 3, 4], 0.7, "REPLACE")
        mesh.vertex_groups.new(name=jaw.name).add([3, 4, 5, 6], 0.4, "REPLACE")  # 7 has no bone
        mesh.modifiers.new("Armature", "ARMATURE").object = rig
        mesh.modifiers.new("Subdivision", "SUBSURF")
    rig.rotation_euler, rig.scale, rig.location = (0.2, 0, 0.7), (1.2,) * 3, (0, 0.3, 1.6)
    bpy.context.view_layer.update()
    return [face, lashes, tongue, teeth], rig, times


def check(result, times, kind):
    assert result.motion > 10
    assert result.at_samples < 0.05
    assert result.at_frames < 0.05 or kind == ".pc2"  # which holds only the take's samples
    assert result.duration == pytest.approx(times[-1], abs=2e-4)
    assert not [warning for warning in result.warnings if " mm " in warning]


def glb_json(path):
    data = path.read_bytes()
    return json.loads(data[20 : 20 + struct.unpack_from("<I", data, 12)[0]])


@pytest.mark.parametrize("kind", EXPORT_EXTENSIONS)
def test_a_driven_shape_with_no_armature_at_an_odd_rate(keyed_face, tmp_path, kind):
    bpy.context.scene.render.fps_base = 1.001
    face, times = keyed_face(29.476, 45)
    check(round_trip([face], times, tmp_path / f"out{kind}"), times, kind)


@pytest.mark.parametrize("kind", KINDS)
def test_a_character_with_armature_and_subdivision(character, tmp_path, kind):
    meshes, _, times = character
    result = round_trip(meshes, times, tmp_path / f"out{kind}")
    check(result, times, kind)
    assert any("cage" in warning for warning in result.warnings) == (kind not in (".abc", ".pc2"))


@pytest.mark.parametrize("kind", KINDS[:4])
def test_a_mirrored_face_in_centimeters_that_moves_as_an_object(keyed_face, tmp_path, kind):
    face, times = keyed_face()
    bpy.context.scene.unit_settings.scale_length, face.scale = 0.01, (-100, 100, 80)
    key(face, "delta_rotation_euler", 2, times, wave(times, 3, 2.9, 3.5))
    key(face, "delta_location", 1, times, wave(times, 5, 0, 4))
    check(round_trip([face], times, tmp_path / f"out{kind}"), times, kind)


@pytest.mark.parametrize("kind", KINDS[:3])
def test_an_armature_that_moves_without_its_skin(character, tmp_path, kind):
    meshes, rig, times = character
    for mesh in meshes[:3]:
        mesh.parent = None
    rig.location.yz, rig.scale = (0, 0), (1, 1, 1)
    check(round_trip(meshes, times, tmp_path / f"out{kind}"), times, kind)


def test_the_glb_has_one_animation_and_the_users_names(character, tmp_path):
    (face, *_), _, times = character
    export_animation(bpy.context.scene, face, tmp_path / "Line 1.GLB")
    gltf = glb_json(tmp_path / "Line 1.GLB")
    (animation,) = gltf["animations"]
    assert animation["name"] == "Line 1"
    nodes = {node["name"]: node for node in gltf["nodes"]}
    assert {face.name, "Lashes", "Tongue", "Teeth", "Rig", 'ja"w.L'} <= set(nodes)
    shapes = gltf["meshes"][nodes[face.name]["mesh"]]["extras"]["targetNames"]
    assert shapes == ["a", ODD, "both", "a_below", f"{ODD}_above"]
    for sampler in animation["samplers"]:
        clock = gltf["accessors"][sampler["input"]]
        assert clock["min"] + clock["max"] == pytest.approx([0, times[-1]], abs=1e-5)
    targets = [channel["target"] for channel in animation["channels"]]
    morphed = {gltf["nodes"][each["node"]]["name"] for each in targets if each["path"] == "weights"}
    assert morphed == {face.name, "Lashes"}


def test_pc2_keeps_the_vertex_order_and_one_sample_each(character, tmp_path, world_vertices):
    (face, *_), _, times = character
    export_animation(bpy.context.scene, face, tmp_path / "a.pc2")
    names = {path.name for path in tmp_path.iterdir()}
    assert names == {"a.pc2", "a.Lashes.pc2", "a.Tongue.pc2", "a.Teeth.pc2"}
    cache = read_pc2(tmp_path / "a.pc2")
    assert (len(cache.positions), cache.start_frame) == (len(times), 101)
    face.modifiers["Subdivision"].show_viewport = False
    np.testing.assert_allclose(cache.positions[25], world_vertices(face, frame=107), atol=1e-6)


def test_skinning_that_files_lack_is_reported(character, tmp_path):
    face = character[0][0]
    face.modifiers["Armature"].use_deform_preserve_volume = True
    warnings = export_animation(bpy.context.scene, face, tmp_path / "a.glb")
    assert [face.name in each for each in warnings if "Preserve Volume" in each] == [True]


def snapshot():
    context, scene = bpy.context, bpy.context.scene
    groups = ("objects", "meshes", "armatures", "actions", "shape_keys", "scenes", "materials")
    owners = [each for each in (*bpy.data.objects, *bpy.data.shape_keys) if each.animation_data]
    return (
        [(each, each.name, each.users) for group in groups for each in getattr(bpy.data, group)],
        [(each.animation_data.action, len(each.animation_data.drivers)) for each in owners],
        [block.value for each in bpy.data.shape_keys for block in each.key_blocks],
        [(each.select_get(), each.mode, each.matrix_basis.copy()) for each in scene.objects],
        [(m.name, m.show_viewport) for each in scene.objects for m in each.modifiers],
        [
            (bone.matrix_basis.copy(), bone.get("a.b"))
            for bone in bpy.data.objects["Rig"].pose.bones
        ],
        (scene, context.view_layer, context.view_layer.objects.active, context.mode),
        (scene.frame_current_final, scene.frame_start, scene.frame_end, scene.render.fps),
    )


@pytest.mark.parametrize("fails", [False, True])
@pytest.mark.parametrize("kind", [".gltf", ".fbx", ".usda", ".abc"])
def test_the_scene_is_left_as_it_was(character, tmp_path, monkeypatch, kind, fails):
    (face, *_), rig, times = character
    rig.pose.bones[1]["a.b"] = 0.0
    key(rig, rig.pose.bones[1].path_from_id() + '["a.b"]', 0, times, times)
    bpy.context.scene.frame_set(105, subframe=0.25)
    bpy.ops.object.mode_set(mode="POSE")
    face.select_set(True)
    # Changes that are not keyed yet, which playing the scene would lose.
    face.data.shape_keys.key_blocks["a"].value, rig.pose.bones[1].rotation_euler.x = 0.123, 0.9
    rig.pose.bones[1]["a.b"] = 7.0
    bpy.context.view_layer.update()
    before, path, run = snapshot(), tmp_path / f"a{kind}", export_writers._run
    path.write_text("old")

    def run_then_fail(*arguments, **options):
        run(*arguments, **options)
        raise OSError(28, "No space left on device")

    if fails:
        monkeypatch.setattr(export_writers, "_run", run_then_fail)
        with pytest.raises(FacewrightError, match="No space"):
            export_animation(bpy.context.scene, face, path)
        assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]
    else:
        export_animation(bpy.context.scene, face, path)
        assert path.stat().st_size > 1000
    assert snapshot() == before


@pytest.mark.parametrize("kind", [".gltf", ".usda"])
def test_textures_go_in_a_folder_of_the_files_own(keyed_face, tmp_path, kind):
    face, _ = keyed_face()
    image = bpy.data.images.new("skin", 2, 2)
    image.filepath_raw = str(tmp_path / "skin.png")
    image.save()
    image = bpy.data.images.load(image.filepath_raw)
    image.pack()
    image.filepath_raw = "//moved.png"
    face.data.uv_layers.new()
    face.data.materials.append(material := bpy.data.materials.new("Skin"))
    if material.node_tree is None:
        material.use_nodes = True
    tree = material.node_tree
    texture = tree.nodes.new("ShaderNodeTexImage")
    texture.image = image
    tree.links.new(texture.outputs[0], tree.nodes["Principled BSDF"].inputs["Base Color"])
    export_animation(bpy.context.scene, face, tmp_path / f"a{kind}")
    text = (tmp_path / f"a{kind}").read_text(encoding="utf-8")
    (texture_path,) = set(re.findall(r"a_textures/\w+\.png", text))
    assert (tmp_path / texture_path).read_bytes().startswith(b"\x89PNG")
    assert ".facewright-" not in text


def test_bad_requests_are_refused(keyed_face, tmp_path):
    face, _ = keyed_face()
    for name, message in (("a.obj", "End its name in"), ("none/a.glb", "no folder")):
        with pytest.raises(FacewrightError, match=message):
            export_animation(bpy.context.scene, face, tmp_path / name)
    build = face.modifiers.new("Build", "BUILD")
    build.frame_start, build.frame_duration = -2, 18
    with pytest.raises(FacewrightError, match="number of vertices"):
        export_animation(bpy.context.scene, face, tmp_path / "a.abc")
    bpy.context.view_layer.objects.active = face
    bpy.ops.object.mode_set(mode="EDIT")
    with pytest.raises(FacewrightError, match="Edit Mode"):
        export_animation(bpy.context.scene, face, tmp_path / "a.glb")
    assert not list(tmp_path.iterdir())


def test_hidden_and_linked_objects_are_exported(character, tmp_path):
    meshes, rig, times = character
    names, rig.hide_viewport = [mesh.name for mesh in meshes], True
    files.save_blend(tmp_path / "library.blend")
    scene = files.new_scene()
    scene.frame_start = 101
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (source, linked):
        linked.objects = source.objects
    for each in linked.objects:
        scene.collection.objects.link(each)
    meshes = [scene.objects[name] for name in names]
    check(round_trip(meshes, times, tmp_path / "a.glb"), times, ".glb")
    assert set(names) <= {node["name"] for node in glb_json(tmp_path / "a.glb")["nodes"]}


@pytest.mark.parametrize("keyed_at_rest", [False, True])
@pytest.mark.parametrize("kind", [".glb", ".fbx"])
def test_a_face_that_only_its_bones_move(character, tmp_path, kind, keyed_at_rest):
    meshes, _, times = character
    for each in bpy.data.shape_keys:
        each.animation_data.action = None
        if keyed_at_rest:
            key(each, 'key_blocks["a"].value', 0, times[[0, -1]], np.zeros(2))
    check(round_trip(meshes, times, tmp_path / f"a{kind}"), times, kind)


@pytest.mark.parametrize("rate", [100.0, 29.476, 59.94, 240.0])
def test_the_takes_rate_is_found_from_thinned_keys(toy_face, tmp_path, rate):
    face, times = toy_face(), np.arange(3000) / rate
    values = np.clip(np.random.default_rng(0).normal(0, 0.05, (3000, 1)).cumsum(axis=0) % 2, 0, 1)
    write_curves(face, ControlCurves(("a",), times, values), name="Take", key_tolerance=0.03)
    export_animation(bpy.context.scene, face, tmp_path / "a.pc2")
    cache = read_pc2(tmp_path / "a.pc2")
    assert (len(cache.positions), cache.frame_step) == (3000, pytest.approx(24 / rate))


def test_fbx_keeps_odd_names(keyed_face, tmp_path):
    face, times = keyed_face()
    name = face.name
    round_trip([face], times, tmp_path / "a.fbx")
    assert bpy.data.objects[name].data.shape_keys.key_blocks.keys()[1:] == ["a", ODD, "both"]


def test_usd_tells_apart_names_that_it_must_respell(toy_face, tmp_path):
    names, times = ("eye.L", "eye L", "eye_L", "1"), np.arange(20) / 30
    face = toy_face(names, size=0.2)
    values = np.column_stack([wave(times, speed) for speed in (3, 5, 7, 9)])
    write_curves(face, ControlCurves(names, times, values), name="Take")
    export_animation(bpy.context.scene, face, tmp_path / "a.usda")
    paths = [curve.data_path for curve in action_curves(face.data.shape_keys)]
    assert paths == [f'key_blocks["{name}"].value' for name in names]
    assert '["eye_L_2", "eye_L_3", "eye_L", "_1"]' in (tmp_path / "a.usda").read_text()
    check(round_trip([face], times, tmp_path / "a.usda"), times, ".usda")


def test_alembic_leaves_no_keys_of_a_face_without_modifiers(keyed_face, tmp_path):
    face, _ = keyed_face()
    before = list(bpy.data.shape_keys)
    export_animation(bpy.context.scene, face, tmp_path / "a.abc")
    assert list(bpy.data.shape_keys) == before
