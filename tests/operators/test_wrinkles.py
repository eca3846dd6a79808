import json

import bpy
import numpy as np
import pytest
from mathutils import Matrix

import facewright
from facewright.core.deform.wrinkles.masks import wrinkle_masks
from facewright.core.rig.face_rig import FaceRig
from facewright.facial_addon.scene import wrinkle_record as records
from facewright.facial_addon.scene.bulk import float_array
from facewright.facial_addon.scene.rig_builder import build_face, build_mesh
from facewright.facial_addon.scene.rig_reader import read_face
from facewright.facial_addon.scene.scans import add_scan
from facewright.facial_addon.scene.surface_layout import Layout
from facewright.facial_addon.scene.wrinkle_images import read_tiles
from facewright.facial_addon.scene.wrinkle_masks import read_cage
from facewright.facial_addon.scene.wrinkle_material import wired
from facewright.sample_scenes.scan_scene import build_scanned_head
from facewright.tests.wrinkle_fixtures import SQUEEZE, dome, linked


def patch(operators, uv=lambda uv: uv):
    """A dome with masks and a key that squeezes it, and a selected sculpt of that with ripples."""
    mesh = dome(17, uv)
    head = build_face(FaceRig.linear(mesh, ["a"], mesh.positions[None] * (SQUEEZE - 1)), "Head")
    sculpt = linked("Sculpt", build_mesh(dome(100, scale=SQUEEZE, ripple=0.008), "Sculpt"))
    bpy.context.view_layer.update()
    sculpt.select_set(True)
    bpy.context.view_layer.objects.active = head
    operators.add_wrinkle_masks(vertices=30)
    head.data.shape_keys.key_blocks["a"].value = 1
    return head, sculpt


def evaluated(head):
    return head.evaluated_get(bpy.context.evaluated_depsgraph_get()).data


def live(head):
    return float_array(evaluated(head).attributes["wrinkle_masks"].data, "color", 4)[:, :2]


def render(folder, shown, engine="CYCLES"):
    scene = bpy.context.scene
    if scene.camera is None:
        scene.camera = linked("Camera", bpy.data.cameras.new("Camera"))
        scene.camera.location.z, scene.camera.data.type = 1, "ORTHO"
        scene.camera.data.ortho_scale = 0.05
        sun = linked("Sun", bpy.data.lights.new("Sun", "SUN"))
        sun.rotation_euler, sun.data.energy, sun.data.use_shadow = (-0.5, 0.6, 0), 2, False
    for each in scene.objects:
        each.hide_render = each.type == "MESH" and each != shown
    scene.render.engine, scene.view_settings.view_transform = engine, "Standard"
    scene.cycles.samples, scene.cycles.use_denoising, scene.cycles.max_bounces = 8, False, 0
    scene.eevee.taa_render_samples = 4
    scene.render.resolution_x = scene.render.resolution_y = 48
    scene.render.filepath = str(folder / "render.png")
    bpy.ops.render.render(write_still=True)
    return pixels(scene.render.filepath)[..., 0]


def pixels(path):
    image = bpy.data.images.load(str(path))
    image.colorspace_settings.name = "Non-Color"
    return next(read_tiles(image))[1]


