"""A simulated stranger: the ICT shapes on another identity, filmed badly."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats
from ..core.geometry.rigid import move_frames, rotation_matrices
from ..core.geometry.sampling import sample_evenly
from ..core.geometry.surface_points import SurfacePoints
from ..core.geometry.vectors import farthest_first
from ..core.markers.take import MarkerTake
from ..core.rig.face_rig import FaceRig
from .reference_data import ICT_FRONT_VERTICES, ict_arrays, range_of_motion

_SOURCE_RATE = 30.0
_NOISE, _GAP_SHARE = 0.2e-3, 0.05


@dataclass(frozen=True, eq=False)
class Stranger:
    take: MarkerTake
    controls: Floats  # (F, C), the truth
    points: SurfacePoints  # where the markers really are
    rotations: Floats  # (F, 3, 3), the head's true turn in the rig's axes


def simulate_stranger(
    rig: FaceRig, markers: int, seed: int, frames: int | None = None, rate: float = _SOURCE_RATE
) -> Stranger:
    """Return a take with unnamed markers, any orientation, noise, gaps and a label swap.

    The motion is half a second at rest and then the real range-of-motion take, played back and
    forth for as many frames as are asked for. Markers lie between vertices.
    """
    random = np.random.default_rng(seed)
    source = np.vstack([np.zeros((15, len(rig.controls))), range_of_motion(rig)]).astype(np.float32)
    frames = frames or round(len(source) * rate / _SOURCE_RATE)
    last = len(source) - 1
    places = last - np.abs(np.arange(frames) * _SOURCE_RATE / rate % (2 * last) - last)
    controls = np.column_stack(
        [np.interp(places, np.arange(last + 1), curve) for curve in source.T]
    )

    modes = ict_arrays()["identity_modes"]
    neutral = rig.neutral.positions + 0.01 * np.tensordot(random.normal(size=len(modes)), modes, 1)
    points = marker_layout(rig, markers, random)
    deltas = points.sample(rig.deltas).astype(np.float32)
    resting = points.sample(neutral).astype(np.float32)

    phases = np.arange(frames)[:, None] / rate * random.uniform(0.4, 2.0, 6)
    rotations = rotation_matrices(0.25 * np.sin(phases[:, :3]))
    stage = rotation_matrices(random.normal(size=3) * 2)
    translations = 0.05 * np.sin(phases[:, 3:]) + random.uniform(-1.5, 1.5, 3)
    positions = np.empty((frames, markers, 3), np.float32)
    for first in range(0, frames, 10_000):
        block = slice(first, first + 10_000)
        face = resting + np.tensordot(controls[block].astype(np.float32), deltas, axes=1)
        positions[block] = move_frames(face, stage @ rotations[block], translations[block])
        positions[block] += _NOISE * random.standard_normal(face.shape, np.float32)

    pair, start = (
        random.choice(markers, 2, replace=False),
        random.integers(frames // 8, frames // 2),
    )
    swapped = slice(start, start + frames // 5)
    positions[swapped, pair] = positions[swapped, pair[::-1]]
    longest = round(0.7 * rate)
    for _ in range(round(_GAP_SHARE * frames * markers / (longest / 2))):
        start = random.integers(frames)
        positions[start : start + random.integers(1, longest), random.integers(markers)] = np.nan
    names = [f"M{index:03d}" for index in range(markers)]
    take = MarkerTake.measured(names, positions, rate, name="simulated stranger")
    return Stranger(take, controls, points, rotations)


def marker_layout(rig: FaceRig, count: int, random: np.random.Generator) -> SurfacePoints:
    """Return points spread over the front of the ICT face, in no order."""
    mesh = rig.neutral
    front = mesh.triangles[(mesh.triangles < ICT_FRONT_VERTICES).all(axis=1)]
    pool = sample_evenly(mesh.positions, front, 20_000)[random.permutation(20_000)[: 8 * count]]
    pool = pool[pool.sample(mesh.vertex_normals)[:, 2] > 0.1]
    chosen = farthest_first(pool.sample(mesh.positions), count)
    return pool[random.permutation(chosen)]


def surface_error(rig: FaceRig, solved: Floats, truth: Floats) -> float:
    """Return the mean distance in meters between two performances, over the front of the face."""
    differences = (solved - truth)[:: max(len(truth) // 500, 1)].astype(np.float32)
    offsets = np.tensordot(differences, rig.deltas[:, :ICT_FRONT_VERTICES], axes=1)
    return float(np.linalg.norm(offsets, axis=2).mean())
