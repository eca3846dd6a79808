"""OBJ and PLY files alike, and the unit that they do not declare."""

import math
from pathlib import Path

import numpy as np

from ..core.errors import FacewrightError
from ..core.geometry.mesh import Mesh
from .obj import read_obj, write_obj
from .ply import read_ply, write_ply

MESH_EXTENSIONS = (".obj", ".ply")
# By a file's up axis, the rotation to Blender's axes.
TO_Z_UP = {
    "X": np.array([[0.0, -1, 0], [0, 0, -1], [1, 0, 0]]),
    "Y": np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]]),
    "Z": np.eye(3),
    "-X": np.array([[0.0, 1, 0], [0, 0, -1], [-1, 0, 0]]),
    "-Y": np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]]),
    "-Z": np.diag([-1.0, 1, -1]),
}
INCH = 0.0254
# Typical greatest lengths in meters.
_FACE_MASK, _HEAD, _EITHER = 0.19, 0.27, 0.23
_ONE_SIDED = 0.35  # the length of the mean normal, above which a surface is a mask
_SAMPLES = 200_000


def read_mesh_file(path: Path | str) -> Mesh:
    """Read a mesh in the file's own axes, unit and vertex order. A point cloud has no polygons."""
    if _extension(path) == ".ply":
        return read_ply(path)
    return read_obj(path, needs_polygons=False)


def write_mesh_file(path: Path | str, mesh: Mesh) -> None:
    """Write OBJ or binary PLY, by the extension, with the positions as they are."""
    (write_ply if _extension(path) == ".ply" else write_obj)(path, mesh)


def meters_per_unit(mesh: Mesh) -> float:
    """Return the unit, an inch or a power of ten, that brings a face or head closest to life size.

    Which way the mesh is turned makes no difference, and nor do a few stray points.
    """
    points = mesh.positions[:: len(mesh.positions) // _SAMPLES + 1].astype(np.float64)
    points -= np.median(points, axis=0)
    distances = np.linalg.norm(points, axis=1)
    points = points[distances <= 4 * np.quantile(distances, 0.9)]
    points -= points.mean(axis=0)
    size = float(np.ptp(points @ np.linalg.eigh(points.T @ points)[1], axis=0).max())
    if size < 1e-12:
        raise FacewrightError("The mesh's vertices all lie at one point. Export it again.")
    return nearest_unit(_typical_size(mesh) / size)


def nearest_unit(meters: float) -> float:
    """Return the inch or the power of ten that is closest to a length."""
    units = (10.0 ** round(math.log10(meters)), INCH)
    return min(units, key=lambda unit: abs(math.log(unit / meters)))


def _typical_size(mesh: Mesh) -> float:
    """A mask in centimeters and a bust in inches have the same numbers, but not the same shape."""
    triangles = mesh.triangles[:: len(mesh.triangles) // _SAMPLES + 1]
    a, b, c = mesh.positions[triangles].astype(np.float64).transpose(1, 0, 2)
    normals = np.cross(b - a, c - a)
    if not (area := np.linalg.norm(normals, axis=1).sum()):
        return _EITHER
    return _FACE_MASK if np.linalg.norm(normals.sum(axis=0)) > _ONE_SIDED * area else _HEAD


def _extension(path: Path | str) -> str:
    if (extension := Path(path).suffix.lower()) not in MESH_EXTENSIONS:
        raise FacewrightError(f"'{Path(path).name}' is not an OBJ or PLY file. Choose one that is.")
    return extension