def test_live_masks_match_core_and_play_without_the_add_on(operators, empty_scene, tmp_path):
    head = build_scanned_head(empty_scene, levels=1)
    bpy.context.view_layer.objects.active = head
    before, notes = read_face(head)
    operators.add_wrinkle_masks()
    head.facewright_wrinkles.threshold = 0
    head.rotation_euler, head.scale = (1, 2, 3), (2, 3, 4)
    assert live(head).max() < 1e-3

    head.rotation_euler, head.scale = (0, 0, 0), (1, 1, 1)
    after, later_notes = read_face(head)
    assert np.array_equal(before.deltas, after.deltas)
    assert notes == later_notes
    settings = head.facewright_wrinkles
    settings.gain, settings.threshold, settings.smoothing = 2.5, 0.04, 3
    for name in ("mouthSmileLeft", "browInnerUp", "jawOpen"):
        head.data.shape_keys.key_blocks[name].value = 0.8
    posed = float_array(evaluated(head).vertices, "co", 3)
    expected = wrinkle_masks(read_cage(head)[0], posed, records.read_settings(head))
    assert records.read_settings(head).smoothing == 3
    assert expected.max(axis=0).min() > 0.2
    assert np.abs(live(head) - expected).max() < 1e-4

    operators.bake_wrinkle_maps(size=64)
    operators.wire_wrinkle_maps()
    skin, eyes, teeth = (each.node_tree for each in head.data.materials[:3])
    assert {node.id_data for node in wired(head)} & {skin, eyes, teeth} == {skin}
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "head.blend"))
    facewright.unregister()
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "head.blend"))
    head = bpy.data.objects["Scanned Head"]
    assert np.abs(live(head) - expected).max() < 1e-4
    image = records.baked_maps(head)["compression_normal"]
    assert image.packed_file
    assert image.colorspace_settings.name == "Non-Color"
    assert np.ptp(next(read_tiles(image))[1][..., 0]) > 0.05


def test_bones_and_subdivision(operators):
    head, _ = patch(operators)
    head.data.shape_keys.key_blocks["a"].value = 0
    skeleton = linked("Skeleton", bpy.data.armatures.new("Skeleton"))
    bpy.context.view_layer.objects.active = skeleton
    bpy.ops.object.mode_set(mode="EDIT")
    skeleton.data.edit_bones.new("Bone").tail = (0, 1, 0)
    bpy.ops.object.mode_set(mode="OBJECT")
    head.vertex_groups.new(name="Bone").add(range(17**2), 1, "REPLACE")
    head.modifiers.new("Armature", "ARMATURE").object = skeleton
    head.modifiers.new("Subdivision", "SUBSURF")
    bpy.context.view_layer.objects.active = head
    operators.rebind_wrinkle_cage()
    assert [each.type for each in head.modifiers] == ["ARMATURE", "NODES", "SUBSURF"]
    bone = skeleton.pose.bones[0]
    bone.rotation_quaternion, bone.location = (1, 2, 3, 4), (1, 1, 1)
    assert not live(head).any()
    bone.scale.x = 0.8
    assert len(live(head)) > 17**2
    assert live(head)[144] == pytest.approx([3 * (0.2 - 0.02), 0], abs=0.01)
    assert Layout(head, bpy.context.evaluated_depsgraph_get()).levels == 1  # dragging admits it
    head.modifiers.move(2, 0)
    with pytest.raises(RuntimeError, match="before its Armature"):
        operators.rebind_wrinkle_cage()


def test_the_masks_follow_an_edited_cage(operators):
    import bmesh

    head, _ = patch(operators)
    x = float_array(head.data.vertices, "co", 3)[:, 0]
    head.facewright_wrinkles.gain = 2
    operators.edit_wrinkle_cage()
    mesh = bmesh.from_edit_mesh(bpy.context.object.data)
    bmesh.ops.delete(mesh, geom=[v for v in mesh.verts if v.co.x > 0])
    assert live(head)[x > 0.03, 0].max() > 0.2
    operators.rebind_wrinkle_cage()
    assert bpy.context.object == head
    assert not live(head)[x > 0.03].any()
    assert live(head)[x < -0.02, 0].max() == pytest.approx(2 * 0.13, abs=0.01)


def test_the_present_shape_can_be_the_rest(operators):
    head, _ = patch(operators)
    operators.rebind_wrinkle_cage(present_rest=True)
    assert not live(head).any()


