from dataclasses import replace

import numpy as np
import pytest

from facewright.benchmarks.drag_step import by_bvls, first_program
from facewright.core.errors import FacewrightError
from facewright.core.geometry.mesh import Mesh
from facewright.core.geometry.rigid import rotation_matrices
from facewright.core.geometry.surface_points import SurfacePoints
from facewright.core.rig.face_rig import Control, FaceRig
from facewright.core.rig.rig_sampling import Shapes, sample_shapes
from facewright.core.rig.rules import Ramp, ShapeRule
from facewright.core.solve.drag.limits import free_controls
from facewright.core.solve.drag.settings import DragSettings
from facewright.core.solve.drag.solver import Drag

TOLERANCE = 1e-4
PINS = ("Lip Corner R", "Chin", "Cheek R", "Upper Lid L", "Inner Brow R")
both_heads = pytest.mark.parametrize("head", ["puppet", "ict_puppet"])


def offset(rig, points, start, controls):
    return rig.pose_points(points, controls) - rig.pose_points(points, start)


def at(vertex):
    return SurfacePoints.at_vertices(np.array([vertex]))


@both_heads
def test_targets_from_random_poses_are_hit_at_any_vertex(head, request):
    rig, random = request.getfixturevalue(head).rig, np.random.default_rng(0)
    count = len(rig.controls)
    for trial, vertex in enumerate(random.choice(np.flatnonzero(rig.deltas.any((0, 2))), 90)):
        start = random.random(count) * (random.random(count) < 0.2 * (trial % 2))
        goal = random.random(count) * (random.random(count) < (0.1, 0.4, 1)[trial % 3])
        wanted = offset(rig, at(vertex), start, goal)[0]
        step = Drag(rig, start, at(vertex)).step(wanted)
        miss = np.linalg.norm(offset(rig, at(vertex), start, step.controls) - wanted)
        assert miss < TOLERANCE
        assert step.miss == pytest.approx(miss, abs=1e-7)
        assert step.controls.min() >= 0 and step.controls.max() <= 1


@both_heads
def test_pins_hold_whether_or_not_the_target_can_be_reached(head, request):
    puppet, random = request.getfixturevalue(head), np.random.default_rng(1)
    drag = puppet.drag("Lip Corner L", pins=PINS)
    assert drag.step([0.003, 0.003] @ puppet.screen, puppet.screen).miss < TOLERANCE
    for size in np.geomspace(1e-3, 10, 30):
        step = drag.step(size * random.normal(size=3))
        moved = offset(puppet.rig, puppet.points(*PINS), puppet.rest, step.controls)
        assert step.pin_miss == pytest.approx(np.linalg.norm(moved, axis=1).max(), abs=1e-7)
        assert step.pin_miss < TOLERANCE


def test_a_pin_on_the_grabbed_point_wins(puppet):
    step = puppet.drag("Chin", pins=["Chin"]).step([0, 0, -0.01])
    assert step.pin_miss < TOLERANCE and step.miss > 0.0098
    assert step.controls.max() < 0.02


@pytest.mark.parametrize("exact", [True, False])
def test_the_pose_depends_on_the_displacement_alone(puppet, exact):
    start = puppet.pose(jawOpen=0.3, mouthSmileLeft=0.2, browInnerUp=1.4)
    options = {"start": start, "pins": PINS, "settings": DragSettings(exact=exact)}
    drag, end = puppet.drag("Lip Corner L", **options), np.array([0.01, 0.004, 0.02])
    out = [drag.step(share * end).controls for share in np.linspace(0, 1, 21)]
    back = [drag.step(share * end).controls for share in np.linspace(1, 0, 21)]
    assert np.array_equal(back[-1], start)
    assert np.allclose(out, back[::-1], atol=1e-5)
    direct = puppet.drag("Lip Corner L", **options).step(end / 4).controls
    assert np.allclose(direct, out[5], atol=1e-5) and np.abs(direct - start).max() > 0.2
    assert np.abs(drag.step(1e-5 * end).controls - start).max() < 1e-3


