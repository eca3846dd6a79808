"""The methods on small sheets, where the right answer is known."""

from dataclasses import replace

import numpy as np
import pytest

from facewright.benchmarks.transfer_measures import by_order
from facewright.core.errors import FacewrightError
from facewright.core.geometry.mesh import Mesh
from facewright.core.geometry.rigid import Similarity
from facewright.core.geometry.surface_points import SurfacePoints
from facewright.core.rig.face_rig import Control, FaceRig
from facewright.core.rig.rules import Ramp, ShapeRule
from facewright.core.transfer.correspondence import Correspondence
from facewright.core.transfer.gradients import gradient_operator
from facewright.core.transfer.settings import METHODS
from facewright.core.transfer.workflow import Transfer

SAME_SPACE = Similarity(np.eye(3), np.zeros(3))


def sheet(side):
    x, y = np.meshgrid(*[np.linspace(-0.1, 0.1, side)] * 2)
    grid = np.arange(side * side).reshape(side, side)
    quads = np.stack([grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]], axis=-1)
    positions = np.column_stack([x.ravel(), y.ravel(), 0 * x.ravel()])
    return Mesh(positions, np.full(quads.size // 4, 4), quads.ravel())


def bump(mesh, direction, center=0.0):
    distances = np.linalg.norm(mesh.positions - [center, 0, 0], axis=1, keepdims=True)
    return np.maximum(1 - (distances / 0.04) ** 2, 0) ** 2 * direction


@pytest.fixture(scope="module")
def rig():
    mesh = sheet(9)
    deltas = [bump(mesh, [0.01, 0, 0]), bump(mesh, [0, 0.003, 0.02], 0.02)]
    return FaceRig.linear(mesh, ["slide", "lift"], np.array(deltas))


def onto(rig, positions, method="gradients"):
    target = replace(rig.neutral, positions=positions)
    return Transfer(rig, target, replace(by_order(rig, positions), to_target=SAME_SPACE), method)


def test_the_operator_measures_a_linear_map_and_skips_a_degenerate_triangle():
    mesh, linear = sheet(3), np.arange(9.0).reshape(3, 3)
    matrix, areas = gradient_operator(mesh.positions, np.vstack([mesh.triangles, [0, 1, 2]]))
    gradients = (matrix @ (mesh.positions @ linear)).reshape(-1, 3, 3)
    assert np.allclose(gradients[:-1], linear * [[1], [1], [0]])
    assert not gradients[-1].any() and areas.sum() == pytest.approx(0.04)


@pytest.mark.parametrize("method", METHODS)
def test_motion_grows_with_a_wider_surface_and_the_still_stays_still(method):
    rig = FaceRig.linear(mesh := sheet(33), ["slide"], bump(mesh, [0.01, 0, 0])[None])
    moved = onto(rig, rig.neutral.positions * [2, 1, 1], method).rig().deltas
    assert 1.2 < moved[0, :, 0].max() / rig.deltas[0, :, 0].max() < 2.1
    assert not moved[~rig.deltas.any(axis=2)].any()


def test_edge_lengths_keep_their_proportions_better_than_gradients(rig):
    positions, ends = rig.neutral.positions * [0.4, 1, 1], rig.neutral.triangles[:, :2].T

    def strains(rest, delta):
        lengths = [np.linalg.norm(np.subtract(*p[ends]), axis=1) for p in (rest + delta, rest)]
        return np.divide(*lengths)

    wanted = strains(rig.neutral.positions, rig.deltas[1])
    by_edges, by_gradients = (
        np.abs(strains(positions, onto(rig, positions, method).rig().deltas[1]) - wanted).mean()
        for method in ("edges", "gradients")
    )
    assert by_edges < 0.8 * by_gradients


@pytest.mark.parametrize("method", METHODS)
def test_a_soup_with_junk_and_an_unmatched_patch_does_not_crack(rig, method):
    triangles = rig.neutral.triangles
    origins = np.r_[triangles.ravel(), 30, 31, 40, 0]  # a fin on an edge, and a stray vertex
    positions = rig.neutral.positions[origins] * [1.3, 1, 1]
    positions[-2:, 2] = 0.01, 0.5
    corners = np.r_[np.arange(len(origins) - 1), 0, 0, 1]
    soup = Mesh(positions, np.full(len(corners) // 3, 3), corners)
    patch = origins == 40
    points = SurfacePoints.at_vertices(np.where(patch, 39, origins))
    match = Correspondence(points, 1.0 - patch, SAME_SPACE, "shape")
    moved = Transfer(rig, soup, match, method).rig().deltas
    assert np.isfinite(moved).all() and not moved[:, -1].any()
    first = np.unique(origins, return_index=True)[1]
    assert np.array_equal(moved[:, : triangles.size], moved[:, first[triangles.ravel()]])
    assert moved[1, first[40], 2] > 1.2 * moved[1, first[39], 2]


def test_correctives_and_in_betweens_are_right_as_whole_poses(rig):
    mesh = rig.neutral
    extra = [bump(mesh, [0, 0.01, -0.03]), bump(mesh, [0, 0, 0.01]), bump(mesh, [0, 0.02, 0])]
    rules = (
        ShapeRule((Ramp(0, (0, 1), (0, 1)), Ramp(1))),
        ShapeRule((Ramp(1, (0, 0.4, 1), (0, 1, 0)),)),
        ShapeRule((Ramp(0, (-1, 0), (1, 0)),)),
    )
    deltas = np.float32([*extra, *rig.deltas])
    controls = Control("slide", -1), Control("lift")
    full = FaceRig(mesh, tuple("abcde"), deltas, controls, rules + rig.rules)
    transfer = onto(full, mesh.positions * [0.5, 1.4, 1], "edges")
    values = np.array([[1, 1], [0, 0.4], [-1, 0], [1, 0.0]])
    whole = transfer.shapes(full.pose(values) - mesh.positions)
    assert np.abs(transfer.rig().pose(values) - transfer.target.positions - whole).max() < 1e-6
    assert np.abs(transfer.rig().deltas[0] - transfer.shapes(deltas[:1])).max() > 1e-4


def test_a_stream_equals_the_frames_moved_together(rig):
    transfer = onto(rig, rig.neutral.positions * [1.5, 1, 1])
    frames = np.tensordot(np.random.default_rng(0).random((7, 2)), rig.deltas, axes=1)
    streamed = np.concatenate(list(transfer.stream([frames[:3], frames[3:3], frames[3:]])))
    assert np.allclose(streamed, transfer.shapes(frames), atol=1e-8)


def test_bad_input_is_refused(rig):
    positions = rig.neutral.positions
    with pytest.raises(FacewrightError, match="Choose from"):
        onto(rig, positions, "magic")
    with pytest.raises(FacewrightError, match="other meshes"):
        Transfer(rig, sheet(4), by_order(rig, positions))
    with pytest.raises(FacewrightError, match="No part"):
        Transfer(rig, rig.neutral, replace(by_order(rig, positions), trust=np.zeros(81)))
    with pytest.raises(FacewrightError, match="do not fit"):
        onto(rig, positions).shapes(np.zeros((2, 5, 3)))
    with pytest.raises(FacewrightError, match="not numbers"):
        onto(rig, positions).shapes(np.full((1, 81, 3), np.nan))
