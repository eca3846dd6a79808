"""Lids that close as far as the source's do, over the new eyeball."""

from collections.abc import Callable

import numpy as np

from ..arrays import Floats, Ints
from ..geometry.nearest import NearestSurface
from ..geometry.surface_points import SurfacePoints
from ..geometry.vectors import length, unit
from .contacts import Contacts, hats, interpolating, slice_at
from .eyeballs import Eye
from .heads import Heads
from .pairing import across, fade, restrained

_COLUMNS, _CHECKS, _ROUNDS = 15, 41, 14
_DEGREES = 1, 4, 2  # of the correction along the lid: sideways, down and forward
_SUNK = 0.15  # millimeters that skin may lie inside the eyeball and still cover it
_CLEAR = 0.3  # millimeters that a lid keeps from the eyeball
_LEAST_BLINK = 0.6  # of the opening
_MOST_CHANGE = 5.0

SkinMotion = Callable[[Floats], tuple[Floats, Floats]]


class Opening:
    """The gap between an eye's lids, as seen from the front."""

    def __init__(self, eye: Eye, positions: Floats, triangles: Ints) -> None:
        self._eye = eye
        near = length(positions - eye.center) < 2.6 * eye.radius
        self.triangles = triangles[near[triangles].any(axis=1)]
        reach = (1.0 if eye.is_real else 1.8) * eye.radius
        columns = eye.center[0] + np.linspace(-reach, reach, _CHECKS)
        gaps = self.gaps(positions, columns)
        self.height = float(gaps.max())
        self.is_open = self.height > 0.08 * eye.radius and np.count_nonzero(gaps) > 4
        self.span = columns[gaps >= 0.1 * self.height][[0, -1]]

    def columns(self, count: int, inset: float) -> Floats:
        left, right = self.span
        return np.asarray(left + (right - left) * np.linspace(inset, 1 - inset, count))

    def gaps(self, positions: Floats, columns: Floats) -> Floats:
        return np.array([self.at(positions, x)[0] for x in columns])

    def at(self, positions: Floats, x: float) -> tuple[float, SurfacePoints | None]:
        """Return the gap in one slice, and the points on the upper and the lower lid's edge."""
        eye = self._eye
        triangles, weights = slice_at(positions, self.triangles, x)
        ends = weights @ positions[triangles]
        outside = np.minimum(eye.clearance(ends) + _SUNK, ends[..., 2] - eye.center[2])
        seen = outside.max(axis=1, initial=0) > 0
        if seen.sum() < 2:
            return 0.0, None
        triangles, weights, outside = triangles[seen], weights[seen], outside[seen]
        hidden = np.minimum(outside, 0)
        shares = hidden / np.minimum(hidden - outside[:, ::-1], -1e-30)
        weights = weights + shares[..., None] * (weights[:, ::-1] - weights)
        heights = (weights @ positions[triangles])[..., 1]
        order = np.argsort(heights.min(axis=1))
        bottoms = heights.min(axis=1)[order][1:]
        tops = np.maximum.accumulate(heights.max(axis=1)[order])[:-1]
        gaps = (bottoms - tops) * (np.abs((bottoms + tops) / 2 - eye.center[1]) < 0.9 * eye.radius)
        widest = int(gaps.argmax())
        if gaps[widest] < 1e-6:
            return 0.0, None
        above, below = order[widest + 1], order[heights.max(axis=1)[order[: widest + 1]].argmax()]
        chosen = [above, below], [heights[above].argmin(), heights[below].argmax()]
        return float(gaps[widest]), SurfacePoints(triangles[chosen[0]], weights[chosen])


