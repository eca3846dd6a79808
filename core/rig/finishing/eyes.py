"""The eyeballs, the way that they look, and the lids over them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...arrays import Bools, Floats, Ints
from ...errors import FacewrightError
from ...geometry.vectors import unit
from ...signals import smoothstep
from ..anatomy import EYE_HEIGHT
from .survey import Survey, affine_weights, spread

SIDES = ("Left", "Right")
_WIDTHS = (8.0, 90.0)
_PROBES = 8
_LEAST_TURN = np.radians(4)


@dataclass(frozen=True, eq=False)
class Eyeball:
    members: Bools  # (V,): the ball, with its iris and cornea
    center: Floats
    radius: float
    axis: Floats | None  # through the pupil, if the mesh shows where that is
    probes: Ints  # vertices on the ball that tell how it has moved

    def carried(self, rest: Floats, posed: Floats, point: Floats) -> Floats:
        """Return where a point that is fixed to the ball goes."""
        return np.asarray(affine_weights(rest[self.probes], point) @ posed[self.probes])


@dataclass(frozen=True, eq=False)
class Lids:
    """Angles are radians about the eyeball's center, positive upward."""

    margins: Ints  # a vertex on the middle of the upper lid's edge, and one on the lower's
    open_gap: float
    shut_gap: float
    weights: Floats  # (V, 2): how much of the upper and the lower lid's turn each vertex takes
    built_in: Floats  # (2 lids, 2): the share of a look up, and down, that the rig gives the lid


def find_eyeballs(survey: Survey) -> list[Eyeball]:
    """Return the left and the right eyeball."""
    rest, found = survey.rest, []
    for side, name in zip((1, -1), SIDES, strict=True):
        place = np.array([side * survey.anatomy.eye_width, EYE_HEIGHT])
        near = ~survey.on_skin & (np.linalg.norm(rest[:, :2] - place, axis=1) < 25)
        pieces = [np.flatnonzero(survey.pieces == each) for each in np.unique(survey.pieces[near])]
        rounds = [own for own in pieces if len(own) >= 6 and _is_round(rest[own])]
        balls = [
            own
            for own in rounds
            if _WIDTHS[0] < np.ptp(rest[own, 0]) < _WIDTHS[1]
            and np.ptp(rest[own, 2]) > 0.2 * np.ptp(rest[own, 0])
            and np.linalg.norm(_middle(rest[own])[:2] - place) < 22
        ]
        if not balls:
            raise FacewrightError(
                f"'{survey.rig.name}' has no {name.lower()} eyeball. Each eye must be a round "
                "piece or object of its own behind the lids; apply a Mirror modifier that makes it."
            )
        ball = max(balls, key=lambda own: float(np.ptp(rest[own], axis=0).prod()))
        center, radius, on_sphere = fit_sphere(rest[ball])
        members = np.zeros(len(rest), bool)
        for own in rounds:
            inside = np.linalg.norm(rest[own] - center, axis=1).max() < 1.4 * radius
            members[own] = inside or own is ball
        axis = _pupil_axis(rest[ball] - center, survey.axes[2])
        found.append(Eyeball(members, center, radius, axis, spread(rest, ball[on_sphere], _PROBES)))
    return found


def _middle(points: Floats) -> Floats:
    return np.asarray((points.min(axis=0) + points.max(axis=0)) / 2)


def _is_round(points: Floats) -> bool:
    width, height, _ = np.ptp(points, axis=0)
    return bool(0.65 * width < height < 1.55 * width)


def fit_sphere(points: Floats) -> tuple[Floats, float, Bools]:
    """Return the center, the radius and the points on it, which leave out a cornea's bulge."""
    kept = np.ones(len(points), bool)
    # Rings crowd around the pupil, so the fit starts from an even choice.
    even = np.isin(np.arange(len(points)), spread(points, np.arange(len(points)), 80))
    for _ in range(5):
        used = points[kept & even]
        system = np.column_stack([2 * used, np.ones(len(used))])
        center = np.linalg.lstsq(system, (used**2).sum(axis=1), rcond=None)[0][:3]
        distances = np.linalg.norm(points - center, axis=1)
        radius = float(np.median(distances[kept & even]))
        misses = np.abs(distances - radius)
        kept = misses <= max(np.quantile(misses[even], 0.75), 0.005 * radius)
    return center, radius, kept


