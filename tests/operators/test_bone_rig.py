"""Real takes onto rigs with bones, checked against Blender's own mesh after save and reload."""

import bpy
import numpy as np
import pytest

from facewright.core.solve import workflow
from facewright.facial_addon.scene.controls import face_channels
from facewright.facial_addon.scene.face_parts import face_parts, rig_to_world, transformed
from facewright.facial_addon.scene.files import new_scene, save_blend
from facewright.facial_addon.scene.results import apply_curves
from facewright.facial_addon.scene.rig_builder import build_face
from facewright.facial_addon.scene.storage import load_binding, store_take
from facewright.sample_scenes.head import sample_rig
from facewright.sample_scenes.take import sample_take
from facewright.tests.character_fixtures import (
    full_body_character,
    jaw_character,
    link,
    toy_character,
)


@pytest.fixture
def solves(monkeypatch):
    """The rig and the result of each solve that an operator runs."""
    seen, real = [], workflow.solve_take_steps

    def watched(rig, *arguments):
        result = yield from real(rig, *arguments)
        seen.append((rig, result))
        return result

    monkeypatch.setattr(workflow, "solve_take_steps", watched)
    return seen


def subdivided(parts, positions):
    """Return still copies of the parts, with the solver's vertices as their cages."""
    copies, first = [], 0
    for part in parts:
        mesh, count = bpy.data.meshes.new("Solver"), len(part.data.vertices)
        polygons = [polygon.vertices[:] for polygon in part.data.polygons]
        mesh.from_pydata(positions[first : first + count].tolist(), [], polygons)
        copies.append(link("Solver", mesh))
        copies[-1].modifiers.new("Subdivision", "SUBSURF").levels = 1
        first += count
    return copies


def test_a_real_take_solves_onto_a_jaw_bone_three_objects_and_subdivision(
    operators, data, solves, world_vertices, tmp_path
):
    skeleton, parts = jaw_character()
    skeleton.rotation_euler, skeleton.location = (0.1, 0.2, 0.9), (1, 2, 1.6)
    operators.import_take(filepath=str(data / "markers" / "animface_jaw.trc"))
    operators.solve_take()
    ((rig, result),) = solves
    assert face_parts(parts[0]) == parts
    assert result.mean_residual < 0.002
    jaw = result.curves.column("jawOpen")
    assert 30 * jaw.max() > 6  # degrees
    assert (result.curves.column("mouthClose") <= jaw + 1e-6).all()

    save_blend(tmp_path / "solved.blend")
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "solved.blend"), use_scripts=False)
    parts, scene = [bpy.data.objects[n] for n in ("Head", "Teeth", "Tongue")], bpy.context.scene
    busiest = np.abs(result.curves.values).sum(axis=1).argmax()
    worst = 0
    for row in [jaw.argmax(), busiest, *np.linspace(0, len(jaw) - 1, 5).astype(int)]:
        frame = scene.frame_start + scene.render.fps * result.curves.times[row]
        shown = world_vertices(*parts, frame=frame)
        solved = transformed(rig_to_world(parts[0]), rig.pose(result.curves.values[row]))
        copies = subdivided(parts, solved)
        assert len(shown) > 3 * len(solved)
        worst = max(worst, np.linalg.norm(shown - world_vertices(*copies), axis=1).max())
        bpy.data.batch_remove(copies)
    assert worst < 0.0002


def test_a_full_body_character_solves_as_its_head_alone_does(operators, solves, empty_scene):
    body, dress = full_body_character()
    body.data.shape_keys.key_blocks["Muscular"].value = 0.7
    take = sample_take()
    store_take(empty_scene, take)
    operators.solve_take()
    ((rig, result),) = solves
    alone = workflow.solve_take(sample_rig(), take)
    assert empty_scene.facewright.face == body
    assert dress.data.shape_keys.animation_data is None
    assert body.data.shape_keys.key_blocks["Muscular"].value == pytest.approx(0.7)
    for name in ("jawOpen", "mouthSmileLeft", "browInnerUp"):
        assert np.abs(result.curves.column(name) - alone.curves.column(name)).mean() < 0.02
    assert "Muscular" in rig.control_names
    apply_curves(empty_scene, body, result.curves, None, "captured")
    assert body.data.shape_keys.key_blocks["Muscular"].value == pytest.approx(0.7)


def test_controls_are_picked_from_the_selection_and_edited(operators, toy_face):
    skeleton, face, _ = toy_character(toy_face)
    operators.remove_control(control="jaw:rz")
    operators.remove_control(control="jawOpen")
    assert not face_channels(face)
    bpy.context.view_layer.objects.active = skeleton
    bpy.ops.object.mode_set(mode="POSE")
    bpy.ops.pose.select_all(action="DESELECT")
    with pytest.raises(RuntimeError, match="No control is selected"):
        operators.add_selected_controls()
    jaw = skeleton.pose.bones["jaw"]
    (jaw if hasattr(jaw, "select") else jaw.bone).select = True
    operators.add_selected_controls()
    operators.add_control(spec="jaw:ly=0..0.01")
    operators.set_control_limits(control="jawOpen", minimum=-4)
    opening, _, forward = face_channels(face)
    np.testing.assert_allclose(np.degrees([opening.minimum, opening.maximum]), [-4, 30], 1e-6)
    assert forward.maximum == 0.01
    operators.check_controls()
    assert 0 < bpy.context.window_manager.facewright.match[0] < 2e-4
    operators.set_control_mode(control="jawOpen", mode="LOCK")
    operators.reset_controls()
    assert len(face_channels(face)) == 2


def test_solving_a_linked_face_overrides_it(operators, solves, tmp_path, world_vertices):
    build_face(sample_rig(), "Head")
    save_blend(tmp_path / "library.blend")
    scene = new_scene()
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, wanted):
        wanted.objects = ["Head"]
    scene.collection.objects.link(wanted.objects[0])
    store_take(scene, sample_take())
    operators.solve_take()
    ((rig, result),) = solves
    save_blend(tmp_path / "shot.blend")
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"), use_scripts=False)
    face, row = bpy.context.scene.facewright.face, result.curves.column("jawOpen").argmax()
    assert face.override_library
    assert load_binding(face).names == result.binding.names
    shown = world_vertices(face, frame=1 + 24 * result.curves.times[row])
    np.testing.assert_allclose(shown, rig.pose(result.curves.values[row]), atol=2e-5)
