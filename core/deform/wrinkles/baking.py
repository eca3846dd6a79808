"""Fit a compression map and a stretch map to the fine detail of scans."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...arrays import Bools, Floats, Ints
from ...errors import FacewrightError
from ...geometry.mesh import Mesh
from ...geometry.sampling import triangle_areas
from ...geometry.vectors import dot, unit
from ...progress import Progress, Steps, portion
from ..scan_set import ScanSet
from .cage import Cage
from .detail import DenseSurface, Smoother
from .masks import wrinkle_masks
from .settings import MaskSettings
from .tangents import TangentSpace
from .texels import Texels, enlarged, find_tiles, rasterize, triangle_uvs, uv_areas

SIZES = (64, 8192)
_RIDGE = 0.01  # so that a mask of 0.1 in one scan is not taken to mean ten times the detail
_FAINT = 0.01  # of a mask
_RELAXED = 0.05  # a scan whose masks are under this stands in for a missing dense neutral
_STEEPEST = 2.0
_REACH, _DETAIL = 0.5, 0.4  # of the cage's spacing
_LEAST_WORK = 512  # texels across
_BLOCK = 200_000


@dataclass(frozen=True, eq=False)
class WrinkleMaps:
    """For each UDIM tile, an image (size, size, 2, 3) with rows from the bottom.

    It holds, for compression and then stretch, the detail under a full mask: the normal's x / z
    and y / z in tangent space, and the height. A tile with no detail is small.
    """

    tiles: dict[int, Floats]
    explained: float  # the share of the slopes' variance, under the masks, that mask x map gives
    overlap: float  # the share of the wrinkled skin that shares its texels


def bake_maps_steps(
    scans: ScanSet,
    cage: Cage,
    settings: MaskSettings | None = None,
    size: int = 2048,
    dense: Mapping[str | None, Callable[[], Mesh]] | None = None,
) -> Steps[WrinkleMaps]:
    """Minimize, at each texel, the sum over scans of |detail - masks @ maps|².

    `dense` loads dense versions of scans, by name, and of the neutral, under None. Only those
    scans are then used. With none, detail is the short waves of each scan's own motion.
    """
    if not SIZES[0] <= size <= SIZES[1]:
        raise FacewrightError(f"A map is {SIZES[0]} to {SIZES[1]} pixels wide, not {size}.")
    head, dense = scans.neutral, dense or {}
    origins = find_tiles(head, cage.spread.weights[head.triangles].any(axis=(1, 2)))
    yield Progress(0.0, "Measuring strain")
    names = [name for name in scans.names if name in dense]
    poses = dict(zip(scans.names, scans.positions, strict=True))
    masks = {n: wrinkle_masks(cage, poses[n], settings).astype("f4") for n in names or scans.names}
    peak = np.max([np.zeros(len(head.positions)), *(m.max(axis=1) for m in masks.values())], axis=0)
    active = peak[head.triangles].max(axis=1) > _FAINT
    if not active.any():
        raise FacewrightError(
            "No scan compresses or stretches the cage. Add stronger expressions, or lower the "
            "threshold."
        )
    finest = dense[names[0]]() if names else head
    work = _work_size(head, active, finest, size)
    fits = {}
    for tile, origin in origins.items():
        yield Progress(0.03, "Laying out texels")
        if len((texels := rasterize(head, active, origin, work)).numbers):
            fits[tile] = _Fit(head, texels)
    if not fits:
        raise FacewrightError("The skin that wrinkles covers no texel. Unwrap it larger.")

    source = _Source(head, cage.spacing, dense if names else {})
    yield from portion(_gather(source, list(fits.values()), poses, masks), 0.1, 0.9)
    tiles, left, total = dict.fromkeys(origins, np.zeros((8, 8, 2, 3), np.float32)), 0.0, 0.0
    for tile, fit in fits.items():
        yield Progress(0.9, "Fitting the maps")
        image, missed = fit.solve()
        tiles[tile] = enlarged(image, size).reshape(size, size, 2, 3)
        left, total = left + missed, total + fit.energy
    if total < 1e-9:
        raise FacewrightError(
            "The scans have no fine detail that the neutral lacks. Select dense scans or sculpts "
            "that lie on the head."
        )
    counts = [len(fit.texels.numbers) for fit in fits.values()]
    overlap = np.average([fit.texels.overlap for fit in fits.values()], weights=counts)
    return WrinkleMaps(dict(tiles), 1 - left / total, float(overlap))


def _work_size(head: Mesh, active: Bools, finest: Mesh, size: int) -> int:
    """Return the least width, halving from `size`, at which texels resolve the scans' vertices."""
    area = triangle_areas(head.positions, head.triangles[active]).sum()
    across = np.sqrt(area / max(np.abs(uv_areas(triangle_uvs(head)[active])).sum() / 2, 1e-12))
    spacing = np.sqrt(2 * triangle_areas(finest.positions, finest.triangles).mean())
    while size // 2 >= _LEAST_WORK and across / (size // 2) <= 1.25 * spacing:
        size //= 2
    return size


