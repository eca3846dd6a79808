from dataclasses import replace

import numpy as np
import pytest

from facewright.benchmarks.dot_scoring import expression_error
from facewright.core.errors import FacewrightError
from facewright.core.markers.take import Sample
from facewright.core.progress import finish
from facewright.core.vision.dots.cascade import predict_weights
from facewright.core.vision.dots.detection import reduce
from facewright.core.vision.dots.one_camera import with_rig_depth_steps
from facewright.core.vision.dots.settings import DotSettings
from facewright.core.vision.dots.tracking import fix_dot_steps, track_dots_steps
from facewright.core.vision.dots.tracks import DotFix, DotState
from facewright.core.vision.dots.training import pick_unlike, train_dots_steps
from facewright.tests.dot_fixtures import PERFORMANCE, TRAINING, Drawn, dots_of, draw_dots, trained


@pytest.fixture(scope="module")
def model():
    return trained().model


@pytest.fixture(scope="module")
def truth(model):
    return PERFORMANCE.truth[:, dots_of(model)]


def track(model, images=None, frames=None):
    return finish(track_dots_steps(model, PERFORMANCE.recording(images), frames))


def millimeters(tracks, truth):
    return 1000 * np.linalg.norm(tracks.positions - truth, axis=2)


def redrawn(frames):
    cameras = PERFORMANCE.shoot.cameras
    return [[draw_dots(each.size, each.project(dots), 2.6) for each in cameras] for dots in frames]


def test_an_unseen_performance_is_labeled_and_triangulated(model, truth):
    assert sorted(dots_of(model)) == list(range(48))
    tracks = track(model)
    assert np.mean((tracks.states == DotState.TRACKED) & (millimeters(tracks, truth) < 1)) > 0.98
    assert millimeters(tracks, truth).mean() < 0.3


def test_the_cascade_finds_a_slipped_helmet(model, truth):
    camera, moved = model.cameras[0], truth[-1] + [0.004, -0.004, 0]
    picture = reduce(redrawn([moved])[0][0], model.looks[0])
    weights = predict_weights(model.cascades[0], model.prior, camera, picture)
    before, after = (
        np.linalg.norm(camera.project(shape) - camera.project(moved), axis=1).mean()
        for shape in (model.prior.mean, model.prior.shape(weights))
    )
    assert after < before / 3


def test_occlusion_makes_gaps_and_the_labels_come_back(model, truth):
    images = [[image.copy() for image in pair] for pair in PERFORMANCE.images]
    for frame in range(4, 9):
        images[frame][0][220:] = 120
    for frame in range(12, 16):
        images[frame][0][:] = images[frame][1][:] = 20
    tracks = track(model, images)
    covered = model.cameras[0].project(truth[6])[:, 1] > 225
    assert covered.sum() > 10
    assert (tracks.states[6, covered] == DotState.ONE_VIEW).all()
    assert (tracks.take().status[6, covered] == Sample.FILLED).all()
    assert np.isnan(tracks.take().positions[12:16]).all()
    assert tracks.flagged[12:16].sum() == 1
    for frame in (9, 16):
        assert np.mean(tracks.states[frame] == DotState.TRACKED) > 0.95
    assert millimeters(tracks, truth)[tracks.states == DotState.TRACKED].max() < 1


def test_a_dot_that_strays_is_flagged_and_a_fix_holds_it(model, truth):
    marker = int(model.rest[:, 1].argmin())
    moved = truth.copy()
    moved[8:, marker, 1] -= 0.007
    images = redrawn(moved)
    tracks = track(model, images)
    assert tracks.flagged[8, marker]
    assert (tracks.states[8:, marker] != DotState.TRACKED).all()

    click = model.cameras[1].project(moved[8, marker]) + 1.5
    fix = DotFix(8, marker, 1, *click)
    fixed = finish(fix_dot_steps(model, PERFORMANCE.recording(images), tracks, fix))
    assert (fixed.states[8:, marker] == DotState.TRACKED).all()
    assert millimeters(fixed, moved)[8:, marker].max() < 0.6
    assert np.array_equal(fixed.positions[:8], tracks.positions[:8])

    for frame in (2, 15):  # fixing another marker, before or after, does not undo it
        other = DotFix(frame, 30, 0, *fixed.pixels[frame, 0, 30])
        again = finish(fix_dot_steps(model, PERFORMANCE.recording(images), fixed, other))
        assert millimeters(again, moved)[8:, marker].max() < 0.6


