"""Where a mesh's triangles fall in its textures."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import distance_transform_edt
from scipy.sparse import csr_matrix

from ...arrays import Bools, Floats, Ints
from ...errors import FacewrightError
from ...geometry.mesh import Mesh

FIRST_TILE = 1001
MOST_TILES = 10
_PADDING = 1 / 128  # of the texture's width
_CANDIDATES = 1 << 20  # texels tested together
_NUDGE = (1.3e-5, 2.9e-5)  # texels, so that no center lies on an edge and counts twice


@dataclass(frozen=True, eq=False)
class Texels:
    """Each texel center in each triangle; a texel is listed again wherever UVs overlap."""

    size: int
    numbers: Ints  # (N,) row * size + column, with rows from the bottom
    corners: Ints  # (N, 3) the mesh's corners
    weights: Floats  # (N, 3)

    @property
    def overlap(self) -> float:
        """The share of these that have their texel in common with another."""
        return float((self._counts[self.numbers] > 1).sum() / max(len(self.numbers), 1))

    def sampler(self, mesh: Mesh | None = None, corners: int = 0) -> csr_matrix:
        """Return the matrix that interpolates values at the mesh's vertices, or at corners."""
        columns = self.corners if mesh is None else mesh.corner_vertices[self.corners]
        shape = len(columns), corners if mesh is None else len(mesh.positions)
        starts = np.arange(0, columns.size + 1, 3)
        return csr_matrix((self.weights.ravel(), columns.ravel(), starts), shape)

    def image(self, values: Floats, confidence: Floats | None = None) -> Floats:
        """Return values (N, K) as an image (size, size, K): averaged, and padded at seams."""
        shares = np.ones(len(values)) if confidence is None else confidence + 1e-9
        shares = shares / np.bincount(self.numbers, shares)[self.numbers]
        image = np.zeros((self.size**2, values.shape[1]), np.float32)
        for channel, column in enumerate(values.T):
            image[:, channel] = np.bincount(self.numbers, shares * column, self.size**2)
        padded, sources = self._padding
        image[padded] = image[sources]
        return image.reshape(self.size, self.size, -1)

    @cached_property
    def _counts(self) -> Ints:
        return np.bincount(self.numbers, minlength=self.size**2)

    @cached_property
    def _padding(self) -> tuple[Ints, Ints]:
        if not len(self.numbers):
            return self.numbers, self.numbers
        empty = self._counts.reshape(self.size, self.size) == 0
        distances, (rows, columns) = distance_transform_edt(empty, return_indices=True)
        padded = empty & (distances <= max(_PADDING * self.size, 2))
        return np.flatnonzero(padded), rows[padded] * self.size + columns[padded]


def triangle_corners(mesh: Mesh) -> Ints:
    """Return the corners (T, 3) of `mesh.triangles`."""
    return Mesh(mesh.positions, mesh.polygon_sizes, np.arange(len(mesh.corner_vertices))).triangles


def uv_areas(uvs: Floats) -> Floats:
    """Return twice the area (T,) of triangles (T, 3, 2); negative where they are mirrored."""
    one, two = uvs[:, 1] - uvs[:, 0], uvs[:, 2] - uvs[:, 0]
    return one[:, 0] * two[:, 1] - one[:, 1] * two[:, 0]


def triangle_uvs(mesh: Mesh) -> Floats:
    if mesh.corner_uvs is None:
        raise FacewrightError("The head has no UV map to hold textures. Unwrap it first.")
    return np.nan_to_num(mesh.corner_uvs.astype(np.float64))[triangle_corners(mesh)]


def find_tiles(mesh: Mesh, chosen: Bools) -> dict[int, Floats]:
    """Return the UDIM number and the origin (2,) of each tile that the chosen triangles are in.

    A lone tile is always `FIRST_TILE`, wherever it lies, since a plain texture repeats.
    """
    uvs = triangle_uvs(mesh)[chosen]
    uvs = uvs[np.abs(uv_areas(uvs)) > 1e-14]
    if not len(uvs):
        raise FacewrightError("The face's UVs have no area to hold textures. Unwrap it first.")
    origins = np.unique(np.floor(uvs.mean(axis=1)), axis=0)
    if len(origins) == 1:
        return {FIRST_TILE: origins[0]}
    if len(origins) > MOST_TILES or origins.min() < 0 or (origins.max(axis=0) > (9, 99)).any():
        raise FacewrightError(
            f"The face's UVs must lie in one square, or in at most {MOST_TILES} UDIM tiles, with U "
            "from 0 to 10 and V from 0 up. Pack them, or cut the cage down to the face."
        )
    return dict(sorted((FIRST_TILE + int(at[0] + 10 * at[1]), at) for at in origins))


def rasterize(mesh: Mesh, chosen: Bools, origin: Floats, size: int) -> Texels:
    """Return the texels of the chosen triangles (T,) in the tile at `origin`."""
    uvs = (triangle_uvs(mesh) - origin) * size - 0.5 + _NUDGE
    areas = uv_areas(uvs)
    low = np.ceil(uvs.min(axis=1)).clip(0, size).astype(int)
    spans = np.maximum(np.floor(uvs.max(axis=1)).clip(-1, size - 1).astype(int) + 1 - low, 0)
    counts = spans.prod(axis=1) * (chosen & (np.abs(areas) > 1e-9))
    batches = np.flatnonzero(np.diff(np.cumsum(counts) // _CANDIDATES)) + 1
    one, two = uvs[:, 1] - uvs[:, 0], uvs[:, 2] - uvs[:, 0]
    found = []
    for batch in np.split(np.arange(len(counts)), batches):
        owner = np.repeat(batch, counts[batch])
        starts = np.repeat(np.cumsum(counts[batch]) - counts[batch], counts[batch])
        row, column = np.divmod(np.arange(len(owner)) - starts, spans[owner, 0])
        row, column = row + low[owner, 1], column + low[owner, 0]
        x, y = column - uvs[owner, 0, 0], row - uvs[owner, 0, 1]
        b = (x * two[owner, 1] - y * two[owner, 0]) / areas[owner]
        c = (y * one[owner, 0] - x * one[owner, 1]) / areas[owner]
        inside = np.flatnonzero((b >= 0) & (c >= 0) & (b + c <= 1))
        b, c = b[inside], c[inside]
        weights = np.column_stack([1 - b - c, b, c]).astype(np.float32)
        found.append((row[inside] * size + column[inside], owner[inside], weights))
    numbers, owners, weights = map(np.concatenate, zip(*found, strict=True))
    return Texels(size, numbers, triangle_corners(mesh)[owners], weights)


def enlarged(image: Floats, size: int) -> Floats:
    """Return a square image (n, n, K) at a larger size, by linear interpolation."""
    if size == len(image):
        return image
    at = ((np.arange(size) + 0.5) * len(image) / size - 0.5).clip(0, len(image) - 1)
    before = np.minimum(at.astype(int), len(image) - 2)
    share = (at - before).astype(np.float32)
    entries = (
        np.concatenate([1 - share, share]),
        (np.tile(np.arange(size), 2), np.r_[before, before + 1]),
    )
    blend = csr_matrix(entries, (size, len(image)))
    wide = np.stack([blend @ row for row in image])
    large: Floats = (blend @ wide.reshape(len(image), -1)).reshape(size, size, -1)
    return large
