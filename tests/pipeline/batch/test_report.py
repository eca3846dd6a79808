"""The ranking, the page and the comparison, on runs of the real command."""

import base64
import json
import re
import shutil
from copy import deepcopy
from dataclasses import replace

import cv2
import numpy as np
import pytest

from facewright.benchmarks.batch_report import measured_take, run_of
from facewright.benchmarks.planted_faults import PLANTINGS, plant
from facewright.core.solve.diagnostics import diagnose
from facewright.core.solve.workflow import SolveInputs, solve_take
from facewright.formats.binding_file import write_binding
from facewright.formats.c3d import write_c3d
from facewright.pipeline.batch.report import write_report
from facewright.pipeline.batch.report_ranking import ranked_takes
from facewright.pipeline.batch.run_record import Failure, TakeRecord
from facewright.pipeline.cli import main
from facewright.sample_scenes.take import sample_take
from facewright.tests.browser import CHROMIUM, chromium

HOSTILE = (
    "<script>document.title='owned'</script>",
    "\"'><img src=x onerror=alert(1)>",
    "</data></details><!-- {{ 7 * 7 }} &amp; 顔",
)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not CHROMIUM:
        pytest.skip("chromium is not on PATH")
    with chromium(tmp_path_factory.mktemp("profile")) as started:
        yield started


@pytest.fixture(scope="module")
def sound(rig):
    take = sample_take()
    result = solve_take(rig, take)
    return take, result.binding, diagnose(rig, take, result).to_json()


@pytest.fixture(scope="module")
def runs(tmp_path_factory, inputs, sound):
    """Two runs: in the second, takes have gone bad, been mended, come and gone."""
    take, binding, _ = sound
    folder = tmp_path_factory.mktemp("runs")
    write_binding(folder / "binding.json", binding)
    shoots = {
        "a": {"same": "", "slips": "", "swaps": "", "mended": "noise", "breaks": "", "gone": ""},
        "b": {"same": "", "slips": "slipped marker", "swaps": "swap", "mended": "", "new": ""},
    }
    for run, faults in shoots.items():
        (takes := folder / f"takes_{run}").mkdir()
        (takes / "breaks.c3d").write_text("not a take")
        for name, fault in faults.items():
            write_c3d(takes / f"{name}.c3d", plant(fault, take, binding)[0] if fault else take)
        arguments = ["batch", takes, "--rig", inputs / "rig.npz", "--out", folder / run]
        arguments += ["--binding", folder / "binding.json", "--workers", 1]
        assert main([*map(str, arguments), "--pictures", str(int(run == "b"))]) == (run == "b")
    return folder


def strict_json(path):
    return json.loads(path.read_text(), parse_constant=pytest.fail)


def changed(diagnostics, **figures):
    return diagnostics | {"figures": diagnostics["figures"] | figures}


def test_each_planted_fault_is_named(rig, sound):
    """`benchmarks/batch_report.py` does this on real takes."""
    take, binding, _ = sound
    take = replace(take, positions=take.positions[::2], status=take.status[::2], rate=take.rate / 2)
    records, markers = [], {}
    for name in ("a sound take", *PLANTINGS):
        spoiled, markers[name] = plant(name, take, binding) if name in PLANTINGS else (take, "")
        result = solve_take(rig, spoiled, inputs=SolveInputs(binding))
        records.append(measured_take(name, diagnose(rig, spoiled, result).to_json()))
    *faulty, last = ranked_takes(records)
    assert (last["name"], last["status"], last["faults"]) == ("a sound take", "ok", [])
    for entry in faulty:
        assert PLANTINGS[entry["name"]].is_among(entry["faults"], markers[entry["name"]]), entry[
            "name"
        ]


