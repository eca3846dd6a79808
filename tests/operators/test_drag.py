"""`drag_point` and the pin operators from a script, measured on Blender's evaluated mesh."""

import bpy
import numpy as np
import pytest

from facewright.core.rig.handles import key_handles
from facewright.facial_addon import drag_properties
from facewright.facial_addon.scene import pins
from facewright.facial_addon.scene.files import open_rig
from facewright.facial_addon.scene.record import stored_record
from facewright.facial_addon.scene.rig_builder import build_face
from facewright.sample_scenes.head import sample_rig
from facewright.tests.character_fixtures import jaw_character, toy_character

EXACT = 1e-4
SHAPES = [f"shape {number}" for number in range(24)]


def activate(part):
    bpy.context.view_layer.objects.active = part
    return part


def sliders(face):
    return {key.name: key.value for key in face.data.shape_keys.key_blocks[1:]}


@pytest.fixture
def box(operators, toy_face):
    """With its sliders halfway, it can move any two corners a little in any direction."""
    face = activate(toy_face(SHAPES, size=0.2))
    for key in face.data.shape_keys.key_blocks[1:]:
        key.value = 0.5
    return face


@pytest.fixture
def head(operators):
    return activate(build_face(sample_rig(), "Head"))


@pytest.fixture(scope="module")
def handles():
    return key_handles(sample_rig())


@pytest.fixture
def dragged(operators, world_vertices):
    """Return a function that drags, and gives the motion of all the active mesh's vertices."""

    def drag(vertex, translation, **options):
        part = bpy.context.view_layer.objects.active
        before = world_vertices(part)
        done = operators.drag_point(vertex=vertex, translation=translation, **options)
        assert done == {"FINISHED"}
        return world_vertices(part) - before

    return drag


def test_the_translation_is_in_world_space_and_can_be_retraced(box, dragged):
    box.rotation_euler, box.scale, box.location = (0.4, -1, 2), (2, -1, 0.5), (3, 1, 2)
    move = np.array([0.004, -0.002, 0.003])
    np.testing.assert_allclose(dragged(5, move)[5], move, atol=EXACT)
    np.testing.assert_allclose(dragged(5, -move)[5], -move, atol=EXACT)


def test_no_translation_changes_nothing(box, dragged):
    assert not dragged(5, (0, 0, 0)).any()
    assert not drag_properties.moved_controls(box)


def test_defaults_ignore_the_panel_and_the_last_call(box, dragged):
    panel = drag_properties.drag_options(bpy.context)
    panel.exact, panel.symmetry, panel.free_depth, panel.regions = False, True, True, set()
    move = (0.004, 0.01, 0.003)
    loose = dragged(2, move, free_depth=True)[2]
    np.testing.assert_allclose(loose[::2], move[::2], atol=EXACT)
    assert abs(loose[1] - move[1]) > 10 * EXACT
    np.testing.assert_allclose(dragged(2, move)[2], move, atol=EXACT)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"vertex": 8}, "no vertex 8.*0 to 7"),
        ({"vertex": -2}, "no vertex -2"),
        ({"vertex": 0, "translation": (0, np.nan, 0)}, "not finite"),
        ({"vertex": 0, "translation": (np.inf, 0, 0)}, "not finite"),
        ({"vertex": 0, "free_depth": True, "depth_axis": (0, 0, 0)}, "no direction"),
        ({"vertex": 0, "regions": set()}, "outside the chosen regions"),
        ({"pin": "Nose"}, "no pin 'Nose'"),
    ],
)
def test_bad_arguments_are_refused(box, operators, arguments, message):
    before = sliders(box)
    with pytest.raises(RuntimeError, match=message):
        operators.drag_point(**arguments)
    assert sliders(box) == before


