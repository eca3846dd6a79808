import numpy as np
import pytest

from facewright.core.geometry.rigid import move_frames, rotation_matrices
from facewright.core.markers.take import MarkerTake
from facewright.core.solve.binding import MarkerBinding
from facewright.sample_scenes.head import sample_rig
from facewright.sample_scenes.marker_set import sample_marker_places


class Studio:
    """Films the sample head with its markers at known places, for tests with a known answer."""

    rate = 60.0

    def __init__(self):
        self.rig = sample_rig()
        self.names, self.points = sample_marker_places()
        self.rest = self.points.sample(self.rig.neutral.positions)

    def controls(self, frames, **curves):
        values = np.zeros((frames, len(self.rig.controls)))
        for name, curve in curves.items():
            values[:, self.rig.control_names.index(name)] = curve
        return values

    def head_turns(self, frames):
        return rotation_matrices(0.3 * np.sin(np.arange(frames)[:, None] * [0.02, 0.031, 0.017]))

    def film(self, controls, noise=0.0001, rig=None, gain=1.0):
        face = self.rest + gain * ((rig or self.rig).pose_points(self.points, controls) - self.rest)
        stage = rotation_matrices(np.array([1.0, -2.0, 0.5])) @ self.head_turns(len(face))
        positions = move_frames(face, stage, np.tile([0.4, 1.5, -0.7], (len(face), 1)))
        positions += np.random.default_rng(0).normal(0, noise, positions.shape)
        return MarkerTake.measured(self.names, positions, self.rate, name="test take")

    def binding(self):
        count = len(self.names)
        roles, placed = np.zeros(count, np.uint8), np.zeros(count, bool)
        vertices = len(self.rig.neutral.positions)
        return MarkerBinding(
            self.names, roles, self.points, self.rest, self.rest, 1.0, np.ones(count), placed,
            1.0, 0, "test take", vertices,
        )  # fmt: skip

    @staticmethod
    def bump(frames, middle, width, height=1.0):
        """A smooth pulse that is exactly zero farther than `width` frames from its middle."""
        phase = np.clip((np.arange(frames) - middle) / width, -1, 1)
        return height * (1 + np.cos(np.pi * phase)) / 2


@pytest.fixture(scope="session")
def studio():
    return Studio()
