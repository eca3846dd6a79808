import struct

import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.transfer.realtime.residual_stream import (
    StreamSettings,
    pack_residual,
    unpack_residual,
)
from facewright.core.transfer.realtime.skin import SkinSettings, decompose_rig
from facewright.formats.skin_stream import read_skin_stream, write_skin_stream
from facewright.tests.skin_fixtures import bumpy_rig

RIG = bumpy_rig(11)
TAKE = np.array([[0, 0, 0], [1, 0.5, 0], [0.2, 1, 1], [0, 0, 1]])
POSES, TIMES = RIG.pose(TAKE), np.arange(4) / 30


@pytest.fixture(scope="module", params=[8, 12])
def skinning(request):
    return decompose_rig(RIG, TAKE, SkinSettings(3, 2, request.param))


@pytest.fixture
def path(skinning, tmp_path):
    write_skin_stream(tmp_path / "a.fwskin", skinning, iter(POSES), TIMES, StreamSettings(2e-5))
    return tmp_path / "a.fwskin"


def decode(data, frame):
    """A reader in plain Python that follows the manual, as an engine's would."""
    vertices, bones, influences, bits, frames = struct.unpack_from("<5I", data, 12)
    at, slots, kind = 32 + 8 * (frames + 1), vertices * influences, "B" if bits <= 8 else "H"
    skin = struct.unpack_from(f"<{3 * vertices}f{slots}{kind}{slots}B", data, at)
    (at,) = struct.unpack_from("<Q", data, 32 + 8 * frame)
    _, step, *motions = struct.unpack_from(f"<{2 + 7 * bones}f", data, at)
    at, groups, counts = at + 8 + 28 * bones, (vertices + 15) // 16, []
    widths, at = data[at : at + groups], at + groups
    for width in widths:
        packed, at = int.from_bytes(data[at : at + 6 * width], "little"), at + 6 * width
        codes = [packed >> (index * width) & (2**width - 1) for index in range(48)]
        counts += [(code >> 1) ^ -(code & 1) for code in codes]
    posed = step * np.reshape(counts, (-1, 3))[:vertices]
    for slot in range(slots):
        vertex, (weight, bone) = slot // influences, skin[3 * vertices + slot :: slots]
        rest, motion = np.array(skin[3 * vertex :][:3]), np.array(motions[7 * bone :][:7])
        turned = rest + 2 * np.cross(motion[:3], np.cross(motion[:3], rest) + motion[3] * rest)
        posed[vertex] += weight / (2**bits - 1) * (turned + motion[4:])
    return posed


def test_the_file_plays_within_its_tolerance(path, skinning):
    stream = read_skin_stream(path)
    assert np.linalg.norm(skinning.pose(skinning.transforms) - POSES, axis=2).max() > 1e-3
    assert np.linalg.norm(list(stream.poses()) - POSES, axis=2).max() <= 2e-5
    assert [frame.time for frame in stream.frames(2)] == pytest.approx(TIMES[2:])
    assert np.diff(stream.offsets)[0] == 8 + 3 * 28 + 8  # at rest, nothing remains
    assert np.abs(decode(path.read_bytes(), 2) - next(stream.poses(2))).max() < 1e-7


@pytest.mark.parametrize("bits", [2, 5, 16])
def test_chosen_bits_bound_the_size_and_the_error(bits):
    residual = np.random.default_rng(bits).normal(0, 0.02, (100, 3))
    residual[16:48] = 0
    packed = pack_residual(residual, StreamSettings(bits=bits))
    assert packed.widths.max() == bits and not packed.widths[1:3].any()
    bound = np.abs(residual).max() / (2**bits - 2)
    assert np.abs(unpack_residual(packed, 100) - residual).max() <= bound * 1.00001


def test_damaged_and_newer_files_are_refused(path):
    data, second = path.read_bytes(), int(read_skin_stream(path).offsets[1])

    def changed(at, new):
        return data[:at] + new + data[at + len(new) :]

    for content, message in [
        (b"v 0 0 0\n" * 9, "not a skin stream"),
        (changed(8, b"\2"), "version 2"),
        (changed(12, b"\xff" * 4), "cut off"),
        (changed(20, b"\0"), "its header"),
        (changed(40, bytes(8)), "table of frames"),
        (changed(72 + 12 * 121, b"\7"), "its skin"),
        (changed(second + 8, bytes(16)), "frame 1"),
        (changed(second + 92, b"\x1f"), "frame 1"),
        (data[:-1], "cut off"),
    ]:
        path.write_bytes(content)
        with pytest.raises(FacewrightError, match=message):
            list(read_skin_stream(path).poses())


def test_a_failed_write_keeps_the_old_file(path, skinning):
    before = path.read_bytes()
    for poses in POSES[:3], POSES[:, :5], POSES * np.nan:
        with pytest.raises(FacewrightError, match="pose"):
            write_skin_stream(path, skinning, poses, TIMES)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]
