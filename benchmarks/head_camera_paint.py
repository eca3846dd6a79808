"""The simulated actor's surface. Each color channel is a monochrome make-up of its own.

Red is bare skin, green has the first day's dots and blue the second day's, so one render makes
the footage of all three.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import cKDTree

from ..core.arrays import Bools, Floats, Ints
from ..sample_scenes.head import TEXTURE_FILE, piece_polygons
from .head_camera_actor import DOT_RADIUS, Actor
from .reference_data import ict_arrays

_SIZE, _EYE_SIZE = 2048, 512
_PAINT = 0.13


@dataclass(frozen=True, eq=False)
class Surface:
    triangles: Ints  # (T, 3), in the rig's vertices
    uvs: Floats  # (T, 3, 2)
    texture: Floats  # (H, W, 3) sRGB from 0 to 1, bottom row first
    roughness: float


def surfaces(who: Actor, head: str) -> list[Surface]:
    """Return the parts of the head that a camera in front of it can see."""
    mesh = who.rig.neutral
    corners = type(mesh)(mesh.positions, mesh.polygon_sizes, np.arange(len(mesh.corner_vertices)))
    triangles, places = mesh.triangles, who.to_face.apply(mesh.positions)
    if head == "ict":
        uvs, first = ict_arrays()["corner_uvs"][corners.triangles], triangles[:, 0]
        parts = np.searchsorted(ict_arrays()["part_starts"], first, side="right") - 1
        skin, lining, teeth = parts <= 1, np.isin(parts, (2, 5)), parts == 6
        sockets = np.isin(parts, (3, 4))
        mapped = skin & (uvs[..., 0] < 1).all(axis=1)
    else:
        assert mesh.corner_uvs is not None
        uvs, polygons = mesh.corner_uvs[corners.triangles], np.arange(len(triangles)) // 2
        skin, sockets, teeth, lining = (
            np.isin(polygons, piece_polygons(*pieces))
            for pieces in (
                ("head", "neck"),
                ("sockets",),
                ("upper teeth", "lower teeth"),
                ("lining", "upper gum", "lower gum", "tongue"),
            )
        )
        mapped = skin
    _, height, depth = places[triangles].mean(axis=1).T
    face = mapped & (depth > -85) & (height > -80) & (height < 150)
    low, high = uvs[face].min(axis=(0, 1)), uvs[face].max(axis=(0, 1))
    face_uvs = (uvs[face] - low) / (high - low)
    texels = _texel_places(mesh.positions[triangles[face]], face_uvs)
    tone = _ict_tone(who, texels) if head == "ict" else _sample_tone(low, high)

    def plain(chosen: Bools, gray: float, roughness: float) -> Surface:
        return Surface(triangles[chosen], uvs[chosen], np.full((2, 2, 3), gray), roughness)

    found = [
        Surface(triangles[face], face_uvs, _made_up(who, texels, tone), 0.6),
        plain(skin & ~face & (depth > -130), 0.66, 0.7),
        plain(sockets, 0.45, 0.4),
        plain(lining, 0.16, 0.6),
        plain(teeth & (depth > -40), 0.72, 0.3),
    ]
    for ball, center in zip(who.eyeballs, who.eye_centers, strict=True):
        own = triangles[np.isin(triangles[:, 0], ball)]
        flat = ((mesh.positions[own] - center) @ who.axes[:2].T) / 0.032 + 0.5
        # An infrared camera sees a light iris; the sample head has a dark one, as in daylight.
        found.append(Surface(own, flat, _eye(0.42 if head == "ict" else 0.22), 0.12))
    return found


def _texel_places(corners: Floats, uvs: Floats) -> Floats:
    """Return each texel's place (H, W, 3) on the neutral; those between islands are far away."""
    pixels, owners = uvs * _SIZE - 0.5, np.full((_SIZE, _SIZE), -1, np.int32)
    for index, triangle in enumerate(np.round(pixels * 16).astype(np.int32)):
        cv2.fillConvexPoly(owners, triangle, (index,), shift=4)
    maps = np.linalg.pinv(np.dstack([pixels, np.ones(pixels.shape[:2])])) @ corners
    rows, columns = np.nonzero(owners >= 0)
    own = maps.astype(np.float32)[owners[rows, columns]]
    places = np.ones((_SIZE, _SIZE, 3), np.float32)
    places[rows, columns] = own[:, 0] * columns[:, None] + own[:, 1] * rows[:, None] + own[:, 2]
    return places


