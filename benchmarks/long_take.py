"""The peak memory of `facewright batch` as a simulated take grows, and its windows' joins.

Pass the longest take's frames as an argument for another length.
"""

import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np

from ..core.markers.take import MarkerTake
from ..core.rig.face_rig import FaceRig
from ..core.solve import windows
from ..core.solve.workflow import solve_take
from ..formats.c3d import read_c3d, write_c3d
from ..formats.curves_csv import read_curves
from ..formats.rig_file import write_rig
from .reference_data import ict_rig
from .simulated_stranger import simulate_stranger
from .timing import at_most, peak_bytes

_MARKERS, _RATE = 150, 60.0
_LAP, _SHORT, _LONG = 9_000, 50_000, 200_000  # frames


def lengthened(take: MarkerTake, frames: int) -> MarkerTake:
    """Return the take played forward and backward until it is this long."""
    there = np.arange(take.frame_count)
    rows = np.resize(np.concatenate([there, there[::-1]]), frames)
    return replace(take, positions=take.positions[rows], status=take.status[rows])


def peak_megabytes(folder: Path, take: MarkerTake) -> float:
    name = f"take{take.frame_count}"
    write_c3d(folder / f"{name}.c3d", take)
    peak = peak_bytes(folder, "batch", f"{name}.c3d", "--rig", "rig.npz", "--out", name) / 1e6
    print(f"  {take.frame_count:,} frames of {len(take.names)} markers: {peak:.0f} MB at the peak")
    return peak


def join_errors(folder: Path, rig: FaceRig) -> tuple[float, float]:
    """Return how far the batch's controls are from one whole solve: by the joins, and anywhere."""
    name = f"take{_SHORT}"
    joined = read_curves(folder / name / f"{name}.csv").values
    with patch.object(windows, "WINDOW_FRAMES", _SHORT):
        whole = solve_take(rig, read_c3d(folder / f"{name}.c3d")).curves.values
    differences = np.abs(joined - whole)
    joins = np.arange(windows.WINDOW_FRAMES, _SHORT, windows.WINDOW_FRAMES)
    return differences[joins[:, None] + np.arange(-60, 60)].max(), differences.max()


def main() -> int:
    if sys.platform == "win32":
        print("Skipped: a child's peak memory is read with getrusage, which Windows lacks.")
        return 0
    rig = ict_rig(arkit_only=True)
    lap = simulate_stranger(rig, _MARKERS, seed=0, frames=_LAP, rate=_RATE).take
    longest = int(sys.argv[1]) if sys.argv[1:] else _LONG
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_rig(folder / "rig.npz", rig)
        short, long = (peak_megabytes(folder, lengthened(lap, n)) for n in (_SHORT, longest))
        at_joins, anywhere = join_errors(folder, rig)
    print(f"  Largest difference from the whole solve, anywhere: {anywhere:.2g}")
    met = [
        at_most("Peak memory, longest over shortest", long / short, 1.25),
        at_most("Difference within a second of a join", at_joins, 0.005),
    ]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
