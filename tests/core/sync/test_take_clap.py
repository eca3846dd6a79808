import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.markers.take import MarkerTake
from facewright.core.rig.curves import ControlCurves
from facewright.core.sync.take_clap import find_take_clap
from facewright.formats.captured import read_capture
from facewright.formats.takes import read_take
from facewright.sample_scenes.take import sample_take


def snap(times, contact):
    """A gap that opens slowly, falls faster and faster for 0.12 s, and stays shut."""
    falling = 1 - np.clip((times - contact) / 0.12 + 1, 0, 1) ** 2
    return falling * np.clip((times - contact + 1) / 0.5, 0, 1)


def with_slate(take, names, contact):
    slate = np.tile([0.6, 1.5, -0.5], (take.frame_count, 2, 1)) + 0.05 * take.times[:, None, None]
    slate[:, 0, 1] += 0.02 + 0.1 * snap(take.times, contact)
    positions = np.concatenate([take.positions, slate], axis=1)
    return MarkerTake.measured((*take.names, *names), positions, take.rate)


@pytest.mark.parametrize("names", [("Slate:top", "Slate:base"), ("*61", "*62")])
def test_a_slate_beside_a_performance_with_spikes_and_swaps(names):
    take = with_slate(sample_take(), names, 3.207)
    assert find_take_clap(take) == pytest.approx(3.207, abs=0.5 / take.rate)


def test_a_jaw_snap_in_markers(studio):
    times = np.arange(240) / studio.rate
    jaw = 0.8 * snap(times, 1.31) + studio.bump(240, 170, 20, 0.7)
    take = studio.film(studio.controls(240, jawOpen=jaw, eyeBlinkLeft=studio.bump(240, 200, 5)))
    take.positions[75] = np.nan
    assert find_take_clap(take) == pytest.approx(1.31, abs=0.008)


@pytest.mark.parametrize("rate", [24, 29.97, 60, 120])
def test_a_jaw_snap_in_curves_with_dropped_samples(rate):
    times = np.arange(round(4 * rate)) / rate
    times = times[(np.random.default_rng(0).random(len(times)) > 0.1) | (times == 0)]
    values = np.column_stack([0.8 * snap(times, 2.513), snap(times, 1.2)])
    curves = ControlCurves(("JawOpen", "EyeBlinkLeft"), times, values)
    assert find_take_clap(curves) == pytest.approx(2.513, abs=0.5 / rate)


def test_two_snaps_are_listed():
    times = np.arange(300) / 60
    curves = ControlCurves(("jawOpen",), times, (snap(times, 1.5) + snap(times, 3.5))[:, None])
    with pytest.raises(FacewrightError, match=r"several times, at 1\.50\d s, 3\.50\d s"):
        find_take_clap(curves)


def test_an_ordinary_performance_has_no_clap():
    with pytest.raises(FacewrightError, match="no distinct clap"):
        find_take_clap(sample_take())


def test_real_takes_have_no_clap(data):
    takes = [read_take(file) for file in sorted((data / "markers").glob("*.[tc][r3][cd]"))]
    takes += [read_capture(file).curves for file in sorted((data / "curves").glob("*.csv"))]
    assert len(takes) > 4
    for take in takes:
        with pytest.raises(FacewrightError, match=r"no distinct clap|several times"):
            find_take_clap(take)
