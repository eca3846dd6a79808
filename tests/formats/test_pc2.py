import struct

import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.formats.pc2 import read_pc2, write_pc2


def random_cache(random):
    shape = (random.integers(1, 30), random.integers(1, 40), 3)
    return (random.normal(size=shape) * 10.0 ** random.integers(-6, 6)).astype(np.float32)


def test_caches_survive_a_round_trip_in_any_blocks(tmp_path):
    random = np.random.default_rng(0)
    for trial in range(60):
        positions, path = random_cache(random), tmp_path / f"{trial}.pc2"
        blocks = np.split(positions, np.sort(random.integers(0, len(positions) + 1, 3)))
        start, step = random.uniform(-100, 100), random.uniform(0.01, 5)
        write_pc2(path, iter(blocks), *positions.shape[:2], start_frame=start, frame_step=step)
        cache = read_pc2(path)
        np.testing.assert_array_equal(cache.positions, positions)
        assert (cache.start_frame, cache.frame_step) == pytest.approx((start, step))


def test_the_layout_is_the_published_one(tmp_path):
    write_pc2(tmp_path / "a.pc2", [np.arange(12.0).reshape(2, 2, 3)], 2, 2, start_frame=5)
    expected = b"POINTCACHE2\0" + struct.pack("<iiffi12f", 1, 2, 5.0, 1.0, 2, *range(12))
    assert (tmp_path / "a.pc2").read_bytes() == expected


def test_cut_off_and_altered_files_give_only_our_error(tmp_path):
    random, refused = np.random.default_rng(1), 0
    positions = random_cache(random)
    write_pc2(tmp_path / "a.pc2", [positions], *positions.shape[:2])
    whole = (tmp_path / "a.pc2").read_bytes()
    for length in [*range(40), *random.integers(40, len(whole), 40)]:
        (tmp_path / "cut.pc2").write_bytes(whole[:length])
        with pytest.raises(FacewrightError, match=r"empty|not a PC2|cut off"):
            read_pc2(tmp_path / "cut.pc2")
    for trial in range(300):
        altered, path = bytearray(whole), tmp_path / f"{trial}.pc2"
        altered[random.integers(32)] = random.integers(256)
        path.write_bytes(altered)
        try:
            assert 0 < read_pc2(path).positions.nbytes <= len(whole) - 32
        except FacewrightError:
            refused += 1
    assert 100 < refused < 300


def test_a_newer_version_is_refused(tmp_path):
    (tmp_path / "a.pc2").write_bytes(b"POINTCACHE2\0" + struct.pack("<iiffi", 2, 1, 0, 1, 1))
    with pytest.raises(FacewrightError, match="version 2"):
        read_pc2(tmp_path / "a.pc2")


@pytest.mark.parametrize(
    ("block", "message"),
    [
        (np.zeros((1, 4, 3)), "2 samples were promised, and 1 came"),
        (np.zeros((3, 4, 3)), "2 samples were promised, and 3 came"),
        (np.zeros((2, 5, 3)), "does not have 4 vertices"),
        (np.full((2, 4, 3), np.nan), "not a number"),
        (np.full((2, 4, 3), 1e300), "not a number"),
    ],
)
def test_a_failed_write_keeps_the_old_file(tmp_path, block, message):
    (tmp_path / "a.pc2").write_text("old")
    with pytest.raises(FacewrightError, match=message):
        write_pc2(tmp_path / "a.pc2", [block], 2, 4)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_blenders_mesh_cache_plays_it(tmp_path, toy_face, world_vertices):
    positions = np.random.default_rng(2).normal(size=(5, 8, 3))
    write_pc2(tmp_path / "a.pc2", [positions], 5, 8)
    box = toy_face()
    player = box.modifiers.new("Cache", "MESH_CACHE")
    player.cache_format, player.filepath = "PC2", str(tmp_path / "a.pc2")
    for frame, expected in enumerate(positions):
        np.testing.assert_allclose(world_vertices(box, frame=frame), expected, atol=1e-6)
