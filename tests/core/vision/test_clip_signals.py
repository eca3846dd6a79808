import numpy as np
import pytest

from facewright.core.signals import runs
from facewright.core.vision.clip_signals import Timeline, resampled


def test_uneven_samples_are_placed_by_their_times():
    times, wanted = np.array([0, 0.1, 0.4, 0.5]), np.arange(6) / 10
    assert resampled(3 * times, times, wanted, 10) == pytest.approx(3 * wanted)


def test_a_gap_neither_grows_nor_is_filled():
    samples, times = np.array([1, 1, np.nan, 1, 1]), np.arange(5) / 30
    assert np.isnan(resampled(samples, times, times + 1e-9, 30)).tolist() == [0, 0, 1, 0, 0]


def test_a_stalled_picture_holds_its_pose():
    held = resampled(np.array([0.0, 1.0]), np.array([0, 3.0]), np.array([1.5, 2.9, 3]), 10)
    assert held == pytest.approx([0, 0, 1], abs=1e-5)


def test_a_glimpse_is_dropped_and_smoothing_stops_at_a_gap():
    seen = np.repeat([True, False, True, False, True], [10, 3, 2, 3, 10])
    timeline = Timeline(seen, 30)
    assert runs(timeline.seen) == [slice(0, 10), slice(18, 28)]
    steps = np.repeat([0.0, 5.0], 10)
    assert timeline.blurred(steps, 0.2) == pytest.approx(steps)
