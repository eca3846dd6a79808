"""The face units fitted to this head, and our own in-betweens and combinations.

A shape's name gives its rule: `a_50` is an in-between, `a_b` a product and `a_b_min` a minimum.
"""

import numpy as np
from scipy.sparse import coo_matrix
from scipy.spatial.transform import Rotation

from facewright.core.arrays import Floats

from . import lids
from .anatomy import MM, rigid_motion
from .assembly import Head


def fitted_units(head: Head) -> dict[str, Floats]:
    """Return the 52 face units, with lids that meet and a lining that clears our teeth."""
    units = dict(head.mesh.deltas)
    for side in lids.SIDES:
        units[f"eyeBlink{side}"] = lids.fitted_blink(head, side)
        for name in (f"mouthSmile{side}", f"mouthDimple{side}", f"mouth{side}"):
            units[name] = units[name] + _off_teeth(head, units[name])
    return units


def correctives(head: Head, units: dict[str, Floats]) -> dict[str, Floats]:
    jaw = units["jawOpen"]
    # How fully each vertex rides on the jaw: 1 on the chin and lower lip, 0 on the skull.
    teeth = head.vertices("lower teeth")
    rotation, translation = rigid_motion(head.mesh.positions[teeth], jaw[teeth])
    rigid = head.mesh.positions @ rotation.T + translation - head.mesh.positions
    on_jaw = (np.sum(jaw * rigid, axis=1) / np.sum(rigid**2, axis=1)).clip(0, 1)[:, None]
    # A point that turns through an angle leaves its chord by tan(angle / 4) of half the chord.
    turn = Rotation.from_matrix(rotation).as_rotvec()
    angle = np.linalg.norm(turn)
    shapes = {"jawOpen_50": np.cross(jaw, turn / angle) * np.tan(angle / 4) / 2}

    for side in lids.SIDES:
        blink, squint, cheek = f"eyeBlink{side}", f"eyeSquint{side}", f"cheekSquint{side}"
        shapes[f"{blink}_50"] = lids.half_blink_arc(head, side, units[blink])
        for other in (squint, f"eyeLookDown{side}", f"eyeLookUp{side}", f"eyeWide{side}"):
            shapes[f"{blink}_{other}"] = lids.held_shut(head, side, units[blink], units[other])
        # Both raise the lower lid, and together they fold it.
        both = units[cheek] + units[squint]
        eased = _relaxed(head, both, 4) - both - 0.3 * units[squint]
        shapes[f"{cheek}_{squint}_min"] = eased + lids.off_eyeball(head, side, both + eased)

        smile, dimple = f"mouthSmile{side}", f"mouthDimple{side}"
        # On an open jaw the smile would haul the lower lip up into a V, over the teeth.
        shapes[f"jawOpen_{smile}"] = -on_jaw * units[smile] * [0.0, 0.25, 0.9]
        shapes[f"{smile}_{dimple}_min"] = -0.65 * units[dimple]  # one corner, pulled back twice

    for rounding in ("mouthPucker", "mouthFunnel"):
        # Lips that are stretched over an open jaw cannot bunch, or they come to a point.
        lips = units[rounding]
        shapes[f"jawOpen_{rounding}"] = (1 - 0.6 * on_jaw) * _relaxed(head, lips, 6) - lips
    shapes["mouthFunnel_mouthPucker_min"] = -0.4 * (units["mouthFunnel"] + units["mouthPucker"])
    return shapes


def _relaxed(head: Head, delta: Floats, rounds: int) -> Floats:
    """Return the delta averaged over neighboring vertices, to take creases out of it."""
    quads = head.mesh.quads
    edges = coo_matrix((np.ones(quads.size), (quads.ravel(), np.roll(quads, 1, axis=1).ravel())))
    edges = (edges + edges.T).tocsr()
    for _ in range(rounds):
        delta = (delta + edges @ delta / np.asarray(edges.sum(axis=1))) / 2
    return delta


def _off_teeth(head: Head, delta: Floats) -> Floats:
    """Return the push that keeps the mouth's lining, moved by `delta`, outside the teeth."""
    teeth = head.mesh.positions[head.vertices("upper teeth")]
    hub = np.array([0.0, teeth[:, 1].max()])

    def polar(points: Floats) -> tuple[Floats, Floats]:
        across, back = (points[:, :2] - hub).T
        return np.arctan2(np.abs(across), -back), np.hypot(across, back)

    angles, radii = polar(teeth)
    steps = np.linspace(0, np.pi / 2, 16)
    arch = [radii[np.abs(angles - step) < 0.12].max() for step in steps]
    lining = head.vertices("lining")
    rest = head.mesh.positions[lining]
    moved = rest + delta[lining]
    (rest_angle, rest_radius), (angle, radius) = polar(rest), polar(moved)
    clearance = np.minimum(rest_radius - np.interp(rest_angle, steps, arch), 1.2 * MM)
    shortfall = np.maximum(np.interp(angle, steps, arch) + clearance - radius, 0) * (clearance > 0)
    push = np.zeros_like(delta)
    push[lining, :2] = (moved[:, :2] - hub) * (shortfall / radius)[:, None]
    return push
