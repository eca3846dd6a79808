"""Where the face is on a mesh in any axes and unit, be it a mask, a bust or a whole body."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import cKDTree

from ...arrays import Floats, Ints
from ...deform.registration.rigid_search import Head, search_steps
from ...deform.registration.surface import dot, length, spread, unit, vertex_normals
from ...geometry.rigid import Similarity, fit_similarity
from ...geometry.sampling import sample_evenly, triangle_areas
from ...progress import Steps, portion
from .shell import FACE_CENTER, Shell, wound_alike

_SAMPLES = 6000
_CONVINCING = 0.5
_HEAD_SHARE = 0.16  # of a body's height, with the neck


def placement_steps(
    source: Shell, positions: Floats, triangles: Ints, pieces: Ints
) -> Steps[tuple[Similarity, float]]:
    """Return what takes the target into the source's frame, and how well the face fits, up to 1."""
    points, normals = (
        source.outside.sample(source.positions),
        unit(source.outside.sample(source.normals)),
    )
    front = length(points - FACE_CENTER) < 115
    head = Head(points[front], normals[front]) if front.sum() > 500 else Head(points, normals)
    triangles = wound_alike(triangles)[0]
    own_normals = vertex_normals(positions, triangles)
    best = Similarity(np.eye(3), np.zeros(3)), -1.0
    for number, region in enumerate(_regions(positions, triangles, pieces)):
        samples = sample_evenly(positions, region, _SAMPLES)[
            np.random.default_rng(0).permutation(_SAMPLES)
        ]
        search = search_steps(head, samples.sample(positions), unit(samples.sample(own_normals)))
        placed = yield from portion(search, 1 - 0.5**number, 1 - 0.5 ** (number + 1))
        score = _score(
            points, normals, placed.apply(positions), own_normals @ placed.rotation.T, triangles
        )
        best = max(best, (placed, score), key=lambda option: option[1])
        if score > _CONVINCING:
            break
    return best


def landmark_placement(on_source: Floats, on_target: Floats) -> Similarity | None:
    """Return what takes the target's landmarks to the source's, if they span more than a line."""
    if len(on_source) < 3:
        return None
    for points in (on_source, on_target):
        spans = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
        if spans[1] <= 0.08 * spans[0]:
            return None
    return fit_similarity(on_target, on_source)


def _regions(positions: Floats, triangles: Ints, pieces: Ints) -> Iterator[Ints]:
    """Yield sets of triangles that may hold the face, the likeliest first."""
    owners = pieces[triangles[:, 0]]
    areas = np.bincount(owners, triangle_areas(positions, triangles))
    ranked = np.argsort(-areas)
    yield triangles[owners == ranked[0]]
    # Hair or clothes may be larger than the skin.
    for piece in ranked[1:3]:
        if areas[piece] > 0.15 * areas[ranked[0]]:
            yield triangles[owners == piece]
    large = triangles[areas[owners] > 0.02 * areas.max()]
    centers = positions[large].mean(axis=1)
    ends = centers[spread(centers, 6, int(length(centers - centers.mean(axis=0)).argmax()))]
    size = float(length(ends[:, None] - ends).max())
    # A head is modeled more finely than a foot, and is bulkier than a hand.
    for share, count in ((_HEAD_SHARE, 3), (2.5 * _HEAD_SHARE, 2)):
        balls = [large[length(centers - end) < share * size] for end in ends]
        balls.sort(key=lambda ball: -len(ball) * triangle_areas(positions, ball).sum())
        yield from (ball for ball in balls[:count] if len(ball) > 300)


def _score(
    points: Floats, normals: Floats, positions: Floats, own_normals: Floats, triangles: Ints
) -> float:
    """Return how much of the middle of the source's face lies on the target, tilted as it is."""
    near = triangles[length(positions[triangles].mean(axis=1) - FACE_CENTER) < 90]
    middle = length(points - FACE_CENTER) < 60
    if len(near) < 50 or not middle.any():
        return 0.0
    samples = sample_evenly(positions, near, 10_000)
    distances, nearest = cKDTree(samples.sample(positions)).query(points[middle])
    agreement = dot(unit(samples[nearest].sample(own_normals)), normals[middle]) ** 8
    return float((agreement / (1 + (distances / 6) ** 2)).mean())