def test_a_mesh_without_shapes_is_refused_even_beside_a_face(box, operators):
    bpy.ops.mesh.primitive_cube_add()
    with pytest.raises(RuntimeError, match="'Cube' has no shape keys"):
        operators.drag_point(vertex=0, translation=(0.01, 0, 0))


def test_a_point_that_nothing_moves_is_refused(box, operators):
    basis, *keys = box.data.shape_keys.key_blocks
    for key in keys:
        key.points[3].co = basis.points[3].co
    with pytest.raises(RuntimeError, match=r"No slider .* moves this point"):
        operators.drag_point(vertex=3, translation=(0.01, 0, 0))


def test_out_of_reach_says_how_far(box, dragged, capfd):
    move = np.array([1.0, 0, 0])
    short = np.linalg.norm(dragged(1, move)[1] - move)
    assert 0.5 < short < 0.95
    assert f"fell {1000 * short:.1f} mm short" in capfd.readouterr().out


def test_locked_sliders_stay_and_moved_ones_are_recorded(box, dragged):
    dragged(0, (0.005, 0, 0))
    favorites, before = drag_properties.moved_controls(box), sliders(box)
    for name in favorites:
        drag_properties.set_locked(box, name, True)
    dragged(0, (0.005, 0, 0))
    changed = {name for name, value in sliders(box).items() if value != before[name]}
    assert changed == drag_properties.moved_controls(box)
    assert changed and changed.isdisjoint(favorites)


def test_the_active_one_of_two_heads_is_dragged(box, toy_face, dragged):
    bpy.context.scene.facewright.face, before = box, sliders(box)
    activate(toy_face(SHAPES, "Other", 0.2)).location.x = 2
    np.testing.assert_allclose(dragged(0, (0.002, 0, 0))[0], (0.002, 0, 0), atol=EXACT)
    assert sliders(box) == before


def test_any_part_can_be_dragged_and_all_follow(box, toy_face, dragged):
    teeth = activate(toy_face(SHAPES[:12], "Teeth", 0.1))
    for key in teeth.data.shape_keys.key_blocks[1:]:
        key.value = 0.5
    np.testing.assert_allclose(dragged(6, (0, 0.002, 0))[6], (0, 0.002, 0), atol=EXACT)
    assert sliders(teeth).items() <= sliders(box).items()
    assert drag_properties.moved_controls(box)


def test_a_part_without_shapes_drags_its_bone(operators, toy_face, dragged, world_vertices):
    skeleton, _, teeth = toy_character(toy_face)
    jaw, before = skeleton.pose.bones["jaw"], world_vertices(activate(teeth))
    jaw.rotation_quaternion = (np.cos(0.05), np.sin(0.05), 0, 0)
    move = (world_vertices(teeth) - before)[0]
    jaw.rotation_quaternion = (1, 0, 0, 0)
    np.testing.assert_allclose(dragged(0, move)[0], move, atol=EXACT)


def test_a_subdivided_bone_rig_hits_its_target_and_holds_its_pin(operators, dragged, handles):
    _, (head, *_) = jaw_character()
    neutral = np.array([vertex.co for vertex in activate(head).data.vertices])
    chin, lip = (
        int(np.linalg.norm(neutral - sample_rig().neutral.positions[handles[n]], axis=1).argmin())
        for n in ("Chin", "Upper Lip")
    )
    operators.add_pin(vertex=lip)
    motion = dragged(chin, (0, 0, -0.012), free_depth=True)
    np.testing.assert_allclose(motion[chin, ::2], (0, -0.012), atol=EXACT / 2)
    assert np.linalg.norm(motion[lip]) < EXACT


def test_a_modifier_that_the_rig_lacks_is_corrected_for(box, operators, dragged):
    box.modifiers.new("Cast", "CAST").factor = 0.2
    operators.add_pin(vertex=1)
    motion = dragged(0, (0.01, 0.005, 0))
    np.testing.assert_allclose(motion[:2], [(0.01, 0.005, 0), (0, 0, 0)], atol=EXACT / 2)


