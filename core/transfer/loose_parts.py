"""Eyeballs, teeth, tongue, lashes and brows.

Each kind has a rule that predicts its motion on any head. A piece with an exact counterpart also
keeps whatever the source's does beyond that rule.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix, diags
from scipy.spatial import cKDTree

from ..arrays import Bools, Floats, Ints
from ..geometry.nearest import NearestSurface
from ..geometry.rigid import nearest_rotations
from ..geometry.vectors import length, unit
from .eyeballs import Eye
from .heads import Heads
from .mouth_parts import MouthParts, find_mouth_parts
from .pairing import across, fade, restrained, sampling_matrix

_PROBES = 300
_ROOTS = 12  # blended for each vertex of a lash


@dataclass(frozen=True, eq=False)
class _Rigid:
    """One rigid motion for each of N poses."""

    turns: Floats  # (N, 3, 3): the rotations less the identity
    center: Floats
    shifts: Floats  # (N, 3): of the center

    @classmethod
    def fit(cls, positions: Floats, deltas: Floats, vertices: Ints) -> "_Rigid":
        vertices = vertices[:: 1 + len(vertices) // _PROBES]
        center, motion = positions[vertices].mean(axis=0), deltas[vertices]
        spokes = positions[vertices] - center
        moments = np.einsum("vni,vj->nij", motion + spokes[:, None], spokes)
        turns = (nearest_rotations(moments) - np.eye(3)) * motion.any(axis=(0, 2))[:, None, None]
        return cls(turns, center, motion.mean(axis=0))

    def at(self, points: Floats) -> Floats:
        """Return the deltas (P, N, 3) of points (P, 3)."""
        return np.asarray(np.tensordot(points - self.center, self.turns, (1, 2)) + self.shifts)


class LooseParts:
    def __init__(self, heads: Heads, eyes: list[tuple[Eye, Eye]]) -> None:
        self._heads, self._eyes = heads, eyes
        target = heads.target
        self._exact: Bools = np.zeros(len(target.pieces), bool)
        for part in target.parts:
            self._exact[part] = heads.exact and heads.trusted[part].all()
        free = ~target.on_skin
        for _, eye in eyes:
            free[eye.members] = False
        self._jaw = _Jaw(heads, self._exact, free) if heads.opening is not None else None
        if self._jaw:
            free[self._jaw.vertices] = False
        self._riders = _Riders(heads, np.flatnonzero(free), eyes) if free.any() else None

    def follow(self, source_deltas: Floats, moved: Floats, sampled: Floats) -> None:
        """Set the loose vertices in `moved` (V, N, 3), where they hold the source's deltas.

        The skin in `moved` is final; `sampled` is the same skin as the source moves it.
        """
        heads, skin = self._heads, moved[self._heads.target.on_skin]
        positions = heads.target.mesh.positions
        for old, new in self._eyes:
            own = new.members
            if not old.is_real:
                moved[own] *= self._exact[own, None, None]
                continue
            turn = _Rigid.fit(heads.source.mesh.positions, source_deltas, old.members)
            beyond = (moved[own] - turn.at(heads.on_source[own])) * self._exact[own, None, None]
            scale = new.radius / old.radius
            ruled = turn.at(old.center + (positions[own] - new.center) / scale)
            moved[own] = scale * (ruled + beyond)
        if self._jaw:
            self._jaw.follow(source_deltas, moved, skin - sampled)
        if riders := self._riders:
            own, exact = riders.vertices, self._exact[riders.vertices]
            ruled = riders.ride(skin, on_source=False)
            if exact.any():
                change = restrained(
                    ruled - riders.ride(sampled, on_source=True), length(moved[own]), 5
                )
                ruled[exact] = (moved[own] + change)[exact]
            moved[own] = ruled


class _Jaw:
    """Upper teeth stay; lower teeth turn as the source's jaw does, and keep to the new chin."""

    def __init__(self, heads: Heads, exact: Bools, free: Bools) -> None:
        assert heads.opening is not None
        self._heads, pairing, source = heads, heads.pairing, heads.source.mesh.positions
        lips = pairing.trusted & (length(pairing.on_source * [0.5, 1, 1]) < 14)
        place, scale = np.zeros(3), 1.0
        if lips.sum() > 3:
            before, after = pairing.on_source[lips], pairing.positions[lips]
            scale = float(np.clip(after[:, 0].std() / max(before[:, 0].std(), 1e-9), 0.8, 2))
            place = after.mean(axis=0) - before.mean(axis=0)
        old, new = (
            find_mouth_parts(heads.source, np.zeros(3), 1),
            find_mouth_parts(heads.target, place, scale),
        )
        self._find_probes(old, heads.opening)
        chin = pairing.trusted & (length(pairing.on_source - [0, -35, -5]) < 20)
        self._chin = np.flatnonzero(chin)
        self._offset = (
            (pairing.positions - pairing.on_source)[chin].mean(axis=0) if chin.any() else place
        )

        kept = free[new.vertices]
        self.vertices = own = new.vertices[kept]
        self._exact = exact[own]
        opened = _Rigid.fit(source, heads.opening[:, None], self._probes).at(heads.on_source[own])
        shares = length(heads.sampling[own] @ heads.opening) / np.maximum(
            length(opened[:, 0]), 1e-9
        )
        self._lower = np.where(self._exact, fade(shares, 0.85, 0), new.lower[kept])[:, None, None]

        self._tongue = np.flatnonzero((new.tongue[kept] > 0) & ~self._exact)
        theirs = old.vertices[old.tongue > 0.5]
        if len(theirs) < 4 or len(self._tongue) < 4:
            self._tongue = self._tongue[:0]
            return
        weights = new.tongue[kept][self._tongue]
        ours = heads.target.mesh.positions[own[self._tongue]]
        distances, nearest = cKDTree(_boxed(source[theirs], source[theirs])).query(
            _boxed(ours, ours[weights >= 0.5 * weights.max()]), 4
        )
        blend = 1 / (distances + 0.02) ** 2
        self._tongue_from = theirs[nearest]
        self._tongue_blend = blend * (weights / blend.sum(axis=1))[:, None]

    def _find_probes(self, old: MouthParts, opening: Floats) -> None:
        """Choose the source's vertices that show its jaw's motion: lower teeth, or the jawline."""
        heads, travel = self._heads, length(opening)
        positions = heads.source.mesh.positions
        x, y, z = positions.T
        probes = old.vertices[(old.lower > 0.99) & (old.tongue == 0) & (travel[old.vertices] > 2)]
        self._by_teeth = len(probes) >= 8
        if not self._by_teeth:
            low = heads.source.on_skin & (y < -22) & (y > -60) & (np.abs(x) < 55) & (z > -55)
            self._probes = np.flatnonzero(low & (travel >= 0.55 * travel[low].max()))
            return
        for _ in range(2):  # gums give with the lips
            fitted = _Rigid.fit(positions, heads.strokes, probes).at(positions[probes])
            misses = length(fitted - heads.strokes[probes]).max(axis=1)
            probes = probes[misses <= max(np.quantile(misses, 0.6), 0.05)]
        self._probes = probes

    def follow(self, source_deltas: Floats, moved: Floats, skin_change: Floats) -> None:
        heads, own = self._heads, self.vertices
        source = heads.source.mesh.positions
        jaw = _Rigid.fit(source, source_deltas, self._probes)
        if not self._by_teeth:
            # Skin also slides over a still jaw, and then its motion is far from rigid.
            motion = source_deltas[self._probes]
            misses = length(motion - jaw.at(source[self._probes])).mean(axis=0)
            real = fade(misses / np.maximum(length(motion).mean(axis=0), 1e-30), 0.15, 0.25)
            real *= fade(length(motion).min(axis=0), 1.0, 0.3)
            jaw = _Rigid(jaw.turns * real[:, None, None], jaw.center, jaw.shifts * real[:, None])
        ruled = jaw.at(heads.target.mesh.positions[own] - self._offset)
        if len(self._chin):
            ruled += restrained(skin_change[self._chin].mean(axis=0), length(jaw.shifts), 1)
        beyond = moved[own] - self._lower * jaw.at(heads.on_source[own])
        result = self._lower * ruled + beyond * self._exact[:, None, None]
        if len(self._tongue):
            theirs = self._tongue_from.ravel()
            extra = source_deltas[theirs] - jaw.at(source[theirs])
            extra *= fade(length(extra).max(axis=0), 1.0, 0.5)[:, None]
            extra = extra.reshape(len(self._tongue), 4, -1, 3)
            result[self._tongue] += np.einsum("vk,vknd->vnd", self._tongue_blend, extra)
        moved[own] = result


