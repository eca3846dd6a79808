import json

import numpy as np
import pytest

from facewright.core.motion.body.stored import MARK, model_arrays
from facewright.formats.body_model_file import write_body_model
from facewright.formats.bvh import read_bvh, write_bvh
from facewright.pipeline.cli import main
from facewright.tests.body_fixtures import walk, walker_model


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "takes").mkdir()
    write_bvh("takes/slow.bvh", walk(3, 0.9))
    write_bvh("takes/fast.bvh", walk(2, 1.1, 60, heading=2))
    write_body_model("model.npz", walker_model())

    def command(line, status=0):
        assert main(["stage", "body", *line.split(), "--json"]) == status
        printed = capfd.readouterr()
        return printed.err if status else json.loads(printed.out)

    return command


def test_join_fill_and_export(run, tmp_path):
    joined = run("join takes/slow.bvh takes/fast.bvh --model model.npz -o joined.bvh")
    assert (joined["transitions"], joined["by_model"]) == ([[3, 3.5]], [True])
    assert read_bvh("joined.bvh").motion.duration == pytest.approx(5.5)
    filled = run("fill takes/slow.bvh --range 1:1.5 --model model.npz -o filled.bvh")
    assert np.shape(filled["contacts"]) == (1, 16, 4)
    change = read_bvh("filled.bvh").motion.points() - read_bvh("takes/slow.bvh").motion.points()
    assert np.flatnonzero(np.abs(change).max(axis=(1, 2)) > 1e-5).tolist() == [*range(31, 45)]
    run("export model.npz -o model.onnx")
    assert (tmp_path / "model.onnx").stat().st_size > 100_000


def test_mark_search_and_train_on_the_list(run):
    found = run("search takes --like slow:11-20 --count 1")["clips"][0]
    assert (found["source"], round((found["first"] - 11) / 30 * 0.9, 1) % 1) == ("slow", 0)
    run("mark takes --clip slow:1-75 --tag walk -o list.json")
    trained = run("train list.json --rounds 1 -o new.npz")
    assert (trained["seconds"], trained["feet"]) == (2.5, ["FootL", "FootR"])


def test_test_replay_and_add_to_training(run, tmp_path):
    tested = run("test takes --model model.npz --scenarios 12 --longest 0.4 -o page.html")
    assert {"Sliding", "Momentum", "Pop"} <= set(tested["methods"]["model.npz"])
    assert "Sliding" in (tmp_path / "page.html").read_text(encoding="utf-8")
    worst = tested["worst"][0]
    (span,) = run(f"replay page.json {worst} -o case.bvh")["transitions"]
    assert span[1] <= read_bvh("case.bvh").motion.duration
    assert run(f"train takes --add page.json:{worst} --rounds 1 -o new.npz")["seconds"] > 8


def test_refusals(run, tmp_path):
    arrays = model_arrays(walker_model())
    np.savez("newer.npz", **arrays | {MARK: 2})
    np.savez("broken.npz", **arrays | {"feet": np.array([99, 3, 4, 5])})
    np.savez("other.npz", a=1)
    for line, message in {
        "export newer.npz -o a.onnx": "Update Facewright",
        "export broken.npz -o a.onnx": "damaged",
        "export other.npz -o a.onnx": "not a body's",
        "fill takes/slow.bvh --range 1:1.5 -o takes/slow.bvh": "would replace",
        "fill takes/slow.bvh --range 2.8:3.4 -o a.bvh": "outside the take",
        "train . -o a.npz": "no BVH files",
        "search takes --like slo:1": "Did you mean 'slow'",
    }.items():
        assert message in run(line, 1)
    assert not list(tmp_path.glob("a.*"))
