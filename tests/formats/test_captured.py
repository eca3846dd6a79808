import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from facewright.core.errors import FacewrightError
from facewright.formats import curve_table
from facewright.formats.captured import is_capture_file, read_capture
from facewright.formats.name_map import read_name_map, write_name_map

LIVE_LINK = """Timecode,BlendShapeCount,HeadYaw,JawOpen,MouthLeft,LeftEyePitch
10:00:00:59.500,4,-0.17453293,0.25,0.5,0.34906585
10:00:01:05.500,4,0,0.75,1e-05,0
"""
FACE_CAP = """info,version,1
bs,jawOpen,mouthLeft
k,500,1.5,2.5,3.5,0,10.0,0,20.0,0,0,0,0.25,0.5
k,600,1.5,2.5,3.5,0,0,0,0,0,0,0,0.75,1e-05
"""
PLAIN = "time,jawOpen,mouthLeft\n2.0,0.25,0.5\n2.1,0.75,1e-05\n"
EXPORT = {"exportFps": 10, "facsNames": ["jawOpen", "mouthLeft"], "numFrames": 2}
EXPORT["weightMat"] = [[0.25, 0.5], [0.75, 1e-5]]
NAME_MAP = '{"version": 1, "map": {"a": "x", "b": ["x", "y"], "c": {"z": -0.5}, "d": null}}'


def quoted(text):
    return "".join('"' + line.replace(",", '","') + '"\n' for line in text.splitlines())


SAVED_AS = {
    "clean": lambda text: text,
    "semicolons": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "mark": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "blank rows": lambda text: "\n" + text.replace("\n", "\n\n,,,\n"),
    "title": lambda text: "Take 3, by Ann\nTime,14:05\n\n" + text,
    "upper case": str.upper,
    "lower case": str.lower,
    "quotes": quoted,
    "quoted decimal commas": lambda text: quoted(text).replace(".", ","),
    "spaces": lambda text: text.replace(",", ", "),
    "trailing separators": lambda text: text.replace("\n", ",,\n"),
    "no last newline": str.rstrip,
}


def check(capture):
    assert [name.lower() for name in capture.curves.names] == ["jawopen", "mouthleft"]
    np.testing.assert_allclose(capture.curves.times, [0, 0.1])
    np.testing.assert_allclose(capture.curves.values, EXPORT["weightMat"])


@pytest.mark.parametrize("variant", SAVED_AS)
@pytest.mark.parametrize("text", [LIVE_LINK, FACE_CAP, PLAIN], ids=["link", "cap", "plain"])
def test_tables_as_people_save_them(saved, text, variant):
    path = saved(SAVED_AS[variant](text))
    assert is_capture_file(path)
    check(capture := read_capture(path))
    if text != PLAIN:
        np.testing.assert_allclose(np.degrees(capture.head[0]), [10, 0, 0], atol=1e-5)
        np.testing.assert_allclose(np.degrees(capture.eyes[0]), [[0, 20], [0, 0]], atol=1e-5)


@pytest.mark.parametrize("text", [LIVE_LINK, FACE_CAP, PLAIN], ids=["link", "cap", "plain"])
def test_decimal_commas_between_commas_are_ambiguous(saved, text):
    with pytest.raises(FacewrightError, match=r"Line \d"):
        read_capture(saved(text.replace(".", ",")))


def test_rows_without_a_face_are_dropped_samples(saved):
    check(read_capture(saved(LIVE_LINK.replace("10:00:01", "10:00:01:02.500,0\n10:00:01"))))


def test_a_column_of_notes_is_left_out_but_a_damaged_shape_is_not(saved):
    noted = LIVE_LINK.replace("\n", ",good\n").replace("good", "Remarks", 1)
    check(capture := read_capture(saved(noted)))
    assert "Remarks" in capture.warnings[0]
    with pytest.raises(FacewrightError, match="'n/a' under 'JawOpen'"):
        read_capture(saved(noted.replace("0.25", "n/a")))


def test_audio2face(saved):
    check(read_capture(saved("\ufeff" + json.dumps(EXPORT))))
    capture = read_capture(saved(json.dumps({**EXPORT, "exportFps": None, "numFrames": 10**12})))
    assert capture.curves.times[1] == 1 / 60
    assert len(capture.warnings) == 2