def _boxed(points: Floats, extent: Floats) -> Floats:
    return np.asarray((points - extent.min(axis=0)) / np.maximum(np.ptp(extent, axis=0), 1e-9))


class _Riders:
    """Brows and hair follow the skin under them; a lash follows its root and turns with the lid."""

    def __init__(self, heads: Heads, vertices: Ints, eyes: list[tuple[Eye, Eye]]) -> None:
        self._heads, self.vertices, skin = heads, vertices, heads.pairing.skin
        positions = heads.target.mesh.positions[vertices]
        pieces = np.unique(heads.target.pieces[vertices], return_inverse=True)[1]
        roots, distances = NearestSurface(skin.positions, skin.triangles).query(positions)
        self._weights = fade(distances, 6, 25)
        self._roots = sampling_matrix(roots, len(skin.positions))
        self._lashes = []
        for old, new in eyes:
            closest = np.full(pieces.max() + 1, np.inf)
            np.minimum.at(closest, pieces, distances)
            rooted = distances < closest[pieces] + 0.08 * new.radius
            on_lid = length(roots.sample(skin.positions) - new.center) < 1.6 * new.radius
            votes = np.bincount(pieces, rooted * (on_lid - 0.5))
            own = np.flatnonzero((votes > 0)[pieces])
            if len(own):
                apart = np.column_stack([positions, 1e4 * pieces])
                bases = own[rooted[own]]
                spans, nearest = cKDTree(apart[bases]).query(apart[own], [*range(1, _ROOTS + 1)])
                spans = np.minimum(spans, 1e3) - spans[:, :1]
                shares = np.exp(-spans / (0.05 * new.radius))
                rows = np.repeat(own, _ROOTS)
                columns = bases[np.minimum(nearest, len(bases) - 1)].ravel()
                entries = (shares / shares.sum(axis=1, keepdims=True)).ravel(), (rows, columns)
                others = diags(1.0 * (votes <= 0)[pieces])
                self._roots = (csr_matrix(entries, others.shape) + others) @ self._roots
                self._weights[own] = 1
                self._lashes.append((own, old.center, new.center))

    def ride(self, skin_deltas: Floats, on_source: bool) -> Floats:
        heads, pairing = self._heads, self._heads.pairing
        positions = (heads.on_source if on_source else heads.target.mesh.positions)[self.vertices]
        roots = self._roots @ (pairing.on_source if on_source else pairing.positions)
        deltas = across(self._roots, skin_deltas) * self._weights[:, None, None]
        for own, old_center, new_center in self._lashes:
            spokes = (roots[own] - (old_center if on_source else new_center))[:, None]
            before, after = unit(spokes), unit(spokes + deltas[own])
            axes = np.cross(before, after)
            swing = np.cross(axes, (positions - roots)[own, None])
            cosines = np.maximum((before * after).sum(axis=2, keepdims=True), -0.5)
            deltas[own] += swing + np.cross(axes, swing) / (1 + cosines)
        return deltas
