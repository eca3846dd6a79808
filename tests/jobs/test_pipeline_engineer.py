"""A pipeline engineer installs from the git URL and batches twenty mixed takes onto two characters.

One take is broken, found in the report, mended and run again.
"""

import json
import shlex

from facewright.formats.curves_csv import read_curves
from facewright.tests.jobs.pipeline_shoot import write_shoot

BATCH = (
    "batch takes --rig hero.blend --rig giant.npz --binding actor.json --out solved "
    "--workers 1 --pictures 0"
)


def test_a_broken_take_is_found_mended_and_run_alone(git_install, run, tmp_path):
    def facewright(line, status=0):
        return run(git_install[0] / "facewright", *shlex.split(line), cwd=tmp_path, status=status)

    def reported():
        return {t["name"]: t for t in json.loads((out / "report.json").read_text())["takes"]}

    out, broken = tmp_path / "solved", tmp_path / "takes/phone 7.csv"
    write_shoot(tmp_path, marker_takes=2, frames=30)
    facewright("solve rom.c3d --rig hero.npz -o hero.blend --save-binding actor.json")
    sound = broken.read_bytes()
    broken.write_bytes(bytes(200) + sound[200:])

    night = facewright(BATCH, status=1)
    assert "20 takes: 19 done, 1 failed" in night and "1. phone 7 (failed)" in night
    assert "'shots.csv'" in night and "run the same command again" in night
    assert "phone 7.csv" in reported()["phone 7"]["failures"][0]["message"]
    assert "phone 7.csv" in (out / "report.html").read_text(encoding="utf-8")
    hero, giant = (read_curves(out / name / "scène 1.csv") for name in ("hero", "giant"))
    assert 0 < giant.column("jawOpen").max() < 0.9 * hero.column("jawOpen").max()

    # A run of other takes leaves the failure in the report.
    assert "2 takes: 2 up to date" in facewright(f"{BATCH} --take 'scène *'")
    assert len(reported()) == 20 and reported()["phone 7"]["status"] == "failed"

    broken.write_bytes(sound)
    assert "20 takes: 1 done, 19 up to date" in facewright(BATCH)
    assert [len(take["solves"]) for take in reported().values()] == [2] * 20
    assert len(list(out.glob("*/*.csv"))) == 40 and not (out / "failures").exists()
    changes = json.loads(facewright("compare solved --json"))["takes"]
    assert {t["name"]: t["change"] for t in changes if t["change"] != "same"} == {
        "phone 7": "fixed"
    }
