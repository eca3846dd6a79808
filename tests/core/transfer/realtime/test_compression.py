from dataclasses import replace

import numpy as np
import pytest

from facewright.benchmarks.compression import TAKES, playing_errors, production_rig, real_take
from facewright.core.errors import FacewrightError
from facewright.core.geometry.mesh import Mesh
from facewright.core.rig.curves import ControlCurves
from facewright.core.rig.face_rig import FaceRig
from facewright.core.transfer.realtime.compression import compress_rig
from facewright.core.transfer.realtime.settings import CompressSettings
from facewright.sample_scenes.head import sample_rig
from facewright.sample_scenes.performance import sample_performance


def thinned(rig, step):
    kept = np.flatnonzero(rig.deltas.any(axis=(0, 2)))[::step]
    mesh = Mesh(rig.neutral.positions[kept], np.array([3]), np.arange(3))
    return replace(rig, neutral=mesh, deltas=rig.deltas[:, kept])


@pytest.fixture(scope="module")
def rig():
    return thinned(sample_rig(), 12)


def test_600_shapes_at_96_play_an_unseen_real_take(ict_rig):
    rig = production_rig(thinned(ict_rig, 40))
    assert np.linalg.matrix_rank(rig.deltas.reshape(600, -1).astype(float), 1e-7) > 550
    result = compress_rig(rig, typical=sample_performance())
    errors = playing_errors(result, real_take(rig, TAKES[1]).values)
    assert len(result.deltas) == 96
    assert errors.mean < 1e-4 and errors.worst < 1e-3
    assert playing_errors(result, np.eye(57)).worst < 5e-4


def test_captured_controls_come_first_among_hundreds_of_sliders(rig):
    random, own = np.random.default_rng(0), len(rig.controls)
    masks = np.sin(rig.neutral.positions @ random.normal(0, 60, (3, 200))).T[..., None]
    deltas = np.concatenate([rig.deltas[:own], masks * rig.deltas[np.arange(200) % own]])
    names = [*rig.control_names, *(f"piece {number}" for number in range(200))]
    many, take = FaceRig.linear(rig.neutral, names, deltas), sample_performance()
    at_rest = replace(take, values=0 * take.values)
    result = compress_rig(many, typical=at_rest)
    assert playing_errors(result, take.resampled(names, take.times)).worst < 1e-3


def test_a_small_rig_is_unchanged(rig):
    assert compress_rig(rig, CompressSettings(shapes=len(rig.deltas))).is_unchanged


def test_repeated_shapes_cost_nothing(rig):
    mixed = np.tensordot(np.random.default_rng(0).normal(size=(30, 5)), rig.deltas[:5], 1)
    repeated = FaceRig.linear(rig.neutral, [f"blink{n}" for n in range(30)], mixed)
    result = compress_rig(repeated, CompressSettings(shapes=12))
    assert len(result.deltas) == 5
    assert playing_errors(result, np.eye(30)).worst < 1e-5


def test_blinks_close_with_few_shapes_and_a_performance_without_them(rig):
    talking = ControlCurves(("jawOpen",), np.arange(50.0), np.linspace(0, 1, 50)[:, None])
    result = compress_rig(rig, CompressSettings(shapes=12), [talking])
    blinks = np.eye(len(rig.controls))[["eyeBlink" in name for name in rig.control_names]]
    assert playing_errors(result, blinks).worst < 1e-4
    assert "Use more shapes" in result.warnings[0]


def test_a_performance_lowers_its_own_error(rig):
    take, settings = sample_performance(), CompressSettings(shapes=24)
    plain, fitted = (compress_rig(rig, settings, each) for each in ([], [take]))
    errors = playing_errors(fitted, take.values)
    assert errors.mean < 0.7 * playing_errors(plain, take.values).mean
    assert fitted.errors == pytest.approx(errors, rel=0.1)


def test_a_budget_is_met_with_few_shapes(rig):
    result = compress_rig(rig, CompressSettings(max_error=1.0))
    assert playing_errors(result, result.poses).worst <= 1e-3
    fewer = compress_rig(rig, CompressSettings(shapes=len(result.deltas) - 8))
    assert playing_errors(fewer, fewer.poses).worst > 1e-3


def test_shapes_that_move_nothing_are_refused(rig):
    with pytest.raises(FacewrightError, match="move nothing"):
        compress_rig(replace(rig, deltas=0 * rig.deltas), CompressSettings(shapes=3))
