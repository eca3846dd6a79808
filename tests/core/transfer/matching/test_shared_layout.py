from dataclasses import replace

import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.geometry.mesh import Mesh, triangle_mesh
from facewright.core.geometry.rigid import Similarity, rotation_matrices
from facewright.core.transfer.matching.workflow import find_correspondence
from facewright.sample_scenes.head import piece_polygons, sample_rig

RIG = sample_rig()
HEAD = RIG.neutral
POSE = Similarity(rotation_matrices(np.array([1.0, -2.0, 0.5])), np.array([3.0, 1.0, -2.0]), 40.0)
ORDER = np.random.default_rng(0).permutation(len(HEAD.positions))
SHUFFLED = Mesh(
    POSE.apply(HEAD.positions * [1.1, 1, 0.95])[ORDER],
    HEAD.polygon_sizes,
    np.argsort(ORDER)[HEAD.corner_vertices],
    HEAD.corner_uvs,
)


def test_order_survives_a_pose_and_triangulation():
    match = find_correspondence(RIG, triangle_mesh(POSE.apply(HEAD.positions), HEAD.triangles))
    assert match.method == "order"
    assert np.array_equal(match.points.sample(HEAD.positions), HEAD.positions)
    assert np.allclose(match.to_target.apply(HEAD.positions), POSE.apply(HEAD.positions))


def test_an_equal_count_in_another_order_is_refused():
    with pytest.raises(FacewrightError, match="vertex order"):
        find_correspondence(RIG, SHUFFLED, "order")


@pytest.mark.parametrize(
    "names", [("lower gum", "tongue"), ("left eye", "right eye"), ("upper gum", "lower gum")]
)
def test_loose_parts_in_another_order_are_refused(names):
    quads = HEAD.corner_vertices.reshape(-1, 4)
    first, second = (np.unique(quads[piece_polygons(name)]) for name in names)
    order = np.arange(len(HEAD.positions))
    order[np.r_[first, second]] = np.r_[second, first]
    swapped = Mesh(HEAD.positions[order], HEAD.polygon_sizes, np.argsort(order)[quads.ravel()])
    with pytest.raises(FacewrightError, match="vertex order"):
        find_correspondence(RIG, swapped, "order")


def test_order_survives_an_open_jaw():
    posed = RIG.pose(np.isin(RIG.control_names, ["jawOpen", "jawLeft", "tongueOut"]) * 1.0)
    assert find_correspondence(RIG, replace(HEAD, positions=posed)).method == "order"


def test_uvs_find_the_shuffled_vertices_even_where_islands_overlap():
    match = find_correspondence(RIG, SHUFFLED)
    misses = np.linalg.norm(match.points.sample(HEAD.positions) - HEAD.positions[ORDER], axis=1)
    assert match.method == "uv"
    assert (match.trust > 0).mean() > 0.99
    assert misses[match.trust > 0].max() < 1e-6


@pytest.mark.parametrize(
    "uvs", [None, HEAD.corner_uvs[:, ::-1], HEAD.corner_uvs + 0.03, 0 * HEAD.corner_uvs]
)
def test_another_layout_is_refused(uvs):
    with pytest.raises(FacewrightError, match="UV layout"):
        find_correspondence(RIG, replace(SHUFFLED, corner_uvs=uvs), "uv")
