import math
import re
import struct
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.formats.c3d import read_c3d, write_c3d

INTEL, DEC, MIPS = 84, 85, 86
POINTS = np.arange(1, 37).reshape(4, 3, 3) * [0.5, -1.5, 2.0]


def vax(value):
    """A VAX F float from its definition: sign, excess-128 exponent, fraction 0.1f."""
    if value == 0:
        return bytes(4)
    fraction, exponent = math.frexp(abs(value))
    bits = (value < 0) << 31 | (exponent + 128) << 23 | int(fraction * 2**24) & 0x7FFFFF
    return struct.pack("<HH", bits >> 16, bits & 0xFFFF)


def c3d_bytes(points=POINTS, cpu=INTEL, scale=-1.0, last=None, analog=0, hidden=(), **parameters):
    """Build a file without the product's writer. `POINT_RATE=50.0` sets POINT:RATE."""
    order = ">" if cpu == MIPS else "<"

    def real(values):
        values = np.ravel(values)
        return b"".join(map(vax, values)) if cpu == DEC else values.astype(f"{order}f4").tobytes()

    def words(*values):
        return struct.pack(f"{order}{len(values)}H", *values)

    def record(name, group, body):
        return struct.pack("bb", len(name), group) + name.encode() + words(len(body) + 2) + body

    section = bytes([1, 80, 2, cpu]) + record("POINT", -1, b"\0") + record("TRIAL", -2, b"\0")
    groups = ["POINT", "TRIAL"]
    for key, value in parameters.items():
        group, name = key.split("_", 1)
        if group not in groups:
            groups.append(group)
            section += record(group, -len(groups), b"\0")
        if isinstance(value, tuple):
            body = bytes([2, 2, len(value), 1]) + words(*value)
        elif isinstance(value, list):
            body = bytes([255, 2, 16, len(value)]) + "".join(v.ljust(16) for v in value).encode()
        elif isinstance(value, float):
            body = bytes([4, 0]) + real(value)
        else:
            body = bytes([2, 1, 2]) + words(value & 0xFFFF, value >> 16)
        section += record(name, groups.index(group) + 1, body + b"\0")
    frames, count, _ = points.shape
    stored = np.zeros((frames, count, 4))
    stored[..., :3] = points / (scale if scale > 0 else 1)
    for frame, point in hidden:
        stored[frame, point, 3] = -1
    rows = np.hstack([stored.reshape(frames, -1), np.full((frames, analog), -7)])
    data = real(rows) if scale < 0 else rows.astype(f"{order}i2").tobytes()
    header = b"\2P" + words(count, analog, 1, frames if last is None else last, 0)
    header += real(scale) + words(4, 1) + real(120.0)
    return header.ljust(512, b"\0") + section.ljust(1024, b"\0") + data + bytes(-len(data) % 512)


@pytest.fixture
def read(saved):
    return lambda data, subject=None: read_c3d(saved(data, "take.c3d"), subject)


@pytest.mark.parametrize("cpu", [INTEL, DEC, MIPS])
@pytest.mark.parametrize("scale", [-0.5, 0.5], ids=["float", "integer"])
def test_every_encoding(read, cpu, scale):
    parameters = {"POINT_LABELS": list("abc"), "POINT_UNITS": ["cm"], "POINT_RATE": 59.94}
    take = read(c3d_bytes(cpu=cpu, scale=scale, analog=5, hidden=[(2, 1)], **parameters))
    expected = POINTS / 100
    expected[2, 1] = np.nan
    np.testing.assert_allclose(take.positions, expected, rtol=1e-6)
    assert (take.names, take.missing_share) == (("a", "b", "c"), 1 / 12)
    assert take.rate == pytest.approx(59.94, abs=1e-5)


def test_rate_comes_from_the_header_and_blank_units_are_millimetres(read):
    take = read(c3d_bytes(POINT_UNITS=[""]))
    assert take.rate == 120
    np.testing.assert_allclose(take.positions, POINTS / 1000, rtol=1e-6)


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        (["Ann:chin", "Ann:nose", "*3"], ("chin", "nose", "*3")),
        (["Ann:chin", "Bob:chin", "Bob:nose"], ("Ann:chin", "Bob:chin", "Bob:nose")),
        (["a", "a", "a_2"], ("a", "a_3", "a_2")),
        (["a", "b", "c", "unused"], ("a", "b", "c")),
        (["", "b"], ("Marker_1", "b", "Marker_3")),
    ],
)
def test_labels_become_unique_names(read, labels, names):
    assert read(c3d_bytes(POINT_LABELS=labels)).names == names


