"""Timing solvers side by side, and judging the figures against their targets."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from threadpoolctl import threadpool_limits

from ..core.arrays import Floats

# The parent's own peak would be inherited by a forked child, so a small launcher measures it.
_LAUNCHER = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)
# One thread, and cached bytecode as in any install: a command would otherwise compile SciPy.
COMMAND_ENVIRONMENT = os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": ""}


@dataclass(frozen=True)
class Timed:
    """A solver's answer, with a row for each frame, and its best time."""

    answer: Floats
    seconds: float

    @property
    def rate(self) -> float:
        """Frames per second."""
        return len(self.answer) / self.seconds


def time_solvers(solvers: Mapping[str, Callable[[], Floats]], repeats: int) -> dict[str, Timed]:
    """Print and return each solver's best processor time on one thread.

    The solvers take turns, so that a change in the machine's load reaches them all.
    """
    best: dict[str, Timed] = {}
    with threadpool_limits(1):
        for _ in range(repeats):
            for name, solver in solvers.items():
                began = time.process_time()
                timed = Timed(solver(), time.process_time() - began)
                if name not in best or timed.seconds < best[name].seconds:
                    best[name] = timed
    for name, timed in best.items():
        print(f"  {name:<44}{timed.rate:>12,.0f} frames/s")
    return best


def peak_bytes(folder: Path, *arguments: object) -> int:
    """Run a command of ours in the folder, on one thread, and return its peak memory."""
    command = [sys.executable, "-m", "facewright", *map(str, arguments)]
    printed = subprocess.check_output(
        [sys.executable, "-c", _LAUNCHER, *command],
        cwd=folder,
        env=COMMAND_ENVIRONMENT,
    )
    return int(printed.split()[-1]) * (1 if sys.platform == "darwin" else 1024)


def at_least(label: str, figure: float, target: float) -> bool:
    """Print a figure beside its target, and return whether it reaches it."""
    return _verdict(label, figure, f"at least {target:g}", figure >= target)


def at_most(label: str, figure: float, target: float) -> bool:
    """Print a figure beside its limit, and return whether it stays within it."""
    return _verdict(label, figure, f"at most {target:g}", figure <= target)


def _verdict(label: str, figure: float, target: str, met: bool) -> bool:
    print(f"  {label:<44}{figure:>12.4g} {'met' if met else 'MISSED'} ({target})")
    return bool(met)
