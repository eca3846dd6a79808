"""Where the face is on a mesh in any axes and unit, be it a mask, a bust or a whole body."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from ...arrays import Bools, Floats, Ints
from ...deform.registration.rigid_search import Head, search_steps
from ...deform.registration.surface import vertex_normals
from ...geometry.rigid import Similarity, fit_similarity
from ...geometry.sampling import sample_evenly, triangle_areas
from ...geometry.surface_points import SurfacePoints
from ...geometry.vectors import farthest_first, length, unit
from ...progress import Progress, Steps, portion
from .fitting import straightening
from .openings import find_openings
from .relief_search import relief_steps
from .shell import FACE_CENTER, Shell, wound_alike
from .source_face import SourceFace

_SAMPLES = 6000
_HOPELESS, _CONVINCING = 0.2, 0.75
_HEAD_SHARE = 0.16  # of a body's height, with the neck


class Placement(NamedTuple):
    to_face: Similarity  # from the target's space to the source's frame
    shell: Shell  # in that frame
    on_skin: Bools  # (T,)
    likeness: float


def placement_steps(
    face: SourceFace,
    positions: Floats,
    triangles: Ints,
    pieces: Ints,
    marks: SurfacePoints,
    goals: Floats,
) -> Steps[Placement]:
    """Try ways of finding the face, the cheapest first, until one convinces."""

    def tried(guess: Similarity) -> Placement:
        on_skin = _skin(face.shell, guess.apply(positions), triangles, pieces)
        shell = Shell.facing_out(guess.apply(positions), triangles[on_skin])
        correction, likeness, middles = straightening(face, shell, marks, guess.apply(goals))
        shell = shell.moved(correction)
        if _HOPELESS < likeness <= _CONVINCING:  # a cartoon shows itself by its mouth and eyes
            likeness += 0.05 * len(find_openings(shell, middles)) ** 2
        return Placement(correction.after(guess), shell, on_skin, likeness)

    marked = marks.sample(face.shell.positions)
    if guess := landmark_placement(marked, goals):
        return tried(guess)

    points = face.shell.outside.sample(face.shell.positions)
    front = np.sort(np.argsort(length(points - FACE_CENTER))[: 1 + int(0.93 * len(points))])
    head = Head(points[front], unit(face.shell.outside[front].sample(face.shell.normals)))
    normals = vertex_normals(positions, wound_alike(triangles)[0])
    options: list[Placement] = []
    for number, (region, by_relief) in enumerate(_regions(positions, triangles, pieces)):
        span = 1 - 0.6**number, 1 - 0.6 ** (number + 1)
        if by_relief:
            guesses = yield from portion(relief_steps(face.shell, positions, region, 3), *span)
        else:
            samples = sample_evenly(positions, region, _SAMPLES)[
                np.random.default_rng(0).permutation(_SAMPLES)
            ]
            search = search_steps(head, samples.sample(positions), unit(samples.sample(normals)))
            guesses = [(yield from portion(search, *span))]
        for guess in guesses:
            yield Progress(span[1], "Finding the head")
            options.append(tried(guess))
            if options[-1].likeness > _CONVINCING:
                return options[-1]
    return max(options, key=lambda option: option.likeness)


def landmark_placement(on_source: Floats, on_target: Floats) -> Similarity | None:
    """Return what takes the target's landmarks to the source's, if they span enough of the face."""
    if len(on_source) < 3:
        return None
    ours, theirs = (
        np.linalg.svd(points - points.mean(axis=0), compute_uv=False) / np.sqrt(len(points))
        for points in (on_source, on_target)
    )
    spanning = ours[0] > 22 and ours[1] > 8 and theirs[1] > 0.05 * theirs[0]
    return fit_similarity(on_target, on_source) if spanning else None


def _regions(positions: Floats, triangles: Ints, pieces: Ints) -> Iterator[tuple[Ints, bool]]:
    """Yield sets of triangles that may hold the face, and whether to search them by relief."""
    owners = pieces[triangles[:, 0]]
    areas = np.bincount(owners, triangle_areas(positions, triangles))
    largest = triangles[owners == areas.argmax()]
    yield largest, False
    yield largest, True
    # Hair or clothes may be larger than the skin, but are seldom modeled as finely.
    large = areas > 0.02 * areas.max()
    counts = np.bincount(owners) * large
    for piece in np.argsort(-counts)[:3]:
        if piece != areas.argmax() and counts[piece] > max(0.3 * counts.max(), 1000):
            yield triangles[owners == piece], False
            yield triangles[owners == piece], True
    kept = triangles[large[owners]]
    centers = positions[kept].mean(axis=1)
    ends = centers[farthest_first(centers, 6, int(length(centers - centers.mean(axis=0)).argmax()))]
    size = float(length(ends[:, None] - ends).max())
    # A head is modeled more finely than a foot, and is bulkier than a hand.
    balls = [kept[length(centers - end) < _HEAD_SHARE * size] for end in ends]
    balls.sort(key=lambda ball: -len(ball) * triangle_areas(positions, ball).sum())
    yield from ((ball, False) for ball in balls[:2] if len(ball) > 600)


def _skin(source: Shell, positions: Floats, triangles: Ints, pieces: Ints) -> Bools:
    """Return the triangles (T,) of the large pieces on which the source's face lies."""
    owners = pieces[triangles[:, 0]]
    areas = np.bincount(owners, triangle_areas(positions, triangles))
    near = length(positions[triangles].mean(axis=1) - FACE_CENTER) < 120
    large = triangles[near & (areas[owners] > min(4000, 0.5 * areas.max()))]
    probes = source.outside.sample(source.positions)
    probes = probes[length(probes - FACE_CENTER) < 85][:3000]
    if not len(large) or not len(probes):
        return np.asarray(owners == areas.argmax())
    samples = sample_evenly(positions, large, 20_000)
    nearest = cKDTree(samples.sample(positions)).query(probes)[1]
    shares = np.bincount(pieces[samples.triangles[nearest, 0]], minlength=len(areas))
    return np.asarray(shares[owners] > 0.3 * shares.max())
