"""Which dots a face has: those of one frame, those that show later, and their names."""

from collections.abc import Sequence

import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.optimize import linear_sum_assignment
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from ...arrays import Floats, Ints
from ...geometry.rigid import Similarity, fit_similarity
from ...markers.prior import MM
from ..camera import Camera
from .prior import DotPrior, pixels_per_meter
from .stereo import possible_pairs
from .tracker import Labeled
from .views import View

_EYE_SPAN, _OUTER_EYE_CORNERS = 0.09, (33, 263)  # meters on a typical adult; their landmarks
_SAME_DOT = 4 * MM  # nearer than this, a sighting is of a known marker
_REPAINTED = 5 * MM  # how far a make-up artist may miss yesterday's place


def dots_on_landmarks(camera: Camera, pixels: Floats, landmarks: Floats) -> Floats:
    """Return one camera's dots (N, 3) at the depth of a face's landmarks (468, 3), if near them."""
    span = float(np.linalg.norm(np.subtract(*landmarks[list(_OUTER_EYE_CORNERS)])))
    pixels = pixels[cdist(pixels, landmarks[:, :2]).min(axis=1) < 0.25 * span]
    relief = (landmarks[:, 2] - landmarks[_OUTER_EYE_CORNERS, 2].mean()) / span
    surface = RBFInterpolator(landmarks[:, :2] / span, relief, smoothing=0.05, kernel="linear")
    depths = _EYE_SPAN * (camera.focal.mean() / span + surface(pixels / span))
    rays = camera.rays(pixels)
    points = camera.center + rays * (depths / (rays @ camera.rotation[2]))[:, None]
    return np.asarray(points[np.isfinite(points[:, 0])])


def on_one_face(points: Floats) -> Floats:
    """Return the points without those that stand apart, as specks in the background do."""
    if len(points) < 4:
        return points
    third = np.sort(cdist(points, points), axis=1)[:, 3]
    near = np.linalg.norm(points - np.median(points, axis=0), axis=1) < 0.15
    return np.asarray(points[near & (third < 2.5 * np.median(third))])


def unlabeled_dots(
    cameras: Sequence[Camera], views: Sequence[View], frame: Labeled, rest: Floats
) -> Floats:
    """Return where, at rest, the dots are that the first two cameras see and no marker claims.

    Each row (N, 4) ends in 1 if the dot looks like paint in either camera.
    """
    pixels, clear = [], []
    for view, claimed in zip(views[:2], frame.pixels, strict=False):
        free = np.nan_to_num(cdist(view.places, claimed / view.scale), nan=1).min(axis=1) > MM
        pixels.append(view.places[free] * view.scale)
        clear.append(view.clear[free])
    if len(cameras) > 1:
        left, right, points, _ = possible_pairs(cameras[:2], pixels, 0.3 * MM * views[0].scale)
        painted = clear[0][left] | clear[1][right]
    else:
        points = _beside_markers(cameras[0], pixels[0][clear[0]], frame.positions)
        painted = np.ones(len(points), bool)
    distances = cdist(points, frame.positions)
    pulls = 1 / (distances + MM) ** 4
    resting = points - pulls @ (frame.positions - rest) / pulls.sum(axis=1, keepdims=True)
    # A marker that is lost would otherwise be found again as a new one.
    lost = np.isnan(frame.pixels[:2, :, 0]).any(axis=0)
    new = distances[:, lost].min(axis=1, initial=1) > 2 * _SAME_DOT
    rows = np.column_stack([resting, painted])
    return np.asarray(rows[new & (distances.min(axis=1) < 0.022)])


def _beside_markers(camera: Camera, pixels: Floats, positions: Floats) -> Floats:
    """Return the points (N, 3) at the pixels that are as far away as their nearest markers."""
    nearest = positions[cdist(pixels, camera.project(positions)).argmin(axis=1)]
    distances = np.linalg.norm(nearest - camera.center, axis=1, keepdims=True)
    return np.asarray(camera.center + camera.rays(pixels) * distances)


