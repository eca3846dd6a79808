import numpy as np
import pytest

from facewright.core.deform.secondary import Spring


def swing(motion, rate, frequency=7.0, damping=0.3, limit=1e3):
    spring, times = Spring(frequency, damping, rate, limit), np.arange(4 * rate) / rate
    return times, np.array([spring.follow(np.array([[x, 0, 0]]))[0, 0] for x in motion(times)])


@pytest.mark.parametrize("rate", [60, 120, 1000])
@pytest.mark.parametrize("damping", [0.3, 1.0])
def test_a_steady_shake_gives_the_textbook_answer(rate, damping):
    shake, own = 2 * np.pi * 2, 2 * np.pi * 7
    times, offsets = swing(lambda t: np.sin(shake * t), rate, damping=damping)
    gain = shake**2 / (own**2 - shake**2 + 2j * damping * own * shake)
    wanted = (gain * np.exp(1j * shake * times)).imag
    assert np.abs(offsets - wanted)[times > 2].max() < 0.06 * abs(gain)


def test_steady_motion_leaves_it_at_rest():
    assert np.abs(swing(lambda t: 3 + 2 * t, 24)[1]).max() < 1e-9


def test_a_cut_stays_within_the_limit_and_dies_away_at_any_rate():
    _, offsets = swing(lambda t: 10.0 * (t > 1), 7, frequency=30, damping=0.05, limit=0.005)
    assert 1e-4 < np.abs(offsets).max() <= 0.005 and abs(offsets[-1]) < 1e-9
