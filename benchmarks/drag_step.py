"""One drag step with ten pins, against SciPy's BVLS on the same problem.

The baseline gets the step's first bounded least-squares problem ready-made, and only its solver
is timed. Our time is that of whole steps along a drag, later stages included.
"""

import sys
import time
from dataclasses import replace
from unittest.mock import patch

import numpy as np
from scipy.optimize import lsq_linear
from scipy.spatial import cKDTree
from threadpoolctl import threadpool_limits

from ..core.arrays import Floats
from ..core.geometry.surface_points import SurfacePoints
from ..core.rig.face_rig import Control, FaceRig
from ..core.rig.handles import key_handles
from ..core.solve.drag.dual import Program
from ..core.solve.drag.solver import Drag
from .marker_problems import nonlinear_problem, spread_vertices
from .reference_data import ict_rig
from .timing import at_least, at_most

_PINS = (
    *("Lip Corner R", "Chin", "Cheek R", "Lower Lid R"),
    *(f"{name} {side}" for name in ("Upper Lid", "Inner Brow", "Outer Brow") for side in "LR"),
)
_STEPS, _COMPARED_EVERY = 120, 12
_SCREEN = np.eye(3)[:2]


def large_rigs(ict: FaceRig, samples: int = 300) -> dict[str, FaceRig]:
    """Return two simulated rigs of 600 shapes. Each vertex moves as its nearest sample does."""
    problem = nonlinear_problem(markers=samples)
    positions = ict.neutral.positions
    nearest = cKDTree(positions[spread_vertices(ict, samples)]).query(positions)[1]
    deltas = (problem.basis / 1000).astype(np.float32).reshape(600, -1, 3).take(nearest, axis=1)
    names = tuple(f"shape{index}" for index in range(len(deltas)))
    controls = tuple(Control(name) for name in names[: len(problem.ridge)])
    return {
        "600 sliders (simulated)": FaceRig.linear(ict.neutral, names, deltas),
        "150 controls and 450 correctives (simulated)": FaceRig(
            ict.neutral, names, deltas, controls, problem.rules
        ),
    }


def by_bvls(program: Program) -> tuple[Floats, float]:
    """Return BVLS's answer to the program, and the seconds that it took."""
    weights = program.compliance**-0.5
    # Unknowns that reach no row stay at their bounds; a careful user would leave them out.
    used = program.effects.any(axis=1)
    matrix = np.vstack([(program.effects[used] * weights).T, np.eye(used.sum())])
    goal = np.concatenate([program.target * weights, program.wish[used]])
    answer = np.clip(program.wish, program.lower, program.upper)
    began = time.process_time()
    answer[used] = lsq_linear(
        matrix, goal, (program.lower[used], program.upper[used]), method="bvls"
    ).x
    return answer, time.process_time() - began


def by_textbook(rig: FaceRig, start: Floats, points: list[SurfacePoints], path: Floats) -> float:
    """Return BVLS's seconds a step on an easier problem: a damped fit of the plain shapes alone."""
    count = len(start)
    moved = np.hstack([each.sample(rig.deltas[:count]).reshape(count, -1) for each in points])
    matrix = np.vstack([1000 * np.delete(moved.T, 2, axis=0), 0.1 * np.eye(count)])
    began = time.process_time()
    for displacement in path:
        goal = np.concatenate([1000 * displacement[:2], np.zeros(len(matrix) - 2)])
        lsq_linear(matrix, goal, (-start, 1 - start), method="bvls")
    return (time.process_time() - began) / len(path)


def first_program(drag: Drag, displacement: Floats) -> tuple[Program, Floats]:
    """Return the first program of a step, with the answer that the step got for it."""
    seen, solve = [], Program.solve

    def recorded(program: Program, guess: Floats) -> tuple[Floats, Floats, Floats]:
        result = solve(program, guess)
        seen.append((program, result[0]))
        return result

    with patch.object(Program, "solve", recorded):
        drag.step(displacement, _SCREEN)
    return seen[0]


def measure(rig: FaceRig, handles: dict[str, int]) -> bool:
    """Swing a lip corner up, out and back with depth free, from a pose with a few sliders on."""
    random = np.random.default_rng(0)
    count = len(rig.controls)
    start = 0.4 * random.random(count)
    start[random.random(count) >= 0.1] = 0
    grabbed = SurfacePoints.at_vertices(np.array([handles["Lip Corner L"]]))
    pins = SurfacePoints.at_vertices(np.array([handles[name] for name in _PINS]))
    angles = np.linspace(0, np.pi, _STEPS + 2)[1:-1]
    turn = 0.3 + angles / 3
    path = 0.008 * np.sin(angles)[:, None] * np.column_stack([np.cos(turn), np.sin(turn), 0 * turn])

    rig = replace(rig)  # nothing is known of it yet
    making = []
    for _ in range(2):
        began = time.process_time()
        Drag(rig, start, grabbed, pins)
        making.append(time.process_time() - began)

    def seconds(path: Floats) -> float:
        drag = Drag(rig, start, grabbed, pins)
        began = time.process_time()
        for displacement in path:
            drag.step(displacement, _SCREEN)
        return (time.process_time() - began) / len(path)

    drag = Drag(rig, start, grabbed, pins)
    steps = [drag.step(displacement, _SCREEN) for displacement in path]
    compared = path[_COMPARED_EVERY // 2 :: _COMPARED_EVERY]
    programs = [first_program(drag, displacement) for displacement in compared]
    ours, theirs = [], []
    for _ in range(3):
        ours.append(seconds(path))
        answers, times = zip(*(by_bvls(program) for program, _ in programs), strict=True)
        theirs.append(float(np.mean(times)))
    for label, figure in {
        "making the rig's first drag": making[0],
        "making a later drag": making[1],
        "BVLS": min(theirs),
        "BVLS on a plain damped fit": by_textbook(rig, start, [grabbed, pins], compared),
        "a step": min(ours),
        "a step of a drag five times as long": seconds(5 * path),
        "one step from the start": float(np.mean([seconds(end[None]) for end in compared])),
    }.items():
        print(f"  {label:<44}{1000 * figure:>12.3f} ms")
    apart = max(np.abs(a - b).max() for a, (_, b) in zip(answers, programs, strict=True))
    verdicts = [
        at_least("times as fast as BVLS", min(theirs) / min(ours), 5),
        at_most("largest difference of the answers", apart, 1e-4),
        at_most("worst miss, mm", 1000 * max(step.miss for step in steps), 0.1),
        at_most("worst pin, mm", 1000 * max(step.pin_miss for step in steps), 0.1),
    ]
    return all(verdicts)


def main() -> bool:
    ict = ict_rig()
    handles = key_handles(ict)
    verdicts = []
    with threadpool_limits(1):
        for name, rig in {"ICT head": ict, **large_rigs(ict)}.items():
            print(name)
            verdicts.append(measure(rig, handles))
    return all(verdicts)


if __name__ == "__main__":
    sys.exit(not main())
