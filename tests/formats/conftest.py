import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.markers.take import MarkerTake


@pytest.fixture(scope="session")
def random_take():
    def make(frames=12, markers=4, seed=0, rate=60.0, gaps=0.15, names=None):
        rng = np.random.default_rng(seed)
        names = names or [f"m{index}" for index in range(markers)]
        positions = rng.uniform(-2, 2, (frames, len(names), 3))
        hidden = rng.random(positions.shape[:2]) < gaps
        hidden[0, 0] = False
        positions[hidden] = np.nan
        return MarkerTake.measured(names, positions, rate)

    return make


@pytest.fixture(scope="session")
def assert_same_take():
    def check(found, expected, metres=1e-6):
        assert found.names == expected.names
        assert found.rate == pytest.approx(expected.rate, rel=1e-7)
        assert found.positions.dtype == np.float32
        np.testing.assert_array_equal(found.status, expected.status)
        np.testing.assert_allclose(found.positions, expected.positions, rtol=0, atol=metres)

    return check


@pytest.fixture
def count_refusals():
    """Damage a file in seeded ways. Reading it may succeed, but may fail only with our error."""

    def count(path, read, trials=300, within=None):
        original, rng, refused = path.read_bytes(), np.random.default_rng(7), 0
        likely = list(b'\0\xff\x80\t\n ,;"-.e09[]{}/')
        for _ in range(trials):
            data = bytearray(original)
            for at in rng.integers(0, within or len(data), rng.integers(1, 5)):
                byte = bytes([rng.choice(likely) if rng.random() < 0.6 else rng.integers(256)])
                change = rng.choice(["replace", "insert", "delete"], p=[0.8, 0.1, 0.1])
                data[at : at + int(change != "insert")] = b"" if change == "delete" else byte
            if rng.random() < 0.2:
                del data[rng.integers(len(data)) :]
            path.write_bytes(data)
            try:
                read(path)
            except FacewrightError as error:
                assert path.name in str(error)
                refused += 1
        return refused

    return count


@pytest.fixture
def saved(tmp_path):
    """Write text, with its line ends as they are, or bytes, and return the file's path."""

    def save(content, name="take.txt"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save
