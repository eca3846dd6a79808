import json
import shutil

import numpy as np
import pytest

from facewright.core.motion.transitions.stored import MARK, model_arrays
from facewright.formats.curves_csv import read_curves, write_curves
from facewright.formats.transition_file import read_transition_model, write_transition_model
from facewright.pipeline.cli import main
from facewright.tests.transition_fixtures import performance, trained_model


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "takes").mkdir()
    for seed in (1, 2):
        write_curves(f"takes/{seed}.csv", performance(4, seed))
    write_transition_model("model.npz", trained_model())

    def command(line, status=0):
        assert main(["transition", *line.split(), "--json"]) == status
        printed = capfd.readouterr()
        return printed.err if status else json.loads(printed.out)

    return command


def test_join_and_fill(run, tmp_path):
    figures = run("join takes/1.csv takes/2.csv --model model.npz -o out.csv")
    assert figures["by_model"] == [True] and len(read_curves("out.csv").times) == 254
    (tmp_path / "keys.csv").write_text("time,jawOpen\n0,0.1\n0.5,0.8\n4,0.2\n")
    assert run("fill keys.csv --model model.npz -o out.csv")["by_model"] == [True, False]
    assert read_curves("out.csv").values[[0, 30, 240], 0] == pytest.approx([0.1, 0.8, 0.2])
    (span,) = run("fill takes/1.csv --range 1:1.5 -o out.csv")["transitions"]
    assert span == pytest.approx([1, 1.5])


def test_the_worst_case_is_replayed_and_learned_from(run, tmp_path):
    figures = run("test takes --model model.npz --scenarios 60 -o page.html")
    model, plain = figures["methods"].values()
    assert model["Error"] < plain["Error"] and model["Arrival"] == 0
    worst = figures["worst"][0]
    page = (tmp_path / "page.html").read_text()
    assert page.split('class="name">')[1].startswith(f"No. {worst}<")
    run(f"replay page.json {worst} -o case.csv")
    assert read_curves("case.csv").duration > 0.5

    run("train takes --rounds 1 -o plain.npz")
    run(f"train takes --rounds 1 --add page.json:{worst} -o more.npz")
    weights = [
        read_transition_model(f"{name}.npz").network.weights[0] for name in ("plain", "more")
    ]
    assert not np.array_equal(*weights)
    compared = run("test takes --model plain.npz --model more.npz --scenarios 20 -o page.html")
    assert list(compared["methods"]) == ["plain.npz", "more.npz"]

    assert "no scenario 21" in run("replay page.json 21 -o case.csv", 1)
    shutil.copy("takes/1.csv", "takes/3.csv")
    assert "has changed" in run("replay page.json 1 -o case.csv", 1)


def test_bad_files_and_options_are_refused(run, tmp_path):
    join = "join takes -o out.csv --model bad.npz"
    for change, message in (
        ({MARK: 3}, "Update Facewright"),
        ({"units": np.ones(9)}, "damaged"),
        ({"gain": np.nan}, "damaged"),
    ):
        np.savez("bad.npz", **model_arrays(trained_model()) | change)
        assert message in run(join, 1)
    (tmp_path / "bad.npz").write_bytes((tmp_path / "model.npz").read_bytes()[:999])
    assert "cut off" in run(join, 1)
    assert "would replace" in run("join takes -o takes/1.csv", 1)
    (tmp_path / "mine.json").write_text("[1]")
    assert "something else" in run("test takes -o mine.html", 1)
    assert "not the record" in run("replay mine.json 1 -o out.csv", 1)
    assert "Swap them" in run("test takes --shortest 2 -o page.html", 2)
    assert not (tmp_path / "out.csv").exists()
