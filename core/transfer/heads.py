"""Both heads in one frame, with the target's seams closed and its skin told from the rest."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_matrix

from ..arrays import Bools, Floats, Ints
from ..errors import FacewrightError
from ..geometry.mesh import Mesh, triangle_mesh
from ..geometry.rigid import Similarity
from ..geometry.sampling import connected_pieces, triangle_areas, welded_vertices
from ..geometry.vectors import length
from ..rig.anatomy import Anatomy, find_anatomy
from ..rig.face_rig import FaceRig
from ..rig.rules import shape_weights
from ..rig.skin import find_skin, stroke_controls
from .correspondence import Correspondence
from .pairing import Pairing, across, sampling_matrix

_LEAST_TRUST = 0.25
_LEAST_FACE = 100  # vertices
_HEAD_SIZE = 250.0  # millimeters; what a mesh that is no face is scaled to


@dataclass(frozen=True, eq=False)
class Head:
    """A mesh in millimeters in the source's face frame: X left, Y up, Z forward, from the lips."""

    mesh: Mesh
    pieces: Ints  # (V,)
    on_skin: Bools  # (V,)

    @cached_property
    def skin_triangles(self) -> Ints:
        return self.mesh.triangles[self.on_skin[self.mesh.triangles[:, 0]]]

    @cached_property
    def parts(self) -> list[Ints]:
        """The vertices of each loose piece."""
        loose = np.flatnonzero(~self.on_skin)
        loose = loose[np.argsort(self.pieces[loose], kind="stable")]
        cuts = np.flatnonzero(np.diff(self.pieces[loose])) + 1
        return np.split(loose, cuts) if len(loose) else []


@dataclass(frozen=True, eq=False)
class Heads:
    source: Head
    target: Head  # one vertex for all the copies at a seam
    copies: Ints  # for each vertex of the target as given, its vertex here
    sampling: csr_matrix  # (V, Vs)
    trusted: Bools  # (V,)
    exact: bool  # whether the match follows the meshes' own layout, loose parts included
    from_source: Similarity
    from_target: Similarity
    anatomy: Anatomy | None  # none if the source is no face
    strokes: Floats  # (Vs, K, 3): the source with each control at each limit

    @cached_property
    def on_source(self) -> Floats:
        return across(self.sampling, self.source.mesh.positions)

    @cached_property
    def opening(self) -> Floats | None:
        """The source's deltas (Vs, 3) for the control that drops its chin farthest, if any does."""
        x, y, z = self.source.mesh.positions.T
        chin = self.source.on_skin & (np.abs(x) < 15) & (y < -22) & (y > -45) & (z > -35)
        if self.anatomy is None or not chin.any():
            return None
        drops = -np.median(self.strokes[chin, :, 1], axis=0)
        return self.strokes[:, drops.argmax()].astype(float) if drops.max() > 4 else None

    @cached_property
    def pairing(self) -> Pairing:
        kept = self.target.on_skin
        triangles = (np.cumsum(kept) - 1)[self.target.skin_triangles]
        skin = triangle_mesh(self.target.mesh.positions[kept], triangles)
        return Pairing(self.source.mesh, skin, self.sampling[kept], self.trusted[kept])


