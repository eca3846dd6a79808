import shutil
from dataclasses import replace

import numpy as np
import pytest

from facewright.core.rig.regions import control_regions
from facewright.formats.binding_file import read_binding
from facewright.formats.curves_csv import read_curves, write_curves
from facewright.formats.trc import write_trc
from facewright.pipeline import solve_markers


@pytest.fixture
def solve(facewright, solved, tmp_path, without_bpy):
    for name in ("take.c3d", "rig.npz", "binding.json", "solved.csv"):
        shutil.copy(solved / name, tmp_path)
    return lambda options: facewright(*f"solve take.c3d --rig rig.npz -o out.csv {options}".split())


def test_the_table_has_a_row_for_each_sample_and_the_rigs_names(solved, rig, take):
    header = (solved / "solved.csv").read_text().splitlines()[0]
    assert header == ",".join(["time", *rig.control_names])
    curves = read_curves(solved / "solved.csv")
    np.testing.assert_allclose(curves.times, take.times, atol=1e-8)
    assert curves.values.max() > 0.5


def test_a_saved_binding_gives_the_same_curves_and_is_left_alone(solve, tmp_path):
    before = (tmp_path / "binding.json").stat().st_mtime_ns
    outcome = solve("--binding binding.json --head-motion head.csv --json")
    figures = outcome.json
    assert (figures["binding"], figures["outputs"]) == ("reused", ["out.csv", "head.csv"])
    assert 0 < figures["mean_marker_distance_mm"] < 1
    assert outcome.err == "".join(f"facewright: warning: {text}\n" for text in figures["warnings"])
    assert (tmp_path / "binding.json").stat().st_mtime_ns == before
    np.testing.assert_allclose(
        read_curves("out.csv").values, read_curves("solved.csv").values, atol=1e-5
    )
    assert np.ptp(read_curves("head.csv").values[:, 3:], axis=0).max() > 1


def test_a_binding_that_is_not_there_yet_is_made(solve):
    outcome = solve("--binding new.json --neutral-frame 3 --frames 0:5")
    assert "There was no binding at new.json" in outcome.out
    assert read_binding("new.json").neutral_frame == 3


def test_a_refit_puts_a_landmark_on_its_vertex(solve, rig):
    binding = read_binding("binding.json")
    marker = int(np.flatnonzero(binding.on_face)[0])
    vertex = binding.points.triangles[marker, 0]
    options = f"--refit --landmark {binding.names[marker]}={vertex} --frames :5 --json"
    figures = solve(f"--binding binding.json --save-binding binding.json {options}").json
    refitted = read_binding("binding.json")
    assert figures["binding"] == "refitted"
    assert np.flatnonzero(refitted.placed).tolist() == [marker]

    np.testing.assert_allclose(refitted.anchors[marker], rig.neutral.positions[vertex], atol=1e-3)


def test_a_frame_range_includes_its_last_frame_and_starts_at_time_zero(solve):
    assert solve("--binding binding.json --frames 100:199").status == 0
    part, whole = read_curves("out.csv"), read_curves("solved.csv")
    np.testing.assert_array_equal(part.times, whole.times[:100])
    assert np.abs(part.values - whole.values[100:200]).mean() < 1e-3


def test_neutral_and_training_takes_are_used(solve, take):
    write_trc("rest.trc", replace(take, positions=take.positions[:9], status=take.status[:9]))
    options = "--neutral-take rest.trc --neutral-frame 2 --training-take rest.trc --frames :5"
    assert solve(f"--binding binding.json --save-binding new.json {options}").status == 0
    binding = read_binding("new.json")
    assert (binding.neutral_take, binding.neutral_frame) == ("rest.trc", 2)


def test_settings_lock_a_control_and_supplied_curves_drive_one(solve, tmp_path):
    whole = read_curves("solved.csv")
    supplied, locked = (whole.names[i] for i in np.argsort(whole.values.max(axis=0))[-2:])
    (tmp_path / "s.toml").write_text(f'[sliders]\nlocked = ["{locked}"]')
    (tmp_path / "gaze.csv").write_text(f"time,{supplied}\n0,0\n100,1\n")
    assert solve("--binding binding.json --settings s.toml --supply gaze.csv").status == 0
    curves = read_curves("out.csv")
    assert not curves.column(locked).any()
    np.testing.assert_allclose(curves.column(supplied), curves.times / 100, atol=1e-5)


def test_one_region_of_some_frames_is_solved_again(solve, rig):
    whole = read_curves("solved.csv")
    write_curves("edited.csv", replace(whole, values=np.full_like(whole.values, 0.01)))
    options = "--previous edited.csv --region Mouth --frames 60:200"
    assert solve(f"--binding binding.json {options}").status == 0
    changed = read_curves("out.csv").values != 0.01
    mouth = np.array([control_regions(rig)[name] == "mouth" for name in whole.names])
    assert changed[60:201, mouth].mean() > 0.9
    changed[60:201, mouth] = False
    assert not changed.any()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-o out.obj", "End the name in .csv, .blend"),
        ("-o gone/out.csv", "there is no folder 'gone'"),
        ("-o out.blend", "pip install"),
        ("--supply solved.csv -o ./solved.csv", "would replace"),
        ("--head-motion out.csv", "would replace"),
        ("--binding new.txt", "End the name in .json"),
        ("--binding gone.json --refit", "There is no file or folder 'gone.json'"),
        ("--binding binding.json --landmark Chin=1", "Add --refit"),
        ("--rig gone.blend", "There is no file or folder 'gone.blend'"),
        ("--rig take.c3d", "is not a rig"),
        ("--frames 0:240", "Keep --frames within 0:239"),
        ("--landmark Chin=9999999", "has no vertex 9999999"),
        ("--previous part.csv --region mouth", "a solve of the whole take"),
        ("--neutral-take cut.c3d", "'cut.c3d' is cut off"),
    ],
)
def test_bad_input_is_refused_before_the_solve(solve, tmp_path, monkeypatch, options, cause):
    monkeypatch.setattr(solve_markers, "_steps", lambda *_: pytest.fail("the solve started"))
    (tmp_path / "part.csv").write_text("time,jawOpen\n0,0\n0.1,1\n")
    (tmp_path / "cut.c3d").write_bytes((tmp_path / "take.c3d").read_bytes()[:9000])
    before = {path: path.stat().st_mtime_ns for path in tmp_path.iterdir()}
    outcome = solve(options)
    assert (outcome.status, outcome.out) == (1, "")
    assert cause in outcome.err
    assert {path: path.stat().st_mtime_ns for path in tmp_path.iterdir()} == before