@pytest.mark.parametrize(
    ("fix", "message"),
    [((99, 0, 0, 5, 5), "not been"), ((0, 0, 2, 5, 5), "no camera"), ((0, 0, 0, -9, 5), "outside")],
)
def test_an_impossible_fix_is_refused(model, fix, message):
    tracks = track(model, frames=range(1))
    with pytest.raises(FacewrightError, match=message):
        finish(fix_dot_steps(model, PERFORMANCE.recording(), tracks, DotFix(*fix)))


def test_one_camera_takes_its_depth_from_the_rig(model, truth):
    alone = model.seen_by([1], [model.cameras[1].size])
    tracks = track(alone, [pair[1:] for pair in PERFORMANCE.images])
    misses = np.linalg.norm(tracks.pixels[:, 0] - alone.cameras[0].project(truth), axis=2)
    assert np.mean(misses < 0.5) > 0.98
    solved = finish(with_rig_depth_steps(alone, tracks, TRAINING.shoot.rig)).positions
    missed, moved = expression_error(solved, truth)
    assert missed < 0.5 * moved


def test_the_next_days_dots_keep_their_names(model):
    today = Drawn(0, 1, 12, day=2)
    named = replace(model, names=tuple(f"Old{dot}" for dot in dots_of(model)))
    shoot = today.shoot
    carried = finish(train_dots_steps(today.recording(), shoot.cameras, shoot.rig, earlier=named))
    pairs = zip(carried.model.names, dots_of(carried.model, today), strict=True)
    kept = [name == f"Old{dot}" for name, dot in pairs if name.startswith("Old")]
    assert all(kept)
    assert len(kept) >= 44


def test_examples_are_the_most_unlike_frames():
    shapes = np.array([0, 0.1, 9, 0.2, -5, 9, 0])[:, None, None] * np.ones((1, 2, 3))
    assert pick_unlike(shapes, 3).tolist() == [2, 3, 4]
    assert len(pick_unlike(shapes[[0, 6]], 5)) == 1


def test_training_says_what_is_wrong_with_the_footage():
    def train(images, **settings):
        shoot, recording = TRAINING.shoot, TRAINING.recording([images])
        finish(train_dots_steps(recording, shoot.cameras, shoot.rig, DotSettings(**settings)))

    with pytest.raises(FacewrightError, match="fewer than 20 dots"):
        train([np.full((400, 300), 90, np.uint8)] * 2)
    with pytest.raises(FacewrightError, match="cameras' order"):
        train(TRAINING.images[0][::-1])
    with pytest.raises(FacewrightError, match="has no frame 5"):
        train(TRAINING.images[0], rest_frame=5)


def test_light_dots_in_three_cameras():
    left, right = TRAINING.shoot.cameras
    cameras = (left, right, replace(left.moved(np.eye(3), np.array([0.01, 0.02, 0])), name="low"))
    truth = PERFORMANCE.truth[:4]
    images = [
        [draw_dots(each.size, each.project(dots), 2.6, dark=False) for each in cameras]
        for dots in (TRAINING.truth[0], *truth)
    ]
    training = train_dots_steps(TRAINING.recording(images[:1]), cameras, TRAINING.shoot.rig)
    model = finish(training).model
    assert (len(model.names), model.looks[2].dark) == (48, False)
    assert millimeters(track(model, images[1:]), truth[:, dots_of(model)]).mean() < 0.3
