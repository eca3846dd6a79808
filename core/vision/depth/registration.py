"""A rig laid onto the neutral frame's depth, with no clicks. It may be another person's head.

Pose and size, the rig's shapes, and a smooth change of identity are solved together, from stiff
to supple. Landmarks keep the eyes, nose and lips from sliding along the surface.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from ...arrays import Floats
from ...errors import FacewrightError
from ...geometry.rigid import Similarity, fit_similarity, rigid_modes, rotation_matrices
from ...geometry.surface_points import SurfacePoints
from ...geometry.vectors import farthest_first
from ...progress import Progress, Steps
from ...rig.anatomy import Anatomy, find_anatomy
from ...rig.face_rig import FaceRig
from ...rig.skin import find_skin
from ..face_landmarks import EYE_CONTOURS
from .stereo import DepthMap

_NOSE_TIP, _LIPS, _MOUTH_CORNERS = [4], [13, 14], ([291], [61])
# Lengths are in the face's own millimeters.
_BENDS, _BEND_REACH, _BEND_SIZE = 110, 20.0, 3.0
_EXPRESSION = 0.04  # of a stroke: a neutral frame is never quite at rest
_SAMPLES, _ROUNDS = 2000, 12
_FEATURE_NOISE = np.array([[1, 1, 5], [1, 1, 5], [2, 3, 5], [2, 0.5, 5], *[[2, 0.7, 6]] * 2])


@dataclass(frozen=True, eq=False)
class Registration:
    """Dense samples of the front of the rig, as they lie on the actor in the world."""

    points: SurfacePoints
    positions: Floats  # (N, 3)
    normals: Floats  # (N, 3)
    strokes: Floats  # (N, 3, K): the motion as each control goes to a limit
    chart: Floats  # (N, 2): the places on the front of a typical face, in millimeters
    misfit: float  # the median distance from the depth, in meters


def register_steps(rig: FaceRig, depth: DepthMap, landmarks: Floats) -> Steps[Registration]:
    """Fit the rig to the depth of a face whose landmarks (468, 3) are roughly known."""
    yield Progress(0.0, "Finding the rig's skin")
    skin = find_skin(rig)
    yield Progress(0.3, "Finding the rig's features")
    anatomy = find_anatomy(skin)
    chart, skin = anatomy.chart(skin.positions), skin.moved(anatomy.to_face)
    front = np.hypot(chart[:, 0] / 76, (chart[:, 1] - 38) / 96) < 1
    front &= (skin.normals[:, 2] > -0.2) & (skin.positions[:, 2] > -75)
    rest, strokes, normals = skin.positions[front], skin.strokes[front], skin.normals[front]

    if np.count_nonzero(normals[:, 2] > 0.25) < 2 * _BENDS:
        raise FacewrightError(
            f"No human face is found on '{rig.name}'. Track with the sample head as the rig; the "
            "take still solves onto any head."
        )
    features = _features(anatomy, rest)
    groups = [*EYE_CONTOURS, _NOSE_TIP, _LIPS, *_MOUTH_CORNERS]
    seen = np.array([landmarks[group].mean(axis=0) for group in groups])
    to_face = fit_similarity(seen, features)
    centers = rest[farthest_first(rest, _BENDS)]

    def bends(places: Floats) -> Floats:
        return _BEND_SIZE / 2 * np.exp(-cdist(places, centers, "sqeuclidean") / _BEND_REACH**2)

    some = np.flatnonzero(normals[:, 2] > 0.25)
    some = some[:: max(len(some) // _SAMPLES, 1)]
    places = np.vstack([rest[some], features])
    shapes = _EXPRESSION * np.vstack([strokes[some], np.zeros((6, *strokes.shape[1:]))])
    basis = np.dstack([np.kron(bends(places)[:, None], np.eye(3)), shapes])
    weights = np.zeros(basis.shape[2])
    for done, reach in enumerate(np.geomspace(6, 0.6, _ROUNDS)):
        yield Progress(0.4 + 0.6 * done / _ROUNDS, "Registering the rig")
        now = places + basis @ weights
        surface, ways, measured = depth.under(to_face.inverse().apply(now[:-6]))
        ways = ways @ to_face.rotation.T
        gaps = np.einsum("nd,nd->n", now[:-6] - to_face.apply(surface), ways)
        trust = measured / np.hypot(reach, gaps) * (np.sum(ways * normals[some], axis=1) > 0.5)
        poses = np.concatenate([rigid_modes(now), now[None]]).transpose(1, 2, 0)
        slopes = np.dstack([-poses, basis])
        rows = np.vstack(
            [
                np.einsum("nd,ndk->nk", ways * trust[:, None], slopes[:-6]),
                (2 * slopes[-6:] / _FEATURE_NOISE[..., None]).reshape(18, -1),
            ]
        )
        slid = 2 * (now[-6:] - to_face.apply(seen)) / _FEATURE_NOISE
        prior = np.append(np.full(7, 1e-6), np.full(len(weights), 4.0 if done > 1 else 400))
        step = -np.linalg.solve(
            rows.T @ rows + np.diag(prior),
            rows.T @ np.append(gaps * trust, slid) + prior * np.append(np.zeros(7), weights),
        )
        to_face = Similarity(rotation_matrices(step[:3]), step[3:6], 1 + step[6]).after(to_face)
        weights += step[7:]

    bent = rest + bends(rest) @ weights[: 3 * _BENDS].reshape(-1, 3)
    bent += _EXPRESSION * strokes @ weights[3 * _BENDS :]
    to_world = to_face.inverse()
    return Registration(
        skin.points[front],
        to_world.apply(bent),
        normals @ to_world.rotation.T,
        (to_world.scale * to_world.rotation).astype(np.float32) @ strokes,
        chart[front],
        float(np.median(np.abs(gaps[measured]))) * to_world.scale if measured.any() else np.inf,
    )


def _features(anatomy: Anatomy, rest: Floats) -> Floats:
    """Return the eyes, the nose's tip, the middle of the lips and their corners (6, 3)."""
    eye, corner = anatomy.eye_width, anatomy.mouth_corner_width
    flat = np.array(
        [[eye, 70], [-eye, 70], [0, anatomy.nose_tip_height], [0, 0], [corner, 0], [-corner, 0]]
    )
    return np.column_stack([flat, rest[cdist(flat, rest[:, :2]).argmin(axis=1), 2]])
