# ruff: noqa: F811
import shutil
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest

from facewright.pipeline.batch.plan import with_stages
from facewright.pipeline.batch.preflight import preflight
from facewright.tests.recipe_fixtures import studio  # noqa: F401


def renamed(take, count, prefix="new"):
    return replace(take, names=(*(f"{prefix}{at}" for at in range(count)), *take.names[count:]))


def test_a_sound_shoot_has_no_problem_and_nothing_is_written(studio):
    studio.takes("takes/a.c3d", "takes/b.trc", "takes/c.csv")
    plan = studio.plan('binding = "binding.json"')
    assert preflight(plan) == [] and not plan.out.exists()


def test_bad_files_are_refused_one_by_one(studio):
    studio.takes("takes/good.c3d", "takes/cut.c3d", "takes/short.trc")
    for path in (studio.folder / "takes/cut.c3d", studio.folder / "takes/short.trc"):
        path.write_bytes(path.read_bytes()[:9000])
    for name, text in (("empty.csv", ""), ("noise.c3d", "no C3D"), ("film.mp4", "no movie")):
        studio.write(f"takes/{name}", text)
    (studio.folder / "takes/link.c3d").symlink_to("gone.c3d")
    head = 'rig = "rig.npz"\ntakes = ["takes", "takes/godo.c3d", "day9/*.trc", "binding.json"]'
    expected = {
        "cut": "cut off",
        "short": "cut off",
        "empty": "is empty",
        "noise": "not a C3D",
        "film": "film.mp4",
        "link": "link to 'gone.c3d'",
        "godo": "Did you mean 'good.c3d'?",
        "no takes in trc": "no takes in 'day9/*.trc'",
        "binding": "holds a binding",
    }
    found = studio.found(head=head)
    assert found.keys() == expected.keys()
    assert not [name for name, words in expected.items() if words not in found[name]]


@pytest.mark.parametrize(
    ("file", "words"),
    [
        ("rigg.npz", "Did you mean 'rig.npz'?"),
        ("bad.npz", "damaged"),
        ("bad.blend", "not a .blend"),
    ],
)
def test_a_bad_rig_refuses_its_own_takes_or_else_the_run(studio, file, words):
    studio.takes("takes/a.c3d", "takes/b.c3d")
    for name in ("bad.npz", "bad.blend"):
        studio.write(name, "version https://git-lfs")
    assert words in studio.found(f'take.b.rig = "{file}"').pop("b")
    assert list(studio.found(f'solve.rig = "{file}"')) == [None]


def test_scene_files_need_blender_where_the_work_is_done(studio, monkeypatch):
    studio.takes("takes/a.c3d")
    monkeypatch.setitem(sys.modules, "bpy", None)
    assert "needs Blender" in studio.found('formats = ["glb"]')[None]
    assert preflight(studio.plan('formats = ["glb"]'), remote=True) == []


def test_marker_sets_are_held_against_the_binding_or_else_each_other(studio):
    take = studio.short
    studio.takes("takes/a.c3d", "takes/b.c3d")
    studio.takes("takes/c.c3d", take=replace(take, names=tuple(f"Ann:{n}" for n in take.names)))
    studio.takes("takes/few.c3d", take=renamed(take, 2))
    studio.takes("takes/other.c3d", take=renamed(take, len(take.names) - 3))
    bound = 'binding = "binding.json"'
    found = studio.found(bound)
    assert list(found) == ["other"] and "a binding of its own" in found["other"]
    assert "lacks 2 of" in studio.found(bound, fatal=False)["few"]
    assert studio.found() == {} and list(studio.found(fatal=False)) == ["few", "other"]


