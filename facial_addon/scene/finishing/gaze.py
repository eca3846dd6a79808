"""An eyeball's center and gaze in a node graph, whatever turns it: shapes, a bone or its object."""

from typing import NamedTuple

import numpy as np
from bpy.types import Object

from ....core.arrays import Floats
from ....core.geometry.vectors import unit
from ....core.rig.finishing.eyes import Eyeball, find_eyeballs
from ....core.rig.finishing.survey import Triad, affine_weights, spread
from ..node_building import Frame, Graph, Value
from .head import Head

TURN = "facewright_turn_{}"  # for each eye: what the look-at target adds to its direction
INFLUENCE = "facewright_influence"


class Eye(NamedTuple):
    ball: Eyeball
    holder: Object
    axis: Floats  # the way it looked when it was surveyed
    neutral: Floats  # the way it looks when the face is at rest


def find_eyes(head: Head) -> list[Eye]:
    """Return the left and the right eye. Call it while the head is held at rest."""
    eyes, ahead = [], head.survey.axes[2]
    for ball in find_eyeballs(head.survey):
        holder = head.holder(ball.probes, "halves of an eyeball")
        axis = ahead if ball.axis is None else ball.axis
        # An eye that is an object has no rest pose, and may be looking anywhere just now.
        alone = ball.members[head.span(holder)].all()
        if alone and ball.axis is None:
            to_world = head.in_world(np.eye(3)) - head.in_world(np.zeros(3))
            own = unit((to_world @ np.array(holder.matrix_world)[:3, :3]).T)
            nearest = own[np.abs(own @ ahead).argmax()]
            axis = nearest * np.sign(nearest @ ahead)
        turned = alone and (holder.animation_data or holder.constraints or axis @ ahead < 0.99)
        eyes.append(Eye(ball, holder, axis, ahead if turned else axis))
    return eyes


def read_gaze(graph: Graph, head: Head, part: Object, eye: Eye) -> tuple[Value, Value]:
    """Return the eye's center and direction, from those of its vertices that the part has."""
    ball, rest, first = eye.ball, head.survey.rest, head.span(part).start
    own = np.flatnonzero(ball.members & head.mask(part))
    probes = ball.probes if part == eye.holder else spread(rest, own, len(ball.probes))
    extents = np.linalg.svd(rest[probes] - rest[probes].mean(axis=0), compute_uv=False)
    if extents[-1] < 0.05 * extents[0]:  # a flat iris
        frame = Frame(graph, Triad.among(rest, own), first)
        return frame.place(ball.center), frame.direction(eye.axis)
    # Blended shapes squash a ball a little as they turn it, which a mix of its vertices follows.
    points = [graph.vertex(each - first) for each in probes]
    center = affine_weights(rest[probes], ball.center)
    pupil = affine_weights(rest[probes], ball.center + ball.radius * eye.axis)
    return graph.mix(points, center), graph.mix(points, pupil - center).unit()
