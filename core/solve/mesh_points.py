"""Choosing the points of a moving mesh that stand in for markers."""

from dataclasses import replace

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..errors import FacewrightError
from ..geometry.mesh import Mesh
from ..geometry.rigid import fit_rigid_frames, move_frames, squared_lengths
from ..geometry.sampling import sample_evenly
from ..geometry.surface_points import SurfacePoints
from ..markers.prior import MM
from ..rig.anatomy import find_anatomy
from ..rig.face_rig import FaceRig
from ..rig.skin import find_skin

_UNITS = np.array([1, 0.1, 0.01, 0.001, 0.0254, 0.3048])  # meters
_SIZE_SPREAD = 0.2  # of the logarithm of an adult face's size, as it is measured here
_SKIN_POINTS = 120  # the automatic binding searches the skin for each of them
_STILL = 1e-4  # of the mesh's size


def spread(positions: Floats, travel: Floats, count: int, first: Ints | None = None) -> Ints:
    """Return `first` and more points, up to `count`, far apart but closer where they travel."""
    density = 0.15 + np.minimum(travel / max(float(np.quantile(travel, 0.8)), 1e-30), 1)
    chosen = [int(travel.argmax())] if first is None else first.tolist()
    gaps = np.full(len(positions), np.inf)
    for index in range(max(count, len(chosen))):
        if index == len(chosen):
            if not gaps.any():
                break
            chosen.append(int((gaps * density).argmax()))
        gaps = np.minimum(gaps, squared_lengths(positions - positions[chosen[index]]))
    return np.array(chosen)


def skull_motion(frames: Floats, reference: Floats) -> tuple[Floats, Floats]:
    """Return the rigid motions that lay the stillest part of frames (F, N, 3) on the reference."""
    weights = np.ones(frames.shape[:2])
    for _ in range(12):
        motion = fit_rigid_frames(frames, reference, weights)
        errors = squared_lengths(move_frames(frames, *motion) - reference)
        weights = 1 / np.square(1 + errors / (np.quantile(errors, 0.3, axis=1)[:, None] + 1e-30))
    return motion


def on_the_face(in_face_frame: Floats) -> Bools:
    """Which points (N, 3) are on the front of the head: a neck does not turn with the skull."""
    x, y, z = in_face_frame.T
    return np.asarray((np.abs(x) < 85) & (y > -60) & (y < 135) & (z > -70 - 0.5 * np.minimum(y, 0)))


def life_size_unit(meters: float) -> float:
    """Return a usual unit if it makes the face an adult's, or else the one that was measured."""
    misses = np.abs(np.log(_UNITS / meters))
    return float(_UNITS[misses.argmin()]) if misses.min() < _SIZE_SPREAD else meters


def skin_points(
    mesh: Mesh, frames: Floats, neutral: int | None, name: str
) -> tuple[SurfacePoints, float]:
    """Return points on the visible face of a mesh of any topology, and the meters in its unit.

    `frames` (F, V, 3) sample its motion and are stabilized in place; `neutral` is one of them.
    """
    probes = sample_evenly(mesh.positions, mesh.triangles, 2000)
    probed = probes.sample(frames)
    motion = skull_motion(probed, probed[0])
    probed = move_frames(probed, *motion)
    if neutral is None:
        neutral = int(squared_lengths(probed - np.median(probed, axis=0)).sum(axis=1).argmin())
    if np.ptp(probed, axis=0).max() < _STILL * np.ptp(probed[0], axis=0).max():
        raise FacewrightError(
            f"'{name}' keeps one shape throughout. Choose a sequence in which the face moves."
        )
    for frame, rotation, translation in zip(frames, *motion, strict=True):
        frame[:] = frame @ rotation.T + translation
    rest = replace(mesh, positions=frames[neutral].astype(np.float64))
    frames -= frames[neutral].copy()
    # With its frames as shapes, the sequence is a rig whose skin and features can be found.
    skin = find_skin(FaceRig.linear(rest, [str(n) for n in range(len(frames))], frames, name))
    to_face = find_anatomy(skin).to_face
    places = to_face.apply(skin.positions)
    candidates = np.flatnonzero(on_the_face(places) & (skin.normals @ to_face.rotation[2] > 0.1))
    if len(candidates) < _SKIN_POINTS:
        raise FacewrightError(f"No face was found in '{name}'. Export the head on its own.")
    candidates = candidates[:: len(candidates) // 4000 + 1]
    posed = skin.positions[candidates] + skin.strokes[candidates].transpose(2, 0, 1)
    posed = move_frames(posed, *skull_motion(posed, posed[neutral]))
    travel = np.sqrt(squared_lengths(posed - posed[neutral]).max(axis=0))
    chosen = candidates[spread(places[candidates], travel, _SKIN_POINTS)]
    return skin.points[chosen], life_size_unit(MM * to_face.scale)
