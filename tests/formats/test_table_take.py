"""Every kind of marker table, through `read_take`. The samples all hold one made-up take."""

import csv
import io
import re
import tracemalloc

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from facewright.core.errors import FacewrightError
from facewright.formats import marker_table
from facewright.formats.takes import is_marker_file, read_take, subjects_of

MOTIVE = """\
Format Version,1.23,Take Name,one,Take Notes,,Capture Frame Rate,100.0,Export Frame Rate,50.0,\
Capture Start Time,2024-03-05 01.09.45.250 PM,Total Exported Frames,4,Length Units,Centimeters

,Type,Rigid Body,Rigid Body,Rigid Body,Rigid Body Marker,Rigid Body Marker,Rigid Body Marker,\
Marker,Marker,Marker,Marker,Marker,Marker
,Name,Ann,Ann,Ann,Ann:brow,Ann:brow,Ann:brow,Ann:brow,Ann:brow,Ann:brow,\
Ann:lower lip,Ann:lower lip,Ann:lower lip
,ID,A,A,A,B,B,B,C,C,C,D,D,D
,,Position,Position,Position,Position,Position,Position,Position,Position,Position,\
Position,Position,Position
Frame,Time (Seconds),X,Y,Z,X,Y,Z,X,Y,Z,X,Y,Z
10,0.20,9,9,9,8,8,8,1.55,2,3,4,5,16
11,0.22,9,9,9,8,8,8,,,,4,5,-6.25
12,0.24,9,9,9,8,8,8,1.55,2,3,,,
13,0.26,9,9,9,8,8,8,1.55,2,3,4,5,17
"""
VICON = """\
Devices
1000
,,Plate - Force,,
Frame,Sub Frame,Fx,Fy,Fz
,,N,N,N
1,0,7,7,7

Trajectories
50
,,Ann:brow,,,Ann:lower lip,,,
Frame,Sub Frame,X,Y,Z,X,Y,Z
,,mm,mm,mm,mm,mm,mm
10,0,15.5,20,30,40,50,160
11,0,,,,40,50,-62.5
12,0,15.5,20,30,,,
13,0,15.5,20,30,40,50,170

Model Outputs
50
,,Ann:HeadAngles,,
Frame,Sub Frame,X,Y,Z
,,deg,deg,deg
10,0,1,2,3
"""
QUALISYS = """\
NO_OF_FRAMES|4
NO_OF_MARKERS|2
FREQUENCY|50
DESCRIPTION|--
TIME_STAMP|2024-03-05, 13:09:45.250|94247.454
DATA_INCLUDED|3D
MARKER_NAMES|brow|lower lip
TRAJECTORY_TYPES|Measured|Measured
Frame|Time|brow X|brow Y|brow Z|lower lip X|lower lip Y|lower lip Z|
10|0.20|15.5|20|30|40|50|160
11|0.22|0.000|0.000|0.000|40|50|-62.5
12|0.24|15.5|20|30|0.000|0.000|0.000
13|0.26|15.5|20|30|40|50|170
""".replace("|", "\t")
BARE_QUALISYS = re.sub(r"(?m)^Frame.*\n|^1\d\t0\.2\d\t", "", QUALISYS)
PLAIN = """\
time,brow_x (mm),brow_y (mm),brow_z (mm),lower lip_x (mm),lower lip_y (mm),lower lip_z (mm)
0.20,15.5,20,30,40,50,160
0.22,,,,40,50,-62.5
0.24,15.5,20,30,,,
0.26,15.5,20,30,40,50,170
"""
UNTIMED = re.sub(r"(?m)^[^,\n]*,", "", PLAIN)
SAMPLES = {
    "Motive": MOTIVE,
    "Vicon": VICON,
    "Qualisys": QUALISYS,
    "bare Qualisys": BARE_QUALISYS,
    "plain": PLAIN,
}
EXPECTED = np.tile([[15.5, 20, 30], [40, 50, 160]], (4, 1, 1)) / 1000
EXPECTED[1, 0] = EXPECTED[2, 1] = np.nan
EXPECTED[1, 1, 2], EXPECTED[3, 1, 2] = -0.0625, 0.17


