"""Where a face's axes, mouth, nose and eyes are, found without the names of its shapes."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import Floats
from ..geometry.rigid import Similarity, rotation_matrices
from .skin import Skin

# A typical adult, in millimeters above the line of the lips or out from the midline.
NOSE_TIP_HEIGHT, EYE_HEIGHT = 33.0, 70.0
MOUTH_CORNER_WIDTH, EYE_WIDTH = 25.0, 32.0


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


def find_anatomy(skin: Skin) -> Anatomy:
    """Return the face's frame. Features that the shapes do not reveal get typical places."""
    moving = skin.positions[skin.moving]
    center = moving.mean(axis=0)
    size = float(np.sqrt(moving.var(axis=0).sum()))
    left, offset = mirror_plane(skin, center)
    center = center + left * (offset - center @ left)
    front = skin.front - left * (skin.front @ left)
    front /= np.linalg.norm(front)
    axes = np.array([left, np.cross(front, left), front])

    parting = _parting(skin)
    local = (skin.positions - center) @ axes.T
    on_midline = (np.abs(local[:, 0]) < 0.08 * size) & (skin.normals @ front > 0)
    if not on_midline.any():
        on_midline[:] = True
    lips = on_midline & (parting >= 0.6 * parting[on_midline].max())
    mouth = np.median(local[lips], axis=0) * [0, 1, 1]
    local -= mouth
    center = center + mouth @ axes
    if _is_upside_down(local, skin, size):
        axes[:2] *= -1
        local[:, :2] *= -1

    eye = _eye(local, skin, parting, size)
    # Stand the face up: on a level head the eyes lie about 12 degrees behind the lips.
    pitch = np.clip(np.arctan2(-eye[2], eye[1]) - np.radians(12), -0.5, 0.5)
    turn = rotation_matrices(np.array([pitch, 0, 0]))
    scale = EYE_HEIGHT / float((turn @ eye)[1])
    to_face = Similarity(turn @ axes, -scale * turn @ axes @ center, scale)

    x, y, z = to_face.apply(skin.positions).T
    ridge = (np.abs(x) < 5) & (y > 18) & (y < 52)
    nose = float(np.median(y[ridge & (z > z[ridge].max() - 1)])) if ridge.any() else NOSE_TIP_HEIGHT
    seam = (np.abs(y) < 12) & (parting > 0.25 * np.median(parting[lips]))
    corner = float(np.quantile(np.abs(x[seam]), 0.98)) if seam.any() else MOUTH_CORNER_WIDTH
    return Anatomy(
        to_face, nose, float(np.clip(corner, 15, 45)), float(np.clip(scale * eye[0], 20, 55))
    )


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


def _parting(skin: Skin) -> Floats:
    """Return how far (N,) any stroke tears each sample from its neighbors: lips and lids."""
    samples = np.flatnonzero(skin.moving)
    positions, strokes = skin.positions[samples], skin.strokes[samples]
    neighbors = cKDTree(positions).query(positions, k=[6, 11, 16, 21])[1] % len(samples)
    parting = np.zeros(len(skin.positions))
    for neighbor in neighbors.T:
        difference = strokes - strokes[neighbor]
        apart = np.sqrt(np.einsum("ndk,ndk->nk", difference, difference).max(axis=1))
        parting[samples] = np.maximum(parting[samples], apart)
    return parting


def _is_upside_down(local: Floats, skin: Skin, size: float) -> bool:
    """The jaw is on the side of the lips that travels farther."""
    near = np.linalg.norm(local, axis=1) < 0.6 * size
    travel = np.linalg.norm(skin.strokes[near], axis=1).max(axis=1)
    above = local[near, 1] > 0
    return bool(above.any() and not above.all() and travel[above].mean() > travel[~above].mean())


def _eye(local: Floats, skin: Skin, parting: Floats, size: float) -> Floats:
    """Return the middle of the left eye's opening, from where the lids slide."""
    zone = (local[:, 1] > 0.6 * size) & (np.abs(local[:, 0]) > 0.15 * size)
    if not zone.any() or parting[zone].max() < 0.02 * size:
        return np.array([0.5, 1.1, -0.23]) * size
    lids = zone & (parting > 0.5 * np.quantile(parting[zone], 0.998))
    places = np.column_stack([np.abs(local[lids, 0]), local[lids, 1:]])
    # The upper lid's edge parts the most, and it lies a little above the pupil.
    eye: Floats = np.median(places, axis=0) * [1, 0.94, 1]
    return eye
