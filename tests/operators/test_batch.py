import json
import shutil
import tomllib
import webbrowser
from dataclasses import replace

import bpy
import numpy as np
import pytest

from facewright.core.rig.curves import ControlCurves
from facewright.facial_addon import batch_session
from facewright.facial_addon.scene.animation import read_curves as keyed_curves
from facewright.facial_addon.scene.rig_builder import build_face
from facewright.formats.c3d import write_c3d
from facewright.formats.curves_csv import read_curves, write_curves
from facewright.sample_scenes.head import sample_rig
from facewright.sample_scenes.take import sample_take

ODD = "-x [1] {actor} $(é) 'a'"


@pytest.fixture
def options(operators, empty_scene, tmp_path):
    empty_scene.facewright_batch.out = str(tmp_path / "out")
    yield empty_scene.facewright_batch
    if run := batch_session.active_run():
        run.launch.cancel()


@pytest.fixture
def face(options):
    return build_face(sample_rig(), "Head")


def add(operators, folder, *names):
    return operators.add_batch_takes(directory=str(folder), files=[{"name": n} for n in names])


def write_smile(path):
    path.parent.mkdir(exist_ok=True)
    ramp = np.linspace(0, 1, 30)[:, None]
    write_curves(path, ControlCurves(("jawOpen", "mouthSmileLeft"), ramp[:, 0], ramp * [1, 0.5]))


def test_takes_are_listed_once_under_names_of_their_own(operators, options, tmp_path):
    for day in ("day1", "day2"):
        write_smile(tmp_path / day / "a.csv")
    (tmp_path / "day1/notes.txt").write_text("Lunch at one.")
    add(operators, tmp_path / "day1")
    add(operators, tmp_path / "day1", "a.csv")
    add(operators, tmp_path / "day2", "a.csv")
    assert [take.name for take in options.takes] == ["a", "day2_a"]
    with pytest.raises(RuntimeError, match="neither markers nor curves"):
        add(operators, tmp_path / "day1", "notes.txt")
    with pytest.raises(RuntimeError, match="no file"):
        add(operators, tmp_path / "day1", "b.c3d")
    operators.remove_batch_takes()
    assert [take.name for take in options.takes] == ["day2_a"]
    operators.remove_batch_takes(all=True)
    assert not options.takes and (tmp_path / "day2/a.csv").exists()


def test_a_run_gives_what_solve_does_and_loads_onto_the_head(
    operators, options, face, empty_scene, tmp_path, monkeypatch
):
    whole, shoot, out = sample_take(), tmp_path / ODD, tmp_path / "out"
    take = replace(whole, positions=whole.positions[:200], status=whole.status[:200])
    write_smile(shoot / "phone.csv")
    write_c3d(shoot / f"{ODD}.c3d", take)
    (shoot / "cut.c3d").write_bytes((shoot / f"{ODD}.c3d").read_bytes()[:4000])
    empty_scene.facewright.settings.sliders.smoothing = 3
    operators.set_control_mode(control="mouthSmileLeft", mode="LOCK")
    operators.import_take(filepath=str(shoot / f"{ODD}.c3d"))
    operators.solve_take()
    names = sample_rig().control_names
    solved = keyed_curves(face, names, take.times).values

    add(operators, shoot)
    assert operators.run_batch(wait=True) == {"FINISHED"}
    states = batch_session.take_states(out)
    assert [name for name, state in states.items() if state.status == "failed"] == ["cut"]
    assert len(states) == 3 and "cut off" in states["cut"].reason
    assert batch_session.last_run().outcome() == (False, "1 of 3 takes failed.")
    assert tomllib.loads((out / "from_blender/recipe.toml").read_text("utf-8"))["binding"]
    np.testing.assert_allclose(read_curves(out / f"{ODD}.csv").values, solved, atol=0.02)

    operators.set_control_mode(control="mouthSmileLeft", mode="SOLVE")
    for name in ("phone", ODD):
        options.index = options.takes.find(name)
        operators.load_batch_take()
        delivered = read_curves(out / f"{name}.csv")
        keyed = keyed_curves(face, delivered.names, delivered.times)
        assert delivered.values.max() > 0.5
        np.testing.assert_allclose(keyed.values, delivered.values, atol=1e-3)
    assert any(action.name.startswith(f"{ODD} head") for action in bpy.data.actions)
    shutil.rmtree(out / ".facewright")
    assert operators.load_batch_take(take="phone") == {"FINISHED"}
    with pytest.raises(RuntimeError, match="not finished"):
        operators.load_batch_take(take="cut")

    opened = []
    monkeypatch.setattr(webbrowser, "open", lambda address: opened.append(address) or True)
    operators.open_batch_report()
    assert opened == [(out / "report.html").as_uri()]


def test_a_canceled_run_is_gone_and_a_refused_one_says_why(operators, options, face, tmp_path):
    write_smile(tmp_path / "shoot/a.csv")
    add(operators, tmp_path / "shoot")
    operators.run_batch()
    run = batch_session.active_run()
    assert not operators.run_batch.poll()
    operators.cancel_batch()
    assert not run.is_active and "Canceled" in run.outcome()[1]
    assert not operators.cancel_batch.poll() and not operators.open_batch_report.poll()

    add(operators, tmp_path / "shoot")
    options.out = str(tmp_path / "shoot/a.csv")
    with pytest.raises(RuntimeError, match="Cannot write"):
        operators.run_batch()
    options.out = str(tmp_path / "out")
    (tmp_path / "out/report.html").mkdir()
    with pytest.raises(RuntimeError, match=r"report\.html.*folder"):
        operators.run_batch(wait=True)


def test_an_unsaved_file_needs_a_folder_and_a_saved_one_has_its_own(
    operators, options, face, tmp_path
):
    write_smile(tmp_path / "shoot/a.csv")
    add(operators, tmp_path / "shoot")
    options.out = ""
    assert not operators.run_batch.poll()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "head.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "head.blend"))
    (tmp_path / "batch").mkdir()
    (tmp_path / "batch/report.json").write_text(json.dumps({"someone": "else's"}))
    assert operators.run_batch.poll() and not batch_session.take_states(tmp_path / "batch")
    write_curves(tmp_path / "batch/a.csv", ControlCurves(("tail",), np.zeros(1), np.ones((1, 1))))
    with pytest.raises(RuntimeError, match="another rig"):
        operators.load_batch_take()