@pytest.mark.parametrize("prefix", [":", "::", "_"])
def test_a_subject_can_be_chosen(read, prefix):
    data = c3d_bytes(
        POINT_LABELS=[f"Ann{prefix}chin", f"Bob{prefix}chin", "*3"],
        SUBJECTS_NAMES=["Ann", "Bob"],
        SUBJECTS_LABEL_PREFIXES=[f"Ann{prefix}", f"Bob{prefix}"],
        SUBJECTS_USES_PREFIXES=1,
    )
    assert len(read(data).names) == 3
    assert read(data, "Bob").names == ("chin",)
    np.testing.assert_allclose(read(data, "Bob").positions, POINTS[:, 1:2] / 1000, rtol=1e-6)
    with pytest.raises(FacewrightError, match="Choose from 'Ann', 'Bob'"):
        read(data, "Cy")


def test_the_only_subject_needs_no_prefix(read):
    data = c3d_bytes(POINT_LABELS=list("abc"), SUBJECTS_NAMES=["Ann"])
    assert read(data).names == read(data, "Ann").names == tuple("abc")


@pytest.mark.parametrize(
    ("parameters", "seconds"),
    [
        ({"STANDARD": ["PAL"]}, 3723 + 12 / 25),
        ({"STANDARD": ["SMPTE"], "SUBFRAMESPERFRAME": (5,), "OFFSETS": (2,)}, 3723.5 + 2 / 120),
        ({"STANDARD": ["NTSC"]}, 3723.4),
        ({"STANDARD": ["NTSC"], "DROP_FRAMES": (1,)}, (3723 * 30 + 12 - 2 * 56) * 1.001 / 30),
        ({"STANDARD": ["FILM"], "FIELD_NUMBERS": (61,)}, 3723),
        ({"STANDARD": ["FILM"], "START_SECONDS": ["17.5"]}, 3723.5),
        ({"USED": (0,)}, None),
    ],
)
def test_start_timecode(read, parameters, seconds):
    group = {f"TIMECODE_{key}": value for key, value in parameters.items()}
    take = read(c3d_bytes(TIMECODE_TIMECODES=(1, 2, 3, 12), **group))
    assert take.start_timecode == pytest.approx(seconds, abs=1e-6)


@pytest.mark.parametrize("rate", [120, 100, 48, 59.94, 29.476, 10])
@pytest.mark.parametrize("start", [0, 47_385.4567, 86_399.999])
def test_the_timecode_is_written_back(tmp_path, read, random_take, rate, start):
    write_c3d(tmp_path / "out.c3d", replace(random_take(rate=rate), start_timecode=start))
    data = (tmp_path / "out.c3d").read_bytes()
    assert read(data).start_timecode == pytest.approx(start, abs=1e-6)
    by_label = read(data.replace(b"START_SECONDS", b"SOMETHING_NEW")).start_timecode
    assert by_label == pytest.approx(start, abs=1 / rate)


def with_word(data, index, value):
    return data[: 2 * index] + struct.pack("<H", value) + data[2 * index + 2 :]


LONGER = np.arange(1.0, 1801).reshape(200, 3, 3)
STATED = {"POINT_USED": 3, "POINT_FRAMES": 200, "POINT_DATA_START": 4, "POINT_RATE": 50.0}
STATED |= {"POINT_SCALE": -1.0, "ANALOG_USED": 2, "ANALOG_RATE": 200.0}
SOUND = c3d_bytes(LONGER, analog=8, **STATED)
QUIRKS = {
    "leading zeros": bytes(1024) + SOUND,
    "trailing bytes": SOUND + b"x" * 3000,
    "no points in the header": with_word(SOUND, 1, 0),
    "too many points in the header": with_word(SOUND, 1, 4),
    "analog channels for values": with_word(SOUND, 2, 2),
    "frames from 0 to N": with_word(SOUND, 3, 0),
    "frame range unset": with_word(with_word(SOUND, 3, 0), 4, 0),
    "wrong data block": with_word(SOUND, 8, 11),
    "unsigned scale in the header": with_word(SOUND, 7, 0x3F80),
    "wrong parameters": c3d_bytes(LONGER, analog=8, **STATED | {"POINT_USED": 5, "ANALOG_USED": 9}),
    "rotations after the points": c3d_bytes(LONGER, ROTATION_USED=9, ROTATION_DATA_START=23)
    + b"x" * 4_000_000,
}


