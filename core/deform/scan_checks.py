"""What can be wrong with a scan: its vertex count or order, its size, or being there twice."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..arrays import Floats, Ints
from ..errors import FacewrightError
from ..geometry.mesh import Mesh, edge_ends, polygon_edges
from ..geometry.rigid import fit_rigid_frames, move_frames, squared_lengths
from .scan_set import ScanSet

_SAME = 2e-5  # meters: the farthest that rounding in a file moves a vertex of a copy
_PROBES = 400  # vertices that are compared before all are
_TORN = 0.04  # of the head's size: how much a torn edge has grown, besides tripling
_SCRAMBLED = 0.05  # the share of torn edges that no expression has
_UNIT_RATIOS = np.array(
    [10.0**power * inch for power in range(-6, 7) for inch in (1, 2.54, 1 / 2.54)]
)
_SAME_SIZE = np.log(1.12)
_NAMED = 8


def check_scans(scans: ScanSet) -> None:
    """Refuse scans that cannot be trained on, naming them. They need not be stabilized."""
    for name, positions in zip(scans.names, scans.positions, strict=True):
        check_positions(name, positions, len(scans.neutral.positions))
    if duplicates := find_duplicates(scans):
        raise FacewrightError(f"{describe_duplicates(duplicates)} Remove the duplicates.")


def check_positions(name: str, positions: Floats, count: int) -> None:
    if positions.shape != (count, 3):
        raise FacewrightError(_wrong_count(name, len(positions), count))
    if not np.isfinite(positions).all():
        raise FacewrightError(f"'{name}' has vertices with no finite position. Repair the scan.")


def find_duplicates(scans: ScanSet) -> dict[str, str | None]:
    """Return, for each scan that repeats an earlier one, that one's name; None for the neutral.

    A copy that was moved or turned counts.
    """
    shapes = [scans.neutral.positions, *scans.positions]
    names: list[str | None] = [None, *scans.names]
    step = len(shapes[0]) // _PROBES + 1
    probes = np.array([shape[::step] for shape in shapes], np.float64)
    # Distances from the center do not change with the pose, so few pairs need aligning.
    radii = np.sqrt(squared_lengths(probes - probes.mean(axis=1, keepdims=True)))
    found: dict[str, str | None] = {}
    for later, name in enumerate(scans.names, start=1):
        for earlier in np.flatnonzero(np.abs(radii[:later] - radii[later]).max(axis=1) < 2 * _SAME):
            moved = shapes[later][None].astype(np.float64)
            motion = fit_rigid_frames(moved, shapes[earlier], np.ones(moved.shape[:2]))
            if squared_lengths(move_frames(moved, *motion) - shapes[earlier]).max() < _SAME**2:
                found[name] = names[earlier]
                break
    return found


def describe_duplicates(duplicates: dict[str, str | None]) -> str:
    pairs = [
        f"'{name}' is a duplicate of " + ("the neutral" if first is None else f"'{first}'")
        for name, first in duplicates.items()
    ]
    return "; ".join(pairs) + "."


def listed(names: Sequence[str]) -> str:
    """Return the first few names in quotes, for a message."""
    more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    return ", ".join(f"'{name}'" for name in names[:_NAMED]) + more


class Topology:
    """Tells whether a mesh is an expression of the neutral, however it is placed and scaled."""

    def __init__(self, neutral: Mesh) -> None:
        self._neutral = neutral
        self._size = float(np.linalg.norm(np.ptp(neutral.positions, axis=0)))

    def mismatch(self, name: str, scan: Mesh) -> str:
        """Return why the scan's vertices are not the neutral's, or nothing if they are."""
        count = len(self._neutral.positions)
        if len(scan.positions) != count:
            return _wrong_count(name, len(scan.positions), count)
        check_positions(name, scan.positions, count)
        torn = self.torn_edges(scan.positions)
        # Skin that spans the mouth or an eye stretches without limit, but is the scan's own.
        foreign = (
            len(scan.polygon_sizes) and not np.isin(torn, polygon_edges(scan)).all()
            if len(torn)
            else 0
        )
        if foreign or len(torn) > _SCRAMBLED * len(self._edges):
            return (
                f"'{name}' has the neutral's {count:,} vertices in another order. Export it "
                "again keeping the vertex order, or register it to the neutral."
            )
        return ""

    def torn_edges(self, positions: Floats) -> Ints:
        """Return the neutral's edges that are far too long at these positions."""
        spread = _spread(positions) / _spread(self._neutral.positions)
        lengths, rest = self._lengths(positions), self._rest_lengths
        torn: Ints = self._edges[lengths > spread * (3 * rest + _TORN * self._size)]
        return torn

    def unit_ratio(self, name: str, positions: Floats) -> float:
        """Return what to multiply a scan by to bring it to the neutral's unit."""
        rest = self._neutral.positions
        scale = _spread(positions) / _spread(rest)
        misfits = np.abs(np.log(_UNIT_RATIOS * max(scale, 1e-30)))
        if misfits.min() > _SAME_SIZE:
            raise FacewrightError(
                f"'{name}' is {scale:.3g} times the size of the neutral, which no change of "
                "unit explains. Scale it to match."
            )
        moments = (positions - positions.mean(axis=0)).T @ (rest - rest.mean(axis=0))
        if np.linalg.det(moments / np.linalg.norm(moments)) < -1e-3:
            raise FacewrightError(
                f"'{name}' is a mirror image of the neutral. Export both with the same axes."
            )
        return float(_UNIT_RATIOS[misfits.argmin()])

    @cached_property
    def _edges(self) -> Ints:
        return polygon_edges(self._neutral)

    @cached_property
    def _rest_lengths(self) -> Floats:
        return self._lengths(self._neutral.positions)

    def _lengths(self, positions: Floats) -> Floats:
        starts, ends = edge_ends(self._edges)
        return np.sqrt(squared_lengths(positions.take(starts, 0) - positions.take(ends, 0)))


def _spread(positions: Floats) -> float:
    return max(float(np.sqrt(squared_lengths(positions - positions.mean(axis=0)).mean())), 1e-30)


def _wrong_count(name: str, found: int, count: int) -> str:
    return (
        f"'{name}' has {found:,} vertices, but the neutral has {count:,}. Export it again "
        "from the same mesh, or register it to the neutral."
    )
