from dataclasses import replace

import numpy as np
import pytest

from facewright.benchmarks.registration import damaged, point_cloud
from facewright.core.deform.registration.landmarks import Landmarks
from facewright.core.deform.registration.settings import RegisterSettings
from facewright.core.deform.registration.snapping import folded, uncross
from facewright.core.deform.registration.splitting import split_polygons
from facewright.core.deform.registration.surface import Rim, exposed
from facewright.core.deform.registration.template import prepare_template_steps
from facewright.core.deform.registration.workflow import register_scan, register_steps
from facewright.core.errors import FacewrightError
from facewright.core.geometry.mesh import triangle_mesh
from facewright.core.geometry.nearest import NearestSurface
from facewright.core.geometry.rigid import Similarity, rotation_matrices
from facewright.core.geometry.vectors import length
from facewright.core.progress import finish
from facewright.tests.registration_fixtures import face

POSE = Similarity(rotation_matrices(np.array([2.0, -1.0, 0.7])), np.array([5.0, 80, -30]), 100.0)


def posed(mesh):
    return replace(mesh, positions=POSE.apply(mesh.positions))


def test_a_damaged_scan_in_any_pose_registers_without_landmarks():
    template, truth = face(36), face(150, smile=1)
    scan = posed(damaged(face(90, smile=1), np.random.default_rng(0)))
    result = register_scan(template, scan, settings=RegisterSettings(subdivisions=1))
    to_truth = result.placement.after(POSE).inverse()
    surface = NearestSurface(truth.positions, truth.triangles)
    assert result.placement.scale == pytest.approx(0.01)
    assert surface.query(to_truth.apply(result.positions))[1].mean() < 0.0003
    assert len(result.detailed.positions) == 71**2
    assert surface.query(to_truth.apply(result.detailed.positions))[1].mean() < 0.0003
    assert length(result.positions - face(36, smile=1).positions).mean() < 0.001
    assert not folded(result.positions, template.positions, template.triangles).any()
    assert not result.warnings


def test_a_mask_keeps_skin_off_a_point_cloud_and_a_wrong_landmark_is_named():
    template, scan = face(30), face(90)
    lump = 0.006 * np.exp(-((length(scan.positions[:, :2] - [0, 0.07]) / 0.012) ** 2))
    scan = replace(scan, positions=scan.positions + lump[:, None] * [0, 0, 1])
    mask = length(template.positions[:, :2] - [0, 0.07]) < 0.035
    places = template.positions[[95, 115, 300, 465, 320, 610, 650, 500]]
    marked = places.copy()
    marked[7, 0] += 0.04
    landmarks = Landmarks(places, POSE.apply(marked), tuple("abcdefgh"))
    cloud = posed(point_cloud(scan, np.random.default_rng(0)))
    result = register_scan(template, cloud, landmarks, mask.astype(float))
    assert length(result.positions - template.positions).max() < 0.001
    assert not result.snapped[mask].any()
    assert len(result.warnings) == 1
    assert "landmarks 'h' (" in result.warnings[0]


def test_a_scan_of_something_else_is_a_poor_fit():
    other = face(60)
    ripples = 0.012 * np.sin(other.positions[:, :1] * 90) * np.cos(other.positions[:, 1:2] * 70)
    other = replace(other, positions=other.positions * [1.25, 0.9, 1] + ripples * [0, 0, 1])
    assert "The fit is poor" in register_scan(face(20), other).warnings[0]


def test_an_open_jaw_is_found_with_no_prior_and_the_teeth_follow_rigidly(ict_rig):
    neutral = ict_rig.neutral
    truth = neutral.positions + ict_rig.deltas[ict_rig.control_names.index("jawOpen")]
    fine = split_polygons(replace(neutral, positions=truth))[0]
    seen = exposed(fine.positions, fine.vertex_normals, fine.positions, fine.triangles)
    scan = triangle_mesh(fine.positions, fine.triangles[seen[fine.triangles].all(axis=1)])
    template = finish(prepare_template_steps(neutral))
    found = finish(register_steps(template, posed(scan))).positions
    assert length(found - truth)[:6706].mean() < 0.0015
    eyes = np.concatenate(template.eyes)
    assert found[eyes] == pytest.approx(neutral.positions[eyes])
    lower = [
        part
        for part in template.parts
        if len(part) < 400 and length(truth - neutral.positions)[part].min() > 0.015
    ]
    teeth = np.concatenate(lower)
    assert length(found - truth)[teeth].mean() < 0.007
    spans = [length(each[teeth] - each[teeth[0]]) for each in (found, neutral.positions)]
    assert spans[0] == pytest.approx(spans[1], abs=1e-5)


def test_crossed_lips_are_parted():
    sheet = face(12)
    lower = sheet.positions * [100, 100, 0]
    rest = np.vstack([lower, lower + np.array([0, 0, 0.5])])
    triangles = np.vstack([sheet.triangles, sheet.triangles[:, ::-1] + 144])
    crossed = rest.copy()
    crossed[144:, 2] -= 1.5 * np.exp(-((length(lower) / 4) ** 2))
    parted = uncross(crossed, rest, triangles, Rim.of(triangles))
    assert (parted[144:, 2] - parted[:144, 2]).min() > -0.2


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"scan": face(5)}, "fewer than 100 points"),
        ({"template": triangle_mesh(np.eye(3), np.zeros((0, 3), int))}, "no faces"),
        ({"mask": np.ones(144)}, "protects all"),
        ({"mask": np.ones(3)}, "one number for each"),
        ({"examples": np.ones((2, 5, 3))}, "Each example"),
    ],
)
def test_bad_input_is_refused(changes, message):
    with pytest.raises(FacewrightError, match=message):
        register_scan(**{"template": face(12), "scan": face(20), **changes})


def test_markers_guide_the_fit_from_a_space_of_their_own():
    template, truth = face(30), face(30, smile=1)
    chosen = np.arange(33, 900, 13)
    off_skin = 0.002 * template.vertex_normals[chosen]
    now = replace(POSE, scale=1.0).inverse().apply(truth.positions[chosen] + off_skin)
    markers = Landmarks(template.positions[chosen], now, rest=template.positions[chosen] + off_skin)
    result = register_scan(template, posed(face(80, smile=1)), markers)
    assert length(result.positions - truth.positions).mean() < 0.0003
