"""How far stabilized scans of simulated actors land from the truth, beside plain Procrustes."""

import sys
import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..core.arrays import Bools, Floats
from ..core.deform.scan_set import ScanSet
from ..core.deform.stabilize import stabilize_scans
from ..core.geometry.mesh import Mesh
from ..core.geometry.rigid import fit_rigid_frames, move_frames, rotation_matrices
from ..core.signals import eased
from .reference_data import ICT_FRONT_VERTICES, ict_arrays
from .simulated_actor import ICT_FACE_VERTICES, ict_actor, made_up_controls, simulate_scans
from .timing import at_most

_FULL_HEAD_MM = 0.05


def cropped(scans: ScanSet, kept: Bools) -> ScanSet:
    triangles = scans.neutral.triangles[kept[scans.neutral.triangles].all(axis=1)]
    corners = (np.cumsum(kept) - 1)[triangles].ravel()
    mesh = Mesh(scans.neutral.positions[kept], np.full(len(triangles), 3), corners)
    return ScanSet(mesh, scans.names, scans.positions[:, kept])


def with_moving_neck(scans: ScanSet, below: Floats, degrees: float) -> ScanSet:
    """Turn the body against the skull. `below` (V,) runs from 0 on the head to 1 on the body."""
    random = np.random.default_rng(1)
    turns = rotation_matrices(random.normal(size=(len(scans.names), 3)) * np.radians(degrees))
    pivot = np.average(scans.neutral.positions, axis=0, weights=below * (1 - below))
    turned = move_frames(scans.positions, turns, pivot - turns @ pivot)
    share = eased(below).astype(np.float32)[:, None]
    return replace(scans, positions=scans.positions + share * (turned - scans.positions))


def with_noise(scans: ScanSet, meters: float) -> ScanSet:
    """Add noise to every coordinate, the neutral's too."""
    random, rest = np.random.default_rng(2), scans.neutral.positions
    noise = meters * random.standard_normal((len(scans.names) + 1, len(rest), 3), np.float32)
    neutral = replace(scans.neutral, positions=rest + noise[0])
    return ScanSet(neutral, scans.names, scans.positions + noise[1:])


def scattered(scans: ScanSet) -> ScanSet:
    """Turn each scan any way at all, and move it."""
    turns, shifts = np.random.default_rng(3).normal(size=(2, len(scans.names), 3))
    moved = move_frames(scans.positions, rotation_matrices(2 * turns), 0.2 * shifts)
    return replace(scans, positions=moved)


def procrustes(scans: ScanSet, chosen: Bools | None = None) -> ScanSet:
    rest = scans.neutral.positions
    weights = np.ones((1, len(rest))) * (1 if chosen is None else chosen)
    motions = fit_rigid_frames(scans.positions.astype(np.float64), rest, weights)
    return replace(scans, positions=move_frames(scans.positions, *motions))


def errors(found: ScanSet, truth: ScanSet) -> Floats:
    """Return each scan's mean distance (S,) from the truth, in millimeters."""
    distances: Floats = np.linalg.norm(found.positions - truth.positions, axis=2)
    return 1000 * distances.mean(axis=1)


def cases() -> Iterator[tuple[str, ScanSet, bool]]:
    """Yield a label, 60 scans on the skull, and whether they include the cranium."""
    actor = ict_actor()
    performed = simulate_scans(actor).aligned
    posed = simulate_scans(actor, controls=made_up_controls(actor.rig, 900)).aligned
    _, up, forward = actor.neutral.positions.T
    below = np.clip((-0.04 - up - 0.6 * np.maximum(forward, -0.02)) / 0.05, 0, 1)
    vertices = np.arange(len(up))
    yield "full head", performed, True
    yield "full head, 0.1 mm noise", with_noise(performed, 1e-4), True
    yield (
        "the same, shoulders turning 3 deg",
        with_noise(with_moving_neck(performed, below, 3), 1e-4),
        True,
    )
    for label, count in (("ear to ear", ICT_FACE_VERTICES), ("face only", ICT_FRONT_VERTICES)):
        yield f"{label}, posed", cropped(posed, vertices < count), False
        yield f"{label}, performed", cropped(performed, vertices < count), False
        yield (
            f"{label}, performed, 0.1 mm noise",
            with_noise(cropped(performed, vertices < count), 1e-4),
            False,
        )


def main() -> int:
    print(
        f"  {'mean error in mm':<40}{'ours':>8}{'worst':>8}{'all':>8}{'ICT set':>8}{'seconds':>8}"
    )
    worst_full_head = 0.0
    for label, truth, has_cranium in cases():
        given, began = scattered(truth), time.process_time()
        found = stabilize_scans(given)
        seconds, ours = time.process_time() - began, errors(found, truth)
        listed = np.isin(np.arange(len(truth.neutral.positions)), ict_arrays()["rigid_vertices"])
        plain = [errors(procrustes(given, chosen), truth).mean() for chosen in (None, listed)]
        if not has_cranium:  # a mask has next to none of ICT's list
            plain[1] = np.nan
        print(
            f"  {label:<40}"
            + "".join(f"{x:8.3f}" for x in (ours.mean(), ours.max(), *plain, seconds))
        )
        worst_full_head = max(worst_full_head, has_cranium * ours.mean())
    return int(not at_most("full heads, mean error in mm", worst_full_head, _FULL_HEAD_MM))


if __name__ == "__main__":
    sys.exit(main())
