"""A picture of a solve: its most expressive frames side by side, with the markers."""

from pathlib import Path

import bpy
import numpy as np

from ..core.arrays import Floats
from ..core.errors import FacewrightError
from ..core.rig.anatomy import find_anatomy
from ..core.rig.face_rig import FaceRig
from ..core.rig.skin import find_skin
from ..core.solve.result import SolveResult
from ..facial_addon.scene.face_parts import face_parts
from ..facial_addon.scene.rig_reader import read_rig
from ..facial_addon.scene.still_mesh import still_mesh
from ..formats.output import whole_file
from .contact_sheet import contact_sheet
from .materials import Color, plain_material

_FRAME_COUNT = 5
# From the face's own frame (millimeters, Y up, facing +Z) to the sheet's.
_TO_SHEET = 0.001 * np.array([[1.0, 0.0, 0.0], [0.0, 0.0, 1.0], [0.0, -1.0, 0.0]])
# NaN, which is a sample that was not measured, sorts after every limit.
_RESIDUAL_LIMITS = (0.001, 0.002, np.inf)
_LEGEND: tuple[tuple[str, Color], ...] = (
    ("within 1 mm", (0.04, 0.8, 0.25)),
    ("1 to 2 mm", (1.0, 0.8, 0.03)),
    ("over 2 mm", (1.0, 0.03, 0.03)),
    ("filled in", (0.1, 0.35, 1.0)),
)


def render_result(
    scene: bpy.types.Scene, face: bpy.types.Object, result: SolveResult, path: Path | str
) -> None:
    """Write a PNG of the solved face, with its markers colored by residual.

    The face may have any axes and size. It is posed from `result` in a temporary scene, so
    `scene`, which holds the face, is left as it was.
    """
    if face.name not in scene.objects:
        raise FacewrightError(f"'{face.name}' is not in the scene '{scene.name}'. Link it first.")
    rig = read_rig(face)
    controls = _controls(rig, result)
    to_face = find_anatomy(find_skin(rig)).to_face
    binding, parts = result.binding, face_parts(face)
    frames = _expressive_frames(rig, result, controls)

    with whole_file(path) as temporary, contact_sheet(len(frames)) as sheet:
        for tile, frame in enumerate(frames):
            posed = to_face.apply(rig.pose(controls[frame])) @ _TO_SHEET
            caption = f"{result.curves.times[frame]:.2f} s"
            sheet.add_head(tile, still_mesh(parts, rig.neutral, posed, _clay), caption)
            # The actor's motion, from each marker's place on the character.
            markers = binding.anchors + result.markers.positions[frame] - binding.neutral
            shown = binding.on_face & np.isfinite(markers).all(axis=1)
            bands = np.searchsorted(_RESIDUAL_LIMITS, result.residuals[frame, shown])
            dots = to_face.apply(markers[shown]) @ _TO_SHEET
            sheet.add_dots(tile, dots, [_LEGEND[band][1] for band in bands])
        sheet.add_legend(_LEGEND)
        sheet.render(temporary)


def _controls(rig: FaceRig, result: SolveResult) -> Floats:
    """Return the result's values (F, C) in the order of the rig's controls."""
    curves, names = result.curves, rig.control_names
    if result.binding.vertex_count != len(rig.neutral.positions) or set(curves.names) - set(names):
        raise FacewrightError(f"This result is not for '{rig.name}'. Solve the take onto it first.")
    controls = np.zeros((len(curves.times), len(names)))
    controls[:, [names.index(name) for name in curves.names]] = curves.values
    return controls


def _expressive_frames(rig: FaceRig, result: SolveResult, controls: Floats) -> list[int]:
    """Return, in order of time, the frames that differ most from rest and from one another."""
    step = max(len(controls) // 4000, 1)
    points = result.binding.points[result.binding.on_face]
    poses = rig.pose_points(points, controls[::step])
    distances = np.linalg.norm(poses - points.sample(rig.neutral.positions), axis=(1, 2))
    # A held pose makes a better picture than one caught in passing, such as half a blink.
    times = result.curves.times[::step]
    nearby = np.searchsorted(times, times + np.array([[-0.1], [0.1]])).clip(max=len(times) - 1)
    haste = np.linalg.norm(poses[nearby] - poses, axis=(2, 3)).mean(axis=0)
    stillness = 1 / (1 + 4 * haste / max(distances.max(), 1e-12))
    chosen: set[int] = set()
    for _ in range(_FRAME_COUNT):
        farthest = int(np.argmax(distances * stillness))
        chosen.add(step * farthest)
        distances = np.minimum(distances, np.linalg.norm(poses - poses[farthest], axis=(1, 2)))
    return sorted(chosen)


def _clay() -> bpy.types.Material:
    return plain_material("Clay", (0.42, 0.38, 0.35))
