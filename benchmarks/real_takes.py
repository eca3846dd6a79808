"""How well three real takes solve onto the ICT head and the sample head, with no set-up."""

import sys
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats
from ..core.geometry.surface_points import SurfacePoints
from ..core.markers.take import MarkerTake
from ..core.rig.face_rig import FaceRig
from ..core.solve.result import SolveResult
from ..core.solve.workflow import solve_take
from ..formats.takes import read_take
from ..sample_scenes.head import sample_rig
from .reference_data import DATA, ict_arrays, ict_rig
from .timing import at_least, at_most


@dataclass(frozen=True)
class RealTake:
    """A take, its target, and the lengths that show its main motion: lip gap or brow height."""

    file: str
    target_mm: float
    markers: tuple[tuple[str, str], ...]
    landmarks: tuple[tuple[int, int], ...]  # the same lengths, among ICT's 68 landmarks

    def read(self) -> MarkerTake:
        return read_take(DATA / "markers" / self.file)


REAL_TAKES = (
    RealTake("animface_jaw.trc", 0.9, (("Mouth_Up", "Mouth_Down"),), ((51, 57),)),
    RealTake(
        "animface_brows.trc",
        1.05,
        (("Leyebrow_M", "NoseTop"), ("Reyebrow_M", "NoseTop")),
        ((24, 28), (19, 28)),
    ),
    RealTake("optitrack_sing.c3d", 1.1, (("section10-2", "section13-2"),), ((51, 57),)),
)


def main_motion(
    real: RealTake, take: MarkerTake, rig: FaceRig, result: SolveResult, by_landmarks: bool
) -> tuple[float, float]:
    """Return the correlation of the rig's main motion with the actor's, and their travels' ratio.

    ICT's own landmarks give a measure that does not depend on the binding.
    """
    pairs = np.array([[take.names.index(name) for name in pair] for pair in real.markers])
    actor = _summed_lengths(take.positions, pairs)
    points = result.binding.points
    if by_landmarks:
        points, pairs = (
            SurfacePoints.at_vertices(ict_arrays()["landmarks68"]),
            np.array(real.landmarks),
        )
    character = _summed_lengths(rig.pose_points(points, result.curves.values), pairs)
    actor, character = actor[np.isfinite(actor)], character[np.isfinite(actor)]
    return float(np.corrcoef(actor, character)[0, 1]), float(character.std() / actor.std())


def binding_distance(first: SolveResult, second: SolveResult) -> float:
    """Return how far apart, in millimeters, two bindings put the same markers on average."""
    return 1000 * float(
        np.linalg.norm(first.binding.anchors - second.binding.anchors, axis=1).mean()
    )


def _summed_lengths(positions: Floats, pairs: np.ndarray) -> Floats:
    lengths: Floats = np.linalg.norm(positions[:, pairs[:, 0]] - positions[:, pairs[:, 1]], axis=2)
    return lengths.sum(axis=1)


def main() -> int:
    """Print the figures; return 1 if a target is missed."""
    met = []
    ict, sample = ict_rig(), sample_rig()
    on_ict, on_sample = [], []
    for real in REAL_TAKES:
        take = real.read()
        on_ict.append(result := solve_take(ict, take))
        correlation, travel = main_motion(real, take, ict, result, by_landmarks=True)
        print(f"{real.file} on the ICT head")
        met += [
            at_most("mean marker distance, mm", 1000 * result.mean_residual, real.target_mm),
            at_most("controls above 0.02", result.mean_active_controls, 12),
            at_least("correlation of the main motion", correlation, 0.98),
            at_least("its travel over the actor's", travel, 0.6),
            at_most("its travel over the actor's", travel, 1.4),
        ]
        on_sample.append(result := solve_take(sample, take))
        correlation, travel = main_motion(real, take, sample, result, by_landmarks=False)
        print(
            f"  sample head: {result.summary()}; correlation {correlation:.3f}, travel {travel:.2f}"
        )
    print("The jaw and brow takes' bindings")
    met.append(at_most("apart on the ICT head, mm", binding_distance(*on_ict[:2]), 5))
    met.append(at_most("apart on the sample head, mm", binding_distance(*on_sample[:2]), 5))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
