import numpy as np
import pytest

from facewright.core.geometry.surface_points import SurfacePoints
from facewright.core.rig.handles import key_handles
from facewright.core.solve.drag.settings import DragSettings
from facewright.core.solve.drag.solver import Drag
from facewright.sample_scenes.head import sample_rig


class Puppet:
    """A rig with its handles, and a view from the front whose axes are the face's left and up."""

    def __init__(self, rig, screen):
        self.rig, self.screen, self.handles = rig, screen, key_handles(rig)
        self.rest = np.zeros(len(rig.controls))

    def points(self, *places):
        return SurfacePoints.at_vertices(np.array([self.handles.get(p, p) for p in places], int))

    def pose(self, **values):
        return np.array([values.get(name, 0.0) for name in self.rig.control_names])

    def drag(self, handle, start=None, pins=(), settings=DragSettings(), **options):
        start = self.rest if start is None else start
        return Drag(self.rig, start, self.points(handle), self.points(*pins), settings, **options)

    def pull(self, handle, left, up, **options):
        """Return the controls, by name, after a pull in millimeters with depth free."""
        step = self.drag(handle, **options).step([left, up] @ self.screen / 1000, self.screen)
        return dict(zip(self.rig.control_names, step.controls, strict=True))


@pytest.fixture(scope="session")
def puppet():
    return Puppet(sample_rig(), np.eye(3)[[0, 2]])


@pytest.fixture(scope="session")
def ict_puppet(ict_rig):
    return Puppet(ict_rig, np.eye(3)[:2])