def _pupil_axis(spokes: Floats, ahead: Floats) -> Floats | None:
    """Return the axis that the ball's rings of vertices go around, if it points ahead."""
    directions = unit(spokes)
    values, vectors = np.linalg.eigh(directions.T @ directions / len(directions))
    low, high = np.diff(values)
    axis = vectors[:, 0 if low > high else 2]
    clear = max(low, high) > 0.02 and min(low, high) < 0.1 * max(low, high)
    if not clear or abs(axis @ ahead) < np.cos(np.radians(40)):
        return None
    return np.asarray(axis * np.sign(axis @ ahead))


def elevation(spokes: Floats) -> Floats:
    """Return the angle of directions (..., 3) above straight ahead, as seen from the side."""
    return np.asarray(np.arctan2(spokes[..., 1], spokes[..., 2]))


def find_lids(survey: Survey, eye: Eyeball, shut: Floats, looks: Sequence[Floats]) -> Lids:
    """Return an eye's lids, given the vertices with it shut and in poses that may turn it."""
    rest, radius = survey.rest, eye.radius
    spokes = rest - eye.center
    angles, distances = elevation(spokes), np.linalg.norm(spokes, axis=1)
    falls = (angles - elevation(shut - eye.center) + np.pi) % (2 * np.pi) - np.pi
    middle = survey.on_skin & (np.abs(spokes[:, 0]) < 0.35 * radius) & (spokes[:, 2] > 0.3 * radius)
    middle &= distances < 1.6 * radius
    most = falls[middle].max(initial=0.0)
    still = middle & (falls < 0.25 * most)
    upper = int(np.where(middle & (falls > 0.8 * most), angles, np.inf).argmin())
    still &= angles < angles[upper]
    if most < _LEAST_TURN or not still.any():
        raise FacewrightError(
            f"The lids of '{survey.rig.name}' do not close over its eyeballs, so they cannot "
            "follow them. Check its blink."
        )
    lower = int(np.where(still, angles, -np.inf).argmax())
    gap = float(angles[upper] - angles[lower])

    socket = ~eye.members * (1 - smoothstep(1.5 * radius, 2.6 * radius, distances))
    # Lashes stand far out from the ball, yet turn with the lid all the way.
    reach = np.where(survey.on_skin, socket, ~eye.members & (distances < 2.6 * radius))
    reach = reach * smoothstep(-0.2 * radius, 0.2 * radius, spokes[:, 2])
    upper_weights = reach * np.clip(falls / falls[upper], 0, 1)
    lower_weights = (
        reach
        * smoothstep(0.45, 0.95, (angles[upper] - angles) / gap)
        * (1 - smoothstep(0.1, 0.9, angles[lower] - angles))
        * (1 - smoothstep(0.3 * radius, 1.2 * radius, np.abs(spokes[:, 0])))
        * (1 - smoothstep(0.1, 0.4, upper_weights))
    )

    margins = np.array([upper, lower])
    built_in, farthest = np.zeros((2, 2)), np.full(2, _LEAST_TURN)
    for posed in looks:
        center = eye.carried(rest, posed, eye.center)
        pitch = float(
            elevation(eye.carried(rest, posed, np.add(eye.center, [0, 0, radius])) - center)
        )
        if abs(pitch) > farthest[way := int(pitch < 0)]:
            farthest[way] = abs(pitch)
            built_in[:, way] = (elevation(posed[margins] - center) - angles[margins]) / pitch
    weights = np.column_stack([upper_weights, lower_weights])
    return Lids(margins, gap, gap - float(falls[upper] - falls[lower]), weights, built_in)
