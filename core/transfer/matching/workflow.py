"""Finding the correspondence between a rig and a bare mesh."""

from collections.abc import Mapping
from typing import Literal, get_args

import numpy as np

from ...arrays import Floats
from ...errors import FacewrightError
from ...geometry.mesh import Mesh
from ...geometry.nearest import NearestSurface
from ...geometry.sampling import connected_pieces, triangle_areas
from ...geometry.vectors import length
from ...progress import Progress, Steps, finish
from ...rig.face_rig import FaceRig
from ...rig.handles import key_handles
from ..correspondence import Correspondence
from .by_shape import shape_match_steps
from .shared_layout import match_by_order, match_by_uvs
from .source_face import study_source

MatchMethod = Literal["auto", "order", "uv", "shape"]
LandmarkPairs = Mapping[str, tuple[Floats, Floats]]

_MOST_LANDMARKS = 200
_REFUSALS = {
    "order": "The new mesh does not have the vertex order of '{}'. Match by UVs or by shape.",
    "uv": "The new mesh does not have the UV layout of '{}'. Match by shape.",
}


def find_correspondence(
    source: FaceRig,
    target: Mesh,
    method: MatchMethod = "auto",
    landmarks: LandmarkPairs | None = None,
) -> Correspondence:
    """Return where each of the target's vertices lies on the source.

    A landmark is a place on the source and one on the target. Only a match by shape needs them.
    """
    return finish(find_correspondence_steps(source, target, method, landmarks))


def find_correspondence_steps(
    source: FaceRig,
    target: Mesh,
    method: MatchMethod = "auto",
    landmarks: LandmarkPairs | None = None,
) -> Steps[Correspondence]:
    """Do the work of `find_correspondence` in steps."""
    if method not in get_args(MatchMethod):
        choices = ", ".join(get_args(MatchMethod))
        raise FacewrightError(f"There is no way of matching '{method}'. Choose from: {choices}.")
    _check_mesh(source.neutral, f"'{source.name}'")
    _check_mesh(target, "The new mesh")
    pairs = _landmark_array(landmarks or {})
    yield Progress(0.0, "Comparing the meshes")
    for name, match in (("order", match_by_order), ("uv", match_by_uvs)):
        if method in ("auto", name) and (found := match(source.neutral, target)):
            return found
        if method == name:
            raise FacewrightError(_REFUSALS[name].format(source.name))
    return (
        yield from shape_match_steps(
            source, target, list(landmarks or {}), pairs[:, 0], pairs[:, 1]
        )
    )


def source_landmarks(source: FaceRig) -> dict[str, int]:
    """Return the named vertices of the source that a user is shown and may correct."""
    face = study_source(source)
    positions, skin = face.shell.positions, face.shell.vertices
    # Nothing on a cheek tells the user where its landmark belongs.
    marks = {name: at for name, at in key_handles(source).items() if not name.startswith("Cheek")}
    x, y, z = positions[skin].T
    places = {
        "Nose Tip": positions[skin[(z - np.abs(x) - 2 * (np.abs(y - 35) - 15).clip(0)).argmax()]]
    }
    for name, side, order in (("left eye", "L", 1), ("right eye", "R", -1)):
        if name in face.openings:
            corners = face.openings[name].outline(positions)[:, [0, -1]].mean(axis=0)[::order]
            places |= {
                f"Inner Eye Corner {side}": corners[0],
                f"Outer Eye Corner {side}": corners[1],
            }
    for name, place in places.items():
        free = np.setdiff1d(skin, list(marks.values()))
        marks[name] = int(free[length(positions[free] - place).argmin()])
    return marks


def matched_landmarks(
    source: FaceRig, target: Mesh, correspondence: Correspondence
) -> dict[str, Floats]:
    """Return where the source's landmarks fell on the target."""
    marks = source_landmarks(source)
    pieces = connected_pieces(source.neutral)
    on_skin = np.isin(pieces, pieces[list(marks.values())])[correspondence.points.triangles[:, 0]]
    usable = ((correspondence.trust > 0) & on_skin)[target.triangles].all(axis=1)
    # The target as it lies on the source turns the match around.
    laid = correspondence.points.sample(source.neutral.positions)
    surface = NearestSurface(laid, target.triangles[usable] if usable.any() else target.triangles)
    found = surface.query(source.neutral.positions[list(marks.values())])[0]
    return dict(zip(marks, found.sample(target.positions), strict=True))


def _check_mesh(mesh: Mesh, name: str) -> None:
    if not np.isfinite(mesh.positions).all():
        raise FacewrightError(f"{name} has vertices that are not numbers. Remove them.")
    if not triangle_areas(mesh.positions, mesh.triangles).any():
        raise FacewrightError(f"{name} has no faces to match. Give a surface.")


def _landmark_array(landmarks: LandmarkPairs) -> Floats:
    if len(landmarks) > _MOST_LANDMARKS:
        raise FacewrightError(
            f"There are {len(landmarks)} landmarks. Use at most {_MOST_LANDMARKS}."
        )
    for name, pair in landmarks.items():
        if [np.shape(place) for place in pair] != [(3,), (3,)] or not np.isfinite(pair).all():
            raise FacewrightError(
                f"The landmark '{name}' needs a position on each head, of three numbers."
            )
    return np.array(list(landmarks.values()), float).reshape(-1, 2, 3)
