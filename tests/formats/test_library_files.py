import json
import shutil

import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.motion.clips import Clip
from facewright.core.rig.curves import ControlCurves
from facewright.formats import library_files
from facewright.formats.clip_list import ClipList, read_clip_list, write_clip_list
from facewright.formats.curves_csv import read_curves, write_curves
from facewright.formats.library_files import export_clips, open_library

CLIP = Clip("a", 4, 9, ("smile", "温かい"), 'A "note",\non two lines', 30.0)


def solve(path, level=1.0):
    path.parent.mkdir(parents=True, exist_ok=True)
    times = np.arange(31) / 30
    write_curves(path, ControlCurves(("jawOpen",), times, level * times[:, None]))


def test_a_list_moves_with_its_takes_and_follows_a_new_solve(tmp_path):
    solve(tmp_path / "show/solved/a.csv")
    write_clip_list(
        tmp_path / "show/list.json", ClipList((CLIP,), {"a": tmp_path / "show/solved/a.csv"})
    )
    shutil.move(tmp_path / "show", tmp_path / "moved")
    solve(tmp_path / "moved/solved/a.csv", 0.5)
    library = open_library(tmp_path / "moved/list.json")
    assert library.clips == (CLIP,)
    assert library.curves(CLIP).values[0, 0] == pytest.approx(0.05)
    solve(tmp_path / "again/a.csv", 0.2)
    library = open_library(tmp_path / "again", tmp_path / "moved/list.json")
    assert library.curves(CLIP).values[0, 0] == pytest.approx(0.02)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "Update Facewright"),
        ({"kind": "other"}, "not a list of clips"),
        ({"clips": [3]}, "'clips'"),
        ({"takes": {"a": 3}}, "'takes'"),
        ({"clips": [{"source": "a", "first": 5, "last": 2, "rate": 30}]}, "'last' of clip 1"),
        ({"clips": [{"source": "a", "first": 1, "last": 2, "rate": 0}]}, "'rate' of clip 1"),
        ({"clips": [{"tags": "smile"}]}, "'tags' of clip 1"),
    ],
)
def test_a_damaged_list_is_refused(tmp_path, change, message):
    path = tmp_path / "list.json"
    write_clip_list(path, ClipList((CLIP,)))
    path.write_text(json.dumps(json.loads(path.read_text("utf-8")) | change))
    with pytest.raises(FacewrightError, match=message):
        read_clip_list(path)


def test_a_batchs_other_files_are_not_takes(tmp_path):
    for name in (
        "a",
        "a.head",
        "a.live_link",
        "a.v2",
        ".facewright/b",
        "failures/d",
        "day2/a",
        "day2/c",
    ):
        solve(tmp_path / f"{name}.csv")
    (tmp_path / "a.json").write_text('{"version": 1}')
    (tmp_path / "report.csv").write_text("take,error\na,1\n")
    assert set(open_library(tmp_path).takes) == {"a.csv", "a.v2", "day2/a.csv", "c"}
    with pytest.raises(FacewrightError, match="both be the take 'a'"):
        open_library(tmp_path / "a.csv", tmp_path / "day2")


def test_an_export_is_a_library_and_is_whole_or_absent(tmp_path):
    solve(tmp_path / "a.csv")
    library, out = open_library(tmp_path / "a.csv"), tmp_path / "out"
    with pytest.raises(FacewrightError, match="ends at frame"):
        export_clips(library, [CLIP, Clip("a", 90, 99)], out)
    assert not list(out.iterdir())
    export_clips(library, [Clip("a", 1, 3)], out)
    first, second = export_clips(library, [CLIP, Clip("a", 4, 9, ("smile",))], out)
    assert (first.name, second.name) == (
        "a_0004-0009_30fps_smile.csv",
        "a_0004-0009_30fps_smile_2.csv",
    )
    assert read_curves(first).values[:, 0] == pytest.approx(np.arange(3, 9) / 30, abs=1e-6)
    again = open_library(out)
    assert [clip.tags for clip in again.clips] == [(), CLIP.tags, ("smile",)]
    assert [len(each.times) for each in again.segments()] == [3, 6, 6]


def test_binary_copies_are_used_until_they_are_stale_or_torn(tmp_path, monkeypatch):
    monkeypatch.setattr(library_files, "_WORTH_CACHING", 0)

    def top():
        return open_library(tmp_path).takes["a"].values.max()

    solve(tmp_path / "a.csv")
    assert top() == 1
    with monkeypatch.context() as patch:
        patch.setattr(library_files, "read_capture", None)
        assert top() == 1
    solve(tmp_path / "a.csv", -1)
    assert top() == 0
    copy = tmp_path / ".facewright-library/a.csv.npz"
    copy.write_bytes(copy.read_bytes()[:200])
    assert top() == 0
