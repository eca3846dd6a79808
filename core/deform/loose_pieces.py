"""Pieces of the head that carry no marker: teeth and eyeballs are solids, lashes ride on skin."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import nnls
from scipy.sparse import csr_matrix
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from ..arrays import Floats, Ints
from ..geometry.rigid import nearest_rotations, squared_lengths
from .interpolation import MarkedSkin

_MOST_PARTS = 12
_MOST_PIECES = 300  # the largest are tried as solids; the rest are hair
_PROBES = 200  # vertices that stand for a piece
_LOOSELY_RIGID = 0.04  # misfit over radius; blendshapes bend teeth by about half of this
_STRICTLY_RIGID = 0.002
_CARRIERS = 4


@dataclass(frozen=True, eq=False)
class Eyeball:
    center: Floats  # (3,)
    radius: float
    vertices: Ints  # of its largest piece


@dataclass(frozen=True, eq=False)
class Solid:
    """Vertices that move as one, and their motion at each of E scans."""

    vertices: Ints
    pivot: Floats  # (3,)
    radius: float  # root mean square
    rotations: Floats  # (E, 3, 3)
    shifts: Floats  # (E, 3), of the pivot
    misfit: float  # root mean square, in the worst scan

    @property
    def turns(self) -> Floats:
        """Rotation vectors (E, 3)."""
        turns: Floats = Rotation.from_matrix(self.rotations).as_rotvec()
        return np.where(np.abs(turns).max() > 1e-6, turns, 0.0)

    def deltas_at(self, points: Floats) -> Floats:
        """Return how points (N, 3) would move (E, N, 3) if they were part of the solid."""
        turning = (self.rotations - np.eye(3)).transpose(0, 2, 1)
        deltas: Floats = (points - self.pivot) @ turning + self.shifts[:, None]
        return deltas


def _probes(vertices: Ints) -> Ints:
    return vertices[:: len(vertices) // _PROBES + 1]


def _worst(deltas: Floats) -> float:
    return float(np.sqrt(squared_lengths(deltas).mean(axis=1).max()))


def fit_solid(
    neutral: Floats, deltas: Floats, vertices: Ints, pivot: Floats | None = None
) -> Solid:
    """Return the rigid motions that best match the vertices' deltas, about their middle."""
    probes = _probes(vertices)
    middle = neutral[probes].mean(axis=0)
    arms, moves = neutral[probes] - middle, deltas[:, probes].astype(np.float64)
    shifts = moves.mean(axis=1)
    moved = arms + moves - shifts[:, None]
    rotations = nearest_rotations(moved.transpose(0, 2, 1) @ arms)
    misfit = _worst(arms @ rotations.transpose(0, 2, 1) - moved)
    pivot = middle if pivot is None else pivot
    shifts += (rotations - np.eye(3)) @ (pivot - middle)
    return Solid(vertices, pivot, _worst(arms[None]), rotations, shifts, misfit)


def split_pieces(vertices: Ints, pieces: Ints) -> list[Ints]:
    """Return the vertices piece by piece, for the largest pieces, the largest first."""
    ordered = vertices[np.argsort(pieces[vertices], kind="stable")]
    split = np.split(ordered, np.flatnonzero(np.diff(pieces[ordered])) + 1)
    return sorted((each for each in split if len(each) > 3), key=len, reverse=True)[:_MOST_PIECES]


