import numpy as np
import pytest

from facewright.core.geometry.mesh import Mesh
from facewright.sample_scenes.head import piece_polygons, sample_rig
from facewright.sample_scenes.other_head import stout_head
from facewright.tests.transfer_fixtures import bump_at, pose_of, small_rig

bpy = pytest.importorskip("bpy")
RIG = small_rig()


def add_mesh(mesh, name):
    from facewright.facial_addon.scene.rig_builder import build_mesh

    added = bpy.data.objects.new(name, build_mesh(mesh, name))
    bpy.context.scene.collection.objects.link(added)
    bpy.context.view_layer.objects.active = added
    return added


def show(face, **values):
    for name in RIG.control_names:
        face.data.shape_keys.key_blocks[name].value = values.get(name, 0)


def keys(face):
    from facewright.facial_addon.scene.key_shapes import read_delta

    return {name: read_delta(face, name) for name in face.data.shape_keys.key_blocks.keys()[1:]}


@pytest.fixture
def heads(operators):
    """The source, and an active bare head in the same place."""
    from facewright.facial_addon.scene.rig_builder import build_face

    source, options = build_face(RIG, "Source"), bpy.context.scene.facewright_transfer
    options.source, options.method = source, "deltas"
    options.settings.close_lids = options.settings.seal_lips = False
    return source, add_mesh(stout_head(), "Target")


def test_one_click_rigs_a_head_in_several_objects(operators, world_vertices):
    from mathutils import Euler, Matrix

    from facewright.facial_addon.scene.rig_reader import read_rig

    rig = sample_rig()
    quads, parts, order = rig.neutral.corner_vertices.reshape(-1, 4), [], []
    teeth = piece_polygons("lower teeth")
    placed = Matrix.LocRotScale((1, 2, 3), Euler((0.3, 0, 1)), (10, 10, 10))
    own = Matrix.LocRotScale((0.1, 0, 0), Euler((1, 0, 0)), (0.5, 2, 1))
    for name, polygons, matrix in (
        ("Teeth", quads[teeth], own),
        ("Head", np.delete(quads, teeth, axis=0), Matrix()),
    ):
        used, corners = np.unique(polygons, return_inverse=True)
        local = np.array(
            [
                matrix.inverted() @ Matrix.Translation(p).translation
                for p in rig.neutral.positions[used]
            ]
        )
        part = add_mesh(Mesh(local, np.full(len(polygons), 4), corners.ravel()), name)
        part.matrix_world = placed @ matrix
        parts, order = [part, *parts], [*used, *order]
    before = world_vertices(*parts)
    subdivision = parts[0].modifiers.new("Subdivision", "SUBSURF")

    assert operators.one_click_rig() == {"FINISHED"}

    subdivision.show_viewport = False
    np.testing.assert_allclose(world_vertices(*parts), before, atol=1e-6)
    made = read_rig(parts[0])
    assert made.control_names == rig.control_names
    assert set(made.shape_names) == set(rig.shape_names)
    assert "browInnerUp" not in keys(parts[1])
    show(parts[0], jawOpen=0.5, mouthSmileLeft=1)
    wanted = rig.pose(pose_of(rig, jawOpen=0.5, mouthSmileLeft=1))[order]
    wanted = wanted @ np.array(placed)[:3, :3].T + (1, 2, 3)
    misses = np.linalg.norm(world_vertices(*parts) - wanted, axis=1) / 10
    assert misses.mean() < 3e-4
    assert misses[-len(parts[1].data.vertices) :].max() < 1e-3


def test_the_users_keys_stay_unless_they_say_so(operators, heads):
    source, face = heads
    face.shape_key_add(name="Basis")
    face.shape_key_add(name="jawOpen").data[0].co.z += 0.01
    with pytest.raises(RuntimeError, match="move it aside"):
        operators.transfer_rig()
    face.location.x = 1
    operators.transfer_rig()
    assert np.count_nonzero(keys(face)["jawOpen"]) == 1
    assert "jawOpen_50" not in keys(face)

    face.data.shape_keys.key_blocks["mouthPucker"].data[5].co.z += 0.0005
    for block in source.data.shape_keys.key_blocks:
        if block.name in ("mouthPucker", "browInnerUp"):
            block.name, block.data[9].co.z = block.name, block.data[9].co.z + 0.01
    before = keys(face)
    operators.transfer_rig()
    np.testing.assert_array_equal(keys(face)["mouthPucker"], before["mouthPucker"])
    assert np.abs(keys(face)["browInnerUp"] - before["browInnerUp"]).max() > 0.002

    bpy.context.scene.facewright_transfer.overwrite = True
    operators.transfer_rig()
    assert set(keys(face)) == set(RIG.shape_names)
    assert np.abs(keys(face)["jawOpen"]).max() > 0.01


