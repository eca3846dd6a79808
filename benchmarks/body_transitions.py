"""Half-second transitions on whole takes that training never saw.

Of the CMU locomotion takes in order of name, every fifth from the third is for testing. The design
and the defaults were chosen on every fifth from the fifth, which `--validation` scores.
"""

import argparse
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime

from ..core.arrays import Floats
from ..core.motion.body.bridging import spherical
from ..core.motion.body.features import KNOTS
from ..core.motion.body.feet import foot_contacts, sliding_speed
from ..core.motion.body.model import BodyModel
from ..core.motion.body.poses import ROOT, Body, quaternions_of, resampled, rows_at, seen_from
from ..core.motion.body.recordings import body_recordings
from ..core.motion.body.skeleton import BodyMotion
from ..core.motion.body.training import train_body_steps
from ..core.motion.body.workflow import replace_ranges
from ..core.motion.transitions.settings import RATE
from ..core.progress import finish
from ..formats.onnx_file import write_onnx
from .body_data import KICKS, cmu_take, take_names
from .reference_data import DATA
from .timing import at_least

FOLDS, TEST_FOLD, VALIDATION_FOLD = 5, 2, 4
STEPS, STRIDE, TARGET, MOST_SECONDS = 15, 8, 25.0, 600
MODEL, BASELINE = "model", "spherical interpolation"


def trained(names: Sequence[str]) -> tuple[BodyModel, float]:
    began = time.process_time()
    model = finish(train_body_steps(body_recordings({name: cmu_take(name) for name in names})))
    seconds = time.process_time() - began
    print(f"Trained in {seconds:.0f} s of CPU: {model.summary()}.", flush=True)
    return model, seconds


def fed_back(session: onnxruntime.InferenceSession, poses: Floats, every: int) -> Floats:
    """Play a gap as an engine would, giving the ONNX file its own last pose every few frames.

    `poses` (STEPS + 3, D) run from the frame before the start to the one after the target.
    """
    roots, joints = poses[:, :ROOT], quaternions_of(poses).copy()
    for now in range(1, STEPS, every):
        seen = seen_from(roots, roots[now])
        knots = rows_at(seen, np.linspace(now, STEPS + 1, len(KNOTS)))
        inputs = {
            "pose": joints[now],
            "velocity": (joints[now] - joints[now - 1]) * RATE,
            "target": joints[-2],
            "target_velocity": (joints[-1] - joints[-2]) * RATE,
            "root_path": np.vstack([-seen[now - 1] * RATE, knots, (seen[-1] - seen[-2]) * RATE]),
            "exact_path": 1,
            "time_left": (STEPS + 1 - now) / RATE,
        }
        for frames in range(1, min(every, STEPS - now) + 1):
            inputs["step"] = frames / RATE
            batch = {name: np.array([value], np.float32) for name, value in inputs.items()}
            joints[now + frames] = session.run(["next_pose"], batch)[0][0]
    return np.hstack([roots, joints.reshape(len(roots), -1)])


def attempts(
    model: BodyModel, session: onnxruntime.InferenceSession, gap: BodyMotion
) -> Iterator[tuple[str, BodyMotion]]:
    """Yield each method's version of a gap, which comes with a frame to either side."""
    body, ends = Body.of(gap.skeleton, model.body.feet), [(1, STEPS + 1)]
    poses, inner = body.poses(gap), slice(1, -1)
    yield MODEL, replace_ranges(gap, ends, model).motion.cut(inner)
    for every in (STEPS, 3, 1):
        played = fed_back(session, poses, every)[inner]
        yield f"ONNX, fed its pose every {every}/30 s", body.motion(played, RATE)
    lead, tail, times = poses[None, :2], poses[None, -2:], gap.times[: STEPS + 1]
    arcs = body.motion(spherical(lead, tail, times, poses[None, inner, :ROOT])[0], RATE)
    yield BASELINE, arcs
    hips = np.concatenate([gap.rotations[inner, :1], arcs.rotations[:, 1:]], axis=1)
    yield "the same, given the hips' tilt too", replace(arcs, rotations=hips)
    yield "plain blend", replace_ranges(gap, ends).motion.cut(inner)
    yield "model, with no root path", replace_ranges(gap, ends, model, "new").motion.cut(inner)
    yield "spherical, with no root path", body.motion(spherical(lead, tail, times)[0], RATE)
    yield "the recording", gap.cut(inner)


def compare(title: str, cases: Sequence[tuple[BodyModel, Sequence[str]]]) -> dict[str, Floats]:
    """Return each method's mean joint error in cm, and sliding in cm/s where feet were planted."""
    figures, agreement = defaultdict(list), []
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    for model, names in cases:
        with tempfile.TemporaryDirectory() as folder:
            write_onnx(path := Path(folder, "model.onnx"), model)
            session = onnxruntime.InferenceSession(path.read_bytes(), options)
        for take in (resampled(cmu_take(name), RATE) for name in names):
            contacts, joints = foot_contacts(take), len(take.skeleton.names)
            for first in range(0, len(take) - STEPS - 2, STRIDE):
                gap, planted = take.cut(slice(first, first + STEPS + 3)), contacts[first + 1 :]
                recorded, planted = gap.points()[1:-1], planted[: STEPS + 1]
                for method, motion in attempts(model, session, gap):
                    points = motion.points()
                    error = np.linalg.norm(points - recorded, axis=-1)[1:-1, :joints].mean()
                    sliding = sliding_speed(points[:, model.body.feet], planted, RATE)
                    figures[method].append([100 * error, 100 * sliding])
                guessed = replace_ranges(gap, [(1, STEPS + 1)], model).spans[0].contacts
                agreement.append(np.mean((np.asarray(guessed) > 0.5) == planted))
    print(f"{title}: {len(agreement)} gaps; {np.mean(agreement):.0%} of the contacts are right")
    means = {method: np.nanmean(rows, axis=0) for method, rows in figures.items()}
    for method, (error, sliding) in means.items():
        print(f"  {method:36} error {error:5.2f} cm, sliding {sliding:5.1f} cm/s", flush=True)
    return means


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--validation", action="store_true")
    arguments = parser.parse_args()
    if not DATA.is_dir():
        print("Skipped: the reference data is absent.")
        return 0
    names, fold = take_names(), VALIDATION_FOLD if arguments.validation else TEST_FOLD
    model, seconds = trained([n for i, n in enumerate(names) if i % FOLDS not in (fold, TEST_FOLD)])
    means = compare("Held-out takes", [(model, names[fold::FOLDS])])
    if not arguments.validation:
        each = [(trained([k for k in KICKS if k != kick])[0], [kick]) for kick in KICKS]
        compare("Each kick, learned from the other two", each)
    error, sliding = 100 * (1 - means[MODEL] / means[BASELINE])
    passed = [
        at_least("% less joint error on held-out takes", error, TARGET),
        at_least("% less foot sliding", sliding, 1.0),
        at_least("seconds of CPU left of ten minutes", MOST_SECONDS - seconds, 0.0),
    ]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
