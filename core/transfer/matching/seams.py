"""Closing the seams that exporters split, but not a cut between the lips."""

import numpy as np

from ...arrays import Floats, Ints
from ...geometry.mesh import Mesh
from ...geometry.sampling import welded_vertices
from .openings import find_openings
from .shell import Shell


def welded_triangles(mesh: Mesh, labels: Ints) -> Ints:
    """Return the triangles between the vertices' labels (V,), less those that this collapses."""
    triangles = labels[mesh.triangles]
    kept: Ints = triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)]
    return kept


def with_lips_parted(mesh: Mesh, shell: Shell, mouth: Floats) -> tuple[Shell, Ints]:
    """Return the welded shell and its labels, reopened if the lips were cut but not moved apart."""
    labels, positions = welded_vertices(mesh), shell.positions
    count, corners = len(labels), mesh.triangles
    rises = positions[corners, 1].mean(axis=1, keepdims=True) - positions[corners, 1]
    lean = np.bincount(corners.ravel(), rises.ravel(), count)
    twins = (labels != np.arange(count)) & (np.bincount(labels, minlength=count)[labels] == 2)
    cut = twins & (lean * lean[labels] < 0) & (np.abs(positions - mouth) < [40, 10, 30]).all(axis=1)
    if cut.sum() < 3 or find_openings(shell, {"mouth": mouth}):
        return shell, labels
    parted = np.where(cut, np.arange(count), labels)
    triangles = welded_triangles(mesh, parted)
    reopened = Shell.facing_out(
        positions, triangles[np.isin(labels[triangles[:, 0]], shell.vertices)]
    )
    return (reopened, parted) if find_openings(reopened, {"mouth": mouth}) else (shell, labels)
