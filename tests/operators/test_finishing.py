"""The finishing controls, measured on Blender's evaluated meshes."""

import subprocess
import sys

import bpy
import numpy as np
import pytest
from mathutils import Matrix, Vector
from scipy.spatial import cKDTree

from facewright.core.geometry.rigid import fit_similarity
from facewright.core.geometry.sampling import connected_pieces
from facewright.core.rig.curves import ControlCurves
from facewright.facial_addon.scene import files
from facewright.facial_addon.scene.animation import read_curves, write_curves
from facewright.facial_addon.scene.export import export_animation
from facewright.facial_addon.scene.face_parts import has_shapes
from facewright.facial_addon.scene.finishing.installed import KINDS, control_object
from facewright.facial_addon.scene.rig_builder import build_face
from facewright.facial_addon.scene.rig_reader import read_face
from facewright.formats.pc2 import read_pc2
from facewright.sample_scenes.head import piece_polygons, sample_rig
from facewright.sample_scenes.performance import sample_performance
from facewright.tests.character_fixtures import BONES, add_skeleton, cut_out, jaw_character, skin

RIG = sample_rig()
REST = RIG.neutral.positions
QUADS = RIG.neutral.corner_vertices.reshape(-1, 4)
EYES = ("left eye", "right eye")
# Each control that is added samples a bone rig's every slider, and none of them reads these.
UNUSED = (
    *("brow", "cheek", "nose", "eyeSquint", "eyeWide", "mouthDimple", "mouthFrown"),
    *("mouthPress", "mouthRoll", "mouthShrug", "mouthStretch"),
)


def piece(*names):
    return np.unique(QUADS[piece_polygons(*names)])


def delta(name):
    return RIG.deltas[RIG.shape_names.index(name)]


def world(*objects):
    graph, found = bpy.context.evaluated_depsgraph_get(), []
    for each in (each.evaluated_get(graph) for each in objects):
        local = np.empty((len(each.data.vertices), 3), np.float32)
        each.data.vertices.foreach_get("co", local.ravel())
        matrix = np.array(each.matrix_world)
        found.append(local @ matrix[:3, :3].T + matrix[:3, 3])
    return np.concatenate(found)


def pose(face, *others, **values):
    """Set these sliders and settings, zero the other sliders, and return the vertices."""
    for part in (face, *others):
        for block in part.data.shape_keys.key_blocks if part.data.shape_keys else ():
            block.value = values.get(block.name, 0.0)
    for name in values.keys() & {kind.setting for kind in KINDS.values()}:
        face[name] = float(values[name])
    face.update_tag()
    return world(face, *others)


def add_all(operators):
    for name in ("add_lid_follow", "add_sticky_lips", "add_look_at", "add_jaw_bone"):
        assert getattr(operators, name)() == {"FINISHED"}


def aim_error(ball, front, target):
    """Degrees between the target and the axis through two sets of an eyeball's rings."""
    gaze = front.mean(axis=0) - ball.mean(axis=0)
    wanted = np.array(target.matrix_world.translation) - ball.mean(axis=0)
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(gaze, wanted)), gaze @ wanted))


def pupil(eye):
    depths = REST[piece(eye), 1]
    return depths < depths.min() + 0.001


def sample_aim_error(vertices, target):
    balls = {eye: vertices[piece(eye)] for eye in EYES}
    return max(aim_error(ball, ball[pupil(eye)], target) for eye, ball in balls.items())


def lip_pair(x):
    """Return the two vertices near this X that touch at rest and part the most."""
    near = piece("head")
    near = near[(np.abs(REST[near, 0] - x) < 0.002) & (REST[near, 1] < -0.07)]
    drop = delta("jawOpen")[near, 2]
    apart = np.linalg.norm(REST[near, None] - REST[near], axis=2)
    scores = (drop[:, None] - drop) / (apart + 0.001)
    return near[list(np.unravel_index(scores.argmax(), scores.shape))]


LID = delta("eyeBlinkLeft")[:, 2].argmin()
LID_TRAVEL = -delta("eyeBlinkLeft")[LID, 2]


@pytest.fixture
def face(operators):
    return build_face(RIG, 'Fa"ce] =1+1')


