"""Where controls act, going by what they move, for rigs whose names say nothing."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Bools, Floats
from ..errors import FacewrightError
from ..geometry.rigid import squared_lengths
from ..geometry.sampling import triangle_areas
from .anatomy import EYE_WIDTH, MOUTH_CORNER_WIDTH, Anatomy, find_anatomy
from .face_rig import FaceRig
from .places import ANYWHERE, Place
from .rules import shape_weights
from .skin import find_skin

_FEWEST_VERTICES = 100
_USUAL_AXES = np.array([np.eye(3), [[1, 0, 0], [0, 0, 1], [0, -1, 0]]])  # Y up and Z up
_ENOUGH_CONTROLS = 40  # of each of three kinds, to find the face's frame
# In millimeters of a typical face, from the middle of the lips.
_HEAD_REACH, _CHIN_HEIGHT, _BEHIND_LIPS = 220.0, -32.0, -22.0
_ONE_SIDED = 0.75  # of the motion


def rough_anatomy(rig: FaceRig) -> Anatomy | None:
    """Return the face's frame, from only some controls of a large rig, or None if it is no face."""
    if len(rig.neutral.positions) < _FEWEST_VERTICES:
        return None
    count = len(rig.controls)
    if count > 3 * _ENOUGH_CONTROLS:
        peaks = [np.abs(delta).max() for delta in rig.deltas]
        largest = [r.control for s in np.argsort(peaks)[::-1] for r in rig.rules[s].ramps]
        spread = np.linspace(0, count - 1, _ENOUGH_CONTROLS).astype(int)
        kept = {*range(_ENOUGH_CONTROLS), *largest[:_ENOUGH_CONTROLS], *spread}
        controls = tuple(
            control if index in kept else replace(control, minimum=0.0, maximum=0.0)
            for index, control in enumerate(rig.controls)
        )
        rig = replace(rig, controls=controls)
    try:
        with np.errstate(all="ignore"):
            anatomy = find_anatomy(find_skin(rig))
    except (FacewrightError, np.linalg.LinAlgError, IndexError):  # the last: no skin to sample
        return None
    # With no lips or lids that part, the frame rests on the profile alone, which a snout misleads.
    is_guess = (anatomy.mouth_corner_width, anatomy.eye_width) == (MOUTH_CORNER_WIDTH, EYE_WIDTH)
    is_usual = ((_USUAL_AXES * anatomy.to_face.rotation).sum(axis=2) > 0.85).all(axis=1).any()
    is_finite = np.isfinite(anatomy.to_face.apply(np.zeros(3))).all()
    return anatomy if is_finite and (is_usual or not is_guess) else None


def places_by_motion(rig: FaceRig, anatomy: Anatomy, names: Sequence[str]) -> dict[str, Place]:
    """Return the place of each of these controls of the rig."""
    mesh = rig.neutral
    in_face = anatomy.to_face.apply(mesh.positions)
    chart = np.column_stack([anatomy.chart(mesh.positions), in_face[:, 2]])
    corner_areas = np.repeat(triangle_areas(mesh.positions, mesh.triangles), 3)
    areas = np.bincount(mesh.triangles.ravel(), corner_areas, len(chart)).astype(float)
    lower, upper = rig.limits
    strokes = np.diag(np.where(upper >= -lower, upper, lower))
    weights = shape_weights(rig.rules, strokes) - shape_weights(rig.rules, 0 * upper)
    rows = dict(zip(rig.control_names, weights.astype(np.float32), strict=True))
    places = {}
    for name in names:
        used = np.flatnonzero(rows[name])
        motion = np.tensordot(rows[name][used], rig.deltas[used], axes=1)
        places[name] = _place_of(np.sqrt(squared_lengths(motion)) * (areas > 0), chart, areas)
    return places


def _place_of(travel: Floats, chart: Floats, areas: Floats) -> Place:
    """Place a control by how far (V,) it moves vertices that are at `chart` (V, 3)."""
    if not travel.any():
        return ANYWHERE
    travel = travel / travel.max()
    across, up, forward = chart.T
    mass = areas * travel**2
    core = np.where(travel > 0.5, mass, 0)
    if np.average(np.linalg.norm(chart, axis=1), weights=core) > _HEAD_REACH:
        return Place("other", "body")
    if min(travel[up > 62].max(initial=0), travel[up < 12].max(initial=0)) > 0.5:
        return ANYWHERE  # a whole expression
    out, height, depth = (np.average(each, weights=core) for each in (np.abs(across), up, forward))
    leftward = mass[across > 0].sum() / mass.sum()
    side = "left" if leftward > _ONE_SIDED else "right" if leftward < 1 - _ONE_SIDED else ""

    def moves(zone: Bools, share: float) -> bool:
        return bool(travel[zone] @ areas[zone] > share * areas[zone].sum())

    # A sneer pulls the brow or the lip as far as the nose, but nothing else lifts its wings so.
    own_side = {"left": across, "right": -across}.get(side, np.abs(across))
    if moves((own_side > 8) & (own_side < 22) & (up > 25) & (up < 45) & (forward > -15), 0.4):
        return Place("nose", "nose")
    if height > 84:
        return Place("brows", "brows")
    if height > 58:
        return Place("eyes", "eye", side)
    if height > 24:
        return Place("nose", "nose") if out < 27 else Place("cheeks", "eye", side)
    if out > 42 and height > -15:
        return Place("cheeks", "mouth", side)
    chin = (up < _CHIN_HEIGHT) & (up > _CHIN_HEIGHT - 20) & (np.abs(across) < 25) & (forward > -40)
    is_tongue = depth < _BEHIND_LIPS and not side and out < 15
    return Place("jaw", "jaw") if moves(chin, 0.6) or is_tongue else Place("mouth", "mouth", side)
