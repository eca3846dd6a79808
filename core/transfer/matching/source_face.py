"""What a rig's shapes reveal about its face: its frame, skin, openings and jaw."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Floats, Ints
from ...errors import FacewrightError
from ...geometry.rigid import Similarity
from ...geometry.sampling import connected_pieces, welded_vertices
from ...geometry.vectors import length
from ...rig.anatomy import find_anatomy
from ...rig.face_rig import FaceRig
from ...rig.skin import find_skin
from .openings import Opening, find_openings
from .seams import welded_triangles, with_lips_parted
from .shell import Shell

LEAST_VERTICES = 150
_EYE_HEIGHT, _EYE_DEPTH = 68.0, -15.0
_CHIN = np.array([0.0, -32.0, -5.0])


@dataclass(frozen=True, eq=False)
class SourceFace:
    to_face: Similarity
    shell: Shell
    triangles: Ints  # of every piece, welded
    pieces: Ints  # (V,)
    middles: dict[str, Floats]  # of the mouth and the eyes
    openings: dict[str, Opening]
    jaw: Floats  # (V,): how far each vertex goes as the chin drops, as a share of the chin's way


def study_source(rig: FaceRig) -> SourceFace:
    if len(rig.neutral.positions) < LEAST_VERTICES:
        raise FacewrightError(
            f"'{rig.name}' has too few vertices to find a face on. Match by vertex order or UVs."
        )
    skin = find_skin(rig)
    anatomy = find_anatomy(skin)
    to_face = anatomy.to_face
    positions = to_face.apply(rig.neutral.positions.astype(np.float64))
    triangles, pieces = (
        welded_triangles(rig.neutral, welded_vertices(rig.neutral)),
        connected_pieces(rig.neutral),
    )
    on_skin = pieces[triangles[:, 0]] == pieces[skin.points.triangles[0, 0]]
    shell = Shell.facing_out(positions, triangles[on_skin])
    shell = with_lips_parted(rig.neutral, shell, np.zeros(3))[0]
    middles = {
        "mouth": np.zeros(3),
        "left eye": np.array([anatomy.eye_width, _EYE_HEIGHT, _EYE_DEPTH]),
        "right eye": np.array([-anatomy.eye_width, _EYE_HEIGHT, _EYE_DEPTH]),
    }
    openings = find_openings(shell, middles)
    middles |= {name: each.middle(positions) for name, each in openings.items()}

    chin = shell.vertices[length(positions[shell.vertices] - _CHIN).argmin()]
    drop = rig.deltas[to_face.turn(rig.deltas[:, chin])[:, 1].argmin()]
    jaw = length(drop) / max(float(length(drop[chin])), 1e-12)
    return SourceFace(to_face, shell, triangles, pieces, middles, openings, jaw)
