import csv

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from facewright.core.errors import FacewrightError
from facewright.core.rig.curves import ControlCurves
from facewright.formats import curve_table
from facewright.formats.curves_csv import read_curves, write_curves

CLEAN = "time,jawOpen,blink\n0,0.5,0\n0.04,-0.25,1\n0.08,1,0.125\n"
VARIANTS = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("0.04", '"0,04"').replace("0.125", '"0,125"'),
    "tabs": CLEAN.replace(",", "\t"),
    "title and blank rows": "Shot 12,,\n\n" + CLEAN.replace("\n", "\n,,\n"),
    "capitals": CLEAN.replace("time", "Time"),
    "padded": CLEAN.replace(",", " , "),
    "quoted": '"' + CLEAN[:-1].replace(",", '","').replace("\n", '"\n"') + '"',
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "time last": "jawOpen,blink,time\n0.5,0,0\n-0.25,1,0.04\n1,0.125,8E-2\n",
}


@pytest.fixture
def read(saved):
    return lambda text: read_curves(saved(text, "curves.csv"))


@pytest.mark.parametrize("variant", VARIANTS)
def test_tables_as_people_save_them_read_the_same(read, variant):
    curves = read(VARIANTS[variant])
    assert curves.names == ("jawOpen", "blink")
    assert curves.times.tolist() == [0, 0.04, 0.08]
    assert curves.values.tolist() == [[0.5, 0], [-0.25, 1], [1, 0.125]]


def test_time_counts_from_the_first_row_written(tmp_path, read):
    curves = read(CLEAN)
    write_curves(tmp_path / "out.csv", ControlCurves(curves.names, curves.times + 7, curves.values))
    assert (tmp_path / "out.csv").read_bytes() == CLEAN.encode()


def test_round_trip_over_several_blocks(tmp_path):
    values = np.random.default_rng(0).uniform(-1, 1, (4000, 57)).astype(np.float32)
    curves = ControlCurves(tuple(f"c{i}" for i in range(57)), np.arange(4000) / 29.476, values)
    write_curves(tmp_path / "out.csv", curves)
    found = read_curves(tmp_path / "out.csv")
    np.testing.assert_allclose(found.values, values, rtol=0, atol=5.1e-7)
    np.testing.assert_allclose(found.times, curves.times, rtol=0, atol=1e-8)


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.lists(st.text("=+-@'\",; \t\nä1a", min_size=1), min_size=1, max_size=4, unique=True))
@example(["=cmd()", "'=cmd()", "time", "a;=b"])
def test_any_name_stays_text_and_reads_back(tmp_path_factory, names):
    path = tmp_path_factory.getbasetemp() / "names.csv"
    write_curves(path, ControlCurves(tuple(names), np.zeros(1), np.zeros((1, len(names)))))
    with path.open(encoding="utf-8", newline="") as file:
        header = next(csv.reader(file))
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in header)
    assert read_curves(path).names == tuple(names)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n1,2\n", "no header like"),
        ("time,a\n", "no rows"),
        ("time,a,a\n0,1,1\n", "2 columns named 'a'"),
        ("time,,a\n0,1,1\n", "Column 2 .* no name"),
        (CLEAN[:-7], "cut off"),
        (CLEAN.replace("-0.25", "-0,25"), "Line 3 .* 4 cells, but the header has 3"),
        (CLEAN.replace("-0.25", ""), "Line 3 .* nothing under 'jawOpen'"),
        (CLEAN.replace("0.125", "nan"), "Line 4 .* 'nan' under 'blink'"),
        (CLEAN.replace("0.08", "0.04"), "Line 4 .* time 0.04 after 0.04"),
    ],
)
def test_refusals_name_the_cause(read, text, cause):
    with pytest.raises(FacewrightError, match=cause):
        read(text)


def test_too_many_rows_are_refused(read, monkeypatch):
    monkeypatch.setattr(curve_table, "MAX_FRAMES", 2)
    with pytest.raises(FacewrightError, match="past the limit of 2 rows"):
        read(CLEAN)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("variant", ["clean", "quoted", "semicolons and decimal commas"])
def test_altered_files_give_only_our_error(tmp_path, count_refusals, variant):
    (tmp_path / "curves.csv").write_text(VARIANTS[variant])
    assert count_refusals(tmp_path / "curves.csv", read_curves) > 30
