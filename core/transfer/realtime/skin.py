"""Skin decomposition: any motion of a mesh as rigid bones and rounded linear-blend weights."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, diags
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from ...arrays import Bools, Floats, Ints
from ...errors import FacewrightError
from ...geometry.mesh import Mesh
from ...progress import Progress, Steps, finish, portion
from ...rig.face_rig import FaceRig
from ...rig.rules import shape_weights
from .skin_bones import BoneSolver, moments_of, separate_fits, skin_matrix
from .skin_fitting import fit_steps
from .skin_poses import factored, training_weights, varied_rows
from .skin_settings import SkinSettings
from .skin_weights import Paths

__all__ = ["SkinSettings", "Skinning", "decompose_rig", "decompose_skin", "solve_bones"]

_STILL = 1e-5  # of the mesh's size: 3 micrometers on a head
_SOLVE_STEPS = 30
_BLOCK = 128  # frames at a time
_DEFAULTS = SkinSettings()


@dataclass(frozen=True, eq=False)
class Skinning:
    """A vertex goes to the sum over its bones of `weight * transform @ (*rest, 1)`."""

    rest: Floats  # (V, 3)
    bones: Ints  # (V, N), heaviest first; 0 where the weight is
    steps: Ints  # (V, N): the weights as stored, summing to 2**weight_bits - 1
    weight_bits: int
    moving: Bools  # (V,). If any vertex is still, bone 0 is the one that holds it
    transforms: Floats  # (F, B, 3, 4): rotation, then translation in the last column

    @property
    def bone_count(self) -> int:
        return int(self.transforms.shape[1])

    @property
    def weights(self) -> Floats:
        weights: Floats = self.steps / (2**self.weight_bits - 1)
        return weights

    def pose(self, transforms: Floats) -> Floats:
        """Return the vertices (F, V, 3) for the bones' transforms (F, B, 3, 4)."""
        flat = transforms.transpose(3, 1, 0, 2).reshape(4 * self.bone_count, -1)
        posed: Floats = (self._matrix @ flat).reshape(len(self.rest), -1, 3).swapaxes(0, 1)
        return posed

    @cached_property
    def _matrix(self) -> Any:
        points = np.column_stack([self.rest, np.ones(len(self.rest))])
        matrix = skin_matrix(points, self.bones, self.weights, self.bone_count)
        matrix.eliminate_zeros()
        return matrix


