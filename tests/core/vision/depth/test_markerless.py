from dataclasses import replace

import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.progress import Progress, finish
from facewright.core.vision.camera import Camera
from facewright.core.vision.depth import anchors
from facewright.core.vision.depth.constraints import Constraint, pins_by_frame
from facewright.core.vision.depth.neutral import neutral_steps
from facewright.core.vision.depth.stereo import depth_map, skin_detail
from facewright.core.vision.recording import Recording
from facewright.formats.face_models import load_face_models
from facewright.tests.markerless_fixtures import SHOOT, errors_mm, registered


def recording_of(frames, log=None):
    """Return the shoot's frames in any order; None is a covered lens."""

    def read(wanted):
        for index in wanted:
            if log is not None:
                log.append(index)
            shown = frames[index] is not None
            yield [SHOOT.image(camera, frames[index] or 0) * shown for camera in (0, 1)]

    return Recording("shoot", len(frames), 4.0, read)


def track(frames, pins=None, log=None):
    wanted = range(len(frames))
    stream = anchors.tracked_frames(
        registered().neutral, recording_of(frames, log), wanted, pins or {}
    )
    return (each for each in stream if not isinstance(each, Progress))


@pytest.mark.parametrize("apart", [(0.06, 0, 0), (0, -0.06, 0)])
def test_a_slanted_plane_has_its_depth_and_normal(apart):
    matrix = np.array([[700.0, 0, 199.5], [0, 700, 199.5], [0, 0, 1]])
    cameras = [
        Camera("", (400, 400), matrix, [-0.2, 0, 0, 0], translation=side * np.array(apart))
        for side in (0.5, -0.5)
    ]
    normal, random = np.array([0.3, 0.2, -1]) / np.sqrt(1.13), np.random.default_rng(0)
    waves, phases = random.normal(0, 1200, (3, 30)), random.uniform(0, 7, 30)

    def on_plane(camera, pixels):
        rays = camera.rays(pixels)
        return (
            camera.center + rays * ((-0.25 - camera.center @ normal) / (rays @ normal))[..., None]
        )

    grid = np.dstack(np.mgrid[:400, :400][::-1])
    images = [128 + 3 * np.sin(on_plane(each, grid) @ waves + phases).sum(2) for each in cameras]
    points = on_plane(cameras[0], random.uniform(130, 270, (100, 2)))
    points += np.array(apart) / 2 - normal * (normal @ apart) / 2
    details = [skin_detail(each.astype(np.uint8)) for each in images]
    surface, normals, measured = depth_map(cameras, details, points * 1.02).under(points)
    assert measured.mean() > 0.95
    assert np.abs(surface @ normal + 0.25)[measured].mean() < 1e-4
    assert np.median(normals @ normal) > np.cos(np.radians(5))


def test_the_rig_lands_on_its_own_features():
    registration = registered().neutral.registration
    misses = np.linalg.norm(
        registration.positions - registration.points.sample(SHOOT.mesh(0)), axis=1
    )
    assert registration.misfit < 0.0005
    assert np.median(misses) < 0.003


def test_the_face_is_found_again_after_a_covered_lens():
    tracked = list(track([0, None, 3, 0]))
    assert np.isnan(tracked[1].positions).all() and not tracked[1].seen.any()
    positions = np.array([tracked[index].positions for index in (0, 2, 3)])
    assert errors_mm(positions, [0, 3, 0]).mean(axis=1).max() < 0.8
    assert tracked[3].is_anchor
    assert np.linalg.norm(positions[2] - positions[0], axis=1).mean() < 1e-4


def test_frames_are_handed_out_before_the_rest_are_read(monkeypatch):
    monkeypatch.setattr(anchors, "_STRETCH", 3)
    read = []
    assert next(track([0] * 1000, log=read)).frame == 0
    assert read == [0, 1, 2]


def test_a_marker_passes_through_its_constraint():
    camera, rest = SHOOT.cameras[1], registered().neutral.tracker.model.rest
    pixel = camera.project(rest[80]) + np.array([6, -4])
    (tracked,) = track([0], {0: {(1, 80): tuple(pixel)}})
    assert camera.project(tracked.positions[80]) == pytest.approx(pixel, abs=0.2)
    assert np.median(np.linalg.norm(tracked.positions - rest[:160], axis=1)) < 2e-4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"marker": "Chin"}, "names no marker"),
        ({"camera": "3"}, "Choose: left, right"),
        ({"frame": 6}, "0 to 5"),
        ({"x": float("nan")}, "outside the picture"),
    ],
)
def test_a_bad_constraint_is_refused(change, message):
    good = Constraint(2, "042", "Right", 10, 20)
    assert pins_by_frame([good], SHOOT.cameras, 6) == {2: {(1, 41): (10, 20)}}
    with pytest.raises(FacewrightError, match=message):
        pins_by_frame([good._replace(**change)], SHOOT.cameras, 6)


def test_footage_that_cannot_be_registered_is_refused():
    def register(frames, cameras):
        finish(neutral_steps(recording_of(frames), cameras, SHOOT.rig, load_face_models()))

    with pytest.raises(FacewrightError, match="shows no face"):
        register([None], SHOOT.cameras)
    left, right = SHOOT.cameras
    bumped = replace(right, translation=right.translation + np.array([0, 0.01, 0]))
    for cameras in ((left, bumped), (left, left), (right, left)):
        with pytest.raises(FacewrightError, match="do not agree on the skin in frame 1"):
            register([None, 0], cameras)