@pytest.mark.parametrize("quirk", QUIRKS)
def test_the_file_size_settles_what_header_and_parameters_disagree_on(read, quirk):
    np.testing.assert_allclose(read(QUIRKS[quirk]).positions, LONGER / 1000, rtol=1e-6)


def test_angles_and_forces_are_dropped(read):
    take = read(c3d_bytes(POINT_LABELS=list("abc"), POINT_ANGLES=["a"], POINT_FORCES=["c"]))
    assert take.names == ("b",)
    np.testing.assert_allclose(take.positions, POINTS[:, 1:2] / 1000, rtol=1e-6)


@pytest.mark.parametrize("last", [65_535, 70_001 - 65_536], ids=["saturated", "wrapped"])
@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"POINT_FRAMES": 65_535},
        {"POINT_FRAMES": 70_001.0},
        {"POINT_LONG_FRAMES": 70_001.0},
        {"TRIAL_ACTUAL_START_FIELD": 1, "TRIAL_ACTUAL_END_FIELD": 70_001},
    ],
)
def test_all_frames_of_a_long_take_are_read(read, last, parameters):
    points = np.ones((70_001, 1, 3))
    points[-1] = 5
    take = read(c3d_bytes(points, last=last, **parameters))
    assert take.frame_count == 70_001
    np.testing.assert_allclose(take.positions[-1], 0.005)


def test_frame_fields_left_over_from_before_a_crop_are_ignored(read):
    stale = {"TRIAL_ACTUAL_START_FIELD": 1, "TRIAL_ACTUAL_END_FIELD": 90_000, "POINT_FRAMES": 9}
    assert read(c3d_bytes(**stale)).frame_count == 4


def test_a_false_promise_is_refused_without_allocating_for_it(read):
    data = c3d_bytes(last=65_535, POINT_LONG_FRAMES=1_900_000.0)
    tracemalloc.start()
    with pytest.raises(FacewrightError, match="cut off: its header promises 1,900,000 frames"):
        read(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3e6


def test_reading_needs_little_more_memory_than_the_take(tmp_path, random_take):
    write_c3d(tmp_path / "long.c3d", random_take(20_000, 150))
    tracemalloc.start()
    take = read_c3d(tmp_path / "long.c3d")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.25 * take.positions.nbytes


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b"PathFileType\t4" * 100, "not a C3D file"),
        (c3d_bytes(np.zeros((4, 3, 3))), "no valid points"),
        (c3d_bytes(np.ones((4, 0, 3)), analog=8), "no 3D points"),
        (c3d_bytes(last=0)[:1536], "no frames"),
        (c3d_bytes(np.ones((1, 2001, 3))), "2,001 markers, past the limit"),
        (c3d_bytes(cpu=3), "processor type"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(read, data, cause):
    with pytest.raises(FacewrightError, match=cause):
        read(data)


def test_a_file_cut_anywhere_before_its_last_sample_is_called_cut_off(read):
    data = c3d_bytes(POINT_LABELS=list("abc"))
    for length in [*range(1, 1536 + 4 * 48, 11), 1536 + 4 * 48 - 1]:
        with pytest.raises(FacewrightError, match="cut off"):
            read(data[:length])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("within", [24, 620, None], ids=["header", "parameters", "anywhere"])
def test_altered_files_give_only_our_error(tmp_path, count_refusals, within):
    path = tmp_path / "take.c3d"
    path.write_bytes(c3d_bytes(POINT_LABELS=list("abc"), POINT_RATE=50.0, POINT_FRAMES=4))
    assert count_refusals(path, read_c3d, within=within) > 30


@pytest.mark.filterwarnings("error")
def test_altered_timecodes_and_subjects_give_only_our_error(tmp_path, random_take, count_refusals):
    take = replace(random_take(names=["Ann:a", "Bob:a"]), start_timecode=500.0)
    write_c3d(tmp_path / "take.c3d", take)
    assert count_refusals(tmp_path / "take.c3d", read_c3d, trials=1000, within=1200) > 30


@pytest.mark.parametrize(
    ("frames", "markers"), [(1, 1), (30, 41), (3, 600), (65_535, 1), (70_000, 2)]
)
def test_round_trip(tmp_path, random_take, assert_same_take, frames, markers):
    take = random_take(frames, markers, rate=29.476)
    write_c3d(tmp_path / "take.c3d", take)
    assert_same_take(read_c3d(tmp_path / "take.c3d"), take)


def test_a_name_too_long_for_the_format_is_refused(tmp_path, random_take):
    with pytest.raises(FacewrightError, match="too long for C3D"):
        write_c3d(tmp_path / "take.c3d", random_take(names=["x" * 200]))
    assert not list(tmp_path.iterdir())


def points_by_ezc3d(path):
    stored = pytest.importorskip("ezc3d").c3d(str(path))
    return stored["data"]["points"][:3].T


def points_by_c3d(path):
    with path.open("rb") as file:
        reader = pytest.importorskip("c3d").Reader(file)
        points = np.array([frame for _, frame, _ in reader.read_frames()])
    return np.where(points[..., 3:4] < 0, np.nan, points[..., :3])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("other", [points_by_ezc3d, points_by_c3d])
@pytest.mark.parametrize("markers", [5, 300])
def test_other_readers_read_what_we_write(tmp_path, random_take, other, markers):
    take = random_take(9, names=[f"Actor{index % 2}:m{index}" for index in range(markers)])
    take = replace(take, start_timecode=3600.25)
    write_c3d(tmp_path / "take.c3d", take)
    np.testing.assert_allclose(other(tmp_path / "take.c3d") / 1000, take.positions, atol=1e-6)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("other", "at_least"), [(points_by_ezc3d, 14), (points_by_c3d, 12)])
