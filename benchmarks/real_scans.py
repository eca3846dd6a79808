"""Leave-one-out error of the deformer on real scans, beside Laplacian deformation alone.

Each scan is taken out before training, so nothing of it but the markers' places reaches the
model. The Laplacian baseline passes exactly through the markers, with no smoothing.
"""

import sys
from dataclasses import replace

import numpy as np

from ..core.arrays import Floats
from ..core.deform.marker_graph import default_markers
from ..core.deform.scan_set import ScanSet
from ..core.deform.settings import DeformerSettings
from ..core.deform.stabilize import stabilize_scans
from ..core.deform.training import train_deformer
from ..core.geometry.mesh import Mesh
from ..core.geometry.surface_points import SurfacePoints
from ..formats.mesh_file import meters_per_unit
from ..formats.scan_folder import read_scans
from .reference_data import DATA
from .timing import at_most


def spacetime_scans() -> ScanSet:
    """Return three expressions from Spacetime Faces (Zhang et al.), stabilized."""
    folder = DATA / "scans" / "spacetime"
    return stabilize_scans(read_scans(folder, folder / "neutral.ply").scans)


def head_poses() -> ScanSet:
    """Return the nine expressions of Sumner and Popović's head, stabilized."""
    with np.load(DATA / "scans" / "head_poses.npz") as stored:
        names, positions, triangles = stored["names"], stored["positions"], stored["triangles"]
    order = np.argsort(names != "head-reference", kind="stable")
    names, positions = names[order], positions[order]
    mesh = Mesh(positions[0], np.full(len(triangles), 3), triangles.ravel().astype(int))
    positions = (positions * meters_per_unit(mesh)).astype(np.float32)
    neutral = replace(mesh, positions=positions[0].astype(np.float64))
    return stabilize_scans(ScanSet(neutral, tuple(map(str, names[1:])), positions[1:]))


def predict_held_out(scans: ScanSet, markers: SurfacePoints, scan: int) -> Floats:
    """Return a scan (2, V, 3) as the deformer of the others makes it, and the Laplacian alone."""
    names = scans.names[:scan] + scans.names[scan + 1 :]
    others = ScanSet(scans.neutral, names, np.delete(scans.positions, scan, axis=0))
    frame = markers.sample(scans.positions[scan])[None]
    plain = train_deformer(others, markers, DeformerSettings(smoothing=0, regions=1))
    return np.concatenate([train_deformer(others, markers).deform(frame), plain.interpolate(frame)])


def held_out_errors(scans: ScanSet, marker_count: int) -> Floats:
    """Return each scan's mean error (S, 2) in millimeters: the deformer's and the Laplacian's."""
    markers = default_markers(scans, marker_count)
    misses = [
        predict_held_out(scans, markers, scan) - truth for scan, truth in enumerate(scans.positions)
    ]
    errors: Floats = 1000 * np.linalg.norm(misses, axis=3).mean(axis=2)
    return errors


def main() -> int:
    met = True
    for label, scans in (("Spacetime Faces", spacetime_scans()), ("Head poses", head_poses())):
        for marker_count in (150, 30):
            print(f"{label}, {marker_count} markers: deformer and Laplacian only, in mm")
            errors = held_out_errors(scans, marker_count)
            for name, (ours, plain) in zip(scans.names, errors, strict=True):
                print(f"  {name:<44}{ours:>12.3f}{plain:>12.3f}")
            met &= at_most("mean", *errors.mean(axis=0))
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