def test_two_subjects_need_a_choice(studio):
    names = tuple(f"{'AB'[at % 2]}:m{at}" for at in range(len(studio.short.names)))
    studio.takes("takes/a.c3d", take=replace(studio.short, names=names))
    assert "Choose A or B" in studio.found()["a"]
    assert "no subject 'C'" in studio.found('subject = "C"')["a"]
    assert studio.found('subject = "B"') == {}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("frames = [0, 60]", "no frame 60"),
        ('sliders.locked = ["jawOpne"]', "Did you mean 'jawOpen'?"),
        ('bind.excluded = ["nobody"]', "no marker 'nobody'"),
        ("landmark.Chin = 9999999", "no vertex 9999999"),
        ('binding = "other.json"', "made for a mesh of 99"),
        ('neutral_take = "rest.csv"', "holds curves"),
    ],
)
def test_settings_are_held_against_the_take_and_the_rig(studio, text, words):
    studio.takes("takes/a.c3d", "takes/b.c3d", "rest.csv")
    binding = (studio.folder / "binding.json").read_text()
    studio.write("other.json", binding.replace('"vertex_count": ', '"vertex_count": 99'))
    found = studio.found(f"[take.b]\n{text}")
    assert list(found) == ["b"] and words in found["b"]


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("def soften(:", "not valid Python"),
        ("def softer(curves): ...", "Did you mean 'softer'?"),
        ("def soften(curves, amounts=1): ...", "Did you mean 'amounts'?"),
        ("def soften(curves, amount, width): ...", "needs 'width'"),
        ("def soften(): ...", "too few arguments"),
        ("raise SystemExit\ndef soften(curves, rig, *, amount, take): ...", None),
        ("from elsewhere import soften", None),
    ],
)
def test_a_users_stage_is_checked_without_being_run(studio, code, words):
    studio.takes("takes/a.c3d")
    studio.write("fx.py", code)
    found = studio.found('stages = ["solve", "fx.py:soften"]\nstage.soften.amount = 2')
    assert words in found[None] if words else not found


@pytest.mark.parametrize(
    "pair", [("x/a.c3d", "y/a.c3d"), ("x/a.c3d", "y/A.trc"), ("x/\xe9.c3d", "y/e\u0301.c3d")]
)
def test_takes_of_one_name_are_both_refused_until_they_are_told_apart(studio, pair):
    studio.takes("takes/good.c3d", *(f"takes/{name}" for name in pair))
    found = studio.found()
    assert len(found) == 2 and all("{folder}_{take}" in text for text in found.values())
    assert studio.found('take_name = "{folder}_{take}"') == {}


def test_deliveries_of_one_name_are_refused(studio):
    studio.takes("takes/a.c3d", "takes/a.HEAD.csv", "takes/b.c3d")
    assert set(studio.found('take.a.formats = ["head_motion"]')) == {"a", "a.HEAD"}
    text = 'take.b = {stages = ["solve", "export", "again"], stage.again.use = "export"}'
    assert "'again' and 'export' would write the same" in studio.found(text)["b"]


def test_no_input_is_overwritten_even_through_a_link_or_when_skipped(studio):
    studio.takes("takes/phone.csv", "takes/a.c3d", "takes/a_v2.csv")
    (studio.folder / "link").symlink_to("takes")
    assert set(studio.found('out = "link"')) == {"phone", "a_v2"}
    found = studio.found('out = "takes"\nsuffix = "_v2"\ntake.a_v2.skip = true')
    assert list(found) == ["a"] and "would replace an input" in found["a"]


def test_the_output_folder_must_be_one(studio):
    studio.takes("takes/a.c3d")
    assert "not a folder" in studio.found('out = "rig.npz/solved"')[None]


def test_disk_space_is_judged_by_what_is_still_to_be_written(studio, monkeypatch):
    studio.takes("takes/a.c3d")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=500_000))
    assert studio.found() == {}
    assert "too full: it has 0.5 MB free" in studio.found('formats = ["pc2"]')[None]
    studio.write("show_out/a.pc2")
    assert studio.found('formats = ["pc2"]') == {}


def test_stages_after_the_part_to_run_need_no_files_yet(studio):
    studio.takes("takes/a.c3d")
    plan = studio.plan('stages = ["clean", "solve"]\nsolve.rig = "next_week.npz"')
    assert preflight(plan) and not preflight(with_stages(plan, ["clean"], []))
