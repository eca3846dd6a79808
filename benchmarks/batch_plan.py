"""Planning and preflighting a simulated shoot of 4,500 takes, against a quarter and a half of it.

The takes are links to one 25-second C3D of 150 markers. The recipe grows with the shoot: a day for
every 75 takes, a binding for each actor and day, and a table for every tenth take. Every hundredth
take is cut off, and preflight must find exactly those.
"""

import os
import shutil
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.solve.workflow import solve_take
from ..formats.binding_file import write_binding
from ..formats.c3d import write_c3d
from ..formats.recipe_file import write_recipe
from ..formats.rig_file import write_rig
from ..pipeline.batch.preflight import preflight
from ..pipeline.batch.recipe import plan_from_recipe
from .reference_data import ict_rig
from .simulated_stranger import simulate_stranger
from .timing import at_most

_COUNTS, _REPEATS = (1125, 2250, 4500), 3
_TAKES_A_DAY, _ACTORS = 75, 3
_LINEAR = 1.25  # the time a take may grow by this for four times the takes; a square gives 4


def write_originals(folder: Path) -> None:
    rig = ict_rig(arkit_only=True)
    take = simulate_stranger(rig, 150, seed=0, frames=300, rate=60.0).take
    write_rig(folder / "rig.npz", rig)
    write_binding(folder / "binding.json", solve_take(rig, take).binding)
    positions, status = np.tile(take.positions, (5, 1, 1)), np.tile(take.status, (5, 1))
    write_c3d(folder / "whole.c3d", replace(take, positions=positions, status=status))
    (folder / "cut.c3d").write_bytes((folder / "whole.c3d").read_bytes()[:100_000])


def write_shoot(folder: Path, count: int) -> tuple[Path, set[str]]:
    """Return the recipe, and the names of the takes that are cut off."""
    tables: dict[str, Any] = {}
    broken = set()
    for index in range(count):
        name = f"take{index:04d}"
        home = folder / str(count) / f"day{index // _TAKES_A_DAY}" / f"actor{index % _ACTORS}"
        if not home.exists():
            home.mkdir(parents=True)
            shutil.copy(folder / "binding.json", home)
        if index % 100 == 7:
            broken.add(name)
        original = folder / ("cut.c3d" if name in broken else "whole.c3d")
        if sys.platform == "win32":  # which allows a file 1,023 hard links
            os.symlink(original, home / f"{name}.c3d")
        else:
            os.link(original, home / f"{name}.c3d")
        if index % 10 == 0:
            tables[name] = {"frames": [0, 100 + index % 1000]}
    recipe = {
        "takes": "{day}/{actor}/*.c3d",
        "rig": "../rig.npz",
        "binding": "{day}/{actor}/binding.json",
        "actor": {f"actor{at}": {"sliders": {"smoothing": at}} for at in range(_ACTORS)},
        "take": tables,
    }
    write_recipe(path := folder / str(count) / "show.toml", recipe)
    return path, broken


def main() -> int:
    best, wrong = dict.fromkeys(_COUNTS, float("inf")), 0
    with tempfile.TemporaryDirectory() as temporary:
        write_originals(Path(temporary))
        shoots = {count: write_shoot(Path(temporary), count) for count in _COUNTS}
        for _ in range(_REPEATS):  # in turns, so that a change in load reaches every size
            for count, (recipe, broken) in shoots.items():
                began = time.process_time()
                plan = plan_from_recipe(recipe)
                problems = preflight(plan)
                best[count] = min(best[count], time.process_time() - began)
                refused = {each.take for each in problems if each.take and each.fatal}
                wrong += len(refused ^ broken) + abs(len(plan.takes) - count)
    for count, seconds in best.items():
        print(f"  {f'{count:,} takes':<44}{seconds:>10.2f} s, {1000 * seconds / count:.2f} ms each")
    fewest, most = _COUNTS[0], _COUNTS[-1]
    growth = (best[most] / most) / (best[fewest] / fewest)
    met = [
        at_most(f"time a take, {most:,} against {fewest:,}", growth, _LINEAR),
        at_most("takes judged wrongly", wrong, 0),
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
