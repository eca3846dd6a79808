"""Simulated scans of the sample head, for the tests of loading and stabilizing them."""

from dataclasses import replace
from functools import cache

import numpy as np

from facewright.core.deform.scan_set import ScanSet
from facewright.formats.mesh_file import TO_Z_UP, write_mesh_file
from facewright.sample_scenes.head import sample_rig


@cache
def aligned_scans(count=4):
    """Return expressions on the skull, Z up, in meters. The jaw is open in each."""
    rig, random = sample_rig(), np.random.default_rng(0)
    controls = random.random((count, len(rig.controls)))
    controls *= random.random(controls.shape) < 0.15
    controls[:, rig.control_names.index("jawOpen")] = random.uniform(0.2, 0.9, count)
    names = tuple(f"scan{number}" for number in range(count))
    return ScanSet(rig.neutral, names, rig.pose(controls).astype(np.float32))


def save(path, positions, mesh=None, unit=0.001):
    """Write Z-up meters as a Y-up file."""
    mesh = mesh or aligned_scans().neutral
    write_mesh_file(path, replace(mesh, positions=positions @ TO_Z_UP["Y"] / unit, corner_uvs=None))
    return path


def save_folder(folder, scans):
    folder.mkdir(exist_ok=True)
    save(folder / "neutral.ply", scans.neutral.positions, scans.neutral)
    for name, positions in zip(scans.names, scans.positions, strict=True):
        save(folder / f"{name}.ply", positions, scans.neutral)
    return folder
