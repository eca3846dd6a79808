"""The part of a rig that a marker can be stuck to, found from its geometry alone."""

from dataclasses import dataclass, replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from scipy.sparse import csr_matrix
from scipy.spatial import cKDTree

from ..arrays import Bools, Floats, Ints
from ..errors import FacewrightError
from ..geometry.rigid import Similarity, squared_lengths
from ..geometry.sampling import connected_pieces, open_views, sample_evenly, triangle_areas
from ..geometry.surface_points import SurfacePoints
from .face_rig import FaceRig
from .rules import shape_weights

SAMPLE_COUNT = 72_000  # about 1.5 mm apart on a human head


@dataclass(frozen=True, eq=False)
class Skin:
    """Even samples of the face's outer surface, so that nothing depends on its polygons."""

    points: SurfacePoints
    positions: Floats  # (N, 3)
    normals: Floats  # (N, 3), outward
    strokes: Floats  # (N, 3, K) float32: the motion as each control goes from rest to a limit
    moving: Bools  # (N,)
    exposed: Bools  # (N,): false in a fold, as between the lips or under a lid
    front: Floats  # (3,), the way the face looks

    @cached_property
    def tree(self) -> cKDTree:
        return cKDTree(self.positions, balanced_tree=False)

    def nearest(self, positions: Floats) -> Ints:
        """Return the nearest sample to each position (..., 3)."""
        samples: Ints = self.tree.query(positions)[1]
        return samples

    def outer(self) -> "Skin":
        """Return the exposed samples alone."""
        return self._outer

    @cached_property
    def _outer(self) -> "Skin":
        kept = self.exposed
        return Skin(
            self.points[kept],
            self.positions[kept],
            self.normals[kept],
            self.strokes[kept],
            self.moving[kept],
            self.exposed[kept],
            self.front,
        )

    def moved(self, transform: Similarity) -> "Skin":
        """Return the same samples in another frame."""
        turn = (transform.scale * transform.rotation).astype(np.float32)
        return replace(
            self,
            positions=transform.apply(self.positions),
            normals=self.normals @ transform.rotation.T,
            strokes=turn @ self.strokes,
            front=transform.rotation @ self.front,
        )


_KEPT: WeakKeyDictionary[FaceRig, Skin | None] = WeakKeyDictionary()


def keep_skin(rig: FaceRig) -> None:
    """Find this rig's skin only once, as for many takes. It holds about 2 MB for each control."""
    _KEPT.setdefault(rig, None)


def stroke_controls(rig: FaceRig) -> Floats:
    """Return control values (K, C) with one control at one of its limits in each row."""
    lower, upper = rig.limits
    return np.concatenate([np.diag(upper)[upper > 0], np.diag(lower)[lower < 0]])


def find_skin(rig: FaceRig, count: int = SAMPLE_COUNT) -> Skin:
    """Return the outwardly visible surface of the face, without teeth, eyes or inner mouth."""
    return find_skin_with_folds(rig, count).outer()


def find_skin_with_folds(rig: FaceRig, count: int = SAMPLE_COUNT) -> Skin:
    """Return the outer surface and the skin tucked just behind it, which another face may show."""
    if count != SAMPLE_COUNT:
        return _sample_skin(rig, count)
    skin = _KEPT.get(rig) or _sample_skin(rig, count)
    if rig in _KEPT:
        _KEPT[rig] = skin
    return skin


def _sample_skin(rig: FaceRig, count: int) -> Skin:
    mesh = rig.neutral
    if not len(mesh.triangles):
        raise FacewrightError(f"'{rig.name}' has no faces, so there is no skin to bind markers to.")
    weights = shape_weights(rig.rules, stroke_controls(rig)) - shape_weights(
        rig.rules, np.zeros(len(rig.controls))
    )
    strokes = np.tensordot(weights.astype(np.float32), rig.deltas, axes=1)
    areas = triangle_areas(mesh.positions, mesh.triangles)
    vertex_areas = np.bincount(
        mesh.triangles.ravel(), np.repeat(areas, 3), len(mesh.positions)
    ).astype(float)
    activity = _facial_activity(rig, np.sqrt(squared_lengths(strokes)), vertex_areas)

    pieces = connected_pieces(mesh)
    on_piece = pieces == np.bincount(pieces, activity * vertex_areas).argmax()
    active = on_piece & (activity > 0) & (vertex_areas > 0)
    center = np.average(mesh.positions[active], axis=0, weights=vertex_areas[active])
    distances = np.linalg.norm(mesh.positions - center, axis=1)
    # Wide enough to take in the brow of a rig that only moves its mouth.
    near = on_piece & (
        distances <= 3.5 * np.average(distances[active], weights=vertex_areas[active])
    )
    kept = near[mesh.triangles].any(axis=1)

    points = sample_evenly(mesh.positions, mesh.triangles[kept], count)
    spacing = float(np.sqrt(areas[kept].sum() / count))
    positions, normals = points.sample(mesh.positions), points.sample(mesh.vertex_normals)
    normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-30)
    views = open_views(positions, normals, spacing)
    sample_activity = points.sample(activity[:, None])[:, 0]
    # A mask is open on both sides, so its bulge decides; a closed head agrees with its views.
    bulge = np.einsum("nd,nd->", normals, positions - positions.mean(axis=0))
    normals, views = normals * np.sign(bulge), views * np.sign(bulge)
    outside = views > 0.2 if views.mean() > 0.25 else views > -0.5
    front = (normals * sample_activity[:, None])[outside].sum(axis=0)
    if not front.any():
        raise FacewrightError(f"The shapes of '{rig.name}' move none of its outer surface.")
    front /= np.linalg.norm(front)

    exposed = outside & (normals @ front > -0.45)
    moving = sample_activity > 0.2
    depths = cKDTree(positions[exposed], balanced_tree=False).query(
        positions[moving & ~exposed], distance_upper_bound=4 * spacing
    )[0]
    chosen = exposed.copy()
    chosen[moving & ~exposed] = np.isfinite(depths)
    points = points[chosen]
    by_vertex = np.ascontiguousarray(strokes.transpose(1, 2, 0)).reshape(len(mesh.positions), -1)
    entries = points.weights.astype(np.float32).ravel(), points.triangles.ravel()
    blend = csr_matrix((*entries, 3 * np.arange(len(points) + 1)), (len(points), len(by_vertex)))
    sampled = blend @ by_vertex
    return Skin(
        points,
        positions[chosen],
        normals[chosen],
        sampled.reshape(len(points), 3, -1),
        moving[chosen],
        exposed[chosen],
        front,
    )


def _facial_activity(rig: FaceRig, travel: Floats, areas: Floats) -> Floats:
    """Return how many facial strokes move each vertex (V,), given their travel (K, V).

    Strokes that are much broader than the others, or far from them, shape the body.
    """
    positions = rig.neutral.positions
    peaks = travel.max(axis=1, initial=0, keepdims=True)
    moved = (travel > 0.15 * peaks) & (peaks > 1e-6 * np.ptp(positions, axis=0).max())
    mass = moved * areas
    moved, mass = moved[mass.any(axis=1)], mass[mass.any(axis=1)]
    if not len(moved):
        raise FacewrightError(f"None of the shapes of '{rig.name}' moves its surface.")
    mass /= mass.sum(axis=1, keepdims=True)
    positions = positions - np.median(mass @ positions, axis=0)
    reaches = np.sqrt(mass @ squared_lengths(positions))
    activity: Floats = moved[reaches <= 3.5 * np.median(reaches)].sum(axis=0).astype(float)
    return activity
