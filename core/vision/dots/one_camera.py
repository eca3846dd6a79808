"""Depth for the 2D tracks of one camera, from the actor's rig."""

from dataclasses import replace

import numpy as np

from ...progress import Steps, portion
from ...rig.face_rig import FaceRig
from ..single_camera import solve_single_camera
from .mesh_fit import fit_mesh_steps
from .model import DotModel
from .tracks import DotState, DotTracks

_FITTED_FRAMES = 300


def with_rig_depth_steps(model: DotModel, tracks: DotTracks, rig: FaceRig) -> Steps[DotTracks]:
    """Return the tracks with the positions that the rig, solved against their pixels, gives."""
    (camera,) = model.cameras
    tracked = (tracks.states == DotState.TRACKED)[..., None]
    step = len(tracked) // _FITTED_FRAMES + 1
    moving = np.where(tracked[::step], tracks.positions[::step], np.nan)
    fitting = fit_mesh_steps(rig, np.concatenate([model.rest[None], moving]), "the dots")
    fit = yield from portion(fitting, 0, 0.2)
    trusted = np.where(tracked, tracks.pixels[:, 0], np.nan)
    # The model's rest leads as the neutral, since the take need not have one.
    pixels = np.concatenate([camera.project(model.rest)[None], trusted])
    solved = yield from portion(solve_single_camera(rig, fit.points, camera, pixels, 0), 0.2, 1)
    positions = np.where(np.isnan(solved.positions[1:]), tracks.positions, solved.positions[1:])
    return replace(tracks, positions=positions.astype(np.float32))
