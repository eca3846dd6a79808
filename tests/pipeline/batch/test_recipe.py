# ruff: noqa: F811
import re
from pathlib import Path

import pytest

from facewright.core.errors import FacewrightError
from facewright.pipeline.batch.plan import plan_from_files, with_stages, with_takes
from facewright.pipeline.batch.recipe import plan_from_recipe
from facewright.pipeline.batch.stages import delivery_names
from facewright.tests.recipe_fixtures import studio  # noqa: F401

LABELED = 'takes = "takes/{day}/{actor}"\nrig = "rig.npz"\n'


def graph(tasks):
    return {node: task.needs for node, task in tasks.items()}


def names(plan):
    return [take.name for take in plan.takes]


def test_two_lines_are_a_recipe(studio, monkeypatch):
    studio.takes("takes/a.c3d")
    monkeypatch.chdir(studio.folder / "takes")  # paths start from the recipe
    plan = studio.plan("")
    (take,) = plan.takes
    assert (plan.out, plan.name, plan.problems) == (studio.folder / "show_out", "show", ())
    assert take.sources == (studio.folder / "takes/a.c3d",)
    assert [(t.node, t.needs) for t in take.tasks] == [
        ("solve", ()),
        ("export", ("solve",)),
        ("report", ("solve",)),
    ]
    assert take.task("solve").files == {"rig": (studio.folder / "rig.npz",)}


def test_each_level_overrides_the_last_whatever_their_order_in_the_file(studio):
    studio.takes("takes/x/y/show.c3d", "takes/x/ann/actor.c3d", "takes/mon/bo/day.c3d")
    studio.takes(*(f"takes/mon/ann/{name}.c3d" for name in ("both", "take1", "take2")))
    text = """
        sliders = {smoothing = 1, sparsity = 9}
        take.take2.sliders.smoothing = 6
        take."take*".sliders.smoothing = 5
        actor.ann.day.mon.sliders.smoothing = 4
        day.mon.sliders.smoothing = 3
        actor.ann.solve.sliders.smoothing = 2
        actor.bo.sliders.smoothing = 2
    """
    tasks = studio.tasks(text, head=LABELED)
    order = ["show", "actor", "day", "both", "take1", "take2"]
    assert [tasks[name]["solve"].options["sliders"] for name in order] == [
        {"smoothing": value, "sparsity": 9} for value in range(1, 7)
    ]
    tasks = studio.tasks(text, head=LABELED, settings={"sliders": {"smoothing": 0}})
    assert tasks["take2"]["solve"].options["sliders"] == {"smoothing": 0, "sparsity": 9}


def test_labels_fill_paths_and_names_and_false_takes_a_setting_back(studio):
    studio.takes("takes/mon/ann/a.c3d", "takes/tue/ann/a.c3d")
    text = """
        take_name = "{day}_{take}"
        binding = "b/{actor}_{day}.json"
        folder = "{actor}"
        take.tue_a.binding = false
    """
    monday, tuesday = studio.plan(text, head=LABELED).takes
    assert monday.task("solve").files["binding"] == (studio.folder / "b/ann_mon.json",)
    assert "binding" not in tuesday.task("solve").files
    assert delivery_names(monday, monday.task("export"))["csv"].as_posix() == "ann/mon_a.csv"


def test_takes_can_be_listed_under_actors_and_days_cut_in_parts_and_skipped(studio):
    studio.takes("t/a.c3d", "t/b.c3d", "t/long.c3d", "t/slate.c3d")
    text = """
        actor.ann.takes = "t/a*"
        day.mon.takes = ["t"]
        take.slate.skip = true
        take.one = {source = "t/long.c3d", frames = [0, 9], actor = "bo"}
        take.two = {source = "t/long.c3d", frames = [10, 19]}
    """
    plan = studio.plan(text, head='rig = "rig.npz"')
    assert {take.name: take.labels for take in plan.takes} == {
        "a": {"actor": "ann", "day": "mon"},
        "b": {"day": "mon"},
        "one": {"actor": "bo"},
        "two": {},
    }
    assert not plan.problems


