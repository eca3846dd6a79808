"""The chin, the hinge that it swings about, and how much of each vertex is jaw."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Floats
from ...geometry.rigid import nearest_rotations
from ...signals import smoothstep
from .survey import Survey

_TYPICAL_HINGE = np.array([0.0, 30.0, -90.0])
_HINGE_REACH = 60.0  # a fitted hinge farther than this from the typical one is not believed


@dataclass(frozen=True, eq=False)
class Jaw:
    chin: int  # a vertex
    hinge: Floats  # (3,)
    weights: Floats  # (V,)


def find_jaw(survey: Survey) -> Jaw:
    rest, motion = survey.rest, survey.opening
    x, y, z = rest.T
    travel = np.linalg.norm(motion, axis=1)
    below = survey.on_skin & (y < -12) & (y > -90) & (z > -60)
    moving = below & (travel > 0.7 * travel[below].max())
    middle = moving & (np.abs(x) <= np.abs(x[moving]).min() + 3)
    chin = int(np.where(middle, z - y - np.abs(x), -np.inf).argmax())

    # Lower teeth show the bone's motion better than skin does.
    loose = [survey.pieces == piece for piece in np.unique(survey.pieces[~survey.on_skin])]
    carried = [
        own
        for own in loose
        if np.quantile(travel[own], 0.1) > 0.25 * travel[chin] and np.abs(x[own]).max() < 50
    ]
    bony = survey.on_skin & (np.linalg.norm(rest - rest[chin], axis=1) < 22)
    bony = np.any([bony, *carried], axis=0)
    before, after = rest[bony], (rest + motion)[bony]
    turn = nearest_rotations((after - after.mean(axis=0)).T @ (before - before.mean(axis=0)))
    shift = after.mean(axis=0) - turn @ before.mean(axis=0)
    hinge = np.array([0, *np.linalg.lstsq((np.eye(3) - turn)[1:, 1:], shift[1:], rcond=None)[0]])
    if np.linalg.norm(hinge - _TYPICAL_HINGE) > _HINGE_REACH:
        hinge = _TYPICAL_HINGE

    rigid = rest @ turn.T + shift - rest
    lengths = np.maximum((rigid**2).sum(axis=1), (0.35 * travel[chin]) ** 2)
    shares = (motion * rigid).sum(axis=1) / lengths
    shares = np.clip(shares / min(0.95 * shares[chin], 0.95), 0, 1)
    weights = shares * smoothstep(0.0, 0.04, shares)
    for own in carried:
        weights[own] = 1.0
    return Jaw(chin, hinge, weights)
