import numpy as np
import pytest

from facewright.core.deform.key_handles import choose_handles, fit_handles
from facewright.core.deform.scan_set import ScanSet
from facewright.core.geometry.mesh import Mesh
from facewright.core.geometry.surface_points import SurfacePoints
from facewright.tests.marker_rig_fixtures import sample_deformer


@pytest.fixture(scope="module")
def handles():
    scans, markers = sample_deformer().scans, sample_deformer().markers
    return fit_handles(scans, markers, choose_handles(scans, markers))


def test_handles_at_a_scan_give_its_markers(handles):
    deformer = sample_deformer()
    for moves in deformer.example_markers - deformer.rest_markers:
        assert np.abs(handles.marker_offsets(moves[handles.markers]) - moves).max() < 5e-4


def test_a_brow_handle_holds_its_marker_and_leaves_the_chin(handles):
    offsets = np.zeros((len(handles.names), 3))
    assert not handles.marker_offsets(offsets).any()
    offsets[handles.names.index("Inner Brow L")] = 0.001, 0.002, 0.004
    moved = handles.marker_offsets(offsets)
    assert np.allclose(moved[handles.markers], offsets)
    rest = sample_deformer().rest_markers
    chin = rest[handles.markers[handles.names.index("Chin")]]
    assert np.abs(moved[np.linalg.norm(rest - chin, axis=1) < 0.03]).max() < 1e-4


def test_a_mesh_that_is_no_face_gets_handles():
    corners = 0.1 * np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0.0]])
    posed = corners + np.random.default_rng(0).normal(0, 0.01, (3, 4, 3))
    scans = ScanSet(Mesh(corners, np.array([4]), np.arange(4)), ("a", "b", "c"), posed)
    markers = SurfacePoints.at_vertices(np.arange(4))
    fitted = fit_handles(scans, markers, choose_handles(scans, markers))
    moves = scans.deltas[0]
    assert np.allclose(fitted.marker_offsets(moves[fitted.markers]), moves, atol=1e-4)