def test_a_take_is_judged_against_those_of_its_own_actor(sound):
    usual, loose = sound[2], changed(sound[2], residual_mm=1.2)
    records = [measured_take(f"ana{n}", usual if n else loose, actor="ana") for n in range(6)]
    records += [measured_take(f"bo{n}", loose, actor="bo") for n in range(6)]
    first, *others = ranked_takes(records)
    assert first["name"] == "ana0"
    assert "by 1.20 mm on average (usually 0.22)" in first["faults"][0]["text"]
    assert {entry["status"] for entry in others} == {"ok"}


def test_a_fault_that_all_takes_share_hides_no_other(sound):
    shared = changed(sound[2], saturated_percent=90)
    records = [measured_take(f"take{n}", shared) for n in range(4)]
    records.append(measured_take("z", changed(shared, swapped_seconds=1)))
    assert ranked_takes(records)[0]["name"] == "z"


def test_a_run_lists_failed_then_faulty_then_sound_takes(runs):
    report = strict_json(runs / "b" / "report.json")
    found = [(take["name"], take["status"]) for take in report["takes"]]
    assert found[:3] == [("breaks", "failed"), ("slips", "faulty"), ("swaps", "faulty")]
    assert {status for _, status in found[3:]} == {"ok"}
    assert report["totals"] == {
        "takes": 6,
        "failed": 1,
        "faulty": 2,
        "ok": 3,
        "capture_seconds": 50,
    }


def test_the_film_shows_the_slipped_marker_in_red_only_once_it_slips(runs):
    page = (runs / "b" / "report.html").read_text(encoding="utf-8")
    frames = re.findall(r'<img alt="([\d.]+) s"[^>]*base64,([^"]+)', page)
    reds = {}
    for time, data in frames:
        picture = cv2.imdecode(np.frombuffer(base64.b64decode(data), np.uint8), cv2.IMREAD_COLOR)
        solved = np.hsplit(picture, 3)[2].astype(int)
        assert (solved.min(axis=2) > 90).mean() > 0.15  # a lit face
        reds[float(time)] = ((solved[..., 2] > 200) & (solved[..., 1] < 100)).sum()
    assert page.count('<figure class="film"') == 1 and len(reds) > 5
    assert all((count > 10) == (time >= 4.5) for time, count in reds.items()) and min(reds) < 4.5


def test_a_film_is_drawn_once_unless_its_cache_is_damaged(runs, inputs, monkeypatch):
    def page_again():
        (runs / "b/report.html").unlink()
        arguments = ["batch", runs / "takes_b", "--rig", inputs / "rig.npz", "--out", runs / "b"]
        main([*map(str, arguments), "--binding", str(runs / "binding.json"), "--pictures", "1"])
        return re.findall(r"base64,([^\"]+)", (runs / "b/report.html").read_text(encoding="utf-8"))

    (runs / "b/.facewright/report_films.json").write_text('{"version": 1, "films": [[')
    drawn = page_again()
    monkeypatch.delattr("facewright.pipeline.batch.report_film.take_film")
    assert page_again() == drawn and len(drawn) > 5


def test_the_report_is_written_again_only_if_it_would_differ(facewright, tmp_path, sound):
    record, page = run_of(tmp_path, [measured_take("one", sound[2])]), tmp_path / "report.html"
    assert write_report(record, 0) == []
    written = page.stat().st_ino, page.stat().st_mtime_ns
    write_report(record, 0)
    assert (page.stat().st_ino, page.stat().st_mtime_ns) == written
    page.write_text("cut")
    write_report(record, 0)
    assert "one" in page.read_text(encoding="utf-8")
    worse = run_of(tmp_path, [measured_take("one", changed(sound[2], residual_mm=5))])
    assert "only one run" in facewright("compare", ".").err
    assert "5.00 mm" in write_report(worse, 0)[0]
    comparison = facewright("compare", "report.previous.json", ".", "--json").json
    assert comparison["totals"]["worse"] == 1


def test_a_lost_cache_costs_only_the_pictures(tmp_path, sound):
    write_report(run_of(tmp_path, [measured_take("one", sound[2])]))
    report = strict_json(tmp_path / "report.json")
    assert report["takes"][0]["status"] == "ok" and "pictures are missing" in report["notes"][0]


