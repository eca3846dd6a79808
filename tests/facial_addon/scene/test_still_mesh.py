import bpy

from facewright.facial_addon.scene.still_mesh import join_materials


def test_a_stale_material_index_stays_within_its_part(toy_face):
    parts, joined = [toy_face(), toy_face()], bpy.data.meshes.new("Joined")
    joined.from_pydata([(0, 0, 0)] * 3, [], [(0, 1, 2)] * 12)
    for part, name in zip(parts, ("Skin", "Teeth"), strict=True):
        part.data.materials.append(bpy.data.materials.new(name))
    parts[0].data.polygons[0].material_index = 1
    join_materials(joined, parts)
    shown = [joined.materials[polygon.material_index].name for polygon in joined.polygons]
    assert shown == ["Skin"] * 6 + ["Teeth"] * 6
