"""Half-second transitions on real Live Link frames that training never saw.

The range-of-motion take is cut into 20 blocks before anything else is done with it. Every fifth,
from the third, is for testing. The model's design and defaults were chosen on other blocks, which
`--validation` scores without touching those.
"""

import argparse
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ..core.arrays import Floats
from ..core.motion.harness.scenarios import Batch, batch_of, every_gap
from ..core.motion.transitions.blends import Ends, hermite_blend, linear_blend, settled
from ..core.motion.transitions.model import TransitionModel
from ..core.motion.transitions.recordings import FaceRecordings, face_recordings
from ..core.motion.transitions.settings import RATE, TransitionSettings
from ..core.motion.transitions.training import train_transitions_steps
from ..core.progress import finish
from ..core.rig.curves import ControlCurves
from ..formats.captured import read_capture
from .reference_data import DATA, SCAN_SESSION, UNSEEN_TAKE
from .timing import at_least

BLOCKS, FOLDS, TEST_FOLD, VALIDATION_FOLDS = 20, 5, 2, (0, 4)
STEPS, TARGET = 15, 20.0
_SHARES = np.linspace(0, 1, STEPS + 1)
_HERMITE = "Hermite, velocity over one frame"


def recorded_blocks() -> list[ControlCurves]:
    """Return the take's own rows, 30 a second, with nothing interpolated."""
    take = read_capture(DATA / "curves" / SCAN_SESSION).curves
    return [
        ControlCurves(take.names, np.arange(len(rows)) / RATE, rows)
        for rows in np.array_split(take.values, BLOCKS)
    ]


def baselines(batch: Batch, limits: Floats) -> dict[str, Floats]:
    """Every blend sees the model's six frames, and is kept within the limits as the model is."""
    ends = Ends.between(batch.lead, batch.tail, STEPS / RATE)

    def blended(blend: Callable[[Ends, Floats], Floats], frames_on: float = 0.0) -> Floats:
        lead = frames_on / RATE
        moved = ends._replace(
            start_velocity=ends.start_velocity + lead * ends.start_acceleration,
            target_velocity=ends.target_velocity - lead * ends.target_acceleration,
        )
        return settled(blend(moved, _SHARES), ends, _SHARES, limits)

    return {
        "linear": blended(linear_blend),
        _HERMITE: blended(hermite_blend),
        "Hermite, velocity over two frames": blended(hermite_blend, -0.5),
        "Hermite, second-order velocity": blended(hermite_blend, 0.5),
        "quintic Hermite, with accelerations": blended(quintic_blend),
    }


def quintic_blend(ends: Ends, shares: Floats) -> Floats:
    """Return the cubic, bent so that it also has both ends' accelerations."""
    u, time = shares[:, None], ends.duration[:, None]
    move = 6 * (ends.target - ends.start)
    leaving, landing = time * ends.start_velocity, time * ends.target_velocity
    first = time**2 * ends.start_acceleration - (move - 4 * leaving - 2 * landing)
    last = time**2 * ends.target_acceleration + (move - 2 * leaving - 4 * landing)
    bend = first[:, None] * (1 - u) + last[:, None] * u
    return hermite_blend(ends, shares) + (u * (1 - u)) ** 2 / 2 * bend


def steady(batch: Batch) -> Batch:
    """Return the requests with only a pose and a velocity at each end."""
    lead, tail = batch.lead.copy(), batch.tail.copy()
    lead[:, 0], tail[:, 2] = 2 * lead[:, 1] - lead[:, 2], 2 * tail[:, 1] - tail[:, 0]
    return replace(batch, lead=lead, tail=tail)


def toward_rest(batch: Batch) -> Batch:
    """Return the requests as `next_pose` gets them, with nothing known beyond the target."""
    return replace(steady(batch), tail=np.repeat(batch.tail[:, :1], 3, axis=1))


def compare(title: str, model: TransitionModel, unseen: FaceRecordings) -> float:
    """Print each method's errors, and return the percentage of RMS error that the model saves."""
    batch = batch_of(unseen, every_gap(unseen, STEPS))
    rivals, attempt = baselines(batch, unseen.limits), unseen.method(model)(batch)
    paths = {**rivals, "plain blend": unseen.method(None)(batch).paths, "model": attempt.paths}
    paths["model, without the accelerations"] = unseen.method(model)(steady(batch)).paths
    blind = toward_rest(batch)
    paths["model, without the target's velocity"] = unseen.method(model)(blind).paths
    paths["Hermite, without it"] = baselines(blind, unseen.limits)[_HERMITE]
    print(
        f"{title}: {len(batch.scenarios)} gaps, {np.mean(np.asarray(attempt.covered)):.0%} covered"
    )
    print(f"  {'':<36}{'RMS':>10}{'per frame':>10}{'absolute':>10}")
    errors = {}
    for name, path in paths.items():
        miss = (path - batch.recorded)[:, 1:-1]
        errors[name] = np.array(
            [np.sqrt((miss**2).mean()), np.linalg.norm(miss, axis=2).mean(), np.abs(miss).mean()]
        )
        print(f"  {name:<36}" + "".join(f"{each:>10.4f}" for each in errors[name]))
    saved = 100 * (1 - errors["model"] / np.min([errors[name] for name in rivals], axis=0))
    print(f"  {'% less than the best blend':<36}" + "".join(f"{each:>10.1f}" for each in saved))
    bare = errors["model, without the target's velocity"]
    gain = 100 * (1 - bare / np.minimum(errors["linear"], errors["Hermite, without it"]))
    print(f"  {'the same, toward a bare pose':<36}" + "".join(f"{each:>10.1f}" for each in gain))
    return float(saved[0])


def trained(blocks: Sequence[ControlCurves], without: set[int], seed: int) -> TransitionModel:
    kept = [block for index, block in enumerate(blocks) if index % FOLDS not in without]
    began = time.process_time()
    model = finish(train_transitions_steps(kept, TransitionSettings(seed=seed)))
    print(f"Trained in {time.process_time() - began:.0f} s of CPU: {model.summary()}.")
    return model


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--validation", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if not DATA.is_dir():
        print("Skipped: the reference data is absent.")
        return 0
    blocks = recorded_blocks()
    if arguments.validation:
        for fold in VALIDATION_FOLDS:
            model = trained(blocks, {TEST_FOLD, fold}, arguments.seed)
            compare(f"Validation fold {fold}", model, face_recordings(blocks[fold::FOLDS]))
        return 0
    model = trained(blocks, {TEST_FOLD}, arguments.seed)
    saved = compare("Held-out blocks", model, face_recordings(blocks[TEST_FOLD::FOLDS]))
    stranger = read_capture(DATA / "curves" / UNSEEN_TAKE).curves
    compare("Another actor", model, face_recordings([stranger]))
    return 0 if at_least("% less RMS error on held-out blocks", saved, TARGET) else 1


if __name__ == "__main__":
    sys.exit(main())