def test_symmetry_and_regions(head, dragged, handles):
    left, right = handles["Lip Corner L"], handles["Lip Corner R"]
    motion = dragged(left, (0.003, 0, 0.004), free_depth=True, symmetry=True, regions={"MOUTH"})
    np.testing.assert_allclose(motion[right], motion[left] * (-1, 1, 1), atol=3 * EXACT)
    assert not any(name.startswith("cheek") for name in drag_properties.moved_controls(head))


def test_auto_keying_keys_what_moved(box, dragged, world_vertices):
    dragged(0, (0.002, 0, 0))
    assert not bpy.data.actions
    bpy.context.scene.tool_settings.use_keyframe_insert_auto = True
    posed = {}
    for frame in (1, 10):
        bpy.context.scene.frame_set(frame)
        dragged(0, (0.003, 0, 0))
        posed[frame] = world_vertices(box)
    for frame, vertices in posed.items():
        np.testing.assert_allclose(world_vertices(box, frame=frame), vertices, atol=1e-6)


def test_a_drag_on_a_take_fades_and_survives_a_new_solve(
    operators, dragged, world_vertices, handles, solved_sample
):
    face = open_rig(solved_sample)
    far, solved = (world_vertices(face, frame=frame) for frame in (120, 40))
    brow = handles["Inner Brow L"]
    motion = dragged(brow, (0, 0, 0.002), natural=True, free_depth=True)
    np.testing.assert_allclose(motion[brow, ::2], (0, 0.002), atol=EXACT)
    for _ in range(2):
        np.testing.assert_allclose(world_vertices(face, frame=120), far, atol=1e-5)
        np.testing.assert_allclose(world_vertices(face, frame=40), solved + motion, atol=1e-5)
        operators.solve_take()


def test_a_pin_holds_until_it_is_a_handle(box, operators, dragged):
    operators.add_pin(vertex=1)
    assert np.linalg.norm(dragged(0, (0.01, 0, 0))[1]) < EXACT
    operators.hold_pin(name="Pin 1", hold=False)
    assert np.linalg.norm(dragged(0, (0.01, 0, 0))[1]) > 10 * EXACT
    operators.remove_pin(name="Pin 1")
    assert not pins.load_pins(box)


def test_a_dragged_pin_does_not_hold_itself(box, operators, dragged):
    operators.add_pin(vertex=1, name="Corner")
    for motion in (dragged(1, (0, 0, 0.005)), dragged(-1, (0, 0, 0.005), pin="Corner")):
        np.testing.assert_allclose(motion[1], (0, 0, 0.005), atol=EXACT)


def test_key_handles_do_not_freeze_each_other(head, operators, dragged, handles):
    for _ in range(2):
        operators.add_key_handles()
    assert [pin.name for pin in pins.load_pins(head)] == list(handles)
    motion = dragged(-1, (0, 0, -0.015), pin="Chin", free_depth=True)
    assert motion[pins.find_pin(head, "Chin").vertices[0], 2] == pytest.approx(-0.015, abs=EXACT)
    operators.clear_pins()
    assert not pins.load_pins(head)


def test_pins_and_locks_are_saved(box, operators, dragged, tmp_path):
    operators.add_pin(vertex=1, name='a "long" name, ' * 9)
    drag_properties.set_locked(box, SHAPES[0], True)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "pinned.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "pinned.blend"))
    np.testing.assert_allclose(dragged(0, (0.01, 0, 0))[:2], [(0.01, 0, 0), (0, 0, 0)], atol=EXACT)
    assert sliders(bpy.data.objects["Face"])[SHAPES[0]] == 0.5


