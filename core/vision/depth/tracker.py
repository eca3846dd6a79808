"""One frame's skin: from the frame beside it by optical flow, or from nothing but the neutral."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from ...arrays import Bools, Floats
from ...geometry.vectors import farthest_first
from ..camera import Camera
from ..flow import follow_points
from ..frame import Image
from .constraints import MARKER_COUNT, Pins
from .patches import Matches, Patches, in_view
from .registration import Registration
from .skin_model import Evidence, SkinModel, SkinState, kinship_places
from .stereo import DepthMap, depth_map, skin_detail

_POINTS = 420
# Noises are in pixels.
_FLOW_NOISE, _LANDMARK_NOISE, _PIN_NOISE = 1.0, 5.0, 0.02
_FLOW_STOP = (8, 0.05)
_FALLBACK = 0.3  # the say of flow or landmarks where a patch fails
_ENOUGH_COMPANY = 0.3
_DEPTH_NOISE = 0.0004

FindLandmarks = Callable[[Image], Floats | None]  # the face's landmarks (468, 2), if any


@dataclass(frozen=True, eq=False)
class Pictures:
    """One frame in every camera."""

    grays: Sequence[Image]

    @cached_property
    def details(self) -> list[Floats]:
        return [skin_detail(gray) for gray in self.grays]

    @cached_property
    def for_flow(self) -> list[Image]:
        """The skin's texture over its coarser shading, which a fast motion needs."""
        made = []
        for gray, detail in zip(self.grays, self.details, strict=True):
            shading = cv2.divide(gray, cv2.add(cv2.blur(gray, (61, 61)), np.array(12.0)), scale=130)
            mixed = cv2.addWeighted(shading, 1, detail, 8, 0, dtype=cv2.CV_8U)
            made.append(np.asarray(mixed, np.uint8))
        return made


@dataclass(frozen=True, eq=False)
class Fit:
    state: SkinState
    seen: Bools  # (cameras, N): matched with the neutral, or pinned
    share: float  # of the patches, those that are seen


