"""`facewright batch` on an hour of simulated 25-second takes: 60 Hz, 150 markers, a saved binding.

Every run is a new process, timed by the clock from its start to its end, with its report. The bare
solves are one process that reads each take, solves it and writes its curves, on one thread. A
shared machine's speed wanders over minutes, so the three long runs take turns and each keeps its
best time.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from ..core.solve.workflow import solve_take
from ..formats.binding_file import write_binding
from ..formats.c3d import write_c3d
from ..formats.rig_file import write_rig
from .reference_data import ict_rig
from .simulated_stranger import simulate_stranger
from .timing import at_least, at_most

_FRAMES, _MARKERS, _RATE = 1500, 150, 60.0
_BARE = """
import pathlib
from facewright.core.solve.workflow import SolveInputs, solve_take
from facewright.formats import binding_file, curves_csv, rig_file, takes
rig, inputs = rig_file.read_rig("rig.npz"), SolveInputs(binding_file.read_binding("actor.json"))
pathlib.Path("bare").mkdir()
for path in sorted(pathlib.Path("takes").iterdir()):
    result = solve_take(rig, takes.read_take(path), inputs=inputs)
    curves_csv.write_curves(f"bare/{path.stem}.csv", result.curves)
"""


def write_shoot(folder: Path, count: int) -> None:
    """Cut one long recording into takes, so that no two are alike."""
    rig = ict_rig(arkit_only=True)
    whole = simulate_stranger(rig, _MARKERS, seed=0, frames=count * _FRAMES, rate=_RATE).take
    (folder / "takes").mkdir()
    write_rig(folder / "rig.npz", rig)
    for index in range(count):
        rows = slice(index * _FRAMES, (index + 1) * _FRAMES)
        take = replace(whole, positions=whole.positions[rows], status=whole.status[rows])
        write_c3d(folder / "takes" / f"take_{index:04d}.c3d", take)
        if not index:
            write_binding(folder / "actor.json", solve_take(rig, take).binding)


def timed(label: str, folder: Path, *arguments: str) -> float:
    began, before = time.perf_counter(), os.times()
    subprocess.run(
        [sys.executable, *arguments],
        cwd=folder,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        check=True,
    )
    seconds, after = time.perf_counter() - began, os.times()
    processor = sum(after[2:4]) - sum(before[2:4])
    print(f"  {label:<44}{seconds:>10.2f} s ({processor:.2f} s of processor time)", flush=True)
    return seconds


def main() -> int:
    """Print the figures; return 1 if a target is missed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--takes", type=int, default=144)
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    count = options.takes
    capture = count * _FRAMES / _RATE
    print(f"{count} simulated takes, {capture / 3600:.2f} hours, on the ICT head")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_shoot(folder, count)

        def batch(label: str, out: str, *options: str) -> float:
            line = "-m", "facewright", "batch", "takes", "--rig", "rig.npz", "--out", out
            return timed(label, folder, *line, "--binding", "actor.json", *options)

        plain = "--pictures", "0"
        bare = one = two = float("inf")
        for _ in range(options.rounds):
            for out in ("bare", "one", "two"):
                shutil.rmtree(folder / out, ignore_errors=True)
            bare = min(bare, timed("bare solves", folder, "-c", _BARE))
            one = min(one, batch("one worker", "one", "--workers", "1", *plain))
            two = min(two, batch("two workers", "two", "--workers", "2", *plain))
        again = batch("again, with nothing changed", "two", "--workers", "2", *plain)
        pictured = batch("again, adding pictures of the worst ten", "two", "--workers", "2")
        pictured_again = batch("again, with those pictures", "two", "--workers", "2")
        differing = sum(
            (folder / out / table.name).read_bytes() != table.read_bytes()
            for table in (folder / "bare").iterdir()
            for out in ("one", "two")
        )
    print(f"  {'the pictures alone':<44}{pictured - again:>10.2f} s")
    met = [
        at_least("two workers, times as fast as one", one / two, 1.7),
        at_most("added to the bare solves, %", 100 * (one / bare - 1), 15),
        at_most("a rerun, % of the first run", 100 * max(again, pictured_again) / two, 5),
        at_least("hours of capture per hour", capture / two, 32),
        at_most("tables that differ from the bare solves'", differing, 0),
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
