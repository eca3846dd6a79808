import json

import numpy as np
import pytest

from facewright.benchmarks.gaze import degrees_off
from facewright.core.vision.eyes.track import LID_NAMES
from facewright.formats.curves_csv import read_curves
from facewright.formats.film import write_film
from facewright.formats.footage import open_footage
from facewright.formats.rig_file import write_rig
from facewright.formats.takes import read_take, write_take
from facewright.pipeline.cli import main
from facewright.tests.eye_fixtures import SHOOT, dots_take


def run(*arguments):
    return main([str(argument) for argument in arguments])


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_tracked_gaze_and_lids_go_through_a_solve(capsys):
    write_take("dots.c3d", dots_take())
    write_rig("rig.npz", SHOOT.rig)
    shoot = (*SHOOT.films(), "--cameras", SHOOT.camera_file(), "--add-to", "dots.c3d")
    outputs = ("--eyes", "gaze.csv", "-o", "all.c3d", "--overlay", "eyes.mp4", "--json")
    assert run("track", *shoot, *outputs) == 0
    ((start, _),) = json.loads(capsys.readouterr().out)["blinks"]
    assert start == pytest.approx(1.7, abs=0.01)
    gaze = np.radians(read_curves("gaze.csv").values).reshape(-1, 2, 2)
    assert degrees_off(gaze, SHOOT.gaze)[:6].mean() < 3
    take = read_take("all.c3d")
    assert take.names == SHOOT.dot_names + LID_NAMES
    lids = take.positions[:, -12:].reshape(-1, 2, 6, 3)[:, :, [1, 4]]
    assert np.linalg.norm(lids - SHOOT.lid_positions, axis=3).mean() < 0.0025
    assert open_footage("eyes.mp4").frame_count == SHOOT.frames

    assert run("solve", "all.c3d", "--rig", "rig.npz", "--supply", "gaze.csv", "-o", "out.csv") == 0
    solved = read_curves("out.csv")
    assert solved.column("eyeLookOutLeft")[1] == solved.column("eyeLookInRight")[1] == 1
    assert solved.column("eyeBlinkLeft")[6] > 0.7 > 0.3 > solved.column("eyeBlinkLeft")[1]


def test_bad_input_is_refused_with_its_cause(capsys, tmp_path):
    left, right = SHOOT.films()
    write_film("wall.mp4", [np.full((120, 160), 90, np.uint8)] * 2, 30)
    write_take("other.c3d", dots_take())
    for arguments, cause in (
        (["wall.mp4"], "shows a face"),
        (["wall.mp4", "--add-to", "other.c3d"], "has 7 frames"),
        ([left, "--ahead", "7"], "no frame 7"),
        ([right, left, "--cameras", SHOOT.camera_file()], "calibration's order"),
    ):
        assert run("track", *arguments, "--eyes", "gaze.csv", "-o", "lids.c3d") == 1
        assert cause in capsys.readouterr().err
    assert run("undot", "wall.mp4", "-o", "clean.mp4") == 1
    assert "no painted dots" in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["other.c3d", "wall.mp4"]


def test_the_real_close_up_blinks(data, capsys):
    frames = open_footage(data / "video" / "eye_closeup.mp4").frames(0, 140, step=10)
    write_film("eye.mp4", (frame.image for frame in frames), 2.4)
    assert run("track", "eye.mp4", "--eyes", "gaze.csv", "-o", "lids.trc", "--json") == 0
    ((start, end),) = json.loads(capsys.readouterr().out)["blinks"]
    assert 1.2 < start < 2.1 and 3.6 < end < 4.7
    assert np.ptp(read_curves("gaze.csv").values, axis=0).max() < 12  # the eye holds still