def test_real_audio2face(data):
    curves = read_capture(data / "curves" / "audio2face.json").curves
    assert (curves.values.shape, curves.duration) == ((563, 52), 562 / 60)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"weightMat": [[0, 0], [0]]}, "frame 1"),
        ({"weightMat": [[0, float("nan")]]}, "plain number"),
        ({"weightMat": []}, "no frames"),
        ({"facsNames": ["a", "a"]}, "2 poses named"),
        ({"exportFps": 0}, "exportFps"),
    ],
)
def test_damaged_audio2face(saved, change, message):
    with pytest.raises(FacewrightError, match=message):
        read_capture(saved(json.dumps(EXPORT | change)))


@pytest.mark.parametrize(
    "text",
    [
        "time,Chin_x,Chin_y,Chin_z\n0,1,2,3\n",
        "Frame\tTime\tChin X\tChin Y\tChin Z\n",
        "PathFileType\t4\nFrame#\tTime\tChin\t\t\n",
        NAME_MAP,
        "",
    ],
)
def test_other_files_are_not_captures(saved, text):
    assert not is_capture_file(saved(text))
    with pytest.raises(FacewrightError):
        read_capture(saved(text))


@pytest.mark.parametrize("limit", ["MAX_FRAMES", "MAX_CURVES", "MAX_SAMPLES"])
@pytest.mark.parametrize("text", [LIVE_LINK, FACE_CAP, json.dumps(EXPORT)], ids=range(3))
def test_limits(saved, monkeypatch, text, limit):
    monkeypatch.setattr(curve_table, limit, 1)
    with pytest.raises(FacewrightError, match="past the limit"):
        read_capture(saved(text))


def test_name_maps(saved, tmp_path):
    expected = {"a": {"x": 1}, "b": {"x": 1, "y": 1}, "c": {"z": -0.5}, "d": {}}
    assert read_name_map(saved(NAME_MAP)) == expected
    write_name_map(tmp_path / "map.json", expected | {'é"': {"あ": 2}})
    assert read_name_map(tmp_path / "map.json") == expected | {'é"': {"あ": 2}}
    with pytest.raises(FacewrightError, match="Update Facewright"):
        read_name_map(saved(NAME_MAP.replace("1", "2")))
    with pytest.raises(FacewrightError, match="'a' must have"):
        read_name_map(saved(NAME_MAP.replace('"x"', "3")))


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(
    text=st.sampled_from([LIVE_LINK, FACE_CAP, PLAIN, json.dumps(EXPORT), NAME_MAP]),
    edits=st.lists(
        st.tuples(
            st.integers(0, 170),
            st.sampled_from([0, 1, 1, 5, 999]),
            st.binary(max_size=2)
            | st.sampled_from([b'"', b",", b";", b"\n", b"nan", b"9e999", b"-", b"[", b"9" * 400]),
        ),
        min_size=1,
        max_size=3,
    ),
)
def test_cut_or_altered_files_give_only_our_error(tmp_path_factory, text, edits):
    path, content = tmp_path_factory.getbasetemp() / "altered.csv", text.encode()
    for place, removed, added in edits:
        place %= len(content) + 1
        content = content[:place] + added + content[place + removed :]
    path.write_bytes(content)
    with suppress(FacewrightError):
        read_name_map(path)
    with suppress(FacewrightError):
        curves = read_capture(path).curves
        assert curves.values.shape == (len(curves.times), len(curves.names))
        assert np.isfinite(curves.values).all()
        assert (np.diff(curves.times) > 0).all()


@pytest.mark.parametrize(
    ("title", "last"), [("Time (s)", 0.5), ("time_ms", 500), ("TIME [sec]", 0.5)]
)
def test_a_time_column_may_name_its_unit(tmp_path, title, last):
    path = tmp_path / "curves.csv"
    path.write_text(f"{title},jawOpen\n0,0\n{last},1\n")
    curves = read_capture(path).curves
    assert (curves.names, curves.times.tolist()) == (("jawOpen",), [0, 0.5])
    path.write_text(f"{title},a_x,a_y,a_z\n0,0,0,0\n{last},1,1,1\n")
    assert not is_capture_file(path)
