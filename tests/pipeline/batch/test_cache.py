# ruff: noqa: F811
import json
import os
from dataclasses import replace

import pytest

from facewright.formats.rig_file import write_rig
from facewright.pipeline.batch import cache_digests
from facewright.pipeline.batch.cache import pending, prune
from facewright.pipeline.batch.cache_digests import Digests
from facewright.pipeline.batch.run import run_plan
from facewright.tests.engine_fixtures import export, ran, shoot, tables  # noqa: F401

BOTH = ["solve", "export"]


def test_only_a_changed_take_runs_again(shoot):
    plan = shoot.plan(shoot.captures(2))
    assert pending(plan) == {"t0": tuple(BOTH), "t1": tuple(BOTH)}
    assert not shoot.out.exists()
    assert ran(run_plan(plan)) == [BOTH, BOTH]
    assert [take.status for take in run_plan(plan).takes] == ["reused", "reused"]
    (shoot.folder / "t1.csv").write_text("time,jawOpen\n0,1\n0.1,0\n")
    assert pending(plan) == {"t0": (), "t1": tuple(BOTH)}
    assert ran(run_plan(plan)) == [[], BOTH]
    assert ran(run_plan(replace(plan, force=True, run=frozenset({"solve"})))) == [["solve"]] * 2


def test_touching_moving_and_spelling_out_a_default_run_nothing(shoot):
    (source,) = shoot.captures(1)
    run_plan(shoot.plan([source]))
    (shoot.folder / "elsewhere").mkdir()
    source = source.rename(shoot.folder / "elsewhere" / source.name)
    shoot.rig = shoot.rig.rename(shoot.folder / "other.npz")
    os.utime(shoot.binding, (1e9, 1e9))
    moved = shoot.out.rename(shoot.folder / "moved")
    plan = shoot.plan([source], shoot.solve(sliders={"smoothing": 1}), export(), out=moved)
    assert ran(run_plan(plan)) == [[]]
    renamed = source.rename(source.with_stem("new"))
    assert ran(run_plan(shoot.plan([renamed], out=moved))) == [["export"]]
    assert str(renamed) in json.loads((moved / "new.csv.json").read_text())["inputs"]


def test_a_changed_rig_solves_again_but_keeps_what_came_before(shoot, rig):
    before = shoot.own("def stage(take): return take")
    plan = shoot.plan(shoot.takes(1), before, shoot.solve(("mine",)), export())
    run_plan(plan, workers=0)
    first = tables(shoot.out)
    write_rig(shoot.rig, replace(rig, deltas=1.3 * rig.deltas))
    assert ran(run_plan(plan)) == [BOTH]
    assert tables(shoot.out) != first


@pytest.mark.parametrize("name", ["t0.csv", "t0.csv.json"])
def test_a_deleted_or_edited_delivery_is_made_again(shoot, name):
    plan, path = shoot.plan(shoot.captures(1)), shoot.out / name
    run_plan(plan)
    made, status = path.read_bytes(), path.stat()
    os.utime(path, (1e9, 1e9))
    assert ran(run_plan(plan)) == [[]]
    path.write_bytes(made.replace(b"1", b"2"))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert ran(run_plan(plan)) == [["export"]]
    path.unlink()
    assert ran(run_plan(plan)) == [["export"]]
    assert path.read_bytes() == made


def test_a_part_reuses_older_results_and_says_so_in_the_sidecar(shoot):
    sources, only = shoot.captures(1), frozenset({"export"})
    assert ran(run_plan(shoot.plan(sources, run=only))) == [BOTH]  # there is nothing to reuse
    changed = shoot.solve(sliders={"smoothing": 5}), export(suffix="_b")
    assert ran(run_plan(shoot.plan(sources, *changed, run=only))) == [["export"]]
    sidecar = json.loads((shoot.out / "t0_b.csv.json").read_text())
    assert sidecar["settings"]["solve"]["sliders"]["smoothing"] == 1
    assert ran(run_plan(shoot.plan(sources, *changed))) == [BOTH]


def test_earlier_settings_are_kept_until_pruned(shoot):
    sources = shoot.takes(2)
    plain = shoot.plan(sources)
    smooth = shoot.plan(sources[:1], shoot.solve(sliders={"smoothing": 5}), export())
    run_plan(plain)
    first = tables(shoot.out)
    run_plan(smooth)
    assert tables(shoot.out) != first
    assert ran(run_plan(plain)) == [["export"], []]
    assert tables(shoot.out) == first
    count, size = prune(shoot.plan(sources[:1]))
    assert count == 2 and size > 10_000
    assert pending(plain) == {"t0": (), "t1": ()}
    assert pending(smooth) == {"t0": tuple(BOTH)}
    sources[1].unlink()
    assert prune(shoot.plan(sources[:1]))[0] == 2


def test_a_cut_off_result_is_made_again(shoot):
    plan = shoot.plan(shoot.captures(1))
    folder = run_plan(plan).takes[0].nodes["solve"].folder
    os.truncate(folder / "product.npz", 100)
    assert ran(run_plan(plan)) == [["solve"]]
    (folder / "entry.json").write_text("")
    assert ran(run_plan(plan)) == [["solve"]]


def test_a_hash_is_remembered_until_its_file_is_written(tmp_path, monkeypatch):
    file, memory, read = tmp_path / "take", tmp_path / "digests.json", []
    hash_file = cache_digests.file_digest
    monkeypatch.setattr(cache_digests, "file_digest", lambda p: read.append(p) or hash_file(p))

    def digest():
        digests = Digests(memory)
        found = digests.of(file, "take")[0]
        digests.save()
        return found

    file.write_text("one")
    os.utime(file, (1e9, 1e9))
    first = digest()
    assert digest() == first and len(read) == 1
    created = file.stat().st_ctime_ns
    while file.stat().st_ctime_ns == created:
        file.write_text("two")
        os.utime(file, (1e9, 1e9))
    assert digest() != first