def test_lips_hold_then_peel_from_the_middle(face, operators):
    plain = {at: pose(face, jawOpen=at) for at in (0, 0.06, 0.25, 1)}
    pressed = pose(face, mouthPressLeft=1, mouthPressRight=1)
    operators.add_sticky_lips()

    def gap(vertices, x):
        upper, lower = (vertices - REST)[lip_pair(x), 2]
        return upper - lower

    sealed, peeling = pose(face, jawOpen=0.06), pose(face, jawOpen=0.25)
    for x in (0, 0.016, -0.016):
        assert abs(gap(sealed, x)) < 0.15 * gap(plain[0.06], x)
    assert gap(peeling, 0) > 0.85 * gap(plain[0.25], 0)
    assert abs(gap(peeling, 0.018)) < 0.3 * gap(plain[0.25], 0.018)
    inside = piece("upper teeth", "lower teeth", "tongue", *EYES)
    assert np.array_equal(peeling[inside], plain[0.25][inside])
    for at in (0, 1):
        assert np.abs(pose(face, jawOpen=at) - plain[at]).max() < 1e-6
    assert np.abs(pose(face, mouthPressLeft=1, mouthPressRight=1) - pressed).max() < 1e-3
    assert gap(pose(face, jawOpen=0.25, sticky_lips=3), 0) < 0.2 * gap(plain[0.25], 0)
    assert np.array_equal(pose(face, jawOpen=0.25, sticky_lips=0), plain[0.25])


@pytest.mark.parametrize("scale", [(1, 1, 1), (-40, 40, 40)])
def test_both_eyes_converge_and_blend_from_the_capture(face, operators, scale):
    face.scale, face.rotation_euler = scale, (1.2, 0.3, 2)
    gaze = {"eyeLookUpLeft": 0.6, "eyeLookInLeft": 0.4, "eyeLookOutRight": 0.5}
    operators.add_look_at()
    target = control_object(face, "LOOK_AT", "target")
    assert (face.matrix_world.inverted() @ target.location).normalized().y < -0.98
    face.rotation_euler.z += 0.3
    face.location.x += 0.05 * scale[1]
    errors = [sample_aim_error(pose(face, look_at=at, **gaze), target) for at in (0, 0.5, 1)]
    assert errors[0] > 10 and errors[2] < 0.5
    assert errors[1] == pytest.approx(errors[0] / 2, abs=0.5)
    assert sample_aim_error(pose(face), target) < 0.05
    captured = pose(face, look_at=0, **gaze)
    bpy.data.objects.remove(target)
    assert np.array_equal(pose(face, look_at=1, **gaze), captured)


def test_lids_follow_once_and_still_blink(face, operators):
    down, shut = {"eyeLookDownLeft": 1}, {"eyeBlinkLeft": 1, "eyeBlinkRight": 1}
    plain_down, plain_shut = pose(face, **down), pose(face, **shut, **down)
    operators.add_lid_follow()
    assert np.abs(pose(face) - REST).max() < 1e-6
    own = (REST - plain_down)[LID, 2]
    assert own <= (REST - pose(face, **down))[LID, 2] + 1e-6 < 1.4 * own
    assert (REST - pose(face, lid_follow=1.5, **down))[LID, 2] > 1.2 * own
    assert np.abs(pose(face, **shut, **down) - plain_shut).max() < 1e-7

    operators.add_look_at()
    target, head = control_object(face, "LOOK_AT", "target"), piece("head")
    # The target is level, so the lids must leave the captured look down.
    assert abs((REST - pose(face, lid_follow=1, **down))[LID, 2]) < 0.35 * own
    target.location.z -= 0.15
    assert (REST - pose(face))[LID, 2] > 0.25 * LID_TRAVEL
    assert np.abs(pose(face, **shut, **down) - plain_shut)[head].max() < 1e-7
    assert np.abs(pose(face, lid_follow=0) - REST)[head].max() < 1e-7


