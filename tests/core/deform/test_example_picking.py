import numpy as np
import pytest

from facewright.core.deform.examples import pick_examples
from facewright.core.errors import FacewrightError


def test_each_expression_of_a_long_sequence_is_picked_at_its_peak_however_brief():
    random = np.random.default_rng(0)
    neutral, shapes = random.normal(size=(50, 3)), random.normal(size=(4, 50, 3)) * 0.005
    peaks, widths = np.array([300, 2900, 5000, 6900]), np.array([250, 3, 900, 20])
    weights = np.maximum(1 - np.abs(np.arange(7000)[:, None] - peaks) / widths, 0)
    blocks = (neutral + np.tensordot(part, shapes, 1) for part in np.array_split(weights, 33))
    assert sorted(pick_examples(blocks, neutral, 4)) == list(peaks)


def test_repeats_are_not_picked_and_bad_frames_are_named():
    neutral = np.zeros((10, 3))
    frames = np.array([neutral, neutral + 0.01, neutral + 0.01])
    assert list(pick_examples(frames, neutral, 3)) == [1]
    with pytest.raises(FacewrightError, match="No frame differs"):
        pick_examples(frames[:1], neutral)
    frames[2, 0] = np.nan
    with pytest.raises(FacewrightError, match="Frame 2"):
        pick_examples(frames, neutral)
