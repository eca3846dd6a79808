"""A pipeline engineer's night: twenty mixed takes onto two characters, one broken, then mended."""

# ruff: noqa: F811
import json
from dataclasses import replace
from pathlib import Path

from facewright.formats.curves_csv import read_curves, write_curves
from facewright.formats.live_link import write_live_link
from facewright.formats.rig_file import write_rig
from facewright.formats.takes import write_take
from facewright.sample_scenes.head import sample_rig
from facewright.sample_scenes.performance import sample_performance
from facewright.sample_scenes.take import sample_take
from facewright.tests.pipeline.conftest import facewright  # noqa: F401

RECIPE = """
takes = "capture/{actor}"
out = "solved"
actor.ann.binding = "ann.json"
character.hero.rig = "hero.npz"
character.giant.rig = "giant.npz"
"""


def write_shoot():
    rig, take, acted = sample_rig(), sample_take(), sample_performance()
    write_rig("hero.npz", rig)
    write_rig("giant.npz", replace(rig, deltas=2 * rig.deltas))
    Path("show.toml").write_text(RECIPE)
    for actor in ("ann", "bo"):
        Path("capture", actor).mkdir(parents=True)

    def markers(path, rows):
        write_take(path, replace(take, positions=take.positions[rows], status=take.status[rows]))

    markers("range of motion.c3d", slice(120))
    for index, extension in enumerate(("c3d", "trc")):
        markers(f"capture/ann/scène {index}.{extension}", slice(120 + 5 * index, 150 + 5 * index))
    for index in range(18):
        curves = replace(acted, times=acted.times[:30], values=acted.values[60 + index :][:30])
        (write_live_link if index % 2 else write_curves)(f"capture/bo/phone {index}.csv", curves)
    Path("capture/bo/shots.csv").write_text("shot,note\n12,good\n")


def reported():
    return {t["name"]: t for t in json.loads(Path("solved/report.json").read_text())["takes"]}


def test_a_broken_take_is_found_mended_and_run_alone(facewright):
    write_shoot()
    binding = "--rig", "hero.npz", "-o", "rom.csv", "--save-binding", "ann.json"
    assert facewright("solve", "range of motion.c3d", *binding).status == 0
    broken = Path("capture/bo/phone 7.csv")
    sound = broken.read_bytes()
    broken.write_bytes(bytes(200) + sound[200:])
    line = "batch", "show.toml", "--workers", 1, "--pictures", 0

    night = facewright(*line)
    assert night.status == 1 and night.out.startswith("20 takes: 19 done, 1 failed")
    assert "1. phone 7 (failed)" in night.out and "'shots.csv'" in night.err
    assert "phone 7.csv" in reported()["phone 7"]["failures"][0]["message"]
    assert "phone 7.csv" in Path("solved/report.html").read_text(encoding="utf-8")
    hero, giant = (read_curves(f"solved/{name}/scène 1.csv") for name in ("hero", "giant"))
    assert 0 < giant.column("jawOpen").max() < 0.9 * hero.column("jawOpen").max()

    assert facewright(*line, "--actor", "ann").status == 0
    assert len(reported()) == 20 and reported()["phone 7"]["status"] == "failed"

    broken.write_bytes(sound)
    assert facewright(*line, "--take", "phone 7").out.startswith("1 take: 1 done")
    assert [len(take["solves"]) for take in reported().values()] == [2] * 20
    assert len(list(Path("solved").glob("*/*.csv"))) == 40 and not Path("solved/failures").exists()
    changes = facewright("compare", "solved/report.previous.json", "solved", "--json").json["takes"]
    assert {t["name"]: t["change"] for t in changes if t["change"] != "same"} == {
        "phone 7": "fixed"
    }
    assert facewright(*line).out.startswith("20 takes: 20 up to date")