@pytest.mark.parametrize(
    ("uv", "displace"),
    [
        (lambda uv: (uv - 0.5) @ [[0.5, 0.3], [-0.4, 0.6]] + 0.5, False),
        (lambda uv: uv[:, ::-1] * (2, 1), False),  # mirrored, over two UDIM tiles
        (lambda uv: uv + np.array([3, 0]), True),
    ],
)
def test_a_render_matches_the_real_geometry(operators, tmp_path, uv, displace):
    head, sculpt = patch(operators, uv)
    operators.bake_wrinkle_maps(size=128)
    operators.wire_wrinkle_maps(displace=displace)
    sculpt.data.materials.append(head.active_material.copy())
    real, mapped = render(tmp_path, sculpt), render(tmp_path, head)
    operators.unwire_wrinkle_maps()
    assert np.abs(mapped - real).mean() < 0.25 * np.abs(render(tmp_path, head) - real).mean()


def with_normal_map(head):
    material = bpy.data.materials.new("Skin")
    if bpy.app.version < (5, 0):
        material.use_nodes = True
    head.data.materials.append(material)
    nodes, links = material.node_tree.nodes, material.node_tree.links
    texture, own = nodes.new("ShaderNodeTexImage"), nodes.new("ShaderNodeNormalMap")
    texture.image = bpy.data.images.new("Pores", 4, 4, is_data=True)
    texture.image.pixels = [0.7, 0.5, 0.95, 1] * 16
    texture.image.pack()
    links.new(texture.outputs[0], own.inputs["Color"])
    links.new(own.outputs[0], nodes["Principled BSDF"].inputs["Normal"])
    return material.node_tree


def test_a_normal_map_is_kept_and_everything_comes_out_again(operators, tmp_path):
    head, _ = patch(operators)
    tree = with_normal_map(head)

    def links():
        return {(link.from_node.name, link.to_socket.name) for link in tree.links}

    head.data.shape_keys.key_blocks["a"].value = 0
    before, plain = links(), render(tmp_path, head)
    for _ in range(2):
        operators.bake_wrinkle_maps(size=64)
        operators.wire_wrinkle_maps()
    assert len(wired(head)) == 1
    assert sum("Head_" in image.name for image in bpy.data.images) == 4
    assert np.abs(render(tmp_path, head) - plain).max() < 0.01
    operators.preview_wrinkle_masks()
    assert evaluated(head).color_attributes.active_color_name == "wrinkle_masks"
    operators.remove_wrinkles()
    assert links() == before
    assert not [*head.modifiers, *head.data.color_attributes, *bpy.data.node_groups]
    assert not [each for each in (*bpy.data.objects, *bpy.data.meshes) if "rinkle" in each.name]
    assert not any("Head_" in image.name for image in bpy.data.images)


def test_a_face_export_is_as_without_wrinkles(operators, empty_scene, tmp_path):
    from facewright.facial_addon.scene.export import export_animation

    head, _ = patch(operators)
    with_normal_map(head)
    for frame in (1, 2):
        head.data.shape_keys.key_blocks["a"].keyframe_insert("value", frame=frame)
    empty_scene.frame_end = 2
    operators.bake_wrinkle_maps(size=64)
    operators.wire_wrinkle_maps()
    assert export_animation(empty_scene, head, tmp_path / "face.gltf") == ()
    written = json.loads((tmp_path / "face.gltf").read_text())
    assert len(written["meshes"]) == 1
    assert [image["name"] for image in written["images"]] == ["Pores"]
    assert wired(head)[0].outputs["Normal"].is_linked


