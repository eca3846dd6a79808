"""Where a take's markers sit on the actor's own scans. docs/topics/upres.md gives the method."""

from dataclasses import replace

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..geometry.rigid import move_frames, squared_lengths
from ..geometry.surface_points import SurfacePoints
from ..markers.prior import MM
from ..markers.settings import CleanSettings
from ..markers.survey import FEWEST_FACE_MARKERS, Survey, survey_take
from ..markers.take import MarkerTake
from ..progress import Progress, Steps, portion
from ..rig.face_rig import FaceRig
from ..solve.auto_bind import bind_markers_steps
from ..solve.bind.motion import key_frames
from ..solve.binding import BindingGuide, MarkerBinding, Role
from ..solve.settings import BindSettings
from .layout_fit import LayoutFit, ScanSurface
from .scan_set import ScanSet

SAME_ACTOR_GAP = 0.7 * MM  # markers that stray farther from the skin are on another face
_KEY_FRAMES, _POLISH_FRAMES, _QUIET_FRAMES = 80, 300, 20
_OFF_SKIN, _STILL = 3 * MM, 0.7 * MM
_LIFE_SIZE, _SCALE_ERROR, _LIFT_ERROR = 0.1, 0.005, 0.4 * MM
_CONVINCING = 1.0  # twice the log of the odds, for each marker
# The share of each step that is taken. The last are short, to settle on the mesh's creases.
_SEARCH, _POLISH = (1.0,) * 8, (1.0, 1.0, 1.0, 1.0, 0.7, 0.5, 0.3)


def bind_layout_steps(
    scans: ScanSet,
    take: MarkerTake,
    settings: BindSettings = BindSettings(),
    guide: BindingGuide = BindingGuide(),
) -> Steps[MarkerBinding]:
    """Return the places of the take's markers on the neutral of stabilized scans.

    A take of some other face is bound as a solve would bind it.
    """
    rig = FaceRig.linear(scans.neutral, scans.names, scans.deltas, "the scans")
    rough = yield from portion(bind_markers_steps(rig, take, settings, guide), 0, 0.4)
    survey = survey_take(take)
    return (yield from portion(_refine(scans, survey, rough, guide.has_neutral), 0.4, 1))


def _refine(
    scans: ScanSet, survey: Survey, rough: MarkerBinding, neutral_given: bool
) -> Steps[MarkerBinding]:
    """Return the binding fitted to the scans' own skin, or `rough` if it is not the actor's."""
    markers = survey.markers
    roles, points = rough.roles[markers], rough.points[markers]
    on_face = roles == Role.FACE
    surface = ScanSurface(scans, points[on_face])
    keys = key_frames(survey.positions, _KEY_FRAMES)
    raw = np.where(survey.measured[..., None], survey.positions, np.nan)
    life_size = abs(np.log(rough.scale)) < _LIFE_SIZE
    fit = LayoutFit(surface, points[on_face], 1.0 if life_size else rough.scale)
    fit.free_scale = not life_size
    if still := is_still(survey.positions):
        fit.still_at_rest = False
        raw, keys = np.median(survey.positions, axis=0)[None], np.zeros(1, int)
    yield from portion(_settle(fit, raw[keys][:, on_face], _SEARCH), 0, 0.35)
    fit = yield from portion(_freed_if_needed(fit, raw[keys][:, on_face]), 0.35, 0.6)

    was_on_face = on_face
    points, on_face = _sorted_again(fit, raw[keys], on_face, roles != Role.EXCLUDED)
    if on_face.sum() < FEWEST_FACE_MARKERS:
        return rough
    if (on_face != was_on_face).any():
        old, fit = fit, LayoutFit(surface, points[on_face], fit.scale, fit.lift)
        fit.free_scale, fit.free_lift = old.free_scale, old.free_lift
        fit.motion.amounts, fit.still_at_rest = old.motion.amounts, old.still_at_rest
        yield from portion(_settle(fit, raw[keys][:, on_face], _SEARCH[:4]), 0.6, 0.7)
    frames = raw[:, on_face] if still else _cleaned(fit, survey, on_face)
    yield from portion(_settle(fit, frames, _POLISH), 0.7, 0.9)
    if neutral_given:
        fit.still_at_rest = True
        frames = rough.neutral[None, markers[on_face]] / rough.scale
        yield from portion(_settle(fit, frames, _POLISH), 0.9, 1)
    elif still:
        resting_fit = fit.copy()
        resting_fit.still_at_rest = True
        yield from portion(_settle(resting_fit, frames, _POLISH), 0.9, 1)
        fit = min(fit, resting_fit, key=lambda candidate: candidate.cost)
    if fit.roughness > SAME_ACTOR_GAP:
        return rough

    tracks = _stabilized(fit, raw[keys], on_face)
    resting = np.median(tracks, axis=0)
    # A height within the fit's own error is none: the marker is on the skin.
    heights = np.where(np.abs(fit.heights - fit.lift) < SAME_ACTOR_GAP, fit.lift, fit.heights)
    resting[on_face] = fit.points.sample(surface.positions)
    resting[on_face] += heights[:, None] * fit.points.sample(surface.normals)
    roles = np.where(on_face, Role.FACE, np.maximum(roles, Role.HEAD)).astype(np.uint8)
    points = _with(rough.points, markers[on_face], fit.points)
    all_roles, neutral = rough.roles.copy(), rough.neutral.copy()
    all_roles[markers], neutral[markers] = roles, resting
    return replace(
        rough,
        roles=all_roles,
        points=points,
        anchors=points.sample(surface.positions),
        neutral=neutral,
        scale=round(float(fit.scale), 6),
        fit_confidence=1.0,
    )