def test_a_fix_survives_saving_and_another_transfer(operators, heads, world_vertices, tmp_path):
    from facewright.facial_addon.scene.key_shapes import positions_of, set_positions

    face, pose = heads[1], {"mouthSmileLeft": 1, "jawOpen": 0.3}
    operators.transfer_rig()
    plain = keys(face)
    with pytest.raises(RuntimeError, match="at rest"):
        operators.sculpt_transfer_fix()
    show(face, **pose)
    operators.sculpt_transfer_fix()
    vertices = bpy.context.object.data.vertices
    sculpt = positions_of(vertices) + bump_at("mouthSmileLeft")
    set_positions(vertices, sculpt)
    operators.keep_transfer_fix(name="Corner")
    np.testing.assert_allclose(world_vertices(face), sculpt, atol=2e-5)
    assert np.abs(keys(face)["mouthSmileLeft"] - plain["mouthSmileLeft"]).max() > 0.001
    np.testing.assert_array_equal(keys(face)["mouthPucker"], plain["mouthPucker"])

    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "fixed.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "fixed.blend"))
    face = bpy.data.objects["Target"]
    show(face)
    operators.transfer_rig()
    operators.show_transfer_fix(name="Corner")
    np.testing.assert_allclose(world_vertices(face), sculpt, atol=2e-5)

    operators.remove_transfer_fix(name="Corner")
    assert keys(face).keys() == plain.keys()
    np.testing.assert_allclose([*keys(face).values()], [*plain.values()], atol=1e-7)


def test_animation_and_a_performance_come_along(operators, heads, world_vertices, tmp_path):
    (source, face), scene = heads, bpy.context.scene
    scene.frame_end, scene.facewright_transfer.animation = 5, True
    jaw = source.data.shape_keys.key_blocks["jawOpen"]
    for frame, jaw.value in ((1, 0), (5, 1)):
        jaw.keyframe_insert("value", frame=frame)
    face.scale = (2, 2, 2)
    operators.transfer_rig()
    operators.transfer_performance(filepath=str(tmp_path / "moved.pc2"))
    player = scene.objects["Target Performance"]
    for frame in (1, 2, 5):
        played, rigged = world_vertices(player, frame=frame), world_vertices(face)
        assert face.data.shape_keys.key_blocks["jawOpen"].value == pytest.approx(
            jaw.value, abs=2e-4
        )
        assert np.abs(played - player.location - rigged).mean() < 1e-4
    assert jaw.value == 1


def test_markers_and_their_binding_come_along(operators, heads, tmp_path):
    from facewright.core.geometry.surface_points import SurfacePoints
    from facewright.core.markers.take import MarkerTake
    from facewright.core.rig.handles import key_handles
    from facewright.core.solve.binding import MarkerBinding
    from facewright.facial_addon.scene import storage
    from facewright.formats.takes import read_take

    (source, face), scene = heads, bpy.context.scene
    handles = key_handles(RIG)
    names, at = tuple(handles), np.array([*handles.values()])
    rest, ones = RIG.neutral.positions[at], np.ones(len(at))
    binding = MarkerBinding(
        names, np.zeros(len(at), np.uint8), SurfacePoints.at_vertices(at), rest, rest, 1.0, ones,
        ones > 0, 1.0, 0, "take", len(RIG.neutral.positions),
    )  # fmt: skip
    poses = np.outer(np.linspace(0, 1, 30), pose_of(RIG, mouthSmileLeft=0.8))
    storage.store_take(scene, MarkerTake.measured(names, RIG.pose(poses)[:, at], 24))
    storage.store_binding(source, binding, "take")
    scene.facewright.face, scene.facewright_transfer.binding = source, True
    operators.solve_take()
    bpy.context.view_layer.objects.active = face
    operators.transfer_rig()
    np.testing.assert_allclose(
        storage.load_binding(face).anchors, stout_head().positions[at], atol=1e-4
    )
    operators.transfer_markers(filepath=str(tmp_path / "moved.trc"))
    moved = read_take(tmp_path / "moved.trc").positions
    wanted = 0.8 * keys(face)["mouthSmileLeft"][at]
    assert np.abs(moved[-1] - moved[0] - wanted).max() < 0.25 * np.abs(wanted).max()
    operators.solve_take()
    scene.frame_set(30)
    assert face.data.shape_keys.key_blocks["mouthSmileLeft"].value > 0.5


