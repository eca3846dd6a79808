from dataclasses import replace

import numpy as np
import pytest

from facewright.core.rig.curves import ControlCurves
from facewright.core.rig.face_rig import Control
from facewright.core.rig.gaze import GAZE_CHANNELS, gaze_onto_rig, with_gaze
from facewright.sample_scenes.head import piece_polygons, sample_rig


def gaze(*rows):
    return ControlCurves(GAZE_CHANNELS, np.arange(len(rows), dtype=float), np.array(rows, float))


def turn(rig, curves, frame, side):
    """Return the degrees, left and up, that the sample head's eye looks."""
    ball = np.unique(rig.neutral.corner_vertices.reshape(-1, 4)[piece_polygons(f"{side} eye")])
    rest = rig.neutral.positions[ball]
    posed = rig.pose(curves.resampled(rig.control_names, curves.times)[frame])[ball]
    motion = np.linalg.lstsq(rest - rest.mean(axis=0), posed - posed.mean(axis=0), rcond=None)[0]
    x, y, z = -motion[1]
    return np.degrees([np.arctan2(x, -y), np.arctan2(z, -y)])


@pytest.mark.parametrize("named", [True, False])
def test_the_eyeballs_turn_by_the_tracked_degrees(named):
    rig = sample_rig()
    if not named:
        rig = replace(rig, controls=tuple(Control(f"c{n}") for n in range(len(rig.controls))))
    curves, warnings = gaze_onto_rig(rig, gaze([10, 6, 8, 6], [-7, -8, -11, -8], [30, 0, 30, 0]))
    assert len(curves.names) == 8
    np.testing.assert_allclose(turn(rig, curves, 0, "left"), [10, 6], atol=0.5)
    np.testing.assert_allclose(turn(rig, curves, 1, "right"), [-11, -8], atol=0.5)
    assert curves.values.max() == 1
    assert "33%" in warnings[0]


def test_kept_and_locked_controls_come_before_the_gaze():
    kept = ControlCurves(("eyeLookOutLeft",), np.zeros(1), np.full((1, 1), 0.125))
    assert gaze_onto_rig(sample_rig(), kept) == (kept, ())
    held, _ = with_gaze(sample_rig(), kept, gaze([10, 5, 10, 5]), ("eyeLookUpLeft",))
    assert held.column("eyeLookOutLeft") == 0.125
    assert held.column("eyeLookInRight") > 0.5
    assert "eyeLookUpLeft" not in held.names
