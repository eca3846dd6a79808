"""Other people's data, read from outside the project for tests and benchmarks."""

import csv
import os
from functools import cache
from pathlib import Path

import numpy as np

from ..core.arrays import Floats
from ..core.geometry.mesh import Mesh
from ..core.rig.face_rig import FaceRig

_BESIDE_CHECKOUT = Path(__file__).resolve().parents[2] / "shared" / "data"
DATA = Path(os.environ.get("FACEWRIGHT_DATA", _BESIDE_CHECKOUT))
ICT_FRONT_VERTICES = 6706
SCAN_SESSION, UNSEEN_TAKE = "livelink_range_of_motion.csv", "livelink_camelcase.csv"
_CENTIMETER = 0.01


@cache
def ict_arrays() -> dict[str, np.ndarray]:
    """Return the arrays of the ICT-FaceKit head as stored: centimeters, Y up, facing +Z."""
    with np.load(DATA / "rigs" / "ict_face.npz") as stored:
        return dict(stored)


def ict_rig(arkit_only: bool = False) -> FaceRig:
    """Return the ICT head with all 57 shapes, or with the 53 that ARKit also has."""
    stored = ict_arrays()
    names = [str(name) for name in stored["shape_names"]]
    extras = ("PupilDilate", "cheekRaiser") if arkit_only else ()
    kept = [index for index, name in enumerate(names) if not name.startswith(extras)]
    positions = stored["neutral"].astype(np.float64) * _CENTIMETER
    mesh = Mesh(
        positions, stored["polygon_sizes"].astype(int), stored["corner_vertices"].astype(int)
    )
    deltas = stored["deltas"][kept].astype(np.float32) * np.float32(_CENTIMETER)
    return FaceRig.linear(mesh, [names[index] for index in kept], deltas, "ICT head")


def range_of_motion(rig: FaceRig) -> Floats:
    """Return a real iPhone range-of-motion take (F, C), 30 samples a second, on ICT's controls."""
    return live_link_controls(rig, SCAN_SESSION)


def live_link_controls(rig: FaceRig, file_name: str = UNSEEN_TAKE) -> Floats:
    """Return a real iPhone take (F, C) on the rig's controls."""
    with (DATA / "curves" / file_name).open(newline="") as file:
        header, *rows = csv.reader(file)
    table = np.array([row[2:] for row in rows if len(row) == len(header)], float)
    columns = {name.lower(): column for name, column in zip(header[2:], table.T, strict=True)}
    values = np.zeros((len(table), len(rig.controls)))
    for index, name in enumerate(rig.control_names):
        sided = name.replace("_L", "Left").replace("_R", "Right").lower()
        values[:, index] = columns.get(sided, columns.get(name.split("_")[0].lower(), 0.0))
    return np.clip(values, 0, 1)