def find_solids(
    neutral: Floats, deltas: Floats, skin: MarkedSkin, eyeballs: list[Eyeball]
) -> list[Solid]:
    """Return the groups of loose pieces that the scans' deltas (E, V, 3) move rigidly."""
    loose, on_skin = np.flatnonzero(~skin.on_skin), np.flatnonzero(skin.on_skin)
    tree = cKDTree(neutral[on_skin], balanced_tree=False)
    groups: list[tuple[Solid, list[Ints]]] = []
    for piece in split_pieces(loose, skin.surface.pieces):
        solid, probes = fit_solid(neutral, deltas, piece), _probes(piece)
        if solid.misfit >= _LOOSELY_RIGID * solid.radius:
            continue
        if solid.misfit > _STRICTLY_RIGID * solid.radius:
            gaps, nearest = tree.query(neutral[probes])
            root = np.argsort(gaps)[: len(gaps) // 4 + 1]
            own = deltas[:, probes[root]]
            if _worst(own - deltas[:, on_skin[nearest[root]]]) < 0.25 * _worst(own):
                continue  # a lash or a brow
        for leader, members in groups:
            apart = _worst(leader.deltas_at(neutral[probes]) - deltas[:, probes])
            if apart < 2 * solid.misfit + 0.03 * _worst(deltas[:, probes]) + 1e-3 * solid.radius:
                members.append(piece)
                break
        else:
            groups.append((solid, [piece]))
    joined = sorted((np.concatenate(members) for _, members in groups), key=len, reverse=True)
    solids = []
    for vertices in joined[:_MOST_PARTS]:
        # An eyeball that turns about its own center stays in its socket between the scans.
        centers = [eye.center for eye in eyeballs if eye.vertices[0] in vertices]
        solids.append(fit_solid(neutral, deltas, np.sort(vertices), next(iter(centers), None)))
    return solids


def grow_solids(
    neutral: Floats, deltas: Floats, skin: MarkedSkin, solids: list[Solid]
) -> tuple[list[Solid], list[tuple[int, Ints, Floats]]]:
    """Give each moving solid the gums and tongue that share its motion.

    Also returns the rest of each such piece: the solid, the vertices, and how fully (N,) each
    follows it.
    """
    free = ~skin.on_skin
    for solid in solids:
        free[solid.vertices] = False
    solids, stretched = list(solids), []
    for piece in split_pieces(np.flatnonzero(free), skin.surface.pieces):
        for index, solid in enumerate(solids):
            if (_agreement(solid, neutral, deltas, _probes(piece)) > 0.4).mean() > 0.15:
                joins = _agreement(solid, neutral, deltas, piece) > 0.95
                solids[index] = replace(solid, vertices=np.union1d(solid.vertices, piece[joins]))
                others = piece[~joins]
                carried = solid.deltas_at(neutral[others])
                shares = (carried * deltas[:, others]).sum(axis=(0, 2))
                shares /= np.square(carried).sum(axis=(0, 2)) + 1e-30
                if len(others):
                    stretched.append((index, others, np.clip(shares, 0, 1)))
                break
    return solids, stretched


def _agreement(solid: Solid, neutral: Floats, deltas: Floats, vertices: Ints) -> Floats:
    """Return the share (N,) of the solid's motion that is in scans where a vertex goes with it."""
    carried = solid.deltas_at(neutral[vertices])
    motion, misses = squared_lengths(carried), squared_lengths(carried - deltas[:, vertices])
    alike = misses < 0.05**2 * motion.max(axis=0)
    shares: Floats = (alike * (motion + misses)).sum(axis=0) / (
        (motion + misses).sum(axis=0) + 1e-8
    )
    return shares


def solid_weights(solid: Solid, rest: Floats, moves: Floats) -> Floats:
    """Return the markers' weights (M,) that best carry the solid, given their moves (E, M, 3)."""
    columns = moves.transpose(0, 2, 1).reshape(-1, len(rest))
    distances = np.linalg.norm(rest - solid.pivot, axis=1)
    # The ridge spreads the load, against noise, and prefers markers that are close.
    ridge = 0.1 * np.linalg.norm(columns, axis=0).max() * distances / np.median(distances) + 1e-9
    wanted = np.r_[solid.shifts.ravel(), np.zeros(len(rest))]
    weights: Floats = nnls(np.vstack([columns, np.diag(ridge)]), wanted, maxiter=30 * len(rest))[0]
    return np.where(weights > 1e-3, weights, 0.0)


def carriers(neutral: Floats, deltas: Floats, skin: MarkedSkin, riders: Ints) -> csr_matrix:
    """Return the blend (N, V) of skin vertices that each of the riders follows.

    Skin counts as near when it also moves alike, so an upper lash never takes the lower lid.
    """
    on_skin = np.flatnonzero(skin.on_skin)
    sample = deltas[:, _probes(riders)].transpose(1, 0, 2).reshape(-1, 3 * len(deltas))
    axes = np.linalg.svd(sample, full_matrices=False)[2][:5].reshape(-1, len(deltas), 3)
    motion = sum(deltas[scan] @ axes[:, scan].T for scan in range(len(deltas)))
    places = np.hstack([neutral, motion * (3 / np.sqrt(len(deltas)))])
    count = min(_CARRIERS, len(on_skin))
    tree = cKDTree(places[on_skin], balanced_tree=False)
    gaps, nearest = tree.query(places[riders], list(range(1, count + 1)), eps=0.2)
    shares = 1 / (gaps + 1e-3 * skin.spacing) ** 2
    shares /= shares.sum(axis=1, keepdims=True)
    entries = shares.astype(np.float32).ravel(), on_skin[nearest].ravel()
    return csr_matrix((*entries, count * np.arange(len(riders) + 1)), (len(riders), len(neutral)))