def test_vendor_files_agree_with_other_readers(data, other, at_least):
    compared = 0
    for path in sorted((data / "vendors").glob("*.[cC]3[dD]")):
        try:
            theirs = other(path)
        except Exception:  # a file that only we can read
            continue
        if not np.isfinite(theirs).any():
            continue
        ours = read_c3d(path).positions * (1 if path.name == "sample00_test1.c3d" else 1000)
        theirs[(theirs == 0).all(axis=2)] = np.nan
        if path.name == "sample03_gait-pig.c3d":  # its model's angles and forces are dropped
            labels = pytest.importorskip("ezc3d").c3d(str(path))["parameters"]["POINT"]["LABELS"]
            computed = re.compile("(Angles|Force|Moment|Power)$")
            theirs = theirs[:, [not computed.search(label) for label in labels["value"]]]
        if other is points_by_ezc3d and path.name.startswith(("sample11", "sample28")):
            # Their ANALOG:RATE is off or absent, so ezc3d loses step after one frame.
            assert np.nanpercentile(np.abs(np.diff(ours, axis=0)), 99) < 100
            ours, theirs = ours[:1], theirs[:1]
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-4, err_msg=path.name)
        compared += 1
    assert compared >= at_least


@pytest.mark.filterwarnings("ignore")
def test_ezc3d_agrees_once_the_analog_rate_matches_the_header(data, tmp_path):
    """This file has 17 analog samples a frame at 60 Hz, and gives their rate as 1000, not 1020."""
    path = data / "vendors" / "sample11_evart.c3d"
    original = path.read_bytes()
    real = vax if original[515] == DEC else struct.Struct("<f").pack
    front = original[512:4608].replace(real(1000.0), real(1020.0))
    (tmp_path / "mended.c3d").write_bytes(original[:512] + front + original[4608:])
    theirs = points_by_ezc3d(tmp_path / "mended.c3d")
    theirs[(theirs == 0).all(axis=2)] = np.nan
    np.testing.assert_allclose(read_c3d(path).positions * 1000, theirs, rtol=1e-5, atol=1e-4)


def test_one_take_in_six_encodings_reads_the_same(data, assert_same_take):
    first, *others = (read_c3d(path) for path in (data / "vendors").glob("sample02_*"))
    assert len(others) == 5
    for take in others:
        assert_same_take(take, first, metres=0.0003)  # one step of the integer files


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("frames", [9, 40_000, 70_000])
def test_we_read_what_ezc3d_writes(tmp_path, frames):
    points = np.random.default_rng(0).uniform(1, 900, (frames, 2, 3))
    stored = pytest.importorskip("ezc3d").c3d()
    stored["parameters"]["POINT"]["RATE"]["value"] = [100]
    stored["parameters"]["POINT"]["LABELS"]["value"] = ("a", "b")
    stored["data"]["points"] = points.T
    stored.write(str(tmp_path / "take.c3d"))
    np.testing.assert_allclose(read_c3d(tmp_path / "take.c3d").positions, points / 1000, rtol=1e-6)
