import json

import numpy as np
import pytest

from facewright.formats.footage import open_footage
from facewright.pipeline.cli import main
from facewright.tests.prop_fixtures import CAMERAS, RADIUS, ball, write_shoot

TRACK = "stage track left.mp4 right.mp4 --cameras cameras.json -o ball.csv"


@pytest.fixture(scope="module")
def shoot(tmp_path_factory):
    return write_shoot(tmp_path_factory.mktemp("shoot"))


@pytest.fixture
def run(shoot, monkeypatch, capfd):
    monkeypatch.chdir(shoot)

    def run(line):
        status = main(line.split())
        return status, *capfd.readouterr()

    assert run("stage calibrate points.csv left.mp4 640x360 -o cameras.json")[0] == 0
    return run


def misses(shoot):
    table = np.genfromtxt(shoot / "ball.csv", delimiter=",", names=True, dtype=None, encoding=None)
    table = table[table["state"] == "measured"]
    assert len(table) >= 30  # of 43; for 11 the ball merges with its twin
    return np.linalg.norm(np.column_stack([table[a] for a in "xyz"]) - ball(table["time"]), axis=1)


@pytest.mark.parametrize("color", ["--color DC1419", "--hue 345:15", "--pick left:9:{},{}"])
def test_footage_becomes_a_track(run, shoot, color):
    color = color.format(*CAMERAS[0].project(ball(0.3)))
    status, out, _ = run(f"{TRACK} {color} --claps 0.5 0.36 --json")
    figures = json.loads(out)
    assert status == 0 and misses(shoot).max() < 0.01
    assert figures["offsets"] == pytest.approx([0, 0.13], abs=0.003)
    assert figures["size"] == pytest.approx(2 * RADIUS, rel=0.15)


def test_ready_made_tracks_with_an_overlay(run, shoot):
    for camera in CAMERAS[:2]:
        pixels = camera.project(ball(np.arange(40) / 30)) * [1, -1] + [0, 359]
        np.save(shoot / f"{camera.name}.npy", pixels)
    line = TRACK.replace(".mp4", ".npy")
    assert "Give its frame rate" in run(line)[2]
    assert run(f"{line} --rate 30 --y-up --overlay seen.mp4")[0] == 0
    assert misses(shoot).max() < 0.001
    assert open_footage(shoot / "seen.mp4").frame_count == 40


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        (TRACK, 1, "give the prop's color"),
        (f"{TRACK} --color 00FF00", 1, "never sees"),
        (f"{TRACK} --color red", 2, "not a color"),
        (f"{TRACK} --pick top:1:2,3", 1, "no camera 'top'"),
        (f"{TRACK} --pick left:999:2,3", 1, "no frame 999"),
        (f"{TRACK} --color DC1419 --pick left:999:2,3", 1, "no frame 999"),
        (f"{TRACK} --color FF0000 --sync timecode", 1, "no start timecode"),
        (f"{TRACK} --color FF0000 --overlay left.mp4", 1, "would replace"),
        (f"{TRACK} --claps 1", 2, "one number for each"),
        ("stage calibrate points.csv 64x36 -o x.json", 1, "outside"),
        ("stage calibrate points.csv 640x360 --focal lft=600 -o x.json", 1, "mean 'left'"),
    ],
)
def test_bad_requests(run, line, status, message):
    result = run(line)
    assert result[0] == status and message in result[2]
