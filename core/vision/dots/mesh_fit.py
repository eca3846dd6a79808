"""Fit a rig to the dots, so that its shapes say how they move."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Floats
from ...geometry.rigid import Similarity, fit_similarity
from ...geometry.surface_points import SurfacePoints
from ...markers.take import MarkerTake
from ...progress import Steps
from ...rig.face_rig import FaceRig
from ...rig.rules import shape_weights
from ...rig.skin import stroke_controls
from ...solve.auto_bind import bind_markers_steps


@dataclass(frozen=True, eq=False)
class MeshFit:
    points: SurfacePoints  # each dot's place on the rig
    to_world: Similarity
    strokes: Floats  # (S, M, 3) in the world: the dots' motion as each control goes to a limit


def fit_mesh_steps(rig: FaceRig, frames: Floats, name: str) -> Steps[MeshFit]:
    """Fit the rig to dots (F, M, 3) whose first frame is complete and near rest."""
    names = [f"Dot{number}" for number in range(frames.shape[1])]
    binding = yield from bind_markers_steps(rig, MarkerTake.measured(names, frames, 30, name=name))
    known = np.isfinite(binding.neutral[:, 0])
    to_world = fit_similarity(binding.neutral[known], frames[0, known])
    weights = shape_weights(rig.rules, stroke_controls(rig))
    weights = weights - shape_weights(rig.rules, np.zeros(len(rig.controls)))
    strokes = np.tensordot(weights, binding.points.sample(rig.deltas), axes=1)
    return MeshFit(binding.points, to_world, to_world.turn(strokes) * binding.on_face[:, None])
