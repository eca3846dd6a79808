"""Where a face's axes, mouth, nose and eyes are, found without the names of its shapes."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import Bools, Floats
from ..geometry.rigid import Similarity
from .skin import Skin

# A typical adult, in millimeters above the line of the lips or out from the midline.
NOSE_TIP_HEIGHT, EYE_HEIGHT = 33.0, 70.0
MOUTH_CORNER_WIDTH, EYE_WIDTH = 25.0, 32.0


_CHEEK_WIDTH = 67.0
# Its profile, in the face's frame. The upper lid's edge lies a little above the pupil.
_MOUTH, _NOSE = np.zeros(3), np.array([0, NOSE_TIP_HEIGHT, 17])
_RIDGE, _LID = np.array([0, 48, 9.0]), np.array([0, 74, -14.0])


@dataclass(frozen=True, eq=False)
class Anatomy:
    """A face's own frame: X to its left, Y up, Z forward, from the middle of the lips.

    The frame's unit is a millimeter of a face scaled to human size.
    """

    to_face: Similarity
    nose_tip_height: float
    mouth_corner_width: float
    eye_width: float

    def chart(self, positions: Floats) -> Floats:
        """Return where rig positions (N, 3) would be (N, 2) on the front of a typical face."""
        x, y, _ = self.to_face.apply(positions).T
        far = 1000.0
        height = np.interp(
            y,
            [-far, 0, self.nose_tip_height, EYE_HEIGHT, far],
            [-far, 0, NOSE_TIP_HEIGHT, EYE_HEIGHT, far],
        )
        widths = [MOUTH_CORNER_WIDTH / self.mouth_corner_width, EYE_WIDTH / self.eye_width]
        return np.column_stack([x * np.interp(y, [0, EYE_HEIGHT], widths), height])


_FOUND: WeakKeyDictionary[Skin, Anatomy] = WeakKeyDictionary()


def find_anatomy(skin: Skin) -> Anatomy:
    """Return the face's frame. Features that the shapes do not reveal get typical places."""
    if skin not in _FOUND:
        _FOUND[skin] = _measure_anatomy(skin)
    return _FOUND[skin]


def _measure_anatomy(skin: Skin) -> Anatomy:
    left, offset = mirror_plane(skin, skin.positions[skin.moving].mean(axis=0))
    across = skin.positions @ left - offset
    flat = skin.positions - across[:, None] * left  # as seen from the side
    nose, ridge = _nose(skin, left, across)

    def around(nose: Floats) -> tuple[float, Floats]:
        """Return the face's millimeter, and how far its samples part in that unit."""
        distances = np.linalg.norm(flat - nose, axis=1)
        # A cone around the nose takes in the cheeks, but neither ears nor shoulders.
        cheeks = distances < 1.2 * np.abs(across)
        unit = (
            float(np.quantile(np.abs(across[cheeks if cheeks.any() else ...]), 0.95)) / _CHEEK_WIDTH
        )
        return unit, _parting(skin, (distances < 90 * unit) & (np.abs(across) < 60 * unit)) / unit

    unit, parting = around(nose)
    lips = _tearing(parting, np.abs(across) < 5 * unit, least=6)
    mouth = np.median(flat[lips], axis=0) if lips.any() else None
    if (
        mouth is not None
        and (better := _believable_nose(skin, left, mouth, nose, unit)) is not nose
    ):
        nose, (unit, parting) = better, around(better)
    upward = nose - mouth if mouth is not None else ridge - nose
    upward /= np.linalg.norm(upward)
    above = (flat - nose) @ upward > (0 if mouth is not None else 25) * unit
    lids = _tearing(parting, above & (np.abs(across) > 12 * unit), least=2.5)
    eye = np.median(flat[lids], axis=0) if lids.any() else None

    if mouth is not None and eye is not None:
        to_face = _frame(left, skin.front, (mouth, _MOUTH), (eye, _LID))
    elif mouth is not None:
        to_face = _frame(left, skin.front, (mouth, _MOUTH), (nose, _NOSE), 1 / unit)
    elif eye is not None:
        to_face = _frame(left, skin.front, (nose, _NOSE), (eye, _LID), 1 / unit)
    else:
        to_face = _frame(left, skin.front, (nose, _NOSE), (ridge, _RIDGE), 1 / unit)

    x, y, _ = to_face.apply(skin.positions).T
    corner = MOUTH_CORNER_WIDTH
    if lips.any():
        seam = (np.abs(y) < 12) & (parting > 0.25 * np.median(parting[lips]))
        corner = float(np.quantile(np.abs(x[seam | lips]), 0.98))
    eye_width = float(np.median(np.abs(x[lids]))) if lids.any() else EYE_WIDTH
    return Anatomy(
        to_face,
        float(np.clip(to_face.apply(nose)[1], 18, 52)),
        float(np.clip(corner, 15, 45)),
        float(np.clip(eye_width, 20, 55)),
    )


