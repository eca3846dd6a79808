"""Registering a scan: place it, warp the template, snap, subdivide and snap again."""

from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Bools, Floats
from ...errors import FacewrightError
from ...geometry.mesh import Mesh
from ...geometry.nearest import NearestSurface
from ...geometry.rigid import Similarity, fit_rigid_frames, fit_similarity
from ...geometry.sampling import connected_pieces, sample_evenly, welded_vertices
from ...geometry.vectors import length, unit
from ...progress import Progress, Steps, finish, portion
from ...rig.name_matching import listed
from .fitting import Fitting
from .landmarks import Landmarks
from .loose_parts import carry_loose_parts
from .rigid_search import Head, refine, search_steps
from .settings import RegisterSettings
from .snapping import folded, snap_steps, uncross, unfold
from .splitting import split_polygons
from .surface import vertex_normals
from .target import Target, place_target, sample_scan
from .template import Template, prepare_template_steps

MAX_DETAILED_POLYGONS = 500_000
_UNITS = np.array([0.001, 0.01, 0.0254, 0.1, 1.0])  # in meters
_STRAY_LANDMARK = 5.0
_STILL = 2.8  # a quarter of an actor's skin moves less in any expression


@dataclass(frozen=True, eq=False)
class Registration:
    """The template in the scan's expression, in its own space."""

    positions: Floats  # (V, 3)
    placement: Similarity  # takes the scan onto `positions`
    snapped: Bools  # (V,) false where a vertex only rode along
    distance: float  # mean meters from the visible skin to the scan, where the scan has data
    coverage: float  # the share of the unprotected, visible skin that lies on the scan
    warnings: tuple[str, ...]
    detailed: Mesh | None = None  # subdivided and snapped again, if that was asked for

    def summary(self) -> str:
        return f"{1000 * self.distance:.2f} mm from the scan, which covers {self.coverage:.0%}"


def register_scan(
    template: Mesh,
    scan: Mesh,
    landmarks: Landmarks | None = None,
    mask: Floats | None = None,
    settings: RegisterSettings | None = None,
    examples: Floats | None = None,
) -> Registration:
    """Fit the template to a scan or point cloud of the same actor, in any pose and unit.

    `mask` (V,) is 1 where the template must not be snapped. `examples` (S, V, 3) are deltas that
    the face is known to make, such as shape keys or other scans.
    """
    prepared = finish(prepare_template_steps(template, mask, examples))
    return finish(register_steps(prepared, scan, landmarks, settings))


