# ruff: noqa: F811
import json
from dataclasses import replace

import numpy as np
import pytest

from facewright.benchmarks.simulated_actor import (
    Actor,
    made_up_controls,
    marker_places,
    simulate_scans,
    simulate_take,
)
from facewright.core.deform.model import Model
from facewright.core.deform.training import train_deformer
from facewright.core.errors import FacewrightError
from facewright.formats.curves_csv import read_curves
from facewright.formats.model_file import write_model
from facewright.formats.obj import write_obj
from facewright.formats.takes import read_take, write_take
from facewright.pipeline.batch.products import input_of, load_product, rig_of
from facewright.pipeline.batch.run import run_plan
from facewright.pipeline.batch.stages import check_options
from facewright.pipeline.batch.tasks import Task
from facewright.tests.engine_fixtures import export, ran, shoot, tables  # noqa: F401

REPORT = Task("report", "report", ("solve",))


def finished(plan):
    record = run_plan(plan, workers=0)
    assert not record.failed, record.failed[0].failures[0].traceback
    return record


def test_markers_and_curves_come_out_as_from_the_solve_command(shoot, solved, facewright):
    sources = [shoot.take("markers"), solved / "solved.csv"]
    record = finished(shoot.plan(sources, shoot.solve(frames=[5, 30]), export(), REPORT))
    for source, more in zip(sources, (("--binding", shoot.binding), ()), strict=True):
        facewright("solve", source, "--rig", shoot.rig, "-o", "one.csv", "--frames", "5:30", *more)
        found, expected = read_curves(shoot.out / f"{source.stem}.csv"), read_curves("one.csv")
        np.testing.assert_allclose(found.values, expected.values, atol=2e-6)
    take = record.takes[0]
    assert take.duration == pytest.approx(26 / 60) and take.nodes["report"].figures
    result = load_product(take.nodes["solve"].folder).result
    assert result.curves.names == rig_of(take, "report").control_names
    assert result.residuals.shape == (26, len(input_of(take, "solve").markers.names))


def test_every_format_can_be_made_from_the_cache(shoot, facewright):
    sources, formats = shoot.takes(1), ["live_link", "head_motion", "trc", "binding", "pc2"]
    finished(shoot.plan(sources))
    record = finished(shoot.plan(sources, shoot.solve(), export(formats=formats, folder="a/b")))
    assert ran(record) == [["export"]] and len(record.takes[0].deliveries) == 10
    more = "--binding", shoot.binding, "--head-motion", "head.csv"
    facewright("solve", sources[0], "--rig", shoot.rig, "-o", "one.pc2", *more)
    made = np.loadtxt(shoot.out / "a/b/t0.head.csv", delimiter=",", skiprows=1)
    np.testing.assert_allclose(made, np.loadtxt("head.csv", delimiter=",", skiprows=1), atol=1e-4)
    assert (shoot.out / "a/b/t0.pc2").stat().st_size == (shoot.folder / "one.pc2").stat().st_size


def test_a_format_that_a_take_has_nothing_for_costs_it_no_other(shoot, solved):
    exports = export(formats=["head_motion", "csv"]), export(node="alone", formats=["c3d"])
    (take,) = run_plan(shoot.plan([solved / "solved.csv"], shoot.solve(), *exports)).takes
    assert set(tables(shoot.out)) == {"solved.csv"}
    assert "no head motion" in take.nodes["export"].warnings[0]
    assert [failure.node for failure in take.failures] == ["alone"]


def test_cleaning_fills_gaps_and_keeps_the_heads_motion(shoot):
    source, files = shoot.take("gaps", 140), shoot.solve().files
    tasks = Task("clean", "clean", (), {}, files), export("clean"), shoot.solve(("clean",))
    finished(shoot.plan([source], *tasks))
    raw, clean = read_take(source), read_take(shoot.out / "gaps.c3d")
    assert raw.missing_share > 0 == clean.missing_share
    travel = [np.linalg.norm(t.positions[-1] - t.positions[0], axis=1) for t in (raw, clean)]
    assert np.nanmean(travel[0]) > 2e-3 and np.nanmax(np.abs(travel[0] - travel[1])) < 1e-4


