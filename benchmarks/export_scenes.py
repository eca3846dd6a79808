"""Solved scenes to export: the sample head alone, and as a character with a jaw bone."""

from dataclasses import replace
from typing import Any

import bpy
import numpy as np

from ..core.markers.take import MarkerTake
from ..core.solve.workflow import solve_take
from ..facial_addon.scene.controls import pick_controls
from ..facial_addon.scene.results import KeyOptions, apply_result
from ..facial_addon.scene.rig_builder import build_face
from ..facial_addon.scene.rig_reader import read_rig
from ..sample_scenes.head import sample_rig
from ..sample_scenes.scene import build_sample_scene


def excerpt(take: MarkerTake, count: int) -> MarkerTake:
    """Return the take's first samples."""
    return replace(take, positions=take.positions[:count], status=take.status[:count])


def solved_sample(scene: Any, take: MarkerTake) -> list[Any]:
    """The sample head with its correctives, moved as an object by the head's motion."""
    face = build_sample_scene(scene)
    apply_result(scene, face, take, solve_take(sample_rig(), take), KeyOptions(head_target=face))
    return [face]


def solved_character(scene: Any, take: MarkerTake) -> list[Any]:
    """Three subdivided objects on a head bone and a jaw bone, which the solve turns."""
    rig = sample_rig()
    face: Any = build_face(rig, "Head")
    armature: Any = bpy.data.objects.new("Skeleton", bpy.data.armatures.new("Skeleton"))
    scene.collection.objects.link(armature)
    scene.view_layers[0].objects.active = armature
    bpy.ops.object.mode_set(mode="EDIT")
    head, jaw = (armature.data.edit_bones.new(name) for name in ("head", "jaw"))
    head.head, head.tail, jaw.tail, jaw.parent = (0, 0, -0.1), (0, 0, 0), (0, -0.1, -0.06), head
    bpy.ops.object.mode_set(mode="OBJECT")

    travel = np.linalg.norm(rig.deltas[rig.shape_names.index("jawOpen")], axis=1)
    groups = [face.vertex_groups.new(name=name) for name in ("head", "jaw")]
    for vertex, share in enumerate((travel / travel.max()).tolist()):
        for group, weight in zip(groups, (1 - share, share), strict=True):
            group.add([vertex], weight, "REPLACE")
    face.data.shape_keys.key_blocks["jawOpen"].mute = True
    armature.pose.bones["jaw"].rotation_mode = "XYZ"
    face.parent = armature
    face.modifiers.new("Armature", "ARMATURE").object = armature
    face.modifiers.new("Subdivision", "SUBSURF").quality = 1
    heights = np.array([polygon.center.z for polygon in face.data.polygons])
    meshes = [face]
    for name, low, high in (("Brows", 0.8, 0.9), ("Chin", 0.2, 0.3)):
        bottom, top = np.quantile(heights, (low, high))
        meshes.append(_patch(scene, face, name, (heights > bottom) & (heights < top)))
    scene.view_layers[0].update()

    pick_controls(face, ["jaw:rotation_euler[0]=-5..30"])
    result = solve_take(read_rig(face), take)
    apply_result(scene, face, take, result, KeyOptions(head_target=armature, head_bone="head"))
    return meshes


def _patch(scene: Any, face: Any, name: str, kept: Any) -> Any:
    """Return a copy of these polygons of the face, 2 mm in front of it."""
    import bmesh  # which exists only once bpy is loaded

    part = face.copy()
    part.name, part.data, part.location.y = name, face.data.copy(), -0.002
    scene.collection.objects.link(part)
    mesh = bmesh.new()
    mesh.from_mesh(part.data)
    dropped = [polygon for polygon, keep in zip(mesh.faces, kept, strict=True) if not keep]
    bmesh.ops.delete(mesh, geom=dropped, context="FACES")
    mesh.to_mesh(part.data)
    mesh.free()
    return part
