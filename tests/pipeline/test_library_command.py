import json
from dataclasses import replace

import bpy
import pytest

from facewright.formats.clip_list import read_clip_list
from facewright.formats.curves_csv import write_curves
from facewright.pipeline.cli import main
from facewright.sample_scenes.performance import sample_performance


@pytest.fixture
def library(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "solved").mkdir()
    take = sample_performance()
    write_curves("solved/one.csv", take)
    write_curves("solved/two.csv", replace(take, times=take.times[60:], values=take.values[60:]))

    def run(line, status=0):
        assert main(["library", *line.split(), "--json"]) == status
        printed = capfd.readouterr()
        return printed.err if status else json.loads(printed.out)

    return run


def test_mark_tag_search_and_export(library, tmp_path):
    library("mark solved --clip one:151-241 --tag Hero --note best -o list.json")
    for _ in range(2):
        found = library("tag solved -o list.json")["clips"]
    assert len(read_clip_list("list.json").clips) == len(found) + 1
    assert library("list list.json")["takes"]["two"]["frames"] == 540
    assert len(library("search list.json --tag blink --tag hero")["clips"]) == 1
    assert len(library("search solved --tag blink --without smile")["clips"]) == 6
    best = library("search solved --like one:76-121 --fps 30 --region mouth")["clips"][0]
    assert (best["source"], best["first"], best["last"]) == ("two", 91, 181)
    assert library("search solved --pose jawOpen=0.61 --count 1")["clips"][0]["distance"] < 0.01
    library("export list.json --tag hero -o clips")
    assert (tmp_path / "clips/one_0151-0241_60fps_hero.csv").is_file()


def test_assets_are_written_alone(library, empty_scene):
    library("mark solved --clip one:151-241 --tag hero -o list.json")
    library("export list.json -o clips.blend")
    with bpy.data.libraries.load("clips.blend") as (offered, _):
        assert (offered.actions, offered.objects) == (["one_0151-0241_60fps_hero"], [])


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("list nowhere", 1, "no file or folder"),
        ("mark solved --clip once:1-5 -o l.json", 1, "Did you mean 'one'"),
        ("mark solved --clip one:1-601 -o l.json", 1, "ends at frame 600"),
        ("mark solved --clip one:0-5 -o l.json", 1, "first frame is 1"),
        ("tag solved -o solved/one.csv", 1, "End the name in .json"),
        ("search solved --pose jawOpn=1", 1, "Did you mean 'jawOpen'"),
        ("export solved -o out", 1, "no clips to export"),
        ("search solved --like one", 2, "is not like"),
        ("search solved --like one:4 --without blink", 2, "needs --tag"),
    ],
)
def test_bad_input(library, line, status, message):
    assert message in library(line, status)