def resaved(text, separator=None, change=lambda row: row, **options):
    own, out = "\t" if "\t" in text else ",", io.StringIO()
    rows = csv.reader(text.splitlines(), delimiter=own)
    writer = csv.writer(out, delimiter=separator or own, lineterminator="\n", **options)
    writer.writerows(map(change, rows))
    return out.getvalue()


def decimal_commas(row):
    return [cell.replace(".", ",") if re.fullmatch(r"[-\d.]+", cell) else cell for cell in row]


VARIANTS = {
    "clean": lambda text: text,
    "byte-order mark and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "no final newline": lambda text: text[:-1],
    "semicolons": lambda text: resaved(text, ";"),
    "semicolons and decimal commas": lambda text: resaved(text, ";", decimal_commas),
    "tabs and decimal commas": lambda text: resaved(text, "\t", decimal_commas),
    "quoted decimal commas": lambda text: resaved(text, ",", decimal_commas),
    "separator hint": lambda text: "sep=;\n" + resaved(text, ";"),
    "quoted": lambda text: resaved(text, quoting=csv.QUOTE_ALL),
    "padded cells": lambda text: resaved(text, change=lambda row: [f" {cell} " for cell in row]),
    "trailing separators": lambda text: resaved(text, change=lambda row: [*row, "", ""]),
    "padded to a rectangle": lambda text: resaved(
        text, change=lambda row: row + [""] * (30 - len(row))
    ),
    "trimmed rows": lambda text: re.sub(r"[,\t]+\n", "\n", text),
    "blank rows": lambda text: "\n" + text.replace("\n", "\n\n"),
    "rows of separators": lambda text: resaved(text, ";").replace("\n", "\n;;;;;;\n"),
    "title rows": lambda text: "Session 3, take 2\n2024\n\n" + text,
    "capitals": str.upper,
    "lowercase": str.lower,
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "take.csv"


@pytest.fixture
def warned():
    return []


@pytest.fixture
def read(path, warned):
    def from_text(text, *subject, **options):
        path.write_bytes(text.encode())
        return read_take(path, *subject, warn=warned.append, **options)

    return from_text


def check(take):
    assert [name.lower() for name in take.names] == ["brow", "lower lip"]
    assert take.rate == 50
    np.testing.assert_allclose(take.positions, EXPECTED, rtol=1e-6)


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("sample", SAMPLES)
def test_tables_as_people_save_them_read_the_same(read, path, warned, sample, variant):
    start = read(SAMPLES[sample]).start_timecode
    take = read(VARIANTS[variant](SAMPLES[sample]))
    check(take)
    assert take.start_timecode == start
    assert is_marker_file(path)
    assert not warned


LAYOUTS = {
    "Motive without row titles": MOTIVE.replace(",Type,", ",,").replace(",Name,", ",,"),
    "Motive error column": MOTIVE.replace("Marker\n", "Marker,Rigid Body\n").replace(
        "17\n", "17,0.1\n"
    ),
    "line break in a name": VICON.replace("Ann:lower lip", '"Ann:lower\nlip"'),
    "no-break space in a name": VICON.replace("lower lip", "lower\xa0lip"),
    "stray quote in a title": '"Take 2\n' + PLAIN,
    "Vicon alone": VICON[VICON.index("Traj") : VICON.index("Model")],
    "Vicon velocities": VICON.replace("Z,X,Y,Z\n", "Z,X,Y,Z,X',Y',Z'\n").replace(
        "170", "170,1,1,1"
    ),
    "Vicon every other frame": re.sub(
        r"(?m)^1(\d),0", lambda found: f"{2 * int(found[1])},0", VICON.replace("\n50\n", "\n100\n")
    ),
    "Qualisys without titles": re.sub(r"Frame\t.*\n", "", QUALISYS),
    "Qualisys nulls": QUALISYS.replace("0.000", "NULL"),
    "columns reordered": resaved(PLAIN, change=lambda row: row[3:0:-1] + row[4:] + row[:1]),
    "other columns": resaved(PLAIN, change=lambda row: ["note", *row, "brow_score"]),
    "dots": PLAIN.replace("_", "."),
    "camel case": re.sub("_(.)", lambda found: found[1].upper(), PLAIN),
    "mixed case": PLAIN.replace("brow_y", "Brow_Y"),
    "unit suffix": PLAIN.replace(" (mm)", "_mm"),
    "unit row": PLAIN.replace(" (mm)", "").replace("\n", "\n-" + ",mm" * 6 + "\n", 1),
    "two units": PLAIN.replace("brow_x (mm)", "brow_x [cm]").replace("15.5", "1.55"),
    "milliseconds": re.sub(r"\n0\.(\d\d)", r"\n\g<1>0", PLAIN).replace("time", "Time (ms)"),
    "words for gaps": PLAIN.replace("0.22,,,", "0.22,NaN,NA,#N/A"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_columns_are_found_by_content(read, layout):
    check(read(LAYOUTS[layout]))


def test_spaces_separate_when_gaps_are_spelled_out(read):
    take = read("t  a_x a_y a_z\n0  1 2 3\n0.1 nan nan nan\n")
    assert (take.names, take.rate, take.missing_share) == (("a",), 10, 0.5)


@pytest.mark.parametrize(
    ("text", "hours"),
    [
        (MOTIVE, 13),
        (MOTIVE.replace("01.09", "12.09").replace("PM", "A.M."), 0),
        (MOTIVE.replace("01.09", "12.09"), 12),
        (MOTIVE.replace("01.09", "23.09").replace(" PM", ""), 23),
        (QUALISYS, 13),
    ],
    ids=range(5),
)
def test_the_start_is_the_capture_time_plus_the_first_rows_time(read, text, hours):
    assert read(text).start_timecode == pytest.approx(3600 * hours + 9 * 60 + 45.45, abs=1e-6)


@pytest.mark.parametrize("sample", ["Motive", "Vicon", "Qualisys", "plain"])
def test_dropped_frames_become_gaps(read, sample):
    take = read(SAMPLES[sample].replace("\n13", "\n15").replace("0.26", "0.30"))
    assert take.rate == 50
    assert np.isnan(take.positions[3:5]).all()
    np.testing.assert_allclose(take.positions[[0, 1, 2, 5]], EXPECTED, rtol=1e-6)


@pytest.mark.parametrize(
    ("rate", "decimals"),
    [(60, 2), (80, 2), (120, 3), (240, 3), (60 / 1.001, 4), (24 / 1.001, 3), (29.476, 6)],
)
def test_rounded_times_give_the_rate(read, rate, decimals):
    rows = "".join(f"{frame / rate:.{decimals}f},1,2,3\n" for frame in range(7, 907))
    take = read("time,a_x,a_y,a_z\n" + rows)
    assert (take.frame_count, take.rate) == (900, pytest.approx(rate, rel=1e-7))


def test_a_missing_rate_is_given_or_assumed_aloud(read, path, warned):
    check(read(UNTIMED, rate=50))
    check(read(PLAIN, rate=25))
    assert not warned
    assert read(UNTIMED).rate == 60
    assert "60 frames a second was assumed" in warned[0]
    with pytest.warns(UserWarning, match="no frame rate"):
        read_take(path)
    with pytest.raises(FacewrightError, match="not a frame rate"):
        read(UNTIMED, rate=-1)


@pytest.mark.parametrize(("power", "unit"), [(0, "milli"), (-1, "centi"), (-3, "")])
def test_a_missing_unit_follows_from_the_size_aloud(read, warned, power, unit):
    check(read(re.sub(r"(,[-\d.]+)", rf"\1e{power}", PLAIN.replace(" (mm)", ""))))
    assert f"read as {unit}meters" in warned[0]


@pytest.mark.parametrize("text", [MOTIVE, VICON], ids=["Motive", "Vicon"])
def test_a_subject_can_be_chosen(read, text):
    assert read(text, "Ann").names == ("brow", "lower lip")
    text = text.replace("Ann:lower", "Bob:lower")
    assert subjects_of(read(text)) == ("Ann", "Bob")
    assert read(text, "bob").names == ("lower lip",)
    np.testing.assert_allclose(read(text, "Bob").positions, EXPECTED[:, 1:], rtol=1e-6)
    with pytest.raises(FacewrightError, match=r"no subject 'Cy'\. Choose from 'Ann', 'Bob'"):
        read(text, "Cy")


def test_unlabeled_points_are_not_a_subject(read):
    assert read(MOTIVE.replace("Ann:lower lip", "Unlabeled:7")).names == ("brow", "Unlabeled 7")


@pytest.mark.parametrize(
    "text",
    [
        "time,jawOpen\n0,1\n",
        "time,jawOpen,smile,blink,eye_x,eye_y,eye_z\n0,1,1,1,1,1,1\n",
        "time,location_x,location_y,location_z,rotation_x,rotation_y,rotation_z\n0,1,1,1,1,1,1\n",
        "Timecode,BlendShapeCount,EyeBlinkLeft,HeadYaw\n00:00:00:00.000,61,0,0\n",
        "info,version,1\nbs,jawOpen\nk,0,1\n",
        "",
    ],
)
def test_curves_are_not_markers(path, text):
    path.write_text(text)
    assert not is_marker_file(path)


REFUSALS = {
    "not a marker table": "time,jawOpen\n0,1\n",
    "no columns of the type Marker": MOTIVE.replace(",Marker", ",Bone Marker"),
    "no Trajectories section": VICON[: VICON.index("Traj")],
    "no 3D markers": QUALISYS.replace("3D", "6D"),
    "names 3 markers, but its rows have 6": BARE_QUALISYS.replace("brow", "brow\tchin"),
    "unit as 'Cubits'": MOTIVE.replace("Centimeters", "Cubits"),
    "promises 2,000,000,000 frames": MOTIVE.replace("Frames,4", "Frames,2000000000"),
    "promises 1,900,000 frames": QUALISYS.replace("FRAMES\t4", "FRAMES\t1900000"),
    "jumps by 1,899,988 frames": VICON.replace("\n13,", "\n1900000,"),
    "frames, past the limit": VICON.replace("\n13,", "\n9000000000,"),
    "2,001 markers, past": ",".join(f"m{n}_{axis}" for n in range(2001) for axis in "xyz"),
    "header but no frames": PLAIN.splitlines()[0],
    "cut off: it ends in the middle of row 4": PLAIN[:-11],
    "Line 2 .* With decimal commas": PLAIN.replace(".", ","),
    "Line 3 .* has 6 cells": PLAIN.replace(",-62.5", ""),
    "may mark thousands": resaved(PLAIN, ";", decimal_commas).replace("170", "1.170"),
    "Line 3 .* 'oops' for marker 'lower lip'": PLAIN.replace("-62.5", "oops"),
    "Line 6 .* 'time' for its frame or time": PLAIN + PLAIN,
    "Line 4 .* time 0.21 after 0.22": PLAIN.replace("0.24", "0.21"),
    "Line 4 .* has no time": PLAIN.replace("0.24", ""),
    "unit in doubt": re.sub(r"\n0\.(\d\d)", r"\n\g<1>0", PLAIN),
    "not evenly spaced": "t,a_x,a_y,a_z\n" + "".join(f"{n**1.5 / 99},1,2,3\n" for n in range(50)),
    "columns x, y for marker 'brow'": PLAIN.replace("brow_z", "depth"),
    "columns x, x, y, y, z, z": PLAIN.replace("lower lip", "brow"),
    "mixes units": PLAIN.replace("(mm)", "(cm)", 1).replace(" (mm)", "", 1),
    "Line 3 .* spacer or a frame": UNTIMED.replace(",,,40,50,-62.5", ",,,,,"),
    "no valid points": "a_x,a_y,a_z\n0,0,0\n",
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_refusals_name_the_cause_and_allocate_little(read, cause):
    tracemalloc.start()
    try:
        with pytest.raises(FacewrightError, match=cause):
            read(REFUSALS[cause])
        assert tracemalloc.get_traced_memory()[1] < 5e6
    finally:
        tracemalloc.stop()


def test_too_many_rows_are_refused(read, monkeypatch):
    monkeypatch.setattr(marker_table, "MAX_FRAMES", 3)
    with pytest.raises(FacewrightError, match="past the limit of 3 frames"):
        read(PLAIN)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("sample", SAMPLES)
def test_altered_files_give_only_our_error(path, count_refusals, sample):
    path.write_text(SAMPLES[sample])
    assert count_refusals(path, lambda path: read_take(path, warn=len)) > 30


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("sample", SAMPLES)
def test_a_file_cut_anywhere_is_refused_or_keeps_its_whole_rows(read, sample):
    text, refused = SAMPLES[sample], 0
    for length in range(len(text)):
        try:
            whole = read(text[:length], rate=50).positions[:-1]
        except FacewrightError:
            refused += 1
        else:
            np.testing.assert_allclose(whole, EXPECTED[: len(whole)], rtol=1e-6)
    assert refused > len(text) / 2


@settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
@given(
    seed=st.integers(0, 999),
    frames=st.integers(2, 60),
    markers=st.integers(1, 9),
    rate=st.sampled_from([24, 30 / 1.001, 100, 120]),
    variant=st.sampled_from(list(VARIANTS)[:-2]),
)
def test_round_trip(read, random_take, assert_same_take, seed, frames, markers, rate, variant):
    take = random_take(frames, markers, seed, rate)
    table = np.column_stack([take.times, take.positions.reshape(frames, -1)])
    rows = [["time", *(f"{name}_{axis} (m)" for name in take.names for axis in "xyz")]]
    rows += [["" if np.isnan(value) else f"{value:.8f}" for value in row] for row in table]
    text = "".join(",".join(row) + "\n" for row in rows)
    assert_same_take(read(VARIANTS[variant](text)), take)


def timecoded(samples, rate, base):
    counts = [int(sample * base / rate) for sample in samples]
    rows = (f"10:00:{n // base:02}:{n % base:02},1,2,3,{n},5,6\n" for n in counts)
    return "Timecode,a_x (mm),a_y,a_z,b_x,b_y,b_z\n" + "".join(rows)


@pytest.mark.parametrize(("rate", "base"), [(25, 25), (30, 30), (120, 30), (100, 24)])
def test_a_timecode_column_times_a_plain_table(read, warned, rate, base):
    take = read(timecoded(range(7, 3 * rate), rate, base))
    assert (take.rate, take.frame_count) == (rate, 3 * rate - 7)
    assert take.start_timecode == pytest.approx(36000 + 7 / rate, abs=0.6 / rate)
    assert not warned


def test_skipped_timecodes_are_gaps(read):
    take = read(timecoded([n for n in range(75) if n not in (30, 31)], 25, 25))
    assert np.flatnonzero(np.isnan(take.positions[:, 0, 0])).tolist() == [30, 31]


def test_an_unreadable_timecode_column_is_left_out_with_a_warning(read, warned):
    take = read(timecoded(range(75), 25, 25).replace("10:00:01:03", "none"))
    assert (take.rate, take.frame_count) == (60, 75)
    assert "Line 30" in warned[0]
