"""Processor time and added peak memory at ten times the usual size, along one axis at a time.

Name cases, or the start of their names, to run only those. Each size runs in a new process on one
thread, and neither making its input nor importing the libraries counts. A case fails if time or
memory grows over 15 times. Where a case says why its work grows faster than its size, time may grow
1.5 times as much as that work. A usual cost under 0.1 s or 20 MB counts as that much: it is noise.
"""

import argparse
import cProfile
import ctypes
import gc
import importlib
import os
import pstats
import re
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from .scaling_cases import CASES, TIMES, Case

_SLACK = 1.5
_LEAST_SECONDS, _LEAST_MEGABYTES = 0.1, 20.0
_LIBRARIES = ("cv2", "scipy.interpolate", "scipy.optimize", "scipy.signal", "scipy.sparse.linalg")
_ONE_THREAD = dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def too_fast(usual: Cost, large: Cost, work: float) -> list[str]:
    """Return which grew clearly too much: time by over `work` times, or memory by over ten."""
    allowed = {
        "time": large.seconds <= _SLACK * work * max(usual.seconds, _LEAST_SECONDS),
        "memory": large.megabytes <= _SLACK * TIMES * max(usual.megabytes, _LEAST_MEGABYTES),
    }
    return [name for name, within in allowed.items() if not within]


def _megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1000


def _measure_here(case: Case, size: int, profile: bool) -> Cost:
    job, profiler = case.prepare(size), cProfile.Profile()
    for library in _LIBRARIES:
        importlib.import_module(library)
    # Hand back what the preparation freed, and have the kernel forget its peak.
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    resident, began = _megabytes("VmRSS"), time.process_time()
    profiler.runcall(job) if profile else job()
    cost = Cost(time.process_time() - began, _megabytes("VmHWM") - resident)
    if profile:
        pstats.Stats(profiler, stream=sys.stderr).strip_dirs().sort_stats("cumtime").print_stats(45)
    return cost


def _measure(name: str, size: int, profile: bool = False) -> Cost:
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-m", f"{__package__}.scaling", name, "--size", str(size)]
        printed = subprocess.run(
            command + ["--profile"] * profile,
            cwd=folder,
            env=os.environ | _ONE_THREAD,
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        ).stdout
    return Cost(*map(float, re.findall(r"^cost (\S+) (\S+)$", printed, re.MULTILINE)[-1]))


def _compare(name: str, profile: bool) -> bool:
    case = CASES[name]
    usual, large = (_measure(name, times * case.usual, profile) for times in (1, TIMES))
    missed = too_fast(usual, large, case.work)
    cells = (
        f"{before:>8.{decimals}f}{after:>8.{decimals}f}{after / max(before, 1e-3):>6.1f}x"
        for before, after, decimals in zip(usual, large, (2, 0), strict=True)
    )
    verdict = f"MISSED: {' and '.join(missed)}" if missed else "met"
    print(f"{name:<18}{case.usual:>7,} {case.unit:<9}{''.join(cells)}  {verdict}", flush=True)
    if case.why:
        print(f"  The work grows {case.work:g} times: {case.why}")
    return not missed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--profile", action="store_true", help="also show where the time goes")
    parser.add_argument("--size", type=int, help=argparse.SUPPRESS)  # how a child is started
    arguments = parser.parse_args()
    if sys.platform != "linux":
        print("Skipped: only Linux can reset a process's peak memory.")
        return 0
    if arguments.size:
        cost = _measure_here(CASES[arguments.cases[0]], arguments.size, arguments.profile)
        print("\ncost", *cost)
        return 0
    for start in arguments.cases:
        if not any(name.startswith(start) for name in CASES):
            parser.error(f"No case is called {start}. There are: {', '.join(CASES)}.")
    print(f"{'case':<18}{'usual size':<17}{'seconds: usual, 10x':>23}{'added MB: usual, 10x':>23}")
    chosen = [name for name in CASES if name.startswith(tuple(arguments.cases) or "")]
    met = [_compare(name, arguments.profile) for name in chosen]
    return int(not all(met))


if __name__ == "__main__":
    status = main()
    sys.stdout.flush()
    os._exit(status)  # bpy 4.5 can hang in its shutdown