def test_a_folder_gives_its_takes_and_names_what_it_left_out(studio):
    studio.takes("in [1]/a.C3D", "in [1]/deep/b_raw.csv", "in [1]/._a.c3d", "in [1]/out/a.csv")
    studio.write("in [1]/deep/b.mov", "reference")
    studio.write("in [1]/notes.txt", "lunch at one")
    (studio.folder / "in [1]/deep/back").symlink_to(studio.folder / "in [1]")
    folder = studio.folder / "in [1]"
    plan = plan_from_files([folder, folder / "*.C3D"], "rig.npz", folder / "out")
    assert names(plan) == ["a", "b_raw"]
    (note,) = plan.problems
    assert "'notes.txt'" in note.message and not note.fatal
    assert names(plan_from_files([folder / "**/b*.csv"], "rig.npz", "out")) == ["b_raw"]


@pytest.mark.parametrize(
    ("name", "text", "fails"),
    [
        ("shots.csv", "shot;note\n12;très bien\n", False),
        ("take.json", '{"slate": 12}', False),
        ("b.csv", "garbled", True),
        ("b.csv", "0.1,0.5\n0.2,nan\n0.3,1e-3\n", True),
        ("b.csv", "a\x01,\n\x02,b", True),
        ("b.json", '{"exportFps": 3', True),
    ],
)
def test_a_garbled_take_in_a_folder_fails_and_notes_do_not(studio, name, text, fails):
    studio.takes("takes/a.csv")
    studio.write(f"takes/{name}", text)
    assert list(studio.found()) == ["b"] * fails


def test_clips_of_several_cameras_are_one_take_and_a_rig_does_not_reach_tracking(studio):
    for name in ("s1_top", "s1_low", "s2_top", "s2_low"):
        studio.write(f"v/{name}.mp4", "movie")
    head = 'takes = "v/{take}_{camera}.mp4"\nrig = "rig.npz"\n'
    plan = studio.plan('cameras = "c.json"\nframes = [5, 9]', head=head)
    assert [[p.stem for p in take.sources] for take in plan.takes] == [
        ["s1_low", "s1_top"],
        ["s2_low", "s2_top"],
    ]
    track, solve = plan.takes[0].tasks[:2]
    assert (list(track.files), track.options) == (["cameras"], {"frames": [5, 9]})
    assert (solve.needs, solve.options) == (("track",), {})


def test_one_recipe_serves_markers_and_curves(studio):
    studio.takes("takes/dots.c3d", "takes/phone.csv")
    tasks = studio.tasks("""
        stages = ["track", "clean", "solve", "export"]
        binding = "binding.json"
        mirror = true
        formats = ["csv", ".TRC"]
    """)
    assert graph(tasks["dots"]) == {"clean": (), "solve": ("clean",), "export": ("solve",)}
    assert graph(tasks["phone"]) == {"solve": (), "export": ("solve",)}
    dots, phone = tasks["dots"]["solve"], tasks["phone"]["solve"]
    assert (set(dots.files), dots.options) == ({"rig", "binding"}, {})
    assert (set(phone.files), phone.options) == ({"rig"}, {"mirror": True})
    assert [each["export"].options["formats"] for each in tasks.values()] == [
        ["csv", "trc"],
        ["csv"],
    ]


def test_a_take_passes_by_the_export_of_a_stage_that_it_passed_by(studio):
    studio.takes("takes/dots.c3d", "takes/phone.csv")
    tasks = studio.tasks("""
        stages = ["clean", "early", "solve", "export", "late"]
        stage.early.use = "export"
        stage.late = {use = "export", needs = "clean", suffix = "_again"}
    """)
    assert [tasks["dots"][node].needs for node in ("early", "late")] == [("clean",)] * 2
    assert list(tasks["phone"]) == ["solve", "export"]


def test_the_files_given_choose_the_stages(studio):
    studio.takes("takes/a.c3d")
    assert list(studio.tasks('model = "m.npz"')["a"]) == ["upres", "solve", "export", "report"]
    alone = studio.tasks('model = "m.npz"', head='takes = "takes"\n')["a"]
    assert (list(alone), alone["export"].options) == (["upres", "export"], {"formats": ["pc2"]})