def register_steps(
    template: Template,
    scan: Mesh,
    landmarks: Landmarks | None = None,
    settings: RegisterSettings | None = None,
) -> Steps[Registration]:
    settings = settings or RegisterSettings()
    if settings.subdivisions:
        _check_subdivisions(template.mesh, settings.subdivisions)
    landmarks = landmarks or Landmarks(np.zeros((0, 3)), np.zeros((0, 3)))
    yield Progress(0.0, "Cleaning the scan")
    samples = sample_scan(scan)
    outer = template.triangles[template.exposed[template.triangles].any(axis=1)]
    anchors = NearestSurface(template.positions, outer).query(
        np.asarray(landmarks.on_template) * template.millimeters
    )[0]
    free = (template.exposed & (template.freedom > 0.5))[outer].any(axis=1)
    spread = sample_evenly(template.positions, outer[free], 20_000)
    spread = spread[np.random.default_rng(0).permutation(len(spread))]
    normals = unit(spread.sample(vertex_normals(template.positions, template.triangles)))
    head = Head(spread.sample(template.positions), normals)
    on_scan = np.asarray(landmarks.on_scan, np.float64)
    at_rest = anchors.sample(template.positions)
    if landmarks.rest is None and (start := _landmark_placement(at_rest, on_scan)):
        placement = refine(head, start, samples.points, samples.normals)
    else:
        search = search_steps(head, samples.points, samples.normals)
        placement = yield from portion(search, 0.05, 0.25)

    yield Progress(0.25, "Cleaning the scan")
    target = place_target(samples, placement, head.points, head.normals)

    goals = placement.apply(on_scan)
    if landmarks.rest is not None:
        now, before = (each * template.millimeters for each in (on_scan, landmarks.rest))
        goals = at_rest + _skull_motion(now, before, np.ones(len(now)), 1.0)[0].apply(now) - before
    fitting = Fitting(template, anchors, goals, settings.stiffness, landmarks.rest is not None)
    warped = yield from portion(fitting.fit_steps(target), 0.3, 0.7)
    blend = fitting.warp.example_weights
    posed = template.positions + np.tensordot(blend, template.examples[:, template.vertices], 1)
    warped = unfold(warped, posed, template.triangles)
    snapping = snap_steps(
        warped,
        template.triangles,
        target,
        template.freedom,
        settings.smoothing,
        occluders=template.eye_points,
    )
    skin, seen = yield from portion(snapping, 0.7, 0.9)
    yield Progress(0.9, "Checking the fit")
    skin = uncross(skin, template.positions, template.triangles, template.rim)
    skin = unfold(skin, warped, template.triangles)
    snapped, distance, coverage, warnings = _judge(template, skin, seen, target, warped)
    misses = length(anchors.sample(skin) - fitting.goals)
    warnings += _stray_landmarks(landmarks, misses)

    to_skull, stillness = _skull_motion(skin, posed, template.areas * snapped)
    if usual := _usual_scale(template, to_skull.scale * placement.scale, stillness):
        to_skull = _skull_motion(skin, posed, template.areas * snapped, usual / placement.scale)[0]
    if stillness > _STILL:
        warnings.append(
            f"The fit is poor: even the stillest skin had to move {stillness:.1f} mm. "
            "Check that the scan shows this actor, and mask any hair or clothes."
        )
    whole = carry_loose_parts(template, to_skull.apply(skin), blend)
    to_template = Similarity(np.eye(3), np.zeros(3), 1 / template.millimeters)
    detailed = None
    if settings.subdivisions:
        placed = replace(template.mesh, positions=to_skull.inverse().apply(whole))
        detailed = yield from portion(_detail_steps(template, placed, target, settings), 0.9, 1)
        positions = to_template.after(to_skull).apply(detailed.positions)
        detailed = replace(detailed, positions=positions)
    return Registration(
        to_template.apply(whole),
        to_template.after(to_skull).after(placement),
        snapped[template.to_skin] & (template.to_skin >= 0),
        distance / 1000,
        coverage,
        tuple(warnings),
        detailed,
    )


def _check_subdivisions(mesh: Mesh, levels: int) -> None:
    if (count := len(mesh.corner_vertices) * 4 ** (levels - 1)) > MAX_DETAILED_POLYGONS:
        raise FacewrightError(
            f"{levels} subdivisions would make {count:,} polygons, past the limit of "
            f"{MAX_DETAILED_POLYGONS:,}. Ask for fewer."
        )


def _landmark_placement(on_template: Floats, on_scan: Floats) -> Similarity | None:
    """Return the similarity that most landmarks agree on, unless they are too few or in a line."""
    if len(on_scan) < 3:
        return None
    for points in (on_template, on_scan):
        extents = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
        if extents[1] <= 0.05 * extents[0]:
            return None
    placement = fit_similarity(on_scan, on_template)
    for _ in range(3 if len(on_scan) > 4 else 0):
        misses = length(placement.apply(on_scan) - on_template)
        kept = misses <= 2.5 * np.median(misses) + 1
        placement = fit_similarity(on_scan[kept], on_template[kept])
    return placement


def _usual_scale(template: Template, scale: float, stillness: float) -> float | None:
    """An expression biases the measured scale, so prefer a real unit that is within its doubt."""
    scales = np.append(1000 * _UNITS, template.millimeters * _UNITS)
    errors = np.abs(np.log(scales / scale))
    doubt = np.clip(0.04 * stillness, 0.005, 0.05)
    return float(scales[errors.argmin()]) if errors.min() < doubt else None


