"""Which of the candidates in space are the prop."""

from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Ints
from ...errors import FacewrightError
from .matching import Candidates
from .paths import link
from .settings import PropSettings

_SLACK = 0.06  # meters by which a path may stray in a frame
_SKIP = 2  # frames for which a path may be unseen
_SURE = 4  # samples; shorter paths must lie on the way of longer ones
_STILL = 0.02  # meters
_OTHER_SIZE = np.log(1.6)
_NEAR = 0.25  # seconds within which a path must be reachable from its neighbors
_PICK_TIME = 0.2  # seconds by which a pick may miss the prop's path


class Pick(NamedTuple):
    """Where the user saw the prop."""

    camera: int
    frame: int
    pixel: tuple[float, float]


class Choice(NamedTuple):
    rows: Ints  # of the candidates, for each moment; -1 where there is none
    rivals: int  # moments in which something else of the same size moves


def picked_row(found: Candidates, times: Floats, pick: Pick, time: float, reach: float) -> int:
    """Return the candidate nearest to the pick, which was made at this time."""
    away = np.linalg.norm(found.pixels[:, pick.camera] - pick.pixel, axis=1)
    late = np.abs(times[found.moments] - time) / _PICK_TIME
    costs = np.nan_to_num(away / reach + late, nan=np.inf)
    if not costs.min(initial=np.inf) < 1:
        raise FacewrightError(
            f"No second camera sees what was picked in frame {pick.frame}. Pick the prop in a "
            "frame where two cameras see it, and check their sync."
        )
    return int(costs.argmin())


def choose_prop(
    found: Candidates, times: Floats, settings: PropSettings, picked: int | None
) -> Choice:
    """Take the picked path, or else the one that travels most, and then those that fit with it.

    A path that is seen at the same time as a chosen one is another object, all along its length.
    """
    step = float(np.median(np.diff(times)))
    numbers = link(found.moments, found.points, settings.max_speed * step, _SLACK, _SKIP)
    order = np.argsort(numbers, kind="stable")
    paths = np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1) if len(order) else []
    paths.sort(key=lambda path: (picked in path, _travel(found.points[path])), reverse=True)
    rows, rivals, size = np.full(len(times), -1), 0, settings.size or np.nan
    fixtures, doubtful = np.empty((0, 3)), []
    for path in paths:
        moments, points, width = found.moments[path], found.points[path], _width(found, path)
        still, taken = _extent(points) < _STILL, rows[moments] >= 0
        if picked in path:
            pass
        elif abs(np.log(width / size)) > _OTHER_SIZE:
            continue
        elif len(path) < _SURE:
            doubtful.append(path)
            continue
        elif taken.sum() > _SKIP:
            fixtures = np.vstack([fixtures, np.median(points, axis=0)])
            rivals += 0 if still else int(taken.sum())
            continue
        elif (still and _among(points[0], fixtures)) or not _reachable(
            found, times, rows, path, settings.max_speed
        ):
            continue
        rows[moments[~taken]] = path[~taken]
        size = width if np.isnan(size) else size
    for path in doubtful:
        if (rows[found.moments[path]] < 0).all() and _on_the_way(found, rows, path):
            rows[found.moments[path]] = path
    return Choice(rows, rivals)


def _extent(points: Floats) -> float:
    """Return how far the points spread, without the few that a passing object disturbed."""
    away = np.linalg.norm(points - np.median(points, axis=0), axis=1)
    return float(np.sort(away)[max(len(away) - 1 - min(len(away) // 4, 8), 0)])


def _travel(points: Floats) -> float:
    extent = _extent(points)
    if extent < _STILL:
        return 1e-9 * len(points)
    steps = np.linalg.norm(np.diff(points, axis=0), axis=1)
    return float(np.minimum(steps, _STILL).sum() * min(extent, 1))


def _width(found: Candidates, path: Ints) -> float:
    widths = found.widths[path]
    return float(np.nanmedian(widths)) if np.isfinite(widths).any() else np.nan


def _among(point: Floats, others: Floats) -> bool:
    return bool((np.linalg.norm(others - point, axis=1) < _SLACK).any())


def _neighbors(rows: Ints, moment: int, side: int, within: int) -> Ints:
    """Return the chosen candidates before (-1) or after (1) a moment, the nearest first."""
    near = rows[moment + 1 :][:within] if side > 0 else rows[:moment][::-1][:within]
    return near[near >= 0]


def _reachable(found: Candidates, times: Floats, rows: Ints, path: Ints, speed: float) -> bool:
    within = int(np.searchsorted(times, times[0] + _NEAR))
    for end, side in ((path[0], -1), (path[-1], 1)):
        for other in _neighbors(rows, found.moments[end], side, within)[:1]:
            seconds = abs(times[found.moments[end]] - times[found.moments[other]])
            if np.linalg.norm(found.points[end] - found.points[other]) > speed * seconds:
                return False
    return True


def _on_the_way(found: Candidates, rows: Ints, path: Ints) -> bool:
    """Whether a chosen path, carried on forward or back, comes near all of this short one."""
    for end, side in ((path[0], -1), (path[-1], 1)):
        if len(near := _neighbors(rows, found.moments[end], side, 2 * _SURE)) >= 2:
            (last, before), (then, earlier) = found.points[near[:2]], found.moments[near[:2]]
            ahead = np.outer(found.moments[path] - then, last - before) / (then - earlier)
            misses = np.linalg.norm(found.points[path] - last - ahead, axis=1)
            if (misses < _SLACK + 0.5 * np.linalg.norm(ahead, axis=1)).all():
                return True
    return False
