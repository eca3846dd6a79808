import json

import numpy as np
import pytest

from facewright.benchmarks.calibration_boards import (
    arc_of_cameras,
    board_poses,
    photograph,
    printed,
)
from facewright.core.vision.boards import Board
from facewright.formats.camera_file import read_cameras
from facewright.formats.film import write_film
from facewright.formats.footage import open_footage
from facewright.pipeline.cli import main


def calibrate(*arguments, board="9x6", square=0.025):
    return main(["calibrate", *map(str, [*arguments, "--board", board, "--square", square])])


def test_real_pictures_calibrate_to_a_quarter_of_a_pixel(data, tmp_path):
    left, right = (data / "calibration" / f"{side}*.jpg" for side in ("left", "right"))
    assert calibrate("--left", left, "--right", right, "-o", tmp_path / "c.json") == 0
    written = json.loads((tmp_path / "c.json").read_text())
    assert written["rms_pixels"] <= 0.25
    assert written["baseline"] == pytest.approx(3.33 * 0.025, rel=0.01)
    assert (written["views"], written["dropped"]) == (13, [])


def test_movies_of_a_charuco_board_with_a_check_and_pictures(tmp_path, capsys):
    board, cameras = Board(7, 5, 0.035, charuco=True), arc_of_cameras(2, (480, 360))
    options = ["--charuco", "--json", "-o", tmp_path / "c.json", "--overlay", tmp_path / "o.mp4"]
    for camera in cameras:
        pictures = [photograph(camera, board, printed(board), pose) for pose in board_poses(9)]
        write_film(tmp_path / f"{camera.name}.mp4", [0 * pictures[0], *pictures], 25)
        options += ["--camera", camera.name, tmp_path / f"{camera.name}.mp4"]
    ends = np.concatenate([each.project([[0, -0.05, 0.4], [0, 0.05, 0.4]]) for each in cameras])
    options += ["--check-length", 0.1, "--check-ends", *(f"{x},{y}" for x, y in ends)]
    assert calibrate(*options, board="7x5", square=0.035) == 0
    figures = json.loads(capsys.readouterr().out)
    assert figures["check"]["measured"] == pytest.approx(0.1, rel=0.003)
    assert {each["view"] for each in figures["dropped"]} == {"frame 0"}
    assert read_cameras(tmp_path / "c.json")[1].center == pytest.approx(cameras[1].center, abs=2e-3)
    assert open_footage(tmp_path / "o.mp4").frame_count == 10
    picture = next(open_footage(tmp_path / "c_coverage.png").frames()).image[30:].astype(int)
    lit = (picture.max(axis=2) > 60).mean()
    assert lit == pytest.approx(np.mean([each["coverage"] for each in figures["fit"]]), abs=0.04)


def test_without_a_board_nothing_is_written(tmp_path, capsys):
    film = tmp_path / "dark.mp4"
    write_film(film, np.zeros((4, 48, 64), np.uint8), 25)
    given = ("--left", film, "--right", film, "-o", tmp_path / "c.json")
    assert calibrate(*given) == 1
    assert "found in 0 of 4 views of 'left'" in capsys.readouterr().err
    assert calibrate(*given, "--overlay", film) == 1
    assert "would replace" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [film]


@pytest.mark.parametrize(
    "options",
    [
        ["--left", "a"],
        ["--camera", "top"],
        ["--left", "a", "--camera", "left", "b"],
        ["--left", "a", "--right", "b", "--check-length", "0.1"],
        ["--left", "a", "--right", "b", "--check-length", "0.1", "--check-ends", "1,2", "3,4"],
    ],
)
def test_bad_usage(options):
    assert calibrate(*options, "-o", "c.json") == 2