def _frame(
    left: Floats,
    front: Floats,
    lower: tuple[Floats, Floats],
    upper: tuple[Floats, Floats],
    scale: float | None = None,
) -> Similarity:
    """Return the frame that takes two points of the profile to their typical places."""
    rise, typical = upper[0] - lower[0], upper[1] - lower[1]
    scale = scale or float(np.linalg.norm(typical) / np.linalg.norm(rise))
    rise, typical = rise / np.linalg.norm(rise), typical / np.linalg.norm(typical)
    left = left * np.sign(np.cross(left, rise) @ front)
    here = np.array([left, rise, np.cross(left, rise)])
    there = np.array([[1, 0, 0], typical, np.cross([1, 0, 0], typical)])
    rotation = there.T @ here
    return Similarity(rotation, lower[1] - scale * rotation @ lower[0], scale)


def _nose(skin: Skin, left: Floats, across: Floats) -> tuple[Floats, Floats]:
    """Return the nose's tip and its ridge, which is the profile with the most air beside it."""
    size = float(np.median(np.abs(across)))  # about 5 cm on an adult
    midline = np.argsort(np.abs(across))[: max(len(across) // 40, 3)]
    profile = skin.positions[midline] - across[midline, None] * left
    air = sum(skin.tree.query(profile + side * 0.55 * size * left)[0] for side in (-1, 1))
    ridge = profile[air >= 0.95 * np.max(air)].mean(axis=0)
    front = skin.normals[np.linalg.norm(skin.positions - ridge, axis=1) < 1.2 * size].sum(axis=0)
    reach = np.where(np.linalg.norm(profile - ridge, axis=1) < 0.8 * size, profile @ front, -np.inf)
    tip = profile[np.argsort(reach)[-5:]].mean(axis=0)
    return tip, ridge if (ridge != tip).any() else tip + 0.1 * size * np.cross(skin.front, left)


def _believable_nose(skin: Skin, left: Floats, mouth: Floats, nose: Floats, unit: float) -> Floats:
    """Return the nose, or a typical one for a stylized face on which the chin stands out more."""
    near = np.linalg.norm(skin.positions - mouth, axis=1) < 35 * unit
    front = skin.normals[near].sum(axis=0)
    up = np.cross(front, left)
    # The jaw is on the side of the lips that travels farther.
    travel = np.linalg.norm(skin.strokes[near], axis=1).max(axis=1)
    up *= -np.sign((travel - travel.mean()) @ (skin.positions[near] @ up)) / np.linalg.norm(up)
    if 15 < (nose - mouth) @ up / unit < 55:
        return nose
    ahead = front - left * (front @ left)
    typical: Floats = mouth + unit * (_NOSE[1] * up + _NOSE[2] * ahead / np.linalg.norm(ahead))
    return typical


def _tearing(parting: Floats, zone: Bools, least: float) -> Bools:
    """Return the zone's samples that part the most, or none if it parts less than `least`."""
    zone = zone & (parting > 0)
    most = np.quantile(parting[zone], 0.995) if zone.any() else 0.0
    return np.asarray(zone & (parting >= 0.55 * most) & (most >= least))


def mirror_plane(skin: Skin, center: Floats) -> tuple[Floats, float]:
    """Return the unit normal and offset of the plane that best mirrors the skin onto itself."""
    moving = skin.positions[skin.moving]
    probes = moving[:: max(len(moving) // 300, 1)]
    across = np.linalg.svd(skin.front[None])[2][1:]
    fits = []
    for angle in np.arange(6) * np.pi / 6:
        normal = np.array([np.cos(angle), np.sin(angle)]) @ across
        fits.append(_refine_mirror(skin, probes[::3], normal, float(center @ normal), 6))
    _, normal, offset = min(fits, key=lambda fit: fit[0])
    return _refine_mirror(skin, probes, normal, offset, 8)[1:]


def _refine_mirror(
    skin: Skin, probes: Floats, normal: Floats, offset: float, rounds: int
) -> tuple[float, Floats, float]:
    for _ in range(rounds):
        heights = probes @ normal - offset
        mirrored = probes - 2 * heights[:, None] * normal
        nearest = skin.nearest(mirrored)
        normals = skin.normals[nearest]
        errors = np.einsum("nd,nd->n", mirrored - skin.positions[nearest], normals)
        tilts = np.linalg.svd(normal[None])[2][1:]
        along = (normals @ normal)[:, None]
        by_tilt = -2 * (along * (probes @ tilts.T) + heights[:, None] * (normals @ tilts.T))
        step = np.linalg.lstsq(np.hstack([by_tilt, 2 * along]), -errors, rcond=None)[0]
        normal = normal + step[:2] @ tilts
        length = np.linalg.norm(normal)
        normal, offset = normal / length, float((offset + step[2]) / length)
    return float(np.linalg.norm(mirrored - skin.positions[nearest], axis=1).mean()), normal, offset


def _parting(skin: Skin, zone: Bools) -> Floats:
    """Return how far (N,) any stroke tears the zone's samples from their neighbors."""
    samples = np.flatnonzero(zone)
    if not len(samples):
        return np.zeros(len(zone))
    positions, strokes = skin.positions[samples], skin.strokes[samples]
    neighbors = cKDTree(positions).query(positions, k=[6, 11, 16, 21])[1] % len(samples)
    parting = np.zeros(len(skin.positions))
    for neighbor in neighbors.T:
        difference = strokes - strokes[neighbor]
        apart = np.sqrt(np.einsum("ndk,ndk->nk", difference, difference).max(axis=1))
        parting[samples] = np.maximum(parting[samples], apart)
    return parting
