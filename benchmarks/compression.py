"""A simulated 600-shape rig at 96 shapes, playing real performances that it was not fitted to."""

import sys
import time

import numpy as np

from ..core.arrays import Floats
from ..core.rig.curves import ControlCurves
from ..core.rig.face_rig import FaceRig
from ..core.rig.rules import Ramp, ShapeRule, shape_weights
from ..core.solve.retarget import RetargetSettings, retarget_capture
from ..core.transfer.realtime.compression import Compression, Errors, compress_rig
from ..core.transfer.realtime.subspace import distances, moving_blocks
from ..formats.captured import read_capture
from ..sample_scenes.performance import sample_performance
from .reference_data import DATA, ict_rig
from .timing import at_most

TAKES = ("livelink_range_of_motion.csv", "livelink_camelcase.csv")
_WAVE = 1 / 0.025  # radians a meter, along each axis
_IN_BETWEEN = 0.05  # of the shape's own motion: the sag of a 25 degree arc


def production_rig(base: FaceRig, count: int = 600, strength: float = 0.2) -> FaceRig:
    """Return the rig with simulated in-betweens and combinations, up to this many shapes.

    Each has its own random smooth field, so the shapes are linearly independent. A combination
    moves each axis by up to `strength` of the motion that its controls share; the more they share,
    the likelier they are to have one.
    """
    random, positions = np.random.default_rng(0), base.neutral.positions.astype(np.float32)
    own, reach = len(base.deltas), np.linalg.norm(base.deltas, axis=2)
    few = np.ascontiguousarray(reach[:, :: max(len(positions) // 1000, 1)], float)
    deltas = np.empty((count, *positions.shape), np.float32)
    deltas[:own], names, rules = base.deltas, list(base.shape_names), list(base.rules)

    def add(name: str, rule: ShapeRule, size: Floats) -> None:
        phases = positions @ random.normal(0, _WAVE, (3, 3)) + random.uniform(0, 7, 3)
        deltas[len(names)] = size[:, None] * np.sin(phases.astype(np.float32))
        names.append(name)
        rules.append(rule)

    for control in np.argsort(-few.sum(axis=1))[: min(30, count - own)].tolist():
        rule = ShapeRule((Ramp(control, (0.0, 0.5, 1.0), (0.0, 1.0, 0.0)),))
        add(f"{names[control]}_50", rule, _IN_BETWEEN * reach[control])
    while len(names) < count:
        members = [int(random.integers(own))]
        for _ in range(random.choice([1, 2, 3], p=[0.7, 0.25, 0.05])):
            overlap = np.minimum(few, few[members].min(axis=0)).sum(axis=1) ** 2 + 1e-30
            overlap[members] = 0
            members.append(int(random.choice(own, p=overlap / overlap.sum())))
        name = "combination_" + "_".join(map(str, sorted(members)))
        if name not in names and (shared := reach[members].min(axis=0)).any():
            ramps = tuple(Ramp(control) for control in sorted(members))
            rule = ShapeRule(ramps, "minimum" if random.random() < 0.05 else "product")
            add(name, rule, strength * shared)
    return FaceRig(base.neutral, tuple(names), deltas, base.controls, tuple(rules), "simulated rig")


def real_take(rig: FaceRig, name: str) -> ControlCurves:
    capture = read_capture(DATA / "curves" / name)
    return retarget_capture(rig, capture, RetargetSettings(method="names")).curves


def playing_errors(compression: Compression, controls: Floats) -> Errors:
    """Compare the original shapes with the compressed ones, at every vertex that moves."""
    rig = compression.rig
    weights = shape_weights(rig.rules, controls)
    both = np.hstack([weights, -weights @ compression.map.matrix]).astype(np.float32)
    total, worst, count = 0.0, 0.0, 0
    for vertices, block in moving_blocks(rig.deltas):
        errors = distances(both, np.concatenate([block, compression.deltas[:, vertices]]))
        total, count = total + errors.sum(dtype=float), count + errors.size
        worst = max(worst, float(errors.max()))
    return Errors(total / count, worst)


def main() -> bool:
    rig, met = production_rig(ict_rig()), []
    takes = {name: real_take(rig, name) for name in TAKES}
    peaks = 1000 * np.array(
        [np.linalg.norm(d, axis=1).max() for d in rig.deltas[len(rig.controls) :]]
    )
    print(f"Simulated correctives peak at {np.median(peaks):.1f} mm (median) to {peaks.max():.1f}")
    for trained in (None, *TAKES):
        began = time.process_time()
        performances = [takes[trained]] if trained else []
        result = compress_rig(rig, performances=performances, typical=sample_performance())
        print(f"Fitted to {trained or 'no performance'} in {time.process_time() - began:.1f} s")
        print(f"  {result.summary()}; {np.count_nonzero(result.map.matrix):,} terms")
        for name in (name for name in TAKES if name != trained):
            errors = playing_errors(result, takes[name].values)
            met.append(at_most(f"{name}: mean, mm", 1000 * errors.mean, 0.1))
            met.append(at_most(f"{name}: worst, mm", 1000 * errors.worst, 1.0))
    return all(met)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
