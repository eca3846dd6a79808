"""Whether the report finds faults planted in real takes, and what it costs for a whole shoot."""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..core.markers.take import MarkerTake
from ..core.rig.face_rig import FaceRig
from ..core.solve.diagnostics import diagnose
from ..core.solve.workflow import SolveInputs, solve_take
from ..pipeline.batch.report import FIGURES, PAGE, write_report
from ..pipeline.batch.report_ranking import judge
from ..pipeline.batch.run_record import NodeRecord, RunRecord, TakeRecord
from ..pipeline.batch.tasks import Plan, TakePlan, Task
from .planted_faults import PLANTINGS, plant
from .real_takes import REAL_TAKES
from .reference_data import ict_rig
from .timing import at_least, at_most


def measured_take(name: str, figures: dict[str, Any], **labels: str) -> TakeRecord:
    """Return the record of a take whose report stage gave these figures."""
    plan = TakePlan(name, (Path(f"{name}.c3d"),), labels, (Task("report", "report"),))
    key = str(hash(json.dumps(figures["figures"])))
    return TakeRecord(
        plan, {"report": NodeRecord("report", "report", key, Path(), True, 0, "", figures)}
    )


def run_of(out: Path, takes: Sequence[TakeRecord]) -> RunRecord:
    out.mkdir(exist_ok=True)
    return RunRecord(Plan(out, tuple(take.take for take in takes)), tuple(takes))


def _planted(rig: FaceRig, take: MarkerTake, seeds: int) -> tuple[list[bool], list[dict[str, Any]]]:
    """Judge by the fixed limits alone, as in a run too small to know what is usual."""
    sound = solve_take(rig, take)
    base, false_alarms = judge(diagnose(rig, take, sound).to_json(), {})
    above = named = 0
    measured, solving, measuring = [], 0.0, 0.0
    for fault, planting in PLANTINGS.items():
        for seed in range(seeds):
            spoiled, marker = plant(fault, take, sound.binding, seed)
            start = time.process_time()
            result = solve_take(rig, spoiled, inputs=SolveInputs(sound.binding))
            middle = time.process_time()
            measured.append(diagnose(rig, spoiled, result).to_json())
            solving, measuring = solving + middle - start, measuring + time.process_time() - middle
            score, faults = judge(measured[-1], {})
            above += bool(faults) and score > base
            if planting.is_among(faults, marker):
                named += 1
            else:
                print(f"  not named: {fault} ({marker}); found {[f['text'] for f in faults]}")
    met = [
        at_most("faults found in the take as it is", len(false_alarms), 0),
        at_least(
            f"share of {len(measured)} planted that rank above it", above / len(measured), 0.9
        ),
        at_least("share that are named", named / len(measured), 0.9),
        at_most("time to diagnose over time to solve", measuring / solving, 0.1),
    ]
    return met, measured


def _shoot(measured: Sequence[dict[str, Any]], count: int) -> bool:
    takes = [measured_take(f"take{n}", measured[n % len(measured)]) for n in range(count)]
    with tempfile.TemporaryDirectory() as folder:
        record, seconds = run_of(Path(folder), takes), []
        for _ in range(2):
            start = time.process_time()
            write_report(record, pictures=0)
            seconds.append(time.process_time() - start)
        page, figures = ((Path(folder) / name).stat().st_size / 1e6 for name in (PAGE, FIGURES))
    print(f"{count} takes: {seconds[0]:.1f} s, a page of {page:.1f} MB, {figures:.1f} MB of JSON")
    return at_most("time with nothing changed over the first", seconds[1] / seconds[0], 0.05)


def main() -> int:
    """Print the figures; return 1 if a target is missed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--takes", type=int, default=4500)
    arguments, rig = parser.parse_args(), ict_rig()
    met, measured = [], []
    for real in REAL_TAKES:
        print(f"{real.file} on the ICT head")
        verdicts, figures = _planted(rig, real.read(), arguments.seeds)
        met += verdicts
        measured += figures
    met.append(_shoot(measured, arguments.takes))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
