"""Start marks. Each suit records from its own origin; a mark says where that was on the set."""

from typing import NamedTuple

import numpy as np

from ..errors import FacewrightError
from .body.feet import find_feet
from .body.skeleton import BodyMotion, about_axis

_FRONT = np.array([0.0, -1, 0])


class StartMark(NamedTuple):
    """A place on the floor, and a turn about Z in radians. At 0 a performer faces -Y."""

    x: float
    y: float
    heading: float


def start_of(motion: BodyMotion) -> StartMark:
    """Return where the root is on the first frame, and the way that the hips face."""
    front = _FRONT
    try:
        ankles, toes = (
            motion.skeleton.rest_points()[find_feet(motion).points].reshape(-1, 2, 3).swapaxes(0, 1)
        )
    except FacewrightError:
        pass
    else:  # files differ in the way their rest pose faces, but its toes point that way
        down = ankles.mean(axis=0)
        down = np.eye(3)[np.abs(down).argmax()]
        ahead = (toes - ankles).mean(axis=0) * (1 - down)
        if np.abs(ahead).max() > 0.02 * np.linalg.norm(ankles[0]):
            front = np.sign(ahead) * np.eye(3)[np.abs(ahead).argmax()]
    x, y, _ = motion.rotations[0, 0] @ front
    return StartMark(float(motion.root[0, 0]), float(motion.root[0, 1]), float(np.arctan2(x, -y)))


def place_on_mark(motion: BodyMotion, mark: StartMark) -> BodyMotion:
    """Return the whole motion turned and moved, at its own height, to start on the mark."""
    start = start_of(motion)
    turn = about_axis(2, mark.heading - start.heading)
    return motion.moved(turn, np.array([mark.x, mark.y, 0]) - turn @ [start.x, start.y, 0])
