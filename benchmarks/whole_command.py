"""`facewright solve` on long, dirty, simulated takes, against SciPy's per-frame BVLS alone.

The command is a new process that reads the rig and a C3D, binds, cleans, solves and writes a CSV.
BVLS gets clean, stabilized markers at their true places. Both run on one thread.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from ..core.rig.face_rig import FaceRig
from ..formats.c3d import write_c3d
from ..formats.curves_csv import read_curves
from ..formats.rig_file import write_rig
from .linear_solve import solve_with_bvls
from .marker_problems import linear_problem
from .reference_data import ict_rig
from .simulated_stranger import simulate_stranger, surface_error
from .timing import at_least, at_most, peak_bytes

_FRAMES, _MARKERS, _RATE = 20_000, 150, 60.0


def run_command(rig: FaceRig, frames: int, folder: Path, repeats: int) -> tuple[float, float]:
    """Return the command's best time in seconds and its peak memory in gigabytes."""
    stranger = simulate_stranger(rig, _MARKERS, seed=0, frames=frames, rate=_RATE)
    take, rig_file, curves = folder / "take.c3d", folder / "rig.npz", folder / "curves.csv"
    write_c3d(take, stranger.take)
    write_rig(rig_file, rig)
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        gigabytes = peak_bytes(folder, "solve", take, "--rig", rig_file, "-o", curves) / 1e9
        seconds.append(time.perf_counter() - began)
    error = surface_error(rig, read_curves(curves).values, stranger.controls)
    print(
        f"  {frames:,} frames: {min(seconds):.1f} s, {gigabytes:.2f} GB, "
        f"surface error {1000 * error:.2f} mm"
    )
    return min(seconds), gigabytes


def main() -> int:
    """Print the figures; return 1 if a target is missed."""
    rig, problem = ict_rig(arkit_only=True), linear_problem()
    print(f"ICT head: {len(rig.controls)} controls, {_MARKERS} simulated markers")
    with threadpool_limits(1):
        began = time.perf_counter()
        solve_with_bvls(problem, np.resize(problem.targets, (_FRAMES, problem.targets.shape[1])))
        bvls = time.perf_counter() - began
    print(f"  BVLS alone on {_FRAMES:,} frames: {bvls:.1f} s")
    with tempfile.TemporaryDirectory() as folder:
        usual, _ = run_command(rig, _FRAMES, Path(folder), repeats=3)
        longer, gigabytes = run_command(rig, 10 * _FRAMES, Path(folder), repeats=1)
    met = [
        at_least("times as fast as BVLS alone", bvls / usual, 5),
        at_most("ten times the frames, times as long", longer / usual, 10),
        at_most("its peak memory, GB", gigabytes, 2),
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
