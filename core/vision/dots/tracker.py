"""Label the dots of each frame in turn.

Optical flow carries the labels on from the last frame. The prior, fitted to those, rejects the
ones that went astray and predicts the rest, which snap to free dots. The cameras must then agree
on one point. At the start, after a loss and now and then, the cascade labels the frame afresh,
and the better labeling wins.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from ...arrays import Bools, Floats, Ints
from ...markers.prior import MM
from .cascade import predict_weights
from .detection import oddness
from .model import DotModel
from .prior import ViewFit, pixels_per_meter
from .tracks import DotFix, DotState
from .views import View, face_box

_FLOW_SNAP = 2 * MM  # from the flow's end to a dot
_FIX_SNAP = 2.5 * MM  # from the user's click to a dot
_FIX_DEPTH = 5 * MM  # how far a fixed marker may be from its predicted depth
_GATE = 4.0  # standard deviations from a prediction to its dot
_LEASH = 5.0  # slacks that a marker may stray from the prior; it is doubtful from `_DOUBT` on
_DOUBT = 3.5
_MEMORY = 0.85  # how much of its straying a marker is expected to keep in the next frame
_RAY_GAP = 0.4 * MM  # between the cameras' rays, if the calibration is good
_CHECK_EVERY, _RETRY_EVERY = 30, 3  # frames between cascades: as a rule, and after a loss
_FEWEST = 0.2  # of the markers; fewer are chance matches on something that hides the face


class Labeled(NamedTuple):
    """One frame's result."""

    pixels: Floats  # (C, M, 2); NaN where unseen
    positions: Floats  # (M, 3)
    states: Ints  # (M,)


@dataclass(frozen=True, eq=False)
class _Labeling:
    dots: Ints  # (C, M): each marker's dot in each view, or -1
    places: Floats  # (C, M, 2)
    weights: Floats  # (K,)
    offsets: Floats  # (M, 3) from the prior's shape
    disputed: Bools  # (M,): the cameras disagreed
    gap: float  # the rays' median
    score: float