class Lids:
    """One eye. `warning` tells the user if its blink could not be closed."""

    def __init__(self, heads: Heads, old: Eye, new: Eye, move: SkinMotion) -> None:
        self._heads, self._old, self._new = heads, old, new
        self._spreads: list[Floats] = []
        self.warning = ""
        pairing, source = heads.pairing, heads.source.mesh.positions
        spokes = pairing.positions - new.center
        self._near = np.flatnonzero((length(spokes) < 3 * new.radius) & (spokes[:, 2] > 0))
        self._averaging = pairing.averaging[self._near][:, self._near]
        before = Opening(old, source, heads.source.skin_triangles)
        after = Opening(new, pairing.positions, pairing.skin.triangles)
        contacts = self._contacts(before, after) if before.is_open else None
        if contacts is None:
            return
        self._old_gap, gap = contacts[0].gap, contacts[1].gap
        self._old_rest, self._gap = self._old_gap @ source, gap[:, self._near]
        closure = np.median(self._closure(across(self._old_gap, heads.strokes)), axis=0)
        if closure.max() < _LEAST_BLINK:
            return
        blink = heads.strokes[:, [closure.argmax()]].astype(float)
        moved, travel = move(blink)
        self._shut = np.maximum(self._closure(across(self._old_gap, blink)), 0.3)
        rest = gap @ pairing.positions
        self._scale = float(np.clip(rest[:, 1].sum() / self._old_rest[:, 1].sum(), 0.2, 5))
        self._excess = rest - self._scale * self._old_rest
        self._alike = float(fade(length(rest - self._old_rest).mean(), 0.05, 0.3))

        columns = (contacts[1].upper @ pairing.positions)[:, 0]
        falls = -across(pairing.sampling, blink)[:, 0, 1]
        whole = np.maximum(gap @ falls, 0.2 * before.height)
        x = pairing.positions[self._near, 0]
        shares = np.clip(falls[self._near] / np.interp(x, columns, whole), -1, 1)
        shares *= fade(length(spokes[self._near]), 2 * new.radius, 3 * new.radius)
        fields = shares[:, None] * hats(x, columns, 0.2 * np.ptp(columns))
        self._spreads = [interpolating(fields, self._gap @ fields, each) for each in _DEGREES]
        if after.is_open:
            self._close_fully(before, after, columns, blink, moved, travel)

    def _contacts(self, before: Opening, after: Opening) -> tuple[Contacts, Contacts] | None:
        pairing, source = self._heads.pairing, self._heads.source.mesh.positions
        olds = [before.at(source, x)[1] for x in before.columns(_COLUMNS, 0.04)]
        if after.is_open:
            news = [after.at(pairing.positions, x)[1] for x in after.columns(_COLUMNS, 0.04)]
        else:  # the eye is part of the skin, so only the match can tell where its lids end
            surface = (
                NearestSurface(pairing.on_source, after.triangles) if len(after.triangles) else None
            )
            news = [
                surface.query(old.sample(source))[0] if old and surface else None for old in olds
            ]
        both = [(old, new) for old, new in zip(olds, news, strict=True) if old and new]
        if len(both) < 3:
            return None
        both.sort(key=lambda pair: pair[1].sample(pairing.positions)[0, 0])
        return (
            Contacts.between([old for old, _ in both], len(source)),
            Contacts.between([new for _, new in both], len(pairing.positions)),
        )

    def _closure(self, gap_changes: Floats) -> Floats:
        """Return the share (K, N) of the source's opening that each pose closes."""
        return np.asarray(-gap_changes[..., 1] / np.maximum(self._old_rest[:, 1:2], 0.5))

    def _close_fully(
        self,
        before: Opening,
        after: Opening,
        columns: Floats,
        blink: Floats,
        moved: Floats,
        travel: Floats,
    ) -> None:
        """Lids roll as they close, so look at the blink and take up what gap is left."""
        source = self._heads.source.mesh.positions
        allowed = before.gaps(source + blink[:, 0], before.columns(_CHECKS, 0))
        checks = after.columns(_CHECKS, 0)
        # A sliver that the source leaves open is kept only on an eye of the very same shape.
        if closes := np.median(allowed) < 0.15 * before.height:
            allowed *= self._alike
        else:
            allowed *= after.height / before.height
        # Start short of closed, since the slices show a gap but not an overlap.
        self._excess[:, 1] -= 0.08 * (1 - self._alike) * after.height
        owners = hats(checks, columns, float(np.ptp(checks))) > 0.3
        for remaining in range(_ROUNDS, -1, -1):
            posed = moved.copy()
            self.correct(blink, posed, travel)
            left = after.gaps(self._heads.pairing.positions + posed[:, 0], checks) - allowed
            if left.max() < 0.03 or not remaining:
                break
            more = (owners * np.maximum(left, 0)[:, None]).max(axis=0)
            self._excess[:, 1] += np.minimum(1.3 * more, 0.15 * after.height)
        if closes and left.max() > 0.5:
            side = "left" if self._old.center[0] > 0 else "right"
            self.warning = (
                f"The {side} eye stays about {left.max():.1f} mm open in a blink. Correct the "
                "landmarks on its lids, or sculpt a fix."
            )

    def correct(self, source_deltas: Floats, moved: Floats, travel: Floats) -> None:
        """Change the skin's deltas (V, N, 3) in place."""
        near, travel = moved[self._near], travel[self._near]
        if self._spreads:
            changes = across(self._old_gap, source_deltas)
            closure = np.clip(self._closure(changes) / self._shut, 0, 1.5)
            wanted = self._scale * changes - closure[..., None] * self._excess[:, None]
            for _ in range(2):
                miss = (wanted - across(self._gap, near)).transpose(2, 0, 1)
                change = np.stack(list(map(np.matmul, self._spreads, miss)), axis=2)
                near += restrained(change, travel, _MOST_CHANGE)
                near += self._lift(source_deltas, near, travel)
        else:
            near += self._lift(source_deltas, near, travel)
        moved[self._near] = near

    def _lift(self, source_deltas: Floats, deltas: Floats, travel: Floats) -> Floats:
        """Return the push that keeps each layer of the lid as far out as it is on the source."""
        old, new, pairing = self._old, self._new, self._heads.pairing
        if not new.is_real:
            return np.zeros(3)
        rest, on_source = pairing.positions[self._near, None], pairing.on_source[self._near, None]
        posed = rest + deltas
        had, has = new.clearance(rest), new.clearance(posed)
        floor = np.minimum(had, _CLEAR)
        if old.is_real:
            scale = new.radius / old.radius
            sampled = across(pairing.sampling[self._near], source_deltas)
            before, after = (scale * old.clearance(on_source + d) for d in (0, sampled))
            floor = np.maximum(had + np.minimum(after - before, 0), np.minimum(floor, after))
            floor = np.minimum(floor, np.maximum(after, _CLEAR))
        push = np.maximum(floor - has - 0.03, 0) * fade(has, 0.15 * new.radius, 0.4 * new.radius)
        outward = unit(posed - new.center)
        push *= fade(outward[..., 2], 0.3, 0)
        for _ in range(3):
            push = np.maximum(push, self._averaging @ push)
        return restrained(push[..., None] * outward, travel)
