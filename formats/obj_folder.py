"""A rig from a folder of OBJs: one neutral, and one file for each shape."""

import math
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..core.arrays import Floats
from ..core.errors import FacewrightError
from ..core.rig.face_rig import FaceRig
from .mesh_file import INCH
from .obj import read_obj, read_obj_positions
from .reading import check_rig_size, visible_files

# From the surest sign of a neutral to the weakest: `neutral` wins over `nose_base_up`.
_NEUTRAL_WORDS = ("neutral", "basis", "base", "rest", "default")
_FILLER_WORDS = {"generic", "mesh", "head", "face", "pose", "shape", "geo"}
_HEAD_METERS = 0.27
_HEADS_IN_A_BODY = 7
_HEAD_INCHES = (6, 13)  # too small to be a face in centimeters


def read_obj_folder(folder: Path | str) -> FaceRig:
    """Read Y-up meshes in any unit as a Z-up rig in meters, with one slider for each shape."""
    folder = Path(folder)
    source = folder.resolve().name
    files = _obj_files(folder)
    neutral_file = find_neutral(source, files)
    targets = [file for file in files if file != neutral_file]
    if not targets:
        raise FacewrightError(
            f"'{source}' has no shapes, only '{neutral_file.name}'. Add an OBJ for each shape."
        )
    neutral = read_obj(neutral_file)
    rest = _z_up(neutral.positions)
    size = float(np.ptp(rest, axis=0).max())
    if size < 1e-12:
        raise FacewrightError(f"The vertices of '{neutral_file.name}' all lie at one point.")
    check_rig_size(source, len(targets), len(rest))
    deltas = np.empty((len(targets), len(rest), 3), np.float32)
    for delta, file in zip(deltas, targets, strict=True):
        positions = read_obj_positions(file)
        if len(positions) != len(rest):
            raise FacewrightError(
                f"'{file.name}' has {len(positions):,} vertices, but the neutral "
                f"'{neutral_file.name}' has {len(rest):,}. Export both from the same mesh, "
                "keeping the vertex order, or move the file out of the folder."
            )
        delta[:] = _without_offset(_z_up(positions) - rest, size)
    unit = _meters_per_unit(rest, deltas)
    deltas *= np.float32(unit)
    names = [file.stem for file in targets]
    return FaceRig.linear(replace(neutral, positions=rest * unit), names, deltas, source)


def neutral_file_in(folder: Path) -> Path:
    return find_neutral(folder.resolve().name, _obj_files(folder))


def _obj_files(folder: Path) -> list[Path]:
    if not (files := visible_files(folder, (".obj",))):
        raise FacewrightError(
            f"The folder '{folder}' has no OBJ files. Put in neutral.obj and one for each shape."
        )
    return sorted(files, key=lambda file: file.stem)


def find_neutral(source: str, files: list[Path]) -> Path:
    """Return the file whose name says that it is the face at rest."""
    found = neutral_candidates(files)
    if len(found) > 1:
        raise FacewrightError(
            f"'{source}' has more than one neutral: {', '.join(f.name for f in found[:5])}. "
            f"Keep one as neutral{found[0].suffix.lower()}, and rename or move the others."
        )
    if not found:
        raise FacewrightError(
            f"'{source}' has no neutral. Name the face at rest neutral{files[0].suffix.lower()}."
        )
    return found[0]


def neutral_candidates(files: list[Path]) -> list[Path]:
    words = {
        file: {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", file.stem)}
        for file in files
    }
    bare = [
        file
        for file in files
        if (meant := words[file] - _FILLER_WORDS) and meant <= set(_NEUTRAL_WORDS)
    ]
    # Inside a longer name, the weaker words describe shapes as often as neutrals.
    for found in (bare, *([f for f in files if word in words[f]] for word in _NEUTRAL_WORDS[:2])):
        if found:
            return found
    endings = [file for file in files if file.stem.lower().endswith(("_base", "-base", " base"))]
    return endings if len(endings) == 1 else []


def _z_up(positions: Floats) -> Floats:
    return positions[:, [0, 2, 1]] * np.array([1.0, -1.0, 1.0])


def _without_offset(delta: Floats, size: float) -> Floats:
    """Bring back a target that was exported where it stood, beside the neutral."""
    if np.abs(delta.mean(axis=0)).max() < size / 4:
        return delta
    return delta - np.median(delta, axis=0)


def _meters_per_unit(rest: Floats, deltas: Floats) -> float:
    """Return the unit, an inch or a power of ten, that makes the head closest to life size."""
    _, depth, height = extent = np.ptp(rest, axis=0)
    size = float(extent.max())
    motion = np.abs(deltas).max(axis=0).max(axis=1)
    moving = rest[motion >= 0.1 * motion.max()]
    if height > 3 * depth and moving[:, 2].min() > rest[:, 2].max() - height / 4:
        size = float(height) / _HEADS_IN_A_BODY
    if _HEAD_INCHES[0] < size < _HEAD_INCHES[1]:
        return INCH
    return float(10.0 ** round(math.log10(_HEAD_METERS / size)))
