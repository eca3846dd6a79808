import csv

import numpy as np
import pytest

from facewright.core.progress import finish
from facewright.formats.dot_model_file import dot_model_arrays, read_dot_model, write_dot_model
from facewright.formats.footage import open_footage
from facewright.formats.takes import read_take
from facewright.pipeline.track_job import TrackOptions, join_tracked, track_steps
from facewright.tests.dot_fixtures import PERFORMANCE, Drawn, dots_of, trained


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dots")
    write_dot_model(folder / "dots.npz", trained().model)
    return *PERFORMANCE.files(folder), folder / "dots.npz"


def test_dots_become_a_take_a_table_and_a_film(facewright, files):
    left, right, _, model = files
    outputs = ("-o", "take.c3d", "--pixels", "dots.csv", "--overlay", "check.mp4")
    report = facewright(
        "track", left, right, "--dots", model, "--rate", 20, *outputs, "--json"
    ).json
    take, truth = read_take("take.c3d"), PERFORMANCE.truth[:, dots_of(trained().model)]
    assert report["tracked"] > 0.98
    assert (take.names, take.rate) == (trained().model.names, 20)
    assert np.nanmean(np.linalg.norm(take.positions - truth, axis=2)) < 0.0003
    assert open_footage("check.mp4").frame_count == 24
    with open("dots.csv", encoding="utf-8") as file:
        row = list(csv.DictReader(file))[-1]
    pixel = PERFORMANCE.shoot.cameras[1].project(truth[-1, -1])
    assert (row["frame"], row["state"]) == ("23", "tracked")
    assert [float(row["right_x"]), float(row["right_y"])] == pytest.approx(pixel, abs=0.3)


def test_a_model_is_trained_from_one_frame(facewright, tmp_path):
    left, right, cameras = Drawn(frames=1).files(tmp_path)
    report = facewright("dots", left, right, "--cameras", cameras, "-o", "day.npz", "--json").json
    assert read_dot_model("day.npz").names == tuple(report["markers"])
    assert len(report["markers"]) == 48


def test_chunks_join_into_the_whole_take(files):
    options = TrackOptions("dots", settings={"model": str(files[3])})
    whole = finish(track_steps(files[:2], options)).take
    chunks = [finish(track_steps(files[:2], options, part)) for part in (range(9), range(9, 99))]
    joined = join_tracked(chunks).take
    assert joined.names == whole.names
    np.testing.assert_allclose(joined.positions, whole.positions, atol=1e-4)


def test_one_clip_finds_its_camera_by_name(facewright, files):
    assert (
        facewright("track", files[1], "--dots", files[3], "-o", "a.trc", "--json").json["tracked"]
        > 0.98
    )


def test_bad_input_is_explained(facewright, files, tmp_path):
    left, right, _, model = files
    arrays = dot_model_arrays(trained().model)
    np.savez("newer.npz", **arrays | {"facewright_dots": 2})
    np.savez("odd.npz", **arrays | {"rest": arrays["rest"][1:]})
    np.savez("other.npz", a=1)
    (tmp_path / "cut.npz").write_bytes(model.read_bytes()[:5000])
    for videos, dots, status, message in (
        ((left, right), "newer.npz", 1, "Update Facewright"),
        ((left, right), "odd.npz", 1, "damaged"),
        ((left, right), "cut.npz", 1, "cut off"),
        ((left, right), "other.npz", 1, "not a dot model"),
        ((left, left), model, 1, "same footage"),
        ((right, left), model, 1, "order of the clips"),
        ((left, right), "auto", 2, "--cameras"),
    ):
        outcome = facewright("track", *videos, "--dots", dots, "-o", "take.c3d")
        assert (outcome.status, message in outcome.err) == (status, True), outcome
    assert not (tmp_path / "take.c3d").exists()
