"""Where the lips touch, and how the skin around them gives when they stick together."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from ...arrays import Floats, Ints
from ...errors import FacewrightError
from ...geometry.mesh import edge_ends, edge_keys
from ...geometry.vectors import unit
from ...signals import smoothstep
from .survey import Survey

_STEP = 1.5  # between cuts through the mouth
_LEAST_PARTING, _WIDEST_GAP = 3.0, 12.0
_MEETING = 0.3  # of the way from the upper lip to the lower, which gives more
_UPPER_REACH, _LOWER_REACH = 16.0, 24.0


@dataclass(frozen=True, eq=False)
class Seam:
    """N upright cuts from corner to corner, each with a point on the upper and the lower lip."""

    edges: Ints  # (N, 2 lips, 2 vertices)
    shares: Floats  # (N, 2 lips): how far along its edge each point is
    gaps: Floats  # (N, 3): from the upper point to the lower, at rest
    across: Floats  # (N,): 0 in the middle and 1 at the corners
    direction: Floats  # (3,): the way that the lips part
    places: Floats  # (V,): each vertex's cut, as a fractional index
    pulls: Floats  # (V,): the share of its cut's opening by which a vertex moves to seal it


def find_seam(survey: Survey) -> Seam:
    rest, motion = survey.rest, survey.opening
    x, y, z = rest.T
    width = 1.6 * survey.anatomy.mouth_corner_width
    zone = survey.on_skin & (np.abs(x) < width + 10) & (np.abs(y) < 25) & (z > -45)
    triangles = survey.mesh.triangles[zone[survey.mesh.triangles].any(axis=1)]
    edges = np.column_stack(edge_ends(np.unique(edge_keys(triangles))))
    edges = edges[zone[edges].all(axis=1)]

    def ends(values: Floats, cut: tuple[Ints, Floats]) -> Floats:
        first, second = values[cut[0][:, 0]], values[cut[0][:, 1]]
        return np.asarray(first + cut[1][:, None] * (second - first))

    def parting(cut: tuple[Ints, Floats] | None) -> float:
        return 0.0 if cut is None else float(-np.diff(ends(motion, cut)[:, 1])[0])

    start = 0.01  # off the midline, which runs through vertices
    middle = _contact(rest, motion, edges, start, np.zeros(3), 0.03)
    if middle is None or parting(middle) < _LEAST_PARTING:
        raise FacewrightError(
            f"The lips of '{survey.rig.name}' do not part when its jaw opens, so they cannot "
            "stick. Sticky lips need a mouth that is cut open."
        )
    cuts = {start: middle}
    for side in (-1, 1):
        last = middle
        for at in start + side * np.arange(_STEP, width, _STEP):
            cut = _contact(rest, motion, edges, at, ends(rest, last).mean(axis=0), 0.12)
            if cut is None or parting(cut) < 0.12 * parting(middle):
                break
            cuts[float(at)] = last = cut
    stations = np.array(sorted(cuts))
    ordered = [cuts[at] for at in stations]
    points = np.array([ends(rest, cut) for cut in ordered])
    moves = np.array([ends(motion, cut) for cut in ordered])
    direction = unit(np.diff(ends(motion, middle), axis=0)[0])

    # A vertex belongs to the lower lip as far as it opens with it, so the corners need no border.
    upper, lower = (np.interp(x, stations, moves[:, lip] @ direction) for lip in (0, 1))
    lowness = smoothstep(0.1, 0.9, (motion @ direction - upper) / np.maximum(lower - upper, 1e-6))
    distances = cKDTree(points.reshape(-1, 3)).query(rest, distance_upper_bound=_LOWER_REACH)[0]
    reach = _UPPER_REACH + lowness * (_LOWER_REACH - _UPPER_REACH)
    beyond = np.maximum(stations[0] - x, x - stations[-1])
    falloff = (1 - smoothstep(0.1, 1, distances / reach)) * (1 - smoothstep(-_STEP, 4, beyond))
    return Seam(
        np.array([cut[0] for cut in ordered]),
        np.array([cut[1] for cut in ordered]),
        points[:, 1] - points[:, 0],
        np.abs(np.interp(stations, stations[[0, -1]], [-1, 1])),
        direction,
        np.interp(x, stations, np.arange(len(stations))),
        survey.on_skin * falloff * (_MEETING - lowness),
    )


def _contact(
    rest: Floats, motion: Floats, edges: Ints, at: float, near: Floats, loyalty: float
) -> tuple[Ints, Floats] | None:
    """Return the two points of a cut that are closest at rest for how far they part.

    `loyalty` is the cost of each millimeter from `near`, which keeps the seam out of the throat.
    """
    x = rest[edges, 0] - at
    crossing = x[:, 0] * x[:, 1] < 0
    if not crossing.any():
        return None
    edges, x = edges[crossing], x[crossing]
    # Points between the edges' own would need a third vertex, and add little.
    shares = x[:, 0] / (x[:, 0] - x[:, 1])
    points, moves = (
        values[edges[:, 0]] + shares[:, None] * (values[edges[:, 1]] - values[edges[:, 0]])
        for values in (rest, motion)
    )
    halfway = (points - near)[:, 1:] / 2
    gaps, strays = cdist(points, points), cdist(halfway, -halfway)  # of each pair's middle
    scores = (moves[:, None, 1] - moves[:, 1]) / (gaps + 2) * np.exp(-loyalty * strays)
    scores[gaps > _WIDEST_GAP] = 0
    pair = list(np.unravel_index(scores.argmax(), scores.shape))
    return edges[pair], shares[pair]
