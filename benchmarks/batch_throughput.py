"""`facewright batch` on an hour of simulated 25-second takes: 60 Hz, 150 markers, a saved binding.

Every run is a new process, timed by the clock from its start to its end, with its report. The bare
solves are one process that reads each take, solves it and writes its curves, on one thread. A
shared machine's speed wanders over minutes, so one worker and two take turns and each keeps its
best time. That is too rough for the few percent that the batch adds. For those, the bare solves and
a batch share one core at the same time and their processor times are compared; whatever time the
batch spends waiting when it runs alone is added.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..core.solve.workflow import solve_take
from ..formats.binding_file import write_binding
from ..formats.c3d import write_c3d
from ..formats.rig_file import write_rig
from .reference_data import ict_rig
from .simulated_stranger import simulate_stranger
from .timing import COMMAND_ENVIRONMENT, at_least, at_most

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


class Seconds(NamedTuple):
    clock: float
    processor: float


def timed(folder: Path, runs: Mapping[str, Sequence[str]]) -> list[Seconds]:
    """Run Python with each label's arguments. Several share one core, and so its changing speed."""
    began, times = time.perf_counter(), []
    processes = {
        label: subprocess.Popen(
            [sys.executable, *arguments],
            cwd=folder,
            env=COMMAND_ENVIRONMENT,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        for label, arguments in runs.items()
    }
    if len(runs) > 1 and sys.platform == "linux":
        for process in processes.values():
            os.sched_setaffinity(process.pid, {max(os.sched_getaffinity(0))})
    for label, process in processes.items():
        before = os.times()
        if process.wait():
            raise subprocess.CalledProcessError(process.returncode, process.args)
        clock, after = time.perf_counter() - began, os.times()
        user, system = after[2] - before[2], after[3] - before[3]
        print(f"  {label:<44}{clock:>10.2f} s (user {user:.2f}, system {system:.2f})", flush=True)
        times.append(Seconds(clock, user + system))
    return times


def batch_line(out: str, workers: int, pictures: int = 0) -> list[str]:
    line = f"-m facewright batch takes --rig rig.npz --binding actor.json --out {out}"
    return f"{line} --workers {workers} --pictures {pictures}".split()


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

        def batch(label: str, out: str, workers: int, pictures: int = 0) -> Seconds:
            return timed(folder, {label: batch_line(out, workers, pictures)})[0]

        together = {
            "bare solves, sharing a core": ["-c", _BARE],
            "with a batch": batch_line("one", 1),
        }
        bare, beside = timed(folder, together)
        turns = []
        for _ in range(options.rounds):
            for out in ("one", "two"):
                shutil.rmtree(folder / out, ignore_errors=True)
            turns.append((batch("one worker", "one", 1), batch("two workers", "two", 2).clock))
        one, two = min(turn[0] for turn in turns), min(turn[1] for turn in turns)
        again = batch("again, with nothing changed", "two", 2).clock
        pictured = batch("again, adding pictures of the worst ten", "two", 2, 10).clock
        pictured_again = batch("again, with those pictures", "two", 2, 10).clock
        differing = sum(
            (folder / out / table.name).read_bytes() != table.read_bytes()
            for table in (folder / "bare").iterdir()
            for out in ("one", "two")
        )
    print(f"  {'the pictures alone':<44}{pictured - again:>10.2f} s")
    added = beside.processor / bare.processor * max(one.clock / one.processor, 1) - 1
    met = [
        at_least("two workers, times as fast as one", one.clock / two, 1.7),
        at_most("added to the bare solves, %", 100 * added, 15),
        at_most("a rerun, % of the first run", 100 * max(again, pictured_again) / two, 5),
        at_least("hours of capture per hour", capture / two, 32),
        at_most("tables that differ from the bare solves'", differing, 0),
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
