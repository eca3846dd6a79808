import tracemalloc

import numpy as np
import pytest

from facewright.core import spill
from facewright.core.markers.settings import CleanSettings
from facewright.core.markers.take import MarkerTake
from facewright.core.rig.curves import ControlCurves
from facewright.core.rig.face_rig import FaceRig
from facewright.core.solve import windows, workflow
from facewright.core.solve.auto_bind import bind_markers
from facewright.core.solve.diagnostics import diagnose
from facewright.core.solve.settings import SolveSettings
from facewright.core.solve.window_diagnostics import diagnose_in_windows
from facewright.core.solve.workflow import SolveInputs, solve_take
from facewright.formats.c3d import read_c3d, write_c3d
from facewright.formats.scratch_arrays import spilling_to
from facewright.sample_scenes.head import sample_rig
from facewright.sample_scenes.take import NOISE, sample_take

WINDOW = 500


def repeated(times):
    """The sample take, played forward and backward in turn."""
    take = sample_take()
    laps = [take.positions[:: -1 if lap % 2 else 1] for lap in range(times)]
    return MarkerTake.measured(take.names, np.concatenate(laps), take.rate)


@pytest.fixture(scope="module")
def rig():
    return sample_rig()


@pytest.fixture(scope="module")
def binding(rig):
    return bind_markers(rig, sample_take())


@pytest.fixture(scope="module")
def take():
    """Its gaps cross joins and outlast the overlap, and one whole window shows nothing."""
    take = repeated(5)
    positions = take.positions.copy()
    positions[490:1400, take.names.index("LowerLip")] = np.nan
    positions[:900, take.names.index("RightJaw")] = np.nan
    positions[1650:2850] = np.nan
    return MarkerTake.measured(take.names, positions, take.rate)


@pytest.mark.parametrize("frames, trust", [(None, 1.0), (range(250, 1700), 0.5)])
def test_windows_match_the_whole_solve_at_the_joins(
    rig, binding, take, monkeypatch, tmp_path, frames, trust
):
    # A real first window holds all the frames that noise is measured on; these small ones do not.
    monkeypatch.setattr(workflow, "noise_level", lambda signals: 0.1)
    ramp = ControlCurves(rig.control_names[:1], np.array([0.0, 50.0]), np.array([[0.0], [1.0]]))
    settings = SolveSettings(clean=CleanSettings(model_trust=trust))
    inputs = SolveInputs(binding, frames=frames, supplied=ramp)
    whole = solve_take(rig, take, settings, inputs)
    monkeypatch.setattr(windows, "WINDOW_FRAMES", WINDOW)
    monkeypatch.setattr(spill, "_SMALLEST_SPILLED", 1)
    with spilling_to(tmp_path):
        joined = solve_take(rig, take, settings, inputs)
    assert isinstance(joined.head.rotations.base, spill.Spill)

    assert np.ptp(whole.curves.values[:, 1:], axis=0).max() > 0.5
    np.testing.assert_array_equal(joined.curves.times, whole.curves.times)
    # Anywhere in a take, a barely seen control can settle elsewhere in another batch of frames.
    differences = np.abs(joined.curves.values - whole.curves.values)
    assert np.quantile(differences, 0.99) < 1e-3
    first = max(frames.start - 30, 0) if frames else 0
    joins = np.arange(first + WINDOW, (frames or range(take.frame_count)).stop, WINDOW)
    rows = joins - (frames.start if frames else 0)
    assert len(rows) > 1 and differences[rows[:, None] + np.arange(-3, 3)].max() < 5e-3
    shifts = np.abs(joined.markers.positions - whole.markers.positions)
    assert shifts[rows].max() < NOISE / 10 and shifts.max() < NOISE / 2
    np.testing.assert_array_equal(joined.markers.status, whole.markers.status)
    np.testing.assert_allclose(joined.residuals, whole.residuals, atol=1e-4)
    np.testing.assert_allclose(joined.head.rotations, whole.head.rotations, atol=2e-4)
    np.testing.assert_allclose(joined.head.translations, whole.head.translations, atol=2e-5)
    assert joined.warnings == whole.warnings


def test_memory_does_not_grow_with_a_spilled_take(rig, binding, tmp_path, monkeypatch):
    monkeypatch.setattr(windows, "WINDOW_FRAMES", 900)
    monkeypatch.setattr(windows, "_OVERLAP", 0.5)
    plain = [rig.shape_names.index(name) for name in rig.control_names]  # solved far sooner
    rig = FaceRig.linear(rig.neutral, rig.control_names, rig.deltas[plain])
    monkeypatch.setattr(spill, "_SMALLEST_SPILLED", 1)
    monkeypatch.setattr(spill, "_BLOCK_BYTES", 100_000)

    def peak_of(laps):
        take = repeated(laps)
        # In another order than the binding's, so that the take has to be copied.
        write_c3d(tmp_path / "take.c3d", take.with_markers(np.arange(len(take.names))[::-1]))
        tracemalloc.start()
        with spilling_to(tmp_path / "scratch"):
            result = solve_take(rig, read_c3d(tmp_path / "take.c3d"), inputs=SolveInputs(binding))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert result.mean_residual < 1e-3 and len(result.curves.times) == take.frame_count
        return peak, take.positions.nbytes

    (short_peak, short_size), (long_peak, long_size) = peak_of(4), peak_of(8)
    assert long_peak - short_peak < 0.1 * (long_size - short_size)


def test_figures_of_stretches_agree_with_those_of_the_whole(rig, binding, take, monkeypatch):
    result = solve_take(rig, take, inputs=SolveInputs(binding))
    whole = diagnose(rig, take, result)
    monkeypatch.setattr(windows, "WINDOW_FRAMES", 600)  # so one stretch is blank
    joined = diagnose_in_windows(rig, take, result)
    assert (joined.frames, joined.start, joined.end) == (whole.frames, whole.start, whole.end)
    assert joined.figures.keys() == whole.figures.keys()
    for name in ("residual_mm", "missing_percent", "swapped_seconds", "unseen_markers", "pop_mm"):
        assert joined.figures[name] == pytest.approx(whole.figures[name], rel=0.05), name
    assert joined.series["missing_markers"] == whole.series["missing_markers"]
    assert joined.markers["missing_percent"] == pytest.approx(
        whole.markers["missing_percent"], abs=0.1
    )
