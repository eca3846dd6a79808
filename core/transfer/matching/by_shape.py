"""The match between unrelated heads."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from ...arrays import Floats
from ...errors import FacewrightError
from ...geometry.mesh import Mesh
from ...geometry.nearest import NearestSurface
from ...geometry.rigid import Similarity, fit_similarity
from ...geometry.sampling import connected_pieces, welded_vertices
from ...geometry.surface_points import SurfacePoints
from ...geometry.vectors import length
from ...progress import Progress, Steps, portion
from ...rig.face_rig import FaceRig
from ..correspondence import Correspondence
from .fitting import Fit, fit_steps
from .parts import find_parts, match_parts
from .placement import landmark_placement, placement_steps
from .projection import project
from .seams import welded_triangles, with_lips_parted
from .shell import FACE_CENTER, Shell
from .source_face import LEAST_VERTICES, SourceFace, study_source

_NO_FACE, _DOUBTFUL = 0.5, 0.75  # of the likeness
_TRUSTED, _UNTRUSTED = 2.0, 6.0  # millimeters between the surfaces
_LINING_TRUST = 0.3
_STRAY = 5.0
_ASK = "Place landmarks on its lip corners, lids, nose and chin"


def shape_match_steps(
    rig: FaceRig, target: Mesh, names: Sequence[str], on_source: Floats, on_target: Floats
) -> Steps[Correspondence]:
    """Match by shape, guided by any named pairs of places (L, 3)."""
    if len(target.positions) < LEAST_VERTICES:
        raise FacewrightError(
            f"The new mesh has only {len(target.positions)} vertices, too few for a face. "
            "Choose a head, or subdivide this one."
        )
    yield Progress(0.0, "Studying the rig")
    face = study_source(rig)
    source = face.shell
    marks = NearestSurface(source.positions, source.triangles).query(face.to_face.apply(on_source))[
        0
    ]
    given = target.positions.astype(np.float64)
    triangles, pieces = welded_triangles(target, welded_vertices(target)), connected_pieces(target)

    by_landmarks = landmark_placement(marks.sample(source.positions), on_target)
    placing = placement_steps(face, given, triangles, pieces, marks, on_target)
    placed, shell, on_skin, _ = yield from portion(placing, 0.1, 0.5)
    shell, copies = with_lips_parted(target, shell, face.middles["mouth"])
    fit = yield from portion(fit_steps(face, shell, marks, placed.apply(on_target)), 0.5, 0.85)
    if (
        fit.likeness < _NO_FACE
        and len(fit.target_openings) < len(fit.middles)
        and by_landmarks is None
    ):
        raise FacewrightError(
            f"No face like that of '{rig.name}' was found on the new mesh. {_ASK}."
        )
    yield Progress(0.85, "Matching the skin")
    points, trust = _match_skin(replace(source, positions=fit.positions), shell, fit)

    yield Progress(0.95, "Matching loose parts")
    loose = face.triangles[~np.isin(face.triangles[:, 0], source.vertices)]
    ours = find_parts(source.positions, loose, face.pieces, face.middles, face.jaw)
    theirs = find_parts(shell.positions, triangles[~on_skin], pieces, fit.middles)
    for vertices, places in match_parts(ours, fit.positions, theirs, pieces):
        points.triangles[vertices], points.weights[vertices] = places.triangles, places.weights
        trust[vertices] = 1

    to_target = placed.inverse().after(_overall(source, fit)).after(face.to_face)
    warnings = _doubts(face, fit, names, by_landmarks is not None)
    return Correspondence(points[copies], trust[copies], to_target, "shape", warnings)


def _match_skin(warped: Shell, target: Shell, fit: Fit) -> tuple[SurfacePoints, Floats]:
    """Return a place for every vertex; one that is not of the skin gets the nearest skin's."""
    skin = target.vertices
    positions, sides = target.positions[skin], fit.target_sides[skin]
    found, misses = project(warped, fit.source_sides, positions, target.normals[skin], sides)
    trust = np.clip((_UNTRUSTED - misses) / (_UNTRUSTED - _TRUSTED), 0, 1)
    # Linings differ in shape, yet the upper moves with the skull and the lower with the jaw.
    same_side = found.sample(fit.source_sides[:, None])[:, 0] * sides > 0.1
    trust = np.maximum(trust, _LINING_TRUST * (same_side & (misses < 2 * _UNTRUSTED)))
    nearest = np.zeros(len(target.positions), np.intp)
    loose = np.setdiff1d(np.arange(len(nearest)), skin)
    nearest[skin] = np.arange(len(skin))
    nearest[loose] = cKDTree(positions).query(target.positions[loose], eps=0.1)[1]
    trust = trust[nearest]
    trust[loose] = 0
    return found[nearest], trust


def _overall(source: Shell, fit: Fit) -> Similarity:
    """Return the similarity that is most like the warp on the face."""
    rest, moved = (source.outside.sample(each) for each in (source.positions, fit.positions))
    face = np.argsort(length(rest - FACE_CENTER))[: max(len(rest) // 2, 3)]
    return fit_similarity(rest[face], moved[face])


def _doubts(face: SourceFace, fit: Fit, names: Sequence[str], guided: bool) -> tuple[str, ...]:
    doubts = []
    if fit.likeness < _DOUBTFUL:
        remedy = "Check it, and add landmarks where it is wrong" if guided else _ASK
        doubts.append(f"The new head is unlike the rig's, so the match is doubtful. {remedy}.")
    closed = [name for name in face.openings if name not in fit.target_openings]
    if "mouth" in closed:
        doubts.append(
            "No slit was found between the new head's lips, so they will stretch rather than part. "
            "Cut them apart, or if they are, place landmarks on them."
        )
    if eyes := [name for name in closed if name != "mouth"]:
        doubts.append(
            f"No opening was found for the new head's {' or '.join(eyes)}, so the lids' places are "
            "a guess. Check a blink, and place landmarks on the lids if it is off."
        )
    if "mouth" in fit.target_openings and "mouth" not in face.openings:
        doubts.append(
            "No slit was found between the rig's lips. Check that the new lips part well."
        )
    if stray := [
        name for name, miss in zip(names, fit.landmark_misses, strict=True) if miss > _STRAY
    ]:
        doubts.append(
            f"These landmarks disagree with the others: {', '.join(stray)}. Check their places."
        )
    return tuple(doubts)
