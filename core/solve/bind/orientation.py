"""Choosing how a take sits on the face, among the ways that its markers fit the surface."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Bools, Floats, Ints
from ...errors import FacewrightError
from ...geometry.rigid import Similarity, fit_similarity, squared_lengths
from ...rig.skin import Skin
from .clues import Clues
from .motion import StrokeFit
from .placement import Performance
from .surface_search import SurfaceSearch

_ELSEWHERE = 30.0  # millimeters between placements that are different answers


@dataclass(frozen=True, eq=False)
class Orientation:
    to_face: Similarity
    gap: float  # the markers' typical distance from the skin, millimeters
    lead: float  # how much worse the best different answer scores
    motion: float  # how far the markers typically move on the head, millimeters
    unexplained: float  # how much of that the rig cannot make


def on_skin(skin: Skin, markers: Floats) -> tuple[Bools, Ints]:
    """Return which markers (M, 3) are near enough to be on the skin, and the nearest samples."""
    distances, samples = skin.tree.query(markers, eps=0.1)
    # Toward the hairline, a marker that stands off at all is more likely on a headband.
    return distances < np.interp(markers[:, 1], [115, 150], [15, 4]), samples


def orient(skin: Skin, chart: Floats, clues: Clues, performance: Performance) -> Orientation:
    """Return the placement in which surface, motion and clues agree best."""
    neutral = performance.neutral
    search = SurfaceSearch(skin, neutral)

    def unexplained(placement: Similarity, reach: float = 1.0) -> float:
        markers = placement.apply(neutral)
        near, samples = on_skin(skin, markers)
        strokes = reach * skin.strokes[samples] * near[:, None, None]
        offsets = placement.turn(performance.frames - neutral)
        residuals = StrokeFit(strokes, markers).explain(offsets).residuals
        return float(
            np.sqrt(squared_lengths(residuals)[performance.measured].mean()) / placement.scale
        )

    def described(placement: Similarity, lead: float) -> Orientation:
        motion = unexplained(placement, reach=0)
        return Orientation(placement, search.gap(placement), lead, motion, unexplained(placement))

    def score(placement: Similarity) -> float:
        markers = placement.apply(neutral)
        samples = on_skin(skin, markers)[1]
        misnamed = clues.hints.misfit(chart[samples][:, None])[:, 0]
        misplaced = np.linalg.norm(markers - clues.places, axis=1)[clues.known]
        return float(
            # The gap varies little between answers, but unlike motion it never favors a wrong one.
            3 * np.log(search.gap(placement))
            + np.log(unexplained(placement) + 0.1)
            + 0.3 * np.log1p(np.square(misnamed / 8)).mean()
            + np.log1p(np.square(misplaced / 10)).sum() / max(len(misplaced), 1)
        )

    if clues.known.sum() >= 3:
        told = _from_known_places(neutral[clues.known], clues.places[clues.known])
        best = min([told, *search.settle([told])], key=score)
        return described(best, np.inf)

    scores = {start: score(start) for start in search.from_every_side(10)}
    for start in sorted(scores, key=scores.__getitem__)[:2]:
        scores |= {nearby: score(nearby) for nearby in search.around(start, 4)}
    best = min(scores, key=scores.__getitem__)
    rivals = [value for other, value in scores.items() if search.apart(best, other) > _ELSEWHERE]
    return described(best, min(rivals, default=np.inf) - scores[best])


def _from_known_places(markers: Floats, places: Floats) -> Similarity:
    for points in (markers, places):
        extents = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
        if extents[1] <= 0.08 * extents[0]:
            raise FacewrightError(
                "The landmarks lie on one line, so they do not fix the face's orientation. "
                "Choose three that form a wide triangle, such as both brows and the chin."
            )
    return fit_similarity(markers, places)