def test_the_page_works_alone_in_a_browser(browser, runs, tmp_path):
    page = shutil.copy(runs / "b" / "report.html", tmp_path / "alone.html")
    browser.open(page, "#swaps")
    names = [take["name"] for take in strict_json(runs / "b" / "report.json")["takes"]]
    assert browser.texts(".name") == names
    assert browser.texts(".entry[open] .name") == ["swaps"]
    browser.expand(".entry, #overview")
    titles = " ".join(browser.texts(".entry:nth-child(2) figcaption"))
    for word in (
        "stage",
        "Residual",
        "by marker",
        "missing",
        "swapped",
        "Stabiliz",
        "Jitter",
        "Lip",
    ):
        assert word in titles
    assert browser.evaluate("document.querySelector('.film img:not([hidden])').decode()") is None
    browser.evaluate("s = document.querySelector('.player input'); s.value = 0; s.oninput()")
    assert browser.evaluate("!document.querySelector('.film img').hidden")
    browser.click("[data-tag=swap]")
    assert browser.texts(".entry:not([hidden]) .name") == ["swaps"]
    browser.click("[data-sort=name]")
    assert browser.texts(".name") == sorted(names)
    assert (browser.errors, browser.requests) == ([], [page.as_uri()])


def test_names_stay_text(browser, tmp_path, sound):
    hostile = changed(deepcopy(sound[2]), swapped_seconds=5)
    hostile["places"]["swapped_seconds"]["names"] = list(HOSTILE)
    for table in ("markers", "worst_markers"):
        hostile[table]["names"][:3] = HOSTILE
    takes = [measured_take(name, hostile, actor=name) for name in HOSTILE]
    failure = Failure(HOSTILE[0], HOSTILE[1], folder=tmp_path / HOSTILE[2])
    takes.append(TakeRecord(replace(takes[0].take, name="bad\udcff"), failures=(failure,)))
    record = run_of(tmp_path, takes)
    write_report(replace(record, plan=replace(record.plan, name=HOSTILE[0])), 0)
    other = run_of(tmp_path / "b", [measured_take(name, sound[2]) for name in HOSTILE])
    write_report(other, 0)
    comparison = tmp_path / "comparison.html"
    assert main(["compare", str(tmp_path / "b"), str(tmp_path), "-o", str(comparison)]) == 0

    for page in (comparison, tmp_path / "report.html"):
        browser.open(page)
        browser.expand(".entry, #overview")
        assert set(browser.texts(".name")) == {"bad?", *HOSTILE}
        assert all(name in " ".join(browser.texts(".inside .remark")) for name in HOSTILE)
        assert (len(browser.texts("script")), browser.texts("img")) == (1, [])
        assert (browser.errors, browser.requests) == ([], [page.as_uri()])
    assert browser.evaluate("document.title") == HOSTILE[0]
    assert set(HOSTILE) <= set(browser.texts("td")) & set(browser.texts("svg title"))


def test_the_browser_check_can_fail(browser, tmp_path):
    (page := tmp_path / "bad.html").write_text("<img src=absent.png><script>absent()</script>")
    browser.open(page)
    assert len(browser.requests) == 2 and any("exceptionDetails" in e for e in browser.errors)


def test_any_row_of_a_long_page_opens_with_its_own_figures(browser, tmp_path, sound):
    takes = [measured_take(f"t{n}", changed(sound[2], residual_mm=3 + n)) for n in range(120)]
    write_report(run_of(tmp_path, takes), 0)
    browser.open(tmp_path / "report.html")
    assert browser.texts(".inside") == []
    browser.evaluate("s = document.querySelector('#search'); s.value = 'T17'; s.oninput()")
    browser.expand(".entry:not([hidden])")
    assert "by 20.0 mm" in browser.texts(".inside .remark")[0] and not browser.errors


