"""A transferred head from a mesh file into a scene, and from a scene into glTF or FBX."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from ...core.geometry.mesh import Mesh
from ...core.rig.face_rig import FaceRig
from .bulk import read_ints
from .export_writers import write_fbx, write_gltf
from .face_parts import scene_in
from .files import new_scene
from .key_shapes import positions_of, set_positions
from .rig_builder import build_mesh
from .transfer_keys import as_keys, write_keys
from .transfer_target import read_target


def build_from_file(path: Path, rig: FaceRig) -> Object:
    """Replace the open file with the rig, which has the materials and colors of its mesh file."""
    rig, scene = as_keys(rig), new_scene()
    imported = _imported(path)
    mesh = imported if imported and _is_same(imported, rig.neutral) else None
    if mesh is None:  # Blender's importers drop loose vertices, and split or drop some polygons
        mesh = build_mesh(rig.neutral, path.stem)
        if imported and len(imported.polygons) == len(mesh.polygons):
            for material in imported.materials:
                mesh.materials.append(material)
            mesh.polygons.foreach_set(
                "material_index", read_ints(imported.polygons, "material_index")
            )
    if imported and imported != mesh:
        bpy.data.meshes.remove(imported)
    set_positions(mesh.vertices, rig.neutral.positions)
    face = bpy.data.objects.new(path.stem, mesh)
    scene.collection.objects.link(face)
    write_keys(read_target([face]), rig, rig.shape_names)
    bpy.context.view_layer.objects.active = face
    face.select_set(True)
    return face


def export_scene(path: Path) -> None:
    """Write the whole open scene as glTF or FBX."""
    if path.suffix.lower() != ".fbx":
        write_gltf(path)
        return
    if not bpy.data.actions:  # or else every shape is keyed on every frame
        scene = scene_in(bpy.context)
        scene.frame_end = scene.frame_start
    write_fbx(path, 1.0)


def _imported(path: Path) -> Any:
    """Return the file's mesh as Blender reads it, Z up and on no object, or None."""
    axes: Any = {"forward_axis": "NEGATIVE_Z", "up_axis": "Y"}
    try:
        if path.suffix.lower() == ".ply":
            bpy.ops.wm.ply_import(filepath=str(path.absolute()), **axes)
        else:
            bpy.ops.wm.obj_import(filepath=str(path.absolute()), use_split_objects=False, **axes)
    except RuntimeError:
        return None
    objects: list[Any] = [each for each in bpy.context.scene.objects if each.type == "MESH"]
    mesh = objects[0].data if len(objects) == 1 else None
    if mesh:
        mesh.transform(objects[0].matrix_basis)
        if not mesh.has_custom_normals:
            mesh.shade_smooth()
    bpy.data.batch_remove(list(bpy.context.scene.objects))
    return mesh


def _is_same(mesh: Any, wanted: Mesh) -> bool:
    corners = read_ints(mesh.loops, "vertex_index")
    if len(mesh.vertices) != len(wanted.positions):
        return False
    own = positions_of(mesh.vertices)
    scaled = own * np.abs(wanted.positions).max() / np.abs(own).max()
    return (
        np.array_equal(corners, wanted.corner_vertices)
        and np.allclose(scaled, wanted.positions, atol=1e-5 * np.abs(scaled).max())
        and (wanted.corner_uvs is None or len(mesh.uv_layers) > 0)
    )