def test_a_swap_that_a_clean_stage_undid_is_still_reported(shoot, take):
    positions, pair = take.positions[:120].copy(), take.names[20:22]
    columns = [take.names.index(name) for name in pair]
    positions[40:100, columns] = positions[40:100, columns[::-1]]
    source = shoot.folder / "swapped.c3d"
    write_take(source, replace(take, positions=positions, status=take.status[:120]))
    tasks = Task("clean", "clean", (), {}, shoot.solve().files), shoot.solve(("clean",)), REPORT
    found = finished(shoot.plan([source], *tasks)).takes[0].nodes["report"].figures
    assert found["figures"]["swapped_seconds"] == pytest.approx(1, abs=0.1)
    assert set(found["places"]["swapped_seconds"]["names"]) == set(pair)


def test_upres_gives_the_commands_meshes_which_can_be_solved(shoot, rig, facewright):
    actor, model, source = Actor(rig), shoot.folder / "model.npz", shoot.folder / "shot.c3d"
    scans = simulate_scans(actor, 8, controls=made_up_controls(rig, 120)).aligned
    places, controls = marker_places(actor, 40), made_up_controls(rig, 24, 2)
    write_model(model, Model(train_deformer(scans, places)))
    write_take(source, simulate_take(actor, places, controls, 2))
    upres = Task("upres", "upres", (), {"reach": 0.5}, {"model": (model,)})
    solve = Task("solve", "solve", ("upres",), {}, {"rig": (shoot.rig,)})
    finished(shoot.plan([source], upres, export("upres", "meshes"), solve, export(), REPORT))
    facewright("upres", source, "--model", model, "--reach", 0.5, "-o", "one.pc2")
    ours, its = (np.fromfile(p, "<f4", offset=32) for p in (shoot.out / "shot.pc2", "one.pc2"))
    np.testing.assert_allclose(ours, its, atol=1e-6)
    jaw = read_curves(shoot.out / "shot.csv").column("jawOpen")
    assert np.corrcoef(jaw, controls[:, rig.control_names.index("jawOpen")])[0, 1] > 0.9


def test_a_transfer_is_shared_by_its_takes(shoot, rig, solved, monkeypatch):
    from facewright.pipeline import transfer_command

    head, calls, run = shoot.folder / "wolf.obj", [], transfer_command.run
    monkeypatch.setattr(transfer_command, "run", lambda given: calls.append(given) or run(given))
    write_obj(head, replace(rig.neutral, positions=1.2 * rig.neutral.positions))
    options = {"method": "deltas", "correspondence": "order"}
    transfer = Task("transfer", "transfer", (), options, {"to": (head,)})
    solve = Task("solve", "solve", ("transfer",), {}, {"binding": (shoot.binding,)})
    record = finished(shoot.plan([*shoot.takes(1), solved / "solved.csv"], transfer, solve, REPORT))
    assert len(calls) == 1 and rig_of(record.takes[1], "report").name == "wolf"


def test_a_scene_rig_is_solved_and_delivered_in_its_scene(shoot, python):
    """On workers, where Blender runs in a thread, from a process that has loaded Blender."""
    pytest.importorskip("bpy")
    rig, shoot.rig = shoot.rig, shoot.folder / "rig.blend"
    plan = shoot.plan(shoot.takes(1), shoot.solve(), export(formats=["blend", "csv"]))
    script = (
        "import json, os, sys; from facewright.pipeline import cli;"
        "from facewright.pipeline.batch import run, tasks;"
        "cli.main(['convert', sys.argv[2], 'rig.blend']); run.local_workers = lambda *_: 1;"
        "record = run.run_plan(tasks.Plan.from_json(json.load(open(sys.argv[1]))));"
        "import bpy; bpy.ops.wm.open_mainfile(filepath=os.path.abspath('out/t0.blend'));"
        "print(len(bpy.data.actions), record.failed, flush=True); os._exit(0)"
    )
    done = python("-c", script, shoot.saved(plan), rig)
    assert done.out.strip().endswith("()") and int(done.out.split()[-2]) > 0, done


