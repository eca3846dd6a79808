"""Finding the correspondence between a rig and a bare mesh."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
from scipy.spatial import cKDTree

from ...arrays import Floats
from ...deform.registration.rigid_search import Head, search_steps
from ...deform.registration.surface import unit
from ...errors import FacewrightError
from ...geometry.mesh import Mesh
from ...geometry.nearest import NearestSurface
from ...geometry.sampling import sample_evenly
from ...progress import Steps, finish
from ...rig.anatomy import find_anatomy
from ...rig.face_rig import FaceRig
from ...rig.handles import key_handles
from ...rig.skin import find_skin
from ..correspondence import Correspondence
from .shared_layout import match_by_order, match_by_uvs

MatchMethod = Literal["auto", "order", "uv", "shape"]
LandmarkPairs = Mapping[str, tuple[Floats, Floats]]


def find_correspondence(
    source: FaceRig,
    target: Mesh,
    method: MatchMethod = "auto",
    landmarks: LandmarkPairs | None = None,
) -> Correspondence:
    """Return where each of the target's vertices lies on the source."""
    return finish(find_correspondence_steps(source, target, method, landmarks))


def find_correspondence_steps(
    source: FaceRig,
    target: Mesh,
    method: MatchMethod = "auto",
    landmarks: LandmarkPairs | None = None,
) -> Steps[Correspondence]:
    for name, match in (("order", match_by_order), ("uv", match_by_uvs)):
        if method in ("auto", name) and (found := match(source.neutral, target)):
            return found
        if method == name:
            raise FacewrightError(f"The heads do not match by {name}. Match them by shape.")
    skin = find_skin(source)
    to_face = find_anatomy(skin).to_face
    skin, random = skin.moved(to_face), np.random.default_rng(0)
    kept = random.permutation(len(skin.positions))[:12000]
    samples = sample_evenly(target.positions, target.triangles, 12000)[random.permutation(12000)]
    head = Head(skin.positions[kept], skin.normals[kept])
    placed = yield from search_steps(
        head, samples.sample(target.positions), unit(samples.sample(target.vertex_normals))
    )
    to_target = placed.inverse().after(to_face)
    surface = NearestSurface(to_target.apply(source.neutral.positions), source.neutral.triangles)
    return Correspondence(
        surface.query(target.positions)[0], np.ones(len(target.positions)), to_target, "shape"
    )


def source_landmarks(source: FaceRig) -> dict[str, int]:
    """Return the named vertices of the source that a user is shown and may correct."""
    return key_handles(source)


def matched_landmarks(
    source: FaceRig, target: Mesh, correspondence: Correspondence
) -> dict[str, Floats]:
    """Return where the source's landmarks fell on the target."""
    tree = cKDTree(correspondence.points.sample(source.neutral.positions))
    return {
        name: target.positions[tree.query(source.neutral.positions[vertex])[1]]
        for name, vertex in source_landmarks(source).items()
    }