@pytest.mark.parametrize("kind", ["objects", "bones"])
def test_eyes_that_no_shape_turns(operators, kind):
    rest = np.setdiff1d(np.arange(len(QUADS)), piece_polygons(*EYES))
    face, vertices = cut_out(RIG, rest, "Head")
    eyes = [cut_out(RIG, piece_polygons(eye), eye)[0] for eye in EYES]
    centers = [(REST[piece(eye)].min(0) + REST[piece(eye)].max(0)) / 2 for eye in EYES]
    bones = {eye: (at, at - [0, 0.02, 0], "head") for eye, at in zip(EYES, centers, strict=True)}
    skeleton = add_skeleton({"head": (*BONES["head"][:2], None), **bones})
    skin(face, skeleton, head=1)
    for eye, center in zip(eyes, centers, strict=True):
        eye.shape_key_clear()
        if kind == "bones":
            skin(eye, skeleton, **{eye.name: 1})
        else:
            eye.data.transform(Matrix.Translation(-center))
            eye.location, eye.parent = center, skeleton
        eye.modifiers.new("Subdivision", "SUBSURF").levels = 1
    turner = skeleton.pose.bones[EYES[0]] if kind == "bones" else eyes[0]
    turner.rotation_mode, lid = "XYZ", np.searchsorted(vertices, LID)
    skeleton.rotation_euler.z = 1.0
    turner.rotation_euler.x = -0.35 if kind == "bones" else 0.35  # down
    neutral = pose(face)
    operators.add_lid_follow()
    followed = (neutral - pose(face))[lid, 2]
    assert followed > 0.25 * LID_TRAVEL
    # A look shape that moves only the lids is not added on top.
    assert (neutral - pose(face, eyeLookDownLeft=0.5))[lid, 2] == pytest.approx(followed, rel=0.2)
    turner.rotation_euler.x = 0
    assert np.abs(pose(face) - neutral).max() < 2e-5

    turner.rotation_euler.z = 0.2
    operators.add_look_at()
    target = control_object(face, "LOOK_AT", "target")
    target.location += Vector((0.05, 0.05, 0.15))
    assert (pose(face) - neutral)[lid, 2] > 0.1 * LID_TRAVEL
    for eye in eyes:
        ball = world(eye)[: len(eye.data.vertices)]
        assert aim_error(ball, ball[pupil(eye.name)], target) < 0.2


def jaw_tail(face):
    armature = control_object(face, "JAW", "armature")
    return np.array(armature.matrix_world @ armature.pose.bones["Jaw"].tail)


def test_the_jaw_bone_stays_on_the_chin_and_its_offset_moves_the_jaw(face, operators):
    face.scale, face.rotation_euler.z = (2, 2, 2), 0.7
    values = {"jawOpen": 0.7, "jawLeft": 0.5, "mouthSmileLeft": 1, "mouthShrugLower": 0.3}
    neutral, plain = pose(face), pose(face, **values)
    operators.add_jaw_bone()
    assert np.array_equal(world(face), plain)
    tail = jaw_tail(face)
    pose(face)
    chin = np.linalg.norm(neutral - jaw_tail(face), axis=1).argmin()
    assert np.linalg.norm(plain[chin] - neutral[chin]) > 0.02
    assert np.linalg.norm(plain[chin] - tail) < 1e-5

    offset = control_object(face, "JAW", "offset")
    offset.location.x, offset.rotation_euler.x = 0.004, 0.1
    moved, teeth = pose(face, **values), piece("lower teeth")
    fit = fit_similarity(plain[teeth], moved[teeth])
    assert np.abs(fit.apply(plain[teeth]) - moved[teeth]).max() < 1e-6
    assert np.arccos((np.trace(fit.rotation) - 1) / 2) == pytest.approx(0.1, abs=1e-3)
    assert np.linalg.norm(fit.apply(plain[chin]) - moved[chin]) < 1e-4
    assert moved[chin, 2] < plain[chin, 2] - 0.005
    still = [*piece("upper teeth", *EYES), *np.flatnonzero(REST[:, 2] > 0.06)]
    assert np.abs(moved - plain)[still].max() < 1e-7


def test_a_bone_jaw_in_several_objects_under_subdivision(operators, capfd):
    skeleton, parts = jaw_character(without=UNUSED)
    face, bones = parts[0], skeleton.pose.bones
    bones["jaw"].rotation_mode = bones["head"].rotation_mode = "XYZ"
    bones["head"].rotation_euler = (0.2, 0.5, 0.1)
    closed = world(*parts)
    bones["jaw"].rotation_euler.x = 0.07
    plain, teeth = world(*parts), world(parts[1])
    add_all(operators)
    assert [each.type for each in face.modifiers] == ["ARMATURE", *["NODES"] * 4, "SUBSURF"]
    assert np.abs(pose(*parts, look_at=0) - plain).max() > 5e-4
    assert np.abs(pose(*parts, sticky_lips=0) - plain).max() < 2e-6
    control_object(face, "JAW", "offset").location.y = -0.005
    assert np.linalg.norm(world(parts[1]) - teeth, axis=1) == pytest.approx(0.005, abs=1e-6)

    control_object(face, "JAW", "offset").location.y = 0
    world(face)
    opened = jaw_tail(face)
    bones["jaw"].rotation_euler.x = 0
    world(face)
    chin = np.linalg.norm(closed - jaw_tail(face), axis=1).argmin()
    assert np.linalg.norm(opened - jaw_tail(face) - (plain - closed)[chin]) < 2e-4
    assert "cycle" not in "".join(capfd.readouterr()).lower()


