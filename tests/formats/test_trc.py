import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.formats import trc
from facewright.formats.trc import read_trc, write_trc

CLEAN = """\
PathFileType|4|(X/Y/Z)|take.trc
DataRate|CameraRate|NumFrames|NumMarkers|Units|OrigDataRate|OrigDataStartFrame|OrigNumFrames
50.0|50.0|4|3|cm|50.0|1|4
Frame#|Time|brow|||nose|||chin||
||X1|Y1|Z1|X2|Y2|Z2|X3|Y3|Z3

1|0.00|1.5|2|3|4|5|6|7|8|9
2|0.02|1.5|2|3||||7|8|-9.25
3|0.04|1.5|2|3|4|5|6|||
4|0.06|1.5|2|3|4|5|6|7|8|10
""".replace("|", "\t")
EXPECTED = np.tile([[1.5, 2, 3], [4, 5, 6], [7, 8, 9]], (4, 1, 1)) / 100
EXPECTED[1, 1] = EXPECTED[2, 2] = np.nan
EXPECTED[1, 2, 2], EXPECTED[3, 2, 2] = -0.0925, 0.1


def gaps_as(text, cell):
    triple = f"\t{cell}" * 3
    return text.replace("3\t\t\t\t7", f"3{triple}\t7").replace("6\t\t\t\n", f"6{triple}\n")


def each_line(change):
    return "".join(change(line) + "\n" for line in CLEAN.splitlines())


@pytest.fixture
def read(saved):
    return lambda text: read_trc(saved(text, "take.trc"))


