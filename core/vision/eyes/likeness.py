"""A rig laid over the actor's face, which tells where ahead is and how the skin can move."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...arrays import Bools, Floats
from ...geometry.rigid import Similarity, fit_similarity, rigid_modes, rotation_matrices
from ...rig.anatomy import find_anatomy
from ...rig.face_rig import FaceRig
from ...rig.head_frame import head_axes
from ...rig.skin import Skin, find_skin
from ..face_landmarks import EYE_CONTOURS, INNER_CORNER, OUTER_CORNER

CORNERS = EYE_CONTOURS[:, [OUTER_CORNER, INNER_CORNER]]
_NOSE_TIP, _UPPER_LIP = 4, 13
_MODES, _LEAST_MEASURED = 70, 80
_USUAL_STROKE = 0.35
_UNLIKE_RIG, _UNLIKE_REACH = 0.0003, 0.02  # motion that no shape has, and how broad it is
_LIFT, _OWN_TO_STRANGER = 0.001, (0.0003, 0.0006)  # the pair are misfits


@dataclass(frozen=True, eq=False)
class Likeness:
    """The head's frame has its origin between the eyes, X left, Y up and Z straight ahead."""

    name: str
    pose: Similarity  # from the head's frame to the world
    skin: Skin  # in the head's frame, at the actor's size
    misfit: float  # the landmarks' median distance from it

    def modes(self, places: Floats, tied: Bools) -> Floats:
        """Return the motions (N, 3, K) of places on the skin, each for a standard normal weight.

        The last lifts all but the `tied` places together. It would pass for the head's motion, and
        a rig tells the two apart only as far as it is like the actor.
        """
        strokes = _USUAL_STROKE * self.skin.strokes[self.skin.nearest(places)]
        strokes = strokes.reshape(3 * len(places), -1).astype(float)
        apart = np.linalg.norm(places[:, None] - places, axis=2)
        smooth = _UNLIKE_RIG**2 * np.exp(-0.5 * (apart / _UNLIKE_REACH) ** 2)
        values, vectors = np.linalg.eigh(strokes @ strokes.T + np.kron(smooth, np.eye(3)))
        modes = vectors[:, -_MODES:] * np.sqrt(np.maximum(values[-_MODES:], 0))
        lift = np.zeros((len(places), 3))
        lift[~tied, 1] = np.interp(self.misfit, _OWN_TO_STRANGER, (0, _LIFT))
        return np.dstack([modes.reshape(len(places), 3, -1), lift])


def best_likeness(rigs: Sequence[FaceRig], landmarks: Floats, measured: Floats) -> Likeness:
    """Return the rig nearest in shape to the landmarks (468, 3) and measured skin (N, 3)."""
    surface = measured if len(measured) >= _LEAST_MEASURED else landmarks
    return min((_likeness(rig, landmarks, surface) for rig in rigs), key=lambda each: each.misfit)


def _likeness(rig: FaceRig, landmarks: Floats, surface: Floats) -> Likeness:
    skin = find_skin(rig)
    anatomy = find_anatomy(skin)
    to_face, wide = anatomy.to_face, anatomy.eye_width
    skin = skin.moved(to_face)
    features = np.array(
        [[wide, 70, -20], [-wide, 70, -20], [0, anatomy.nose_tip_height, 17], [0, 0, 0]]
    )
    seen = np.vstack([landmarks[CORNERS].mean(axis=1), landmarks[[_NOSE_TIP, _UPPER_LIP]]])
    onto = fit_similarity(seen, features)
    # The jaw may be open, and the outline of a face is not the same skin in two cameras.
    x, y, _ = onto.apply(surface).T
    upper = surface[(y > 8) & (np.abs(x) < 52)]
    for reach in np.geomspace(6, 0.5, 20):
        points = onto.apply(upper)
        nearest = skin.nearest(points)
        normals = skin.normals[nearest]
        misses = np.einsum("nd,nd->n", points - skin.positions[nearest], normals)
        motions = np.concatenate([rigid_modes(points), points[None]])
        weights = 1 / np.hypot(1, misses / reach)
        rows = np.einsum("knd,nd,n->nk", motions, normals, weights)
        anchors = onto.apply(seen)
        held = np.concatenate([rigid_modes(anchors), anchors[None]]).reshape(7, -1).T
        step = np.linalg.lstsq(
            np.vstack([rows, 0.1 * reach * held]),
            -np.concatenate([misses * weights, 0.1 * reach * (anchors - features).ravel()]),
            rcond=None,
        )[0]
        onto = Similarity(rotation_matrices(step[:3]), step[3:6], 1 + step[6]).after(onto)
    axes = head_axes(to_face.rotation) @ to_face.rotation.T @ onto.rotation
    pose = Similarity(axes.T, landmarks[CORNERS].mean(axis=(0, 1)))
    in_head = skin.moved(pose.inverse().after(onto.inverse()))
    return Likeness(rig.name, pose, in_head, float(np.median(np.abs(misses))) / onto.scale)
