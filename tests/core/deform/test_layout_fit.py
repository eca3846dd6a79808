import numpy as np

from facewright.core.deform.layout_fit import ScanSurface
from facewright.core.deform.scan_set import ScanSet
from facewright.core.geometry.mesh import Mesh
from facewright.core.geometry.surface_points import SurfacePoints


def test_a_slide_stays_on_its_own_lip_where_the_lips_touch():
    lower = np.array([[0, 0, 0], [10, 0, 0], [10, 10, 0], [0, 10, 0]]) * 1e-3
    rest = np.vstack([lower, lower + np.array([0, 0, 1e-4])])
    opened = rest.copy()
    opened[:4, 2] -= 0.01
    scans = ScanSet(Mesh(rest, np.array([4, 4]), np.arange(8)), ("open",), opened[None])
    surface = ScanSurface(scans, SurfacePoints.at_vertices(np.array([0, 6])))
    slid = surface.slid(SurfacePoints.at_vertices(np.array([0])), np.array([[1e-3, 2e-3, 2e-4]]))
    assert np.allclose(slid.sample(opened), [1e-3, 2e-3, -0.01])
