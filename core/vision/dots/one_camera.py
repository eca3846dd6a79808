"""Depth for the 2D tracks of one camera, from the actor's rig."""

from dataclasses import replace

import numpy as np

from ...progress import Steps, portion
from ...rig.face_rig import FaceRig
from ..single_camera import solve_single_camera
from .mesh_fit import fit_mesh_steps
from .model import DotModel
from .tracks import DotState, DotTracks


def with_rig_depth_steps(model: DotModel, tracks: DotTracks, rig: FaceRig) -> Steps[DotTracks]:
    """Return the tracks with the positions that the rig, solved against their pixels, gives."""
    (camera,) = model.cameras
    fit = yield from portion(fit_mesh_steps(rig, model.rest[None], "the dot model"), 0, 0.2)
    trusted = np.where((tracks.states == DotState.TRACKED)[..., None], tracks.pixels[:, 0], np.nan)
    # The model's rest leads as the neutral, since the take need not have one.
    pixels = np.concatenate([camera.project(model.rest)[None], trusted])
    solved = yield from portion(solve_single_camera(rig, fit.points, camera, pixels, 0), 0.2, 1)
    positions = np.where(np.isnan(solved.positions[1:]), tracks.positions, solved.positions[1:])
    return replace(tracks, positions=positions.astype(np.float32))
