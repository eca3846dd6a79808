"""Real takes onto rigs with bones, checked against Blender's own mesh after save and reload."""

import bpy
import numpy as np
import pytest

from facewright.core.solve import workflow
from facewright.facial_addon.scene.face_parts import face_parts, rig_to_world, transformed
from facewright.facial_addon.scene.files import save_blend
from facewright.tests.character_fixtures import jaw_character, link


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


@pytest.mark.parametrize("take", ["animface_jaw.trc", "optitrack_sing.c3d"])
def test_a_real_take_solves_onto_a_jaw_bone_three_objects_and_subdivision(
    operators, data, solves, world_vertices, tmp_path, take
):
    skeleton, parts = jaw_character()
    skeleton.rotation_euler, skeleton.location = (0.1, 0.2, 0.9), (1, 2, 1.6)
    operators.import_take(filepath=str(data / "markers" / take))
    operators.solve_take()
    ((rig, result),) = solves
    assert face_parts(parts[0]) == parts
    assert result.mean_residual < 0.002
    jaw = result.curves.column("jawOpen")
    assert np.degrees(np.radians(30) * jaw.max()) > 6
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
    print(f"{take}: {1000 * worst:.3f} mm, residual {1000 * result.mean_residual:.2f} mm")
    assert worst < 0.0002
