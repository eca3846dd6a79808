from dataclasses import replace

import numpy as np
import pytest

from facewright.core.geometry.mesh import Mesh
from facewright.core.geometry.rigid import rotation_matrices
from facewright.core.markers.take import MarkerTake
from facewright.core.rig.curves import ControlCurves
from facewright.core.rig.face_rig import Control, FaceRig
from facewright.core.solve import standard_face as standard
from facewright.core.solve.auto_bind import bind_markers
from facewright.core.solve.binding import BindingGuide, Role
from facewright.core.solve.settings import BindSettings, SliderSettings, SolveSettings
from facewright.core.solve.workflow import SolveInputs, solve_take
from facewright.core.vision.clip_expression import reference_shapes
from facewright.sample_scenes.head import sample_rig
from facewright.sample_scenes.take import sample_take

OPEN, PRESSED, BLINK, WINK, LOOK = 10, 20, 30, 40, 50


def pulse(frame):
    return np.exp(-(((np.arange(60) - frame) / 2.5) ** 2))


@pytest.fixture(scope="module")
def take():
    """The jaw opens, then opens behind closed lips; a blink, a wink, and a look to the left."""
    jaw, behind_lips = reference_shapes(sample_rig())[:2]
    behind_lips[standard.markers("LowerLipInner", "LowerLip"), 1] += standard.lip_gaps(behind_lips)
    motion = np.outer(0.4 * pulse(OPEN), jaw) + np.outer(0.2 * pulse(PRESSED), behind_lips)
    positions = standard.REST + motion.reshape(60, -1, 3)
    gaze = np.zeros((60, 2, 2))
    gaze[..., 0] = 0.3 * pulse(LOOK)[:, None]
    standard.pose_eyes(positions, np.column_stack([pulse(BLINK) + pulse(WINK), pulse(BLINK)]), gaze)
    turns = rotation_matrices(np.outer(0.5 * pulse(0), [0, 1, 0]))
    return MarkerTake.measured(standard.MARKERS, positions @ turns / 1000, 30, name="clip")


def lip_gaps(rig, result):
    binding = result.binding
    motion = rig.pose_points(binding.points, result.curves.values) - binding.anchors
    return 1000 * standard.lip_gaps(motion @ standard.bound_axes(binding).T) / binding.scale


def disguised(rig):
    """The rig without its names, thrice the size, turned, and with a longer face."""
    change = 3 * np.diag([0.95, 1, 1.1]) @ rotation_matrices(np.array([1.0, 2.0, 0.5]))
    mesh = rig.neutral
    return replace(
        rig,
        neutral=Mesh(mesh.positions @ change + 2, mesh.polygon_sizes, mesh.corner_vertices),
        deltas=(rig.deltas @ change).astype(np.float32),
        controls=tuple(Control(f"key {index}") for index in range(len(rig.controls))),
    )


@pytest.mark.parametrize("change", [lambda rig: rig, disguised])
def test_speech_blinks_and_gaze_reach_a_rig_with_or_without_names(take, change):
    rig = change(sample_rig())
    result = solve_take(rig, take)
    curves = replace(result.curves, names=sample_rig().control_names)
    assert not result.warnings
    gaps = lip_gaps(rig, result)
    assert gaps[OPEN] == pytest.approx(
        standard.lip_gaps(standard.in_face_frame(take))[OPEN] - 3.8, abs=1
    )
    assert abs(gaps[PRESSED]) < 0.4 and curves.column("jawOpen")[PRESSED] > 0.05
    assert curves.column("eyeBlinkLeft")[[BLINK, WINK]] == pytest.approx([1, 1], abs=0.01)
    assert curves.column("eyeBlinkRight")[[BLINK, WINK]] == pytest.approx([1, 0], abs=0.01)
    for name in ("eyeLookOutLeft", "eyeLookInRight"):
        assert curves.column(name)[LOOK] == pytest.approx(0.49, abs=0.02)
    others = [not name.startswith("eyeBlink") for name in curves.names]
    assert curves.values[BLINK, others].max() < 0.08
    assert curves.values[0].max() < 0.02


def test_a_rig_with_only_a_jaw_and_one_blink_keeps_its_lips_closed(take):
    head = sample_rig()
    jaw, left, right = (
        head.shape_names.index(n) for n in ("jawOpen", "eyeBlinkLeft", "eyeBlinkRight")
    )
    deltas = np.array([head.deltas[jaw], head.deltas[left] + head.deltas[right]])
    rig = FaceRig.linear(head.neutral, ["Aa", "Shut"], deltas)
    result = solve_take(rig, take)
    assert result.curves.values[OPEN] == pytest.approx([0.4, 0], abs=0.06)
    assert abs(lip_gaps(rig, result)[PRESSED]) < 0.4
    assert result.curves.values[BLINK, 1] > 0.99


def test_another_head_closes_its_lips_and_lids(take, ict_rig):
    result = solve_take(ict_rig, take)
    gaps = lip_gaps(ict_rig, result)
    assert gaps[OPEN] > 11 and abs(gaps[PRESSED]) < 0.4
    assert result.curves.column("eyeBlink_L")[BLINK] > 0.99


def test_the_head_rests_in_its_usual_pose_and_not_its_first(take):
    rotations = solve_take(sample_rig(), take).head.rotations
    angles = np.arccos(((np.trace(rotations, axis1=1, axis2=2) - 1) / 2).clip(max=1))
    assert angles[[0, 30]] == pytest.approx([0.5, 0], abs=0.02)


def test_locked_and_supplied_controls_win_over_the_eyes(take):
    supplied = ControlCurves(("eyeBlinkRight",), take.times, np.full((60, 1), 0.25))
    settings = SolveSettings(sliders=SliderSettings(locked=("eyeBlinkLeft",)))
    curves = solve_take(sample_rig(), take, settings, SolveInputs(supplied=supplied)).curves
    assert not curves.column("eyeBlinkLeft").any()
    assert np.allclose(curves.column("eyeBlinkRight"), 0.25)


def test_half_a_blink_is_not_held_through_a_gap(take):
    positions = take.positions.copy()
    positions[BLINK + 1 : WINK] = positions[WINK + 1 :] = np.nan
    result = solve_take(sample_rig(), MarkerTake.measured(take.names, positions, 30))
    assert result.curves.column("eyeBlinkLeft")[[BLINK, 35, 55]] == pytest.approx(
        [1, 0, 0], abs=0.01
    )
    assert np.isfinite(result.curves.values).all()


def test_the_binding_follows_the_user_in_any_marker_order(take):
    shuffled = take.with_markers(np.random.default_rng(0).permutation(len(take.names)))
    rig, place = sample_rig(), np.array([0, -0.1, -0.06])
    guide = BindingGuide(neutral_frame=OPEN, landmarks={"Chin": place})
    binding = bind_markers(rig, shuffled, BindSettings(excluded=("NoseTip",)), guide)
    assert np.linalg.norm(binding.anchors[binding.index("Chin")] - place) < 0.004
    assert binding.roles[binding.index("NoseTip")] == Role.EXCLUDED
    curves = solve_take(rig, shuffled, inputs=SolveInputs(binding)).curves
    assert curves.column("jawOpen")[OPEN] < 0.05
    assert curves.column("eyeBlinkLeft")[BLINK] > 0.99


def test_other_takes_are_not_mistaken_for_standard_ones(take):
    assert standard.is_standard(take)
    assert not standard.is_standard(sample_take())
    assert not standard.is_standard(replace(take, positions=1.05 * take.positions))
