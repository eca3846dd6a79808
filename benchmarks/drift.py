"""Real walks with 3.6 m of simulated drift, corrected against a simulated track."""

import sys
import time

import numpy as np

from ..core.motion.body.feet import foot_contacts, foot_sliding
from ..core.motion.body.skeleton import BodyMotion
from ..core.motion.drift import correct_drift
from .body_data import cmu_take
from .drift_cases import KINDS, drifted, noisy_track, there_and_on

WALKS = ("16_11", "16_15", "16_17", "16_21", "16_31", "16_33", "16_47")
TRACKS = {"20 Hz": (20, False), "10 Hz, faults": (10, True)}
MOST_ERROR, MOST_SLIDING = 0.05, 1.10


def measured(
    walk: BodyMotion, kind: str, rate: float, faults: bool, seed: int
) -> tuple[float, float]:
    """Return the root's RMS error, and the foot sliding over that of the real take."""
    track = noisy_track(walk, rate, faults=faults, seed=seed)
    fixed = correct_drift(drifted(walk, kind, seed=seed), track).motion
    contacts = foot_contacts(walk)
    error = np.sqrt(((fixed.root - walk.root) ** 2).sum(axis=1).mean())
    return error, foot_sliding(fixed, contacts) / foot_sliding(walk, contacts)


def main() -> int:
    walks = [*map(cmu_take, WALKS), there_and_on(cmu_take("16_32"), 6)]
    missed, began = False, time.process_time()
    print("drift      track          error cm: mean worst   sliding: mean worst")
    for number, kind in enumerate(KINDS):
        for name, (rate, faults) in TRACKS.items():
            errors, slides = np.transpose(
                [measured(w, kind, rate, faults, 10 * number + k) for k, w in enumerate(walks)]
            )
            missed |= not (errors.max() <= MOST_ERROR and slides.max() <= MOST_SLIDING)
            print(
                f"{kind:10} {name:14} {errors.mean() * 100:14.1f} {errors.max() * 100:5.1f} "
                f"{slides.mean():15.2f} {slides.max():5.2f}"
            )
    print(f"{time.process_time() - began:.0f} s of CPU. {'MISSED' if missed else 'Met'}.")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
