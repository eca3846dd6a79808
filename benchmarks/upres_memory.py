"""The peak memory of `facewright upres` on 10,000 frames of the whole ICT head (3.2 GB)."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ..formats.c3d import write_c3d
from ..formats.pc2 import read_pc2
from .reference_data import live_link_controls
from .simulated_actor import (
    ICT_FACE_VERTICES,
    ict_actor,
    marker_places,
    simulate_scans,
    simulate_take,
)
from .upres_accuracy import UNIT, train, write_scans

FRAMES, TARGET = 10_000, 2e9  # bytes


def main() -> int:
    if sys.platform == "win32":
        print("Skipped: a child's peak memory is read with wait4, which Windows lacks.")
        return 0
    actor = ict_actor()
    places, source = marker_places(actor), live_link_controls(actor.rig)
    controls = np.resize(np.vstack([source, source[::-1]]), (FRAMES, source.shape[1]))
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_scans(folder, simulate_scans(actor).scans)
        write_c3d(folder / "layout.c3d", simulate_take(actor, places, source, 0))
        write_c3d(folder / "take.c3d", simulate_take(actor, places, controls, 1, shuffled=True))
        train(folder)
        command = ["-m", "facewright", "upres", "take.c3d", "--model", "model.npz", "-o", "out.pc2"]
        with subprocess.Popen([sys.executable, *command], cwd=folder) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            return 1
        cache = read_pc2(folder / "out.pc2").positions
        shape, last = cache.shape, UNIT * cache[-1, :ICT_FACE_VERTICES]
        del cache
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    error = np.linalg.norm(
        last - actor.pose(controls[-1:], slice(ICT_FACE_VERTICES)), axis=2
    ).mean()
    print(
        f"{shape[0]:,} frames of {shape[1]:,} vertices: {peak / 1e9:.2f} GB at the peak (target "
        f"{TARGET / 1e9:g}), {usage.ru_utime + usage.ru_stime:.0f} s of CPU; the last frame is "
        f"{1000 * error:.2f} mm from the truth"
    )
    return int(peak >= TARGET or shape[0] != FRAMES or error > 1e-3)


if __name__ == "__main__":
    sys.exit(main())
