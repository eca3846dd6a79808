import numpy as np
import pytest

from facewright.core.rig.key_reduction import reduce_keys


def performance(seed, count=3000):
    random = np.random.default_rng(seed)
    smooth = np.convolve(random.normal(size=count + 60), np.hanning(61), "valid") / 8
    return np.cumsum(random.uniform(0.5, 1.5, count)), np.clip(smooth, 0, 1)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("tolerance", [0.0, 0.002, 0.05])
def test_the_bound_holds_with_fewer_keys_and_rest_stays_rest(seed, tolerance):
    times, values = performance(seed)
    keys = reduce_keys(times, values, tolerance)
    keyed = np.interp(times, times[keys], values[keys])
    assert np.abs(keyed - values).max() <= tolerance
    assert len(keys) < len(values) * (0.12 if tolerance == 0.05 else 0.7)
    resting = (values[1:] == 0) & (values[:-1] == 0)
    assert not keyed[1:][resting].any() and not keyed[:-1][resting].any()


def test_a_peak_on_a_slope_keeps_its_time_and_height():
    times = np.linspace(0, 1, 200)
    values = 0.1 + np.sin(2.6 * times)
    assert np.argmax(values) in reduce_keys(times, values, 0.2)


def test_a_long_periodic_curve_keeps_every_peak():
    times = np.arange(40_001.0)
    keys = reduce_keys(times, 2 + np.cos(times * np.pi / 20), 0.3)
    assert np.isin(np.arange(0, 40_001, 20), keys).all()


@pytest.mark.parametrize("count", [0, 1, 2])
def test_tiny_curves_keep_every_sample(count):
    assert len(reduce_keys(np.arange(count), np.zeros(count), 0.1)) == count
