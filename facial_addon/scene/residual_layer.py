"""Bake what the sliders leave of a capture into a layer in front of the rig."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import numpy as np
from bpy.types import Object

from ...core.arrays import Floats, Ints
from ...core.deform.residual import Compressor, OffsetLayer, most_shapes
from ...core.deform.residual_markers import bridged, marker_spread
from ...core.errors import FacewrightError
from ...core.geometry.surface_points import SurfacePoints
from ...core.progress import Progress, Steps
from ...core.rig.face_rig import FaceRig
from ...core.rig.rules import shape_weights
from ...core.solve.binding_edits import onto_rig
from . import storage
from .animation import read_curves
from .channel_search import bones_following_keys
from .controls import face_channels
from .face_parts import rig_to_world, scene_of
from .live_pose import Preview
from .overlay_keys import POSES, RESIDUAL, SECONDARY, muted, overlay_keys
from .overlay_skinning import Skinning, carried_back
from .posing import at_rest
from .residual_sources import Capture
from .timing import Timing

# Control values (C,) to vertices (N, 3), and the matrices (N, 3, 3) that carry offsets to them.
Pose = Callable[[Floats], tuple[Floats, Floats | None]]
_BLOCK = 32  # frames
_PROBES = 12  # frames on which a capture's place is judged
_ROUNDING = 0.8  # of the tolerance is left after Blender's single precision


def marker_residual_steps(
    parts: Sequence[Object], rig: FaceRig, tolerance: float
) -> Steps[tuple[OffsetLayer, Floats]]:
    """Return the layer that moves each marker's place as the marker moved, and its frames."""
    face = parts[0]
    result, info = storage.load_result(face), storage.solve_info(face)
    if result is None or info is None or (solve := storage.load_solve(face)) is None:
        raise FacewrightError(f"'{face.name}' has no solved take. Solve one first.")
    binding = onto_rig(result.binding, rig)
    used = binding.on_face & np.isfinite(result.residuals).any(axis=0)
    if used.sum() < 3:
        raise FacewrightError("The solve has fewer than three face markers. Bind more of them.")
    points, times = binding.points[used], result.curves.times
    # The face may have been scaled since the solve.
    resized = np.linalg.inv(rig_to_world(face)) @ np.array(face.matrix_world) @ solve.rig_to_local
    moves = (result.markers.positions - result.binding.neutral)[:, used] @ resized[:3, :3].T
    values = read_curves(face, rig.control_names, times, info.timing).values
    most = most_shapes(len(times), len(rig.neutral.positions))
    yield Progress(0.05, "Spreading the markers over the skin")
    spread = marker_spread(rig, points)

    vertices, corners = np.unique(points.triangles, return_inverse=True)
    places = SurfacePoints(corners.reshape(-1, 3), points.weights)
    offsets = np.empty(moves.shape)
    with _poser(parts, rig, vertices) as pose:
        rest = pose(np.zeros(len(rig.controls)))[0]
        for frame, controls in enumerate(values):
            if not frame % _BLOCK:
                yield Progress(0.1 + 0.8 * frame / len(values), "Measuring what is left")
            positions, matrices = pose(controls)
            offsets[frame] = moves[frame] - places.sample(positions - rest)
            if matrices is not None:
                offsets[frame] = _unskinned(offsets[frame], matrices, places, spread[vertices])
    compressor = Compressor(len(points), _ROUNDING * tolerance, most)
    compressor.add(bridged(offsets))
    yield Progress(0.9, "Compressing")
    small = compressor.finish()
    shapes = spread.astype(np.float32) @ small.shapes
    return OffsetLayer(shapes, small.weights, small.error), info.timing.frames(times)


def mesh_residual_steps(
    parts: Sequence[Object], rig: FaceRig, capture: Capture, tolerance: float
) -> Steps[tuple[OffsetLayer, Floats]]:
    """Return the layer that puts the face's vertices on the capture's, and its frames."""
    frames, vertices = capture.frames, capture.vertices
    values = read_curves(parts[0], rig.control_names, frames, Timing(0.0, 1.0)).values
    most = most_shapes(len(frames), len(rig.neutral.positions))
    compressor, block = Compressor(len(vertices), _ROUNDING * tolerance, most), []
    probes = np.unique(np.linspace(0, len(frames) - 1, _PROBES).astype(int)).tolist()
    captured = np.array(list(capture.read(probes)))
    with _poser(parts, rig, vertices) as pose:
        align = capture.aligner(probes, captured, np.array([pose(values[n])[0] for n in probes]))
        with closing(capture.read(range(len(frames)))) as source:
            for frame, target in enumerate(source):
                yield Progress(0.9 * frame / len(frames), "Measuring what is left")
                positions, matrices = pose(values[frame])
                left = align(frame, target, positions) - positions
                block.append(left if matrices is None else carried_back(matrices, left))
                if len(block) == _BLOCK or frame == len(frames) - 1:
                    compressor.add(np.array(block, np.float32))
                    block = []
    yield Progress(0.9, "Compressing")
    own = compressor.finish()
    shapes = np.zeros((len(own.shapes), len(rig.neutral.positions), 3), np.float32)
    shapes[:, vertices] = own.shapes
    return OffsetLayer(shapes, own.weights, own.error), frames


def _unskinned(left: Floats, matrices: Floats, places: SurfacePoints, spread: Floats) -> Floats:
    """Return the markers' offsets (M, 3) that, spread and then skinned, give these."""
    seen = np.isfinite(left)
    wanted, offsets = np.where(seen, left, 0.0), np.zeros(left.shape)
    at_markers = places.sample(matrices.reshape(-1, 9)).reshape(-1, 3, 3)
    for _ in range(3):
        reached = places.sample(np.einsum("nij,nj->ni", matrices, spread @ offsets))
        offsets += carried_back(at_markers, wanted - reached)
    return np.where(seen, offsets, np.nan)


@contextmanager
def _poser(parts: Sequence[Object], rig: FaceRig, vertices: Ints) -> Iterator[Pose]:
    """Pose the face with a still head and no layers: in Blender, unless the rig says it all."""
    face, channels = parts[0], face_channels(parts[0])
    if not (channels or bones_following_keys(parts) or overlay_keys(parts, POSES)):
        neutral, deltas = rig.neutral.positions[vertices], rig.deltas[:, vertices]
        flat = deltas.reshape(len(deltas), -1)

        def computed(values: Floats) -> tuple[Floats, None]:
            weights = shape_weights(rig.rules, values).astype(np.float32)
            return neutral + (weights @ flat).reshape(-1, 3), None

        yield computed
        return
    layers = [*overlay_keys(parts, RESIDUAL), *overlay_keys(parts, SECONDARY)]
    view: Any = scene_of(face).view_layers[0]
    with at_rest(parts, channels), muted(layers), Preview(face, rig.control_names) as preview:
        skinning, to_rig = Skinning(parts, vertices), np.linalg.inv(rig_to_world(face))

        def evaluated(values: Floats) -> tuple[Floats, Floats]:
            preview.show(values)
            view.update()
            return skinning.read(lambda each: each.evaluated_get(view.depsgraph), to_rig)

        yield evaluated