class _Fit:
    """The normal equations of each texel in one tile."""

    def __init__(self, head: Mesh, texels: Texels) -> None:
        self.texels, count = texels, len(texels.numbers)
        self.at_vertices = texels.sampler(head)
        self.at_corners = texels.sampler(corners=len(head.corner_vertices))
        self.neutral = np.zeros((count, 3), np.float32)
        self._squares, self._sums = np.zeros((count, 2, 2)), np.zeros((count, 2, 3))
        self.energy = 0.0

    def add(self, rows: Ints, masks: Floats, detail: Floats) -> None:
        detail = detail - self.neutral[rows]
        seen = np.isfinite(detail[:, 2])
        rows, masks, detail = rows[seen], masks[seen], detail[seen]
        self._squares[rows] += masks[:, :, None] * masks[:, None]
        self._sums[rows] += masks[:, :, None] * detail[:, None]
        self.energy += float(np.square(detail[:, :2], dtype=float).sum())

    def solve(self) -> tuple[Floats, float]:
        """Return the image (n, n, 6), and the sum of the squared slopes that it misses."""
        maps = np.linalg.solve(self._squares + _RIDGE * np.eye(2), self._sums)
        maps[..., :2] = maps[..., :2].clip(-_STEEPEST, _STEEPEST)
        image = self.texels.image(maps.reshape(-1, 6), np.trace(self._squares, axis1=1, axis2=2))
        slopes = image.reshape(-1, 2, 3)[self.texels.numbers][..., :2]
        gained = (slopes * (2 * self._sums[..., :2] - self._squares @ slopes)).sum()
        return image, self.energy - float(gained)


class _Source:
    """Reads one scan's detail at a time, so that only one dense scan is in memory."""

    def __init__(
        self, head: Mesh, spacing: float, dense: Mapping[str | None, Callable[[], Mesh]]
    ) -> None:
        self.head, self.dense, self._reach = head, dense, _REACH * spacing
        self._space = TangentSpace(head)
        self._smooth = None if dense else Smoother(head, _DETAIL * spacing)

    def open(self, name: str | None, pose: Floats) -> Callable[[_Fit, Ints], Floats]:
        """Return the function that gives the slopes and height (N, 3) at some of a fit's rows."""
        pose = pose.astype(np.float32)
        base = self._smooth(pose) if self._smooth else pose
        normals, tangents = self._space.at(base)
        if self._smooth:
            fine = np.column_stack([dot(pose - base, normals), self._space.at(pose)[0]])
        else:
            surface = DenseSurface(self.dense[name]())

        def read(fit: _Fit, rows: Ints) -> Floats:
            vertices, corners = fit.at_vertices[rows], fit.at_corners[rows]
            up, along = unit(vertices @ normals), corners @ tangents
            if self._smooth:
                sampled = vertices @ fine
                heights, found = sampled[:, 0].clip(-self._reach, self._reach), sampled[:, 1:]
            else:
                heights, found = surface.along(vertices @ base, up, self._reach)
            along = unit(along - up * dot(along, up)[:, None])
            across = np.cross(up, along) * np.sign(corners @ self._space.signs)[:, None]
            slopes = np.column_stack([dot(found, along), dot(found, across)])
            slopes /= np.maximum(dot(found, up), 1 / _STEEPEST)[:, None]
            return np.column_stack([slopes, heights])

        return read


def _gather(
    source: _Source, fits: Sequence[_Fit], poses: Mapping[str, Floats], masks: Mapping[str, Floats]
) -> Steps[None]:
    if None in source.dense:
        yield Progress(0.0, "Reading the neutral")
        read = source.open(None, source.head.positions)
        for fit in fits:
            for rows in _blocks(np.ones(len(fit.neutral), bool)):
                fit.neutral[rows] = read(fit, rows)
    elif source.dense:
        yield from _borrow_neutral(source, fits, poses, masks)
    for number, (name, mask) in enumerate(masks.items()):
        progress = Progress((number + 1) / (len(masks) + 1), f"Baking '{name}'")
        if mask.max() > _FAINT:
            yield progress
            read = source.open(name, poses[name])
            for fit in fits:
                sampled = fit.at_vertices @ mask
                for rows in _blocks(sampled.max(axis=1) > _FAINT):
                    fit.add(rows, sampled[rows], read(fit, rows))
                    yield progress


def _borrow_neutral(
    source: _Source, fits: Sequence[_Fit], poses: Mapping[str, Floats], masks: Mapping[str, Floats]
) -> Steps[None]:
    """Take pores and scars, which the maps must not repeat, from each place's calmest scan."""
    strains = np.array([mask.max(axis=1) for mask in masks.values()])
    calmest = np.where(strains.min(axis=0) < _RELAXED, strains.argmin(axis=0), -1)
    owners = [calmest[source.head.corner_vertices[fit.texels.corners[:, 0]]] for fit in fits]
    for number, name in enumerate(masks):
        if any((owner == number).any() for owner in owners):
            yield Progress(0.0, "Reading relaxed skin")
            read = source.open(name, poses[name])
            for fit, owner in zip(fits, owners, strict=True):
                for rows in _blocks(owner == number):
                    fit.neutral[rows] = np.nan_to_num(read(fit, rows))


def _blocks(chosen: Bools) -> list[Ints]:
    rows = np.flatnonzero(chosen)
    return [rows[start : start + _BLOCK] for start in range(0, len(rows), _BLOCK)]
