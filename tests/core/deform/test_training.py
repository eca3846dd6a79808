from dataclasses import replace

import numpy as np
import pytest

from facewright.benchmarks import real_scans
from facewright.core.deform.marker_graph import default_markers
from facewright.core.deform.settings import DeformerSettings
from facewright.core.deform.training import add_example, train_deformer
from facewright.core.errors import FacewrightError
from facewright.core.geometry.mesh import Mesh
from facewright.core.geometry.rigid import fit_rigid_frames, move_frames, rotation_matrices
from facewright.core.geometry.surface_points import SurfacePoints
from facewright.sample_scenes.head import piece_polygons
from facewright.tests.deformer_fixtures import (
    EXACT,
    actor,
    markers,
    misses,
    performance,
    posed,
    scan_set,
    trained,
)


def vertices_of(piece):
    mesh = actor().neutral
    polygons = np.repeat(np.arange(len(mesh.polygon_sizes)), mesh.polygon_sizes)
    return np.unique(mesh.corner_vertices[np.isin(polygons, piece_polygons(piece))])


def bending(frames, rest):
    """The largest distance of any point from the best rigid fit."""
    frames = frames.astype(float)
    fitted = move_frames(frames, *fit_rigid_frames(frames, rest, np.ones(frames.shape[:2])))
    return np.linalg.norm(fitted - rest, axis=2).max()


@pytest.mark.parametrize(
    "settings",
    [
        DeformerSettings(),
        DeformerSettings(normalize=True, regions=1, smoothing=50),
        DeformerSettings(normalize=True, auto_scale=False, regions=100, smoothing=0),
    ],
)
def test_every_scan_is_reproduced_although_single_expressions_are_alike_elsewhere(settings):
    single = [{name: 1} for name in actor().rig.control_names if name.startswith(("mouth", "brow"))]
    deformer = train_deformer(scan_set(posed(*single)), markers(), settings)
    meshes = np.concatenate([deformer.scans.positions, posed({})])
    for reach in (0, 0.3, 1, 100):
        assert misses(deformer, meshes, reach=reach).max() < EXACT


def test_an_unseen_performance_is_far_closer_than_the_laplacian():
    take = performance(20, seed=2)
    plain = train_deformer(trained().scans, markers(), DeformerSettings(smoothing=0))
    laplacian = np.linalg.norm(plain.interpolate(markers().sample(take)) - take, axis=2)
    assert misses(trained(), take).mean() < 0.5 * laplacian.mean()


def test_each_side_matches_a_scan_of_its_own():
    glad, cross = ("mouthSmile", "browOuterUp", "cheekSquint"), ("mouthFrown", "browDown")
    first, second = posed(
        *({name + side: 1 for name in pose for side in ("Left", "Right")} for pose in (glad, cross))
    )
    deformer = train_deformer(scan_set([first, second]), markers())
    across = actor().neutral.positions[:, :1]
    side = np.clip(0.5 + across / 0.02, 0, 1)
    mixed = (side * first + (1 - side) * second)[None]
    weights = deformer.weights(markers().sample(mixed))[0]
    centers = across[deformer.region_centers, 0]
    centers[deformer.parts.regions] = 0
    for scan, sign in enumerate((1, -1)):
        outer = sign * centers > 0.035
        assert np.median(weights[outer, scan]) > 0.9
        assert abs(np.median(weights[outer, 1 - scan])) < 0.1
    outer = np.abs(across[:, 0]) > 0.035
    plain = np.linalg.norm(deformer.interpolate(markers().sample(mixed)) - mixed, axis=2)
    assert misses(deformer, mixed)[:, outer].mean() < 0.3 * plain[:, outer].mean()


def test_rigid_parts_stay_rigid_and_the_lower_teeth_follow_the_jaw():
    scans = scan_set(posed({"jawOpen": 1}, {"eyeLookUpLeft": 1, "eyeBlinkRight": 1}))
    deformer, half = train_deformer(scans, markers()), posed({"jawOpen": 0.35})
    made, rest = deformer.deform(markers().sample(half)), scans.neutral.positions
    travel = np.linalg.norm(scans.deltas[0], axis=1)
    lower = vertices_of("lower teeth")
    scanned = bending(scans.positions[:, lower], rest[lower])
    blended = bending((rest + 0.5 * scans.deltas[:1])[:, lower], rest[lower])
    assert bending(made[:, lower], rest[lower]) < min(0.7 * scanned + EXACT, blended)
    assert np.linalg.norm(made - half, axis=2)[:, lower].mean() < 0.1 * travel[lower].mean()


