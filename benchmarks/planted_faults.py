"""Faults of a capture, planted in the middle of a take whose binding is known."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.arrays import Floats, Ints
from ..core.geometry.rigid import squared_lengths
from ..core.markers.prior import MM
from ..core.markers.take import MarkerTake
from ..core.solve.binding import MarkerBinding


@dataclass(frozen=True, eq=False)
class Site:
    """A take's positions to spoil in place, two seconds of them, and two neighboring markers."""

    positions: Floats
    frames: slice
    pair: Ints
    random: np.random.Generator

    def spoiled(self) -> Floats:
        return self.positions[self.frames]

    def direction(self) -> Floats:
        vector = self.random.normal(size=3)
        return vector / np.linalg.norm(vector)


def _gap(site: Site) -> None:
    site.positions[site.frames.start // 2 :, site.pair[0]] = np.nan


def _dropout(site: Site) -> None:
    site.spoiled()[:] = np.nan


def _swap(site: Site) -> None:
    site.spoiled()[:, site.pair] = site.spoiled()[:, site.pair[::-1]]


def _mislabel(site: Site) -> None:
    site.positions[:, site.pair] = site.positions[:, site.pair[::-1]]


def _slip(site: Site) -> None:
    site.positions[site.frames.start :, site.pair[0]] += 10 * MM * site.direction()


def _spikes(site: Site) -> None:
    hit = site.random.random(site.positions.shape[:2]) < 0.04
    site.positions[hit] += site.random.normal(0, 12 * MM, (hit.sum(), 3))


def _noise(site: Site) -> None:
    site.spoiled()[:] += site.random.normal(0, 1 * MM, site.spoiled().shape)


def _freeze(site: Site) -> None:
    site.spoiled()[:] = site.spoiled()[0]


def _bump(site: Site) -> None:
    site.positions[site.frames.start :] += 40 * MM * site.direction()


def _warp(site: Site) -> None:
    """Stretch space, as when a camera is knocked out of calibration."""
    axis, spoiled = site.direction(), site.spoiled()
    offsets = spoiled - np.nanmean(spoiled, axis=1, keepdims=True)
    spoiled += 0.12 * (offsets @ axis)[..., None] * axis + 0.06 * offsets


@dataclass(frozen=True)
class Planting:
    spoil: Callable[[Site], None]
    kinds: tuple[str, ...]  # the report should give one of these as a fault
    names_marker: bool = False

    def is_among(self, faults: Sequence[Mapping[str, Any]], marker: str) -> bool:
        return any(
            fault["kind"] in self.kinds and (not self.names_marker or marker in fault["names"])
            for fault in faults
        )


PLANTINGS = {
    "long gap": Planting(_gap, ("gap",), True),
    "dropout": Planting(_dropout, ("dropout",)),
    "swap": Planting(_swap, ("swap", "stray marker"), True),
    "wrong labels throughout": Planting(_mislabel, ("swap", "stray marker", "rejection"), True),
    "slipped marker": Planting(_slip, ("stray marker", "rejection"), True),
    "spikes": Planting(_spikes, ("spikes",)),
    "noise": Planting(_noise, ("noise", "jitter")),
    "freeze": Planting(_freeze, ("freeze",)),
    "camera bump": Planting(_bump, ("head jump",)),
    "lost calibration": Planting(_warp, ("residual", "stabilization")),
}


def plant(
    fault: str, take: MarkerTake, binding: MarkerBinding, seed: int = 0
) -> tuple[MarkerTake, str]:
    """Return the take with the fault, and the marker that has it if only one or two do."""
    random = np.random.default_rng(seed)
    seen = np.isfinite(take.positions[..., 0]).mean(axis=0) > 0.95
    bound = [binding.names[marker] for marker in np.flatnonzero(binding.on_face)]
    usable = np.flatnonzero(seen & np.isin(take.names, bound))
    places = binding.neutral[[binding.index(take.names[marker]) for marker in usable]]
    pair = usable[np.argsort(squared_lengths(places - random.choice(places)))[:2]]
    first = round(0.45 * take.frame_count)
    site = Site(take.positions.copy(), slice(first, first + round(2 * take.rate)), pair, random)
    PLANTINGS[fault].spoil(site)
    spoiled = MarkerTake.measured(take.names, site.positions, take.rate, name=take.name)
    return spoiled, take.names[pair[0]]