def test_a_take_on_two_characters_is_ranked_by_the_worse(facewright, runs, inputs, tmp_path):
    (tmp_path / "show.toml").write_text(f"""
        out = "out"
        takes = ['{runs / "takes_b" / "swaps.c3d"}']
        rig = '{inputs / "rig.npz"}'
        binding = '{runs / "binding.json"}'
        characters = ["free", "stiff"]
        character.free = {{}}
        character.stiff.sliders.locked = ["jawOpen"]
    """)
    done = facewright("batch", "show.toml")
    assert done.status == 0 and "(faulty): On " in done.out
    assert "(stiff)" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    report = strict_json(tmp_path / "out" / "report.json")
    (take,) = report["takes"]
    worse, better = take["solves"]
    assert "stiff" in worse["node"] and take["score"] == worse["score"] > better["score"]
    assert report["notes"] == []

    # The take is new to the second run, and both characters have its swap.
    (tmp_path / "empty.json").write_text(json.dumps(report | {"takes": []}))
    lines = facewright("compare", "empty.json", "out").out.splitlines()
    (swap,) = (line for line in lines if "under the wrong label" in line)
    assert "free" in swap and "stiff" in swap


def test_compare_puts_the_worst_regressions_first(facewright, runs):
    takes = facewright("compare", runs / "a", runs / "b", "--json").json["takes"]
    assert [(take["name"], take["change"]) for take in takes] == [
        ("breaks", "newly failed"),
        ("slips", "worse"),
        ("swaps", "worse"),
        ("gone", "removed"),
        ("new", "added"),
        ("mended", "better"),
        ("same", "same"),
    ]
    assert takes[1]["new_faults"][0]["kind"] == "stray marker"
    assert takes[1]["curves"]["time"] >= 4.4 and takes[1]["curves"]["largest"] > 0.01
    text = facewright("compare", runs / "a" / "report.json", runs / "b" / "report.html").out
    assert re.findall(r"^  (\w+)$", text, re.MULTILINE) == [take["name"] for take in takes[:-1]]
    back = facewright("compare", runs / "b", "--json", runs / "a").json["totals"]
    assert (back["fixed"], back["better"], back["worse"]) == (1, 2, 1)
    assert facewright("compare", runs / "a", runs / "a", "--json").json["totals"]["same"] == 6


def test_compare_names_the_setting_that_changed(facewright, runs, inputs, tmp_path):
    (tmp_path / "s.toml").write_text('[sliders]\nlocked = ["jawOpen"]')
    take, rig = runs / "takes_a" / "same.c3d", inputs / "rig.npz"
    options = "--binding", runs / "binding.json", "--settings", "s.toml", "--pictures", 0
    assert facewright("batch", take, "--rig", rig, "--out", "locked", *options).status == 0
    (tmp_path / "locked").rename(tmp_path / "moved")
    worst = facewright("compare", runs / "a", "moved", "--json").json["takes"][0]
    assert (worst["name"], worst["change"]) == ("same", "worse") and worst["curves"][
        "largest"
    ] > 0.3
    assert worst["causes"] == ["solve.sliders.locked: default to ['jawOpen']."]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "has no report.json"),
        ('{"format": "facewright-rep', "cut off"),
        ("[1]", "not a batch run's report"),
        ('{"format": "facewright-report", "version": 2}', "Update Facewright"),
        ('{"format": "facewright-report", "version": 1, "takes": [3]}', "damaged"),
    ],
)
def test_compare_refuses_what_is_not_a_run(facewright, runs, tmp_path, content, words):
    if content:
        (tmp_path / "report.json").write_text(content)
    outcome = facewright("compare", runs / "a", tmp_path)
    assert outcome.status == 1 and words in outcome.err


def test_compare_keeps_the_reports_that_it_reads(facewright, runs):
    for name, words in (("report.html", "own report"), ("report.json", ".html")):
        outcome = facewright("compare", runs / "a", runs / "b", "-o", runs / "b" / name)
        assert outcome.status == 1 and words in outcome.err
