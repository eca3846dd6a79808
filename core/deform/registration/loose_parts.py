"""Eyeballs, teeth and lashes: what is not skin goes along for the ride."""

import numpy as np
from scipy.spatial import cKDTree

from ...arrays import Floats, Ints
from ...geometry.rigid import Similarity, fit_rigid_frames, rotation_matrices
from ...geometry.vectors import length, unit
from .surface import vertex_normals
from .template import Template

# A typical adult's jaw hinge from the middle of the eyeballs, in millimeters.
_HINGE_BEHIND, _HINGE_BELOW = 68.0, 32.0
_ALL_TEETH = 32.0  # a part that is taller than this spans both jaws


def carry_loose_parts(template: Template, skin: Floats, example_weights: Floats) -> Floats:
    """Return the whole mesh (V, 3) for the skin's positions, which are stable at the skull.

    Eyeballs stay. Teeth stay or turn with the jaw, rigidly. All else follows the nearest skin.
    """
    rest = template.mesh.positions.astype(np.float64) * template.millimeters
    posed = rest + np.tensordot(example_weights.astype(np.float32), template.examples, axes=1)
    result, loose = skin[template.to_skin], template.to_skin < 0
    if not loose.any():
        return result
    moves, outer = skin - posed[template.vertices], np.flatnonzero(template.exposed)
    distances, nearest = cKDTree(template.positions).query(rest[loose], 4)
    shares = 1 / (distances + 0.1) ** 2
    shares /= shares.sum(axis=1, keepdims=True)
    result[loose] = posed[loose] + np.einsum("nk,nkd->nd", shares, moves[nearest])

    closest = outer[cKDTree(template.positions[outer]).query(rest)[1]]
    normals = vertex_normals(template.positions, template.triangles)
    depths = ((template.positions[closest] - rest) * normals[closest]).sum(axis=1)
    eyes = template.eyes
    inner = [part for part in template.parts if np.median(depths[part]) > 4]
    centers = np.array([rest[part].mean(axis=0) for part in eyes]).reshape(-1, 3)
    teeth = [p for p in inner if (length(centers - rest[p].mean(axis=0)) > 25).all()]
    for part in eyes:
        result[part] = rest[part]
    for part in teeth:
        result[part] = _rigid_copy(rest[part], posed[part])
    if teeth and len(eyes) > 1:
        _open_jaw(result, rest, teeth, centers, template.positions[outer], moves[outer])
    return result


def _rigid_copy(rest: Floats, posed: Floats) -> Floats:
    """Return the part moved as the examples move it, unless they bend it, as gums on two jaws."""
    rotations, shifts = fit_rigid_frames(rest[None], posed, np.ones((1, len(rest))))
    rigid = Similarity(rotations[0], shifts[0]).apply(rest)
    return rigid if length(rigid - posed).max() < 1 else posed


def _open_jaw(
    result: Floats, rest: Floats, teeth: list[Ints], eyes: Floats, skin: Floats, moves: Floats
) -> None:
    """Turn the lower teeth about the jaw's hinge as far as the chin has turned."""
    middles = np.array([(rest[part].min(axis=0) + rest[part].max(axis=0)) / 2 for part in teeth])
    mouth, between = middles.mean(axis=0), eyes.mean(axis=0)
    side = np.linalg.svd(eyes - between)[2][0]
    down = unit(mouth - between - (mouth - between) @ side * side)
    front = np.cross(side, down)
    front *= np.sign((mouth - skin.mean(axis=0)) @ front)
    across, below, ahead = np.stack([side, down, front]) @ (skin - mouth).T
    chin = (np.abs(across) < 20) & (below > 30) & (below < 60) & (ahead > 0)
    if not chin.any():
        return
    hinge, axis = between - _HINGE_BEHIND * front + _HINGE_BELOW * down, np.cross(front, down)
    swings = np.cross(axis, skin[chin] - hinge)
    turn = rotation_matrices(axis * (swings * moves[chin]).sum() / (swings**2).sum())
    if len(teeth) > 16:  # separate teeth show the plane of the bite, which tilts
        bite = np.linalg.svd(middles - mouth)[2][2]
        down = bite * np.sign(bite @ down) if abs(bite @ down) > 0.8 else down
    for part in teeth:
        lower = (rest[part] - mouth) @ down > 0
        if np.ptp(rest[part] @ down) < _ALL_TEETH:
            lower[:] = lower.mean() > 0.5
        result[part[lower]] = (result[part[lower]] - hinge) @ turn.T + hinge
