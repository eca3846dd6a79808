"""Characters as studios build them, made from the sample head. Importing this imports bpy."""

import bpy
import numpy as np

from facewright.core.geometry.mesh import Mesh
from facewright.core.rig.face_rig import FaceRig
from facewright.core.rig.rules import Ramp, ShapeRule
from facewright.facial_addon.scene.rig_builder import build_face
from facewright.sample_scenes.head import piece_polygons, sample_rig

BONES = {  # head, tail and parent
    "spine": ((0, 0, -0.6), (0, 0, -0.15), None),
    "neck": ((0, 0, -0.15), (0, 0, -0.04), "spine"),
    "head": ((0, 0, -0.04), (0, 0, 0.12), "neck"),
    "jaw": ((0, -0.012, 0.0), (0, -0.1, -0.065), "head"),
}


def link(name, data=None):
    added = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(added)
    return added


def slider_at(face, name, frame):
    bpy.context.scene.frame_set(frame)
    return face.data.shape_keys.key_blocks[name].value


def add_skeleton(bones=BONES, name="Rig", deform=True):
    skeleton = bpy.context.view_layer.objects.active = link(name, bpy.data.armatures.new(name))
    bpy.ops.object.mode_set(mode="EDIT")
    for each, (head, tail, parent) in bones.items():
        bone = skeleton.data.edit_bones.new(each)
        bone.head, bone.tail, bone.use_deform = head, tail, deform
        bone.parent = skeleton.data.edit_bones[parent] if parent else None
    bpy.ops.object.mode_set(mode="OBJECT")
    return skeleton


def skin(part, skeleton, **weights):
    part.parent = skeleton
    part.modifiers.new("Armature", "ARMATURE").object = skeleton
    for bone, values in weights.items():
        group = part.vertex_groups.new(name=bone)
        for vertex, weight in enumerate(np.broadcast_to(values, len(part.data.vertices))):
            if weight:
                group.add([vertex], float(weight), "REPLACE")


def hang(part, skeleton, bone):
    part.parent, part.parent_type, part.parent_bone = skeleton, "BONE", bone
    bpy.context.view_layer.update()
    part.matrix_parent_inverse = part.matrix_basis @ part.matrix_world.inverted()


def cut_out(rig, polygons, name, keep=lambda control: True):
    """Add some of the rig's polygons as an object. Return it, and its vertices in the rig."""
    quads = rig.neutral.corner_vertices.reshape(-1, 4)[polygons]
    vertices, corners = np.unique(quads, return_inverse=True)
    mesh = Mesh(rig.neutral.positions[vertices], np.full(len(quads), 4), corners.ravel())
    controls = [n for n, control in enumerate(rig.controls) if keep(control.name)]
    shapes = [s for s, r in enumerate(rig.rules) if all(x.control in controls for x in r.ramps)]
    rules = tuple(
        ShapeRule(
            tuple(Ramp(controls.index(r.control), r.knots, r.values) for r in rule.ramps),
            rule.combine,
        )
        for rule in (rig.rules[shape] for shape in shapes)
    )
    names = tuple(rig.shape_names[shape] for shape in shapes)
    kept = tuple(rig.controls[control] for control in controls)
    piece = FaceRig(mesh, names, rig.deltas[shapes][:, vertices], kept, rules)
    return build_face(piece, name), vertices


def jaw_character(subdivide=True, without=()):
    """A head with no jaw shapes, teeth on the jaw bone and a skinned tongue, under Subdivision."""
    rig, skeleton = sample_rig(), add_skeleton()
    lower, tongue = piece_polygons("lower teeth"), piece_polygons("tongue")
    rest = np.setdiff1d(np.arange(len(rig.neutral.polygon_sizes)), [*lower, *tongue])
    head, vertices = cut_out(rig, rest, "Head", lambda name: not name.startswith(("jaw", *without)))
    travel = np.linalg.norm(rig.deltas[rig.shape_names.index("jawOpen")][vertices], axis=1)
    lever = np.linalg.norm((rig.neutral.positions[vertices] - BONES["jaw"][0])[:, 1:], axis=1)
    jaw = np.clip(travel / np.maximum(lever, 0.03) / 0.33, 0, 1)
    skin(head, skeleton, jaw=jaw, head=1 - jaw)
    parts = [head, cut_out(rig, lower, "Teeth")[0], cut_out(rig, tongue, "Tongue")[0]]
    for part in parts[1:]:
        part.shape_key_clear()
    hang(parts[1], skeleton, "jaw")
    skin(parts[2], skeleton, jaw=1)
    for part in parts if subdivide else ():
        part.modifiers.new("Subdivision", "SUBSURF").levels = 1
    bpy.context.view_layer.update()
    return skeleton, parts


def drive(owner, path, expression, index=-1, **sources):
    """Each source is an ID and a data path, or an armature, a bone and a transform type."""
    driver = owner.driver_add(path, index).driver
    driver.expression = expression
    for name, source in sources.items():
        variable = driver.variables.new()
        variable.name, target = name, variable.targets[0]
        if len(source) == 3:
            variable.type, target = "TRANSFORMS", variable.targets[0]
            target.id, target.bone_target, target.transform_type = source
            target.transform_space = "LOCAL_SPACE"
        else:
            target.id_type = source[0].id_type
            target.id, target.data_path = source


def toy_character(toy_face):
    """A box with the keys a and b whose lower front is on the jaw, and a box of teeth."""
    skeleton, face, teeth = add_skeleton(), toy_face("ab", size=0.1), toy_face("a", "Teeth", 0.02)
    for block in face.data.shape_keys.key_blocks:
        for point in block.points:
            point.co.y -= 0.05
    for vertex in face.data.vertices:
        vertex.co.y -= 0.05
    jaw = np.array([0.8 * (v.co.z < 0 and v.co.y < -0.05) for v in face.data.vertices])
    skin(face, skeleton, jaw=jaw, head=1 - jaw)
    teeth.shape_key_clear()
    teeth.location = (0, -0.08, -0.03)
    hang(teeth, skeleton, "jaw")
    bpy.context.view_layer.update()
    return skeleton, face, teeth


def full_body_character():
    """One mesh of the sample head and a torso with body keys, under a dress with more keys."""
    rig, skeleton = sample_rig(), add_skeleton()
    body = build_face(rig, "Body")
    bpy.ops.mesh.primitive_uv_sphere_add(location=(0, 0, -0.85), scale=(0.25, 0.15, 0.75))
    torso = bpy.context.object
    bpy.ops.mesh.primitive_uv_sphere_add(location=(0, 0, -0.8), scale=(0.28, 0.18, 0.6))
    dress = bpy.context.object
    for part, names in ((torso, ["Muscular", "Belly"]), (dress, [f"Fold {n}" for n in range(80)])):
        part.shape_key_add(name="Basis")
        for number, name in enumerate(names):
            block = part.shape_key_add(name=name, from_mix=False)
            block.value = 0
            for point in block.points:
                point.co[number % 2] *= 1.3
    dress.select_set(False)
    torso.select_set(True)
    body.select_set(True)
    bpy.context.view_layer.objects.active = body
    bpy.ops.object.join()
    on_head = np.arange(len(body.data.vertices)) < len(rig.neutral.positions)
    skin(body, skeleton, head=on_head, spine=~on_head)
    skin(dress, skeleton, spine=1)
    skeleton.location.z = 1.6
    bpy.context.view_layer.objects.active = dress
    return body, dress