@pytest.mark.parametrize("tiles", [1, 2])
def test_export_for_an_engine(operators, empty_scene, tmp_path, tiles):
    head, _ = patch(operators, lambda uv: uv * (tiles, 1))
    key = head.data.shape_keys.key_blocks["a"]
    for frame in (1, 3):
        key.value = frame // 3
        key.keyframe_insert("value", frame=frame)
    empty_scene.frame_end = 3
    operators.bake_wrinkle_maps(size=64)
    operators.export_wrinkles(filepath=str(tmp_path / "gl"), animation=True, mask_size=32)
    operators.export_wrinkles(filepath=str(tmp_path / "dx"), file_format="EXR", green="DIRECTX")
    gl, dx = (json.loads((tmp_path / f"{name}.json").read_text()) for name in ("gl", "dx"))

    def read(file):
        return pixels(tmp_path / file.replace("<UDIM>", str(gl["tiles"][-1])))

    assert (gl["version"], len(gl["tiles"])) == (1, tiles)
    up, down = (read(table["maps"]["compression_normal"]) for table in (gl, dx))
    assert np.ptp(up[..., 1]) > 0.1
    assert len(np.unique(up[..., 1])) > 256
    assert np.abs(up * (1, -1, 1) + (0, 1, 0) - down).max() < 1e-3
    assert np.abs(read(gl["maps"]["stretch_normal"]) - (0.5, 0.5, 1)).max() < 1e-3
    mask = read(gl["controls"]["a"])
    assert mask[16, 8] == pytest.approx([0.39, 0, 0], abs=0.015)
    heights = gl["height_range_meters"] * (read(gl["maps"]["compression_height"]) - 0.5) * 0.39
    assert heights[20:44, 10:44].max() == pytest.approx(0.0008, rel=0.15)
    first, _, last = map(read, gl["animation"]["masks"])
    assert not first.any()
    assert np.abs(last - mask).max() < 0.005


def test_bad_input_is_named_and_changes_nothing(operators):
    head, sculpt = patch(operators)
    sculpt.data.transform(np.diag([3, 3, 9, 1]).tolist())
    with pytest.raises(RuntimeError, match="No dense object lies on"):
        operators.bake_wrinkle_maps(size=64)
    head.data.uv_layers.remove(head.data.uv_layers[0])
    with pytest.raises(RuntimeError, match="no UV map"):
        operators.bake_wrinkle_maps(size=64)
    assert records.baked_maps(head) is None
    head.data.vertices.add(1)
    head.data.update()
    assert not live(head).any()
    with pytest.raises(RuntimeError, match="Press Rebind"):
        operators.bake_wrinkle_maps(size=64)
    records.wrinkle_record(head)["version"] = 2
    with pytest.raises(RuntimeError, match="newer Facewright"):
        operators.rebind_wrinkle_cage()


def test_a_disabled_raw_scan_is_found_after_the_file_is_opened(operators, tmp_path):
    head, sculpt = patch(operators)
    sculpt.data.transform(Matrix.Translation((0, 0, -1)))
    sculpt.location.z, sculpt.hide_viewport = 1, True
    add_scan(head, "squeezed", dome(17, scale=SQUEEZE).positions, sculpt)
    head.location.x = 2
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "head.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "head.blend"))
    operators.bake_wrinkle_maps(size=64)
    image = records.baked_maps(bpy.data.objects["Head"])["compression_normal"]
    assert next(read_tiles(image))[1][16:48, 16:48, 0].std() > 0.1


def test_one_button_wrinkles_a_bare_mesh_or_leaves_it_as_it_was(operators):
    head = linked("Head", build_mesh(dome(30), "Head"))
    bpy.context.view_layer.objects.active = head
    head.data.uv_layers.remove(head.data.uv_layers[0])
    head.data.shade_flat()
    rest = dome(30).positions
    add_scan(head, "aside", rest + np.array([0.001, 0, 0]))
    with pytest.raises(RuntimeError, match="No scan compresses"):
        operators.add_wrinkles(size=64)
    assert (len(head.data.uv_layers), len(head.modifiers), len(bpy.data.objects)) == (0, 0, 1)

    add_scan(head, "squeezed", dome(30, scale=0.8, ripple=0.03).positions)
    linked("Eye", build_mesh(dome(4), "Eye")).select_set(True)  # as an import leaves it
    operators.add_wrinkles(size=64)
    assert wired(head) and head.data.polygons[0].use_smooth
    assert bpy.context.object == head and bpy.data.objects["Eye"].select_get()
    ((_, normals),) = read_tiles(records.baked_maps(head)["compression_normal"])
    assert np.ptp(normals[..., :2]) > 0.1