@both_heads
def test_a_smooth_drag_within_reach_moves_sliders_smoothly(head, request):
    puppet, random = request.getfixturevalue(head), np.random.default_rng(2)
    for handle in ("Lip Corner L", "Chin", "Upper Lid R", "Lower Lip"):
        goal = 0.7 * random.random(len(puppet.rest))
        end, drag = (
            offset(puppet.rig, puppet.points(handle), puppet.rest, goal)[0],
            puppet.drag(handle),
        )
        # With depth held, the sample's lid is steep where its in-between folds the motion back.
        axes = puppet.screen if "Lid" in handle else None
        poses = [drag.step(share * end, axes).controls for share in np.linspace(0, 1, 101)]
        assert np.abs(np.diff(poses, axis=0)).max() < 0.08


def test_the_steepest_change_on_the_way_out_of_reach_is_no_jump(puppet):
    random = np.random.default_rng(3)
    for handle in list(puppet.handles)[::2]:
        drag, end, span = puppet.drag(handle), 0.012 * random.normal(size=3), (0, 1)
        for count in (60, 10, 10):  # close in on the largest change
            shares = np.linspace(*span, count + 1)
            changes = np.abs(np.diff([drag.step(s * end).controls for s in shares], axis=0)).max(1)
            span = shares[changes.argmax() :][:2]
        assert changes.max() < 0.05


@both_heads
@pytest.mark.parametrize(
    ("handle", "left", "up", "meant"),
    [
        ("Lip Corner L", 4, 6, "mouthSmile"),
        ("Lip Corner L", 0, -4, "mouthFrown"),
        ("Chin", 0, -15, "jawOpen"),
        ("Upper Lid L", 0, -6, "eyeBlink"),
    ],
)
def test_a_pull_uses_the_slider_that_was_meant(head, request, handle, left, up, meant):
    values = request.getfixturevalue(head).pull(handle, left, up)
    assert max(values, key=values.get).startswith(meant)
    assert sum(value > 0.01 for value in values.values()) <= 4


@both_heads
def test_far_out_of_reach_the_face_stays_calm(head, request):
    values = request.getfixturevalue(head).pull("Chin", 0, -200)
    assert values["jawOpen"] == pytest.approx(1)
    assert sum(value > 0.5 for value in values.values()) <= 6
    assert min(values["jawLeft"], values["jawRight"]) < 0.1 and values["mouthClose"] == 0


def test_dragging_back_undoes_a_slider_before_using_its_opponent(puppet):
    start = puppet.pose(mouthSmileLeft=0.6, browInnerUp=0.5)
    back = offset(puppet.rig, puppet.points("Lip Corner L"), start, 0 * start)[0]
    controls = puppet.drag("Lip Corner L", start).step(back).controls
    assert np.allclose(controls, puppet.pose(browInnerUp=0.5), atol=0.02)


def test_soft_constraints_come_near_and_yield(puppet):
    soft, wanted = DragSettings(exact=False), np.array([0, 0, -0.01])
    free = puppet.drag("Chin", settings=soft).step(wanted, puppet.screen)
    assert TOLERANCE < free.miss < 0.001
    pinned = puppet.drag("Chin", pins=["Lower Lip"], settings=soft).step(wanted, puppet.screen)
    assert pinned.miss > free.miss and 0 < pinned.pin_miss < 0.001


@pytest.mark.parametrize("scale", [0.01, 100])
def test_size_and_axes_do_not_matter(puppet, scale):
    rig, turn = puppet.rig, scale * rotation_matrices(np.array([0.4, -1.1, 2.0]))
    neutral = replace(rig.neutral, positions=rig.neutral.positions @ turn.T + 3)
    other = replace(rig, neutral=neutral, deltas=(rig.deltas @ turn.T).astype(np.float32))
    wanted = np.array([0.004, 0, 0.004])
    expected = puppet.drag("Lip Corner L", pins=PINS).step(wanted, puppet.screen)
    drag = Drag(other, puppet.rest, puppet.points("Lip Corner L"), puppet.points(*PINS))
    step = drag.step(turn @ wanted, puppet.screen @ turn.T)
    assert np.allclose(step.controls, expected.controls, atol=2e-3)