def test_a_pin_follows_a_renamed_part_and_reports_a_deleted_one(box, toy_face, dragged, capfd):
    teeth = activate(toy_face(SHAPES[:12], "Teeth", 0.1))
    bpy.ops.facewright.add_pin(vertex=2)
    teeth.name = "Dentures"
    assert pins.place_pins(box).points.triangles.tolist() == [[10, 10, 10]]
    bpy.data.objects.remove(teeth)
    activate(box)
    dragged(0, (0.001, 0, 0))
    assert "'Teeth' is no longer part of the face" in capfd.readouterr().out


def test_a_pin_on_changed_topology_is_ignored(box, operators, dragged, capfd):
    import bmesh  # exists only once bpy is imported

    operators.add_pin(vertex=7)
    mesh = bmesh.new()
    mesh.from_mesh(box.data)
    mesh.verts.remove(next(iter(mesh.verts)))
    mesh.to_mesh(box.data)
    np.testing.assert_allclose(dragged(6, (0.001, 0, 0))[6], (0.001, 0, 0), atol=EXACT)
    assert "the topology of 'Face' has changed" in capfd.readouterr().out
    with pytest.raises(RuntimeError, match="topology"):
        operators.drag_point(pin="Pin 1")


def test_pins_from_a_newer_version_are_refused_and_kept(box, operators):
    operators.add_pin(vertex=7)
    stored_record(box)["pins"]["version"] = pins.VERSION + 1
    for attempt in (operators.clear_pins, lambda: operators.drag_point(vertex=0)):
        with pytest.raises(RuntimeError, match="newer Facewright"):
            attempt()


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize("auto_key", [True, False])
def test_dragging_back_restores_the_sliders(head, operators, dragged, handles, exact, auto_key):
    bpy.context.scene.tool_settings.use_keyframe_insert_auto = auto_key
    head.data.shape_keys.key_blocks["jawOpen"].value = 0.3
    operators.add_pin(vertex=handles["Lip Corner R"])
    before, corner = sliders(head), handles["Lip Corner L"]
    moves = np.array([(0.002, 0.002, 0.002), (0.001, 0, 0.001)])
    for move in moves:
        dragged(corner, move, exact=exact)
    assert sliders(head) != before
    dragged(corner, -moves.sum(axis=0), exact=exact)
    assert sliders(head) == pytest.approx(before, abs=1e-5)


def test_the_way_back_respects_new_locks_and_other_points(box, dragged):
    move = np.array([0.005, 0, 0])
    dragged(0, move)
    np.testing.assert_allclose(dragged(3, -move)[3], -move, atol=EXACT)
    dragged(0, move)
    locked, before = min(drag_properties.moved_controls(box)), sliders(box)
    drag_properties.set_locked(box, locked, True)
    np.testing.assert_allclose(dragged(0, -move)[0], -move, atol=EXACT)
    assert sliders(box)[locked] == before[locked]


def test_a_giant_face_holds_its_pin_as_closely(box, operators, dragged):
    box.scale = (100, 100, 100)
    operators.add_pin(vertex=1)
    motion = dragged(0, (1, 0.5, 0))
    np.testing.assert_allclose(motion[:2], [(1, 0.5, 0), (0, 0, 0)], atol=EXACT)


def test_the_visible_lip_is_hit_under_sticky_lips(
    head, operators, dragged, handles, world_vertices
):
    operators.add_sticky_lips()
    lip, jaw = handles["Lower Lip"], head.data.shape_keys.key_blocks["jawOpen"]
    jaw.value, rest = 0, world_vertices(head)
    jaw.value = 0.15
    move = (world_vertices(head) - rest)[lip]
    jaw.value = 0
    np.testing.assert_allclose(dragged(lip, move)[lip], move, atol=EXACT)


def test_key_handles_fit_a_cube_with_one_moving_corner(operators):
    bpy.ops.mesh.primitive_cube_add()
    cube = bpy.context.view_layer.objects.active
    cube.shape_key_add()
    cube.shape_key_add(from_mix=False).data[0].co.z += 1
    operators.add_key_handles()
    assert pins.load_pins(cube)
