"""Finding the moments of a body's takes that are like a pose or a motion."""

from collections.abc import Mapping

import numpy as np

from ...progress import Steps
from ...rig.curves import ControlCurves
from ..clips import Clip, Library
from ..search import Match, index_steps
from .poses import Body, joints_in, restricted
from .recordings import as_strides
from .skeleton import BodyMotion

_LOOK_AHEAD = 0.2  # seconds: turns the root's velocity into a distance


def body_curves(take: BodyMotion, like: Body, label: str) -> ControlCurves:
    """Return the root's velocity and the points around it, free of place, heading and size."""
    joints = joints_in(take.skeleton, like.skeleton, f"'{label}'", "the take that is searched for")
    take = restricted(take, like.skeleton, joints)
    poses = Body.of(take.skeleton, like.feet).poses(take)
    ahead = as_strides(poses)[:, :2] * take.rate * _LOOK_AHEAD
    poses[:, :4] = 0
    values = np.hstack([ahead, like.points(poses)[:, 1:].reshape(len(take), -1)])
    return ControlCurves(tuple(map(str, range(values.shape[1]))), take.times, values)


def search_steps(takes: Mapping[str, BodyMotion], like: Clip, count: int) -> Steps[list[Match]]:
    """Return the other moments that are nearest to a clip of one of the takes, best first."""
    body = Body.found_in(takes[like.source])
    library = Library({name: body_curves(take, body, name) for name, take in takes.items()})
    wanted = library.curves(like)
    index = yield from index_steps(library.takes, wanted.names)
    return index.nearest(wanted, count, any_speed=True, exclude=like)
