import numpy as np

from facewright.core.deform.quality import find_holes, leave_one_out, random_blends
from facewright.core.deform.rbf import kernel
from facewright.core.deform.training import add_example, train_deformer
from facewright.tests.deformer_fixtures import actor, markers, posed, scan_set, trained


def test_leave_one_out_equals_solving_without_the_scan():
    deformer, scan = trained(), 7
    space, kept = deformer.space, np.delete(np.arange(41), scan + 1)
    distances, weights = space.distances(space.poses), np.zeros((1, *space.offsets.shape))
    for region, shape in enumerate(zip(space.trends, space.nuggets, strict=True)):
        values = np.pad(kernel(distances[:, region], *shape), (0, 1), constant_values=1)
        values[-1, -1] = 0
        rows = np.r_[kept, -1]
        solved = np.linalg.solve(values[np.ix_(rows, rows)], values[rows, scan + 1])
        weights[0, region, kept] = solved[:-1]
    weights = space.limited(weights, distances[scan + 1][None, :, kept].min(axis=2))
    made = np.empty_like(deformer.scans.positions[:1])
    deformer.blend(deformer.example_markers[scan][None], weights[..., 1:], made)
    errors = np.linalg.norm(made[0] - deformer.scans.positions[scan], axis=1)

    report = leave_one_out(deformer)
    assert np.abs(report.errors[scan] - errors).max() < 1e-6 < errors.mean()
    assert report.per_scan.mean() < 0.6 * report.laplacian_per_scan.mean()


def test_holes_are_found_once_each_and_a_fix_fills_them():
    scans = scan_set(posed({"jawOpen": 1}, {"mouthSmileLeft": 1, "mouthSmileRight": 1}))
    deformer = train_deformer(scans, markers())
    assert not find_holes(deformer, deformer.example_markers)
    brows = [{"browInnerUp": value} for value in (0.8, 0.9, 1, 0.9)]
    take = posed({}, {"jawOpen": 0.95}, *brows, {})
    (hole,) = find_holes(deformer, markers().sample(take))
    assert (hole.frame, hole.frames) == (4, 4)
    heights = actor().neutral.positions[:, 2]
    assert heights[hole.vertex] > deformer.rest_markers[:, 2].mean()
    assert not find_holes(add_example(deformer, "fix", take[4]), markers().sample(take))


def test_random_blends_start_at_rest_and_stay_among_the_scans():
    deformer = trained()
    blends = random_blends(deformer, 100)
    poses = np.concatenate([deformer.example_markers, deformer.rest_markers[None]])
    assert np.allclose(blends[0], deformer.rest_markers)
    assert np.ptp(blends, axis=0).max() > 0.003
    assert ((blends > poses.min(axis=0) - 1e-9) & (blends < poses.max(axis=0) + 1e-9)).all()