def turned_eyes(yaws):
    rest, eyes = actor().neutral.positions, [vertices_of("left eye"), vertices_of("right eye")]
    meshes = np.repeat(rest[None], len(yaws), axis=0)
    for eye in eyes:
        center = rest[eye].mean(axis=0)
        turns = rotation_matrices(np.outer(yaws, [0, 0, 1.0]))
        meshes[:, eye] = center + (rest[eye] - center) @ turns.transpose(0, 2, 1)
    return meshes, eyes[0]


def test_gaze_turns_the_eyeballs_where_no_marker_can_see_it():
    gazes, eye = turned_eyes([0.5, -0.5])
    others = posed({"eyeBlinkLeft": 1}, {"jawOpen": 1})
    deformer = train_deformer(scan_set([*gazes, *others]), markers())
    signals = dict(zip(deformer.signal_names, deformer.example_signals.T, strict=True))
    assert signals["gaze_yaw_L"] == pytest.approx([0.5, -0.5, 0, 0], abs=0.02)
    assert signals["blink_L"] == pytest.approx([0, 0, 1, 0], abs=0.02)
    assert "only gaze" in deformer.warnings[0]
    assert misses(deformer, deformer.scans.positions, deformer.example_signals).max() < EXACT

    rest, frame = actor().neutral.positions, deformer.rest_markers[None]
    made = deformer.deform(frame, 0.5 * deformer.example_signals[:1])
    assert bending(made[:, eye], rest[eye]) < EXACT
    assert np.abs(made - turned_eyes([0.25])[0])[:, eye].max() < 2e-4
    noisy = frame + np.random.default_rng(0).normal(0, 2e-4, (20, *frame.shape[1:]))
    assert np.abs(deformer.deform(noisy) - rest)[:, eye].max() < 2e-4


def test_a_given_signal_drives_what_it_explains():
    meshes = posed({"tongueOut": 1}, {"jawOpen": 1}, {"browInnerUp": 1})
    deformer = train_deformer(scan_set(meshes), markers(), signals={"tongue": [1, 0, 0]})
    assert misses(deformer, meshes, deformer.example_signals).max() < EXACT
    made = deformer.deform(deformer.rest_markers[None], [[0.5]])[0]
    tip = np.linalg.norm(deformer.scans.deltas[0], axis=1).argmax()
    halfway = (meshes[0, tip] + actor().neutral.positions[tip]) / 2
    assert np.linalg.norm(made[tip] - halfway) < 0.15 * np.linalg.norm(
        deformer.scans.deltas[0, tip]
    )


def test_what_no_scan_moves_stays_still_and_wild_markers_stay_bounded():
    deformer, rest = trained(), actor().neutral.positions
    wild = deformer.rest_markers + 30 * (deformer.example_markers[:5] - deformer.rest_markers)
    made = deformer.deform(wild)
    back = (rest[:, 1] > np.median(rest[:, 1]) + 0.08) & (
        np.abs(deformer.scans.deltas).max(axis=(0, 2)) < 1e-7
    )
    assert back.sum() > 50
    assert np.abs(made - rest)[:, back].max() < EXACT
    skin = actor().skin
    assert np.abs(made - deformer.interpolate(wild))[:, skin].max() < 0.03


def test_a_lower_reach_fades_the_correction_between_scans():
    frames = markers().sample(performance(3, seed=3))
    base, skin = trained().interpolate(frames), actor().skin
    added = [np.abs(trained().deform(frames, reach=r) - base)[:, skin].sum() for r in (0, 0.1, 1)]
    assert 10 * added[0] < added[1] < 0.9 * added[2]


def test_normalized_weights_never_exaggerate():
    deformer = replace(trained(), space=replace(trained().space, normalize=True))
    frames = markers().sample(performance(5, seed=3))
    assert trained().weights(frames).min() < -0.05
    assert deformer.weights(frames).min() >= 0
    assert deformer.weights(frames).sum(axis=2).max() <= 1 + 1e-9