def test_landmarks_snap_mirror_and_outlast_a_pose(operators, heads):
    from facewright.facial_addon.scene.transfer_marks import landmarks_of
    from facewright.operators.transfer import read_job

    source, face = heads
    face.location.x = 1
    operators.place_transfer_landmarks()
    marks = landmarks_of(face)
    assert marks.keys() == landmarks_of(source).keys()
    assert read_job(bpy.context, source).pairs() is None

    left = max(marks, key=lambda name: marks[name].location.x)
    right = min(marks, key=lambda name: marks[name].location.x)
    start = np.array(marks[left].location)
    marks[left].location += type(face.location)((0.02, -0.02, -0.01))
    bpy.context.view_layer.objects.active = marks[left]
    show(source, jawOpen=1)
    pairs = read_job(bpy.context, source).pairs()
    assert 0.004 < np.linalg.norm(pairs[left][1] - start) < 0.025
    np.testing.assert_allclose(pairs[right][1] * (-1, 1, 1), pairs[left][1], atol=1e-3)
    for on_source, _ in pairs.values():
        assert np.linalg.norm(RIG.neutral.positions - on_source, axis=1).min() < 1e-6

    operators.mirror_transfer_landmarks()
    np.testing.assert_allclose(marks[right].location, pairs[right][1], atol=1e-6)
    tip = RIG.neutral.positions[:, 1].argmin()
    bpy.context.scene.cursor.location = RIG.neutral.positions[tip]
    operators.add_transfer_landmark(name="Mole")
    guess = np.array(landmarks_of(face)["Mole"].location)
    assert np.linalg.norm(guess - stout_head().positions[tip]) < 0.02
    operators.remove_transfer_landmarks()
    assert set(bpy.context.scene.objects) == {source, face}
    assert not bpy.data.collections


def test_the_checker_shows_the_match_and_leaves_nothing(operators, heads):
    def shown(head):
        mesh = head.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
        used = mesh.materials[mesh.polygons[0].material_index]
        return used and used.name, np.array([each.vector for each in mesh.uv_layers[0].uv])

    for head in heads:
        head.data.materials.append(bpy.data.materials.new(head.name))
    before = [(shown(head), head.data.attributes.keys()) for head in heads]
    operators.show_transfer_checker()
    (first, on_source), (second, on_target) = map(shown, heads)
    assert first == second == "Facewright Checker"
    np.testing.assert_allclose(on_source, on_target, atol=1e-4)
    assert np.abs(on_source - before[0][0][1]).max() > 0.1
    operators.hide_transfer_checker()
    for head, ((material, uvs), attributes) in zip(heads, before, strict=True):
        assert (shown(head)[0], head.data.attributes.keys()) == (material, attributes)
        np.testing.assert_array_equal(shown(head)[1], uvs)
    assert (len(bpy.data.materials), len(bpy.data.images), len(bpy.data.node_groups)) == (2, 0, 0)


def test_half_a_mesh_is_read_whole_and_its_seam_stays_closed(empty_scene):
    from facewright.facial_addon.scene.transfer_target import read_target

    corners = np.array([[0.0, 0, 0], [1, 0, 0], [1, 0, 1], [0, 0, 1]])
    half = add_mesh(Mesh(corners, np.array([4]), np.arange(4)), "Half")
    half.modifiers.new("Mirror", "MIRROR")
    target, deltas = read_target([half]), np.ones((1, 8, 3))
    target.close_seams(deltas)
    np.testing.assert_allclose(target.mesh.positions[4:], corners * (-1, 1, 1))
    np.testing.assert_allclose(deltas[0, :4], [[0, 1, 1], [1, 1, 1], [1, 1, 1], [0, 1, 1]])