def inventory(face):
    kinds = ("objects", "meshes", "armatures", "node_groups", "actions", "scenes")
    return (
        [getattr(bpy.data, kind).keys() for kind in kinds],
        [face.modifiers.keys(), sorted(face.data.attributes.keys()), sorted(face.keys())],
        [face.animation_data, bpy.context.object, bpy.context.mode],
    )


def test_adding_twice_and_removing_leave_the_rig_and_the_scene(face, operators):
    bpy.context.view_layer.objects.active = face
    before, (rig, warnings), plain = inventory(face), read_face(face), pose(face, jawOpen=0.2)
    add_all(operators)
    face["sticky_lips"] = 2.0
    face.keyframe_insert('["sticky_lips"]')
    offset = control_object(face, "JAW", "offset")
    offset.location.x = 0.003
    offset.keyframe_insert("location")
    face.update_tag()
    once, finished = inventory(face), world(face)
    add_all(operators)
    assert inventory(face) == once and np.abs(world(face) - finished).max() < 1e-6
    again, later = read_face(face)
    assert (again.controls, again.shape_names, later) == (rig.controls, rig.shape_names, warnings)
    assert np.array_equal(again.deltas, rig.deltas)
    for kind in KINDS:
        operators.remove_finishing(control=kind)
    assert inventory(face) == before and np.array_equal(world(face), plain)
    with pytest.raises(RuntimeError, match="no Jaw Bone to remove"):
        operators.remove_finishing(control="JAW")


