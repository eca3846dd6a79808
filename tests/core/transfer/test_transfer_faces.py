"""Lids, lips, loose parts and markers, on the sample head and warped copies of it."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from facewright.benchmarks.transfer_measures import (
    SAMPLE_AXES,
    by_order,
    eyeball_showing,
    lips_gap,
    posed,
    sample_vertices,
    swollen,
)
from facewright.core.geometry.mesh import Mesh
from facewright.core.geometry.rigid import Similarity, rotation_matrices
from facewright.core.geometry.sampling import connected_pieces
from facewright.core.geometry.surface_points import SurfacePoints
from facewright.core.transfer.correspondence import Correspondence
from facewright.core.transfer.settings import METHODS, TransferSettings
from facewright.core.transfer.workflow import Transfer
from facewright.sample_scenes.head import sample_rig

RIG = sample_rig()
REST = RIG.neutral.positions
SKIN, EYE, OTHER_EYE, UPPER, LOWER, TONGUE = map(
    sample_vertices, ("head", "left eye", "right eye", "upper teeth", "lower teeth", "tongue")
)
SKIN = np.flatnonzero(connected_pieces(RIG.neutral) == connected_pieces(RIG.neutral)[SKIN[0]])
FRONT = SKIN[(np.abs(REST[SKIN, 0]) < 0.004) & (np.abs(REST[SKIN, 2] + 0.03) < 0.008)]
LIP = FRONT[REST[FRONT, 1].argmin()]
BLINK = RIG.deltas[RIG.shape_names.index("eyeBlinkLeft")]
LID = int(BLINK[:, 2].argmin())


def shape(rig, name):
    return rig.deltas[rig.shape_names.index(name)]


def middle(part):
    return (REST[part].min(axis=0) + REST[part].max(axis=0)) / 2


def cartoon():
    """One eye twice as large, the other half as large, and fuller lips."""
    positions = swollen(REST, middle(OTHER_EYE), 0.014, 0.5)
    positions = swollen(positions, middle(EYE), 0.017, 2)
    return replace(RIG.neutral, positions=swollen(positions, positions[LIP], 0.012, 1.3))


@pytest.fixture(scope="module", params=METHODS)
def warped(request):
    target = cartoon()
    transfer = Transfer(RIG, target, by_order(RIG, target.positions), request.param)
    return transfer, transfer.rig()


@pytest.mark.parametrize("method", METHODS)
def test_a_moved_and_scaled_copy_gets_the_same_shapes(method):
    place = Similarity(rotation_matrices(np.array([1, -2, 0.5])), np.array([3, 0, -1.0]), 1.7)
    positions = place.apply(REST).astype(np.float32)
    target = replace(RIG.neutral, positions=positions)
    moved = Transfer(RIG, target, by_order(RIG, positions), method).rig()
    assert np.linalg.norm(moved.deltas - place.turn(RIG.deltas), axis=2).max() < 1e-5
    assert (moved.rules, moved.controls) == (RIG.rules, RIG.controls)


@pytest.mark.parametrize("beside", [{}, {"eyeSquintLeft": 1}, {"eyeLookUpLeft": 1}])
def test_a_blink_closes_a_large_eye_and_a_small_one(warped, beside):
    transfer, rig = warped
    blink = posed(rig, eyeBlinkLeft=1, eyeBlinkRight=1, **beside)
    for ball in (EYE, OTHER_EYE):
        assert eyeball_showing(rig.neutral, blink, SAMPLE_AXES, SKIN, ball) <= 0.3
    assert not transfer.warnings


def test_without_the_corrections_the_same_head_does_not_close():
    target, off = cartoon(), TransferSettings(close_lids=False, seal_lips=False)
    rig = Transfer(RIG, target, by_order(RIG, target.positions), "deltas", off).rig()
    assert eyeball_showing(target, posed(rig, eyeBlinkLeft=1), SAMPLE_AXES, SKIN, EYE) > 1


@pytest.mark.parametrize(
    "values", [{"jawOpen": 1, "mouthClose": 1}, {"mouthPressLeft": 1}, {"mouthFrownLeft": 1}]
)
def test_lips_part_no_more_than_the_sources(warped, values):
    def gap(rig, **values):
        positions = posed(rig, **values)
        return lips_gap(rig.neutral, positions, SAMPLE_AXES, SKIN, positions[LIP])

    assert gap(warped[1], jawOpen=0.3) > 3
    assert gap(warped[1], **values) <= 1.3 * gap(RIG, **values) + 0.3


def test_what_the_source_leaves_still_stays_still(warped):
    plain = np.array([rule.is_plain for rule in RIG.rules])
    assert not warped[1].deltas[plain][~RIG.deltas[plain].any(axis=2)].any()


def test_markers_follow_the_new_face_and_keep_their_gaps(warped):
    transfer, rig = warped
    points = SurfacePoints.at_vertices(np.array([LID, LIP]))
    positions = points.sample(np.array([REST, REST + BLINK, REST]))
    positions[2, 1] = np.nan
    places, moved = transfer.markers(points, positions)
    assert np.allclose(moved[0], rig.neutral.positions[[LID, LIP]], atol=1e-6)
    miss = moved[1] - places.sample(posed(rig, eyeBlinkLeft=1))
    assert np.linalg.norm(miss, axis=1).max() < 0.1 * np.linalg.norm(moved[1, 0] - moved[0, 0])
    assert np.isnan(moved).any(axis=2).tolist() == [[False] * 2, [False] * 2, [False, True]]


@pytest.mark.parametrize("bare_source", [False, True])
def test_loose_parts_follow_with_no_counterpart(bare_source):
    head = cartoon()
    lash = head.positions[LID] + [[0, 0, 0], [0.001, -0.008, 0], [-0.001, -0.008, 0]]
    count = len(REST)
    corners = np.r_[head.corner_vertices, count + np.arange(3)]
    target = Mesh(np.vstack([head.positions, lash]), np.r_[head.polygon_sizes, 3], corners)
    source = RIG
    if bare_source:
        quads = RIG.neutral.corner_vertices.reshape(-1, 4)
        quads = quads[quads[:, 0] < len(SKIN)]
        mesh = Mesh(REST[SKIN], np.full(len(quads), 4), quads.ravel())
        source = replace(RIG, neutral=mesh, deltas=RIG.deltas[:, SKIN])
    on_skin = np.isin(np.arange(count + 3), SKIN)
    points = SurfacePoints.at_vertices(np.arange(count + 3) * on_skin)
    match = Correspondence(points, 1.0 * on_skin, by_order(RIG, head.positions).to_target, "shape")
    rig = Transfer(source, target, match).rig()

    def bending(positions, part):
        return np.abs(pdist(positions[part]) - pdist(target.positions[part])).max()

    opened, blink = posed(rig, jawOpen=1), posed(rig, eyeBlinkLeft=1)
    assert np.flatnonzero(rig.deltas[:, UPPER].any(axis=(0, 2))).tolist() == []
    assert not shape(rig, "mouthSmileLeft")[LOWER].any()
    assert bending(opened, LOWER) < 1e-5
    # The sample's tongue bends a little as its jaw opens, and that comes along.
    assert bending(opened, np.r_[LOWER, TONGUE]) < (1e-5 if bare_source else 0.003)
    drop, own = (shape(each, "jawOpen")[LOWER, 2].mean() for each in (rig, RIG))
    assert drop == pytest.approx(own, rel=0.25)
    assert (
        np.linalg.norm(blink[count] - blink[LID]) < 2e-4 and bending(blink, slice(-3, None)) < 1e-4
    )
    assert blink[-1, 2] < blink[count, 2] - 0.002
    assert eyeball_showing(target, blink, SAMPLE_AXES, SKIN, EYE) <= 0.3
    if not bare_source:
        look = shape(rig, "eyeLookInLeft")[EYE]
        assert np.abs(look - 2 * shape(RIG, "eyeLookInLeft")[EYE]).max() < 3e-4
        assert shape(rig, "tongueOut")[TONGUE, 1].min() < -0.015
