import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from facewright.benchmarks.simulated_actor import (
    Actor,
    made_up_controls,
    marker_places,
    simulate_scans,
    simulate_take,
)
from facewright.benchmarks.upres_accuracy import UNIT, write_scans
from facewright.core.deform.training import train_deformer
from facewright.formats.c3d import write_c3d
from facewright.formats.mesh_file import write_mesh_file
from facewright.formats.model_file import read_model
from facewright.formats.obj import read_obj
from facewright.formats.pc2 import read_pc2, write_pc2
from facewright.formats.rig_file import write_rig
from facewright.pipeline.cli import main
from facewright.sample_scenes.head import sample_rig


@pytest.fixture(scope="module")
def shoot(tmp_path_factory):
    """A simulated actor's files, and the model that the command trains from them."""
    folder, actor = tmp_path_factory.mktemp("shoot"), Actor(sample_rig())
    session = simulate_scans(actor, 40, controls=made_up_controls(actor.rig, 900, 0))
    places, controls = marker_places(actor, 80), made_up_controls(actor.rig, 60, 2)
    write_scans(folder, session.scans)
    layout = simulate_take(actor, places, made_up_controls(actor.rig, 150, 1), 1, headband=3)
    write_c3d(folder / "layout.c3d", layout)
    write_c3d(folder / "take.c3d", simulate_take(actor, places, controls, 2, shuffled=True))
    still = simulate_take(actor, places[:30], 0 * controls[:1], gap_share=0)
    write_c3d(folder / "still.c3d", still)
    inputs = "--neutral", folder / "neutral.obj", "--markers", folder / "still.c3d"
    model = folder / "model.npz"
    train = "train", folder / "scans", *inputs[:3], folder / "layout.c3d", "--up", "z"
    assert main(list(map(str, (*train, "-o", model)))) == 0
    upres = "upres", folder / "take.c3d", "--model", model
    assert main(list(map(str, (*upres, "-o", folder / "whole.pc2")))) == 0
    return SimpleNamespace(
        folder=folder, actor=actor, scans=session.scans, controls=controls, inputs=inputs,
        model=model, upres=upres, places=places, aligned=session.aligned,
        whole=UNIT * np.array(read_pc2(folder / "whole.pc2").positions),
    )  # fmt: skip


def meshes(facewright, shoot, name, *options):
    assert facewright(*shoot.upres, "-o", name, *options).status == 0
    return UNIT * np.array(read_pc2(name).positions)


def test_an_unseen_take_comes_out_in_the_neutrals_space(facewright, shoot):
    truth = shoot.actor.pose(shoot.controls)
    face = shoot.actor.skin & (np.ptp(truth, axis=0).max(axis=1) > 5e-4)
    whole, base = (
        np.linalg.norm(found - truth, axis=2)[:, face].mean()
        for found in (shoot.whole, meshes(facewright, shoot, "base.pc2", "--laplacian-only"))
    )
    # The same deformer, given the true stabilization and marker places, and markers without noise.
    markers = shoot.actor.pose_points(shoot.controls, shoot.places)
    ideal = train_deformer(shoot.aligned, shoot.places).deform(markers)
    assert whole < np.linalg.norm(ideal - truth, axis=2)[:, face].mean() + 0.25e-3
    assert whole < 0.6 * base


def test_a_range_of_objs_agrees_with_the_whole_cache(facewright, shoot, tmp_path):
    whole = shoot.whole
    extras = "--head-motion", "head.csv", "--cleaned", "clean.trc", "--json"
    summary = facewright(*shoot.upres, "-o", "objs", "--frames", "7:8", *extras).json
    assert summary["frames"] == 2
    assert len(set(summary["markers"].values())) == 80
    assert [file.name for file in sorted((tmp_path / "objs").iterdir())] == [
        "frame_000007.obj",
        "frame_000008.obj",
    ]
    assert np.abs(UNIT * read_obj("objs/frame_000008.obj").positions - whole[8]).max() < 1e-5
    assert facewright("info", "clean.trc", "--json").json["frames"] == 2
    assert "already holds something" in facewright(*shoot.upres, "-o", "objs").err


def test_eye_curves_turn_the_eyes_and_reach_changes_the_mesh(facewright, shoot, tmp_path):
    actor, names = shoot.actor, shoot.actor.rig.control_names
    table = np.column_stack([np.arange(60) / 60, shoot.controls])
    np.savetxt("eyes.csv", table, delimiter=",", header=",".join(("time", *names)), comments="")
    looks = actor.rig.pose(np.eye(len(names))[names.index("eyeLookOutLeft")])
    eye = ~actor.skin & (np.linalg.norm(looks - actor.neutral.positions, axis=1) > 1e-3)
    plain = shoot.whole
    led = meshes(facewright, shoot, "led.pc2", "--eyes", "eyes.csv")
    errors = [np.abs(m - actor.pose(shoot.controls))[:, eye].mean() for m in (led, plain)]
    assert errors[0] < 0.6 * errors[1]
    assert np.abs(meshes(facewright, shoot, "near.pc2", "--reach", "0.1") - plain).max() > 3e-4
    (tmp_path / "jaw.csv").write_text("time,jawOpen\n0,0\n1,1\n")
    assert "no gaze or blink" in facewright(*shoot.upres, "-o", "x.pc2", "--eyes", "jaw.csv").err


