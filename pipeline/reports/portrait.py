"""Small shaded pictures of a posed face, drawn without Blender or a graphics card."""

import cv2
import numpy as np

from ...core.arrays import Floats, Ints
from ...core.deform.wrinkles.texels import rasterize
from ...core.geometry.mesh import Mesh
from ...core.geometry.rigid import Similarity, rotation_matrices

WIDTH, HEIGHT = 280, 330
BACKDROP = (30, 34, 41)
_MIDDLE, _VIEW_HEIGHT = np.array([0, 38.0, -50]), 250.0  # in the face's frame
_DEPTH = 75.0  # behind the middle; the back of the head is hidden anyway
# From a little to one side, so that a marker that leaves the skin is seen to.
_TURN = rotation_matrices(np.radians([0, -12.0, 0]))
_LIGHT = np.array([-0.35, 0.45, 0.82])
_CLAY = np.array([205, 192, 182])


class Portrait:
    """A fixed view of a face. `to_face` gives millimeters from the lips, Y up and Z forward."""

    def __init__(self, neutral: Mesh, to_face: Similarity) -> None:
        zoom = HEIGHT / _VIEW_HEIGHT
        self._view = Similarity(_TURN, -zoom * _TURN @ _MIDDLE, zoom).after(to_face)
        corners = self._view.apply(neutral.positions)[neutral.triangles]
        near = (np.abs(corners[..., :2]) < 0.7 * HEIGHT).all(axis=2).any(axis=1)
        near &= (corners[..., 2] > -_DEPTH * zoom).any(axis=1)
        self._triangles: Ints = neutral.triangles[near]

    def pixels(self, points: Floats) -> Floats:
        """Return the column and row (..., 2) of points in the rig's space."""
        return self._view.apply(points)[..., :2] * [1, -1] + [WIDTH / 2, HEIGHT / 2]

    def shaded(self, positions: Floats) -> np.ndarray:
        """Return an RGB picture of the mesh with its vertices at `positions`."""
        corners = self._triangles.ravel()
        uvs = self.pixels(positions)[corners] / HEIGHT
        mesh = Mesh(self._view.apply(positions), np.full(len(self._triangles), 3), corners, uvs)
        hits = rasterize(mesh, np.ones(len(self._triangles), bool), np.zeros(2), HEIGHT)
        vertices = corners[hits.corners]
        depths = np.einsum("nk,nk->n", mesh.positions[:, 2][vertices], hits.weights)
        nearest = np.full(HEIGHT**2, -np.inf)
        np.maximum.at(nearest, hits.numbers, depths)
        seen = depths == nearest[hits.numbers]
        normals = np.einsum("nkd,nk->nd", mesh.vertex_normals[vertices[seen]], hits.weights[seen])
        normals *= np.where(normals[:, 2:] < 0, -1, 1)  # a mesh may be wound either way
        light = 0.2 + 0.8 * np.clip(normals @ _LIGHT, 0, 1)

        # What lies deeper than its surroundings, as inside the mouth, is in shadow.
        covered = np.isfinite(nearest)
        relief = np.where(covered, nearest, depths.min(initial=0)).reshape(HEIGHT, HEIGHT)
        sunk = (cv2.GaussianBlur(relief, (0, 0), 6) - relief).ravel()[hits.numbers[seen]]
        picture = np.full((HEIGHT**2, 3), BACKDROP, np.uint8)
        picture[hits.numbers[seen]] = (light / (1 + np.maximum(sunk, 0) / 9))[:, None] * _CLAY
        return cv2.GaussianBlur(picture.reshape(HEIGHT, HEIGHT, 3)[:, :WIDTH], (3, 3), 0.6)


def jpeg(picture: np.ndarray) -> bytes:
    options = [cv2.IMWRITE_JPEG_QUALITY, 80]
    options += (cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444)
    return cv2.imencode(".jpg", picture[..., ::-1], options)[1].tobytes()