class DotTracker:
    """Holds the last frame only. Give it consecutive frames."""

    def __init__(self, model: DotModel, thorough: bool = False) -> None:
        """A `thorough` tracker runs the cascade on every frame, which may then be far apart."""
        self._thorough = thorough
        self._model, self._prior = model, model.prior
        self._boxes = [face_box(camera, model.prior.mean) for camera in model.cameras]
        self._scales = np.array([pixels_per_meter(each, model.rest) for each in model.cameras])
        self._shape = (len(model.cameras), len(model.names))
        self._needed = min(len(model.cameras), 2)  # views that make a measurement
        self._last: _Labeling | None = None
        self._held = np.zeros(self._shape, bool)  # fixed by the user, until the flow loses them
        self._usual_score, self._since_cascade, self._gap = 0.0, 0, _RAY_GAP
        self.views: list[View] = []

    @property
    def weights(self) -> Floats:
        """The prior's weights in the last frame."""
        return self._last.weights if self._last else np.zeros(len(self._prior.modes))

    @property
    def oddness(self) -> Floats:
        """How unlike paint each marker (M,) was in the last frame's best view; NaN if unseen."""
        dots = self._last.dots if self._last else np.full(self._shape, -1)
        odd = [np.append(oddness(view.picture, view.spots), np.nan) for view in self.views]
        return np.asarray(np.fmin.reduce([each[row] for each, row in zip(odd, dots, strict=True)]))

    def step(
        self, images: Sequence[Ints], fixes: Sequence[DotFix] = (), known: Floats | None = None
    ) -> Labeled:
        """Label the next frame. `known` pixels (C, M, 2) take the place of the flow."""
        earlier, model = self.views, self._model
        self.views = [
            View(*each) for each in zip(images, model.looks, self._boxes, self._scales, strict=True)
        ]
        best = None
        if known is not None:
            best = self._resume(known / self._scales[:, None, None], fixes)
        elif self._last:
            dots = self._snapped(self._flowed(earlier, self._last))
            self._held &= dots >= 0
            best = self._complete(self._fixed(dots, fixes), self.weights, self._last.offsets)
        self._since_cascade += 1
        lost = best is None or best.score < 0.9 * self._usual_score
        due = self._since_cascade >= (_RETRY_EVERY if lost else _CHECK_EVERY)
        fell = best and self._last and best.score < 0.95 * self._last.score
        if best is None or due or fell or self._thorough:
            held = np.where(self._held, best.dots, -1) if best else np.full(self._shape, -1)
            fresh = self._afresh(self._fixed(held, fixes))
            best = fresh if best is None or fresh.score > best.score + 0.5 else best
            self._since_cascade = 0
        return self._accept(best)

    def _accept(self, best: _Labeling) -> Labeled:
        seen = best.dots >= 0
        views = seen.sum(axis=0)
        states = np.where(views >= self._needed, DotState.TRACKED, DotState.ONE_VIEW)
        strays = np.linalg.norm(best.offsets, axis=1) > _DOUBT * self._prior.slack
        states[(strays & ~self._held.any(axis=0)) | best.disputed] = DotState.DOUBTFUL
        states[views == 0] = DotState.HIDDEN
        positions = self._prior.shape(best.weights) + best.offsets
        pixels = best.places * self._scales[:, None, None]
        if best.score < _FEWEST * len(views):
            self._last, states[:], pixels[:] = None, DotState.HIDDEN, np.nan
            self._held[:] = False
        else:
            self._last, self._held = best, seen & self._held.any(axis=0)
            self._usual_score += (best.score - self._usual_score) * (
                0.5 if best.score > self._usual_score else 0.02
            )
            self._gap = float(np.clip(6 * best.gap, _RAY_GAP, 1.5 * MM))
        return Labeled(pixels, positions, states.astype(np.uint8))

    def _flowed(self, earlier: Sequence[View], last: _Labeling) -> Floats:
        places = np.full_like(last.places, np.nan)
        for camera, (before, view) in enumerate(zip(earlier, self.views, strict=True)):
            linked = (last.dots[camera] >= 0) & ~last.disputed
            if linked.any():
                places[camera, linked] = view.flow_from(before, last.places[camera, linked])
        return places

    def _snapped(self, places: Floats, reach: float = _FLOW_SNAP) -> Ints:
        """Return the dot at each place (C, M, 2). Of two claims to a dot, the nearer wins."""
        dots = np.full(self._shape, -1)
        for camera, view in enumerate(self.views):
            markers = np.flatnonzero(np.isfinite(places[camera, :, 0]) & self._model.facing[camera])
            if len(markers) and len(view.places):
                distances = cdist(places[camera, markers], view.places)
                rows, nearest = np.arange(len(markers)), distances.argmin(axis=1)
                won = (distances.argmin(axis=0)[nearest] == rows) & (
                    distances[rows, nearest] < reach
                )
                dots[camera, markers[won]] = nearest[won]
        return dots

    def _fixed(self, dots: Ints, fixes: Sequence[DotFix]) -> Ints:
        markers = [fix.marker for fix in fixes]
        dots[:, markers], self._held[:, markers] = -1, False
        for fix in fixes:
            view, place = self.views[fix.camera], np.array(fix[3:]) / self._scales[fix.camera]
            distances = np.linalg.norm(view.places - place, axis=1)
            if distances.min(initial=np.inf) > _FIX_SNAP:  # too faint to detect
                view.add(place)
                distances = np.append(distances, 0)
            dots[:, dots[fix.camera] == distances.argmin()] = -1  # whoever had it starts again
            dots[fix.camera, fix.marker] = distances.argmin()
            self._held[fix.camera, fix.marker] = True
        self._held &= dots >= 0
        return dots

    def _places(self, dots: Ints) -> Floats:
        nowhere = np.full((1, 2), np.nan)
        return np.array(
            [
                np.vstack([view.places, nowhere])[row]
                for view, row in zip(self.views, dots, strict=True)
            ]
        )

    def _fit_around(self, weights: Floats, offsets: Floats) -> ViewFit:
        around = self._prior.shape(weights) + offsets
        return ViewFit(self._prior, self._model.cameras, self._scales, around, _MEMORY * offsets)

    def _resume(self, places: Floats, fixes: Sequence[DotFix]) -> _Labeling:
        dots = self._fixed(self._snapped(places), fixes)
        weights, offsets = self._posed(self._places(dots)), np.zeros_like(self._prior.mean)
        return self._complete(dots, weights, offsets)

    def _posed(self, places: Floats) -> Floats:
        weights, offsets = np.zeros(len(self._prior.modes)), np.zeros_like(self._prior.mean)
        trust = np.isfinite(places[..., 0]) / self._prior.slack**2
        for _ in range(2):
            weights = self._fit_around(weights, offsets).solve(places, trust, 0 * weights)
        return weights

    def _afresh(self, held: Ints) -> _Labeling:
        """Label the frame from the cascade's prediction, trusting nearer dots step by step."""
        model, prior = self._model, self._prior
        weights, offsets = self.weights, np.zeros_like(prior.mean)
        if model.cascades is not None:
            guesses = [
                camera.project(prior.shape(predict_weights(stages, prior, camera, view.picture)))
                for stages, camera, view in zip(
                    model.cascades, model.cameras, self.views, strict=True
                )
            ]
            weights = self._posed(np.array(guesses) / self._scales[:, None, None])
        fit = self._fit_around(weights, offsets)
        for width in np.array([3, 2.5, 2, 1.5, 1.2, 1]) * MM:
            predicted = fit.places(weights)
            places = self._places(self._snapped(predicted, 2.5 * width))
            misses = np.nan_to_num(np.square(places - predicted).sum(axis=2), nan=np.inf)
            trust = np.exp(-misses / (2 * width**2)) / width**2
            weights = fit.solve(places, trust, 0.5 * weights)
        dots = self._snapped(fit.places(weights), 2 * MM)
        for row, kept in zip(dots, held, strict=True):
            row[np.isin(row, kept[kept >= 0])] = -1
        return self._complete(np.where((held >= 0).any(axis=0), held, dots), weights, offsets)

    def _complete(self, dots: Ints, weights: Floats, offsets: Floats) -> _Labeling:
        """Drop the labels that the prior or the other cameras deny, and find the missing ones."""
        slack, fit = self._prior.slack, self._fit_around(weights, offsets)
        toward, places = 0.5 * weights, self._places(dots)
        free = ~self._held.any(axis=0)
        seen = dots >= 0
        trust = seen / slack**2
        for _ in range(2):
            weights = fit.solve(places, trust, toward)
            misses = places - fit.places(weights)
            squares = np.nan_to_num(np.square(misses).sum(axis=2)) / slack**2
            trust = seen / slack**2 / (1 + squares / 4) ** 2
        moves, gaps = fit.lift(misses, seen)
        strays = np.linalg.norm(_MEMORY * offsets + moves, axis=1) > _LEASH * slack
        denied = seen & ~self._held & ((gaps > self._gap) | (free & (strays | (squares > 25))))
        if denied.any():
            dots = np.where(denied, -1, dots)
            weights = fit.solve(places, trust * ~denied, toward)

        found = self._search(fit, weights, dots, places)
        if (found != dots).any():
            trust = np.where(found != dots, 1 / slack**2, trust * (dots >= 0))
            dots, places = found, self._places(found)
            weights = fit.solve(places, trust, toward)
        misses = places - fit.places(weights)
        moves, gaps = fit.lift(misses, dots >= 0)
        paired = (dots >= 0).sum(axis=0) >= self._needed
        gap = float(np.median(gaps[paired])) if paired.any() else 0.0
        if (disputed := gaps > self._gap).any():
            squares = np.nan_to_num(np.square(misses).sum(axis=2), nan=-1)
            worst = np.where(self._held, -1, squares).argmax(axis=0)
            dots[worst[disputed], disputed] = -1
            moves = fit.lift(misses, dots >= 0)[0]
        seen = dots >= 0
        offsets = _MEMORY * offsets + moves
        merits = 1 / (1 + np.square(offsets).sum(axis=1) / (3 * slack) ** 2)
        score = float(merits @ (np.minimum(seen.sum(axis=0), self._needed) / self._needed) ** 2)
        places = np.where(seen[..., None], places, np.nan)
        disputed &= seen.sum(axis=0) < self._needed
        return _Labeling(dots, places, weights, offsets, disputed, gap, score)

    def _search(self, fit: ViewFit, weights: Floats, dots: Ints, places: Floats) -> Ints:
        """Give each unlabeled marker the likeliest free dot near its predicted place."""
        wanted, predicted, dots = (dots < 0) & self._model.facing, fit.places(weights), dots.copy()
        spreads = np.zeros((*self._shape, 2, 2))
        spreads[wanted] = fit.spreads(wanted) + self._prior.slack**2 * np.eye(2)
        if self._held.any():  # a fixed marker is where the user says, in the other cameras too
            moves = fit.lift(places - predicted, self._held)[0]
            predicted = predicted + (fit.slopes @ moves[..., None])[..., 0]
            spreads += _FIX_DEPTH**2 * fit.along_rays(self._held)
        for camera, view in enumerate(self.views):
            markers, taken = np.flatnonzero(wanted[camera]), np.zeros(len(view.places) + 1, bool)
            taken[dots[camera]] = True
            free = np.flatnonzero(~taken[:-1])
            if not len(markers) or not len(free):
                continue
            spread = spreads[camera, markers]
            misses = view.places[free] - predicted[camera, markers, None]
            squares = ((misses @ np.linalg.inv(spread)) * misses).sum(axis=2)
            vague = np.log(np.linalg.det(spread) / self._prior.slack**4)
            costs = squares + vague[:, None] + 3.0 * ~view.clear[free]
            rows, columns = linear_sum_assignment(np.minimum(costs, _GATE**2))
            good = costs[rows, columns] < _GATE**2
            dots[camera, markers[rows[good]]] = free[columns[good]]
        return dots