def pair_heads(rig: FaceRig, target: Mesh, match: Correspondence) -> Heads:
    _check(rig, target, match)
    anatomy, source_pieces = None, connected_pieces(rig.neutral)
    main = np.bincount(source_pieces, _vertex_areas(rig.neutral)).argmax()
    size = max(float(np.ptp(rig.neutral.positions, axis=0).max()), 1e-30)
    from_source = Similarity(np.eye(3), np.zeros(3), _HEAD_SIZE / size)
    if face := _find_face(rig):
        anatomy, main = face[0], source_pieces[face[1]]
        from_source = anatomy.to_face
    positions = from_source.apply(rig.neutral.positions.astype(np.float64))
    source = Head(replace(rig.neutral, positions=positions), source_pieces, source_pieces == main)
    weights = shape_weights(rig.rules, stroke_controls(rig)).astype(np.float32)
    turn = (from_source.scale * from_source.rotation.T).astype(np.float32)
    strokes = (np.tensordot(weights, rig.deltas, axes=1) @ turn).transpose(1, 0, 2)

    sampling = sampling_matrix(match.points, len(positions))
    labels = _seam_labels(target, match, sampling, positions, strokes)
    # The most trusted copy speaks for a seam.
    order = np.argsort(-match.trust, kind="stable")
    kept = order[np.unique(labels[order], return_index=True)[1]]
    copies = np.unique(labels, return_inverse=True)[1]
    from_target = from_source.after(match.to_target.inverse())
    placed = from_target.apply(target.positions[kept].astype(np.float64))
    mesh = triangle_mesh(placed, copies[target.triangles])
    sampling, trusted = sampling[kept], match.trust[kept] >= _LEAST_TRUST

    pieces = connected_pieces(target)[kept]
    landed = trusted & (sampling @ source.on_skin.astype(float) > 0.5)
    cover = np.bincount(pieces, _vertex_areas(mesh) * landed)
    if not cover.any():
        raise FacewrightError(
            f"No part of the new head matches the skin of '{rig.name}'. Match the heads again, "
            "with landmarks."
        )
    on_skin = (cover > 0.15 * cover.max())[pieces]
    return Heads(
        source,
        Head(mesh, pieces, on_skin),
        copies,
        sampling,
        trusted,
        match.method != "shape",
        from_source,
        from_target,
        anatomy,
        strokes,
    )


def _check(rig: FaceRig, target: Mesh, match: Correspondence) -> None:
    if not len(target.triangles) or not len(rig.neutral.triangles):
        raise FacewrightError("A mesh has no faces to transfer shapes on. Give two surfaces.")
    if not all(np.isfinite(a).all() for a in (target.positions, rig.neutral.positions, rig.deltas)):
        raise FacewrightError("A mesh has vertices that are not numbers. Remove them.")
    corners, count = match.points.triangles, len(rig.neutral.positions)
    if len(corners) != len(target.positions) or corners.max() >= count:
        raise FacewrightError("The match was made for other meshes. Match the heads again.")


def _find_face(rig: FaceRig) -> tuple[Anatomy, int] | None:
    """Return the face's frame and a vertex of its skin; any other surface transfers without."""
    if len(rig.neutral.positions) < _LEAST_FACE:
        return None
    try:
        with np.errstate(all="ignore"):
            skin = find_skin(rig)
            anatomy = find_anatomy(skin)
    except (FacewrightError, ValueError, IndexError):
        return None
    sound = np.isfinite(anatomy.to_face.apply(np.zeros(3))).all()
    return (anatomy, int(skin.points.triangles[0, 0])) if sound else None


def _vertex_areas(mesh: Mesh) -> Floats:
    areas = np.repeat(triangle_areas(mesh.positions, mesh.triangles), 3)
    return np.bincount(mesh.triangles.ravel(), areas, len(mesh.positions)) / 3


def _seam_labels(
    target: Mesh, match: Correspondence, sampling: csr_matrix, source: Floats, strokes: Floats
) -> Ints:
    """Return a label (V,) shared by a seam's copies, except where the source itself parts them."""
    labels = welded_vertices(target)
    twins = np.flatnonzero(labels != np.arange(len(labels)))
    between = sampling[twins] - sampling[labels[twins]]
    parting = length(across(between, strokes)).max(axis=1, initial=0)
    slit = (parting > 1e-3 + 50 * length(across(between, source))) & (match.trust[twins] > 0)
    if slit.any():
        # Copies on the same side of the slit stay together.
        cut = twins[slit]
        motion = np.round(across(sampling[cut], strokes).reshape(len(cut), -1), 3) + 0.0
        keys = np.column_stack([labels[cut], motion])
        _, first, same = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        labels[cut] = cut[first[same.ravel()]]
    return labels
