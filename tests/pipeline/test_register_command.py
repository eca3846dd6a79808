import json
from dataclasses import replace

import numpy as np
import pytest

from facewright.formats.mesh_file import read_mesh_file, write_mesh_file
from facewright.pipeline.cli import main
from facewright.tests.registration_fixtures import face


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    template, scan = face(20), face(58, smile=1)
    write_mesh_file("neutral.obj", replace(template, positions=template.positions * 100))
    write_mesh_file("smile.ply", replace(scan, positions=scan.positions[:, [1, 2, 0]] * 1000))
    return tmp_path


def test_writes_the_scan_in_the_templates_order_and_unit(folder, capfd):
    truth, vertices = face(20, smile=1).positions, range(23, 400, 31)
    marks = {f"m{v}": (truth[v, [1, 2, 0]] * 1000).tolist() for v in vertices}
    tables = {"template": {f"m{v}": v for v in vertices}, "scans": {"smile": marks}}
    (folder / "marks.json").write_text(json.dumps(tables))
    command = "register smile.ply --template neutral.obj -o out --landmarks marks.json --json"
    assert main(command.split()) == 0
    [figures] = json.loads(capfd.readouterr().out)["scans"]
    assert figures["coverage"] > 0.9
    found = read_mesh_file(folder / "out" / "smile.obj").positions
    assert np.linalg.norm(found - 100 * truth, axis=1).mean() < 0.05


@pytest.mark.parametrize(
    ("options", "text", "message"),
    [
        ("-o smile.ply", "", "would replace"),
        ("-o out.fbx", "", "Give a folder"),
        ("-o out --stiffness 0", "", "from 0.1 to 10"),
        ("-o out --mask x.json", "[400]", "from 0 to 399"),
        ("-o out --landmarks x.json", "[", "not valid JSON"),
        ("-o out --landmarks x.json", '{"version": 2}', "Update Facewright"),
        ("-o out --landmarks x.json", '{"template": {"a": 400}}', "a vertex from 0 to 399"),
        (
            "-o out --landmarks x.json",
            '{"template": {"chin": 1}, "scans": {"smile": {"chinn": [0, 0, 0]}}}',
            "Did you mean 'chin'",
        ),
    ],
)
def test_bad_input_is_named(folder, capfd, options, text, message):
    (folder / "x.json").write_text(text)
    assert main(f"register smile.ply --template neutral.obj {options}".split()) == 1
    assert message in capfd.readouterr().err
    assert not (folder / "out").exists()