def test_a_blend_plays_what_the_cache_holds(facewright, shoot, tmp_path):
    bpy = pytest.importorskip("bpy")
    whole = shoot.whole
    outcome = facewright(*shoot.upres, "-o", "take.blend")
    assert outcome.status == 0, outcome.err
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "take.blend"))
    scene = bpy.context.scene
    assert (scene.render.fps, scene.frame_end - scene.frame_start) == (60, 59)
    scene.frame_set(scene.frame_start + 30)
    head = bpy.data.objects["Head"].evaluated_get(bpy.context.evaluated_depsgraph_get())
    played = np.array([head.matrix_world @ vertex.co for vertex in head.data.vertices])
    # The rig's skin weights are another base, so the two differ a little between the scans.
    moved = np.linalg.norm(whole[30] - shoot.actor.neutral.positions, axis=1).mean()
    assert np.linalg.norm(played - whole[30], axis=1).mean() < 0.2 * moved


def test_info_gives_the_leave_one_out_table(facewright, shoot):
    figures = facewright("info", shoot.model, "--json").json
    assert (figures["kind"], len(figures["markers"]), figures["unit"]) == ("model", 80, UNIT)
    assert [row["scan"] for row in figures["leave_one_out"]] == list(shoot.scans.names)
    assert 0 < figures["leave_one_out_mm"] < figures["laplacian_only_mm"]
    assert "scan_39" in facewright("info", shoot.model).out


def test_picking_from_a_sequence_skips_repeats(facewright, shoot):
    frames = shoot.scans.positions[[0, 0, 1, 1, 1, 2, 2, 0, 3]] / UNIT
    write_pc2("long.pc2", [frames], *frames.shape[:2])
    assert "Add --pick" in facewright("train", "long.pc2", *shoot.inputs, "-o", "m.npz").err
    assert facewright("train", "long.pc2", *shoot.inputs, "--pick", 4, "-o", "m.npz").status == 0
    picked = [int(name.split()[1]) for name in read_model("m.npz").deformer.example_names]
    assert len(np.unique(frames[picked], axis=0)) == 4


def test_bad_scans_are_named(facewright, shoot, tmp_path):
    (tmp_path / "scans").mkdir()
    for name in ("smile", "smile_again"):
        shutil.copy(shoot.folder / "scans" / "scan_00.ply", f"scans/{name}.ply")
    neutral = shoot.scans.neutral
    longer = np.vstack([neutral.positions, neutral.positions[:1]]) / UNIT
    write_mesh_file("scans/odd.obj", replace(neutral, positions=longer))
    outcome = facewright("train", "scans", *shoot.inputs, "-o", "m.npz")
    assert outcome.status == 1
    assert f"'odd.obj' has {len(longer):,} vertices" in outcome.err
    assert not (tmp_path / "m.npz").exists()
    (tmp_path / "scans" / "odd.obj").unlink()
    summary = facewright("train", "scans", *shoot.inputs, "-o", "m.npz", "--json").json
    assert summary["scans"] == ["smile"]
    assert any("'smile_again' is a duplicate of 'smile'" in each for each in summary["warnings"])


def test_wrong_files_are_refused_with_their_cause(facewright, shoot, tmp_path):
    write_rig("rig.npz", shoot.actor.rig)
    (tmp_path / "cut.npz").write_bytes(shoot.model.read_bytes()[:5000])
    other = marker_places(shoot.actor, 80, seed=5)
    write_c3d("other.c3d", simulate_take(shoot.actor, other, shoot.controls))
    take = shoot.folder / "take.c3d"
    for given, model, cause in (
        (take, "rig.npz", "not a Facewright model"),
        (take, "cut.npz", "cut off or damaged"),
        ("other.c3d", shoot.model, "another marker set"),
        (shoot.model, shoot.model, "holds a model, not markers"),
    ):
        outcome = facewright("upres", given, "--model", model, "-o", "out.pc2")
        assert (outcome.status, cause in outcome.err) == (1, True), outcome.err
    assert not (tmp_path / "out.pc2").exists()
    assert facewright(*shoot.upres, "-o", "x.pc2", "--laplacian-only", "--reach", 1).status == 2
