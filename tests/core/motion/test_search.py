import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from facewright.core.errors import FacewrightError
from facewright.core.motion import search
from facewright.core.motion.clips import Clip, Library
from facewright.core.motion.search import MotionIndex
from facewright.core.rig.curves import ControlCurves

NAMES = tuple(f"joint{n}" for n in range(6))


def curves(values, rate=30, names=NAMES):
    return ControlCurves(names, np.arange(len(values)) / rate, np.asarray(values))


def wander(frames, seed):
    noise = np.random.default_rng(seed).normal(size=(frames, len(NAMES)))
    return np.clip(0.5 + gaussian_filter1d(noise, 4, axis=0), 0, 1)


@pytest.fixture(scope="module")
def takes():
    return {f"t{n}": curves(wander(size, n)) for n, size in enumerate([700, 3, 1, 512, 1300])}


@pytest.mark.parametrize("length", [1, 2, 16])
@pytest.mark.parametrize("columns", [[0, 1, 2, 3, 4, 5], [1, 4]])
def test_results_are_those_of_trying_every_window(takes, length, columns, monkeypatch):
    monkeypatch.setattr(search, "_CHUNK", 11)
    query = wander(length, 99)
    windows = sorted(
        (
            np.sqrt(np.square(take.values[at : at + length] - query)[:, columns].sum() / length),
            name,
            at,
        )
        for name, take in takes.items()
        for at in range(len(take.times) - length + 1)
    )
    expected = []
    for distance, name, at in windows:
        if len(expected) < 40 and all(n != name or abs(at - a) >= 15 for _, n, a in expected):
            expected.append((distance, name, at))
    controls = [NAMES[column] for column in columns]
    found = MotionIndex.of(takes, NAMES).nearest(curves(query), 40, controls=controls)
    assert [(m.clip.source, m.clip.first - 1) for m in found] == [each[1:] for each in expected]
    assert [m.distance for m in found] == pytest.approx([each[0] for each in expected], abs=1e-5)


def test_no_match_spans_two_takes():
    values = wander(80, 1)
    index = MotionIndex.of({"a": curves(values[:40]), "b": curves(values[40:])}, NAMES)
    for any_speed in (False, True):
        found = index.nearest(curves(values[30:50]), 99, any_speed=any_speed)
        assert found[0].distance > 0.05 and all(match.clip.last <= 40 for match in found)
    assert index.nearest(curves(values)) == []


def test_a_slower_performance_at_another_rate_is_found(takes):
    clip = Clip("t0", 101, 161)
    like = Library(takes).curves(clip)
    slow = curves(takes["t0"].resampled(NAMES, np.arange(900) / 60 * 0.75), 60)
    index = MotionIndex.of(takes | {"slow": slow}, NAMES)
    assert index.nearest(like, 1)[0].clip == clip
    plain = index.nearest(like, 1, exclude=clip)[0]
    best = index.nearest(like, 1, any_speed=True, exclude=clip)[0]
    assert best.clip.source == "slow" and best.distance < plain.distance / 4
    assert (best.clip.start, best.clip.end) == pytest.approx((4.44, 7.11), abs=0.05)
    assert index.nearest(like, 1, any_speed=True, without=["t0"])[0] == best


def test_takes_under_other_names_and_units_are_compared():
    other = curves([[0, 0]] * 30 + [[0.8, 0]] + [[0, 0]] * 30, names=("Jaw_Open", "Eye_Blink_L"))
    index = MotionIndex.of({"cc": other, "body": curves(wander(9, 0))}, ("eyeBlinkLeft", "jawOpen"))
    assert index.sources == ("cc",)
    assert index.nearest(curves([[0.8]], names=("jawOpen",)), 1)[0].clip.first == 31
    names = ("smile", "degrees")
    poses = {"near": [[1, 12]], "far": [[0, 10]], "turned": [[0, 90]]}
    index = MotionIndex.of({k: curves(v, names=names) for k, v in poses.items()}, names)
    assert index.nearest(curves([[1, 10]], names=names))[0].clip.source == "near"


def test_bad_requests_are_refused(takes, monkeypatch):
    index = MotionIndex.of(takes, NAMES)
    with pytest.raises(FacewrightError, match="no controls"):
        index.nearest(curves([[1]], names=("tail",)))
    with pytest.raises(FacewrightError, match="not numbers"):
        index.nearest(curves([[np.nan] * 6]))
    assert MotionIndex.of({}, NAMES).nearest(takes["t1"]) == []
    monkeypatch.setattr(search, "MAX_VALUES", 1000)
    with pytest.raises(FacewrightError, match="fewer takes"):
        MotionIndex.of(takes, NAMES)
