"""A template made ready for registration, once for any number of scans."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.sparse import diags
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import cKDTree

from ...arrays import Bools, Floats, Ints
from ...errors import FacewrightError
from ...geometry.laplacian import factor
from ...geometry.mesh import Mesh
from ...geometry.sampling import connected_pieces, sample_evenly, triangle_areas, welded_vertices
from ...geometry.vectors import dot, farthest_first, length
from ...progress import Progress, Steps
from .jaw_guess import guess_jaws
from .surface import Rim, exposed, face_normals, laplacian, vertex_normals

MAX_VERTICES = 300_000
_MODES = 400
_MAX_EXAMPLES = 100
_SHALLOW = 6.0  # hidden skin this near, along the surface, may come into view
_TIE = 6.0
_REACH = 60.0  # over which skin tends to move together


@dataclass(frozen=True, eq=False)
class Template:
    """The skin of a head, welded at its seams, in millimeters and wound outward."""

    mesh: Mesh  # as given
    millimeters: float  # in one of the mesh's units
    eyes: Sequence[Ints]  # the mesh's vertices in each loose part that is an eyeball
    parts: Sequence[Ints]  # and in each other loose part
    eye_points: Floats  # dense on the eyeballs, which hide the sockets
    to_skin: Ints  # (V,) each mesh vertex's skin vertex, or -1
    vertices: Ints  # (N,) each skin vertex's mesh vertex
    positions: Floats  # (N, 3)
    triangles: Ints
    rim: Rim
    areas: Floats  # (N,)
    exposed: Bools  # (N,)
    freedom: Floats  # (N,) from 0 where the mask protects the skin to 1
    modes: Floats  # (N, K) smooth fields, coarse to fine, whose amounts are equally likely
    examples: Floats  # (S, V, 3) known deltas of the whole mesh, in millimeters
    jaws: Floats  # (J, N, 3) guesses at how the skin moves as the jaw opens
    inside_out: bool  # whether the mesh winds the other way


def prepare_template_steps(
    mesh: Mesh, mask: Floats | None = None, examples: Floats | None = None
) -> Steps[Template]:
    """Find the skin and the ways in which it can warp. `mask` (V,) is 1 where protected."""
    _check(mesh, mask, examples)
    yield Progress(0.0, "Studying the template")
    pieces, welded = connected_pieces(mesh), welded_vertices(mesh)
    triangles = welded[mesh.triangles]
    triangles = triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)]
    owners = pieces[triangles[:, 0]]
    skin = owners == np.bincount(owners, triangle_areas(mesh.positions, triangles)).argmax()
    vertices = np.unique(triangles[skin])
    if len(vertices) < 50:
        raise FacewrightError(
            f"The template's largest connected part has only {len(vertices)} vertices. "
            "Use a head whose skin is one piece."
        )
    numbers = np.full(len(welded), -1)
    numbers[vertices] = np.arange(len(vertices))
    size = float(np.ptp(mesh.positions[vertices], axis=0).max())
    millimeters = 1000.0 if 0.15 < size < 0.6 else 280 / size  # not life size: take it as a head
    everything = mesh.positions.astype(np.float64) * millimeters
    positions, faces = everything[vertices], numbers[triangles[skin]]
    bulge = dot(face_normals(positions, faces), positions[faces[:, 0]] - positions.mean(axis=0))
    inside_out = bool(bulge.sum() < 0)
    faces = faces[:, ::-1] if inside_out else faces
    normals, rim = vertex_normals(positions, faces), Rim.of(faces)
    loose = np.flatnonzero(numbers[welded] < 0)
    loose = loose[np.argsort(pieces[loose], kind="stable")]
    parts = np.split(loose, np.flatnonzero(np.diff(pieces[loose])) + 1) if len(loose) else []
    eyes = [part for part in parts if _is_ball(everything[part])]
    parts = [part for part in parts if not _is_ball(everything[part])]
    on_eyes = triangles[np.isin(owners, [pieces[part[0]] for part in eyes])]
    eye_points = np.zeros((0, 3))
    if len(on_eyes):
        eye_points = sample_evenly(everything, on_eyes, 4000).sample(everything)
    seen = exposed(positions, normals, positions, faces, eye_points)
    freedom = np.ones(len(vertices)) if mask is None else 1 - np.clip(mask[vertices], 0, 1)
    if (seen & (freedom > 0.5)).sum() < 20:
        raise FacewrightError(
            "The mask protects all of the template's skin. Paint only what must not be snapped."
        )
    yield Progress(0.2, "Studying the template")

    # Responses to pulls at spread-out vertices travel along the surface, never across the lips.
    stiffness, areas = laplacian(positions, faces)
    traits = np.hstack([positions, 12 * normals, 10 * rim.outward(positions)])
    nodes = np.flatnonzero(seen)[farthest_first(traits[seen], _MODES)]
    solver = factor(stiffness + diags(areas / _REACH**2))
    responses = np.empty((len(vertices), len(nodes)))
    for start in range(0, len(nodes), 20):
        yield Progress(0.3 + 0.6 * start / len(nodes), "Studying the template")
        pulls = (np.arange(len(vertices))[:, None] == nodes[start : start + 20]).astype(float)
        responses[:, start : start + 20] = solver.solve(areas[:, None] * solver.solve(pulls))
    responses /= np.median(responses[nodes].diagonal())
    root = cholesky(responses[nodes] + 1e-7 * np.eye(len(nodes)), lower=True)
    modes = responses @ solve_triangular(root, np.eye(len(nodes)), lower=True).T

    _tie_interior(modes, positions, normals, seen, stiffness, areas)

    jaws = guess_jaws(positions, normals, seen, modes, stiffness)

    deltas = np.zeros((0, len(welded), 3)) if examples is None else np.asarray(examples)
    motion = np.array([dot(d[vertices], d[vertices]) @ (areas * seen) for d in deltas])
    largest = np.argsort(-motion)[: min(_MAX_EXAMPLES, np.count_nonzero(motion))]
    deltas = deltas[largest].astype(np.float32) * np.float32(millimeters)
    return Template(
        mesh=mesh,
        millimeters=millimeters,
        eyes=eyes,
        parts=parts,
        eye_points=eye_points,
        to_skin=numbers[welded],
        vertices=vertices,
        positions=positions,
        triangles=faces,
        rim=rim,
        areas=areas,
        exposed=seen,
        freedom=freedom,
        modes=modes.astype(np.float32),
        examples=deltas,
        jaws=jaws,
        inside_out=inside_out,
    )


def _tie_interior(
    modes: Floats, positions: Floats, normals: Floats, seen: Bools, stiffness: Any, areas: Floats
) -> None:
    """Make deep skin follow the skin in front of it; extrapolated, it would burst through."""
    lengths = stiffness.tocoo()
    lengths.data = length(positions[lengths.row] - positions[lengths.col])
    depths = dijkstra(lengths, indices=np.flatnonzero(seen), min_only=True, limit=_SHALLOW)
    deep = np.isinf(depths)
    if deep.any():
        in_flesh = positions[deep] - 4 * normals[deep]
        front = np.flatnonzero(seen)[cKDTree(positions[seen]).query(in_flesh)[1]]
        springs, rows = areas[deep] / _TIE**2, stiffness.tocsr()[deep]
        pulls = springs[:, None] * modes[front] - rows[:, ~deep] @ modes[~deep]
        modes[deep] = factor(rows[:, deep] + diags(springs)).solve(pulls)


def _is_ball(points: Floats) -> bool:
    """Whether a part lies on a sphere of about an eye's size, and covers a good deal of it."""
    if len(points) < 12:
        return False
    points = points - points.mean(axis=0)
    terms = np.column_stack([2 * points, np.ones(len(points))])
    radii = length(points - np.linalg.lstsq(terms, (points**2).sum(axis=1), rcond=None)[0][:3])
    radius, thinnest = radii.mean(), np.linalg.svd(points, compute_uv=False)[2]
    deep = thinnest / len(points) ** 0.5 > 0.2 * radius
    return bool(8 < radius < 30 and radii.std() < 0.12 * radius and deep)


def _check(mesh: Mesh, mask: Floats | None, examples: Floats | None) -> None:
    count = len(mesh.positions)
    if count > MAX_VERTICES:
        raise FacewrightError(
            f"The template has {count:,} vertices, past the limit of {MAX_VERTICES:,}. "
            "Use a lighter one, and subdivide."
        )
    if not np.isfinite(mesh.positions).all():
        raise FacewrightError("The template has vertices that are not numbers. Remove them.")
    if not triangle_areas(mesh.positions, mesh.triangles).any():
        raise FacewrightError("The template has no faces. Use the neutral head's mesh.")
    if mask is not None and (np.shape(mask) != (count,) or not np.isfinite(mask).all()):
        raise FacewrightError(f"The mask must have one number for each of {count:,} vertices.")
    if examples is not None and (
        np.shape(examples)[1:] != (count, 3) or not np.isfinite(examples).all()
    ):
        raise FacewrightError(f"Each example must have a delta for each of {count:,} vertices.")