def _skull_motion(
    skin: Floats, rest: Floats, areas: Floats, scale: float | None = None
) -> tuple[Similarity, float]:
    """Return the motion that best returns the stillest skin to its place, and that skin's miss."""
    skin, rest, areas = skin[areas > 0], rest[areas > 0], areas[areas > 0]
    weights = areas
    for _ in range(30):
        sizes = [weights @ length(p - weights @ p / weights.sum()) ** 2 for p in (rest, skin)]
        size = scale or float(np.sqrt(sizes[0] / max(sizes[1], 1e-30)))
        rotations, shifts = fit_rigid_frames(size * skin[None], rest, weights[None])
        motion = Similarity(rotations[0], shifts[0], size)
        misses = length(motion.apply(skin) - rest)
        order = np.argsort(misses)
        stillness = misses[order[np.searchsorted(np.cumsum(areas[order]), 0.25 * areas.sum())]]
        weights = areas / (misses**2 + stillness**2 + 1e-6) ** 2
    return motion, float(stillness)


def _judge(
    template: Template, skin: Floats, seen: Bools, target: Target, warped: Floats
) -> tuple[Bools, float, float, list[str]]:
    """Return which vertices lie on the scan, their distance, their share, and what is wrong."""
    places, _, found = target.closest(skin, 8.0)
    gaps, free = length(places - skin), seen & (template.freedom > 0.5)
    snapped = free & found & (gaps < 1 + 2 * target.noise)
    if not snapped.any():
        raise FacewrightError(
            "The scan does not resemble the template. Check it, or add landmarks."
        )
    areas, warnings = template.areas, []
    distance = float(np.average(gaps[free & found], weights=areas[free & found]))
    coverage = float(areas[snapped].sum() / areas[free].sum())
    missed = 1 - areas[snapped].sum() / areas[free & found].sum()
    edges = template.triangles[snapped[template.triangles].all(axis=1), :2].T
    now, before = (length(each[edges[0]] - each[edges[1]]) for each in (skin, template.positions))
    strain = np.abs(now - before).sum() / max(before.sum(), 1e-30)
    remedy = "Check that it shows this actor, or add landmarks."
    if missed > 0.08 or distance > 0.5 + target.noise:
        warnings.append(f"The fit is poor: {missed:.0%} of the skin misses the scan. {remedy}")
    elif strain > 0.12:
        warnings.append(f"The fit is poor: it stretches the skin by {strain:.0%}. {remedy}")
    elif areas[snapped].sum() < 12_000:  # a third of a face
        warnings.append(
            f"The fit is poor: the scan covers only {coverage:.0%} of the skin. {remedy}"
        )
    if (turned := folded(skin, warped, template.triangles).mean()) > 0.005:
        warnings.append(f"{turned:.1%} of the polygons are folded. Raise the smoothing.")
    return snapped, distance, coverage, warnings


def _stray_landmarks(landmarks: Landmarks, misses: Floats) -> list[str]:
    names = landmarks.names or [str(number + 1) for number in range(len(misses))]
    stray = [f"'{names[n]}' ({misses[n]:.0f} mm)" for n in np.flatnonzero(misses > _STRAY_LANDMARK)]
    if not stray:
        return []
    return [f"The fit misses the landmarks {listed(stray, 6)}. Check their places and names."]


def _detail_steps(
    template: Template, mesh: Mesh, target: Target, settings: RegisterSettings
) -> Steps[Mesh]:
    freedom = np.where(template.to_skin >= 0, template.freedom[template.to_skin], 0)
    for level in range(settings.subdivisions):
        mesh, carry = split_polygons(mesh)
        freedom, welded, pieces = carry @ freedom, welded_vertices(mesh), connected_pieces(mesh)
        on_skin = pieces == pieces[template.vertices[0]]
        vertices, faces = np.unique(
            welded[mesh.triangles[on_skin[mesh.triangles[:, 0]]]], return_inverse=True
        )
        faces = faces.reshape(-1, 3)[:, :: -1 if template.inside_out else 1]
        smoothing = settings.smoothing / 1.5 ** (level + 1)
        snapping = snap_steps(
            mesh.positions[vertices], faces, target, freedom[vertices], smoothing, fine_only=True
        )
        span = np.array([level, level + 1]) / settings.subdivisions
        positions = mesh.positions.copy()
        positions[vertices] = (yield from portion(snapping, *span))[0]
        mesh = replace(mesh, positions=positions[welded])
    return mesh
