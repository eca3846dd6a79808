"""Snapping a warped mesh onto a scan, with offsets so smooth that nothing tears or folds."""

from typing import Any

import numpy as np
from scipy.sparse import diags
from scipy.spatial import cKDTree

from ...arrays import Bools, Floats, Ints
from ...geometry.laplacian import factor
from ...geometry.vectors import dot, length, unit
from ...progress import Progress, Steps
from .surface import Rim, exposed, face_normals, laplacian, vertex_normals
from .target import Target

_PASSES = ((2.5, 2.0), (1.2, 1.0), (0.5, 0.6))  # width of the smoothing, and tolerance
_FADE = 15.0  # over which offsets die away where the scan has no data
_CONTACT = 4.0  # the deepest crossing that is looked for


def snap_steps(
    positions: Floats,
    triangles: Ints,
    target: Target,
    freedom: Floats,
    smoothing: float = 1.0,
    fine_only: bool = False,
    occluders: Floats | None = None,
) -> Steps[tuple[Floats, Bools]]:
    """Return the snapped positions, and which vertices are open to view.

    Each pass minimizes the robustly weighted squared distance plus the bending of its offsets.
    Vertices with no `freedom`, or no data under them, ride along.
    """
    stiffness, areas = laplacian(positions, triangles)
    bending = stiffness @ diags(1 / areas) @ stiffness
    start, normals = positions, vertex_normals(positions, triangles)
    seen = exposed(positions, normals, positions, triangles, occluders)
    allowed = seen.copy()
    if target.exact and not seen.all():
        # A scanner sees no interior, but a modeled head has one that hidden skin may follow.
        places, facing, found = target.closest(positions[~seen], 4.0)
        allowed[~seen] = found & ~exposed(places, facing, target.positions, target.triangles)
    passes = _PASSES[-1:] if fine_only else _PASSES
    for number, (width, tolerance) in enumerate(passes):
        width = smoothing * max(width, min(4 * target.noise, 2.5))
        tolerance += 2 * target.noise
        for step in range(2):
            yield Progress((number + step / 2) / len(passes), "Snapping")
            places, facing, found = target.closest(positions, 5 * tolerance)
            offsets = np.where(found[:, None], places - positions, 0)
            if step == 0:
                agreement = np.clip(
                    2 * dot(facing, vertex_normals(positions, triangles)) - 0.4, 0, 1
                )
                weights = freedom * allowed * found * agreement * areas
                weights /= (1 + (length(offsets) / (2 * tolerance)) ** 2) ** 2
                smooth = width**4 * (bending + stiffness / _FADE**2 + diags(areas / _FADE**4))
                solver = factor(diags(weights) + smooth)
            positions = positions + solver.solve(weights[:, None] * offsets)
        positions = unfold(positions, start, triangles)
    return positions, seen


def folded(positions: Floats, reference: Floats, triangles: Ints) -> Bools:
    """Return which triangles (T,) have turned over, or collapsed, since the reference."""
    before = face_normals(reference, triangles)
    turned: Bools = dot(face_normals(positions, triangles), before) < 0.02 * dot(before, before)
    return turned


def unfold(positions: Floats, reference: Floats, triangles: Ints) -> Floats:
    """Even out the motion from the reference around folded triangles until they turn back."""
    average = _averaging(reference, triangles)
    moves, suspects = positions - reference, triangles
    loose = np.zeros(len(positions), bool)
    for step in range(60):
        bad = suspects[folded(reference + moves, reference, suspects)]
        if not len(bad):
            break
        loose[:] = False
        loose[bad] = True
        for _ in range(step // 12):
            loose = average @ loose > 0
        moves[loose] = average[loose] @ moves
        suspects = triangles[loose[triangles].any(axis=1)]
    return reference + moves


def uncross(positions: Floats, rest: Floats, triangles: Ints, rim: Rim) -> Floats:
    """Push apart lips and lids that faced each other at rest and have passed through."""
    average = _averaging(rest, triangles)
    rest_facing = _contact_directions(rest, triangles, rim)
    for _ in range(8):
        facing = _contact_directions(positions, triangles, rim)
        tree = cKDTree(np.hstack([positions, _CONTACT * facing]), balanced_tree=False)
        opposite = np.hstack([positions, -_CONTACT * facing])
        distances, others = tree.query(opposite, distance_upper_bound=_CONTACT)
        own = np.flatnonzero(np.isfinite(distances))
        others = others[own]
        axes = unit(facing[own] - facing[others])
        gaps = dot(positions[others] - positions[own], axes)
        rest_gaps = dot(rest[others] - rest[own], unit(rest_facing[own] - rest_facing[others]))
        # The two sides of an ear are back to back at rest too.
        depths = np.where(rest_gaps > -0.5, np.minimum(rest_gaps, 0) - gaps, 0)
        crossed = depths > 0.15
        if not crossed.any():
            break
        pushes = np.zeros_like(positions)
        pushes[own[crossed]] = -0.6 * (depths[:, None] * axes)[crossed]
        positions = positions + average @ (pushes + average @ pushes) / 2 + pushes / 3
    return positions


def _contact_directions(positions: Floats, triangles: Ints, rim: Rim) -> Any:
    """Return normals, but at a slit's edge the direction in which the skin ends."""
    outward = rim.outward(positions)
    return np.where(outward.any(axis=1)[:, None], outward, vertex_normals(positions, triangles))


def _averaging(positions: Floats, triangles: Ints) -> Any:
    """Return the sparse matrix that moves each value most of the way to its neighbors' mean."""
    stiffness = laplacian(positions, triangles)[0]
    scaled = diags(0.8 / np.maximum(stiffness.diagonal(), 1e-30)) @ stiffness
    return (diags(np.ones(len(positions))) - scaled).tocsr()
