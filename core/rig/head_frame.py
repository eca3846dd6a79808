"""Which way a rig faces and where its head turns, to carry a tracker's head angles onto it."""

import numpy as np

from ..arrays import Floats
from .anatomy import find_anatomy
from .face_rig import FaceRig
from .skin import find_skin

_TOP_OF_SPINE = np.array([0.0, 0.0, -85.0])  # in the face's frame
_NEARLY_ALIGNED = np.cos(np.radians(20))


def head_frame(rig: FaceRig) -> tuple[Floats, Floats]:
    """Return the face's left, up and forward as rows (3, 3), and the point (3,) it turns about."""
    to_face = find_anatomy(find_skin(rig)).to_face
    return head_axes(to_face.rotation), to_face.inverse().apply(_TOP_OF_SPINE)


def head_axes(face_axes: Floats) -> Floats:
    """Return left, up and forward as rows (3, 3), given those of the face's own frame."""
    # A head modeled along the axes should turn about them, whatever the slope of its profile.
    aligned = (np.abs(face_axes).max(axis=1) > _NEARLY_ALIGNED).all()
    return np.round(face_axes) if aligned else face_axes