def _noise(seed: int, blur: float) -> Floats:
    white = np.random.default_rng(seed).standard_normal((_SIZE, _SIZE), np.float32)
    smooth = cv2.GaussianBlur(white, (0, 0), blur)
    return np.asarray(smooth / smooth.std())


def _nearness(texels: Floats, points: Floats, inner: float, outer: float) -> Floats:
    """Return 1 for texels within `inner` of a point, falling to 0 at `outer`."""
    near = ((texels > points.min(axis=0) - outer) & (texels < points.max(axis=0) + outer)).all(2)
    distances = np.full(near.shape, np.inf, np.float32)
    distances[near] = cKDTree(points).query(texels[near], distance_upper_bound=outer)[0]
    return np.clip((outer - distances) / (outer - inner), 0, 1)


def _sample_tone(low: Floats, high: Floats) -> Floats:
    gray = np.asarray(cv2.imread(str(TEXTURE_FILE), cv2.IMREAD_GRAYSCALE))[::-1] / np.float32(255)
    u, v = (low + (np.arange(_SIZE)[:, None] + 0.5) / _SIZE * (high - low)).T * len(gray) - 0.5
    across, up = np.meshgrid(u.astype(np.float32), v.astype(np.float32))
    return np.asarray(cv2.remap(gray, across, up, cv2.INTER_LINEAR))


def _ict_tone(who: Actor, texels: Floats) -> Floats:
    """Return skin with brows, lash lines and lips drawn through the head's own landmarks."""
    marks = who.rig.neutral.positions[ict_arrays()["landmarks68"]]

    def line(*indices: int) -> Floats:
        ends = marks[list(indices)]
        return np.linspace(ends[:-1], ends[1:], 20).reshape(-1, 3)

    tone = np.full((_SIZE, _SIZE), 0.68, np.float32)
    brows = np.vstack([line(*range(17, 22)), line(*range(22, 27))])
    tone *= 1 - _nearness(texels, brows, 0.0015, 0.0045) * np.clip(0.5 + 0.15 * _noise(5, 2), 0, 1)
    tone *= 1 - 0.65 * _nearness(
        texels, np.vstack([line(36, 37, 38, 39), line(42, 43, 44, 45)]), 0.0008, 0.002
    )
    tone *= 1 - 0.25 * _nearness(
        texels, np.vstack([line(39, 40, 41, 36), line(45, 46, 47, 42)]), 0.0005, 0.0015
    )
    lips = (line(*range(48, 60), 48) + line(60, 61, 61, 62, 63, 63, 64, 65, 65, 66, 67, 67, 60)) / 2
    return np.asarray(tone * (1 - 0.2 * _nearness(texels, lips, 0.0035, 0.0052)))


def _made_up(who: Actor, texels: Floats, tone: Floats) -> Floats:
    """Add pores, mottling and faint freckles, then each day's dots."""
    freckles = np.clip(_noise(3, 5) - 2.2, 0, 1)
    skin = tone * (1 + 0.035 * _noise(1, 2.5) + 0.02 * _noise(2, 9) - 0.2 * freckles)
    days = [skin]
    for dots in who.dots:
        places = dots.sample(who.rig.neutral.positions)
        cover = _nearness(texels, places, DOT_RADIUS - 0.00015, DOT_RADIUS + 0.00015)
        days.append(skin + cover * (_PAINT - skin))
    return np.dstack(days)


def _eye(iris_gray: float) -> Floats:
    x, y = np.meshgrid(*[((np.arange(_EYE_SIZE) + 0.5) / _EYE_SIZE - 0.5) * 32] * 2)
    radius, spokes = np.hypot(x, y), np.linspace(-np.pi, np.pi, 120)
    fibers = np.interp(np.arctan2(y, x), spokes, np.random.default_rng(4).uniform(0.8, 1.2, 120))
    levels = (0.04, iris_gray, iris_gray, 0.7 * iris_gray, 0.86, 0.72)
    gray = np.interp(radius, (1.9, 2.2, 4.9, 5.6, 6.2, 15), levels)
    return np.dstack([gray * np.where((radius > 2.2) & (radius < 5.3), fibers, 1)] * 3)