def test_a_change_in_a_linked_library_solves_again(shoot, empty_scene, toy_face):
    import bpy

    head, shoot.rig = str(shoot.folder / "head.blend"), shoot.folder / "rig.blend"
    toy_face(("jawOpen", "pout"))
    bpy.ops.wm.save_as_mainfile(filepath=head)
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(head, link=True) as (source, target):
        target.objects = source.objects
    for each in target.objects:
        bpy.context.scene.collection.objects.link(each)
    bpy.ops.wm.save_as_mainfile(filepath=str(shoot.rig))
    plan = shoot.plan(shoot.captures(1))
    assert [finished(plan).takes[0].status for _ in range(2)] == ["done", "reused"]
    bpy.ops.wm.open_mainfile(filepath=head)
    bpy.data.shape_keys[0].key_blocks["pout"].name = "chomp"
    bpy.ops.wm.save_mainfile()
    assert [finished(plan).takes[0].status for _ in range(2)] == ["done", "reused"]
    assert "chomp" in read_curves(shoot.out / "t0.csv").names


def test_a_users_stage_runs_again_when_its_code_or_a_module_beside_it_changes(shoot):
    code = (
        "from gains import GAIN\n"
        "def stage(curves, rig, take, lift):\n"
        "    assert rig.control_names == curves.names and take == 't0'\n"
        "    curves.values[:] = GAIN * curves.values + lift\n"
        "    return curves\n"
    )
    mine = shoot.own(code, ("solve",), lift=0.25)
    tasks = shoot.solve(), mine, export("mine", "late", suffix="_b"), export()
    plan = shoot.plan(shoot.captures(1), *tasks)
    for gain in (2, 3):
        (shoot.folder / "gains.py").write_text(f"GAIN = {gain}")
        record = finished(plan)
        plain, late = (read_curves(shoot.out / name).values for name in ("t0.csv", "t0_b.csv"))
        np.testing.assert_allclose(late, gain * plain + 0.25, atol=1e-5)
    assert ran(record) == [["mine", "late"]]


def test_a_users_stage_after_an_export_gets_the_files(shoot):
    code = "import json\ndef stage(files, log): json.dump([f.name for f in files], open(log, 'w'))"
    mine = shoot.own(code, ("export",), log=str(shoot.folder / "log"))
    finished(shoot.plan(shoot.captures(1), shoot.solve(), export(), mine))
    assert json.loads((shoot.folder / "log").read_text()) == ["t0.csv", "t0.csv.json"]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def stages(curves, gain): pass", "Did you mean 'stages'"),
        ("def stage(curves, gains=1): pass", "Did you mean 'gains'"),
        ("def stage(curves, gain): return curves.values", "returned ndarray"),
        ("def stage(c, gain): c.values[0] = float('nan'); return c", "not numbers"),
        ("def stage(curves, gain): raise SystemExit(3)", "SystemExit"),
        ("def stage(curves gain)", "SyntaxError"),
    ],
)
def test_a_faulty_users_stage_is_explained(shoot, solved, code, message):
    plan = shoot.plan([solved / "solved.csv"], shoot.own(code, gain=2))
    assert message in run_plan(plan, workers=0).takes[0].failures[0].message


@pytest.mark.parametrize(
    ("stage", "options", "message"),
    [
        ("solve", {"mirrror": True}, "Did you mean 'mirror'"),
        ("solve", {"sliders": {"smoothing": 99}}, "from 0 to 10"),
        ("solve", {"frames": [9, 2]}, "a first and a last frame"),
        ("export", {"folder": "../up"}, "inside the output folder"),
    ],
)
def test_bad_options_are_refused(stage, options, message):
    with pytest.raises(FacewrightError, match=message):
        check_options(stage, options)
