"""The deformer against one SciPy RBFInterpolator per region plus a sparse solve per frame.

The baseline is given the deformer's regions, inputs and rigid parts for nothing, and solves the
same system. It is timed twice: calling `spsolve` for each frame, which the target refers to, and
with the matrix factored once. RBFInterpolator takes no custom kernel, so its answers are compared
with the truth, and with ours under its linear kernel.
"""

import sys
from dataclasses import replace

import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.sparse.linalg import spsolve

from ..core.arrays import Floats
from ..core.deform.interpolation import bending_system, free_nodes, mark_skin
from ..core.deform.model import Deformer
from ..core.deform.training import train_deformer
from ..core.geometry.laplacian import factor, surface_graph
from .reference_data import live_link_controls
from .simulated_actor import ict_actor, marker_places, simulate_scans
from .timing import at_least, at_most, time_solvers


class Baseline:
    """Trains when made."""

    def __init__(self, deformer: Deformer, factored: bool) -> None:
        self._deformer, scans = deformer, deformer.scans
        skin = mark_skin(surface_graph(scans.neutral), deformer.markers, deformer.rest_markers)
        self.skin = skin.on_skin
        self._free = free_nodes(skin, np.linalg.norm(scans.deltas, axis=2).max(axis=0))
        matrix, self._pulls = bending_system(skin, self._free, deformer.settings.smoothing)
        self._solve = factor(matrix).solve if factored else lambda loads: spsolve(matrix, loads)
        corrections = scans.positions - self._bases(deformer.example_markers)
        corrections = np.pad(corrections, ((1, 0), (0, 0), (0, 0)))
        self._regions = []
        for region, scales in enumerate(np.sqrt(deformer.space.metric)):
            masks = ((deformer.vertex_regions == region) * deformer.region_masks).sum(axis=1)
            vertices = np.flatnonzero(masks)
            values = corrections[:, vertices] * masks[vertices, None]
            rbf = RBFInterpolator(deformer.space.poses * scales, values, kernel="linear")
            self._regions.append((scales, vertices, rbf))

    def _bases(self, frames: Floats) -> Floats:
        meshes = np.repeat(self._deformer.neutral.positions[None], len(frames), axis=0)
        for mesh, moves in zip(meshes, frames - self._deformer.rest_markers, strict=True):
            mesh[self._free] += self._solve(self._pulls @ moves)
        return meshes

    def deform(self, frames: Floats) -> Floats:
        meshes, inputs = self._bases(frames), self._deformer.graph.strains(frames)
        for scales, vertices, rbf in self._regions:
            meshes[:, vertices] += rbf(inputs * scales)
        return meshes


def with_linear_kernel(deformer: Deformer) -> Deformer:
    """Return the deformer with the kernel that the baseline has."""
    space = deformer.space
    distances = space.distances(space.poses).transpose(1, 0, 2)
    system = np.pad(distances, ((0, 0), (0, 1), (0, 1)), constant_values=1)
    system[:, -1, -1] = 0
    inverse, zeros = np.linalg.inv(system)[:, :-1], np.zeros(len(system))
    plain = replace(
        space, trends=zeros, nuggets=zeros, solvers=inverse[..., :-1], offsets=inverse[..., -1]
    )
    return replace(deformer, space=plain)


def main() -> int:
    actor = ict_actor()
    scans, places = simulate_scans(actor).aligned, marker_places(actor)
    controls = live_link_controls(actor.rig)[:600]
    frames, deformer = actor.pose_points(controls, places), train_deformer(scans, places)
    baselines: dict[bool, Baseline] = {}

    def train_ours() -> Floats:
        train_deformer(scans, places).deform(frames[:1])  # the first frame builds its matrices
        return scans.positions

    def train_baseline(factored: bool) -> Floats:
        baselines[factored] = Baseline(deformer, factored)
        return scans.positions

    print("Training on 60 simulated scans of the ICT head, with 150 markers")
    trainers = {
        "deformer": train_ours,
        "RBFInterpolator, spsolve": lambda: train_baseline(False),
        "RBFInterpolator, factored once": lambda: train_baseline(True),
    }
    training = list(time_solvers(trainers, repeats=2).values())
    print("Evaluation")
    evaluators = {
        "deformer": lambda: deformer.deform(frames),
        "RBFInterpolator, spsolve": lambda: baselines[False].deform(frames[::40]),
        "RBFInterpolator, factored once": lambda: baselines[True].deform(frames[::4]),
    }
    playing = list(time_solvers(evaluators, repeats=3).values())
    met = []
    for label, (ours, solved, factored) in (("training", training), ("evaluation", playing)):
        met.append(at_least(f"{label}, times as fast", ours.rate / solved.rate, 10))
        print(f"  {'  against factored once':<44}{ours.rate / factored.rate:>12.4g}")

    skin, theirs, truth = baselines[True].skin, playing[1].answer, actor.pose(controls[::40])
    alike = with_linear_kernel(deformer).deform(frames[::40], reach=1e6)
    ours_off, theirs_off = (
        1000 * np.linalg.norm(meshes - truth, axis=2)[:, skin].mean()
        for meshes in (playing[0].answer[::40], theirs)
    )
    apart = 1000 * np.abs(alike - theirs)[:, skin].max()
    met.append(at_most("mm apart on the skin, with its kernel", apart, 0.01))
    met.append(at_most("mean error in mm, against the baseline's", ours_off, theirs_off))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
