"""Reading a long, simulated C3D, against the `c3d` and `ezc3d` packages.

Each reader must give all its positions as one array. `ezc3d` needs about 5 GB for this file.
"""

import sys
import tempfile
import warnings
from importlib import import_module
from pathlib import Path

import numpy as np

from ..core.arrays import Floats
from ..core.markers.take import MarkerTake
from ..formats.takes import read_take, write_take
from .timing import at_least, at_most, time_solvers

c3d, ezc3d = import_module("c3d"), import_module("ezc3d")  # neither has type information
_FRAMES, _MARKERS, _RATE, _GAPS = 70_000, 300, 120.0, 0.02


def write_simulated(path: Path) -> None:
    random = np.random.default_rng(0)
    positions = random.random((_FRAMES, _MARKERS, 3), np.float32) + np.float32(0.5)
    positions[random.random((_FRAMES, _MARKERS), np.float32) < _GAPS] = np.nan
    write_take(path, MarkerTake.measured([f"m{n}" for n in range(_MARKERS)], positions, _RATE))


def read_with_c3d(path: Path) -> Floats:
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        reader = c3d.Reader(file)
        positions = np.empty((reader.frame_count, reader.point_used, 3), np.float32)
        for row, (_, points, _) in enumerate(reader.read_frames(copy=False)):
            positions[row] = points[:, :3]
            positions[row, points[:, 3] < 0] = np.nan
    return positions


def read_with_ezc3d(path: Path) -> Floats:
    positions: Floats = ezc3d.c3d(str(path))["data"]["points"][:3].T
    return positions


def main() -> int:
    print(f"{_FRAMES:,} simulated frames of {_MARKERS} markers")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "long.c3d"
        write_simulated(path)
        readers = {"ours": lambda: read_take(path).positions, "c3d": lambda: read_with_c3d(path)}
        timed = time_solvers(readers, repeats=3)
        timed |= time_solvers({"ezc3d": lambda: read_with_ezc3d(path)}, repeats=1)
    ours = timed["ours"]
    met = [at_least("frames that we read", len(ours.answer), _FRAMES)]
    for name, target in (("c3d", 10), ("ezc3d", 1)):
        theirs = timed[name].answer
        # Compared by frames a second, since a reader may stop at frame 65,535.
        met.append(at_least(f"times as fast as {name}", ours.rate / timed[name].rate, target))
        apart = np.nan_to_num(ours.answer[: len(theirs) : 7] * 1000) - np.nan_to_num(theirs[::7])
        label = f"mm from {name}, in its {len(theirs):,} frames"
        met.append(at_most(label, float(np.abs(apart).max()), 0.001))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