def is_still(stabilized: Floats) -> bool:
    """Return whether frames (F, M, 3) all show one pose."""
    moves = squared_lengths(stabilized - np.median(stabilized, axis=0))
    return bool(np.quantile(np.quantile(moves, 0.9, axis=1), 0.98) < _STILL**2)


def skin_gap(binding: MarkerBinding) -> float:
    """Return how far the resting markers typically stray from one height above the skin."""
    heights = np.linalg.norm(binding.neutral - binding.anchors, axis=1)[binding.on_face]
    level = np.median(heights)
    # Balls all stand off alike; on another face, the distances are as uneven as they are large.
    unevenness = 1.48 * float(np.median(np.abs(heights - level)))
    return unevenness if unevenness < 0.25 * level else float(level)


def _settle(fit: LayoutFit, frames: Floats, shares: tuple[float, ...]) -> Steps[None]:
    for done, share in enumerate(shares):
        yield Progress(done / len(shares), "Fitting the markers to the scans")
        if share == 1 and done % 2 and done > len(shares) // 4:
            fit.jump(frames)
        fit.improve(frames, share)


def _freed_if_needed(fit: LayoutFit, frames: Floats) -> Steps[LayoutFit]:
    """Return the fit with another scale, or markers that stand off, if the data insist on it."""
    free = fit.copy()
    free.free_scale = free.free_lift = True
    yield from _settle(free, frames, _SEARCH[:5])
    for _ in range(2):
        fit.improve(frames)
    scaled, lifted = abs(free.scale - 1) > _SCALE_ERROR, abs(free.lift) > _LIFT_ERROR
    if not (scaled or lifted) or free.cost > fit.cost - _CONVINCING * len(fit.points):
        return fit
    free.free_scale, free.free_lift = scaled, lifted
    free.scale, free.lift = free.scale if scaled else 1.0, free.lift * lifted
    return free


def _cleaned(fit: LayoutFit, survey: Survey, on_face: Bools) -> Floats:
    """Return varied frames and the quietest, without the swaps and spikes that now show."""
    raw = survey.raw[:, on_face]
    repaired = fit.stabilize(raw, CleanSettings())
    motion = squared_lengths(repaired.positions - fit.motion.rest).sum(axis=1)
    keys = key_frames(survey.positions, _POLISH_FRAMES)
    keys = np.union1d(keys, np.argsort(motion)[:_QUIET_FRAMES])
    # A marker that is mostly rejected is in the wrong place, and its samples are right.
    misplaced = repaired.spikes.mean(axis=0) > 0.3
    recorded = move_frames(fit.scale * raw, repaired.rotations, repaired.translations)
    cleaned = np.where(repaired.measured[..., None], repaired.positions, np.nan)
    frames: Floats = np.where(misplaced[:, None], recorded, cleaned)[keys] / fit.scale
    return frames


def _stabilized(fit: LayoutFit, raw: Floats, on_face: Bools) -> Floats:
    """Return all the markers on the skull; one off the face is held at its median in a gap."""
    face = fit.stabilize(raw[:, on_face])
    tracks = move_frames(fit.scale * raw, face.rotations, face.translations)
    usual = np.ma.median(np.ma.masked_invalid(tracks), axis=0).filled(1.0)
    tracks = np.where(np.isnan(tracks), usual, tracks)
    tracks[:, on_face] = face.positions
    return tracks


def _sorted_again(
    fit: LayoutFit, raw: Floats, on_face: Bools, allowed: Bools
) -> tuple[SurfacePoints, Bools]:
    """Return the places, and which markers are on the skin now that it is known so well."""
    tracks = _stabilized(fit, raw, on_face)
    found, misses = fit.surface.locate(tracks, fit.expressions(tracks[:, on_face]), fit.lift)
    near = misses < _OFF_SKIN + np.median(misses[on_face])
    stays = np.abs(fit.heights - fit.lift) < _OFF_SKIN + 3 * fit.roughness
    wander = np.sqrt(squared_lengths(tracks - tracks.mean(axis=0)).mean(axis=0))
    near[on_face] |= stays | (wander[on_face] > _OFF_SKIN)
    return _with(found, np.flatnonzero(on_face), fit.points), near & allowed


def _with(points: SurfacePoints, rows: Ints, others: SurfacePoints) -> SurfacePoints:
    triangles, weights = points.triangles.copy(), points.weights.copy()
    triangles[rows], weights[rows] = others.triangles, others.weights
    return SurfacePoints(triangles, weights)
