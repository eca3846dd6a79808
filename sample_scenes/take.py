"""A simulated optical capture of an actor whose face is not quite the sample head's."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from ..core.arrays import Floats
from ..core.geometry.surface_points import SurfacePoints
from ..core.markers.take import MarkerTake
from .head import sample_rig
from .marker_set import HEADBAND, sample_marker_places
from .performance import RATE, sample_head_motion, sample_performance

STANDOFF = 0.0015  # from the skin to a marker's center
NOISE = 0.0001  # per axis
# The faults of a capture: markers, first frame, and the frame after the last.
GAPS = (
    ("LeftUpperLid", 236, 246),
    ("LowerLip", 372, 381),
    ("RightJaw", 160, 205),
    ("LeftCheekOuter", 430, 490),
    ("RightHeadSide", 295, 325),
)
SPIKE = ("RightCheekBone", 128, 129)
SWAP = (("LeftCheekMid", "LeftCheekLower"), 395, 425)


def sample_take() -> MarkerTake:
    """Return ten seconds of markers: Y up, at standing height, with the faults of a capture."""
    random = np.random.default_rng(11)
    face_names, places = sample_marker_places()
    names = (*face_names, *HEADBAND)
    face = _face_markers(places, random)
    band = np.broadcast_to(0.001 * np.array(list(HEADBAND.values())), (len(face), len(HEADBAND), 3))
    positions = _on_actor(np.concatenate([face, band], axis=1))

    head = sample_head_motion()
    positions = positions @ head.rotations.transpose(0, 2, 1) + head.translations[:, None]
    to_stage = Rotation.from_euler("xy", (-90, 24), degrees=True).as_matrix()
    positions = positions @ to_stage.T + [0.42, 1.58, -0.75]
    positions += random.normal(0, NOISE, positions.shape)

    for marker, start, end in GAPS:
        positions[start:end, names.index(marker)] = np.nan
    marker, start, end = SPIKE
    positions[start:end, names.index(marker)] += [0.011, -0.008, 0.014]
    swapped, start, end = SWAP
    pair = [names.index(marker) for marker in swapped]
    positions[start:end, pair] = positions[start:end, pair[::-1]]
    return MarkerTake.measured(names, positions, RATE, name="Simulated Take")


def _face_markers(places: SurfacePoints, random: np.random.Generator) -> Floats:
    """Return the markers (F, M, 3) on a still head, with motion that no sliders can match."""
    rig, controls = sample_rig(), sample_performance().values
    corners = np.stack(
        [rig.pose_points(SurfacePoints.at_vertices(v), controls) for v in places.triangles.T], 2
    )
    normals = np.cross(corners[:, :, 1] - corners[:, :, 0], corners[:, :, 2] - corners[:, :, 0])
    normals /= np.linalg.norm(normals, axis=2, keepdims=True)
    skin = np.einsum("fmkd,mk->fmd", corners, places.weights)
    rest, motion = skin[0], skin - skin[0]

    # The actor's muscles pull in slightly other directions, alike for nearby markers.
    nearness = np.exp(-np.sum((rest[:, None] - rest) ** 2, axis=2) / 0.02**2)
    nearness /= np.linalg.norm(nearness, axis=1, keepdims=True)
    skew = np.tensordot(nearness, random.normal(0, 0.04, (len(rest), 3, 3)), axes=1)
    # The flesh of the cheeks lags behind what moves it.
    softness = np.clip((np.abs(rest[:, :1]) - 0.025) / 0.02, 0, 1) * (rest[:, 2:] < 0.02)
    lag = softness * -0.8 * gaussian_filter1d(motion, 1.5, axis=0, order=1)
    markers: Floats = skin + STANDOFF * normals + np.einsum("mij,fmj->fmi", skew, motion) + lag
    return markers


def _on_actor(positions: Floats) -> Floats:
    """Warp space to a broader face with a wider mouth, a flatter nose and a shorter chin."""
    warped = positions * [1.05, 0.98, 0.98]
    for center, radius, shift in (
        ((0.03, -0.095, -0.03), 0.025, (0.0018, 0.0, 0.0)),
        ((-0.03, -0.095, -0.03), 0.025, (-0.0014, 0.0, 0.0006)),
        ((0.0, -0.12, 0.0), 0.022, (0.0005, 0.003, 0.0012)),
        ((0.0, -0.1, -0.07), 0.03, (0.0, -0.002, 0.0025)),
        ((0.0, -0.1, 0.07), 0.04, (0.0, 0.0015, 0.002)),
    ):
        reach = np.sum((positions - center) ** 2, axis=-1, keepdims=True) / radius**2
        warped = warped + np.exp(-reach) * shift
    return warped
