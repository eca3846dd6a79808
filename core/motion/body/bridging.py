"""The one way in which every transition of a body is made, and its usual rival."""

import numpy as np

from ...arrays import Floats
from ...geometry.vectors import unit
from ..transitions.settings import RATE
from .features import KNOTS, plain_blend
from .model import BodyModel, aligned, ends_between, guide_path
from .planting import plant_feet, raise_root
from .poses import ROOT, Body, placed_at, quaternions_of, rows_at, seen_from, with_quaternions
from .rotations import slerp


def bridge(
    model: BodyModel | None,
    body: Body,
    lead: Floats,
    tail: Floats,
    times: Floats,
    path: Floats | None = None,
    exact: bool = True,
    floor: float = -np.inf,
) -> tuple[Floats, Floats | None]:
    """Return poses (N, S, D) at evenly spaced times (S,), and contacts (N, S, K) if it knows them.

    `lead` and `tail` are as for `ends_between`. The root follows `path` (N, S, 4) if there is one,
    with the model's sway and bounce added unless it is `exact`.
    Without a model that covers the duration, joints ease from one velocity to the other.
    """
    origin, shares = lead[:, 1:, :ROOT], times / times[-1]
    ends = ends_between(seen_from(lead, origin), seen_from(tail, origin), float(times[-1]))
    ends = aligned(ends, model.mean if model else quaternions_of(ends.start))
    poses, contacts = plain_blend(ends, shares), None
    poses[..., :ROOT] = guide_path(ends, shares) if path is None else seen_from(path, origin)
    if model and model.covers(float(times[-1])):
        knots = rows_at(np.eye(len(times)), KNOTS * (len(times) - 1)) @ poses[..., :ROOT]
        kept = np.full(len(poses), float(exact and path is not None))
        detours, contacts = model.plan(ends, knots, kept, shares)
        poses += detours
    poses = placed_at(with_quaternions(poses, unit(quaternions_of(poses))), origin)
    if contacts is not None:
        poses = plant_feet(body, poses, contacts, 1 / float(times[1]), floor)
        if path is None or not exact:
            poses = raise_root(body, poses, 1 / float(times[1]), floor)
    return poses, contacts


def spherical(lead: Floats, tail: Floats, times: Floats, path: Floats | None = None) -> Floats:
    """Return poses whose joints turn steadily along the shortest arc, on the same root path."""
    shares, ends = times / times[-1], ends_between(lead, tail, float(times[-1]))
    start, target = (quaternions_of(each)[:, None] for each in (ends.start, ends.target))
    joints = slerp(start, target, shares[:, None, None]).reshape(len(lead), len(times), -1)
    return np.concatenate([guide_path(ends, shares) if path is None else path, joints], axis=-1)


def landing_place(lead: Floats, tail: Floats, duration: float) -> Floats:
    """Return the root (N, 4) at which a tail from another take would follow on from the lead."""
    leaving = -seen_from(lead[:, 0, :ROOT], lead[:, 1, :ROOT])
    landing = seen_from(tail[:, 1, :ROOT], tail[:, 0, :ROOT])
    travel = (leaving + landing) / 2 * RATE * duration
    travel[:, 2:] = 0
    place = placed_at(travel, lead[:, 1, :ROOT])
    place[:, 2] = tail[:, 0, 2]
    return place
