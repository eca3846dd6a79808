import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from facewright.core.markers.take import Sample
from facewright.sample_scenes.head import sample_rig
from facewright.sample_scenes.marker_set import HEADBAND, sample_marker_places
from facewright.sample_scenes.performance import sample_head_motion, sample_performance
from facewright.sample_scenes.take import GAPS, NOISE, SPIKE, SWAP, sample_take

MM = 0.001
RIG, TAKE, CURVES = sample_rig(), sample_take(), sample_performance()
NAMES, PLACES = sample_marker_places()


def track(name):
    return TAKE.positions[:, TAKE.names.index(name)]


def gap(first, second):
    return np.linalg.norm(track(first) - track(second), axis=1)


@pytest.fixture(scope="module")
def on_still_head():
    """The face markers in the sample head's space, by the true head motion."""
    rest, seen = PLACES.sample(RIG.neutral.positions), TAKE.positions[:, : len(NAMES)]
    stage = seen[:25].mean(axis=0)
    turn = Rotation.align_vectors(rest - rest.mean(axis=0), stage - stage.mean(axis=0))[0]
    moving = (seen - stage.mean(axis=0)) @ turn.as_matrix().T + rest.mean(axis=0)
    head = sample_head_motion()
    return (moving - head.translations[:, None]) @ head.rotations


def test_it_is_a_repeatable_simulated_take_on_a_y_up_stage():
    assert "Simulated" in TAKE.name
    assert (TAKE.duration, TAKE.rate, len(set(TAKE.names))) == (10, 60, 54)
    assert TAKE.names == (*NAMES, *HEADBAND)
    np.testing.assert_array_equal(TAKE.positions, sample_take().positions)
    assert (track("Forehead") - track("Chin"))[0, 1] > 0.12
    assert np.linalg.norm(TAKE.positions[0], axis=1).min() > 1


def test_it_starts_with_half_a_second_of_noise_at_rest():
    assert not CURVES.values[:30].any()
    assert TAKE.positions[:30].std(axis=0).mean() == pytest.approx(NOISE, rel=0.1)


def test_markers_lie_inside_triangles_on_the_side_that_they_name():
    assert PLACES.weights.min() > 0
    across = dict(zip(NAMES, PLACES.sample(RIG.neutral.positions)[:, 0], strict=True))
    for name, x in across.items():
        side = 1 if name.startswith("Left") else -1 if name.startswith("Right") else 0
        assert side * x > 10 * MM if side else abs(x) < 2 * MM


def test_lip_and_lid_markers_ride_on_their_own_lip_and_lid():
    def travel(shape):
        delta = PLACES.sample(RIG.deltas[RIG.shape_names.index(shape)])
        return dict(zip(NAMES, np.linalg.norm(delta, axis=1), strict=True))

    jaw = travel("jawOpen")
    for side in ("", "Left", "Right"):
        assert jaw[side + "UpperLip"] < jaw[side + "LowerLip"] / 3
    for side in ("Left", "Right"):
        blink = travel("eyeBlink" + side)
        assert blink[side + "LowerLid"] < 2 * MM < 6 * MM < blink[side + "UpperLid"]


def test_the_actor_is_near_the_rig_but_not_the_rig(on_still_head):
    true = RIG.pose_points(PLACES, CURVES.values)
    offsets = on_still_head[:25].mean(axis=0) - true[0]
    assert 1.5 * MM < np.linalg.norm(offsets, axis=1).mean() < 5 * MM
    misses = np.linalg.norm(on_still_head - offsets - true, axis=2)
    assert np.nanmedian(misses) < 0.5 * MM
    assert np.nanmedian(misses[240:270]) > 1.5 * np.median(misses[:25])


def test_the_lips_close_in_speech_and_the_eyes_blink():
    lips, lids = gap("UpperLip", "LowerLip"), gap("RightUpperLid", "RightLowerLid")
    closing = CURVES.column("mouthClose")
    closed = (closing > 0.03) & (closing == CURVES.column("jawOpen"))
    assert np.sum(np.diff(closed.astype(int)) == 1) >= 5
    assert np.nanmax(lips[closed]) < lips[0] + MM < np.nanmax(lips) - 15 * MM
    assert (closing <= CURVES.column("jawOpen")).all()
    assert np.sum(np.diff((lids < lids[0] / 2).astype(int)) == 1) == 5


def test_the_headband_is_rigid_and_the_head_moves():
    assert gap("LeftHeadSide", "RightHeadFront").std() < 2 * NOISE
    assert np.ptp(track("LeftHeadFront"), axis=0).max() > 20 * MM


def test_it_has_the_faults_that_it_lists(on_still_head):
    assert np.sum(TAKE.status == Sample.MISSING) == sum(end - start for _, start, end in GAPS)
    jumps = np.argwhere(np.linalg.norm(np.diff(on_still_head, axis=0), axis=2) > 12 * MM)
    expected = {(SPIKE[0], frame) for frame in SPIKE[1:]}
    expected |= {(marker, frame) for marker in SWAP[0] for frame in SWAP[1:]}
    assert {(NAMES[marker], frame + 1) for frame, marker in jumps} == expected
