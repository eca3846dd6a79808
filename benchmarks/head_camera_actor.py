"""The simulated actors of the head-camera shoot: their eyes, dots and performances."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

from ..core.arrays import Floats, Ints
from ..core.geometry.rigid import Similarity
from ..core.geometry.surface_points import SurfacePoints
from ..core.geometry.vectors import farthest_first
from ..core.rig.anatomy import find_anatomy
from ..core.rig.face_rig import FaceRig
from ..core.rig.finishing.eyes import fit_sphere
from ..core.rig.skin import find_skin
from ..sample_scenes.features import sample_features
from ..sample_scenes.head import piece_polygons, sample_rig
from .reference_data import SCAN_SESSION, UNSEEN_TAKE, ict_arrays, ict_rig, live_link_controls

DOT_COUNT, DOT_RADIUS = 120, 0.0012
RATES = {"test": 60.0, "training": 30.0, "scripted": 60.0}
_ICT_INNER_BALLS = (np.arange(22221, 23021), np.arange(23791, 24591))  # without the clear shell
_FULL_LOOK = np.radians([30.0, 25.0])  # sideways and vertically, for a captured value of one
_EASE_FRAMES = 12


@dataclass(frozen=True, eq=False)
class Actor:
    """Everything is in the rig's own space. Pairs are the actor's left, then right."""

    rig: FaceRig
    axes: Floats  # (3, 3): left, up and forward as rows
    to_face: Similarity
    eyeballs: tuple[Ints, Ints]
    eye_centers: Floats  # (2, 3)
    eye_radius: float
    lid_vertices: Ints  # (2 eyes, 2): the middle of the upper and the lower lid's edge
    dots: tuple[SurfacePoints, SurfacePoints]  # as painted on the first and the second day

    def eye_turns(self, gaze: Floats) -> Floats:
        """Return rotations (..., 3, 3) for angles (..., 2) to the actor's left and upward."""
        turns = Rotation.from_euler("YX", (gaze * [1, -1]).reshape(-1, 2)).as_matrix()
        return np.asarray(self.axes.T @ turns @ self.axes).reshape(*gaze.shape[:-1], 3, 3)

    def pose(self, controls: Floats, gaze: Floats) -> Floats:
        """Return one frame's vertices. The eyeballs follow the gaze (2, 2), not the shapes."""
        posed, rest = self.rig.pose(controls), self.rig.neutral.positions
        turns = self.eye_turns(gaze)
        for ball, center, turn in zip(self.eyeballs, self.eye_centers, turns, strict=True):
            posed[ball] = center + (rest[ball] - center) @ turn.T
        return posed


@cache
def actor(head: str) -> Actor:
    """Return "ict", which needs the reference data, or "sample"."""
    if head == "ict":
        rig, axes, balls = ict_rig(arkit_only=True), np.eye(3), _ICT_INNER_BALLS
        marks = rig.neutral.positions[ict_arrays()["landmarks68"]]
        lids = marks[[[43, 44], [46, 47], [37, 38], [40, 41]]].mean(axis=1)
    else:
        rig, axes = sample_rig(), np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])
        quads = rig.neutral.corner_vertices.reshape(-1, 4)
        left, right = (np.unique(quads[piece_polygons(f"{s} eye")]) for s in ("left", "right"))
        balls, places = (left, right), sample_features()
        lids = np.array([places[f"{lid} Lid {s}"] for s in "LR" for lid in ("Upper", "Lower")])
    rest, skin = rig.neutral.positions, find_skin(rig)
    to_face = find_anatomy(skin).to_face
    spheres = [fit_sphere(rest[ball]) for ball in balls]
    centers = np.array([sphere[0] for sphere in spheres])
    on_skin = np.unique(skin.points.triangles)
    nearest = on_skin[np.linalg.norm(rest[on_skin] - lids[:, None], axis=2).argmin(axis=1)]

    x, y, _ = to_face.apply(skin.positions).T
    eye = to_face.apply(centers[0])
    paintable = (np.hypot(x / 64, (y - 38) / 80) < 1) & (skin.normals @ axes[2] > 0.4)
    paintable &= np.hypot((np.abs(x) - eye[0]) / 19, (y - eye[1]) / 9.5) > 1
    paintable &= np.hypot(x / 31, y / 6) > 1
    paintable &= np.hypot((np.abs(x) - 32) / 27, (y - eye[1] - 17) / 6) > 1  # the brows' hair
    places_, points = skin.positions[paintable], skin.points[paintable]
    first = farthest_first(places_, DOT_COUNT)
    chosen = first[np.argsort(-places_[first] @ axes[1])]
    aimed = places_[chosen] + np.random.default_rng(2).normal(0, 0.0012, (DOT_COUNT, 3))
    second = np.linalg.norm(places_ - aimed[:, None], axis=2).argmin(axis=1)
    dots = points[chosen], points[second]
    return Actor(rig, axes, to_face, balls, centers, spheres[0][1], nearest.reshape(2, 2), dots)


def performance(rig: FaceRig, take: str, rows: range) -> tuple[Floats, Floats]:
    """Return controls (F, C) and gaze (F, 2 eyes, 2). It starts from the neutral, looking ahead."""
    if take == "scripted":
        from ..sample_scenes.performance import sample_performance

        controls = sample_performance().values[rows]
        phases = np.array(rows)[:, None] / [17.0, 29.0]
        gaze = np.repeat((np.sin(phases) * np.radians([20, 10]))[:, None], 2, axis=1)
    else:
        source = {"test": UNSEEN_TAKE, "training": SCAN_SESSION}[take]
        controls = live_link_controls(rig, source)[rows]
        names = [name.replace("_L", "Left").replace("_R", "Right") for name in rig.control_names]

        def look(way: str, side: str) -> Floats:
            return controls[:, names.index(f"eyeLook{way}{side}")]

        eyes = [
            (sign * (look("Out", side) - look("In", side)), look("Up", side) - look("Down", side))
            for side, sign in (("Left", 1), ("Right", -1))
        ]
        gaze = np.array(eyes).transpose(2, 0, 1) * _FULL_LOOK
    ease = np.minimum(np.arange(len(rows)) * rows.step / _EASE_FRAMES, 1)
    return controls * ease[:, None], gaze * ease[:, None, None]
