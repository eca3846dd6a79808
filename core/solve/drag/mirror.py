"""Which control is each control's mirror image."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Floats, Ints
from ...errors import FacewrightError
from ...rig.face_rig import FaceRig
from ...rig.names import opposed_by_name
from ...rig.rules import shape_weights
from ...rig.sides import swap_sides
from ...rig.symmetry import find_symmetry

_PROBES = 4000
_ALIKE = 0.7  # one less the squared difference of two motions, over their mean square
_ASIDE = 0.7  # of a control's longest motion
_OPPOSED = -0.5  # the same measure between a sideways control and its own image


@dataclass(frozen=True, eq=False)
class Mirror:
    """Changing control `c` by one looks, in a mirror, like changing `partners[c]` by `signs[c]`.

    A control that goes sideways, such as `jawLeft`, is its own partner with a negative sign.
    """

    partners: Ints  # (C,)
    signs: Floats  # (C,)
    normal: Floats | None  # (3,) of the mirror plane, if the mesh has one
    across: Floats | None  # (V,): distance from the center line


def find_mirror(rig: FaceRig) -> Mirror:
    """Pair the controls by their names, and the remaining ones by their mirrored motion."""
    names, count = rig.control_names, len(rig.controls)
    index = {name: control for control, name in enumerate(names)}
    partners = np.array([index.get(swap_sides(name), index[name]) for name in names])
    own = np.arange(count)
    partners = np.where(partners[partners] == own, partners, own)
    signs = np.ones(count)
    try:
        symmetry = find_symmetry(rig.neutral, rig.name)
    except FacewrightError:
        if (partners == own).all():
            raise
        sideways = [c for a, b in opposed_by_name(names) if partners[a] == b for c in (a, b)]
        partners[sideways], signs[sideways] = sideways, -1
        return Mirror(partners, signs, None, None)

    probes = np.sort(np.random.default_rng(0).permutation(len(symmetry.across))[:_PROBES])
    lower, upper = rig.limits
    weights = shape_weights(rig.rules, np.vstack([np.diag(upper), np.diag(lower), 0 * upper]))
    weights = (weights[:-1] - weights[-1]).astype(np.float32)
    images = symmetry.counterparts[probes].sample(rig.deltas)
    images -= 2 * (images @ symmetry.normal)[..., None] * symmetry.normal
    # Row c is control c at its upper limit, and row C + c at its lower limit.
    strokes = weights @ rig.deltas[:, probes].reshape(len(rig.deltas), -1)
    mirrored = weights @ images.reshape(len(images), -1).astype(np.float32)
    squares = np.square(strokes).sum(axis=1), np.square(mirrored).sum(axis=1)
    alike = 2 * (strokes @ mirrored.T) / (squares[0][:, None] + squares[1] + 1e-30)
    (up_up, up_down), (down_up, down_down) = alike.reshape(2, count, 2, count).swapaxes(1, 2)
    same, reverse = np.maximum(up_up, down_down), np.maximum(up_down, down_up)

    score = np.maximum(same, reverse)
    score = (score + score.T) / 2
    waiting = partners == own
    candidates = np.argwhere(np.triu(score > _ALIKE))
    for first, second in candidates[np.argsort(-score[tuple(candidates.T)], kind="stable")]:
        if waiting[first] and waiting[second]:
            partners[first], partners[second] = second, first
            waiting[[first, second]] = False
    turned = reverse[own, partners] > np.maximum(same[own, partners], _ALIKE / 2)
    signs[turned | turned[partners]] = -1

    lateral = np.where(upper > 0, np.diag(up_up), np.diag(down_down)) < _OPPOSED
    # One that also drops or juts is less plainly opposed, but carries the center line aside.
    moves = strokes[:count].reshape(count, -1, 3)
    out = np.abs(symmetry.across[probes])
    center = moves[:, out <= np.quantile(out, 0.08)]
    aside = np.abs(center @ symmetry.normal)
    far = aside.max(axis=1) > _ASIDE * np.linalg.norm(moves, axis=2).max(axis=1)
    mostly = np.square(aside).sum(axis=1) > np.square(center).sum(axis=(1, 2)) / 2
    lateral |= far & mostly & (np.diag(up_up) < -0.1)
    for first, second in opposed_by_name(names):
        if partners[first] == second and np.diag(up_up)[[first, second]].max() < -0.1:
            lateral[first] = True
    held = np.flatnonzero(lateral | lateral[partners])
    partners[held], signs[held] = held, -1
    return Mirror(partners, signs, symmetry.normal, symmetry.across)