def test_a_graph_can_branch_and_join(studio):
    studio.takes("takes/a.c3d")
    tasks = studio.tasks("""
        stages = ["solve", "soft", "fx.py:mix", "export", "plain"]
        stage.soft = {use = "solve", sliders.smoothing = 5}
        stage.mix = {needs = ["solve", "soft"], amount = 0.5, files.mask = "{take}.json"}
        stage.plain = {use = "export", needs = "solve", suffix = "_plain"}
    """)["a"]
    assert graph(tasks) == {
        "solve": (),
        "soft": (),
        "mix": ("solve", "soft"),
        "export": ("mix",),
        "plain": ("solve",),
    }
    assert tasks["solve"].options == {} and tasks["mix"].options == {"amount": 0.5}
    assert tasks["mix"].files == {
        "mask": (studio.folder / "a.json",),
        "code": (studio.folder / "fx.py",),
    }


def test_characters_share_what_comes_before_their_rigs(studio):
    studio.takes("takes/mon/ann/a.c3d", "takes/mon/bo/b.c3d")
    text = """
        stages = ["fx.py:fix", "raw", "solve", "export"]
        stage.raw.use = "export"
        character.hero = {}
        character.wolf.rig = "wolf.npz"
        actor.ann.rig = "ann.npz"
        actor.bo.characters = "wolf"
    """
    tasks = studio.tasks(text, head=LABELED)
    assert graph(tasks["a"]) == {
        "fix": (),
        "raw": ("fix",),
        "solve@hero": ("fix",),
        "export@hero": ("solve@hero",),
        "solve@wolf": ("fix",),
        "export@wolf": ("solve@wolf",),
    }
    rigs = [tasks["a"][f"solve@{name}"].files["rig"][0].name for name in ("hero", "wolf")]
    assert rigs == ["ann.npz", "wolf.npz"]
    assert tasks["b"]["export@wolf"].options["folder"] == "wolf" and "solve@hero" not in tasks["b"]


def test_a_bare_head_gets_the_rig_by_transfer(studio):
    studio.takes("takes/a.c3d")
    tasks = studio.tasks('to = "wolf.obj"')["a"]
    assert set(tasks["transfer"].files) == {"rig", "to"}
    assert (tasks["solve"].needs, tasks["solve"].files) == (("transfer",), {})


def test_a_recipe_is_a_stage_whose_settings_are_defaults(studio):
    studio.takes("takes/a.c3d", "takes/b.c3d")
    inner = 'stages = ["solve", "fx.py:soften"]\nsliders.sparsity = 3\nstage.soften.amount = 1'
    studio.write("lib/polish.toml", inner)
    tasks = studio.tasks("""
        stages = ["lib/polish.toml", "export"]
        take.b.stage.polish = {sliders.sparsity = 4, stage.soften.amount = 2}
    """)
    assert graph(tasks["a"]) == {
        "polish.solve": (),
        "polish.soften": ("polish.solve",),
        "export": ("polish.soften",),
    }
    assert tasks["a"]["polish.soften"].files["code"] == (studio.folder / "lib/fx.py",)
    assert [each["polish.soften"].options["amount"] for each in tasks.values()] == [1, 2]
    assert [each["polish.solve"].options["sliders"]["sparsity"] for each in tasks.values()] == [
        3,
        4,
    ]


def test_included_recipes_keep_their_settings_to_their_takes_and_run_alone(studio):
    studio.takes("mon/a.c3d", "tue/b.c3d")
    studio.write("lib/base.toml", 'rig = "../rig.npz"\nsliders = {smoothing = 1, sparsity = 7}')
    day = studio.write(
        "mon/day.toml", 'extends = "../show.toml"\ntakes = "."\nsliders.smoothing = 2'
    )
    studio.write("tue/day.toml", 'takes = "."')
    head = 'extends = "lib/base.toml"\ninclude = ["mon/day.toml", "tue/*.toml"]'
    solves = [each["solve"] for each in studio.tasks("", head=head).values()]
    assert [solve.options["sliders"]["smoothing"] for solve in solves] == [2, 1]
    assert {solve.files["rig"] for solve in solves} == {(studio.folder / "rig.npz",)}
    assert [take.task("solve") for take in plan_from_recipe(day).takes] == solves[:1]