def test_a_take_plays_and_exports_the_same_without_the_add_on(face, operators, tmp_path):
    add_all(operators)
    take = sample_performance()
    take = ControlCurves(take.names, take.times[:31], take.values[60:91])
    write_curves(face, take, name="Take")
    assert np.abs(read_curves(face, take.names, take.times).values - take.values).max() < 1e-4
    offset = control_object(face, "JAW", "offset")
    for frame, value in ((1, 0.0), (13, 1.0)):
        face["look_at"], offset.rotation_euler.x = value, 0.1 * value
        face.keyframe_insert('["look_at"]', frame=frame)
        offset.keyframe_insert("rotation_euler", frame=frame)
    control_object(face, "LOOK_AT", "target").location.z += 0.1
    bpy.context.scene.frame_set(13)
    wanted = world(face)
    assert np.abs(wanted - RIG.pose(take.values[-1])).max() > 0.005
    export_animation(bpy.context.scene, face, tmp_path / "take.pc2")
    assert np.abs(read_pc2(tmp_path / "take.pc2").positions[-1] - wanted).max() < 1e-5

    drivers = control_object(face, "JAW", "armature").animation_data.drivers
    scripted = [curve.driver for curve in drivers if curve.driver.type == "SCRIPTED"]
    assert scripted and all(d.is_simple_expression and len(d.expression) < 255 for d in scripted)
    bpy.context.scene.frame_set(1)
    files.save_blend(tmp_path / "take.blend")
    script = f"""
import bpy, os, numpy
bpy.ops.wm.open_mainfile(filepath=os.path.abspath("take.blend"), use_scripts=False)
bpy.context.scene.frame_set(13)
mesh = bpy.data.objects[{face.name!r}].evaluated_get(bpy.context.evaluated_depsgraph_get()).data
numpy.save("played.npy", [vertex.co[:] for vertex in mesh.vertices])
os._exit(0)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, timeout=120)
    assert np.abs(np.load(tmp_path / "played.npy") - wanted).max() < 1e-7


@pytest.mark.parametrize(
    ("operator", "without", "cause"),
    [
        ("add_look_at", "eyeballs", "no left eyeball"),
        ("add_lid_follow", "eye", "closes its left eye"),
        ("add_jaw_bone", ("jaw", "mouth"), "opens its jaw"),
    ],
)
def test_a_rig_that_lacks_something_is_told_so(operators, operator, without, cause):
    polygons = piece_polygons("head", *(() if without == "eyeballs" else EYES))
    face, _ = cut_out(RIG, polygons, "Head", lambda name: not name.startswith(without))
    before = inventory(face)
    with pytest.raises(RuntimeError, match=cause):
        getattr(operators, operator)()
    assert inventory(face) == before


def test_a_box_and_a_newer_record_are_refused(operators, toy_face):
    box = toy_face()
    with pytest.raises(RuntimeError, match="too coarse"):
        operators.add_sticky_lips()
    box["facewright_finishing"] = {"version": 2}
    with pytest.raises(RuntimeError, match="newer Facewright"):
        operators.add_look_at()


def test_a_scanned_head_whose_lashes_are_an_object(operators, ict_rig):
    rest, mesh = ict_rig.neutral.positions, ict_rig.neutral
    face = build_face(ict_rig, "Scan")
    pieces = connected_pieces(mesh)
    lashes = pieces >= pieces[25351]
    face.data.vertices.foreach_set("select", lashes)
    for items in (face.data.edges, face.data.polygons):
        items.foreach_set("select", np.zeros(len(items), bool))
    bpy.context.view_layer.objects.active = face
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.separate()
    bpy.ops.object.mode_set(mode="OBJECT")
    other = bpy.data.objects["Scan.001"]
    other.data.transform(Matrix.Translation((0, -0.1, 0)), shape_keys=True)
    other.location.y = 0.1
    # This head's look shapes move its lids but not its eyeballs.
    own = (rest - pose(face, other, eyeLookDown_L=1))[:6706, 1].max()
    shut = pose(face, other, eyeBlink_L=1, eyeBlink_R=1)[lashes]
    add_all(operators)
    target = control_object(face, "LOOK_AT", "target")
    assert (rest - pose(face, other, look_at=0, eyeLookDown_L=1))[:6706, 1].max() > 0.9 * own
    face["look_at"] = 1.0
    assert (rest - pose(face, other, eyeLookDown_L=1))[:6706, 1].max() < 0.4 * own
    target.location.y -= 0.15
    posed = pose(face, other, eyeLookIn_L=0.5)
    for side in "LR":  # the rim of each pupil must face the target
        dilation = ict_rig.deltas[ict_rig.shape_names.index(f"PupilDilate_{side}")]
        travel = np.linalg.norm(dilation, axis=1)
        rim = posed[travel > 0.7 * travel.max()]
        normal = np.linalg.svd(rim - rim.mean(axis=0))[2][2]
        error = aim_error(rim, rim + normal * np.sign(normal[2]), target)
        assert error < 0.5
    assert 0.002 < (rest - posed)[lashes, 1].max() < 0.012
    assert np.abs(pose(face, other, eyeBlink_L=1, eyeBlink_R=1)[lashes] - shut).max() < 1e-6


def test_files_of_shapes_and_bones_carry_the_controls(operators, tmp_path):
    skeleton, parts = jaw_character(subdivide=False, without=UNUSED)
    operators.add_sticky_lips()
    operators.add_jaw_bone()
    offset, scene = control_object(parts[0], "JAW", "offset"), bpy.context.scene
    for frame, amount in ((0, 0.0), (8, 1.0)):
        for bone, angle in (("jaw", 0.15), ("head", 0.4)):
            posed = skeleton.pose.bones[bone]
            posed.rotation_mode, posed.rotation_euler.x = "XYZ", angle * amount
            posed.keyframe_insert("rotation_euler", frame=frame)
        offset.location.x = 0.01 * amount - 0.002
        offset.keyframe_insert("location", frame=frame)
    scene.frame_set(5)
    wanted = world(*parts)
    for kind in ("glb", "fbx"):
        warnings = " ".join(export_animation(scene, parts[0], tmp_path / f"take.{kind}"))
        assert "added shapes play the finishing controls of 'Teeth'" in warnings
        assert "without" not in warnings
    for kind in ("glb", "fbx"):
        scene = files.new_scene()
        if kind == "glb":
            bpy.ops.import_scene.gltf(filepath=str(tmp_path / "take.glb"))
        else:
            bpy.ops.import_scene.fbx(filepath=str(tmp_path / "take.fbx"), anim_offset=0)
        scene.frame_set(5)
        played = world(*(each for each in scene.objects if has_shapes(each)))
        assert cKDTree(played).query(wanted)[0].max() < 5e-5, kind
