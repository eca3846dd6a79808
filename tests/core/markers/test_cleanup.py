from dataclasses import replace

import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.geometry.rigid import fit_rigid_frames, move_frames
from facewright.core.markers.cleanup import clean_take_steps
from facewright.core.markers.frame_repair import learn_prior
from facewright.core.markers.prior import ShapePrior
from facewright.core.markers.settings import CleanSettings
from facewright.core.markers.take import MarkerTake, Sample
from facewright.core.progress import finish
from facewright.core.rig.skin import stroke_controls
from facewright.sample_scenes.performance import sample_performance


def clean_take(take, prior, settings=CleanSettings()):
    return finish(clean_take_steps(take, prior, settings))


@pytest.fixture(scope="module")
def shot(studio):
    """The true stabilized markers, their film, and the rig's prior."""
    controls = sample_performance().values
    strokes = studio.rig.pose_points(studio.points, stroke_controls(studio.rig)) - studio.rest
    prior = ShapePrior.from_rig(studio.rest, strokes, np.zeros(len(studio.names), bool))
    return studio.rig.pose_points(studio.points, controls), studio.film(controls), prior


def edited(take, edit):
    positions = take.positions.copy()
    edit(positions)
    return MarkerTake.measured(take.names, positions, take.rate)


def millimeters(first, second):
    return 1000 * np.linalg.norm(first - second, axis=-1)


def test_stabilizing_beats_a_rigid_fit_and_touches_no_sample(shot):
    truth, take, prior = shot
    clean = clean_take(take, prior)
    everything = np.ones(take.status.shape)
    rigid = move_frames(take.positions, *fit_rigid_frames(take.positions, prior.mean, everything))
    assert millimeters(clean.take.positions, truth).mean() < 0.25
    assert millimeters(rigid, truth).mean() > 0.8
    assert (clean.take.status == Sample.MEASURED).all()
    replayed = move_frames(take.positions, clean.rotations, clean.translations)
    assert millimeters(replayed, clean.take.positions).max() < 0.01


def test_gaps_are_filled_from_the_other_markers_and_flagged(shot, studio):
    truth, take, prior = shot
    lips = [studio.names.index(name) for name in ("LowerLip", "LeftLowerLip", "Chin")]
    liveliest = int(np.linalg.norm(truth[:, lips[0]] - studio.rest[lips[0]], axis=1).argmax())
    gap = slice(liveliest - 15, liveliest + 15), lips
    take = edited(take, lambda positions: positions.__setitem__(gap, np.nan))
    errors = {}
    for trust in (0.0, 0.5, 1.0):
        clean = clean_take(take, prior, CleanSettings(model_trust=trust)).take
        errors[trust] = millimeters(clean.positions, truth)[gap].mean()
        assert np.array_equal(clean.status == Sample.FILLED, take.status == Sample.MISSING)
    assert errors[1.0] < 0.6
    assert errors[1.0] < errors[0.5] < errors[0.0]


@pytest.mark.parametrize(
    "pair", [("UpperLip", "LowerLip"), ("LeftUpperLid", "RightUpperLid"), ("Chin", "Forehead")]
)
def test_swapped_labels_are_given_back(shot, studio, pair):
    truth, take, prior = shot
    first, second = (studio.names.index(name) for name in pair)

    def swap(positions):
        positions[100:250, [first, second]] = positions[100:250, [second, first]]
        positions[200:210, first] = np.nan  # one of the two is lost for a while

    take = edited(take, swap)
    clean = clean_take(take, learn_prior(take.positions, prior, np.ones(len(take.names))))
    assert millimeters(clean.take.positions, truth).max() < 2
    assert np.flatnonzero(clean.swapped).tolist() == sorted([first, second])
    assert clean.swapped[first] == 150
    assert not clean_take(take, prior, CleanSettings(fix_swaps=False)).swapped.any()


@pytest.mark.parametrize("size", [0.006, 0.06, 5.0])
def test_a_spike_is_replaced_and_does_not_shake_the_head(shot, size):
    truth, take, prior = shot
    take = edited(take, lambda positions: positions[300, 2].__iadd__(size))
    clean = clean_take(take, prior)
    assert np.argwhere(clean.take.status == Sample.FILLED).tolist() == [[300, 2]]
    assert millimeters(clean.take.positions, truth)[300].max() < 1
    kept = clean_take(take, prior, CleanSettings(fix_spikes=False))
    assert not kept.spikes.any()


def test_a_flickering_marker_that_the_model_misjudges_does_not_pop(shot):
    truth, take, prior = shot
    offset = edited(take, lambda positions: positions[:, 2].__iadd__([0.001, 0.001, 0.001]))
    flickering = edited(offset, lambda positions: positions[100:140:3, 2].fill(np.nan))
    whole, filled = (clean_take(each, prior).take.positions for each in (offset, flickering))
    assert millimeters(filled, whole)[100:140:3, 2].mean() < 0.4
    assert millimeters(whole, truth)[100:140:3, 2].mean() > 1


def test_a_slipping_helmet_does_not_move_the_face(shot, studio):
    truth, _, prior = shot
    band = np.array([[0.08, -0.03, 0.09], [-0.08, -0.03, 0.09], [0, -0.1, 0.11], [0, 0, 0.15]])
    slipped = band + np.linspace(0, 0.005, len(truth))[:, None, None] * [0, 0, 1]
    names = (*studio.names, *"abcd")
    take = MarkerTake.measured(names, np.concatenate([truth, slipped], axis=1), 60)
    strokes = studio.rig.pose_points(studio.points, stroke_controls(studio.rig)) - studio.rest
    strokes, rest = np.pad(strokes, ((0, 0), (0, 4), (0, 0))), np.vstack([prior.mean, band])

    def error(on_headgear):
        model = ShapePrior.from_rig(rest, strokes, on_headgear)
        clean = clean_take(take, model, CleanSettings(fix_spikes=False))
        return millimeters(clean.take.positions[:, :-4], truth).mean()

    assert error(np.arange(len(names)) >= len(studio.names)) < 0.2
    assert error(np.zeros(len(names), bool)) > 0.4


def test_a_doubted_marker_has_no_say(shot):
    truth, take, prior = shot
    take = edited(take, lambda positions: positions[:, 2].__iadd__(0.01))
    confidences = (np.arange(len(take.names)) != 2).astype(float)
    clean = clean_take(take, prior.doubting(confidences), CleanSettings(fix_spikes=False))
    assert np.delete(millimeters(clean.take.positions, truth), 2, axis=1).mean() < 0.25


def test_blank_frames_are_bridged_and_a_blank_take_is_refused(shot):
    truth, take, prior = shot
    clean = clean_take(edited(take, lambda positions: positions[5:9].fill(np.nan)), prior)
    assert clean.blank_frames == 4
    assert (clean.take.status[5:9] == Sample.FILLED).all()
    assert millimeters(clean.take.positions, truth)[5:9].max() < 1
    with pytest.raises(FacewrightError, match="No frame"):
        clean_take(edited(take, lambda positions: positions.fill(np.nan)), prior)


def test_samples_that_arrive_filled_stay_flagged(shot):
    _, take, prior = shot
    status = take.status.copy()
    status[7, 3] = Sample.FILLED
    assert clean_take(replace(take, status=status), prior).take.status[7, 3] == Sample.FILLED