VARIANTS = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN[:-1],
    "no blank line": CLEAN.replace("\n\n", "\n"),
    "blank rows": CLEAN.replace("\n", "\n\t\t\n"),
    "title rows": "Session 3\n\n" + CLEAN,
    "no axis row": CLEAN.replace(CLEAN.splitlines()[4] + "\n", ""),
    "decimal commas": CLEAN.replace(".", ","),
    "trailing tabs": each_line(lambda line: line + "\t "),
    "trimmed lines": each_line(str.strip),
    "padded cells": CLEAN.replace("\t", " \t "),
    "quoted cells": each_line(lambda line: "\t".join(f'"{cell}"' for cell in line.split("\t"))),
    "a space for each tab": CLEAN.replace("\t", " "),
    "aligned with spaces": gaps_as(CLEAN, "NaN").replace("\t", "   "),
    "zeros for gaps": gaps_as(CLEAN, "0.000"),
    "NA for gaps": gaps_as(CLEAN, "NA"),
    "one tab between names": CLEAN.replace("brow\t\t\tnose\t\t\t", "brow\tnose\t"),
    "other case": CLEAN.replace("DataRate", "DATARATE").replace("cm", "CM"),
    "zero counts": CLEAN.replace("\t4\t3\tcm", "\t0\t0\tcm"),
    "counts too low": CLEAN.replace("\t4\t3\tcm", "\t2\t1\tcm"),
    "counts too high": CLEAN.replace("\t4\t3\tcm", "\t5\t9000000\tcm"),
    "unlabeled extra points": CLEAN.replace("\t10\n", "\t10\t1\t2\t3\n"),
    "no rate": CLEAN.replace("\n50.0", "\n0"),
    "subject prefix": CLEAN.replace("brow", "Ann:brow").replace("chin", "Ann:chin"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_files_as_people_save_them_read_the_same(read, variant):
    take = read(VARIANTS[variant])
    assert take.names == ("brow", "nose", "chin")
    assert take.rate == pytest.approx(50)
    np.testing.assert_allclose(take.positions, EXPECTED, rtol=1e-6)
    assert take.missing_share == 2 / 12


def test_blank_units_are_millimetres(read):
    np.testing.assert_allclose(read(CLEAN.replace("cm", "")).positions, EXPECTED / 10, rtol=1e-6)


def test_markers_without_names_keep_their_columns(read):
    assert read(CLEAN.replace("nose", "")).names == ("brow", "Marker_2", "chin")
    assert read(CLEAN.replace("chin", "")).names == ("brow", "nose", "Marker_3")


def test_dropped_frames_become_gaps(read):
    take = read(CLEAN.replace("4\t0.06", "6\t0.10"))
    assert np.isnan(take.positions[3:5]).all()
    np.testing.assert_allclose(take.positions[[0, 1, 2, 5]], EXPECTED, rtol=1e-6)


def test_frame_numbers_alone_do_not_make_gaps(read):
    assert read(CLEAN.replace("4\t0.06", "6\t0.06")).frame_count == 4


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time,jawOpen\n0,1\n", "not a TRC file"),
        (CLEAN.replace("\t", ","), "not a TRC file"),
        (CLEAN.replace("cm", "cubits"), "Units as 'cubits'"),
        (CLEAN.replace("-9.25", "oops"), "Line 8 .* 'oops' for marker 'chin'"),
        (CLEAN.replace("\t4\t3\tcm", "\t2000000000\t3\tcm"), "promises 2,000,000,000 frames"),
        (each_line(lambda line: " ".join(line.split())), "Line 8 .* no tabs to show"),
        (CLEAN.replace("chin", "\t\t\t".join(map(str, range(2000)))), "2,002 markers, past"),
        (CLEAN.replace("\n2\t", "\n\t2\t"), "Line 8 .* does not start with a frame number"),
        (CLEAN + CLEAN, "Line 11 .* does not start with a frame number"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals_name_the_cause(read, text, cause):
    with pytest.raises(FacewrightError, match=cause):
        read(text)


def test_too_many_frames_are_refused(read, monkeypatch):
    monkeypatch.setattr(trc, "MAX_FRAMES", 3)
    with pytest.raises(FacewrightError, match="past the limit of 3 frames"):
        read(CLEAN)


def test_a_file_cut_inside_any_line_is_called_cut_off(read):
    for length in range(1, CLEAN.rindex("\t") + 2):
        if CLEAN[length - 1] != "\n" or length < CLEAN.index("3\t0.04"):
            with pytest.raises(FacewrightError, match="cut off"):
                read(CLEAN[:length])


def test_a_file_cut_between_rows_is_called_cut_off(tmp_path, read, random_take):
    write_trc(tmp_path / "whole.trc", random_take(frames=50))
    lines = (tmp_path / "whole.trc").read_text().splitlines(keepends=True)
    with pytest.raises(FacewrightError, match=r"cut off: .* promises 50 frames, but it holds 30"):
        read("".join(lines[:-20]))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("variant", ["clean", "aligned with spaces", "no rate"])
def test_altered_files_give_only_our_error(tmp_path, count_refusals, variant):
    (tmp_path / "take.trc").write_text(VARIANTS[variant])
    assert count_refusals(tmp_path / "take.trc", read_trc) > 30


@pytest.mark.parametrize(("frames", "markers"), [(1, 1), (40, 1), (900, 150)])
def test_round_trip_keeps_the_duration(tmp_path, random_take, assert_same_take, frames, markers):
    take = random_take(frames, markers, rate=29.476)
    write_trc(tmp_path / "take.trc", take)
    assert_same_take(read_trc(tmp_path / "take.trc"), take)


def test_names_stay_text_and_read_back(tmp_path, random_take):
    take = random_take(names=["=cmd()", "left brow", 'the "tip"', "Kinn_ä", "-1"])
    write_trc(tmp_path / "take.trc", take)
    assert "\t'=cmd()\t" in (tmp_path / "take.trc").read_text(encoding="utf-8")
    assert read_trc(tmp_path / "take.trc").names == take.names


def test_real_files_agree_with_a_plain_reading(data):
    paths = [*(data / "vendors").glob("*.trc"), *(data / "markers").glob("*.trc")]
    assert len(paths) == 8
    for path in paths:
        take, lines = read_trc(path), path.read_text().splitlines()
        width = 3 * len(take.names)
        cells = [(line.split("\t")[2:] + [""] * width)[:width] for line in lines[6:]]
        expected = np.array([[float(cell.strip() or "nan") for cell in row] for row in cells])
        expected *= {"mm": 0.001, "cm": 0.01}[lines[2].split("\t")[4]]
        np.testing.assert_allclose(take.positions.reshape(-1, width), expected, rtol=1e-6)