def test_a_sampled_bone_rig_with_negative_ranges_is_followed():
    positions = np.random.default_rng(4).uniform(0.03, 0.1, (30, 3))
    controls = tuple(Control(axis, -0.4, 0.4) for axis in "xyz")

    def turned(angles):
        return positions @ rotation_matrices(np.array(angles, float)).T

    _, shapes = sample_shapes(turned, controls, Shapes((), (), ()))
    neutral = Mesh(positions, np.zeros(0, int), np.zeros(0, int))
    deltas = np.array(shapes.deltas, np.float32)
    rig = FaceRig(neutral, tuple(shapes.names), deltas, controls, tuple(shapes.rules))
    start, goal = np.array([0.2, 0, -0.1]), np.array([-0.3, 0.25, 0.1])
    drag = Drag(rig, start, at(0))
    path = [start + share * (goal - start) for share in np.linspace(0, 1, 60)]
    steps = [drag.step(offset(rig, at(0), start, pose)[0]) for pose in path]
    assert max(step.miss for step in steps) < TOLERANCE
    assert np.abs(np.diff([step.controls for step in steps], axis=0)).max() < 0.05


def test_each_side_of_a_slider_may_have_its_own_shape():
    neutral = Mesh(np.zeros((1, 3)), np.zeros(0, int), np.zeros(0, int))
    rules = ShapeRule((Ramp(0, (0, 1), (0, 1)),)), ShapeRule((Ramp(0, (-1, 0), (1, 0)),))
    deltas = np.array([[[0.004, 0, 0.008]], [[0.004, 0, -0.006]]], np.float32)
    rig = FaceRig(neutral, ("up", "down"), deltas, (Control("mood", -1, 1),), rules)
    for start, goal in [(0, 0.6), (0, -0.6), (0.3, -0.8)]:
        wanted = offset(rig, at(0), np.array([start], float), np.array([goal]))[0]
        assert Drag(rig, [start], at(0)).step(wanted).controls == pytest.approx(goal, abs=0.01)


def test_locks_and_regions_keep_their_sliders(puppet):
    free = free_controls(puppet.rig, ["mouthSmileLeft"], ["mouth"])
    values = puppet.pull("Lip Corner L", 4, 6, free=free)
    assert values["mouthSmileLeft"] == values["cheekSquintLeft"] == 0 < max(values.values())
    frozen = puppet.drag("Chin", pins=PINS[:1], free=free_controls(puppet.rig, (), ()))
    assert frozen.step([0, 0, -0.01]).miss == pytest.approx(0.01)
    with pytest.raises(FacewrightError, match="no region 'ears'"):
        free_controls(puppet.rig, (), ["ears"])


def test_the_answer_is_the_one_that_bvls_finds(puppet):
    drag = puppet.drag("Lip Corner L", puppet.pose(jawOpen=0.3), PINS)
    program, answer = first_program(drag, np.array([0.004, 0.002, 0]))
    assert np.allclose(answer, by_bvls(program)[0], atol=1e-6) and answer.max() > 0.1


def test_bad_input_is_refused(puppet):
    with pytest.raises(FacewrightError, match="displacement"):
        puppet.drag("Chin").step([0, np.nan, 0])
    with pytest.raises(FacewrightError, match="starting pose"):
        puppet.drag("Chin", np.zeros(3))
    with pytest.raises(FacewrightError, match="Pick it again"):
        puppet.drag(10**6)
    with pytest.raises(FacewrightError, match="take"):
        puppet.drag("Chin", settings=DragSettings(natural=True))