def dots_on_skin(camera: Camera, pixels: Floats, skin: Floats, rest: Floats) -> Floats:
    """Return the dots (N, 3) at pixels that are no marker's, where their rays meet the skin.

    `skin` (S, 3) samples a fitted mesh, which is first bent through the markers at `rest`.
    """
    scale = pixels_per_meter(camera, rest)
    pixels = pixels[cdist(pixels, camera.project(rest)).min(axis=1) > 1.5 * MM * scale]
    nearest = skin[cdist(rest, skin).argmin(axis=1)]
    skin = skin + RBFInterpolator(rest, rest - nearest, smoothing=0.01, kernel="linear")(skin)
    rays, skin = camera.rays(pixels), skin - camera.center
    depths = rays @ skin.T
    misses = np.sqrt(np.maximum(np.square(skin).sum(axis=1) - depths**2, 0))
    closest = misses.min(axis=1, keepdims=True)
    first = np.where(misses < closest + MM, depths, np.inf).min(axis=1, keepdims=True)
    points = camera.center + rays * first
    beside = cdist(points, rest).min(axis=1)
    return np.asarray(points[(closest[:, 0] < 3 * MM) & (beside > _SAME_DOT) & (beside < 0.04)])


def recurring(sightings: Floats, rest: Floats, least: float) -> Floats:
    """Return the places (N, 3), away from `rest`, of at least so many sightings."""
    found = []
    sightings = sightings[cdist(sightings, rest).min(axis=1) > _SAME_DOT]
    tree = cKDTree(sightings)
    counts = tree.query_ball_point(sightings, 1.5 * MM, return_length=True)
    while counts.max(initial=0) >= least:
        densest = sightings[counts.argmax()]
        found.append(sightings[tree.query_ball_point(densest, 1.5 * MM)].mean(axis=0))
        counts[tree.query_ball_point(densest, 1.5 * _SAME_DOT)] = 0
    return np.array(found).reshape(-1, 3)


def match_layouts(
    earlier: DotPrior, start: Similarity, rest: Floats
) -> tuple[Similarity, Ints, Ints]:
    """Return the move from an earlier day's dots to today's, and the pairs that are the same.

    `start` may be off by the dots' spacing, and today's face need not be at rest.
    """

    def settled(move: Similarity) -> tuple[float, Similarity, Ints, Ints]:
        shape = earlier.mean
        for round_ in range(8):
            distances = cdist(move.apply(shape), rest)
            old, new = linear_sum_assignment(np.minimum(distances, _REPAINTED) ** 2)
            near = distances[old, new] < _REPAINTED
            old, new = old[near], new[near]
            if len(old) < 4:
                break
            move = fit_similarity(shape[old], rest[new])
            if round_ >= 3:
                known = np.full_like(shape, np.nan)
                known[old] = move.inverse().apply(rest[new])
                shape = earlier.shape(loose.weights_of(known))
        return float((_REPAINTED - distances[old, new]).sum()), move, old, new

    loose = DotPrior(earlier.mean, earlier.modes, 1.5 * MM)
    shifts = np.vstack([np.zeros(3), *(size * MM * np.eye(3) for size in (-10, -5, 5, 10))])
    starts = [Similarity(np.eye(3), shift).after(start) for shift in shifts]
    return max(map(settled, starts), key=lambda result: result[0])[1:]


def dot_names(count: int, kept: dict[int, str], taken: Sequence[str] = ()) -> tuple[str, ...]:
    """Return names for the dots: the `kept` ones, and numbers that were never `taken`."""
    numbered = (f"Dot{number:03}" for number in range(1, count + len(taken) + 1))
    free = (name for name in numbered if name not in taken)
    return tuple(kept.get(dot) or next(free) for dot in range(count))