def test_seams_strays_slivers_and_a_doubled_marker_do_no_harm():
    mesh, scans = actor().neutral, performance(6, seed=4)
    count, triangles = len(mesh.positions), mesh.triangles
    right = mesh.positions[triangles].mean(axis=1)[:, 0] < 0
    a, b, c = markers().triangles[0]
    odd = [[a, a, b], [a, b, c], [a, b, 2 * count]]  # no area, a double, and a fin
    triangles = np.vstack([triangles + count * right[:, None], odd])
    source = np.r_[np.arange(count), np.arange(count), a]
    torn = Mesh(mesh.positions[source], np.full(len(triangles), 3), triangles.ravel())
    places = markers()[np.r_[np.arange(len(markers())), 0]]
    on_right = mesh.positions[places.triangles].mean(axis=1)[:, :1] < 0
    places = SurfacePoints(places.triangles + count * on_right, places.weights)
    deformer = train_deformer(scan_set(scans[:, source], torn), places)
    assert misses(deformer, deformer.scans.positions).max() < EXACT

    take, whole = performance(3, seed=5), train_deformer(scan_set(scans), markers())
    assert misses(deformer, take[:, source]).mean() < 1.3 * misses(whole, take).mean()
    seam = np.intersect1d(mesh.triangles[right], mesh.triangles[~right])
    made = deformer.deform(places.sample(take[:, source]))
    assert np.abs(made[:, seam] - made[:, seam + count])[:, actor().skin[seam]].max() < EXACT


def test_an_added_fix_is_met_and_the_scans_are_kept():
    fix = performance(1, seed=6)[0]
    fix[~trained().region_masks.any(axis=1)] += 0.002
    deformer = add_example(trained(), "fix", fix)
    assert misses(trained(), fix[None]).max() > 1e-3
    assert misses(deformer, deformer.scans.positions).max() < EXACT
    assert misses(deformer, deformer.scans.positions, deformer.example_signals).max() < EXACT
    with pytest.raises(FacewrightError, match="already a scan named 'fix'"):
        add_example(deformer, "fix", fix)


def test_bad_input_is_named():
    scans, frames = trained().scans, trained().example_markers.copy()
    with pytest.raises(FacewrightError, match="no scans"):
        train_deformer(scan_set(scans.positions[:0]), markers())
    with pytest.raises(FacewrightError, match="scan0"):
        train_deformer(scan_set(scans.positions[:, 1:]), markers())
    with pytest.raises(FacewrightError, match="different places"):
        train_deformer(scans, markers()[np.array([0, 1, 1])])
    with pytest.raises(FacewrightError, match="signal 'gaze'"):
        train_deformer(scans, markers(), signals={"gaze": [1.0]})
    with pytest.raises(FacewrightError, match="reach"):
        trained().deform(frames, reach=np.nan)
    frames[7, 2] = np.nan
    with pytest.raises(FacewrightError, match="'marker3' is missing in frame 7"):
        trained().deform(frames)


def test_three_markers_and_one_scan_are_enough():
    scans = scan_set(posed({"jawOpen": 1}))
    assert misses(train_deformer(scans, default_markers(scans, 3)), scans.positions).max() < EXACT


def test_default_markers_lie_on_the_skin_and_drive_it_well():
    places = default_markers(trained().scans)
    assert actor().skin[places.triangles].all()
    take, deformer = performance(10, seed=2), train_deformer(trained().scans, places)
    travel = np.linalg.norm(take - actor().neutral.positions, axis=2)
    assert misses(deformer, take)[:, actor().skin].mean() < 0.1 * travel[:, actor().skin].mean()


@pytest.mark.parametrize("read", [real_scans.spacetime_scans, real_scans.head_poses])
def test_real_scans_left_out_are_no_worse_than_the_laplacian(data, read):
    scans = read()
    scans = replace(scans, names=scans.names[:3], positions=scans.positions[:3])
    ours, laplacian = real_scans.held_out_errors(scans, 60).mean(axis=0)
    assert ours <= laplacian
