from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from facewright.benchmarks.simulated_actor import (
    Actor,
    made_up_controls,
    marker_places,
    simulate_scans,
    simulate_take,
)
from facewright.core.deform.layout import bind_layout_steps
from facewright.core.deform.model import Model
from facewright.core.deform.stabilize import stabilize_scans
from facewright.core.deform.training import train_deformer
from facewright.core.deform.upres import layout_warnings, track_markers_steps
from facewright.core.geometry.nearest import NearestSurface
from facewright.core.geometry.rigid import rotation_matrices
from facewright.core.geometry.surface_points import SurfacePoints
from facewright.core.markers.take import MarkerTake
from facewright.core.progress import finish
from facewright.core.solve.binding import Role
from facewright.formats.scan_folder import read_scans
from facewright.sample_scenes.head import sample_rig

MM, MARKERS = 1e-3, 80


@pytest.fixture(scope="module")
def shoot():
    actor = Actor(sample_rig())
    scans = simulate_scans(actor, 40, controls=made_up_controls(actor.rig, 900, 0)).aligned
    places, controls = marker_places(actor, MARKERS), made_up_controls(actor.rig, 200, 1)
    names = [f"M{index:03d}" for index in range(MARKERS)]
    return SimpleNamespace(
        actor=actor, scans=scans, places=places, controls=controls,
        model=Model(train_deformer(scans, places, names=names)),
        rest=places.sample(actor.neutral.positions), truth=actor.pose_points(controls, places),
    )  # fmt: skip


def distance(found, truth):
    return np.linalg.norm(found - truth, axis=-1).mean()


def test_a_moving_take_binds_to_its_true_places_in_any_unit(shoot):
    take = simulate_take(shoot.actor, shoot.places, shoot.controls, headband=3)
    take = replace(take, positions=take.positions * 102)
    binding = finish(bind_layout_steps(shoot.scans, take))
    assert distance(binding.anchors[:MARKERS], shoot.rest) < 0.2 * MM
    assert list(binding.roles) == [Role.FACE] * MARKERS + [Role.HEAD] * 3
    assert binding.scale == pytest.approx(1 / 1.02, abs=0.002)
    assert any("scaled by 0.98" in warning for warning in layout_warnings(binding))


def test_one_frame_binds_to_three_scans_of_a_mask_on_its_side(data):
    scans = stabilize_scans(read_scans(data / "scans" / "spacetime").scans)
    places = SurfacePoints.at_vertices(np.random.default_rng(0).choice(7118, 60, replace=False))
    rest = places.sample(scans.neutral.positions)
    turned = rest @ rotation_matrices(np.array([2.0, -1, 0.5])) + 1
    take = MarkerTake.measured([f"P{index}" for index in range(60)], turned[None], 30)
    assert distance(finish(bind_layout_steps(scans, take)).anchors, rest) < 0.05 * MM


def test_misleading_names_swaps_spikes_and_a_lost_marker(shoot):
    take = simulate_take(shoot.actor, shoot.places, shoot.controls, 3, headband=3)
    positions = take.positions.copy()
    positions[20:70, [3, 9]] = positions[20:70, [9, 3]]
    positions[100, 7] += 0.03
    reversed_take = MarkerTake.measured(take.names[:-1], positions[:, :0:-1] * 1000, take.rate)
    tracked = finish(track_markers_steps(shoot.model, reversed_take))
    assert tracked.sources == (None, *take.names[-2:2:-1][: MARKERS - 1])
    assert distance(tracked.positions, shoot.truth) < 0.2 * MM
    assert distance(tracked.positions[20:70, [3, 9]], shoot.truth[20:70, [3, 9]]) < 0.3 * MM
    assert distance(tracked.positions[100, 7], shoot.truth[100, 7]) < MM
    assert "lacks 'M000'" in tracked.warnings[0]


def test_repainted_markers_count_from_their_own_rest(shoot):
    mesh = shoot.actor.neutral
    skin = NearestSurface(mesh.positions, mesh.triangles[shoot.actor.skin[mesh.triangles[:, 0]]])
    repainted = skin.query(shoot.rest + np.random.default_rng(0).normal(0, MM, (MARKERS, 3)))[0]
    assert distance(repainted.sample(mesh.positions), shoot.rest) > MM
    take = simulate_take(shoot.actor, repainted, shoot.controls, shuffled=True)
    assert (
        distance(finish(track_markers_steps(shoot.model, take)).positions, shoot.truth) < 0.3 * MM
    )


def test_motion_that_no_scan_shows_is_kept(shoot):
    brows = np.array([name.startswith("brow") for name in shoot.actor.rig.control_names])
    controls = made_up_controls(shoot.actor.rig, 600, 0) * ~brows
    scans = simulate_scans(shoot.actor, 25, controls=controls).aligned
    controls = controls[:200].copy()
    controls[90:110, shoot.actor.rig.control_names.index("browInnerUp")] = np.hanning(20)
    truth = shoot.actor.pose_points(controls, shoot.places)
    lifted = truth[100] - shoot.actor.pose_points(controls[100:101] * ~brows, shoot.places)[0]
    marker = np.linalg.norm(lifted, axis=1).argmax()
    take = simulate_take(shoot.actor, shoot.places, controls, gap_share=0)
    tracked = finish(track_markers_steps(Model(train_deformer(scans, shoot.places)), take))
    miss = distance(tracked.positions[100, marker], truth[100, marker])
    assert miss < 0.15 * np.linalg.norm(lifted[marker])


def test_a_chosen_neutral_frame_is_at_rest(shoot):
    controls = np.vstack([np.tile(shoot.controls[0], (20, 1)), shoot.controls[:60]])
    take = simulate_take(shoot.actor, shoot.places, controls, gap_share=0)
    tracked = finish(track_markers_steps(shoot.model, take, neutral_frame=8))
    assert (
        distance(tracked.positions[8], shoot.rest) < 0.2 * MM < distance(shoot.truth[0], shoot.rest)
    )