class SkinTracker:
    """The first `MARKER_COUNT` of its points are the markers; the others steady them."""

    def __init__(
        self,
        cameras: Sequence[Camera],
        neutral: Pictures,
        depth: DepthMap,
        registration: Registration,
        find_landmarks: FindLandmarks,
    ) -> None:
        self.cameras, self._find_landmarks = cameras, find_landmarks
        kinship = kinship_places(registration.positions, registration.strokes)
        surface, normals, measured = depth.under(registration.positions)
        toward = depth.camera.center - surface
        toward /= np.linalg.norm(toward, axis=1, keepdims=True)
        measured &= np.linalg.norm(surface - registration.positions, axis=1) < 0.0015
        measured &= in_view(cameras[0], registration) & in_view(cameras[1], registration)
        for each in (normals, registration.normals):
            measured &= np.einsum("nd,nd->n", each, toward) > 0.45
        # On a seam, a point might belong to either side, of the actor if not of the rig.
        near = cKDTree(registration.positions).query(registration.positions, k=14)[1]
        measured &= np.linalg.norm(kinship[near] - kinship[:, None], axis=2).max(axis=1) < 0.009
        measured &= measured[near].mean(axis=1) > 0.6  # depth is poorest at its rim
        candidates = np.flatnonzero(measured)
        if len(candidates) < 4 * _POINTS:
            raise TooLittleSkinError
        chosen = candidates[farthest_first(kinship[candidates], _POINTS)]
        chart = registration.chart[chosen[:MARKER_COUNT]]
        chosen[:MARKER_COUNT] = chosen[np.lexsort((chart[:, 0], -(chart[:, 1] // 12)))]
        # The rig has the finer form, and the depth the truer distance.
        misses = (surface - registration.positions)[candidates]
        around = np.exp(-cdist(kinship[chosen], kinship[candidates], "sqeuclidean") / 0.004**2)
        rest = registration.positions[chosen] + around @ misses / around.sum(axis=1)[:, None]
        self.model = SkinModel(rest, registration.strokes[chosen], kinship[chosen])
        self._patches = [
            Patches(camera, detail, registration, kinship, chosen, rest)
            for camera, detail in zip(cameras, neutral.details, strict=True)
        ]
        self._usable = np.array([each.usable for each in self._patches])
        self._landmarks = [find_landmarks(gray) for gray in neutral.grays]

    def follow(self, last: Fit, before: Pictures, now: Pictures, pins: Pins) -> Fit:
        """Carry the skin to the next or the previous frame, and match it with the neutral."""
        state, flows = last.state, []
        for patches, seen, old, new in zip(
            self._patches, last.seen, before.for_flow, now.for_flow, strict=True
        ):
            camera = patches.camera
            starts = np.nan_to_num(camera.project(state.positions))
            ends, found = follow_points(old, new, starts, window=16, levels=3, stop=_FLOW_STOP)
            # Where no skin was recognized, the flow is that of whatever covers it.
            trust = patches.usable * found * _recognized(patches, seen)
            flows.append(_plain(ends, trust, _FLOW_NOISE))
        guess, _ = self._fit(state, flows, (None, 3.0), pins)
        return self._settle(guess, now, pins, flows, wary=True)

    def find(self, now: Pictures, pins: Pins) -> Fit:
        """Fit a frame with no help from its neighbors, starting from the face's landmarks."""
        state, hints = self.model.at_rest(), self._landmark_hints(now)
        for _ in range(3 if hints else 0):
            state, _ = self._fit(state, hints, (None, 8.0), pins, memory=1e-3)
        # The patches that are found draw their neighbors within reach.
        fit = self._settle(state, now, pins, hints, steps=6)
        for _ in range(8):
            last, fit = fit, self._settle(fit.state, now, pins, hints, steps=5)
            fit = self.widen(fit, now, pins)
            if fit.share <= last.share + 0.002:
                break
        return fit

    def widen(self, fit: Fit, now: Pictures, pins: Pins) -> Fit:
        """Return the fit with any regions that a wider search wins back."""
        state, hints, news = fit.state, [], 0
        for patches, detail, seen in zip(self._patches, now.details, fit.seen, strict=True):
            pixels, found = patches.search(detail, state.smooth, seen)
            held = np.nan_to_num(patches.camera.project(state.positions))
            hints.append(_plain(np.where(seen[:, None], held, pixels), seen | found, _FLOW_NOISE))
            news += np.count_nonzero(found & (np.linalg.norm(pixels - held, axis=1) > 2))
        if news < 3:
            return fit
        guess, _ = self._fit(state, hints, (None, 4.0), pins, memory=0.1)
        other = self._settle(guess, now, pins, hints, steps=4)
        return other if other.share > fit.share else fit

    def on_depth(self, fit: Fit, now: Pictures, pins: Pins) -> tuple[Fit, float]:
        """Fit an anchor to its own depth too. Also return its median distance from that depth."""
        positions = fit.state.positions
        depth = depth_map(self.cameras, now.details, positions, close=True)
        surface, normals, measured = depth.under(positions)
        gaps = np.einsum("nd,nd->n", surface - positions, normals)
        trust = measured / (_DEPTH_NOISE**2 + gaps**2) ** 2 * _DEPTH_NOISE**2
        firmness = normals[:, :, None] * normals[:, None] * trust[:, None, None]
        planes = Evidence(firmness, np.einsum("nij,nj->ni", firmness, surface))
        misfit = float(np.median(np.abs(gaps[measured]))) if measured.any() else np.inf
        return self._settle(fit.state, now, pins, planes=planes), misfit

    def _settle(
        self,
        guess: SkinState,
        now: Pictures,
        pins: Pins,
        fallback: Sequence[Matches] = (),
        steps: int = 3,
        planes: Evidence | None = None,
        wary: bool = False,
    ) -> Fit:
        """Match the patches. Where they fail, the `fallback` has a small say.

        If `wary`, it has none in a region that is wholly unrecognized.
        """
        matches = [
            patches.match(detail, guess.smooth, guess.positions, steps)
            for patches, detail in zip(self._patches, now.details, strict=True)
        ]
        seen = np.array([each.found for each in matches])
        for camera, other in enumerate(fallback):
            own, found = matches[camera], seen[camera, :, None]
            say = np.full(len(found), _FALLBACK)
            if wary:
                say *= _recognized(self._patches[camera], seen[camera])
            matches[camera] = Matches(
                np.where(found, own.pixels, other.pixels),
                np.where(found[..., None], own.firmness, say[:, None, None] * other.firmness),
            )
        state, misses = self._fit(guess, matches, (4.0, 2.5), pins, planes=planes)
        seen &= misses < 1.5
        share = float(seen.sum() / max(self._usable.sum(), 1))
        for camera, marker in pins:
            seen[camera, marker] = True
        return Fit(state, seen, share)

    def _fit(
        self,
        start: SkinState,
        matches: Sequence[Matches],
        reaches: Sequence[float | None],
        pins: Pins,
        memory: float = 1.0,
        planes: Evidence | None = None,
    ) -> tuple[SkinState, Floats]:
        """Fit once for each reach, in pixels, past which a match is doubted. Return the misses."""
        around = start.positions
        free = np.ones(len(around))
        free[[marker for _, marker in pins]] = 0
        fixed = Evidence(np.zeros((len(around), 3, 3)), np.zeros((len(around), 3)))
        if planes:
            fixed = planes.scaled(free)
        views = []
        for number, (camera, found) in enumerate(zip(self.cameras, matches, strict=True)):
            shown, slopes = map(np.nan_to_num, camera.project_with_jacobian(around))
            # With the lens taken as linear here, a point `p` belongs where `slopes @ p = aims`.
            origin = np.einsum("nij,nj->ni", slopes, around) - shown
            aims = origin + found.pixels
            views.append((slopes, aims, _evidence(slopes, aims, found.firmness).scaled(free)))
            if pinned := {marker: at for (each, marker), at in pins.items() if each == number}:
                pixels = np.zeros_like(shown)
                pixels[list(pinned)] = list(pinned.values())
                held = _plain(pixels, np.isin(np.arange(len(around)), list(pinned)), _PIN_NOISE)
                fixed += _evidence(slopes, origin + pixels, held.firmness)

        def misses(positions: Floats) -> Floats:
            gaps = [np.einsum("nij,nj->ni", slopes, positions) - aims for slopes, aims, _ in views]
            return np.asarray(np.linalg.norm(gaps, axis=2))

        state = start
        for reach in reaches:
            total = fixed
            for (_, _, evidence), miss in zip(views, misses(state.smooth), strict=True):
                total += evidence.scaled(1 / (1 + (miss / reach) ** 2) ** 2) if reach else evidence
            state = self.model.fit(start, total, memory)
        return state, misses(state.positions)

    def _landmark_hints(self, now: Pictures) -> list[Matches]:
        """Move each point as the landmarks near it have moved since the neutral."""
        hints = []
        for patches, then, gray in zip(self._patches, self._landmarks, now.grays, strict=True):
            marks = self._find_landmarks(gray)
            if marks is None or then is None:
                hints.append(_plain(patches.rest, np.zeros_like(patches.usable), 1.0))
                continue
            gaps, near = cKDTree(then).query(patches.rest, k=3)
            shares = (gaps + 1) ** -2 / ((gaps + 1) ** -2).sum(axis=1, keepdims=True)
            moved = np.einsum("nk,nkd->nd", shares, (marks - then)[near])
            hints.append(_plain(patches.rest + moved, patches.usable, _LANDMARK_NOISE))
        return hints if any(each.found.any() for each in hints) else []


class TooLittleSkinError(Exception):
    """The two cameras agree on too little of the face to place markers on it."""


def _recognized(patches: Patches, seen: Bools) -> Floats:
    return np.asarray(np.minimum(patches.company(seen) / _ENOUGH_COMPANY, 1) ** 3)


def _plain(pixels: Floats, trust: Floats | Bools, noise: float) -> Matches:
    return Matches(pixels.astype(float), trust[:, None, None] * np.eye(2) / noise**2)


def _evidence(slopes: Floats, aims: Floats, firmness: Floats) -> Evidence:
    weighted = slopes.transpose(0, 2, 1) @ firmness
    return Evidence(weighted @ slopes, np.einsum("nij,nj->ni", weighted, aims))
