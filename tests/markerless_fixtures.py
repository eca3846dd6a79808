"""A few simulated frames of bare skin, far apart in time, and their registered neutral."""

from dataclasses import replace
from functools import cache

import numpy as np

from facewright.benchmarks.markerless import true_tracks
from facewright.core.progress import finish
from facewright.pipeline.track_depth import skin_shoot_steps
from facewright.pipeline.track_job import TrackOptions
from facewright.tests import eye_fixtures

SHOOT = replace(eye_fixtures.SHOOT, dots=0)  # the same render


@cache
def registered():
    options = TrackOptions("depth", cameras=str(SHOOT.camera_file()))
    return finish(skin_shoot_steps(SHOOT.films(), options, None))


def errors_mm(positions, frames=slice(None)):
    """Return each sample's distance from the truth."""
    rest = registered().neutral.tracker.model.rest[: positions.shape[1]]
    return 1000 * np.linalg.norm(positions - true_tracks(SHOOT, rest)[frames], axis=2)
