import pytest

NUMBERS = ",".join(["1600.125"] * 9)
MARKERS = "time," + ",".join(f"{name}_{axis}" for name in "abc" for axis in "xyz")
CURVES = "time," + ",".join("abcdefghi")
TABLES = {
    "markers.csv": f"{MARKERS}\n0,{NUMBERS}\n0.5,{NUMBERS}\n",
    "curves.csv": f"{CURVES}\n0,{NUMBERS}\n0.5,{NUMBERS}\n",
    "cap.txt": f"bs,a,b,c,d,e,f,g,h,i\nk,0{',0' * 10},{NUMBERS}\nk,500{',0' * 10},{NUMBERS}\n",
}


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize(
    "title", ["Date,2024-01-01,Time,14:05", "Time,2:05 PM", "Time,2024-01-01 14:05:00"]
)
def test_a_title_row_with_the_time_of_day_is_not_the_header(facewright, tmp_path, name, title):
    (tmp_path / name).write_text(TABLES[name])
    clean = facewright("info", name, "--json").json
    (tmp_path / name).write_text(f"{title}\n{TABLES[name]}")
    assert facewright("info", name, "--json").json == clean


@pytest.mark.parametrize("name", TABLES)
def test_a_table_cut_inside_its_last_number_is_refused(facewright, tmp_path, name):
    (tmp_path / name).write_text(TABLES[name].removesuffix("\n"))
    assert facewright("info", name, "--json").json["frames"] == 2
    (tmp_path / name).write_text(TABLES[name].removesuffix("00.125\n"))
    assert "cut off: it ends in the middle of a number, '16'" in facewright("info", name).err


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("take.csv", b"", "is empty"),
        ("take.txt", TABLES["markers.csv"].encode("utf-16"), "UTF-16"),
        ("take.json", b'{"exportFps": 30, "numPo', "Audio2Face"),
    ],
)
def test_an_unrecognized_file_is_refused_with_its_cause(facewright, tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    outcome = facewright("info", name)
    assert outcome.status == 1
    assert cause in outcome.err


@pytest.mark.parametrize(
    ("title", "extra"),
    [
        ("{name}_{axis}", ",frame_number"),
        ("{name}_{axis}", ",a_confidence"),
        ("{axis}_{name}", ""),
        ("{name}{upper}", ""),
    ],
)
def test_markers_with_a_time_column_are_not_curves(facewright, tmp_path, title, extra):
    titles = [title.format(name=n, axis=a, upper=a.upper()) for n in "abc" for a in "xyz"]
    rows = [f"{row / 2},{NUMBERS}" + (f",{row}" if extra else "") for row in range(3)]
    (tmp_path / "take.csv").write_text("\n".join([f"time,{','.join(titles)}{extra}", *rows, ""]))
    found = facewright("info", "take.csv", "--json").json
    assert (found["kind"], found["markers"], found["rate"]) == ("markers", ["a", "b", "c"], 2)


def test_a_rate_that_is_not_used_is_never_passed_over(facewright, tmp_path):
    for name, text in TABLES.items():
        (tmp_path / name).write_text(text)
    assert "--rate was not used" in facewright("info", "markers.csv", "--rate", 24).err
    assert "--rate has no use" in facewright("convert", "curves.csv", "o.csv", "--rate", 24).err
    assert not (tmp_path / "o.csv").exists()