@pytest.mark.parametrize("key", ["extends", "include"])
def test_recipes_in_a_circle_are_refused(studio, key):
    studio.write("b.toml", f'{key} = "show.toml"')
    with pytest.raises(FacewrightError, match=r"circle: show.toml -> b.toml -> show.toml"):
        studio.plan(f'{key} = "b.toml"', head="")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('stages = ["b.toml"]', "circle: show.toml -> b.toml -> show.toml"),
        ('stages = ["solve", "exprot"]', "Did you mean 'export'?"),
        ('stages = ["export", "solve"]', "no stage before it"),
        ('stages = ["solve", "solve"]', "listed twice"),
        ('solve.needs = "export"', "no earlier stage"),
        (
            'stages = ["clean", "solve", "report"]\nreport.needs = "clean"',
            "cannot read the markers",
        ),
        ("smothing = 2", "Did you mean 'sliders.smoothing'?"),
        ("solve.sparsity = 2", "Did you mean 'sliders.sparsity'?"),
        ("sliders.smoothing = 99", "from 0 to 10"),
        ("[slove]\nrefit = true", "Did you mean 'solve'?"),
        ("stage.slove.refit = true", "Did you mean 'solve'?"),
        ('[solve]\nout = "x"', "above the first table"),
        ('formats = ["gbl"]', "Did you mean 'glb'?"),
        ('formats = ["npz"]', "cannot be written as npz"),
        ('folder = "../up"', "inside the output folder"),
        ("binding = 3", "one path"),
        ('binding = "{actor}.json"', "needs the take's actor"),
        ("refit = true", "needs a binding"),
        ('characters = "wolfe"\ncharacter.wolf = {}', "Did you mean 'wolf'?"),
    ],
)
def test_a_mistake_for_every_take_stops_the_run(studio, text, words):
    studio.takes("takes/a.c3d", "takes/b.c3d")
    studio.write("b.toml", 'stages = ["show.toml"]')
    found = studio.found(text)
    assert list(found) == [None] and words in found[None]


def test_a_mistake_in_one_takes_table_holds_back_only_that_take(studio):
    studio.takes("takes/a.c3d", "takes/b.c3d")
    found = studio.found("take.b.sliders.smothing = 2")
    assert list(found) == ["b"] and "[take.b] of 'show.toml'" in found["b"]


def test_what_reaches_no_take_is_pointed_out(studio):
    studio.takes("takes/mon/ann/a.c3d")
    text = 'mirror = true\nactor.anne = {}\nstage.fx.use = "fx.py:f"'
    said = studio.found(text, fatal=False, head=LABELED)[None]
    assert "Did you mean 'ann'?" in said and "'mirror' has no effect" in said
    assert 'Add "fx" to stages' in said


def test_part_of_a_plan_is_chosen_by_stage_character_and_label(studio):
    studio.takes("takes/mon/ann/a.c3d", "takes/tue/ann/b.c3d", "takes/tue/bo/c.c3d")
    plan = studio.plan("character = {x = {}, y = {}}", head=LABELED)
    assert with_stages(plan, ["export"], []).run == {"export@x", "export@y"}
    assert with_stages(plan, [], ["solve@x"]).run == {"solve@x", "export@x", "report@x"}
    assert with_stages(plan, ["@y"], []).run == {"solve@y", "export@y", "report@y"}
    assert names(with_takes(plan, {"actor": ["ann"], "day": ["t*"], "take": []})) == ["b"]
    with pytest.raises(FacewrightError, match="Did you mean 'solve'"):
        with_stages(plan, ["slove"], [])
    with pytest.raises(FacewrightError, match="Did you mean 'ann'"):
        with_takes(plan, {"actor": ["anne"]})


def test_every_recipe_in_the_manual_plans_without_a_remark(studio):
    manual = (Path(__file__).parents[3] / "docs/topics/recipes.md").read_text(encoding="utf-8")
    examples = re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)
    studio.takes(*(f"capture/tuesday/ann/{name}.c3d" for name in ("sc12_04", "a_slate")))
    studio.takes("capture/bo/b.c3d")
    assert len(examples) >= 5
    for text in examples:
        plan = studio.plan(text, head="" if "takes =" in text else 'takes = "capture"\nrig = "r"\n')
        assert plan.problems == () and all(take.tasks for take in plan.takes), text