def decompose_skin(neutral: Mesh, poses: Floats, settings: SkinSettings = _DEFAULTS) -> Skinning:
    """Return the skinning that plays the poses (F, V, 3), with a row of transforms for each."""
    rest = np.asarray(neutral.positions, float)
    moving = _moving(rest, poses)
    probes = np.flatnonzero(moving)[:: max(int(moving.sum()) // 1000, 1)]
    rows = varied_rows((poses[:, probes] - rest[probes]).reshape(len(poses), -1))
    offsets = poses[rows][:, moving] - rest[moving]
    skinning = finish(_weight_steps(neutral, moving, None, offsets, settings))
    return replace(skinning, transforms=solve_bones(skinning, poses))


def decompose_rig(
    rig: FaceRig, controls: Floats | None = None, settings: SkinSettings = _DEFAULTS
) -> Skinning:
    """Return the skinning for a rig's shapes and, if given, a performance's controls (F, C).

    It has a row of transforms for each frame, or else for each shape at full weight.
    """
    return finish(decompose_rig_steps(rig, controls, settings))


def decompose_rig_steps(
    rig: FaceRig, controls: Floats | None = None, settings: SkinSettings = _DEFAULTS
) -> Steps[Skinning]:
    """`decompose_rig`, with progress. Its cost hardly grows with the number of frames."""
    yield Progress(0.0, "Reading the motion")
    rest, played = np.asarray(rig.neutral.positions, float), played_weights(rig, controls)
    moving = _moving(np.zeros_like(rest), rig.deltas, _size(rest))
    deltas = rig.deltas[:, moving]
    training = training_weights(rig, deltas, None if controls is None else played)
    skinning = yield from portion(
        _weight_steps(rig.neutral, moving, training, deltas, settings), 0, 0.85
    )
    transforms = yield from portion(solve_shape_steps(skinning, rig.deltas, played), 0.85, 1)
    return replace(skinning, transforms=transforms)


def played_weights(rig: FaceRig, controls: Floats | None) -> Floats:
    """Return the shapes' weights (F, S) in a performance, or with none, each shape alone."""
    if controls is None:
        return np.eye(len(rig.deltas))
    if np.shape(controls)[1:] != (len(rig.controls),) or not len(controls):
        raise FacewrightError(
            f"The performance must have at least one frame of the {len(rig.controls)} controls "
            f"of '{rig.name}'."
        )
    if not np.isfinite(controls).all():
        raise FacewrightError("The performance has a value that is not a number. Check its curves.")
    return shape_weights(rig.rules, controls)


def solve_bones(skinning: Skinning, poses: Floats) -> Floats:
    """Return the transforms (F, B, 3, 4) that best play new poses (F, V, 3) with these weights."""
    solver = _Solver(skinning, _moving(skinning.rest, poses))
    blocks = (poses[at : at + _BLOCK] for at in range(0, len(poses), _BLOCK))
    return np.concatenate([solver.solve(solver.moments(each - skinning.rest)) for each in blocks])


def solve_shape_steps(skinning: Skinning, deltas: Floats, weights: Floats) -> Steps[Floats]:
    """`solve_bones` for shapes (S, V, 3) at weights (F, S), without posing any vertex."""
    solver = _Solver(skinning, _moving(np.zeros_like(skinning.rest), deltas, _size(skinning.rest)))
    blocks = [solver.moments(deltas[at : at + _BLOCK]) for at in range(0, len(deltas), _BLOCK)]
    moments, solved = np.concatenate(blocks, axis=-1), []
    for at in range(0, len(weights), _BLOCK):
        yield Progress(at / len(weights), "Solving the bones")
        solved.append(solver.solve(moments @ weights[at : at + _BLOCK].T))
    return np.concatenate(solved)


class _Solver:
    """Solves each frame from scratch, so that a pose gets the same bones wherever it occurs."""

    def __init__(self, skinning: Skinning, moving: Bools) -> None:
        still = ~skinning.moving
        held = bool(still.any() and not moving[still].any()) and skinning.bone_count > 1
        self._used = used = skinning.moving if held else np.ones_like(moving)
        self._points, self._center, self._size = _normalized(skinning.rest, used)
        influences = skinning.bones[used], skinning.weights[used]
        self._skin = skin_matrix(self._points, *influences, skinning.bone_count)
        self._bones = BoneSolver(self._skin, held)

    def moments(self, offsets: Floats) -> Floats:
        return moments_of(self._skin, offsets.transpose(1, 2, 0)[self._used]) / self._size

    def solve(self, moments: Floats) -> Floats:
        start = separate_fits(self._points, self._skin, moments)
        motions = self._bones.refine(start, moments, _SOLVE_STEPS).transpose(3, 2, 0, 1)
        motions[..., 3] = self._size * motions[..., 3] - motions[..., :3] @ self._center
        transforms: Floats = motions + np.eye(3, 4)
        return transforms


def _weight_steps(
    neutral: Mesh, moving: Bools, weights: Floats | None, offsets: Floats, settings: SkinSettings
) -> Steps[Skinning]:
    """Return a skinning with no frames, for the moving vertices' offsets mixed by the weights."""
    rest, total = np.asarray(neutral.positions, float), 2**settings.weight_bits - 1
    bones, steps = np.zeros((2, len(rest), settings.influences), np.int32)
    steps[:, 0] = total
    if moving.any():
        points, _, size = _normalized(rest, moving)
        modes, mix = factored(offsets, weights)
        paths = Paths(points, modes / size, mix)
        kept, twins = _welded(paths)
        around = _neighbor_means(neutral, moving, twins)
        found = yield from fit_steps(paths[kept], around, settings, not moving.all())
        order = np.argsort(-found.weights, axis=1, kind="stable")
        chosen, weighed = (np.take_along_axis(each, order, 1)[twins] for each in found)
        bones[moving, : order.shape[1]] = chosen
        steps[moving, : order.shape[1]] = np.rint(total * weighed)
    used = np.unique(bones[steps > 0])
    bones = np.where(steps > 0, np.searchsorted(used, bones), 0)
    return Skinning(
        rest, bones, steps, settings.weight_bits, moving, np.empty((0, len(used), 3, 4))
    )


def _welded(paths: Paths) -> tuple[Ints, Ints]:
    """Return one of each set of vertices that always coincide, and each vertex's set.

    A mesh from a glTF file is cut along its seams, which would open if the sides differed.
    """
    flat = paths.modes.reshape(len(paths.points), -1)
    signature = flat @ np.random.default_rng(0).normal(size=(flat.shape[1], 2))
    places = np.column_stack([paths.points[:, :3], signature / np.sqrt(paths.mix.shape[1])])
    pairs = cKDTree(places).query_pairs(_STILL, output_type="ndarray")
    links = csr_matrix((np.ones(len(pairs)), tuple(pairs.T)), (len(places),) * 2)
    twins = connected_components(links, directed=False)[1]
    return np.unique(twins, return_index=True)[1], twins


def _neighbor_means(neutral: Mesh, moving: Bools, twins: Ints) -> Any:
    """Return the sparse matrix that averages over each welded vertex's neighbors."""
    count = int(twins.max()) + 1
    numbers = np.full(len(moving), count)  # still vertices count as neighbors with no error
    numbers[moving] = twins
    corners = numbers[neutral.triangles]
    ends = corners.ravel(), np.roll(corners, 1, axis=1).ravel()
    links = csr_matrix((np.ones(corners.size), ends), (count + 1, count + 1))
    links = (links + links.T)[:count]
    return (diags(1 / np.maximum(links @ np.ones(count + 1), 1)) @ links)[:, :count]


def _moving(rest: Floats, poses: Floats, size: float | None = None) -> Bools:
    if np.shape(poses)[1:] != rest.shape or not np.size(poses):
        raise FacewrightError(
            f"Skin decomposition needs at least one pose with the neutral's {len(rest):,} "
            f"vertices, not an array of shape {np.shape(poses)}."
        )
    travel = np.maximum(poses.max(axis=0) - rest, rest - poses.min(axis=0)).max(axis=1)
    if not np.isfinite(travel).all():
        raise FacewrightError(
            f"Vertex {int(np.isfinite(travel).argmin())} has a position that is not a number. "
            "Repair the mesh or its shapes there."
        )
    moving: Bools = travel > _STILL * (size or _size(rest))
    return moving


def _size(rest: Floats) -> float:
    return float(np.ptp(rest, axis=0).max()) or 1.0


def _normalized(rest: Floats, used: Bools) -> tuple[Floats, Floats, float]:
    """Return homogeneous points about the origin, with the center and size that put them there."""
    extent = rest[used] if used.any() else rest
    center, size = extent.mean(axis=0), _size(extent)
    return np.column_stack([(rest[used] - center) / size, np.ones(used.sum())]), center, size
