"""A head in its own frame, and the ways to tie a point to its moving vertices."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...arrays import Bools, Floats, Ints
from ...errors import FacewrightError
from ...geometry.mesh import Mesh
from ...geometry.sampling import connected_pieces
from ...geometry.vectors import farthest_first, unit
from ..anatomy import find_anatomy
from ..face_rig import FaceRig
from ..skin import SAMPLE_COUNT, find_skin, stroke_controls

_NEARLY_ALIGNED = np.cos(np.radians(20))
_LEAST_SKIN = 100  # vertices
_LEAST_OPENING = 4.0


class Survey:
    """Lengths are millimeters in the face's frame: X left, Y up, Z forward, from the lips.

    `mesh` is the rig's neutral followed by whatever else sits on the head, such as eyeballs that
    no control moves. `pose` gives its vertices in rig space for control values.
    """

    def __init__(
        self,
        rig: FaceRig,
        mesh: Mesh,
        pose: Callable[[Floats], Floats],
        samples: int = SAMPLE_COUNT,
    ) -> None:
        self.rig, self.mesh, self._pose = rig, mesh, pose
        skin = find_skin(rig, samples)
        self.pieces = connected_pieces(mesh)
        self.on_skin: Bools = self.pieces == self.pieces[skin.points.triangles[0, 0]]
        if self.on_skin.sum() < _LEAST_SKIN:
            raise FacewrightError(
                f"'{rig.name}' is too coarse to have lips and eyelids. Choose the head's mesh."
            )
        self.anatomy = find_anatomy(skin)
        self.to_face = self.anatomy.to_face
        self.skin, self.strokes = skin.moved(self.to_face), stroke_controls(rig)
        self.rest = self.posed(np.zeros(len(rig.controls)))

    def posed(self, controls: Floats) -> Floats:
        return self.to_face.apply(self._pose(controls).astype(float))

    @cached_property
    def axes(self) -> Floats:
        """Left, up and straight ahead as rows: the modeling axes, if the head is along them."""
        rotation = self.to_face.rotation
        if (np.abs(rotation).max(axis=1) > _NEARLY_ALIGNED).all():
            return np.asarray(np.round(rotation) @ rotation.T)
        return np.eye(3)

    @cached_property
    def opening(self) -> Floats:
        """The motion (V, 3) of the control that drops the chin farthest."""
        x, y, z = self.skin.positions.T
        chin = (np.abs(x) < 15) & (y < -18) & (y > -45) & (z > -35)
        drops = -np.median(self.skin.strokes[chin, 1], axis=0) if chin.any() else np.zeros(1)
        if drops.max() < _LEAST_OPENING:
            raise FacewrightError(
                f"No control of '{self.rig.name}' opens its jaw. Give it a shape that does, or "
                "pick its jaw bone as a control."
            )
        return self.posed(self.strokes[drops.argmax()]) - self.rest

    def skull(self, allowed: Bools) -> "Triad":
        """Return three of these vertices that stay with the skull whatever the face does."""
        near = allowed & self.on_skin & (np.linalg.norm(self.rest, axis=1) < 190)
        upper = near & (self.rest[:, 1] > 45)
        found = np.flatnonzero(upper if upper.sum() > 20 else near)
        travel = np.zeros(len(found))
        for delta in self.rig.deltas:
            travel = np.maximum(travel, np.abs(delta[found]).max(axis=1))
        travel *= self.to_face.scale
        return Triad.among(self.rest, found[travel <= max(float(np.quantile(travel, 0.15)), 1e-3)])


@dataclass(frozen=True, eq=False)
class Triad:
    """Three vertices that carry a frame: along the first edge, across it, and their normal."""

    vertices: Ints
    origin: Floats
    axes: Floats  # rows
    size: float  # the first edge's length

    @classmethod
    def among(cls, rest: Floats, candidates: Ints) -> "Triad":
        points = rest[candidates]
        first = np.linalg.norm(points - points.mean(axis=0), axis=1).argmax()
        spokes = points - points[first]
        second = np.linalg.norm(spokes, axis=1).argmax()
        normals = np.cross(spokes[second], spokes)
        third = np.linalg.norm(normals, axis=1).argmax()
        along, normal = unit(spokes[second]), unit(normals[third])
        axes = np.array([along, np.cross(normal, along), normal])
        size = float(np.linalg.norm(spokes[second]))
        return cls(candidates[[first, second, third]], points[first], axes, size)


def spread(rest: Floats, candidates: Ints, count: int) -> Ints:
    """Return some of the candidates that lie far from each other."""
    points = rest[candidates]
    outermost = int(np.linalg.norm(points - points.mean(axis=0), axis=1).argmax())
    return np.asarray(candidates[farthest_first(points, count, outermost)])


def affine_weights(points: Floats, target: Floats) -> Floats:
    """Return the least weights that add up to one and mix the points (N, 3) into the target."""
    middle = points.mean(axis=0)
    return np.asarray(1 / len(points) + np.linalg.pinv((points - middle).T) @ (target - middle))
